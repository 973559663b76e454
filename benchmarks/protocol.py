"""Runs the yardstick's own protocols, but with each command inside this process, which spares a second of start-up."""

import contextlib
import io
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import pandas as pd

import evodedup
from evodedup.cli import app

SURE = 0.99


def command(*arguments: object) -> float:
    start = time.perf_counter()
    try:
        with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
            app([*map(str, arguments)], standalone_mode=False)
    except evodedup.EvodedupError as error:
        raise RuntimeError(str(error)) from None
    return time.perf_counter() - start


def sets(shared: Path, mode: str) -> pd.DataFrame:
    """The yardstick's table of the sets that have a figure for this mode."""
    known = pd.read_csv(shared / "yardstick" / "baseline.csv", index_col="dataset")
    return known.dropna(subset=mode)


def measure(shared: Path, mode: str, name: str, seed: int) -> dict[str, object]:
    """`result` is the mode's main figure. A refusal counts as 0."""
    yardstick = common.yardstick(shared, "measure")
    yardstick.evodedup = command
    with TemporaryDirectory() as folder:
        work, source = Path(folder), shared / "datasets" / name
        try:
            figures = yardstick.MODES[mode](source, work, seed, [])
        except RuntimeError as error:
            print(f"{name}, {mode}, seed {seed}: {error}")
            figures = {"f1": 0, "single": 0}
        if mode == "unlabelled" and figures["f1"]:
            figures["right when sure"] = right_when_sure(work)
        if (work / "model.json").exists():
            figures["formula"] = evodedup.load(work / "model.json").formula
    return {"mode": mode, "set": name, "seed": seed, "result": figures["single" if mode == "clean" else "f1"]} | figures


def right_when_sure(work: Path) -> float:
    """Of the records merged at a high confidence, the share whose own entity makes up half their cluster or more."""
    table = common.read(work / "clusters.csv")[["id", "cluster_id", "confidence"]].merge(
        common.read(work / "truth.csv")
    )
    size, own = (table.groupby(keys)["id"].transform("size") for keys in (["cluster_id"], ["cluster_id", "entity"]))
    is_sure = (size > 1) & (table["confidence"].astype(float) >= SURE)
    return ((own > 1) & (2 * own >= size))[is_sure].mean()


def everyday(shared: Path, case: Path, answers: int, change: str | None) -> dict[str, object]:
    common.yardstick(shared, "measure").evodedup = command
    cases = common.yardstick(shared, "cases")
    cases.evodedup = command
    return {"case": case.name} | cases.run(case, answers, change)
