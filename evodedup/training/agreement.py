"""For each column, a formula for "the two values agree" and one for "they clearly differ".

Both run from 0 to 1, and both are 0 where a value is missing. A badly misspelt value is low in both.

Most are ramps: `ramp(x, low, high)` is 0 up to `low`, and rises in a straight line to 1 at `high`. The view "unlike" of
a measure is 1 minus that measure. `typos` is 1 for equal values, 2/3 for one typing error and 1/3 for two. `years`
falls by 1/3 for each year between two values.
"""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask
from evodedup.cleaning.profile import header_words
from evodedup.evidence.bank import LONGEST_ALIGNED, PROSE_LENGTH
from evodedup.evidence.closeness import holds_coordinates, holds_debits
from evodedup.evidence.registry import mean_length
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, joined, weighted
from evodedup.knowledge import meanings as m
from evodedup.knowledge.comparisons import Method
from evodedup.knowledge.meanings import Kind, Meaning
from evodedup.records.column import MISSING, Column
from evodedup.training import subjects
from evodedup.training.pool import Pool
from evodedup.training.subjects import Subject

SPELLING = 0.7  # the share of letter triples in the similarity of two wordings; aligned words have the rest
SHARED_CODES = 0.2  # what a shared model number adds to the similarity of two long titles
FULLY_EXPLAINED = 0.7  # the similarity of two wordings whose words all align, such as IBM and its full name
PHRASE_WORDS = 1.5  # on average; a column of unknown meaning with more holds phrases, and is compared word by word
BARE_YEARS = 0.05  # of the rows; of true birthdays, 0.003 are on the first of January
DELAYED = 0.1  # of the smaller source's records
PUBLISHED = {"posted", "published", "publication", "listed", "veroffentlicht", "publicacion"}  # words of a header
UNLISTED = 0.05  # of the rows
BY_KIND: dict[Kind, Method] = {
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
    comparison: Method
    agrees: Node
    differs: Node
    is_defining: bool
    is_telling: bool
    """One difference in a defining column keeps two rows apart. In telling columns it takes two."""
    is_aside: bool
    """Whether the column may be unrelated to what the row is about, such as an amount in a list of people."""
    is_list: bool
    words: float
    """The mean number of words in a value. 0 if the column is not compared by aligned words."""

    @property
    def has_words(self) -> bool:
        return self.words > 0

    def leaf(self, measure: str, view: str = "") -> Leaf:
        return Leaf(measure, (self.name,), view)


def read_clues(pool: Pool) -> tuple[Subject, list[Clue]]:
    """What a row is about, and a clue for each column that is evidence."""
    columns = {name: column for name, column in pool.records.columns.items() if _is_evidence(column, pool)}
    columns = columns or {name: column for name, column in pool.records.columns.items() if not column.is_group}
    subject, defining, bookkeeping = subjects.read_subject(pool.records, columns)
    columns = {name: column for name, column in columns.items() if name not in bookkeeping}
    clues = []
    for name, column in columns.items():
        is_list = subjects.is_list(column)
        meaning = m.DESCRIPTION if is_list and column.meaning is not m.AUTHORS else column.meaning
        is_specification = subject == subjects.PRODUCT and meaning is m.UNKNOWN and column.kind == "number"
        comparison = _comparison(column, meaning, name in defining, is_alone=len(columns) == 1)
        has_words = comparison == "wording" and mean_length(column) <= LONGEST_ALIGNED
        agrees, differs = _wording(name, column, pool) if has_words else _formulas(name, column, comparison)
        if meaning.nicknames and comparison == "name":
            agrees, differs = _unless_another_name(name, agrees, differs)
        if meaning is m.YEAR and subject == subjects.PERSON and name not in defining:
            # A year of birth is often worked out from an age, so the ramp starts above a gap of one year.
            differs = ramp(Leaf("years", (name,), "unlike"), 0.4, 1)
        if meaning is m.BIRTH_DATE and _holds_bare_years(column):
            # `days` is 1/2 for a gap of a year, and 1/3 for two.
            differs = joined("min", [differs, ramp(Leaf("days", (name,), "unlike"), 0.5, 0.7)])
        if meaning is m.PART_NUMBER and subject == subjects.PUBLICATION:  # volume 9 may also be cited as 9(1)
            differs = ramp(Leaf("starts", (name,), "unlike"), 0, 0.25)
        if meaning is m.MODEL_NUMBER:  # the other source may add to it, or have it in its title alone
            differs = Leaf("same", (name,), "unlike")
            if pool.records.sources > 1:
                differs = joined("min", [differs, ramp(Leaf("found", (name,), "unlike"), 0, 0.4)])
        if holds_debits(column) and _has_reversed_signs(name, pool):
            agrees, differs = Leaf("negated", (name,)), Leaf("negated", (name,), "unlike")
        is_telling = meaning in subject.telling or is_specification
        is_aside = meaning in subjects.aside_from(subject) and name not in defining and not is_telling
        words = _mean_words(column) if has_words else 0
        clues.append(
            Clue(name, meaning, comparison, agrees, differs, name in defining, is_telling, is_aside, is_list, words)
        )
    return subject, _named(_with_delays(_with_other_given_names(_with_swapped_names(clues)), pool))


def _is_evidence(column: Column, pool: Pool) -> bool:
    if column.is_group or column.meaning in (m.BOOKKEEPING, m.RECORD_KEY):
        return False
    if column.meaning not in (*m.IDENTIFIERS, m.PERSONAL_NUMBER) or pool.records.sources == 1:
        return True
    # Each source may number things in its own way.
    first = pool.records.source == 0
    return bool((np.intersect1d(column.codes[first], column.codes[~first]) != MISSING).any())


def _comparison(column: Column, meaning: Meaning, is_defining: bool, *, is_alone: bool) -> Method:
    comparison = meaning.comparison.method or BY_KIND[column.kind]
    if meaning is m.UNKNOWN and comparison == "amount":
        if holds_coordinates(column):
            return "position"
        return "exact" if is_defining else "amount"
    if (
        comparison in ("year", "amount") and is_defining and meaning is not m.MEASUREMENT
    ):  # the next vintage is another wine
        return "exact"
    if comparison == "name" and meaning.group != "name":  # not a person's name
        is_wording = is_alone or (meaning is m.UNKNOWN and _mean_words(column) > PHRASE_WORDS)
        if is_wording:
            return "wording"
        return "exact" if meaning is m.UNKNOWN and is_defining and _is_closed(column) else "name"
    return "exact" if comparison == "none" else comparison


def _has_reversed_signs(name: str, pool: Pool) -> bool:
    """Whether one of two linked sources books with a minus what the other books without, as a bank and a ledger may.

    Where the signs agree, a refund and its charge make two such pairs, but two pairs of equal amounts as well.
    """
    if any(pool.within) or pool.records.sources != 2:
        return False
    negated, same = (pool.score(Leaf(measure, (name,))).sum() for measure in ("negated", "same"))
    return bool(negated > 2 * same)


def _holds_bare_years(column: Column) -> bool:
    """Whether many dates give only a year, or the first of January in place of an unknown day."""
    is_bare = as_mask(pc.match_substring_regex(column.values, r"^\d{4}(?:0000|0101)$"))
    return column.kind == "date" and not column.doubt and column.counts @ is_bare > BARE_YEARS * len(column.codes)


def _is_closed(column: Column) -> bool:
    """Whether nearly every value recurs, as if picked from a list. A like value is then no typing error."""
    counts = column.counts[1:]
    return (counts == 1).sum() < UNLISTED * counts.sum()


def _mean_words(column: Column) -> float:
    words = (pc.count_substring(column.values, " ").to_numpy() + 1)[1:] @ column.counts[1:]
    return max(float(words / max(column.counts[1:].sum(), 1)), 1)


def ramp(node: Node, low: float, high: float) -> Node:
    return Op("ramp", (node, Const(round(float(low), 2)), Const(float(high))))


def total(*parts: tuple[float, Node]) -> Node:
    """A weighted sum, without the parts whose weight rounds to nothing."""
    rounded = ((round(float(weight), 2), node) for weight, node in parts)
    return joined("+", [weighted(weight, node) for weight, node in rounded if weight] or [Const(0.0)])


def _complement(node: Node) -> Node:
    """1 minus the node."""
    return total((1, Const(1.0)), (-1, node))


def _formulas(name: str, column: Column, comparison: Method) -> tuple[Node, Node]:
    """The formulas for agreeing and for differing."""

    def alike(measure: str, low: float, high: float = 1) -> Node:
        return ramp(Leaf(measure, (name,)), low, high)

    def unlike(measure: str, low: float, high: float = 1) -> Node:
        return ramp(Leaf(measure, (name,), "unlike"), low, high)

    match comparison:
        case "code":  # one typing error is half an agreement, and two are half a difference
            return alike("typos", 0.3), unlike("typos", 0.4)
        case "year":  # a gap of one year is half a difference, and one of two years nearly a whole one
            return Leaf("years", (name,)), unlike("years", 0, 0.7)
        case "amount" if column.meaning in (m.UNKNOWN, m.MEASUREMENT):  # rounding explains a gap of under 10%
            return alike("close", 0.9), unlike("close", 0, 0.1)
        case "amount":  # a price varies from shop to shop, so only a gap of 40% is a whole difference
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


def _unless_another_name(name: str, agrees: Node, differs: Node) -> tuple[Node, Node]:
    """Mark and Mary are spelled alike, but both are known names, so neither is a typing error for the other."""
    is_other = Leaf("name_conflict", (name,))
    return joined("min", [agrees, _complement(is_other)]), joined("max", [differs, weighted(0.75, is_other)])


def _wording(name: str, column: Column, pool: Pool) -> tuple[Node, Node]:
    """The formulas for agreeing and for differing, for a column that is compared by aligned words.

    Added words and misspelt words each cost less, the more records have a candidate that differs in just that way. That
    is then taken to be how duplicates differ in this table.
    """
    aligned = Leaf("aligned", (name,))
    within = Leaf("aligned_within", (name,))
    no_number_conflict = pool.score(Leaf("number_conflict", (name,))) == 0
    # One value holds nearly all of the other, and adds words of its own.
    says_more = no_number_conflict & (pool.score(within) > 0.85) & (pool.score(aligned) < pool.score(within) - 0.1)
    # The weight of `within`, which ignores added words. It stays below 1, so that an equal value still does better.
    lenience = min(1.5 * pool.share_with(says_more), 0.9)
    is_long = mean_length(column) > PROSE_LENGTH
    similarity = total(
        ((1 - lenience) * SPELLING, Leaf("gram_cosine", (name,))),
        ((1 - lenience) * (1 - SPELLING), aligned),
        (lenience, within),
        (SHARED_CODES if is_long else 0, Leaf("serial_cosine", (name,))),
    )
    # 1 if every word has a partner. A near word earns 0.75, so the ramp ends there, and the factor of 10 lets a single
    # word without a partner cancel the rest.
    explained = ramp(total((1, aligned), (-10, Leaf("extra_word", (name,)))), 0.6, 0.75)
    is_misspelt = (pool.score(explained) > 0.9) & (pool.score(aligned) < 1)
    credit = min(FULLY_EXPLAINED + pool.share_with(is_misspelt) / 2, 0.9)
    # Strangers often share one word of two, but seldom half of a long title. So the ramp starts later for short values.
    by_chance = min(0.25 + 0.5 / _mean_words(column), 0.6)
    agrees = ramp(joined("max", [similarity, total((credit, explained))]), by_chance, 1)
    words_differ = ramp(replace(within, view="unlike"), 0.6, 0.9)
    letters_differ = ramp(Leaf("gram_within", (name,), "unlike"), 0.5, 0.8)
    return agrees, joined("min", [words_differ, letters_differ])


def _named(clues: list[Clue]) -> list[Clue]:
    """Names each clue's formulas, such as `city_agrees`, so that the printed formula defines each of them once."""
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
    if not full or all(clue.meaning is not m.FAMILY_NAME for clue in clues):  # it may then be an owner's or a parent's
        return clues
    alike = joined("max", [ramp(clue.leaf("aligned_within"), 0.6, 0.75) for clue in full])
    unless = _complement(alike)
    return [replace(c, differs=joined("min", [c.differs, unless])) if c.meaning is m.GIVEN_NAME else c for c in clues]


def _with_swapped_names(clues: list[Clue]) -> list[Clue]:
    """A given and a family name that were typed into each other's column agree, with the ramps of a code."""
    named = {clue.meaning: clue.name for clue in clues}
    if m.GIVEN_NAME not in named or m.FAMILY_NAME not in named:
        return clues
    names = named[m.GIVEN_NAME], named[m.FAMILY_NAME]
    swapped = ramp(Leaf("swapped", names), 0.3, 1)
    unswapped = ramp(Leaf("swapped", names, "unlike"), 0.4, 1)
    return [
        replace(clue, agrees=joined("max", [clue.agrees, swapped]), differs=joined("min", [clue.differs, unswapped]))
        if clue.name in names
        else clue
        for clue in clues
    ]


def _with_delays(clues: list[Clue], pool: Pool) -> list[Clue]:
    """Lets the date of an event lie a week apart where it is known to lag."""
    dates = [c for c in clues if c.meaning is m.EVENT_TIME and pool.records.columns[c.name].kind == "date"]
    others = [clue for clue in clues if clue.is_defining and clue.meaning is not m.EVENT_TIME]
    if len(dates) != 1 or not others or pool.records.columns[dates[0].name].doubt:
        return clues
    [date] = dates
    # `days` is 365 / (365 + the gap in days): 0.98 for a week, and 0.97 for eleven days.
    late = replace(date, agrees=ramp(date.leaf("days"), 0.97, 1), differs=ramp(date.leaf("days", "unlike"), 0.02, 0.03))
    # One advertisement or story reaches each site on another day. A payment that is posted is an event of its own.
    is_published = bool(PUBLISHED & set(header_words(date.name))) and all(c.meaning is not m.AMOUNT for c in clues)
    if is_published or not any(pool.within) and _is_delayed(date, late, others, pool):
        return [late if clue is date else clue for clue in clues]
    return clues


def _is_delayed(date: Clue, late: Clue, others: list[Clue], pool: Pool) -> bool:
    """Whether many records have just one candidate that agrees in all else, and its date is a few days off. So a bank
    books a payment some days after the ledger does."""
    fits = (pool.score(joined("max", [clue.differs for clue in others])) < 0.5) & (
        pool.score(joined("max", [clue.agrees for clue in others])) > 0.5
    )
    fitting = np.bincount(np.r_[pool.pairs.left[fits], pool.pairs.right[fits]], minlength=len(pool.records))
    is_only = fits & (fitting[pool.pairs.left] == 1) & (fitting[pool.pairs.right] == 1)
    return pool.share_with(is_only & (pool.score(late.differs) == 0) & (pool.score(date.differs) > 0)) >= DELAYED
