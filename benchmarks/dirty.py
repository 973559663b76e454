"""Corrupted copies of XML records, as the Dirty XML Generator makes them. The rates below are our own."""

import random
import string
from copy import deepcopy
from pathlib import Path

import pandas as pd
from common import read
from lxml import etree

TYPO = 0.3  # the chance that a value has one or two typos
DELETED = 0.1  # the chance that an element is missing, except for the first one (a title or an artist)


def distinct_records(folder: Path) -> list[etree._Element]:
    """One record of each entity of a data set."""
    firsts = set(read(folder / "truth.csv").drop_duplicates("entity")["id"])
    return [record for record in etree.parse(folder / "records.xml").getroot() if record.get("id") in firsts]


def mistyped(text: str, rng: random.Random) -> str:
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(text))
        other = rng.choice(string.digits if text[at].isdigit() else string.ascii_lowercase)
        two = text[at : at + 2]
        text = text[:at] + rng.choice([two[1:], other + two, other + two[1:], two[::-1]]) + text[at + 2 :] or other
    return text


def corrupted(record: etree._Element, rng: random.Random) -> etree._Element:
    copy = deepcopy(record)
    for element in [element for element in copy.iterdescendants() if (element.text or "").strip()]:
        if element is not copy[0] and rng.random() < DELETED:
            element.getparent().remove(element)
        elif rng.random() < TYPO:
            element.text = mistyped(element.text, rng)
    for element in list(copy.iterdescendants()):
        element[:] = rng.sample(list(element), len(element))
    return copy


def write_dirty(originals: list[etree._Element], copies: int, path: Path, rng: random.Random) -> pd.DataFrame:
    """Writes the originals and corrupted copies of some, shuffled. Returns `id` and `entity`."""
    entities = [*range(len(originals)), *rng.sample(range(len(originals)), copies)]
    order, root = rng.sample(range(len(entities)), len(entities)), etree.Element("records")
    for number, at in enumerate(order):
        root.append(deepcopy(originals[at]) if at < len(originals) else corrupted(originals[entities[at]], rng))
        root[-1].set("id", f"r{number}")
    etree.ElementTree(root).write(path, encoding="utf-8")
    return pd.DataFrame({"id": [f"r{n}" for n in range(len(order))], "entity": [str(entities[at]) for at in order]})
