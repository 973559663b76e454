"""Compare all the learners on each set's labelled sample, and run those that need no labels without them too."""

import pandas as pd
from common import CSV_SETS, WIDER_SETS, f1, pair_counts, parser, publish, split

import evodedup
from evodedup.learners.registry import NEED_NO_LABELS

GROUPS = {"original": CSV_SETS, "wider": WIDER_SETS}


def f1_without_labels(sample: list[pd.DataFrame], learner: str) -> float:
    model = evodedup.train([frame.drop(columns="entity") for frame in sample], learner=learner)
    return f1(pair_counts(model.apply(sample)))


def markdown(scores: pd.Series) -> str:
    """A table for each group of sets, from figures by set and learner."""
    by_set, tables = scores.unstack("set"), []
    for group, sets in GROUPS.items():
        table = by_set[[name for name in sets if name in by_set]]
        if table.empty:
            continue
        table = table.assign(mean=table.mean(axis=1, skipna=False)).sort_values("mean", ascending=False)
        rows = [[group, *table.columns], ["---"] * (table.shape[1] + 1), *table.map("{:.3f}".format).itertuples()]
        tables.append("".join(f"| {' | '.join(row)} |\n" for row in rows))
    return "\n".join(tables)


def main() -> None:
    options = parser(__doc__, CSV_SETS + WIDER_SETS)
    options.set_defaults(seeds=[0])
    options.add_argument("--workers", type=int)
    args = options.parse_args()
    if len(args.seeds) > 1:
        options.error("give one split seed: the samples of several overlap, so they are not independent")
    [seed], rankings = args.seeds, {}
    for name in args.sets:
        sample = split(args.shared, name, seed).sample
        ranking = evodedup.compare(sample, entity="entity", seeds=1, workers=args.workers).ranking
        unlabelled = pd.Series({learner: f1_without_labels(sample, learner) for learner in NEED_NO_LABELS})
        rankings[name] = ranking.assign(f1_without_labels=unlabelled)
        # Written after each set, so that a run that is cut short keeps what it has.
        table = pd.concat(rankings, names=["set"])
        publish(table, args.results / "learners.csv")
        page = (
            f"# Learners compared\n\nWritten by `benchmarks/learners.py`, from the samples of split seed {seed}."
            "\n\n## Held-out F1\n\n4 folds by entity, one run on each, and each learner's own stopping rule. "
            "[The method](../docs/compare.md); [intervals, times and sizes](learners.csv).\n\n"
            f"{markdown(table['f1'])}\n## F1 without labels\n\nTrained on the same records without their labels, so at "
            f"the papers' own thresholds.\n\n{markdown(table['f1_without_labels'].dropna())}"
        )
        (args.results / "learners.md").write_text(page, "utf-8")


if __name__ == "__main__":
    main()
