"""Telling what each column of a table means, from its header, its values and the other columns."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings
from evodedup.cleaning import meanings as m
from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import as_mask, fold, matches
from evodedup.cleaning.kinds import infer_kind
from evodedup.cleaning.meanings import MEANINGS, Kind, Meaning
from evodedup.cleaning.nicknames import known_names
from evodedup.cleaning.rules import LEGAL_FORMS

PROFILED_CELLS = 5_000
NEARLY_ALL = 0.8  # of the values; real columns hold typing errors and stray entries
SOME = 0.3  # of the values; the lists of given names and of words for firms are far from complete
SHORTEST_GLUED_TERM = 5  # letters; "capacity" ends in "city", and "update" in "date"
LONG_TEXT = 600  # characters; a shop's description of a product is shorter, and holds its model number
LIFETIME = 30  # years; dates of entry or of events seldom span as many as dates of birth do

INITIALLED = ("fname", "mname", "lname", "vname", "nname", "coname")
"""These count only as whole words, since they also end "staffname", "teamname" and "hotelname"."""
GLUED_QUALIFIER = r"\b(billing|shipping|mailing|delivery|customer|home|work)"
"""These are cut off the start of a word, since `city` or `zip` is too short to be looked for inside one."""
SEVERAL_WORDS = r"[^\s,]+[\s,]+\S.*"
SENTENCE = r"(?:\S+ +){7}.*"  # too many words for a name
BOTH_NAMES = r"(?i)[,&+]|(?:^|[\W_])(?:and|und|et|y)[\W_]"  # in a header: "Nom et prénom", "Last, First"
PERSON_TERMS = """person member patient student pupil employee emp staff donor guest attendee tenant volunteer
    mitarbeiter mitglied adherent salarie empleado alumno socio"""
NAME_TERMS = f"name names nom nombre nm naam nome customer client contact kunde cliente klant {PERSON_TERMS}"
"""Headers that announce a name, but not whether it is that of a person, a firm or a thing."""
CLASS_TERMS = "category type class department"  # the name of one of these is not that of the row
DEPENDANTS = "patient pet animal dog child kid student pupil player kind enfant"
"""Beside the full name of an owner or a parent, a single word under such a header is a given name."""
NUMBER_TERMS = "number nummer numero no? nr? num? code? codigo?"
DATE_TERMS = f"{m.BIRTH_DATE.headers} date datum fecha"
OTHER_PEOPLE = """father mother parent guardian spouse partner emergency director editor manager actor teacher doctor
    owner vater mutter pere mere padre madre job"""
"""A name under such a header is not that of the row's subject."""
STAFF = """owner assigned assignee salesrep accountmanager bearbeiter betreuer responsable proprietaire propietario
    by? par? por?"""
QUALIFIED = ("name", "address", "office", "number", "no")
"""A header that ends so is about the row's subject after all, if its values vary: "registered address"."""
LATEST = "last lst latest letzte letzter dernier derniere ultimo ultima"
"""The date of someone's last gift or order does not make the row that gift."""
FEW_STAFF = 12
CERTAIN = (m.PHONE, m.EMAIL, m.WEB_ADDRESS)
"""Their patterns overrule a vague header, such as "number" above phones."""
NAMES = (m.GIVEN_NAME, m.MIDDLE_NAME, m.FAMILY_NAME, m.FULL_NAME, m.TITLE)
FIRM = (
    rf".*\w\W+(?:{'|'.join(form for form in LEGAL_FORMS if len(form) > 2)}|co|ag|[sb]\.?[avl]|(?:[a-z]\.){{2,}})\W*"
    r"|.*\b(?:inc|ltd|llc|gmbh|association|universit\w+|institute?|group|holdings?|services|foundation)\b.*"
    r"|.*\b(?:school|elementary|academy|college|hospital|clinic|hotel|restaurant|library|museum|cent(?:er|re))\b.*"
)


