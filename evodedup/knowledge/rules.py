"""The cleaning rules of each meaning, as patterns and tables that both the library and the SQL export read.

A rule is an RE2 pattern with its replacement. It is applied to folded text: lower case and without accents, but still
with punctuation. A table replaces whole words once the punctuation is gone; a word that maps to "" is dropped.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cleanco import termdata

Rules = tuple[tuple[str, str], ...]
LETTERS = r"a-z0-9\x{80}-\x{10ffff}"  # letters and digits, to go inside [...]
CURRENCIES = r"\x{a2}-\x{a5}\x{20a0}-\x{20bf}"  # currency signs outside ASCII, to go inside [...]


def _table(groups: str) -> dict[str, str]:
    """Parses "st street strasse, rd road". The first word of each group replaces the others; `-` drops them."""
    lists = (group.split() for group in groups.split(","))
    return {word: first.strip("-") for first, *others in lists for word in others}


# Matches what precedes a number's first digit. `\b` would also match after a decimal mark.
_BEFORE_NUMBER = r"(^|[^\w.,]|\D[.,]|\dx)"


def _smaller_unit(unit: str, smaller: str, zeros: int) -> Rules:
    """Converts a unit by moving the decimal mark, since a pattern cannot multiply: 1.5l becomes 1500ml."""
    with_decimals = (
        (rf"{_BEFORE_NUMBER}(\d+)[.,](\d{{{count}}}){unit}\b", rf"\1\2\3{'0' * (zeros - count)}{smaller}")
        for count in range(1, zeros + 1)
    )
    return *with_decimals, (rf"{_BEFORE_NUMBER}(\d+){unit}\b", rf"\1\2{'0' * zeros}{smaller}")


# Folding turns ü into u, so the loose form turns ue into u too, except at the end of a word (blue, shoe).
# Given names skip this rule, which would turn Joey into Joy and Michael into Michal.
UMLAUTS: Rules = ((r"([aou])e([a-z])", r"\1\2"),)
FAMILY_UMLAUTS: Rules = ((r"([aou])e([a-z]+(?: \d)?)$", r"\1\2"),)  # only in the last word of a full name
DOTTED_INITIALS: Rules = ((r"\b([a-z])\.([a-z])\.([a-z])\b", r"\1\2\3"), (r"\b([a-z]{1,3})\.([a-z])\b", r"\1\2"))
SAINT: Rules = ((r"\b(?:saint|sankt|st)\.?-", "st "),)  # a regex, since a word table misses Saint-Denis
ORDINALS: Rules = ((r"\b(\d+)(?:st|nd|rd|th)\b", r"\1"),)

_UNITS = {
    "ml": "ml|millilit(?:er|re)s?",
    "cl": "cl",
    "l": "l|ltrs?|lit(?:er|re|ro)s?",
    "mg": "mg|milligramm?e?s?",
    "g": "g|gr|gramm?e?s?|gramos",
    "kg": "kgs?|kilos?|kilogramm?e?s?",
    "oz": "oz|ounces?",
    "lb": "lbs?|pounds?",
}
_UNIT = f"(?:{'|'.join(_UNITS)})"
_FRACTIONS = {"1/2": "5", "1/4": "25", "3/4": "75", "1/8": "125"}
QUANTITIES: Rules = (
    (r"(\d) ?x ?(\d)", r"\1x\2"),
    (r"(\d),(\d{3})($|[^\d a-z])", r"\1\2\3"),  # 1,250 -> 1250; before a unit, a later rule decides
    *((rf"(\d) ?(?:{spellings})\b", rf"\1{unit}") for unit, spellings in _UNITS.items()),
    (r"(\d) ([kmgt]b|[mc]m|[kmg]hz|mah|mp)\b", r"\1\2"),
    *((rf"(?:(\d)[ -]+|(^|[^\d/.,])){part}({_UNIT})\b", rf"\1\2.{tail}\3") for part, tail in _FRACTIONS.items()),
    (rf"(^|[\s(]|\dx)\.(\d+{_UNIT})\b", r"\10.\2"),  # .5l is 0.5l
    # In 1,250ml and 1,000g the mark separates thousands. 1,250g and 1.250g stay, as they may mean 1250 milligrams.
    (rf"{_BEFORE_NUMBER}([1-9]\d?)[.,](\d{{3}}ml|000g)\b", r"\1\2\3"),
    *_smaller_unit("l", "ml", 3),
    *_smaller_unit("cl", "ml", 1),
    *_smaller_unit("kg", "g", 3),
    (rf"{_BEFORE_NUMBER}0+([1-9]\d*(?:ml|g))\b", r"\1\2"),
)

# Roman numerals become digits, since word alignment allows no typing errors in numbers: Fund II is not Fund III.
_NUMERALS = "ii iii iv v vi vii viii ix x xi xii xiii xiv xv xvi xvii xviii xix xx"
ROMAN = {numeral: str(value) for value, numeral in enumerate(_NUMERALS.split(), 2) if len(numeral) > 1}
SPELLED_ORDINALS = _table("1 first, 2 second, 3 third, 4 fourth, 5 fifth, 6 sixth, 7 seventh, 8 eighth, 9 ninth")
CONJUNCTIONS = _table("- and und et")  # dropped to match "&", which is removed as punctuation
_ABBREVIATIONS = _table("st saint sankt, mt mount, vol volume, vs versus, junior jr, senior sr")
TITLE_WORDS = ROMAN | SPELLED_ORDINALS | CONJUNCTIONS | _ABBREVIATIONS
VERSION_WORDS = """live acoustic remix instrumental unplugged karaoke demo erratum corrigendum retraction reply
    pro mini lite plus max ultra xl xxl decaf diet zero refill northeast northwest southeast southwest
    northeastern northwestern southeastern southwestern june july juni juli junio julio"""
"""Words that make a title name another thing, such as a song's live version or a phone's Pro model. The directions
and months are listed because they look like typing errors of each other."""
# Keeps 4.2.0 as one token. As the three tokens 4, 2 and 0 it would match 4.0.2.
VERSION_NUMBERS: Rules = ((r"\b(v?\d+)\.(\d+)\.(\d+)\b", r"\1v\2v\3"),)

GENERATION = r"(?:jr|jnr|junior|sr|snr|senior|ii|iii|iv|2nd|3rd|4th)"
PERSON_WORDS = _table(
    "1 sr snr, 2 jr jnr ii 2nd, 3 iii 3rd, 4 iv 4th, mr herr monsieur, ms mrs miss frau mme madame sra srta,"
    "- dr dra prof professor phd esq sir rev revd reverend mx,"
    # Abbreviations in historical registers.
    "william wm, charles chas, thomas thos, james jas, john jno, robert robt, george geo, margaret margt"
)
GENERATIONS: Rules = (
    (r"(\w)\W+junior\W*$", r"\1 jr"),
    (r"(\w)\W+senior\W*$", r"\1 sr"),
    (r"^\s*sr[\s.]+(\w)", r"mr \1"),  # a leading "Sr" is the Spanish señor, not "senior"
)
# Leaves a comma only between a family name and the given names: "Smith, John, Jr., PhD" becomes "Smith Jr, John".
_ONE_COMMA: Rules = (
    (r"(?:,\s*(?:ph\.?d|m\.?d|esq|mba|cpa|dds)\b\.?)+\s*$", ""),
    (r"^([^,]*\w +\w[^,]*),\s*(?:d\.?o|dmd|dvm|rn|np|pa-c)\.?\s*$", r"\1"),  # "Smith, DO" keeps DO as initials
    (rf"^([^,]+),([^,]*[^\s,])[\s,]+({GENERATION})\W*$", r"\1 \3,\2"),
    (rf",\s*({GENERATION})\b", r" \1"),
)
LAST_NAME_FIRST: Rules = (*_ONE_COMMA, (r"^([^,]+),([^,]+)$", r"\2 \1"))
_FORMS_OF_ADDRESS = r"^\s*(?:(?:mrs?|ms|mx|miss|dra?|prof|professor|sir|revd?|reverend|herr|frau|mme|sra?|srta)[\s.]+)+"
_PARTICLES = r"(?:(?:van|von|de|del|della|der|den|di|da|dos|du|la|le|ten|ter|al|el|bin|st\.?)\s+)*"
_FAMILY_NAME = rf"{_PARTICLES}[^\s,]+(?:\s+{GENERATION}\.?)?"
_FAMILY_NAME_FIRST: Rules = (
    (_FORMS_OF_ADDRESS, ""),
    *_ONE_COMMA,
    (rf"^\s*?([^\s,][^,]*?)\s+({_FAMILY_NAME})\s*$", r"\2,\1"),
)
# GIVEN_PART and FAMILY_PART extract the given and the family name from "Ann B. de Vries" or "de Vries, Ann B.".
GIVEN_PART: Rules = (*_FAMILY_NAME_FIRST, (r"^[^,]+,?", ""))
FAMILY_PART: Rules = (*_FAMILY_NAME_FIRST, (r",(?:.|\n)*", ""))

_ORDINARY_WORDS = {"uk", "nl", "at", "ad", "ok", "ent", "private", "unlimited"}
_LISTED_FORMS = set().union(*termdata.terms_by_type.values(), *termdata.terms_by_country.values())
LEGAL_FORMS = sorted(
    {re.sub(r"[^a-z]", "", form) for form in _LISTED_FORMS if re.fullmatch(r"[a-z./]+", form)} - _ORDINARY_WORDS
    | {"pty", "pvt", "mbh", "aktiengesellschaft", "kommanditgesellschaft", "limitada"}
)
_SPELLED_OUT_FORMS = """limited liability company, limited liability partnership, limited partnership, public limited
    company, private limited, gesellschaft mit beschrankter haftung, ug haftungsbeschrankt, societe anonyme, societe a
    responsabilite limitee, sociedad anonima, sociedad limitada, s. de r.l. de c.v., societa per azioni, spolka z o.o.,
    spolka z ograniczona odpowiedzialnoscia, spolka akcyjna, sp. k., sp. j., besloten vennootschap, s. r. o., a. s."""
# Forms of several words, such as Sp. z o.o., with any punctuation between them.
_LONG_FORMS = sorted(
    r"\W*".join(re.findall("[a-z]+", form))
    for form in (*_LISTED_FORMS, *_SPELLED_OUT_FORMS.split(","))
    if re.fullmatch(r"\s*[a-z.]+(?:\s+[a-z.]+)+", form)
)
LEGAL_FORM: Rules = (
    *DOTTED_INITIALS,
    (r"\ba/s\b", "as"),
    (r"\b([a-z])\. ([a-z])\.?\s*$", r"\1\2"),  # "N. V." becomes "nv"
    (r"^\s*(?:sarl|eurl|sasu|nv|bv)\W+(\w)", r"\1"),  # these forms may precede the name
    (rf"(\w)(?:\W+and)?(?:[^\w-]+(?:{'|'.join(LEGAL_FORMS + _LONG_FORMS)}))+[^{LETTERS}]*$", r"\1"),
)
# Abbreviations are expanded, so that a misspelt long form is still similar to them.
ORGANISATION_WORDS = TITLE_WORDS | _table(
    """- the inc incorporated ltd llc llp plc gmbh corp corporation, international intl, national natl,
    association assn associates assoc, department dept, university univ, brothers bros, manufacturing mfg,
    center ctr centre, services svcs service svc, management mgmt, group grp"""
)

# Prefix a flat's number with 0 to make it a distinct token: flat 3 at number 24 then differs from flat 24 at number 3,
# and the A of "flat A" is compared as a number.
FLAT_WORDS = "flat|apt|apartment|appt|appartement|unit|suite|ste|whg|wohnung|piso|depto"
FLOOR: Rules = ((r"(\d)\.?o\b", r"\1"), (r"(\d)\.?o([a-z])\b", r"\1 \2"))  # Spanish floors: 3ºC (folded to 3oc) -> 3 c
STREET: Rules = (
    *FLOOR,
    *SAINT,
    (r"([a-z]{4})(\d)", r"\1 \2"),
    (r"(\d) ([a-h])\s*$", r"\1\2"),  # 12 a is 12a
    (rf"(?:\b(?:{FLAT_WORDS})\b[\s.#]*|#\s*)([a-z]?\d+[a-z]?|[a-z])\b", r" 0\1"),
    (r"([a-z]{3})-?(?:strasse|str)\b\.?", r"\1 str "),
    (r"\b(?:no|nr)\.? *(\d)", r"\1"),
    (r"\b([ns])\.([ew])\b", r"\1\2"),
    *ORDINALS,
)
STREET_WORDS = SPELLED_ORDINALS | _table(
    """st street str strasse saint, rd road, ave avenue av avenida avda, blvd boulevard bd, dr drive, ln lane,
    ct court, pl place platz plaza pza, sq square, ter terrace, cres crescent, cl close, hwy highway, pkwy parkway,
    c calle, ctra carretera, pso paseo, r rue, ch chemin, imp impasse,
    cir circle, gdns gardens, n north, s south, e east, w west, ne northeast, nw northwest, se southeast,
    sw southwest"""
)
PLACE_WORDS = _table("st saint sankt, mt mount, ft fort")

# No calling code is a prefix of another, so the code can be cut off without knowing the country.
# At most one alternative may match, since PostgreSQL takes the longest where RE2 takes the first.
_TWO_DIGIT_CODE = "2[07]|3[0-469]|4[013-9]|5[1-8]|6[0-6]|8[1246]|9[0-58]"
_THREE_DIGIT_CODE = r"(?:2[1-689]|3[578]|42|5[09]|6[7-9]|8[035789]|9[679])\d"
_CALLING_CODE = f"(?:[17]|{_TWO_DIGIT_CODE}|{_THREE_DIGIT_CODE})"
PHONE: Rules = (
    (r"(\d)[^\da-z]*(?:x|ext\.?)\s*\d+\s*$", r"\1"),
    (rf"^[^\d+]*(?:\+|00)\s*{_CALLING_CODE}", ""),
    (r"^\s*1\W*([2-9]\d\d\W*\d{3}\W*\d{4})\s*$", r"\1"),  # North American country code, without a plus
)
_TRIMMED: Rules = ((rf"^[^{LETTERS}+]+|[^{LETTERS}]+$|[\x{{0}}- ]", ""),)
EMAIL: Rules = ((r"^.*<(.*@.*)>.*$", r"\1"), (r"^\s*mailto:", ""), *_TRIMMED, (r"^([^+@]+)\+[^@]*@", r"\1@"))
WEB_ADDRESS: Rules = ((r"^\s*(?:https?://)?www\.|^\s*https?://", ""), *_TRIMMED)
AFTER_HOST: Rules = ((r"^\s*https?://[^/]+/", ""),)  # keeps only the path, as an ORCID is often given as a URL
DOI: Rules = (
    (r"^\s*(?:(?:doi\W*)?(?:https?://)?(?:dx\.|www\.)?doi\.org/|doi\W*)", ""),
    # Undo percent-encoding, which may be applied twice. Every separator but the dot becomes a colon.
    (r"%(?:25)*2e", "."),
    (r"%(?:25)*[2357][\da-f]|&[lg]t;|[/<>]", ":"),
    (r"(\S)-+", r"\1:"),
)
REMARK: Rules = ((r"^\D*[a-z] +[a-z]\D*$", ""),)  # free text, such as "to be filled", counts as missing
ISBN: Rules = (
    (r"^\D*isbn[\s-]*1[03]\b", ""),
    # Restore the leading zeros that a spreadsheet drops.
    *((rf"^\s*(\d{{{9 - lost}}}[\dx])\s*$", "0" * lost + r"\1") for lost in (1, 2, 3)),
    # Keep the nine digits that ISBN-10 and ISBN-13 share. Their check digits differ.
    (r"^\D*(?:9\W*7\W*8\W*)?((?:\d\W*){9})[\dx](?:\s*\(.*)?\W*$", r"\1"),
    (r"^\D*isbn", ""),
)
THOUSANDS: Rules = ((r"\b\.(\d{3})\b", r"\1"),)  # 1.200 is 1200 in a column of integers
# Bookkeepers write -500 as (500) or 500-, and banks as EUR -500.
DEBIT: Rules = ((r"^\s*(?:\((\d[\d,.]*)\)|(\d[\d,.]*\d|\d)-)\s*$", r"-\1\2"), (r"^\s*([a-z]{3}|\$)\s*-", r"-\1"))
_COUNTED = "volume|vol|number|no|nr|issue|episode|ep|season|track|disc|cd|chapter|band|bd|heft|folge|tome"
SEQUENCE_NUMBER: Rules = (
    (rf"^\W*(?:{_COUNTED})(?:\W*(\d)|\W+([ivx]))", r"\1\2"),
    *((rf"^\W*{numeral}\W*$", str(value)) for value, numeral in enumerate(["i", *_NUMERALS.split()], 1)),
    *ORDINALS,
    (r"^(\D*)0+(\d)", r"\1\2"),  # strip leading zeros, but keep a lone 0, as in episode 0
)
# Drops the last four digits of a ZIP+4, and a town that follows the code.
POSTCODE: Rules = ((r"^\s*(\d{5})-\d{4}\s*$", r"\1"), (r"^\s*(\d{4,5}) +[a-z]{3}\D*$", r"\1"))
NUMBER_LABEL: Rules = ((r"^\W*(?:invoice|inv|no|nr)\W*(\d)", r"\1"),)
PAGES: Rules = (
    (r"\b(?:pages?|pp?)\b\.?", ""),
    (r"(\d)\s*-+\s*", r"\1-"),
    # Expand an abbreviated last page: 411-9 is 411-419.
    *((rf"\b(\d+)(\d{{{count}}})-(\d{{{count}}})\b", r"\1\2-\1\3") for count in (1, 2, 3)),
)
YEAR: Rules = (
    (r"^\D*([0-3]\d)\D*$", r"20\1"),
    (r"^\D*([4-9]\d)\D*$", r"19\1"),
    (r"^.*?\b((?:1[5-9]|20)\d\d)(?:\D.*)?$", r"\1"),
)
SEX_WORDS = _table(
    "m male man boy mannlich homme masculin masculino hombre, "
    "f female woman girl w weiblich femme feminin femenino mujer"
)
CURRENCY_WORDS = _table("usd $, eur €, gbp £")
SIZE_WORDS = _table("s small, m medium, l large, gray grey")

CLOCK: Rules = (
    # Insert colons into 20240305T140500, 20240305T1405, 14h05, 5.3.2024 14.05 and 2 pm.
    (r"^\s*(\d{8})[t ]?(\d\d)(\d\d)(\d\d)($|\D)", r"\1 \2:\3:\4\5"),
    (r"^\s*(\d{8})t(\d\d)(\d\d)", r"\1 \2:\3"),
    (r"(\d) ?h ?(\d\d)\b", r"\1:\2"),
    (r"((?:\d{4}|\d[-./]\d\d)[\s,]+\d\d?)\.(\d\d)\.(\d\d)(\s|$)", r"\1:\2:\3\4"),
    (r"((?:\d{4}|\d[-./]\d\d)[\s,]+\d\d?)\.(\d\d)(\s|$)", r"\1:\2\3"),
    (r"(^|\s)(\d\d?)(\s*[ap]\.?\s?m\b)", r"\1\2:00\3"),
    # Convert to the 24-hour clock, with two digits for the hour.
    (r"(^|[^\d:])12(:[\d:.]+)\s*a\.?\s?m\b\.?", r"\100\2"),
    *((rf"(^|[^\d:])0?{hour}(:[\d:.]+)\s*p\.?\s?m\b\.?", rf"\1{hour + 12}\2") for hour in range(1, 12)),
    (r"(\d)\s*(?:[ap]\.?\s?m\b\.?|uhr\b)", r"\1"),
    (r"(^|[^\d:+-])(\d:\d\d)", r"\10\2"),
    # Read 10:00-11:00 as a time span, since such UTC offsets are rare. Encode the end time as a fraction of a second.
    (r"((?:^|\s)\d\d:\d\d)\s*-\s*(09|[12]\d):(\d\d)\b", r"\1:00.\2\3"),
    # Drop trailing zeros from a fraction, and seconds that are zero.
    (r"(:\d\d[.,]\d*[1-9])0+($|\D)|(:\d\d)[.,]0+($|\D)", r"\1\2\3\4"),
    (r"(\d\d:\d\d):00($|[^\d.,])", r"\1\2"),
)
TIME_AS_CODE: Rules = (*CLOCK, (r"\b[:.](\d\d)\b", r"\1"))  # 17:40 and 17.40 become 1740


@dataclass(frozen=True)
class Cleaning:
    rules: Rules = ()
    words: Mapping[str, str] = field(default_factory=dict)
    loose: Rules = ()
    """Lossy rules, such as ue -> u, applied only to the loose form of words."""
    punctuation: Literal["none", "signs", "all"] = "signs"
    """Which punctuation a code keeps. "signs" are those of `cleaning/signs.py`."""
    drops_zeros: bool = False
    """Whether leading zeros are dropped. Spreadsheets lose them, as do phone numbers after a calling code."""
    keeps_time: bool = False
    """Whether a date keeps its time of day."""

    # The remaining fields are for finding fillers; see `records/fillers.py`.
    is_steady: bool = False
    """Whether an entity's rows mostly agree in this column, though it does not identify the entity."""
    is_often_shared: bool = False
    """Whether many rows may truly share a value, like a product name. Fillers are then sought only if most are rare."""
    has_branches: bool = False
    """Whether a value that recurs at many addresses is the name of a chain, and not a filler."""


