"""`evodedup dedupe` beside GoldenMatch, neither with labels. Writes unlabelled.csv.

GoldenMatch needs an environment of its own, with the yardstick's peers/requirements-goldenmatch.txt. Times are of
whole processes.
"""

from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import pandas as pd
from speed import evodedup as command
from speed import timed


def race(args: Namespace, name: str, seed: int) -> dict[str, object]:
    score = common.yardstick(args.shared, "score").score
    with TemporaryDirectory() as folder:
        work, out = Path(folder), Path(folder) / "clusters.csv"
        common.yardstick(args.shared, "split").split(args.shared / "datasets" / name, work, seed)
        seconds = command("dedupe", *sorted(work.glob("new*.csv")), "-o", out).seconds
        row = {"set": name, "F1": score(work / "truth.csv", out)["f1"], "s": seconds}
        if args.goldenmatch_python:
            runner = args.shared / "yardstick" / "peers" / "run_goldenmatch.py"
            seconds = timed(args.goldenmatch_python, runner, name, work, out).seconds
            row |= {"GoldenMatch F1": score(work / "truth.csv", out)["f1"], "GoldenMatch s": seconds}
    return row


def main() -> None:
    options = common.parser(__doc__, common.CSV_SETS + common.WIDER_SETS)
    options.set_defaults(seeds=[0])
    options.add_argument("--goldenmatch-python", type=Path, help="the Python of GoldenMatch's environment")
    args = options.parse_args()
    rows = [race(args, name, seed) for name in args.sets for seed in args.seeds]
    table = pd.DataFrame(rows).groupby("set", sort=False).mean()
    totals = table.filter(regex=r"\bs$").sum()
    table.loc["mean"] = table.mean()
    table.loc["total"] = totals
    common.publish(table, args.results / "unlabelled.csv")


if __name__ == "__main__":
    main()
