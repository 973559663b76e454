"""Whole-process time and memory beside Splink, in one run. Writes speed_*.csv and speed.svg.

Splink needs an environment of its own, with the versions in the yardstick's peers/requirements.txt.
"""

import json
import os
import subprocess
import sys
import time
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path
from tempfile import gettempdir

import common
import pandas as pd
from titles import catalogues

SAMPLE = 5_000  # records that the yardstick's split takes for labelling
SIZES = (100_000, 1_000_000, 10_000_000)
LARGEST_FOR_SPLINK = 1_000_000
TITLES = 100_000


@dataclass(frozen=True)
class Timed:
    seconds: float
    gigabytes: float
    output: str


def timed(*command: object) -> Timed:
    start = time.perf_counter()
    with subprocess.Popen(
        [*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    return Timed(time.perf_counter() - start, usage.ru_maxrss / 2**20, output)


def evodedup(*arguments: object) -> Timed:
    return timed(Path(sys.executable).with_name("evodedup"), *arguments)


def race(args: Namespace, name: str, work: Path, with_splink: bool = True) -> pd.Series:
    """Medians over the repeats, in which the two take turns. A size too large for Splink is run once."""
    model, out, rows = work / "model.json", work / "clusters.csv", []

    def f1() -> float:
        scorer = args.shared / "yardstick" / "score.py"  # in a process of its own, or its memory would count as theirs
        return json.loads(timed(sys.executable, scorer, work / "truth.csv", out).output)["f1"]

    for repeat in range(args.repeats if with_splink else 1):
        train = evodedup("train", *sorted(work.glob("sample*.csv")), "--entity", "entity", "-o", model)
        apply = evodedup("apply", model, *sorted(work.glob("new*.csv")), "-o", out)
        row = {"train s": train.seconds, "apply s": apply.seconds, "total s": train.seconds + apply.seconds}
        row |= {"GB": max(train.gigabytes, apply.gigabytes), "F1": None if repeat else f1()}
        if with_splink:
            peer = timed(args.splink_python, args.shared / "yardstick" / "peers" / "run_splink.py", name, work, out)
            row |= {"Splink apply s": json.loads(peer.output)["apply_s"], "Splink total s": peer.seconds}
            row |= {"Splink GB": peer.gigabytes, "Splink F1": None if repeat else f1()}
        rows.append(row)
    medians = pd.DataFrame(rows, dtype=float).median()
    if with_splink:
        medians["total, times as fast"] = medians["Splink total s"] / medians["total s"]
        medians["apply, times as fast"] = medians["Splink apply s"] / medians["apply s"]
    return medians


def small(args: Namespace) -> None:
    rows = {}
    for name in args.sets:
        timed(sys.executable, args.shared / "yardstick" / "split.py", args.shared / "datasets" / name, args.work / name)
        rows[name] = race(args, name, args.work / name).drop(["Splink apply s", "apply, times as fast"])
    rows["--help"] = pd.Series({"total s": pd.Series(evodedup("--help").seconds for _ in range(5)).median()})
    common.publish(pd.DataFrame(rows.values(), pd.Index(rows, name="set")), args.results / "speed_small.csv")


def people(args: Namespace, size: int) -> Path:
    """The folder of a split with so many new records. It is made once."""
    work = args.work / f"people-{size + SAMPLE}"
    if not (work / "truth.csv").exists():
        timed(sys.executable, args.shared / "yardstick" / "people.py", size + SAMPLE, work / "all")
        timed(sys.executable, args.shared / "yardstick" / "split.py", work / "all", work)
    return work


def titles(args: Namespace, size: int) -> Path:
    """The same for two catalogues."""
    work = args.work / "titles"
    work.mkdir(parents=True, exist_ok=True)
    for side, frame in zip(("left", "right"), catalogues(size + SAMPLE), strict=True):
        is_labelled = frame.entity.astype(int) % (size // SAMPLE + 1) == 0
        frame[is_labelled].to_csv(work / f"sample_{side}.csv", index=False)
        frame[~is_labelled].to_csv(work / f"new_{side}.csv", index=False)
    return work


def large(args: Namespace) -> None:
    rows = {size: race(args, "people", people(args, size), size <= LARGEST_FOR_SPLINK) for size in args.sizes}
    table = pd.DataFrame(rows.values(), pd.Index(rows, name="records"))
    common.publish(table, args.results / "speed_large.csv")
    plot(table, args.results / "speed.svg")


def plot(table: pd.DataFrame, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 3.5), layout="constrained")
    for axes, column, title in zip(
        figure.subplots(1, 2), ("apply s", "GB"), ("Seconds to apply", "Peak memory, GB"), strict=True
    ):
        axes.loglog(table[column], "o-", label="evodedup")
        axes.loglog(table[f"Splink {column}"], "s--", label="Splink")
        axes.set(title=title, xlabel="people records")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.grid(alpha=0.3, which="both")
        axes.legend()
    figure.savefig(path, metadata={"Date": None})


def text(args: Namespace) -> None:
    work = titles(args, TITLES)
    model, new = work / "model.json", sorted(work.glob("new*.csv"))
    train = evodedup("train", *sorted(work.glob("sample*.csv")), "--entity", "entity", "-o", model)
    runs = pd.DataFrame(evodedup("apply", model, *new, "-o", work / "clusters.csv") for _ in range(args.repeats))
    figures = json.loads(evodedup("evaluate", model, *new, "--entity", "entity", "--json").output)
    row = {"train s": train.seconds, "apply s": runs.seconds.median(), "GB": runs.gigabytes.median()}
    row |= {"blocking recall": figures["blocking_recall"], "F1": figures["f1"]}
    common.publish(pd.DataFrame(row, pd.Index([TITLES], name="titles each")), args.results / "speed_text.csv")


PARTS = {"small": small, "large": large, "text": text}

if __name__ == "__main__":
    options = common.parser(__doc__)
    options.add_argument("--splink-python", required=True, help="the Python of Splink's environment")
    options.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    options.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    options.add_argument("--repeats", type=int, default=3)
    options.add_argument("--work", type=Path, default=Path(gettempdir()) / "evodedup-speed", help="keeps the data")
    arguments = options.parse_args()
    for part in arguments.parts:
        PARTS[part](arguments)
