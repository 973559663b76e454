"""Telling what each column of a table means, from its header, its values and the other columns."""

import re
from collections.abc import Container, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import matches
from evodedup.cleaning.profile import LONG_TEXT, Profile
from evodedup.knowledge import meanings as m
from evodedup.knowledge.meanings import MEANINGS, Meaning
from evodedup.knowledge.rules import LEGAL_FORMS

NEARLY_ALL = 0.8  # of the values; real columns hold typing errors and stray entries
SOME = 0.3  # of the values; the lists of given names and of words for firms are far from complete
LIFETIME = 30  # years; dates of entry or of events seldom span as many as dates of birth do

SEVERAL_WORDS = r"[^\s,]+[\s,]+\S.*"
SENTENCE = r"(?:\S+ +){7}.*"  # too many words for a name
BARE_NUMBER = ("number", "nummer", "numero", "no", "nr", "num")
HOUSE = r"\d{1,4}\W*[a-z]{0,3}"
BOTH_NAMES = r"(?i)[,&+]|(?:^|[\W_])(?:and|und|et|y)[\W_]"  # in a header: "Nom et prénom", "Last, First"
PERSON_TERMS = """person member patient student pupil employee emp staff donor guest attendee tenant volunteer
    mitarbeiter mitglied adherent salarie empleado alumno socio"""
NAME_TERMS = f"name names nom nombre nm naam nome customer client contact kunde cliente klant {PERSON_TERMS}"
"""Headers that announce a name, but not whether it is that of a person, a firm or a thing."""
CLASS_TERMS = "category type class department"  # the name of one of these is not that of the row
DEPENDANTS = "patient pet animal dog child kid student pupil player kind enfant"
"""Beside the full name of an owner or a parent, a single word under such a header is a given name."""
NUMBER_TERMS = "number nummer numero no? nr? num? code? codigo?"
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
    return _revised(profiles, {header: meaning or m.UNKNOWN for header, meaning in found.items()}, stated)


def _revised(profiles: Sequence[Profile], meanings: dict[str, Meaning], stated: Container[str]) -> dict[str, Meaning]:
    """The meanings, corrected by what the table holds as a whole."""
    # A few full names that recur beside many other names are those of staff, and not of the row's subject.
    most = max((column.variety for column in profiles if meanings[column.header].group == "name"), default=0)
    for column in profiles:
        if meanings[column.header] is m.FULL_NAME and column.header not in stated and column.variety < most / 2:
            meanings[column.header] = m.UNKNOWN
    if any(meanings[column.header] is m.STREET and column.share(r".*\d.*") < SOME for column in profiles):
        # Beside streets without numbers, a column that is called just "No" holds those.
        bare = (c for c in profiles if "".join(c.header_words) in BARE_NUMBER and not c.numbers_rows)
        meanings |= {c.header: m.HOUSE_NUMBER for c in bare if c.header not in stated and c.share(HOUSE) >= NEARLY_ALL}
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
