"""F1 on the public sets, with labels and without. Writes accuracy.csv and formulas.md."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import common
import pandas as pd
import protocol

MODES = ("labelled", "unlabelled", "small", "clean", "whole", "pairs")


def main() -> None:
    options = common.parser(__doc__, sets=())
    options.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    options.add_argument("--workers", type=int, default=2)
    args = options.parse_args()
    jobs = [
        (mode, name, seed)
        for mode in args.modes
        for name in protocol.sets(args.shared, mode).index
        if name in args.sets or not args.sets
        for seed in (args.seeds[:1] if mode == "whole" else args.seeds)  # it has no split
    ]
    with ProcessPoolExecutor(args.workers) as pool:
        runs = pd.DataFrame(pool.map(partial(protocol.measure, args.shared), *zip(*jobs, strict=True)))
    table = runs.pivot_table("result", "set", "mode", sort=False)
    if "right when sure" in runs:
        table["right when sure"] = runs.groupby("set")["right when sure"].mean()
    if "whole" in args.modes:
        table = table.join(runs[runs["mode"] == "whole"].set_index("set")[["lost", "left"]].add_prefix("whole, "))
    groups = pd.read_csv(args.shared / "yardstick" / "baseline.csv", index_col="dataset")["group"]
    means = table.groupby(groups, sort=False).mean().rename("mean of {}".format)
    common.publish(
        pd.concat([table, means, table.mean().to_frame("mean").T]).rename_axis("set"), args.results / "accuracy.csv"
    )
    if "labelled" in args.modes:
        shown = runs[(runs["mode"] == "labelled") & (runs["seed"] == args.seeds[0])]
        sections = (f"## {run.set}: F1 {run.result:.3f}\n\n```\n{run.formula}\n```\n" for run in shown.itertuples())
        heading = (
            f"# Formulas\n\nLearned from the labelled samples of seed {args.seeds[0]} by `benchmarks/accuracy.py`.\n"
        )
        (args.results / "formulas.md").write_text("\n".join([heading, *sections]))


if __name__ == "__main__":
    main()
