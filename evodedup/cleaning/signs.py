"""Punctuation that carries meaning: the signs of O+, C#, <5 and -20, and the marks between the digits of 10.1.1.11.

Rules replace each such sign by a capital letter, which folded text never holds. The other punctuation is then dropped,
and the capitals are turned back into signs.
"""

from evodedup.cleaning.backend import Backend, Text
from evodedup.cleaning.numbers import CURRENCY
from evodedup.knowledge.rules import CURRENCIES, LETTERS, Rules

CAPITALS, SIGNS = "PMHLGEDTSA", "+-#<>=$./@"
"""The capital that stands for each sign: plus, minus, hash, less, greater, equal, dollar, dot, slash and at."""

_SIGNS: Rules = (
    (r"</?(?:su[bp]|inf|[ib]|em)>", ""),  # the < and > in CO<sub>2</sub> are markup, not signs
    (r"(^\s*[-+]?\s*|[\s<>=])\.(\d)", r"\10.\2"),  # .5 is not 5
    (r"\s*\(\+\)", "P "),
    (r"\s*\(-\)", "M "),
    # Drop a plus that means "and", as in Black+Decker, or that starts a positive number.
    (r"([a-z]{2})\+([a-z]{2})|([a-z]) \+ (\w)", r"\1\3 \2\4"),
    (r"(^|[\s(=])\+(\d)", r"\1\2"),
    (r"\s*\+", "P"),
    # A hyphen is a minus before a number that stands alone, and after a short word or a code: -20, Rh-, HER2-.
    (rf"^\s*-\s*((?:{CURRENCY}\s*)?\d[\d,.' ]*{CURRENCY}?\s*)$", r"M\1"),
    (r"(^\s*|[a-z] +|[(=<>] *)-(\d{1,3}[cf]?)\b", r"\1M\2"),
    (r"- (and|or|to|und|oder)\b", r" \1"),  # B- and T-cells
    (r"(\b[a-z]{1,3}|\d)-\s*$|(\b[a-z]{1,2}|[a-z]\d+)-([\s,;/)])", r"\1\2M \3"),
    (r"\b([a-z])#($|\D)", r"\1H\2"),
    (r"([<>])\s*=\s*([M$]?\d)", r"\1E\2"),
    (r"<\s*(E?[M$]?\d)", r" L\1"),
    (r">\s*(E?[M$]?\d)", r" G\1"),
)
CURRENCY_SIGNS: Rules = ((f"[{CURRENCIES}]", " "),)  # currency signs are dropped from codes, as they are from numbers


def _between_digits(pattern: str, capital: str) -> Rules:
    """Replaces a mark between two digits. The rule is applied twice, since the two matches in 1.2.3 overlap."""
    return ((rf"(\d){pattern}(\d)", rf"\1{capital}\2"),) * 2


_IN_WORDS: Rules = (*_SIGNS, (r"\$", "D"), *_between_digits(r"\.", "T"), *_between_digits("/", "S"))
_IN_CODE: Rules = (
    *_SIGNS,
    ("@", "A"),
    # Drop marks that only group digits: 1,234 and 12 345, 555-0100, and the space of SN7 6EH.
    (r"\b[,' ](\d{3}\b)| +(\d+[a-z])", r"\1\2"),
    *((rf"(\d{{3}})[^A-Z{LETTERS}.,]+(\d{{3}})", r"\1\2"),) * 2,
    *_between_digits("[.,]", "T"),
    *_between_digits("/", "S"),
    *_between_digits(f"[^A-Z{LETTERS}]+", "M"),
)
# Long codes, whose punctuation is dropped since their digits never coincide by chance: numbers of nine or more digits,
# and hexadecimal codes such as UUIDs. Dotted codes (192.168.1.11) do not match, except for phone numbers.
GROUPED = r"[\s(+]*(?:\d[-/: ()]*){8,}\d\s*|[\s(]*\d{3}\W+\d{3}\W\d{4}\s*|[\s{]*(?:[\da-f]{2}[-: ]?){6,}[\s}]*"

# Tokenisers ignore signs, so the loose form spells them out. O+ and O- then differ in a word.
_SPELLED: Rules = (
    (r"(^|[ <>=])-", r"\1minus"),
    (r"-( |$)", r" minus\1"),
    (r"\+", " plus "),
    ("#", "sharp"),
    ("<=", "atmost"),
    (">=", "atleast"),
    ("<", "under"),
    (">", "over"),
    (r"\$", " usd "),
    ("€", " eur "),
    ("£", " gbp "),
    ("  +", " "),
    ("^ | $", ""),
)
_ANY_SIGN = "+-#<>$./"


def loose_words(ops: Backend[Text], strict: Text) -> Text:
    return ops.rewrite(strict, (*_SPELLED, ("[./]", "-")), where=ops.contains_any(strict, _ANY_SIGN + "€£"))


def loose_code(ops: Backend[Text], strict: Text) -> Text:
    return ops.rewrite(strict, (*_SPELLED, ("[-./]", "")), where=ops.contains_any(strict, _ANY_SIGN))


def words_with_signs(ops: Backend[Text], folded: Text) -> Text:
    marked = ops.rewrite(folded, _IN_WORDS, where=ops.contains_any(folded, _ANY_SIGN))
    return ops.translate(ops.words(marked), CAPITALS, SIGNS)


def code_with_signs(ops: Backend[Text], folded: Text) -> Text:
    marked = ops.rewrite(folded, _IN_CODE, where=~ops.matches(folded, GROUPED))
    return ops.translate(ops.squeeze(marked), CAPITALS, SIGNS)
