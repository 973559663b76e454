"""What a row is about, and so which differences between two rows make them two things.

Which difference matters is knowledge, not statistics: an episode number that differs says all, a time of entry nothing.
"""

from collections.abc import Collection
from dataclasses import dataclass

from evodedup.cleaning import meanings as m
from evodedup.cleaning.meanings import Meaning


@dataclass(frozen=True)
class Subject:
    name: str
    defining: tuple[Meaning, ...] | None
    """A clear difference in one such column keeps two rows apart. None stands for every column."""
    telling: tuple[Meaning, ...] = ()
    """It takes two differences in these."""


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


def is_event(subject: Subject, present: Collection[Meaning]) -> bool:
    """Whether a row is something that happened to the subject, such as a payment or a visit."""
    return m.EVENT_TIME in present and subject is not PUBLICATION


def defining_meanings(subject: Subject, present: Collection[Meaning]) -> set[Meaning]:
    if subject.defining is None:
        return set(present)
    defining = {*subject.defining, m.IDENTIFIER}
    if is_event(subject, present):
        defining |= {m.EVENT_TIME, m.AMOUNT}
    if subject is PRODUCT and m.TITLE not in present:
        defining.add(m.DESCRIPTION)
    if m.GIVEN_NAME in present:  # it says the same more exactly
        defining.discard(m.FULL_NAME)
    if subject is PERSON and m.BIRTH_DATE in present:  # no relative has both the given name and the birth date
        defining.discard(m.PERSONAL_NUMBER)
    return defining


def describe(subject: Subject, present: Collection[Meaning]) -> str:
    if not is_event(subject, present):
        return subject.name
    return "a dated event" if subject is THING else f"a dated event that concerns {subject.name}"
