"""The time and memory that `evodedup apply` takes to read and deduplicate 100,000 CD-like XML records."""

import os
import random
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from common import f1, pair_counts, parser, publish, read
from dirty import distinct_records, write_dirty

SAMPLE = 5_000
COPIES = 0.1  # of the records


def write_discs(shared: Path, work: Path, count: int, seed: int) -> None:
    """Real discs, with each word of their artist and titles replaced by one drawn from all such words."""
    rng, real = random.Random(seed), distinct_records(shared / "datasets" / "cddb")
    tags = ("artist", "dtitle", "title")
    words = {
        tag: [word for disc in real for own in disc.iter(tag) for word in (own.text or "").split()] for tag in tags
    }
    for name, size in (("sample", SAMPLE), ("new", count)):
        copies = round(size * COPIES)
        discs = [deepcopy(disc) for disc in rng.choices(real, k=size - copies)]
        for element in (element for disc in discs for element in disc.iter(*tags)):
            element.text = " ".join(rng.choices(words[element.tag], k=len((element.text or "").split())))
        write_dirty(discs, copies, work / f"{name}.xml", rng).to_csv(work / f"{name}.csv", index=False)


def measured(work: Path, *arguments: str) -> dict[str, float]:
    began, child = time.perf_counter(), subprocess.Popen([sys.executable, "-m", "evodedup", *arguments], cwd=work)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"evodedup {arguments[0]} failed")
    seconds = {"seconds": time.perf_counter() - began, "cpu_seconds": usage.ru_utime + usage.ru_stime}
    return seconds | {"peak_gb": usage.ru_maxrss * 1024 / 1e9}


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--records", type=int, default=100_000)
    args = options.parse_args()
    with TemporaryDirectory() as folder:
        work = Path(folder)
        with ProcessPoolExecutor(1) as pool:  # a child's peak memory starts from its parent's
            pool.submit(write_discs, args.shared, work, args.records, args.seeds[0]).result()
        train = measured(work, "train", "sample.xml", "--labels", "sample.csv", "-o", "model.json")
        apply = measured(work, "apply", "model.json", "new.xml", "-o", "clusters.csv")
        apply["f1"] = f1(pair_counts(read(work / "clusters.csv").merge(read(work / "new.csv"), on="id")))
    rows = {"train": {"records": SAMPLE} | train, "apply": {"records": args.records} | apply}
    publish(pd.DataFrame.from_dict(rows, orient="index").rename_axis("command"), args.results / "nested_scale.csv")


if __name__ == "__main__":
    main()