_WORDING = ORDINALS + VERSION_NUMBERS + QUANTITIES
CLEANINGS = {
    "given name": Cleaning(rules=GENERATIONS, words=PERSON_WORDS, is_steady=True),
    "middle name": Cleaning(rules=GENERATIONS),
    "family name": Cleaning(rules=GENERATIONS, words=PERSON_WORDS, loose=UMLAUTS, is_steady=True),
    "full name": Cleaning(rules=GENERATIONS + LAST_NAME_FIRST, words=PERSON_WORDS, loose=FAMILY_UMLAUTS),
    "name affix": Cleaning(rules=GENERATIONS, words=PERSON_WORDS),
    "sex": Cleaning(words=SEX_WORDS),
    "birth date": Cleaning(),
    "birthplace": Cleaning(words=PLACE_WORDS, loose=UMLAUTS),
    "personal number": Cleaning(rules=AFTER_HOST, punctuation="none"),
    "organisation": Cleaning(
        rules=LEGAL_FORM + SAINT + ORDINALS,
        words=ORGANISATION_WORDS,
        loose=UMLAUTS,
        is_often_shared=True,
        has_branches=True,
    ),
    "email": Cleaning(rules=EMAIL, punctuation="all"),
    "phone": Cleaning(rules=PHONE, punctuation="none", drops_zeros=True),
    "street address": Cleaning(rules=STREET, words=STREET_WORDS, loose=UMLAUTS),
    "house number": Cleaning(rules=FLOOR),
    "postcode": Cleaning(rules=POSTCODE, punctuation="none", drops_zeros=True, is_steady=True),
    "place": Cleaning(rules=SAINT, words=PLACE_WORDS, loose=UMLAUTS),
    "coordinate": Cleaning(),
    "identifier": Cleaning(rules=DOI + REMARK + NUMBER_LABEL, drops_zeros=True),
    "isbn": Cleaning(rules=ISBN + REMARK, punctuation="none", drops_zeros=True),
    "web address": Cleaning(rules=WEB_ADDRESS, punctuation="all"),
    "model number": Cleaning(),
    "record key": Cleaning(),
    "title": Cleaning(rules=_WORDING, words=TITLE_WORDS, loose=UMLAUTS, is_often_shared=True),
    "authors": Cleaning(words=CONJUNCTIONS, loose=UMLAUTS),
    "venue": Cleaning(rules=ORDINALS, words=TITLE_WORDS, loose=UMLAUTS),
    "pages": Cleaning(rules=PAGES),
    "sequence number": Cleaning(rules=SEQUENCE_NUMBER),
    "year": Cleaning(rules=YEAR),
    "event time": Cleaning(rules=TIME_AS_CODE, keeps_time=True),
    "amount": Cleaning(rules=DEBIT + THOUSANDS),
    "price": Cleaning(rules=THOUSANDS),
    "measurement": Cleaning(rules=((r"(?:km|miles|mi|m2|sq ?ft)\W*$", ""), *THOUSANDS)),
    "currency": Cleaning(words=CURRENCY_WORDS),
    "brand": Cleaning(rules=LEGAL_FORM, words=ORGANISATION_WORDS, loose=UMLAUTS),
    "variant": Cleaning(rules=QUANTITIES, words=SIZE_WORDS),
    "description": Cleaning(rules=_WORDING, words=TITLE_WORDS, loose=UMLAUTS),
    "long text": Cleaning(),
    "bookkeeping": Cleaning(keeps_time=True),
    "unknown": Cleaning(keeps_time=True, rules=_WORDING, words=TITLE_WORDS, loose=UMLAUTS),
    "": Cleaning(),
}
"""The cleaning rules for each meaning, keyed by its name."""
