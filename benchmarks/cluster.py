"""A local run beside runs on two Dask workers: roomy, with little memory, and with one killed. Linux only.

Writes cluster.csv. The local time is that of the whole command; the cluster's starts when its workers are up.
"""

import logging
import os
import re
import resource
import shutil
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from threading import Timer
from unittest.mock import patch

import common
import pandas as pd
import speed
from distributed import Client, LocalCluster

import evodedup

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
ROOMY = 4096  # megabytes
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": "33000000", "MALLOC_TRIM_THRESHOLD_": "200000000"}  # see docs/cluster.md


def peak_megabytes() -> float:
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 2**10


def on_cluster(
    work: Path, new: list[Path], limit: int, size: int | None, settings: dict[str, str], kill_after: float | None = None
) -> dict[str, object]:
    model = evodedup.load(work / "model.json")
    with (
        patch.dict(os.environ, settings),  # Dask leaves its own there too, which would slow the next local run
        LocalCluster(
            n_workers=2, threads_per_worker=1, memory_limit=limit * 2**20, silence_logs=logging.ERROR, **LOOPBACK
        ) as cluster,
        Client(cluster) as client,
    ):
        workers = client.run(os.getpid)
        killer = Timer(kill_after or 0, os.kill, (min(workers.values()), signal.SIGKILL))
        if kill_after:
            killer.start()
        cpu, start = time.process_time() + sum(client.run(time.process_time).values()), time.perf_counter()
        try:
            outcome = model.apply_on(client, *new, output=work / "out", partition_size=size)
        except evodedup.EvodedupError as error:  # workers that stay paused end the run, which is a result too
            print(error, file=sys.stderr)
            return {"same output": "stopped", "s": round(time.perf_counter() - start, 1), "limit MB": limit}
        finally:
            killer.cancel()
        seconds = time.perf_counter() - start
        cpu = time.process_time() + sum(client.run(time.process_time).values()) - cpu
        peaks = client.run(peak_megabytes)
    restarted = len(workers.keys() - peaks.keys())
    compare = "import sys, pandas; print(pandas.read_parquet(sys.argv[1]).equals(pandas.read_parquet(sys.argv[2])))"
    same = speed.timed(sys.executable, "-c", compare, work / "out", work / "local.parquet").output.strip()
    shutil.rmtree(work / "out")
    return {
        "records": outcome.records,
        "pairs": outcome.pairs,
        "same output": same,
        "s": round(seconds, 1),
        "CPU s": None if restarted else round(cpu, 1),
        "limit MB": limit,
        "peak MB": round(max(peaks.values())),
        "workers restarted": restarted,
    }


def runs(args: Namespace, data: Path, work: Path, small_partition: int) -> Iterator[tuple[str, dict[str, object]]]:
    new = sorted(data.glob("new*.csv"))
    speed.evodedup("train", *sorted(data.glob("sample*.csv")), "--entity", "entity", "-o", work / "model.json")
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    local = speed.evodedup("apply", work / "model.json", *new, "-o", work / "local.parquet")
    cpu = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    yield "local", {"s": round(local.seconds, 1), "CPU s": round(cpu, 1), "peak MB": round(local.gigabytes * 2**10)}
    yield "roomy", on_cluster(work, new, ROOMY, None, KEEP_FREED_MEMORY)
    yield "little memory", (tight := on_cluster(work, new, args.limit, small_partition, {}))
    yield "one killed", on_cluster(work, new, args.limit, small_partition, {}, kill_after=tight["s"] / 2)


if __name__ == "__main__":
    options = common.parser(__doc__)
    options.add_argument("--people", type=int, default=1_000_000)
    options.add_argument("--titles", type=int, default=20_000, help="in each of two sources")
    options.add_argument("--limit", type=int, default=512, help="megabytes for each worker with little memory")
    options.add_argument("--work", type=Path, default=Path(gettempdir()) / "evodedup-speed", help="keeps the data")
    arguments, rows = options.parse_args(), []
    for make, count, each in ((speed.titles, arguments.titles, 2_500), (speed.people, arguments.people, 50_000)):
        with TemporaryDirectory() as folder:
            for name, figures in runs(arguments, make(arguments, count), Path(folder), each):
                rows.append({"data": make.__name__, "run": name, **figures, "load": round(os.getloadavg()[0], 1)})
    common.publish(pd.DataFrame(rows).convert_dtypes().set_index(["data", "run"]), arguments.results / "cluster.csv")