@dataclass(frozen=True)
class Profile:
    """A column's header and a sample of its cells."""

    header: str
    cells: pa.Array
    numbers_rows: bool
    """Whether the whole column counts the rows off: 1, 2, 3, in any order and with few gaps."""

    @cached_property
    def kind(self) -> Kind | None:
        """None if every cell is missing."""
        ending = self.header_fit(DATE_TERMS)
        says_date = ending is not None and ending[1] == len("".join(self.header_words))
        return infer_kind(self.cells, has_day_numbers=says_date)

    @cached_property
    def wording(self) -> pa.Array:
        return clean(self.cells, "text")

    @cached_property
    def folded(self) -> pa.Array:
        """The cells that hold a value."""
        return pc.utf8_trim_whitespace(fold(self.cells.filter(pc.not_equal(self.wording, ""))))

    @cached_property
    def header_words(self) -> list[str]:
        return header_words(self.header)

    @property
    def variety(self) -> float:
        """Distinct values per value."""
        return len(self.folded.unique()) / max(len(self.folded), 1)

    def share(self, pattern: str) -> float:
        return float(matches(self.folded, pattern).sum() / max(len(self.folded), 1))

    def header_fit(self, terms: str) -> tuple[bool, int, int] | None:
        """How well the best of `terms` fits the header, or None. The last word of a header is usually its subject
        ("company phone"), and a longer term says more ("email address" than "address"). So a fit is whether the term
        is firm (has no `?`), where it ends and how long it is, and the highest fit is the best."""
        glued = "".join(self.header_words)
        ends = np.cumsum([0, *map(len, self.header_words)]).tolist()
        fits = []
        for term in terms.split():
            is_firm = not term.endswith("?")
            term = term.removesuffix("?")
            if (start := glued.rfind(term)) < 0:
                continue
            end = start + len(term)
            is_word = start in ends and end in ends
            is_glued = len(term) >= SHORTEST_GLUED_TERM and end in ends
            is_glued |= len(term) > SHORTEST_GLUED_TERM and start in ends and is_firm
            # A term must not take only the end of one word with the next, as "lname" would of "legal name".
            is_glued &= term not in INITIALLED and (start in ends or not any(start < cut < end for cut in ends))
            if (is_word or is_glued) and (is_firm or end == len(glued) or start == 0 and self.kind == "date"):
                fits.append((is_firm, end, len(term)))
        return max(fits, default=None)

    def suits(self, meaning: Meaning) -> bool:
        return self.kind in meaning.kinds and (not meaning.fits or self.share(meaning.fits) > 0.5)

    @cached_property
    def given_names(self) -> float:
        """The share of the distinct values that start with a known given name, or have one after a comma."""
        firsts = pc.replace_substring_regex(self.folded.unique(), r"^(?:[^,]*,\s*)?(?:mrs?\W+|ms\W+)?(\w*).*", r"\1")
        known = pc.is_in(clean(firsts, "name", meaning=m.GIVEN_NAME), known_names())
        return float(as_mask(known).mean()) if len(firsts) else 0


