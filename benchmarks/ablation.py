"""What each part of training adds: group means with one part switched off at a time. Writes ablation.csv."""

from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import common
import numpy as np
import pandas as pd
import protocol
from evodedup.training.starting import StartingModel

WITHOUT_LABELS, WITH_LABELS = ("unlabelled", "small", "clean", "everyday"), ("labelled", "everyday")
PARTS = {
    "nothing": ("training.constants.ROUNDS", 3, {*WITHOUT_LABELS, *WITH_LABELS}),
    "relatives": ("training.starting.Start.relatives", StartingModel.strangers, WITHOUT_LABELS),
    "adapting": ("training.constants.ROUNDS", 0, WITHOUT_LABELS),
    "scarcity of duplicates": ("training.constants.RAREST_DUPLICATES", 0, WITHOUT_LABELS),
    "leads and rivals": ("training.constants.LEAD", 0, WITHOUT_LABELS),
    "telling columns": ("training.constants.TELLING", 0, WITHOUT_LABELS),
    "unrelated columns": ("training.repeats.LookAlikes.differing", lambda *_: 0, WITHOUT_LABELS),
    "purposeful repeats": ("training.repeats.LookAlikes.completing", lambda *_, **__: [], WITHOUT_LABELS),
    "evolution": ("training.train.FEWEST_TO_EVOLVE", np.inf, WITHOUT_LABELS),
    "softened odds": ("training.train.LOG_ODDS_SHRINKAGE", 1, ("unlabelled", "clean")),
    "exceptions": ("training.answers.amending.MOST_EXCEPTIONS", 0, WITHOUT_LABELS),
    "doubt about near misses": ("training.pseudo_labels.DOUBT", 1e-9, ("unlabelled",)),
    "made-up look-alikes": ("training.synthetic_negatives.LOOK_ALIKE_WEIGHT", 1e-9, WITH_LABELS),
    "made-up coincidences": ("training.synthetic_negatives.COINCIDENCE_SHARE", 1e-9, WITH_LABELS),
    "made-up orphans": ("training.synthetic_negatives.ORPHAN_SHARE", 1e-9, WITH_LABELS),
}
"""For each part: what to replace, by what, and the modes in which it may matter."""
SETS = (
    *("cora", "restaurants", "febrl3", "abt_buy", "amazon_google", "cora_xml", "census", "affiliations"),
    *("sr_respiratory", "lobby_clients", "joins/Country", "joins/Hospital", "joins/Song", "joins/Tournament"),
)
"""Quick ones from every group."""


def measure(shared: Path, part: str, mode: str, name: str, seed: int) -> dict[str, object]:
    target, replacement, _ = PARTS[part]
    with patch(f"evodedup.{target}", replacement):
        if mode == "everyday":
            result = protocol.everyday(shared, shared / "cases" / name)["passes"]
        else:
            result = protocol.measure(shared, mode, name, seed)["result"]
    return {"left out": part, "mode": mode, "result": float(result)}


def main() -> None:
    options = common.parser(__doc__, SETS)
    options.set_defaults(seeds=[3])
    options.add_argument("--workers", type=int, default=2)
    args = options.parse_args()

    def names(mode: str) -> list[str]:
        if mode == "everyday":
            return sorted(path.parent.name for path in args.shared.glob("cases/*/truth.csv"))
        return [name for name in protocol.sets(args.shared, mode).index if name in args.sets]

    jobs = [
        (part, mode, name, seed)
        for part, (_, _, modes) in PARTS.items()
        for mode in sorted(modes)
        for name in names(mode)
        for seed in args.seeds
    ]
    with ProcessPoolExecutor(args.workers) as pool:
        runs = pd.DataFrame(pool.map(partial(measure, args.shared), *zip(*jobs, strict=True)))
    common.publish(runs.pivot_table("result", "left out", "mode", sort=False), args.results / "ablation.csv")


if __name__ == "__main__":
    main()
