"""XMLDup's pruning: comparisons saved and matches lost for each order and factor, and the time that scoring takes."""

import time
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

import numpy as np
import pandas as pd
from common import parser, publish, yardstick

from evodedup.config import Config
from evodedup.evidence.context import Context, Statistics
from evodedup.learners.task import Task
from evodedup.learners.xmldup import learn as xmldup
from evodedup.learners.xmldup.pruning import Order, compared, ordered, tuned
from evodedup.matching.graph import FLOOR
from evodedup.matching.scoring import score_pairs
from evodedup.records.inputs import as_labels
from evodedup.records.read import read
from evodedup.results.run import start
from evodedup.training import train as training

FACTORS = (1, 0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3)
RECALL_LOSSES = (0.01, 0.05)
REPEATS = 3


def main() -> None:
    options = parser(__doc__, ("cddb",))
    options.set_defaults(seeds=[0])
    args = options.parse_args()
    [name], [seed] = args.sets, args.seeds
    with TemporaryDirectory() as folder:
        yardstick(args.shared, "split").split(args.shared / "datasets" / name, Path(folder), seed)
        files = ("sample.xml", "sample_truth.csv", "new.xml", "truth.csv")
        sample, sample_truth, new, truth = (read(Path(folder) / file) for file in files)
    prepared = training.prepare([sample], None, sample_truth, Config(seed=seed))
    lossless, _ = xmldup.fit(Task(prepared.examples, prepared.context, np.random.default_rng(seed)), xmldup.Settings())
    fitted = prepared.fit(lambda task: xmldup.learn(task, xmldup.Settings()), seed)
    run = start(prepared.stored(fitted, "xmldup", None), [new])
    pairs, network = run.context.candidates, lossless.network
    seen, unseen = (compared(network, context, context.candidates) for context in (prepared.context, run.context))
    labels = as_labels(None, truth, run.ids, run.records)
    unpruned = unseen.score(network.formula()) >= lossless.threshold
    is_true, everything = labels.is_match(pairs), sum(map(np.sum, unseen.comparisons.values()))

    rows = {}
    for order in get_args(Order):
        plain = replace(lossless, order=ordered(network, prepared.context.statistics, order))
        prunings = {f"{f:g}": replace(plain, factors=dict.fromkeys(plain.order, f)) for f in FACTORS}
        prunings |= {f"tuned to lose {loss:g}": tuned(plain, seen, loss) for loss in RECALL_LOSSES}
        for factor, pruning in prunings.items():
            found, made = pruning.run(unseen)
            rows[order, factor] = {
                "comparisons": made,
                "comparisons_saved": 1 - made / everything,
                "matches_lost": (unpruned & ~found).sum() / unpruned.sum(),
                "recall_lost": (unpruned & ~found & is_true).sum() / len(labels.matches()),
            }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["order", "factor"])
    publish(table, args.results / "pruning.csv")

    def timed(lowest: float) -> dict[str, float]:
        seconds = []
        for _ in range(REPEATS):
            context, began = Context(Statistics(run.records), pairs), time.process_time()
            scores = score_pairs(fitted.formula, context, pairs, lowest)
            seconds.append(time.process_time() - began)
        return {"pairs": len(pairs), "matches": (scores >= lossless.threshold).sum(), "cpu_seconds": min(seconds)}

    floor = fitted.calibration.score_at(np.log(FLOOR / (1 - FLOOR)))
    lowest = {"unpruned": -np.inf, "pruned as apply does": floor, "pruned at the threshold": lossless.threshold}
    times = pd.DataFrame.from_dict({way: timed(low) for way, low in lowest.items()}, orient="index")
    times["times_faster"] = times["cpu_seconds"]["unpruned"] / times["cpu_seconds"]
    publish(times.rename_axis("scoring"), args.results / "pruning_time.csv")


if __name__ == "__main__":
    main()
