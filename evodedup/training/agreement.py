"""For each column, a formula for "the two values agree" and one for "they clearly differ".

Both run from 0 to 1, and both are 0 where a value is missing. Between them lies the doubt of a bad misspelling.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from evodedup.cleaning import meanings as m
from evodedup.cleaning.meanings import Comparison, Kind, Meaning
from evodedup.evidence.bank import LONGEST_ALIGNED, PROSE_LENGTH
from evodedup.evidence.closeness import holds_coordinates
from evodedup.evidence.registry import mean_length
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, joined, weighted
from evodedup.records.column import MISSING, Column
from evodedup.training import subjects
from evodedup.training.pool import Pool
from evodedup.training.subjects import Subject

SPELLING = 0.7  # the share of letter triples in the similarity of two wordings; aligned words have the rest
SHARED_CODES = 0.2  # what a shared model number adds to the similarity of two long titles
FULLY_EXPLAINED = 0.7  # the similarity of two wordings whose words all explain each other, as IBM does its full name
BY_KIND: dict[Kind, Comparison] = {
    "name": "name",
    "text": "wording",
    "number": "amount",
    "code": "exact",
    "date": "exact",
    "category": "exact",
}
"""For columns of unknown meaning."""


@dataclass(frozen=True)
class Clue:
    """One column as the starting formula reads it."""

    name: str
    meaning: Meaning
    comparison: Comparison
    agrees: Node
    differs: Node
    is_defining: bool
    is_telling: bool
    """See `Subject`."""
    is_aside: bool
    """Whether nothing is known of what it has to do with the subject."""
    is_list: bool
    words: float
    """In a value, on average. 0 if it is not compared by aligned words."""

    @property
    def has_words(self) -> bool:
        return self.words > 0

    def leaf(self, measure: str, view: str = "") -> Leaf:
        return Leaf(measure, (self.name,), view)


def read_clues(pool: Pool) -> tuple[Subject, list[Clue]]:
    columns = {name: column for name, column in pool.records.columns.items() if _is_evidence(column, pool)}
    columns = columns or {name: column for name, column in pool.records.columns.items() if not column.is_group}
    subject, defining = subjects.read_subject(columns, pool.records.sources)
    clues = []
    for name, column in columns.items():
        is_list = subjects.is_list(column)
        meaning = m.DESCRIPTION if is_list and column.meaning is not m.AUTHORS else column.meaning
        is_specification = subject == subjects.PRODUCT and meaning is m.UNKNOWN and column.kind == "number"
        comparison = _comparison(column, meaning, name in defining, is_alone=len(columns) == 1)
        has_words = comparison == "wording" and mean_length(column) <= LONGEST_ALIGNED
        agrees, differs = _wording(name, column, pool) if has_words else _formulas(name, column, comparison)
        if meaning.nicknames and comparison == "name":
            agrees, differs = _unless_another_name(name, column, agrees, differs)
        if meaning is m.YEAR and subject == subjects.PERSON:  # a year of birth is often worked out from an age
            differs = ramp(Leaf("years", (name,), "unlike"), 0.4, 1)
        if meaning is m.MODEL_NUMBER:  # the other source may add to it, or have it in its title alone
            differs = Leaf("same", (name,), "unlike")
            if pool.records.sources > 1:
                differs = joined("min", [differs, ramp(Leaf("found", (name,), "unlike"), 0, 0.4)])
        is_telling = meaning in subject.telling or is_specification
        is_aside = meaning in subjects.aside_from(subject) and name not in defining and not is_telling
        words = _mean_words(column) if has_words else 0
        clues.append(
            Clue(name, meaning, comparison, agrees, differs, name in defining, is_telling, is_aside, is_list, words)
        )
    return subject, _named(_with_other_given_names(_with_swapped_names(clues)))


def _is_evidence(column: Column, pool: Pool) -> bool:
    if column.is_group or column.meaning in (m.BOOKKEEPING, m.RECORD_KEY):
        return False
    if column.meaning is not m.IDENTIFIER or pool.records.sources == 1:
        return True
    # Each source may number things in its own way.
    first = pool.records.source == 0
    return bool((np.intersect1d(column.codes[first], column.codes[~first]) != MISSING).any())


def _comparison(column: Column, meaning: Meaning, is_defining: bool, *, is_alone: bool) -> Comparison:
    comparison = meaning.comparison or BY_KIND[column.kind]
    if meaning is m.UNKNOWN and comparison == "amount":
        return "position" if holds_coordinates(column) else "exact" if is_defining else "amount"
    if comparison == "year" and is_defining:  # the next vintage is another wine
        return "exact"
    if (
        comparison == "name"
        and meaning.group != "name"
        and (is_alone or meaning is m.UNKNOWN and _mean_words(column) > 1.5)
    ):
        return "wording"
    return "exact" if comparison == "none" else comparison


def _mean_words(column: Column) -> float:
    words = (pc.count_substring(column.values, " ").to_numpy() + 1)[1:] @ column.counts[1:]
    return max(float(words / max(column.counts[1:].sum(), 1)), 1)


def ramp(node: Node, low: float, high: float) -> Node:
    return Op("ramp", (node, Const(round(float(low), 2)), Const(float(high))))


def total(*parts: tuple[float, Node]) -> Node:
    """A weighted sum, without the parts whose weight rounds to nothing."""
    rounded = ((round(float(weight), 2), node) for weight, node in parts)
    return joined("+", [weighted(weight, node) for weight, node in rounded if weight] or [Const(0.0)])


def _formulas(name: str, column: Column, comparison: Comparison) -> tuple[Node, Node]:
    def alike(measure: str, low: float, high: float = 1) -> Node:
        return ramp(Leaf(measure, (name,)), low, high)

    def unlike(measure: str, low: float, high: float = 1) -> Node:
        return ramp(Leaf(measure, (name,), "unlike"), low, high)

    match comparison:
        case "code":  # one slip is half an agreement, and two are half a difference
            return alike("typos", 0.3), unlike("typos", 0.4)
        case "year":
            return Leaf("years", (name,)), unlike("years", 0, 0.7)
        case "amount" if column.meaning is m.UNKNOWN:  # a measurement, rounded in one way or another
            return alike("close", 0.9), unlike("close", 0, 0.1)
        case "amount":  # a price, which varies from shop to shop
            return alike("close", 0.7), unlike("close", 0, 0.4)
        case "position":  # agreeing within a hundred metres, and differing beyond a kilometre
            return alike("decimals", 0.3, 0.8), unlike("decimals", 0.3, 0.5)
        case "wording":
            return alike("word_cosine", 0.2, 0.9), unlike("word_within", 0.5, 0.9)
        case "name" if column.meaning in (m.FULL_NAME, m.PAGES) or column.kind == "text":
            both = total((0.5, Leaf("aligned", (name,))), (0.5, Leaf("aligned_within", (name,))))
            return ramp(both, 0.4, 1), joined("min", [unlike("aligned_within", 0.25, 0.4), unlike("typos", 0.7)])
        case "name":  # by spelling, or as a nickname or an initial
            agrees = joined("max", [alike("jaro", 0.7), weighted(0.9, alike("aligned_within", 0.4))])
            return agrees, joined("min", [unlike("jaro", 0.15, 0.3), unlike("aligned_within", 0.25, 0.75)])
    return Leaf("same", (name,)), Leaf("same", (name,), "unlike")


def _unless_another_name(name: str, column: Column, agrees: Node, differs: Node) -> tuple[Node, Node]:
    """Mark and Mary are spelled alike, yet neither word explains the other, since both are names. That is no agreement,
    and half a difference."""
    slips = (
        ramp(Leaf("typos", (name,)), 0.4, 0.6)
        if column.meaning is m.GIVEN_NAME
        else ramp(Leaf("typos", (name,)), 0, 0.3)
    )
    is_close = joined("max", [slips, ramp(Leaf("starts", (name,)), 0.9, 1)])
    is_other = joined("min", [is_close, ramp(Leaf("word_conflict", (name,)), 0, 0.01)])
    return joined("min", [agrees, total((1, Const(1.0)), (-1, is_other))]), joined(
        "max", [differs, weighted(0.5, is_other)]
    )


def _wording(name: str, column: Column, pool: Pool) -> tuple[Node, Node]:
    """A difference of a sort that is common among the closest pairs is how duplicates differ here, and costs less."""
    aligned, within = Leaf("aligned", (name,)), Leaf("aligned_within", (name,))
    is_plain = pool.score(Leaf("number_conflict", (name,))) == 0
    says_more = is_plain & (pool.score(within) > 0.85) & (pool.score(aligned) < pool.score(within) - 0.1)
    lenience = min(1.5 * pool.share_with(says_more), 0.9)
    similarity = total(
        ((1 - lenience) * SPELLING, Leaf("gram_cosine", (name,))),
        ((1 - lenience) * (1 - SPELLING), aligned),
        (lenience, within),
        (SHARED_CODES * (mean_length(column) > PROSE_LENGTH), Leaf("serial_cosine", (name,))),
    )
    explained = ramp(total((1, aligned), (-10, Leaf("extra_word", (name,)))), 0.6, 0.75)
    is_misspelt = (pool.score(explained) > 0.9) & (pool.score(aligned) < 1)
    credit = min(FULLY_EXPLAINED + pool.share_with(is_misspelt) / 2, 0.9)
    # One word of two says little, and half of a long title much.
    by_chance = min(0.25 + 0.5 / _mean_words(column), 0.6)
    agrees = ramp(joined("max", [similarity, total((credit, explained))]), by_chance, 1)
    unlike = ramp(replace(within, view="unlike"), 0.6, 0.9), ramp(Leaf("gram_within", (name,), "unlike"), 0.5, 0.8)
    return agrees, joined("min", unlike)


def _named(clues: list[Clue]) -> list[Clue]:
    """So that the formula reads `city_agrees`, and says once what that is."""
    stems = [re.sub("[^a-z0-9]+", "_", clue.name.lower()).strip("_") for clue in clues]
    named = []
    for number, (clue, stem) in enumerate(zip(clues, stems, strict=True), 1):
        if not stem[:1].isalpha() or stems.count(stem) > 1:
            stem = f"column_{number}_{stem}".rstrip("_")
        parts = {"agrees": clue.agrees, "differs": clue.differs}
        agrees, differs = (
            node if isinstance(node, Leaf) else Named(f"{stem}_{how}", node) for how, node in parts.items()
        )
        named.append(replace(clue, agrees=agrees, differs=differs))
    return named


def _with_other_given_names(clues: list[Clue]) -> list[Clue]:
    """Someone may go by a middle name. Then the given names differ, but the full names do not."""
    full = [clue for clue in clues if clue.meaning is m.FULL_NAME]
    if not full:
        return clues
    alike = joined("max", [ramp(clue.leaf("aligned_within"), 0.6, 0.75) for clue in full])
    unless = total((1, Const(1.0)), (-1, alike))
    return [replace(c, differs=joined("min", [c.differs, unless])) if c.meaning is m.GIVEN_NAME else c for c in clues]


def _with_swapped_names(clues: list[Clue]) -> list[Clue]:
    named = {clue.meaning: clue.name for clue in clues}
    if m.GIVEN_NAME not in named or m.FAMILY_NAME not in named:
        return clues
    names = named[m.GIVEN_NAME], named[m.FAMILY_NAME]
    swapped, unswapped = ramp(Leaf("swapped", names), 0.3, 1), ramp(Leaf("swapped", names, "unlike"), 0.4, 1)
    return [
        replace(clue, agrees=joined("max", [clue.agrees, swapped]), differs=joined("min", [clue.differs, unswapped]))
        if clue.name in names
        else clue
        for clue in clues
    ]
