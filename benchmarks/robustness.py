"""How the defaults hold when the data is unlike the sample. Writes robustness.csv."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import common
import numpy as np
import pandas as pd

import evodedup

BATCH_ROWS = 50
BATCHES = 20


def stacked(frames: list[pd.DataFrame], sources: int, seed: int) -> pd.DataFrame:
    """All rows, shuffled, with the number of each one's source."""
    rows = pd.concat([frame.assign(side=place % sources) for place, frame in enumerate(frames)], ignore_index=True)
    return rows.sample(frac=1, random_state=seed)


def alone(clusters: pd.DataFrame) -> np.ndarray:
    return ~clusters.cluster_id.duplicated(keep=False).to_numpy()


def measure(shared: Path, name: str, seed: int) -> dict[str, object]:
    split = common.split(shared, name, seed)
    sources, size = len(split.new), sum(map(len, split.sample))

    def parted(rows: pd.DataFrame) -> list[pd.DataFrame]:
        return [rows[rows.side == side].drop(columns="side") for side in range(sources)]

    def f1(model: evodedup.Model, *batches: pd.DataFrame) -> float:
        return common.f1(sum(common.pair_counts(model.apply(parted(batch))) for batch in batches))

    new, everything = stacked(split.new, sources, seed), stacked(split.sample + split.new, sources, seed)
    model = evodedup.train(split.sample, entity="entity", seed=seed)
    from_rows = evodedup.train(parted(everything[:size]), entity="entity", seed=seed)
    entity, firsts = pd.factorize(new.entity)[0], ~new.entity.duplicated()
    by_entity = new.iloc[np.argsort(entity, kind="stable")][: BATCHES * BATCH_ROWS]
    batches = [by_entity[start : start + BATCH_ROWS] for start in range(0, len(by_entity), BATCH_ROWS)]
    # Half of the entities keep one record, and the others all of theirs.
    mixed = model.apply(parted(new[firsts | (entity % 2 == 1)]))
    return {
        "set": name,
        "F1": f1(model, new),
        "F1, sample of random rows": f1(from_rows, everything[size:]),
        "F1, batches of 50": f1(model, *batches),
        "single, no duplicates": alone(model.apply(parted(new[firsts]))).mean(),
        "single, among duplicates": alone(mixed)[mixed.entity.isin(new.entity[entity % 2 == 0]).to_numpy()].mean(),
    }


if __name__ == "__main__":
    args = common.parser(__doc__).parse_args()
    with ProcessPoolExecutor() as pool:
        rows = pool.map(partial(measure, args.shared), *zip(*product(args.sets, args.seeds), strict=True))
        table = pd.DataFrame(rows).groupby("set", sort=False).mean()
    table.loc["mean"] = table.mean()
    common.publish(table, args.results / "robustness.csv")
