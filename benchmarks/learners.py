"""Compare the learners on each set's labelled sample, and test whether pso finds more than gp-classic and bat."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from common import parser, publish, split
from scipy import stats

import evodedup
from evodedup.comparison.bootstrap import CONFIDENCE, Estimate

RIVALS = ("gp-classic", "bat")  # these maximise the same F1 as pso
MEASURES = {"recall": "Recall", "f1": "F1"}


def mean(estimates: Sequence[Estimate]) -> Estimate:
    """The sets are independent of each other, so their draws are paired at random."""
    rng = np.random.default_rng(0)
    draws = [rng.permutation(estimate.draws) for estimate in estimates]
    return Estimate(float(np.mean([estimate.value for estimate in estimates])), np.mean(draws, axis=0))


def cell(value: float, low: float, high: float) -> str:
    text = f"{value:+.3f} ({low:+.3f} to {high:+.3f})"
    return f"**{text}**" if low > 0 or high < 0 else text


def column(gaps: Mapping[str, Estimate]) -> dict[str, str]:
    overall, values = mean(list(gaps.values())), [gap.value for gap in gaps.values()]
    cells = {name: cell(gap.value, *gap.interval) for name, gap in {**gaps, "mean of these sets": overall}.items()}
    if len(gaps) > 1:
        margin = stats.t.ppf((1 + CONFIDENCE) / 2, len(values) - 1) * stats.sem(values)
        cells["mean of sets like these"] = cell(overall.value, overall.value - margin, overall.value + margin)
    return cells


def markdown(table: pd.DataFrame) -> str:
    rows = [["", *table.columns], ["---"] * (table.shape[1] + 1), *table.itertuples()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    options = parser(__doc__)
    options.set_defaults(seeds=[0])
    options.add_argument("--learners", nargs="+", help="all by default; pso, gp-classic and bat are needed")
    options.add_argument("--evaluations", type=int)
    args = options.parse_args()
    if len(args.seeds) > 1:
        options.error("give one split seed: the samples of several overlap, so they are not independent")
    [seed], found = args.seeds, {}
    for name in args.sets:
        sample = split(args.shared, name, seed).sample
        found[name] = evodedup.compare(sample, entity="entity", learners=args.learners, evaluations=args.evaluations)
        print(f"\n{name}\n{found[name]}", flush=True)
    rankings = pd.concat({name: comparison.ranking for name, comparison in found.items()}, names=["set"])
    publish(rankings, args.results / "learners.csv")
    f1 = rankings["f1"].unstack("set")[list(found)].assign(mean=lambda table: table.mean(axis=1, skipna=False))
    f1 = f1.sort_values("mean", ascending=False)
    claims = {
        f"{title}: pso less {rival}": column(
            {name: own.estimates["pso"][measure] - own.estimates[rival][measure] for name, own in found.items()}
        )
        for measure, title in MEASURES.items()
        for rival in RIVALS
    }
    effort = next(iter(found.values())).method.partition("evidence, ")[2]
    page = (
        f"# Learners compared\n\nWritten by `benchmarks/learners.py`, from the labelled samples of split seed {seed}: "
        f"{effort} [The method](../docs/compare.md).\n\n## Held-out F1\n\n{markdown(f1.map('{:.3f}'.format))}\n"
        "## pso against gp-classic and bat\n\nPaired differences at equal evidence, fitness and budget, each with its "
        "own 95% interval; bold if that leaves out 0. Intervals are a bootstrap over entities and seeds, except for "
        f'"sets like these", which is Student\'s t over the sets.\n\n{markdown(pd.DataFrame(claims))}'
    )
    (args.results / "learners.md").write_text(page, "utf-8")
    print(f"\n{page}")


if __name__ == "__main__":
    main()
