"""Does the exported DuckDB script of each default model give the library's candidates and probabilities?"""

import time

import duckdb
import numpy as np
import pandas as pd
from common import parser, split

import evodedup
from evodedup.export import export
from evodedup.records.inputs import as_sources
from evodedup.results.run import start

TOLERANCE = 1e-6


def agreement(model: evodedup.Model, frames: list[pd.DataFrame]) -> dict[str, float]:
    sources = as_sources(frames)
    script, run = export(model.stored, "sql", sources), start(model.stored, sources)
    with duckdb.connect(config={"autoinstall_known_extensions": False, "memory_limit": "2GB"}) as database:
        for number, frame in enumerate(frames, 1):
            database.register(f"records_{number}" if len(frames) > 1 else "records", frame)
        began = time.process_time()
        database.execute(script)
        seconds, pairs = time.process_time() - began, database.table("scored_pairs").df()
    asked = pairs.filter(regex="^(left|right)_").astype(str)
    differences = abs(model.score(*frames, candidates=asked)["probability"] - pairs["probability"])
    # Rows that are alike count as one record on both sides.
    first, own = run.records.first_like, run.context.candidates
    ends = np.sort([first[run.records.of_row[rows]] for rows in run.ids.find_pairs(as_sources([asked])[0])], axis=0)
    exported, library = set(zip(*ends, strict=True)), set(zip(first[own.left], first[own.right], strict=True))
    return {
        "records": len(run.records),
        "pairs": len(pairs),
        "largest_difference": float(f"{differences.max():.1e}"),
        "pairs_beyond_tolerance": int((differences > TOLERANCE).sum()),
        "candidates_in_common": round(len(exported & library) / len(exported | library), 5),
        "script_cpu_seconds": round(seconds, 1),
    }


def main() -> None:
    options = parser(__doc__)
    options.set_defaults(seeds=[0])
    given, rows = options.parse_args(), []
    for name in given.sets:
        for seed in given.seeds:
            data = split(given.shared, name, seed)
            model = evodedup.train(*data.sample, entity="entity")
            rows.append({"set": name, "seed": seed} | agreement(model, data.new))
            print(rows[-1], flush=True)
    table = pd.DataFrame(rows)
    given.results.mkdir(parents=True, exist_ok=True)
    table.to_csv(given.results / "exports.csv", index=False)
    if table["pairs_beyond_tolerance"].any():
        raise SystemExit(f"Some probabilities differ by more than {TOLERANCE:g}.")


if __name__ == "__main__":
    main()
