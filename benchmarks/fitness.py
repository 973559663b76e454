"""Whether evolving for an objective beats the default formula with its threshold moved to suit that objective.

Both see only the labelled sample. They are judged by the pairs in the clusters of the new data. Writes fitness.csv.
"""

import common
import numpy as np
import pandas as pd

import evodedup

BETAS = {"f0.5": 0.5, "f1": 1, "f2": 2, "cluster-f1": 1}
THRESHOLDS = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9)


def f_score(counts: np.ndarray, beta: float) -> float:
    right, found, true = counts
    return (1 + beta**2) * right / (found + beta**2 * true)


def measure(split: common.Split, seed: int) -> list[dict[str, object]]:
    default = evodedup.train(split.sample, entity="entity", seed=seed)
    unmoved = common.pair_counts(default.apply(split.new))
    # Of thresholds that do equally well on the sample, the one nearest to the model's own is taken.
    own = default.stored.threshold
    thresholds = sorted({*THRESHOLDS, own}, key=lambda value: abs(value - own))
    on_sample = {value: common.pair_counts(default.apply(split.sample, threshold=value)) for value in thresholds}
    rows = []
    for fitness, beta in BETAS.items():
        reached = {value: f_score(counts, beta) for value, counts in on_sample.items()}
        moved = default.apply(split.new, threshold=max(reached, key=reached.__getitem__))
        evolved = evodedup.train(split.sample, entity="entity", fitness=fitness, seed=seed).apply(split.new)
        counts = {"default": unmoved, "moved": common.pair_counts(moved), "evolved": common.pair_counts(evolved)}
        rows.append({"fitness": fitness} | {name: f_score(found, beta) for name, found in counts.items()})
    return rows


if __name__ == "__main__":
    args = common.parser(__doc__).parse_args()
    runs = pd.DataFrame(
        {"set": name} | row
        for name in args.sets
        for seed in args.seeds
        for row in measure(common.split(args.shared, name, seed), seed)
    )
    table = runs.groupby(["fitness", "set"]).mean()
    table["gain"] = table["evolved"] - table["moved"]
    common.publish(table, args.results / "fitness.csv")
    print(table.groupby("fitness").mean().assign(gain_error=table["gain"].groupby("fitness").sem()).round(4))
