"""What a row is about, and so which differences between two rows make them two things.

Counts cannot tell which differences matter, so they are listed here. Another episode number makes another episode,
whereas another time of entry means nothing.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from evodedup.arrays.hashing import combine
from evodedup.cleaning import meanings as m
from evodedup.cleaning.meanings import Meaning
from evodedup.evidence.bank import PROSE_LENGTH, SEVERAL
from evodedup.evidence.children import mean_children
from evodedup.evidence.registry import mean_length
from evodedup.records.column import MISSING, Column

WELL_FILLED = 0.25  # of the rows; an emptier column does not say what the table is about
CROWDED_POSITION = 0.2  # of the rows; a position that so many share is the centre of a town, or a filler
NEARLY_ALL = 0.8
PARTICULARS = (
    m.UNKNOWN,
    m.AMOUNT,
    m.PRICE,
    m.YEAR,
    m.PART_NUMBER,
    m.DESCRIPTION,
    m.PASSAGE,
    m.TITLE,
    m.MODEL_NUMBER,
    m.VARIANT,
)
"""Such columns may tell of a person or a firm, or of one of many things that it has bought, paid or done."""


@dataclass(frozen=True)
class Subject:
    name: str = field(compare=False)
    defining: tuple[Meaning, ...] | None
    """A clear difference in one such column keeps two rows apart. None stands for every column."""
    telling: tuple[Meaning, ...] = ()
    """Differences in two such columns keep two rows apart."""
    has_entries: bool = field(default=False, compare=False)
    """Whether a row is one of several about the subject, such as a payment."""


PERSON = Subject(
    "a person",
    (m.GIVEN_NAME, m.FULL_NAME, m.NAME_AFFIX, m.BIRTH_DATE, m.PERSONAL_NUMBER),
    (m.MIDDLE_NAME, m.FAMILY_NAME, m.SEX, m.YEAR, m.PERSONAL_NUMBER),
)
PUBLICATION = Subject("a published work", (m.TITLE,), (m.AUTHORS, m.YEAR, m.PAGES, m.PART_NUMBER, m.VENUE))
PRODUCT = Subject(
    "a product or other named thing", (m.TITLE, m.VARIANT, m.PART_NUMBER, m.MODEL_NUMBER, m.YEAR), (m.BRAND,)
)
ORGANISATION = Subject("an organisation", (m.ORGANISATION, m.STREET, m.HOUSE_NUMBER, m.PERSONAL_NUMBER), (m.PLACE,))
ADDRESS = Subject("an address", (m.STREET, m.HOUSE_NUMBER, m.POSTCODE), (m.PLACE,))
THING = Subject("an entry that all its columns describe", None)


def subject_of(present: Collection[Meaning]) -> Subject:
    """From the meanings of a table's columns."""

    def has(*wanted: Meaning) -> bool:
        return any(meaning in present for meaning in wanted)

    if has(m.GIVEN_NAME, m.FAMILY_NAME) or has(m.FULL_NAME) and not has(m.TITLE):
        return PERSON
    if has(m.TITLE) and has(m.AUTHORS, m.VENUE):
        return PUBLICATION
    if has(m.TITLE, m.MODEL_NUMBER) or has(m.DESCRIPTION) and has(m.BRAND, m.PRICE):
        return PRODUCT
    if has(m.ORGANISATION):
        return ORGANISATION
    return ADDRESS if has(m.STREET) else THING


def is_list(column: Column) -> bool:
    """Whether a record has several values as a rule, and not just now and then."""
    return column.children is not None and mean_children(column) >= SEVERAL


def aside_from(subject: Subject) -> tuple[Meaning, ...]:
    """The meanings that need not describe the subject itself."""
    return (*PARTICULARS, m.AUTHORS) if subject in (PERSON, ORGANISATION, ADDRESS) else (m.UNKNOWN, m.AMOUNT)


