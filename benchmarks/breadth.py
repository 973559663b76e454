"""Every command and learner, through the command line and Python, on tables of two sizes and two widths.

Writes breadth.csv, in seconds of one run each. The command line's include its start-up.
"""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import numpy as np
import pandas as pd
from speed import evodedup as command

import evodedup
from evodedup.customers import customers
from evodedup.learners.registry import LEARNERS

SIZES = (500, 5_000)
WIDE = 50  # columns
LARGE_SAMPLE = 200_000
COMPARED = ["gp", "pso", "bat"]


def table(size: int, width: int) -> pd.DataFrame:
    """Customers. The columns past their own are shuffled copies, which say nothing."""
    people, rng = customers(size), np.random.default_rng(0)
    own = people.columns.drop(["id", "person"])
    return people.assign(**{f"extra_{n}": rng.permutation(people[own[n % len(own)]]) for n in range(width - len(own))})


def seconds(job: Callable[[], object]) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def jobs(frame: pd.DataFrame, work: Path) -> dict[str, tuple[str, Callable[[], object]]]:
    """Each as a command and as a call. The command `label` needs a person, and one learner stands for all."""
    ids, plain, model = frame.id.tolist(), frame.drop(columns="person"), evodedup.train(frame, entity="person")
    asked = pd.DataFrame({"left_id": ids[1:], "right_id": ids[:-1]})
    left, right = plain[::2], plain[1::2]
    for name, content in {"data": frame, "plain": plain, "asked": asked, "left": left, "right": right}.items():
        content.to_csv(work / f"{name}.csv", index=False)
    model.save(work / "model.json")
    labelled, on, out = f"{work}/data.csv --entity person", f"{work}/model.json {work}/data.csv", f"{work}/out"
    train = partial(evodedup.train, frame, entity="person")
    person, few = frame.set_index("id").person, " ".join(f"--learner {name}" for name in COMPARED)
    compare = partial(evodedup.compare, frame, entity="person", learners=COMPARED, seeds=1)
    return {
        "compare": (f"compare {labelled} {few} --seeds 1 -o {work}/compared", compare),
        "label": ("", partial(evodedup.label, plain, answer=lambda a, b: person[a["id"]] == person[b["id"]])),
        "apply": (f"apply {on} -o {out}.csv", partial(model.apply, frame)),
        "score": (f"score {on} --candidates {work}/asked.csv", partial(model.score, frame, candidates=asked)),
        "evaluate": (f"evaluate {on} --entity person", partial(model.evaluate, frame, entity="person")),
        "explain": (f"explain {on} --pair {ids[0]} {ids[1]}", partial(model.explain, frame, pair=ids[:2])),
        "filter": (f"filter {on} --clean {out}.csv --removed {out}2.csv", partial(model.filter, frame)),
        "export": (f"export {work}/model.json --to sql -o {out}.sql", partial(model.export, "sql")),
        "show": (f"show {work}/model.json", model.show),
        "dedupe": (f"dedupe {work}/plain.csv -o {out}.csv", partial(evodedup.dedupe, plain)),
        "join": (f"join {work}/left.csv {work}/right.csv -o {out}.csv", partial(evodedup.join, left, right)),
        "review": (f"review {on} -o {out}.xlsx", partial(model.review, frame)),
        "index and lookup": ("", lambda: model.index(plain).lookup(plain.iloc[0].dropna().to_dict())),
        "train gp": (f"train {labelled} -o {out}.json", train),
    } | {f"train {name}": ("", partial(train, learner=name)) for name in LEARNERS if name != "gp"}


def measure(size: int, width: int, only: str = "") -> dict[tuple[str, str], float]:
    with TemporaryDirectory() as work:
        chosen = {name: job for name, job in jobs(table(size, width), Path(work)).items() if name == only or not only}
        by_command = {(name, "command"): command(*line.split()).seconds for name, (line, _) in chosen.items() if line}
        return by_command | {(name, "Python"): seconds(call) for name, (_, call) in chosen.items()}


if __name__ == "__main__":
    args = common.parser(__doc__).parse_args()
    columns = {f"{size:,} x {width}": measure(size, width) for width in (8, WIDE) for size in SIZES}
    columns[f"{LARGE_SAMPLE:,} x 8"] = measure(LARGE_SAMPLE, 8, only="train gp")
    common.publish(pd.DataFrame(columns).sort_index().rename_axis(["job", "through"]), args.results / "breadth.csv")