def header_words(header: str) -> list[str]:
    """The words of a header, folded: `billingAddress_2` has `billing` and `address`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).replace("#", " number ")
    folded = fold(pa.array([spaced]))[0].as_py()
    return re.findall("[a-z]+", re.sub(GLUED_QUALIFIER, r"\1 ", folded))


def profile(header: str, cells: pa.Array) -> Profile:
    """The sample keeps the values' shares, whatever the order of the rows."""
    sample = cells.take(np.argsort(hash_strings(cells))[:: len(cells) // PROFILED_CELLS + 1])
    sample = pc.utf8_slice_codeunits(sample, 0, 2 * LONG_TEXT)  # the start of a text tells what it is
    return Profile(header, sample, bool(matches(sample, r"\d+").all()) and _numbers_rows(cells))


def _numbers_rows(cells: pa.Array) -> bool:
    if not len(cells) or not matches(cells, r"\d{1,9}").all():
        return False
    numbers = cells.cast(pa.int64()).to_numpy()
    return bool(np.ptp(numbers) < 2 * len(numbers) and len(np.unique(numbers)) == len(numbers))


def recognise(profiles: Sequence[Profile], stated: Mapping[str, Meaning]) -> dict[str, Meaning]:
    """The meaning of each of a table's columns, by header. `profiles` are in the table's order."""
    found = {column.header: stated.get(column.header) or _by_header(column) for column in profiles}
    for column in profiles:
        if found[column.header] is None:
            found[column.header] = _by_values(column)
    for place, column in enumerate(profiles):
        if found[column.header] is None:
            beside = [found[other.header] for other in profiles[max(place - 1, 0) : place + 2]]
            # A name that few of the rows hold is not the other part of this one.
            sparse = (o for o in profiles if found[o.header] in NAMES and 2 * len(o.folded) < len(column.folded))
            present = {found[header] for header in found.keys() - {other.header for other in sparse}}
            found[column.header] = _by_other_columns(column, beside, present)
    meanings = {header: meaning or m.UNKNOWN for header, meaning in found.items()}
    # A few full names that recur beside many other names are those of staff, and not of the row's subject.
    most = max((column.variety for column in profiles if meanings[column.header].group == "name"), default=0)
    for column in profiles:
        if meanings[column.header] is m.FULL_NAME and column.header not in stated and column.variety < most / 2:
            meanings[column.header] = m.UNKNOWN
    present = set(meanings.values())
    if present >= {m.STREET, m.PHONE} and not present & {m.ORGANISATION, m.FULL_NAME, m.FAMILY_NAME, m.PRICE}:
        # What has a title, an address and a phone is a business, as in a directory.
        meanings |= {h: m.ORGANISATION for h, meaning in meanings.items() if meaning is m.TITLE and h not in stated}
    if any(meaning.identifying for meaning in meanings.values()):
        for column in profiles:
            is_open = meanings[column.header] in (m.DESCRIPTION, m.UNKNOWN) and column.header not in stated
            if is_open and column.kind == "text" and pc.mean(pc.utf8_length(column.folded)).as_py() > LONG_TEXT:
                meanings[column.header] = m.PASSAGE
    if all(meaning is m.BOOKKEEPING for meaning in meanings.values()):  # they are all that there is to compare
        return dict.fromkeys(meanings, m.UNKNOWN)
    return meanings


def _by_header(column: Profile) -> Meaning | None:
    fits = {meaning: fit for meaning in MEANINGS.values() if (fit := column.header_fit(meaning.headers))}
    # A bookkeeping term without `?` overrules the rest: "source name" and "created date" are about the row.
    if m.BOOKKEEPING in fits and fits[m.BOOKKEEPING][0]:
        is_qualifier = column.header_words[-1] in QUALIFIED and "by" not in column.header_words
        if not is_qualifier or column.variety < SOME:
            return m.BOOKKEEPING
        del fits[m.BOOKKEEPING]
    if column.kind == "date" and column.header_fit(LATEST):
        return m.BOOKKEEPING
    # Who entered or looks after a row is one of a few. The owner of a pet or a car is part of what the row describes.
    if column.header_fit(STAFF) and (len(column.folded.unique()) <= FEW_STAFF or column.variety < SOME):
        return m.BOOKKEEPING
    best = max((meaning for meaning in fits if column.suits(meaning)), key=fits.__getitem__, default=None)
    if column.numbers_rows and (best is None or not fits[best][0]):
        return m.RECORD_KEY
    if best is not None and not fits[best][0] and best is not m.TITLE and (shown := _shown(column)) in CERTAIN:
        return shown
    if best is None and column.kind == "code" and column.header_fit(NAME_TERMS) and column.header_fit(NUMBER_TERMS):
        return m.RECORD_KEY  # "member no": someone who is entered twice gets two
    if best in (*NAMES, None) and column.kind in m.WORDS and column.header_fit(OTHER_PEOPLE):
        return m.UNKNOWN
    if best is m.TITLE and column.share(r"(?:mrs?|ms|miss|dr|prof|herr|frau|mme|m|sra?)\.?") > 0.5:
        return m.NAME_AFFIX
    if best in (m.GIVEN_NAME, m.FAMILY_NAME) and column.share(SEVERAL_WORDS) >= NEARLY_ALL:
        names_both = re.search(BOTH_NAMES, column.header) or (
            column.header_words[0] == "first" and best is m.FAMILY_NAME
        )
        return m.FULL_NAME if names_both else best
    return best


def _shown(column: Profile) -> Meaning | None:
    """The meaning whose pattern nearly all the values have. Some phones are always typed as bare digits."""
    if column.share(m.PHONE.shows) >= SOME and column.share(r"\W*(?:\d\W*){9,13}") >= NEARLY_ALL:
        return m.PHONE
    patterned = (meaning for meaning in MEANINGS.values() if meaning.shows and column.kind in meaning.kinds)
    return next((meaning for meaning in patterned if column.share(meaning.shows) >= NEARLY_ALL), None)


def _by_values(column: Profile) -> Meaning | None:
    if shown := _shown(column):
        return shown
    if column.kind == "date":
        years = pc.utf8_slice_codeunits(clean(column.cells, "date", order="dmy"), 0, 4)  # the same in either order
        years = years.filter(matches(years, r"\d{4}")).cast(pa.int64()).to_numpy()
        return m.BIRTH_DATE if len(years) and np.ptp(np.quantile(years, [0.1, 0.9])) > LIFETIME else None
    if column.kind not in m.WORDS or column.header_fit(CLASS_TERMS):
        return None
    if column.header_fit(PERSON_TERMS) and column.share(SEVERAL_WORDS) >= NEARLY_ALL and column.given_names > 0:
        return m.FULL_NAME if column.share(FIRM) < 0.5 else m.ORGANISATION
    if column.share(FIRM) >= SOME and column.share(SENTENCE) < 0.5:
        return m.ORGANISATION
    if _is_full_name(column):
        return m.FULL_NAME
    is_one_word = column.kind != "category" and column.share(r"\S+") >= NEARLY_ALL
    return m.GIVEN_NAME if is_one_word and column.given_names >= 0.5 else None


def _is_full_name(column: Profile) -> bool:
    return column.share(r"[^\d\s]+(?:\s+[^\d\s]+){1,3}") >= NEARLY_ALL and column.given_names >= SOME


def _by_other_columns(
    column: Profile, beside: Sequence[Meaning | None], present: set[Meaning | None]
) -> Meaning | None:
    """A name that neither header nor values explain, by the columns around it."""
    if column.kind not in m.WORDS:
        return None
    is_name = column.header_fit(NAME_TERMS) is not None and not column.header_fit(CLASS_TERMS)
    has_given, has_family = m.GIVEN_NAME in present, m.FAMILY_NAME in present
    if has_given and not has_family and (is_name or m.GIVEN_NAME in beside and column.kind == "name"):
        return m.FAMILY_NAME
    if not is_name:
        return None
    if has_family != has_given:
        return m.GIVEN_NAME
    if m.FULL_NAME in present and column.header_fit(DEPENDANTS) and column.share(r"\S+") >= NEARLY_ALL:
        return m.GIVEN_NAME
    if column.kind == "category" and present & {m.TITLE, m.ORGANISATION, m.FULL_NAME}:  # the rows have another name
        return None
    if has_given or present & {m.BIRTH_DATE, m.SEX}:
        return m.FULL_NAME
    if m.EMAIL in present and column.share(r"[^\d\s]+(?:\s+[^\d\s]+){1,2}") >= NEARLY_ALL:
        return m.FULL_NAME
    return m.ORGANISATION if present & {m.STREET, m.PHONE} and m.ORGANISATION not in present else m.TITLE