def read_subject(columns: Mapping[str, Column], sources: int) -> tuple[Subject, set[str]]:
    """What a row is, and the names of the columns that define it."""
    flat = {name: column for name, column in columns.items() if not is_list(column)}
    filled = {name: column for name, column in flat.items() if (column.codes != MISSING).mean() > WELL_FILLED}
    present = {column.meaning for column in filled.values()}
    subject = subject_of(present)
    meanings = _defining_meanings(subject, present)
    # A short name does not spell out a product's details, so the other columns may. Two shops word those differently.
    if subject is PRODUCT and sources == 1 and all(mean_length(column) <= PROSE_LENGTH for column in filled.values()):
        meanings.add(m.UNKNOWN)
    defining = {name for name, column in flat.items() if column.meaning in meanings - {m.UNKNOWN}}
    defining |= {name for name, column in filled.items() if column.meaning in meanings or _locates(column, subject)}
    if m.EVENT_TIME in meanings & present:
        # Two visits of one person on one day are two if anything about them differs.
        defining |= {name for name, column in filled.items() if column.meaning in PARTICULARS}
        event = "a dated event" if subject is THING else f"a dated event that concerns {subject.name}"
        subject = replace(subject, has_entries=True, name=event)
    elif sources == 1 and (particulars := _repeated_for(filled, defining, subject)):
        defining |= particulars
        subject = replace(subject, has_entries=True, name=f"one of several entries for {subject.name}")
    return subject, defining


def _defining_meanings(subject: Subject, present: Collection[Meaning]) -> set[Meaning]:
    if subject.defining is None:
        return set(present)
    defining = {*subject.defining, m.IDENTIFIER}
    if subject is not PUBLICATION:
        defining.add(m.EVENT_TIME)
    if subject is PRODUCT and m.TITLE not in present:
        defining.add(m.DESCRIPTION)
    if m.GIVEN_NAME in present:  # it tells relatives apart more exactly than the full name does
        defining.discard(m.FULL_NAME)
    if subject is PERSON and m.BIRTH_DATE in present:  # no relative has both the given name and the birth date
        defining.discard(m.PERSONAL_NUMBER)
    return defining


def _locates(column: Column, subject: Subject) -> bool:
    """Whether it is a position that tells the branches of a chain apart."""
    is_precise = column.counts[1:].max(initial=0) <= max(CROWDED_POSITION * len(column.codes), 2)
    return column.meaning is m.COORDINATE and subject is not PERSON and is_precise


def _repeated_for(columns: Mapping[str, Column], defining: set[str], subject: Subject) -> set[str]:
    """The columns for whose sake the subject is repeated, such as the course in a list of students' grades.

    Someone who is entered twice by mistake is often typed differently. If the subject's columns are nearly always
    copied to the letter while others differ, the rows are repeated on purpose.
    """
    others = {
        name for name, column in columns.items() if column.meaning in aside_from(subject) and name not in defining
    }
    own = [name for name in columns if name not in others]
    names = [name for name in own if columns[name].meaning.identifying or name in defining]
    if not others or not names:
        return set()

    def digest(chosen: Collection[str]) -> np.ndarray:
        return reduce(combine, (columns[name].hashes[columns[name].codes] for name in sorted(chosen)))

    def versions(key: np.ndarray, of: np.ndarray) -> np.ndarray:
        """For each record, how many values of `of` there are among the records with its key."""
        groups = np.unique(key, return_inverse=True)[1]
        firsts = np.unique(combine(key, of), return_index=True)[1]
        return np.bincount(groups[firsts])[groups]

    entries = versions(digest(own), digest(others))
    repeated = np.zeros(len(entries), bool)
    spellings = np.ones(len(entries))
    for name in names:
        column = columns[name]
        is_rare = column.meaning.identifying and (column.meaning.group != "address" or subject is ADDRESS)
        key = [name] if is_rare else [n for n in own if n == name or columns[n].meaning.group == "name"]
        repeated |= (versions(digest(key), digest(columns)) > 1) & (column.codes != MISSING)
        if is_rare and column.spellings is not None:
            spellings = np.maximum(spellings, column.spellings[column.codes] * (column.codes != MISSING))
    # A subject counts as copied if it has at least two entries for each spelling of its name. So one retyped duplicate
    # among many entries does not hide that the others are copies.
    copied = entries >= 2 * spellings
    if copied.sum() <= NEARLY_ALL * (repeated.sum() + 1):
        return set()
    return {name for name in others if (versions(digest(own), digest([name])) > 1).sum() > copied.sum() / 2}
