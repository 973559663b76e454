"""The time of one lookup beside Splink's search for one record, in one run, and an index's memory. Writes lookup.csv.

Splink needs an environment of its own, with the versions in the yardstick's peers/requirements.txt. This script runs
each side in a process of its own, by calling itself with `--side`.
"""

import json
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from tempfile import gettempdir

import common
import pandas as pd

ASKED = 200  # records that are taken off the list and looked up
ASKED_OF_SPLINK = 20


def measure(find: Callable[[dict], list[str]], work: Path, count: int) -> dict[str, float]:
    """`find` gives the ids of a record's matches. The first call, which warms caches, is left out of the times."""
    asked = common.read(work / "asked.csv")[:count].to_dict("records")
    find(asked[0])
    rows = []
    for record in asked:
        start, start_of_cpu = time.perf_counter(), time.process_time()
        found = find(record)
        rows.append((1000 * (time.perf_counter() - start), 1000 * (time.process_time() - start_of_cpu), bool(found)))
    wall, cpu, has_match = (pd.Series(column) for column in zip(*rows, strict=True))
    matched = has_match[:ASKED_OF_SPLINK].mean()
    return {"ms": wall.median(), "ms, 95th percentile": wall.quantile(0.95), "CPU ms": cpu.median(), "matched": matched}


def evodedup_side(args: Namespace) -> dict[str, float]:
    import evodedup

    start = time.perf_counter()
    index = evodedup.load(args.work / "model.json").index(args.work / "master.csv")
    seconds = time.perf_counter() - start
    return {"index s": seconds} | measure(lambda record: [match.id for match in index.lookup(record)], args.work, ASKED)


def splink_side(args: Namespace) -> dict[str, float]:
    """The yardstick's model of people, with the master list and its term frequencies in DuckDB tables."""
    del sys.modules["common"]  # the yardstick has a module of the same name
    sys.path.insert(0, str(args.shared / "yardstick" / "peers"))
    import run_splink as peer

    config, sample = peer.people(), peer.common.read(args.work, "sample")
    rate = len(peer.common.true_pairs(sample)) / len(sample)
    model = peer.with_prior(peer.train(config, args.work, rate)["labels"], rate, peer.sizes(args.work, "master"))
    linker = peer.linker_for(config, args.work, ["master"], model)
    for column in ("first_name", "last_name", "email"):
        linker.table_management.compute_tf_table(column)
    api = linker._db_api
    master = api.register(peer.SIDES[0])

    def find(record: dict) -> list[str]:
        cells = {name: cell or None for name, cell in record.items()}
        cells |= {"side": 0, "home": cells["street"] and cells["street"].rsplit(" ", 1)[0]}
        asked = api.register(pd.DataFrame([cells], dtype="string"))
        found = linker.inference.predict_between(master, asked, threshold_match_weight=config.lowest_weight)
        return [row["id_l"] for row in found.as_record_list()]

    return measure(find, args.work, ASKED_OF_SPLINK)


def race(args: Namespace, size: int) -> dict[str, float]:
    import speed

    work = speed.people(args, size)
    # Copied line by line, since this process's peak memory would be counted in that of its children.
    with (work / "new.csv").open() as lines, (work / "master.csv").open("w") as master:
        header = next(lines)
        (work / "asked.csv").write_text(header + "".join(next(lines) for _ in range(ASKED)))
        master.write(header)
        master.writelines(lines)
    speed.evodedup("train", work / "sample.csv", "--entity", "entity", "-o", work / "model.json")
    batch = speed.evodedup("apply", work / "model.json", work / "master.csv", "-o", work / "clusters.csv")
    own, peer = (
        speed.timed(python, __file__, args.shared, "--work", work, "--side", side)
        for python, side in ((sys.executable, "evodedup"), (args.splink_python, "splink"))
    )
    row = json.loads(own.output) | {"index GB": own.gigabytes, "apply s": batch.seconds, "apply GB": batch.gigabytes}
    return row | {f"Splink {name}": figure for name, figure in json.loads(peer.output).items()}


SIDES = {"evodedup": evodedup_side, "splink": splink_side}

if __name__ == "__main__":
    options = common.parser(__doc__)
    options.add_argument("--splink-python", type=Path, default=sys.executable)
    options.add_argument("--sizes", nargs="+", type=int, default=(100_000, 1_000_000))
    options.add_argument("--work", type=Path, default=Path(gettempdir()) / "evodedup-speed")
    options.add_argument("--side", choices=SIDES)
    args = options.parse_args()
    if args.side:
        print(json.dumps(SIDES[args.side](args)))
    else:
        rows = [race(args, size) for size in args.sizes]
        common.publish(pd.DataFrame(rows, pd.Index(args.sizes, name="records")), args.results / "lookup.csv")
