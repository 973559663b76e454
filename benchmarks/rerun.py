"""Adds 1% to a list of `people`, and sets the rerun against a full run: pairs scored, time and agreement."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from common import f1, pair_counts, parser, publish, read, yardstick

import evodedup
from evodedup.records.inputs import as_sources
from evodedup.results.run import start

ADDED = 0.01
SAMPLE = 5_000  # records that the split sets aside for training


def applied(work: Path, data: str, output: str, *options: str) -> tuple[float, float, str]:
    """Seconds by the clock and of processor time for the whole command, and its notices."""
    command = [sys.executable, "-m", "evodedup", "apply", "model.json", data, "-o", output, *options]
    began, used = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, cwd=work, capture_output=True, text=True, check=True)
    return time.perf_counter() - began, sum(os.times()[2:4]) - used, done.stderr


def measure(work: Path, seed: int, repeats: int) -> dict[str, float]:
    model, new = evodedup.train(work / "sample.csv", entity="entity"), read(work / "new.csv")
    model.save(work / "model.json")
    new.drop(new.sample(frac=ADDED, random_state=seed).index).to_csv(work / "old.csv", index=False)
    applied(work, "old.csv", "last.csv")
    turns = [
        (applied(work, "new.csv", "full.csv"), applied(work, "new.csv", "rerun.csv", "--previous", "last.csv"))
        for _ in range(repeats)
    ]
    full, rerun = (min(runs) for runs in zip(*turns, strict=True))
    scored = int(re.findall(r"Scored ([\d,]+) pairs", rerun[2])[0].replace(",", ""))
    candidates = len(start(model.stored, as_sources([work / "new.csv"])).context.candidates)
    clusters = {name: read(work / f"{name}.csv")[["id", "cluster_id"]] for name in ("full", "rerun")}
    truth = read(work / "truth.csv")[["id", "entity"]]
    return {
        "records": len(new),
        "full_pairs": candidates,
        "rerun_pairs": scored,
        "share_scored": scored / candidates,
        "full_seconds": full[0],
        "rerun_seconds": rerun[0],
        "full_cpu_seconds": full[1],
        "rerun_cpu_seconds": rerun[1],
        "agreement_f1": f1(pair_counts(clusters["rerun"].assign(entity=clusters["full"]["cluster_id"]))),
        **{f"{name}_f1": f1(pair_counts(found.merge(truth, on="id"))) for name, found in clusters.items()},
    }


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--records", type=int, default=1_000_000)
    options.add_argument("--repeats", type=int, default=3, help="the quickest counts")
    options.set_defaults(seeds=[0])
    given, rows = options.parse_args(), {}
    for seed in given.seeds:
        with TemporaryDirectory() as folder:
            work = Path(folder)
            yardstick(given.shared, "people").write(given.records + SAMPLE, work / "all")
            yardstick(given.shared, "split").split(work / "all", work, seed)
            rows[seed] = measure(work, seed, given.repeats)
    publish(pd.DataFrame.from_dict(rows, orient="index").rename_axis("seed"), given.results / "rerun.csv")


if __name__ == "__main__":
    main()
