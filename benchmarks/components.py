"""How do the connected components of the exported DuckDB script differ from the clusters of `apply`?"""

import duckdb
import pandas as pd
from common import f1, pair_counts, parser, publish, split

import evodedup


def figures(model: evodedup.Model, frames: list[pd.DataFrame]) -> dict[str, float]:
    with duckdb.connect(config={"autoinstall_known_extensions": False, "memory_limit": "2GB"}) as database:
        for number, frame in enumerate(frames, 1):
            database.register(f"records_{number}" if len(frames) > 1 else "records", frame)
        database.execute(model.export("sql", *frames))
        components = database.table("record_clusters").df()
    rows = pd.concat(frame.assign(source=number) for number, frame in enumerate(frames, 1))
    components = components.merge(rows[[*components.columns.drop("cluster_id"), "entity"]])
    found = {}
    for name, clusters in (("apply", model.apply(*frames)), ("components", components)):
        counts = pair_counts(clusters)
        found |= {f"{name}_precision": counts[0] / counts[1], f"{name}_f1": f1(counts)}
    return found


def main() -> None:
    options = parser(__doc__, ("cora", "chicago_childcare", "febrl3", "abt_buy"))
    options.set_defaults(seeds=[0])
    given, rows = options.parse_args(), []
    for name in given.sets:
        for seed in given.seeds:
            data = split(given.shared, name, seed)
            rows.append({"set": name, "seed": seed} | figures(evodedup.train(*data.sample, entity="entity"), data.new))
    publish(pd.DataFrame(rows).set_index("set"), given.results / "components.csv")


if __name__ == "__main__":
    main()
