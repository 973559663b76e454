"""How long a person waits for questions about generated people, beside the time of `dedupe`. Writes waits.csv."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import numpy as np
import pandas as pd

import evodedup

ROWS, QUESTIONS = (10_000, 100_000, 1_000_000), 40


def waits(shared: Path, rows: int) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        subprocess.run([sys.executable, shared / "yardstick" / "people.py", str(rows), folder], check=True)
        data, entity = Path(folder, "records.csv"), common.read(Path(folder, "truth.csv")).set_index("id")["entity"]
        evodedup.dedupe(common.read(data)[:500])  # so that neither side pays for the imports
        entity = entity.to_dict()
        times = [time.perf_counter()]
        evodedup.dedupe(data)
        times.append(time.perf_counter())

        def answer(one: dict[str, str], other: dict[str, str]) -> bool:
            times.append(time.perf_counter())
            return entity[one["id"]] == entity[other["id"]]

        evodedup.label(data, answer=answer, questions=QUESTIONS)
    dedupe, first, *later = np.diff(times)
    return {"rows": rows, "dedupe s": dedupe, "first s": first, "next s": np.median(later), "longest s": max(later)}


def main() -> None:
    args = common.parser(__doc__).parse_args()
    table = pd.DataFrame([waits(args.shared, rows) for rows in ROWS]).set_index("rows")
    common.publish(table, args.results / "waits.csv")


if __name__ == "__main__":
    main()
