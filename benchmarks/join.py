"""`join` beside skrub's `fuzzy_join`, on two generated catalogues of titles, one after the other in one run.

Each is timed as a whole process, from two CSV files to one. skrub runs with its defaults, in an environment of its own.
It gives every left row its nearest title, so it is also scored at the best cut of its distance, chosen with the truth.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import RESULTS, publish, read
from titles import catalogues

SKRUB = """
import pandas as pd, skrub
left, right = (pd.read_csv(name, dtype=str) for name in ("left.csv", "right.csv"))
skrub.fuzzy_join(left, right, on="title", suffix="_right", add_match_info=True).to_csv("joined.csv", index=False)
"""


def timed(command: list[str], folder: Path) -> dict[str, float]:
    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    load, started, cpu_before = os.getloadavg()[0], time.perf_counter(), cpu_seconds()
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return {"seconds": time.perf_counter() - started, "cpu_seconds": cpu_seconds() - cpu_before, "load_before": load}


def accuracy(joined: pd.DataFrame, left: pd.DataFrame, right: pd.DataFrame) -> dict[str, float]:
    entity = pd.concat([left, right]).set_index("id")["entity"]
    true_links = left["entity"].isin(right["entity"]).sum()
    links = joined[joined["id_right"] != ""]
    is_right = entity[links["id"]].to_numpy() == entity[links["id_right"]].to_numpy()
    figures = {"f1": 2 * is_right.sum() / (len(links) + true_links)}
    if "skrub_Joiner_distance" in links:
        right_so_far = is_right[np.argsort(links["skrub_Joiner_distance"].astype(float).to_numpy())].cumsum()
        figures["f1_at_best_cut"] = (2 * right_so_far / (np.arange(1, len(links) + 1) + true_links)).max()
    return figures


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--skrub-python", required=True, help="the Python of an environment that has skrub")
    options.add_argument("--rows", nargs="+", type=int, default=[100_000], help="of each catalogue")
    options.add_argument("--results", type=Path, default=RESULTS)
    arguments = options.parse_args()
    commands = {
        "evodedup": [sys.executable, "-m", "evodedup", "join", "left.csv", "right.csv", "-o", "joined.csv"],
        "skrub": [os.path.abspath(arguments.skrub_python), "-c", SKRUB],
    }
    figures = []
    for rows in arguments.rows:
        left, right = catalogues(rows)
        with TemporaryDirectory() as name:
            folder = Path(name)
            left.drop(columns="entity").to_csv(folder / "left.csv", index=False)
            right.drop(columns="entity").to_csv(folder / "right.csv", index=False)
            for tool, command in commands.items():
                times = timed(command, folder)
                figures.append(
                    {"rows": rows, "tool": tool} | times | accuracy(read(folder / "joined.csv"), left, right)
                )
    publish(pd.DataFrame(figures).set_index(["rows", "tool"]), arguments.results / "join.csv")


if __name__ == "__main__":
    main()
