"""F1 against the number of answers, with the truth as the answerer. Writes labelling*.csv and labelling.svg.

The answers are about the new data of a split, which is then trained on and scored, as a user would have it. Random
questions are drawn from the same near neighbours that `label` chooses among: any two records would never match.
"""

import time
from argparse import Namespace
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import numpy as np
import pandas as pd

import evodedup
from evodedup.config import Config
from evodedup.customers import customers
from evodedup.labelling.session import begin
from evodedup.records.inputs import as_sources

TIMED_RECORDS = 100_000
TIMED_QUESTIONS = 100


def curve(args: Namespace, case: tuple[str, int]) -> list[dict[str, object]]:
    name, seed = case
    split = common.split(args.shared, name, seed)
    data, everyone = [frame.drop(columns="entity") for frame in split.new], pd.concat(split.new, ignore_index=True)
    entity, most = everyone.set_index("id")["entity"], max(args.answers)

    def f1(clusters: pd.DataFrame) -> float:
        return common.f1(common.pair_counts(clusters.assign(entity=everyone["entity"].to_numpy())))

    session = begin(as_sources(data), None, Config(seed=seed))
    session.converse(lambda asked: bool(entity[asked.left.values()["id"]] == entity[asked.right.values()["id"]]), most)
    pool = session.corrector.pool
    drawn = pool.pairs[np.random.default_rng(seed).choice(len(pool), most, replace=False)]
    left, right = (everyone["id"].to_numpy()[pool.context.records.rows[end]] for end in (drawn.left, drawn.right))
    is_match = entity[left].to_numpy() == entity[right].to_numpy()
    asked = {
        "active": session.sheet.table.to_pandas(),
        "random": pd.DataFrame({"left_id": left, "right_id": right, "label": is_match.astype(int)}),
    }
    unlabelled = f1(evodedup.dedupe(data, seed=seed))
    found = {("whole sample", most): f1(evodedup.train(split.sample, entity="entity", seed=seed).apply(data))}
    for way in args.ways:
        found[way, 0] = unlabelled
        for count in args.answers:
            found[way, count] = f1(evodedup.train(data, labels=asked[way][:count], seed=seed).apply(data))
    return [{"set": name, "way": way, "answers": count, "f1": score} for (way, count), score in found.items()]


def waits() -> pd.DataFrame:
    """Seconds until the first question, and from an answer to the next, among made-up customers."""
    people, moments = customers(TIMED_RECORDS), []
    person = people.set_index("id")["person"]

    def answer(left: dict[str, str], right: dict[str, str]) -> bool:
        moments.append(time.perf_counter())
        return person[left["id"]] == person[right["id"]]

    start = time.perf_counter()
    with TemporaryDirectory() as folder:
        evodedup.label(
            people.drop(columns="person"), answer=answer, questions=TIMED_QUESTIONS, output=f"{folder}/a.csv"
        )
    gaps = np.diff(moments)
    seconds = {"first question": moments[0] - start, "next, median": np.median(gaps), "next, longest": gaps.max()}
    return pd.Series(seconds, name="seconds").rename_axis("wait").to_frame()


def plot(means: pd.Series, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6, 3.5), layout="constrained")
    axes = figure.subplots()
    for way in means.index.unique("way").drop("whole sample"):
        axes.plot(means[way], "o-", label=f"{way} questions")
    axes.set(xlabel="answers", ylabel="mean pairwise F1")
    axes.axhline(means["whole sample"].item(), color="grey", linestyle="--", label="whole labelled sample")
    axes.legend()
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    options = common.parser(__doc__)
    options.set_defaults(seeds=[0])
    options.add_argument("--answers", nargs="+", type=int, default=[20, 50, 100])
    options.add_argument("--ways", nargs="+", choices=["active", "random"], default=["active", "random"])
    options.add_argument("--untimed", action="store_true", help="leave out the waits between questions")
    args = options.parse_args()
    with ProcessPoolExecutor(2) as workers:
        rows = [row for rows in workers.map(partial(curve, args), product(args.sets, args.seeds)) for row in rows]
    table = pd.DataFrame(rows).pivot_table("f1", "set", ["way", "answers"]).loc[list(args.sets)]
    table.loc["mean"] = means = table.mean()
    table.columns = [way if way == "whole sample" else f"{way} {count}" for way, count in table.columns]
    common.publish(table, args.results / "labelling.csv")
    plot(means, args.results / "labelling.svg")
    if not args.untimed:
        common.publish(waits(), args.results / "labelling_waits.csv")


if __name__ == "__main__":
    main()
