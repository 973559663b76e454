"""A local run beside one on two Dask workers with little memory. Writes cluster.csv. Linux only."""

import os
import re
import time
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from unittest.mock import patch

import common
import pandas as pd
import speed
from distributed import Client, LocalCluster

import evodedup

WORKERS = 2
ROWS_IN_A_FILE = 50_000
ADDED = ["id", "cluster_id", "confidence"]


def peak_megabytes() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**10


def in_parts(path: Path, folder: Path) -> Path:
    folder.mkdir()
    with pd.read_csv(path, dtype=str, keep_default_na=False, chunksize=ROWS_IN_A_FILE) as parts:
        for number, part in enumerate(parts):
            part.to_parquet(folder / f"{number:05}.parquet", index=False)
    return folder


def measure(args: Namespace, data: Path, work: Path, partition_size: int | None) -> dict[str, object]:
    model, new = work / "model.json", sorted(data.glob("new*.csv"))
    speed.evodedup("train", *sorted(data.glob("sample*.csv")), "--entity", "entity", "-o", model)
    local = speed.evodedup("apply", model, *new, "-o", work / "local.parquet")
    folders = [in_parts(path, work / path.stem) for path in new]
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with (
        patch.dict(os.environ),  # Dask sets one thread and eager trimming there, which would slow the next local run
        LocalCluster(n_workers=WORKERS, memory_limit=args.limit * 2**20, **options) as cluster,
        Client(cluster) as client,
    ):
        workers, start = client.run(os.getpid), time.perf_counter()
        outcome = evodedup.load(model).apply_on(client, *folders, output=work / "out", partition_size=partition_size)
        seconds, peaks = time.perf_counter() - start, client.run(peak_megabytes)
    own_peak = peak_megabytes()
    expected, found = (pd.read_parquet(work / name, columns=ADDED) for name in ("local.parquet", "out"))
    return {
        "records": outcome.records,
        "pairs": outcome.pairs,
        "same clusters and confidences": expected.equals(found),
        "local s": round(local.seconds, 1),
        "local MB": round(local.gigabytes * 2**10),
        "cluster s": round(seconds, 1),
        "worker limit MB": args.limit,
        "worker peak MB": round(max(peaks.values())),
        "client and scheduler MB": round(own_peak),
        "workers restarted": len(workers.keys() - peaks.keys()),
        "bytes shuffled a record": round(outcome.shuffled_bytes / outcome.records),
    }


if __name__ == "__main__":
    options = common.parser(__doc__)
    options.add_argument("--people", type=int, default=1_000_000)
    options.add_argument("--titles", type=int, default=20_000, help="in each of two sources")
    options.add_argument("--limit", type=int, default=512, help="megabytes for each worker")
    options.add_argument("--work", type=Path, default=Path(gettempdir()) / "evodedup-speed", help="keeps the data")
    arguments, rows = options.parse_args(), {}
    # Titles come first, since the peak of this process would pass on to the local runs that it starts.
    for make, size, each in ((speed.titles, arguments.titles, 2_500), (speed.people, arguments.people, 50_000)):
        with TemporaryDirectory() as folder:
            rows[make.__name__] = measure(arguments, make(arguments, size), Path(folder), each)
    common.publish(pd.DataFrame(rows.values(), pd.Index(rows, name="data")), arguments.results / "cluster.csv")
