"""Feeds mutated formulas to the parser, and mutated models to the loader, `show` and `apply`.

Usage: python benchmarks/fuzz.py SECONDS [SEED]

Anything but a result or an EvodedupError is printed, with its input, and makes the exit status 1.
"""

import copy
import json
import logging
import random
import re
import resource
import sys
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

import evodedup
from evodedup.customers import customers
from evodedup.evidence.registry import MEASURES, VIEWS
from evodedup.formula.operators import OPERATORS
from evodedup.matching.model_file import from_json

MEMORY_CAP = 4 * 2**30  # of address space, much of which the thread pools reserve and never touch
NUMBERS = [0, 1, -1, 0.5, 0.051, 1000, 1e-37, 1e-300, 1e37, 1e308, -1e308, 10**11, 10**400, float("nan")]
ODD = [*NUMBERS, None, True, False, "", "\x1b[2J", "\ud800", "{}", "%s", "number", "date", "text", "id", [], {}]
WORDS = [*MEASURES, *VIEWS, *OPERATORS, *"(),=-.'\"#\n\\\0é", "else", ">", "score", "record", "1e308", "0", "(" * 200]


def places(node: Any) -> Iterator[tuple[Any, Any]]:
    """Every container in a JSON value, with each of its keys."""
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def mutated_formula(rng: random.Random, text: str) -> str:
    tokens = re.findall(r"[\w.]+|\W", text)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(tokens))
        # A token of the same kind keeps the formula well formed, so that it gets as far as scoring.
        groups = (list(MEASURES), list(VIEWS), list(OPERATORS), ["city", "phone", "birth_date", "title", "price"])
        like = next((group for group in groups if tokens[at] in group), list(map(str, NUMBERS)))
        tokens[at] = rng.choice([rng.choice(like), rng.choice(like), rng.choice(WORDS), tokens[at] * 2, ""])
    return "".join(tokens)


def mutated_model(rng: random.Random, model: dict[str, Any]) -> bytes:
    model = copy.deepcopy(model)
    if rng.random() < 0.4:
        return json.dumps(model | {"formula": mutated_formula(rng, "\n".join(model["formula"]))}).encode()
    for _ in range(rng.randint(1, 2)):
        everywhere = list(places(model))
        holder, key = rng.choice(everywhere)
        if rng.random() < 0.2:
            del holder[key]
        else:
            like = [other[name] for other, name in everywhere if type(other[name]) is type(holder[key])]
            holder[key] = copy.deepcopy(rng.choice(rng.choice([ODD, like])))
    data = bytearray(json.dumps(model).encode())
    if rng.random() < 0.1:
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data)


def use(data: bytes, tables: list[pd.DataFrame]) -> None:
    model = evodedup.Model(from_json(data, "model.json"))
    assert model.show().replace("\n", "").isprintable()
    found = model.apply(tables)
    assert len(found) == sum(map(len, tables))
    assert found["confidence"].between(0, 1).all()


def main(seconds: float, seed: int) -> int:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    logging.getLogger("evodedup").addHandler(logging.NullHandler())
    people = customers(400)
    people["price"] = [f"{len(street) * 1.25:.2f}" for street in people["street"]]
    people["title"] = people["street"] + " " + people["city"] + " " + people["email"]
    setups = [[people], [people[::2], people[1::2]]]
    models = [json.loads(evodedup.train(tables, entity="person").stored.model_dump_json()) for tables in setups]
    warnings.simplefilter("error")
    rng, outcomes, end = random.Random(seed), Counter[str](), time.monotonic() + seconds
    while time.monotonic() < end:
        number = rng.randrange(len(setups))
        data = mutated_model(rng, models[number])
        try:
            use(data, [table[:60] for table in setups[number]])
            outcomes["applied"] += 1
        except evodedup.EvodedupError as error:
            outcomes[type(error).__name__] += 1
        except Exception:
            outcomes["FAULT"] += 1
            print(data, traceback.format_exc(limit=-3), sep="\n")
    print(dict(outcomes))
    return int("FAULT" in outcomes)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    sys.exit(main(float(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else 0))
