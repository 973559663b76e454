"""Whether pso finds more duplicates than gp-classic and bat, as Karunya and Lalitha claim, at several budgets."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from common import parser, publish, split
from scipy import stats

import evodedup
from evodedup.comparison.bootstrap import CONFIDENCE

RIVALS = ("gp-classic", "bat")  # these maximise the same F1 as pso
BUDGETS = (600, 2_000, 6_000, 18_000)  # evaluations; left to themselves, all three stop at about 6,000
MEASURES = ["recall", "f1"]


def mean_with_interval(gaps: Sequence[float]) -> dict[str, float]:
    """By Student's t over the sets, which takes in the luck of entities and of seeds alike."""
    mean = np.mean(gaps)
    margin = stats.t.ppf((1 + CONFIDENCE) / 2, len(gaps) - 1) * stats.sem(gaps)
    return {"difference": mean, "low": mean - margin, "high": mean + margin}


def main() -> None:
    options = parser(__doc__)
    options.set_defaults(seeds=[0])
    options.add_argument("--budgets", nargs="+", type=int, default=BUDGETS)
    options.add_argument("--workers", type=int)
    args = options.parse_args()
    if len(args.seeds) > 1:
        options.error("give one split seed: the samples of several overlap, so they are not independent")
    rankings = {}
    for name in args.sets:
        sample = split(args.shared, name, args.seeds[0]).sample
        for budget in args.budgets:
            comparison = evodedup.compare(
                sample, entity="entity", learners=["pso", *RIVALS], seeds=1, evaluations=budget, workers=args.workers
            )
            rankings[budget, name] = comparison.ranking[MEASURES]
    by_set = pd.concat(rankings, names=["evaluations", "set"]).unstack("learner")
    publish(by_set.stack("learner"), args.results / "pso_claim_sets.csv")
    gaps = {
        (measure, rival, budget): mean_with_interval((by_set[measure, "pso"] - by_set[measure, rival]).loc[budget])
        for measure in MEASURES
        for rival in RIVALS
        for budget in args.budgets
    }
    table = pd.DataFrame.from_dict(gaps, orient="index").rename_axis(["measure", "pso less", "evaluations"])
    publish(table, args.results / "pso_claim.csv")


if __name__ == "__main__":
    main()
