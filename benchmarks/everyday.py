"""Which tables of `cases/` and `distinct/` are safe, and which pass. Writes everyday.csv.

The cases are also run after answers, with an unrelated column added, and with their headers hidden.
"""

from concurrent.futures import ProcessPoolExecutor
from functools import partial

import common
import pandas as pd
import protocol

RUNS = {  # the folder, the number of answers and the change
    "distinct": ("distinct", 0, None),
    "cases": ("cases", 0, None),
    "5 answers": ("cases", 5, None),
    "20 answers": ("cases", 20, None),
    **{change: ("cases", 0, change) for change in ("score", "Nr", "balance", "no-headers")},
    "timestamp, 5 answers": ("cases", 5, "timestamp"),
}


def main() -> None:
    args = common.parser(__doc__).parse_args()
    rows = []
    with ProcessPoolExecutor(2) as pool:
        for run, (folder, answers, change) in RUNS.items():
            tables = sorted(path.parent for path in args.shared.glob(f"{folder}/*/truth.csv"))
            found = pool.map(partial(protocol.everyday, args.shared, answers=answers, change=change), tables)
            outcomes = pd.DataFrame(found).set_index("case")
            failed, unsafe = outcomes.index[~outcomes["passes"]], outcomes.index[~outcomes["safe"]]
            counts = {"tables": len(tables), "pass": len(tables) - len(failed), "unsafe": len(unsafe)}
            rows.append({"run": run, **counts, "failing": " ".join(failed), "unsafe ones": " ".join(unsafe)})
    common.publish(pd.DataFrame(rows).set_index("run"), args.results / "everyday.csv")


if __name__ == "__main__":
    main()
