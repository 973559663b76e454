"""What a row is about, and so which differences between two rows make them two things.

Counts cannot tell which differences matter, so they are listed here. Another episode number makes another episode,
whereas another time of entry means nothing.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

from evodedup.cleaning.profile import header_words
from evodedup.evidence.bank import PROSE_LENGTH, SEVERAL
from evodedup.evidence.children import mean_children
from evodedup.evidence.registry import mean_length
from evodedup.knowledge import meanings as m
from evodedup.knowledge.meanings import Meaning
from evodedup.records.column import MISSING, Column
from evodedup.records.table import Records
from evodedup.training import repeats

WELL_FILLED = 0.25  # of the rows; an emptier column does not say what the table is about
USUALLY_FILLED = 0.7  # of the rows; a list of people names them in more
CROWDED_POSITION = 0.2  # of the rows; a position that so many share is the centre of a town, or a filler
POSTED = {"posted", "posting", "booked", "buchungsdatum", "buchungstag"}  # words of a header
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
    m.MEASUREMENT,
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
    "a product or other named thing",
    (m.TITLE, m.VARIANT, m.PART_NUMBER, m.MODEL_NUMBER, m.YEAR, m.MEASUREMENT),
    (m.BRAND,),
)
ORGANISATION = Subject(
    "an organisation", (m.ORGANISATION, m.STREET, m.HOUSE_NUMBER, m.PERSONAL_NUMBER), (m.PLACE, m.POSTCODE)
)
ADDRESS = Subject("an address", (m.STREET, m.HOUSE_NUMBER, m.POSTCODE), (m.PLACE,))
THING = Subject("an entry that all its columns describe", None)


def subject_of(present: Collection[Meaning]) -> Subject:
    """From the meanings of a table's columns."""

    def has(*wanted: Meaning) -> bool:
        return any(meaning in present for meaning in wanted)

    # Beside someone's contact details, a title is that of their job.
    has_details = has(m.EMAIL, m.PHONE, m.BIRTH_DATE, m.SEX, m.STREET)
    if has(m.GIVEN_NAME, m.FAMILY_NAME) or has(m.FULL_NAME) and (has_details or not has(m.TITLE)):
        return PERSON
    if has(m.TITLE) and has(m.AUTHORS, m.VENUE):
        return PUBLICATION
    if has(m.TITLE, m.MODEL_NUMBER) or has(m.DESCRIPTION) and has(m.BRAND, m.PRICE):
        return PRODUCT
    if has(m.ORGANISATION):
        return ORGANISATION
    return ADDRESS if has(m.STREET) else THING


def is_list(column: Column) -> bool:
    """Whether a record has several values as a rule, and not just now and then. Those of a year are parts of a date."""
    return column.children is not None and column.meaning is not m.YEAR and mean_children(column) >= SEVERAL


def aside_from(subject: Subject) -> tuple[Meaning, ...]:
    """The meanings that need not describe the subject itself."""
    return (*PARTICULARS, m.AUTHORS) if subject in (PERSON, ORGANISATION, ADDRESS) else (m.UNKNOWN, m.AMOUNT)


def read_subject(records: Records, columns: Mapping[str, Column]) -> tuple[Subject, set[str], set[str]]:
    """What a row is, the names of the columns that define it, and of those that turn out to be bookkeeping."""
    subject, defining, filled = _by_meanings(columns, records.sources)
    is_event = any(filled[name].meaning is m.EVENT_TIME for name in defining & filled.keys())
    if is_event:  # two visits of one person on one day are two if anything about them differs
        defining |= {name for name, column in filled.items() if column.meaning in PARTICULARS}
    incidental = _of_booking(filled) if is_event and records.sources == 1 else set()
    if incidental := incidental or _incidental(records, filled, defining & filled.keys(), subject):
        subject, defining, more = read_subject(records, {n: c for n, c in columns.items() if n not in incidental})
        return subject, defining, incidental | more
    if is_event:
        event = "a dated event" if subject is THING else f"a dated event that concerns {subject.name}"
        subject = replace(subject, has_entries=True, name=event)
    elif records.sources == 1 and (particulars := _repeated_for(records, filled, defining, subject)):
        defining |= particulars
        subject = replace(subject, has_entries=True, name=f"one of several entries for {subject.name}")
    return subject, defining, set()


