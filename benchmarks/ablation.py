"""What each constant of training is worth: the results with one of them changed at a time. Writes ablation.csv.

A constant is set to the value that switches its mechanism off, or else halved. Each is measured at the step that reads
it: by the pseudo-labels without answers or after 20, or by the whole pipeline without labels or with a labelled sample.
"""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import common
import numpy as np
import pandas as pd
import protocol

from evodedup.config import Config
from evodedup.labelling import session
from evodedup.records.inputs import as_sources
from evodedup.training import constants, pseudo_labels
from evodedup.training.inputs import read_records

STEPS = {"start": "FEW", "sample": "MOST_RECORDS", "answers": "FORMULA_TRUST", "unlabelled": "FEWEST_TO_EVOLVE"}
STEPS |= {"labelled": "THRESHOLDS"}
"""The first constant of each step, in the order of constants.py."""
SWITCHED_OFF = {
    **dict.fromkeys(("UNIDENTIFIED", "TELLS_PENALTY", "INEXACT", "RAREST_DUPLICATES", "COPIED", "LEAD", "ROUNDS"), 0),
    **dict.fromkeys(("FEWEST_RETYPED", "FEWEST_COLUMNS", "FEWEST_TO_SHARE", "MOST_EXCEPTIONS", "LOOK_ALIKE_WEIGHT"), 0),
    **dict.fromkeys(("SURPLUS_SLOPE", "ALIKE_SLOPE", "OPINION_AXIS", "FORMULA_TRUST"), 0),
    **dict.fromkeys(("ENOUGH_AGREEMENT", "FEWEST_ENTITIES", "CLEAN_SCALE", "LOG_ODDS_SHRINKAGE", "WRONG_MERGE"), 1),
    **dict.fromkeys(("MOST_MERGED", "MOST_SPLIT", "F1_EXPONENT"), 1),
    "FEWEST_TO_EVOLVE": np.inf,
    "THRESHOLDS": (0.45,),
}
ELSEWHERE = ("LABELLED_TRUST", "MOST_ANSWERS", "ENOUGH_MATCHES", "FOUND_WHEN_FAST")  # no step here reads them
QUICK = ("cora", "restaurants", "abt_buy", "census", "affiliations", "keyed/currencies")
SETS = {
    "start": (*QUICK, "febrl3", "amazon_google", "lobby_clients", "keyed/universities", "joins/Country", "joins/Song"),
    "sample": ("historical_50k", "abt_buy"),
    "answers": (*QUICK, "keyed/universities"),
    "unlabelled": QUICK,
    "labelled": QUICK,
}


def changes(step: str) -> dict[str, object]:
    """The changed value of each constant of the step. The first entry is no constant, and so changes nothing."""
    changed, current = {"none": ""}, None
    for name, value in list(vars(constants).items()):
        current = next((own for own, first in STEPS.items() if first == name), current)
        if current == step and name.isupper() and name not in ELSEWHERE:
            changed[name] = SWITCHED_OFF[name] if name in SWITCHED_OFF else type(value)(value / 2)
    return changed


def pseudo_label_figures(shared: Path, step: str, name: str, seed: int) -> list[dict[str, object]]:
    """The records and their candidates are prepared once, for all the changes."""
    with TemporaryDirectory() as folder:
        work = shared / name if name.startswith("cases/") else Path(folder)
        if name.startswith("cases/"):
            paths = common.yardstick(shared, "cases").data(work)
        else:
            common.yardstick(shared, "split").split(shared / "datasets" / name, work, seed)
            paths = sorted(work.glob("new*.csv"))
        tables, truth = [common.read(path) for path in paths], common.read(work / "truth.csv").set_index("id")
    sources, build_pool, pools = as_sources(tables), pseudo_labels.build_pool, {}
    read = read_records(sources, None, None, Config())

    def cached_pool(statistics, within, *rest):
        if tuple(within) not in pools:
            pools[tuple(within)] = build_pool(statistics, within, *rest)
        return pools[tuple(within)]

    def answer(question: session.Question) -> bool:
        return truth["entity"][question.left.values()["id"]] == truth["entity"][question.right.values()["id"]]

    rows = []
    for constant, value in changes(step).items():
        with (
            patch.object(constants, constant, value, create=True),
            patch.object(pseudo_labels, "build_pool", cached_pool),
            patch.object(session, "read_records", lambda *_: read),
        ):
            asking = session.begin(sources, None, Config())
            asking.converse(answer, 20 * (step == "answers"))
            asked, match = session.answered(asking.history)
            labeller = replace(asking.labeller, asked=asked, match=match)
            found = truth.loc[pd.concat(tables)["id"].to_numpy()[labeller.pool.records.rows]]
            found = found.rename(columns={"side": "source"}).assign(cluster_id=labeller.entities.entity)
        lost = 1 - found["cluster_id"].nunique() / len(found.drop_duplicates(["entity", "cluster_id"]))
        f1 = common.f1(common.pair_counts(found))
        figures = {"cases unsafe": lost > 0.01, "cases failed": lost > 0.01 or f1 < 0.9}
        rows.append({"step": step, "constant": constant} | (figures if name.startswith("cases/") else {"F1": f1}))
    return rows


def measure(shared: Path, seed: int, step: str, name: str) -> list[dict[str, object]]:
    if step in ("start", "answers"):
        return pseudo_label_figures(shared, step, name, seed)
    rows = []
    for constant, value in changes(step).items():
        with patch.object(constants, constant, value, create=True):
            f1 = protocol.measure(shared, "labelled" if step == "labelled" else "unlabelled", name, seed)["result"]
        rows.append({"step": step, "constant": constant, "F1": f1})
    return rows


def main() -> None:
    options = common.parser(__doc__)
    options.set_defaults(seeds=[3])
    options.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    options.add_argument("--workers", type=int, default=2)
    args = options.parse_args()
    folders = (path.parent for path in sorted(args.shared.glob("cases/*/records.csv")))
    cases = [f"cases/{case.name}" for case in folders if not (case / "train").exists()]
    jobs = [(step, name) for step in args.steps for name in (*SETS[step], *cases * (step == "start"))]
    with ProcessPoolExecutor(args.workers) as pool:
        found = pool.map(partial(measure, args.shared, args.seeds[0]), *zip(*jobs, strict=True))
        runs = pd.DataFrame([row for rows in found for row in rows])
    totals = {figure: "mean" if figure == "F1" else "sum" for figure in runs.columns[2:]}
    table = runs.groupby(["step", "constant"], sort=False).agg(totals).reset_index()
    table.insert(
        2, "set to", [changes(step)[name] for step, name in zip(table["step"], table["constant"], strict=True)]
    )
    common.publish(table.set_index(["step", "constant"]), args.results / "ablation.csv")


if __name__ == "__main__":
    main()
