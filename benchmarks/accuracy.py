"""F1 on new data, and what each part of the method adds. Writes accuracy.csv, ablation.csv and formulas.md."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import common
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import evodedup
from evodedup.formula.nodes import terms


def f1(model: evodedup.Model, frames: list[pd.DataFrame]) -> float:
    return common.f1(common.pair_counts(model.apply(frames)))


def f1_by_components(model: evodedup.Model, frames: list[pd.DataFrame], clusters: pd.DataFrame) -> float:
    links, ids = model.pairs(frames).query("match == 1"), pd.Index(clusters.id)
    graph = coo_array((links.match, (ids.get_indexer(links.left_id), ids.get_indexer(links.right_id))), (len(ids),) * 2)
    return common.f1(common.pair_counts(clusters.assign(cluster_id=connected_components(graph, directed=False)[1])))


def uncalibrated(model: evodedup.Model) -> evodedup.Model:
    calibration = model.stored.calibration.model_copy(update={"sample": None})
    return evodedup.Model(model.stored.model_copy(update={"calibration": calibration}))


def measure(shared: Path, name: str, seed: int) -> dict[str, object]:
    split = common.split(shared, name, seed)
    train = partial(evodedup.train, split.sample, entity="entity", seed=seed)
    model = train()
    clusters = model.apply(split.new)
    right, found, true = counts = common.pair_counts(clusters)
    return {
        "set": name,
        "seed": seed,
        "formula": model.formula,
        "precision": right / found,
        "recall": right / true,
        "F1": common.f1(counts),
        "F1 that train reported": model.validation["f1"],
        "terms": len(terms(model.stored.tree)),
        "no rivals": f1(train(config={"rivals": False}), split.new) if len(split.new) > 1 else common.f1(counts),
        "no evolution": f1(train(config={"settings": {"generations": 0}}), split.new),
        "no calibration": f1(uncalibrated(model), split.new),
        "connected components": f1_by_components(model, split.new, clusters),
    }


def with_mean(table: pd.DataFrame) -> pd.DataFrame:
    return pd.concat([table, table.mean().to_frame("mean").T]).rename_axis("set")


if __name__ == "__main__":
    args = common.parser(__doc__).parse_args()
    with ProcessPoolExecutor() as pool:
        runs = pd.DataFrame(pool.map(partial(measure, args.shared), *zip(*product(args.sets, args.seeds), strict=True)))
    means = runs.drop(columns=["seed", "formula"]).groupby("set", sort=False).mean()
    by_seed = runs.pivot_table("F1", "set", "seed", sort=False).add_prefix("F1, seed ")
    common.publish(with_mean(means.loc[:, :"terms"].join(by_seed)), args.results / "accuracy.csv")
    common.publish(with_mean(means[["F1"]].join(means.loc[:, "no rivals":])), args.results / "ablation.csv")
    sections = (
        f"## {run.set}, seed {run.seed}: F1 {run.F1:.3f}\n\n```\n{run.formula}\n```\n" for run in runs.itertuples()
    )
    heading = f"# Formulas\n\nWritten by `benchmarks/accuracy.py`. The median has {runs.terms.median():g} terms.\n"
    (args.results / "formulas.md").write_text("\n".join([heading, *sections]))