def _by_meanings(columns: Mapping[str, Column], sources: int) -> tuple[Subject, set[str], dict[str, Column]]:
    """The subject and the defining columns as the meanings have it, and the well filled columns that tell so."""
    flat = {name: column for name, column in columns.items() if not is_list(column)}
    filled = {name: column for name, column in flat.items() if (column.codes != MISSING).mean() > WELL_FILLED}
    present = {column.meaning for column in filled.values()}
    subject = subject_of(present)
    meanings = _defining_meanings(subject, present)
    # Where the rows name a firm but often no person, the rows are firms. Two contacts at one firm still stay apart.
    usual = {column.meaning for column in filled.values() if (column.codes != MISSING).mean() > USUALLY_FILLED}
    if subject is PERSON and m.ORGANISATION in usual and subject_of(usual) is not PERSON:
        subject, meanings = ORGANISATION, meanings | _defining_meanings(ORGANISATION, present)
    # A short name does not spell out a product's details, so the other columns may. Two shops word those differently.
    if subject is PRODUCT and sources == 1 and all(mean_length(column) <= PROSE_LENGTH for column in filled.values()):
        meanings.add(m.UNKNOWN)
    if subject is ADDRESS and present & {m.EMAIL, m.PHONE}:  # people or firms, under headers that say nothing
        meanings.add(m.UNKNOWN)
    if (
        subject in (PRODUCT, ADDRESS) and sources == 1
    ):  # the same vacancy at another firm, or book with another borrower
        meanings |= {m.FULL_NAME, m.ORGANISATION, m.EMAIL}
    if subject is PRODUCT:  # a shop or a flat of the same name at another address
        meanings |= {m.STREET, m.HOUSE_NUMBER}
    defining = {name for name, column in flat.items() if column.meaning in meanings - {m.UNKNOWN}}
    defining |= {name for name, column in filled.items() if column.meaning in meanings or _locates(column, subject)}
    return subject, defining, filled


def _defining_meanings(subject: Subject, present: Collection[Meaning]) -> set[Meaning]:
    if subject.defining is None:
        return set(present)
    defining = {*subject.defining, *m.IDENTIFIERS}
    if subject is not PUBLICATION:
        defining.add(m.EVENT_TIME)
    if subject is PRODUCT and m.TITLE not in present:
        defining.add(m.DESCRIPTION)
    if m.GIVEN_NAME in present and m.FAMILY_NAME in present:  # they tell relatives apart better than the full name
        defining.discard(m.FULL_NAME)
    if subject is PERSON and m.BIRTH_DATE in present:  # no relative has both the given name and the birth date
        defining.discard(m.PERSONAL_NUMBER)
    return defining


def _locates(column: Column, subject: Subject) -> bool:
    """Whether it is a position that tells the branches of a chain apart."""
    is_precise = column.counts[1:].max(initial=0) <= max(CROWDED_POSITION * len(column.codes), 2)
    return column.meaning is m.COORDINATE and subject is not PERSON and is_precise


def _repeated_for(records: Records, columns: Mapping[str, Column], defining: set[str], subject: Subject) -> set[str]:
    """The particulars that make each row one of several entries for its subject."""
    aside = (*aside_from(subject), m.ORGANISATION)  # a person's employer, or the shop of each purchase
    others = {name for name, column in columns.items() if column.meaning in aside and name not in defining}
    own = [name for name in columns if name not in others]
    # A code that no two rows share only numbers them.
    others -= {name for name in others if columns[name].kind == "code" and columns[name].counts[1:].max() == 1}
    names = [name for name in own if columns[name].meaning.identifying or name in defining]
    return repeats.repeated_for(records, own, names, others) if others and names else set()


def _of_booking(columns: Mapping[str, Column]) -> set[str]:
    """Where events have a number and a date of their own, as invoices do: the columns that tell of their booking.

    One that is booked twice gets two vouchers and two days of posting.
    """
    times = {name for name, column in columns.items() if column.meaning is m.EVENT_TIME}
    posted = {name for name in times if POSTED & set(header_words(name))}
    if not posted or posted == times or all(column.meaning is not m.IDENTIFIER for column in columns.values()):
        return set()
    unknown = (name for name, column in columns.items() if column.meaning is m.UNKNOWN and column.kind == "code")
    return posted | {name for name in unknown if columns[name].counts[1:].max() == 1}


def _incidental(records: Records, columns: Mapping[str, Column], defining: set[str], subject: Subject) -> set[str]:
    """The columns that were presumed to define a row, but only tell one entry of it from the next."""

    def meaning(*wanted: Meaning) -> set[str]:
        return {name for name in defining if columns[name].meaning in wanted}

    # The time of a payment or a visit defines it. Beside someone's contact and no amount, it may be when a form came.
    is_priced = bool(meaning(m.AMOUNT, m.PRICE))
    if records.sources > 1:
        times = set() if subject is THING or is_priced else meaning(m.EVENT_TIME)
        return repeats.unshared(records, defining - times, times) if times and defining - times else set()
    is_form = subject is PERSON and not is_priced and any(c.meaning in (m.EMAIL, m.PHONE) for c in columns.values())
    times = meaning(m.EVENT_TIME) if is_form else set()
    # Words may name a thing, such as an owner's pet. So only dates, numbers, codes and categories are doubted.
    presumed = times | {name for name in meaning(m.UNKNOWN) if columns[name].kind not in ("name", "text")}
    key = defining - presumed
    if not key or not presumed:
        return set()
    names = key | {name for name, column in columns.items() if column.meaning.identifying} - presumed
    return repeats.incidental(records, key, names, presumed)
