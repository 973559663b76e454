"""What evolution adds to stepwise selection of single leaves, and what `--prefer` trades.

Writes evolution.csv (each set), evolution_summary.csv and prefer.csv (a million people). Times are processor seconds.
"""

import resource
import sys
import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

import common
import pandas as pd
import speed

import evodedup
from evodedup.formula.nodes import leaves

MANY_LABELS = 2_000  # records
CONFIGS = {"single leaves": {"settings": {"generations": 0}}, "evolved": {}}
REPEATS = 2  # of applying to a million


def preferring(model: evodedup.Model, preference: str) -> evodedup.Model:
    return next((other for other in model.alternatives if preference in other.stored.training.prefer), model)


def f1(shared: Path, work: Path) -> float:
    return common.yardstick(shared, "score").score(work / "truth.csv", work / "clusters.csv")["f1"]


def measure(shared: Path, name: str, seed: int) -> dict[str, object]:
    with TemporaryDirectory() as folder:
        work, models, row = Path(folder), {}, {}
        common.yardstick(shared, "split").split(shared / "datasets" / name, work, seed)
        sample, new = (sorted(p for p in work.glob(f"{part}*") if "truth" not in p.name) for part in ("sample", "new"))
        truth = work / "sample_truth.csv"
        labels = {"labels": truth} if truth.exists() else {"entity": "entity"}
        for variant, config in CONFIGS.items():
            start = time.process_time()
            models[variant] = evodedup.train(sample, **labels, seed=seed, config=config)
            row[f"train s, {variant}"] = time.process_time() - start
        models["short"] = preferring(models["evolved"], "short")
        for variant, model in models.items():
            model.run(new, outputs=evodedup.Outputs(work / "clusters.csv"))
            row |= {f"F1, {variant}": f1(shared, work), f"leaves, {variant}": len(leaves(model.stored.tree))}
    print(name, seed, row, file=sys.stderr, flush=True)
    return {"set": name, "labelled": models["evolved"].stored.training.labelled_records} | dict(sorted(row.items()))


def on_sets(args: Namespace) -> None:
    groups = (
        pd.read_csv(args.shared / "yardstick" / "baseline.csv", index_col="dataset").dropna(subset="labelled").group
    )
    runs = pd.DataFrame(measure(args.shared, name, seed) for seed in args.seeds for name in args.sets or groups.index)
    table = runs.groupby("set", sort=False).mean()
    common.publish(table, args.results / "evolution.csv")
    has_many = table.labelled >= MANY_LABELS
    parts = {f"{MANY_LABELS:,} labelled records or more": table[has_many], "fewer": table[~has_many], "all": table}
    parts |= dict(list(table.groupby(groups, sort=False)))
    summary = pd.DataFrame(
        {name: {"sets": len(part), **part.drop(columns="labelled").mean()} for name, part in parts.items()}
    )
    common.publish(summary.T.rename_axis("group"), args.results / "evolution_summary.csv")


def applying(model: Path, work: Path) -> float:
    """The processor seconds of the whole command."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    speed.evodedup("apply", model, work / "new.csv", "-o", work / "clusters.csv")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def on_a_million(args: Namespace) -> None:
    work, rows = speed.people(args, 1_000_000), []
    for seed in args.seeds:
        trained = evodedup.train(work / "sample.csv", entity="entity", seed=seed)
        for preference in ("accurate", "short", "fast"):
            model = preferring(trained, preference)
            model.save(work / "model.json")
            rows.append(
                {
                    "prefer": preference,
                    "leaves": len(leaves(model.stored.tree)),
                    "apply s": min(applying(work / "model.json", work) for _ in range(REPEATS)),
                    "F1": f1(args.shared, work),
                    "estimated speed": model.stored.training.speed,
                }
            )
    table = pd.DataFrame(rows).groupby("prefer", sort=False).mean()
    table["speed"] = table["apply s"]["accurate"] / table["apply s"]
    common.publish(table, args.results / "prefer.csv")


if __name__ == "__main__":
    parts = {"sets": on_sets, "million": on_a_million}
    options = common.parser(__doc__, sets=())
    options.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    options.add_argument("--work", type=Path, default=Path(gettempdir()) / "evodedup-speed", help="keeps the people")
    args = options.parse_args()
    for part in args.parts:
        parts[part](args)
