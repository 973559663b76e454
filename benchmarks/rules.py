"""What does a rule cost `apply`, and does the work of `unify` grow only with the distinct spellings?"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from common import RESULTS, publish

import evodedup
from evodedup.columns.ruled import with_rules
from evodedup.config import Config
from evodedup.customers import customers
from evodedup.io.write import write_table

RULE_LIMIT, UNIFY_LIMIT = 1.1, 1.5
SPELLINGS = 20_000


def fastest(jobs: dict[str, Callable[[], object]], repeats: int, clock: Callable[[], float]) -> dict[str, float]:
    """The jobs take turns, so that a busy moment of the machine slows them alike."""
    seconds = dict.fromkeys(jobs, float("inf"))
    for _ in range(repeats):
        for name, job in jobs.items():
            began = clock()
            job()
            seconds[name] = min(seconds[name], clock() - began)
    return seconds


def rule_jobs(folder: Path, rows: int) -> dict[str, Callable[[], object]]:
    """One formula, without a rule and with each."""
    people, sample = folder / "people.csv", customers(3000)
    customers(rows).drop(columns="person").to_csv(people, index=False)
    stored = evodedup.train(sample, entity="person").stored

    def job(config: Config) -> Callable[[], object]:
        columns = tuple(with_rules(stored.columns, [evodedup.read(sample)], config))
        model = evodedup.Model(stored.model_copy(update={"columns": columns}))
        return partial(model.run, people, outputs=evodedup.Outputs(folder / "clusters.csv"))

    rules = {"apply": Config(), "must_agree": Config(must_agree=("birth_date",)), "same_if": Config(same_if=("email",))}
    return {name: job(config) for name, config in rules.items()}


def spellings(rng: np.random.Generator) -> list[str]:
    """Invented firms, each also in capitals, without its legal form and with a letter missing."""
    syllables = [consonant + vowel for consonant in "bcdfgklmnprstvz" for vowel in "aeiou"]
    found: dict[str, None] = {}
    while len(found) < SPELLINGS:
        name = " ".join("".join(rng.choice(syllables, rng.integers(2, 5))).title() for _ in range(2))
        full, slip = f"{name} {rng.choice(['Inc', 'Ltd', 'GmbH'])}", rng.integers(1, len(name))
        found |= dict.fromkeys([full, full.upper(), name, full[:slip] + full[slip + 1 :]])
    return list(found)[:SPELLINGS]


def unify_jobs(folder: Path, rows: int) -> dict[str, Callable[[], object]]:
    rng, payments, output = np.random.default_rng(0), folder / "payments.csv", folder / "unified.csv"
    distinct = pd.DataFrame({"vendor": spellings(rng)})
    table = distinct.iloc[rng.permutation(rows) % SPELLINGS]
    table.assign(id=np.arange(rows), amount=rng.integers(100, 99_999, rows) / 100).to_csv(payments, index=False)

    def parts() -> None:
        evodedup.dedupe(distinct)
        write_table(evodedup.read(payments).table, output)

    return {"read, dedupe and write": parts, "unify": partial(evodedup.unify, payments, "vendor", output=output)}


def main() -> None:
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--rows", type=int, default=1_000_000)
    options.add_argument("--repeats", type=int, default=3)
    options.add_argument("--only", choices=["rules", "unify"])
    options.add_argument("--processor-time", action="store_true", help="for a machine that has other work")
    options.add_argument("--results", type=Path, default=RESULTS)
    given, rows = options.parse_args(), []
    clock = time.process_time if given.processor_time else time.perf_counter
    for part, jobs, limit in (("rules", rule_jobs, RULE_LIMIT), ("unify", unify_jobs, UNIFY_LIMIT)):
        if given.only in (None, part):
            with TemporaryDirectory() as folder:
                seconds = fastest(jobs(Path(folder), given.rows), given.repeats, clock)
            base = next(iter(seconds.values()))
            rows += [{"job": job, "seconds": own, "ratio": own / base, "limit": limit} for job, own in seconds.items()]
    table = pd.DataFrame(rows).set_index("job").assign(rows=given.rows)
    publish(table, given.results / "rules.csv")
    if (table["ratio"] > table["limit"]).any():
        raise SystemExit("A job takes longer than its limit allows.")


if __name__ == "__main__":
    main()
