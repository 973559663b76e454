"""Punctuation that carries meaning: the signs of O+, C#, <5 and -20, and the marks between the digits of 10.1.1.11.

Rules replace each such sign by a capital letter, which folded text never holds. The other punctuation is then dropped,
and the capitals are turned back into signs. Each sign keeps the blanks that make it one, so cleaning the result again
changes nothing.
"""

from evodedup.cleaning.backend import Backend, Text
from evodedup.cleaning.numbers import CURRENCY
from evodedup.knowledge.rules import CURRENCIES, LETTERS, Rules

CAPITALS, SIGNS = "PMHLGEDTSAJBOC", "+-#<>=$./@- []"
"""The capital for each of: plus, minus, hash, less, greater, equal, dollar, dot, slash, at, a hyphen that joins digits,
a blank, and the opening and closing bracket."""

CURRENCY_SIGNS: Rules = ((f"[{CURRENCIES}]", " "),)  # currency signs are dropped from codes, as they are from numbers
_GAP = f"[^A-Z{LETTERS}]"  # a space, or punctuation that is not a sign
_SHORT_WORD = r"\b[a-z]{1,2}|[a-z]\d+"  # or a word that ends in a number: Rh, HER2
_BEFORE_SIGNS: Rules = (
    (r"</?(?:su[bp]|inf|[ib]|em)>", ""),  # the < and > in CO<sub>2</sub> are markup, not signs
    ("_", " "),  # else it would count as a letter in the patterns below
    (r"(^\s*[-+]?\s*|[\s<>=])\.(\d)", r"\10.\2"),  # .5 is not 5
)


def _signs(negative: str) -> Rules:
    """Marks the signs. A hyphen after a blank is a minus if the pattern `negative` follows it."""
    return (
        # Drop a plus that means "and", as in Black+Decker, or that starts a positive number.
        (r"([a-z]{2})\+([a-z]{2})|([a-z]) \+ (\w)", r"\1\3 \2\4"),
        (r"(^|[\s(=])\+(\d)", r"\1\2"),
        (r"\+", " P "),
        # A hyphen is a minus in brackets, before a number, and after a short word: Rh (-), -20, HER2-.
        (rf"({_SHORT_WORD})\s*\(-\)", r"\1- "),
        (r"[(\[]-[)\]]", " OMC "),
        (r"^(\s*-[\s%]*[a-z]{2})\.(\d)", r"\1 \2"),  # the dot of -kr.5 would become a hyphen
        (rf"^\s*-[\s%]*((?:{CURRENCY}\s*)?\d(?:[\d,.' ]*[\d ])?(?:{CURRENCY}|[,.' ]*)\s*)$", r"M\1"),
        (rf"(^|[\s(=<>])-({negative})", r"\1M\2"),
        (rf"-+[\s,;/)]{_GAP}*(and|or|to|und|oder)\b", r" \1"),  # B- and T-cells
        (rf"(\b[a-z]{{1,3}}|\d)-\s*$|({_SHORT_WORD})-([\s,;/)])", r"\1\2M \3"),
        (r"\b([a-z])#($|\D)", r"\1H \2"),
        (r"([<>])\s*=\s*([M$]?\d)", r"\1E\2"),
        (r"<\s*(E?[M$]?\d)", r" L\1"),
        (r">\s*(E?[M$]?\d)", r" G\1"),
    )


def _between_digits(pattern: str, capital: str) -> Rules:
    """Replaces a mark between two digits. The rule is applied twice, since the two matches in 1.2.3 overlap."""
    return ((rf"(\d){pattern}(\d)", rf"\1{capital}\2"),) * 2


# Before a longer number or a unit, a hyphen is mostly a dash: "Player -16GB".
_SIGNS_IN_WORDS = _signs(negative=r"\d{1,3}[cf]?\b")
_MARKS_IN_WORDS: Rules = ((r"\$", "D"), (f"{_GAP}+P", "P"), *_between_digits(r"\.", "T"), *_between_digits("/", "S"))
_SIGNS_IN_CODE: Rules = (
    *_BEFORE_SIGNS,
    *_signs(negative=r"\d"),
    ("@", "A"),
    (r"^M(\D+)([\d,.' ]+)", r"M\2 \1"),  # keep the minus of -USD 5 next to its number
    (f"{_GAP}+P", "P"),
    # Keep the blanks around a word with a sign. Without them, the minus of "A- 1" would be the hyphen of "A-1".
    (rf"(\wM|[PH]){_GAP}+", r"\1B"),
    (rf"{_GAP}+(M\d|[a-z]{{1,3}}[MH])", r"B\1"),
)
# A code of this shape holds no sign. Skipping the rules above keeps PostgreSQL within its cache of 32 patterns.
_SIGNLESS = rf"(?:[{LETTERS}]+[-./,:() ]?)*[{LETTERS}]"
_MARKS_IN_CODE: Rules = (
    # Drop marks that only group digits: 1,234 and 12 345, the space of SN7 6EH, and 555-0100.
    (r"\b[,' ](\d{3}(?:B|\b))|\b +(\d+[a-z])", r"\1\2"),
    *_between_digits("[.,]", "T"),
    *_between_digits("/", "S"),
    *_between_digits(f"{_GAP}+", "J"),
    *((r"(\d{3})[JS](\d{3})", r"\1\2"),) * 2,
    ("^B|B$", ""),
    (rf"^({_GAP}*M?\d+)T00?{_GAP}*$", r"\1"),  # (12.0) is 12
)
# Long codes, whose punctuation is dropped since their digits never coincide by chance: numbers of nine or more digits,
# and hexadecimal codes such as UUIDs. Dotted codes (192.168.1.11) do not match, except for phone numbers.
GROUPED = r"[\s(+]*(?:\d[-/: ()]*){8,}\d\s*|[\s(]*\d{3}\W+\d{3}\W\d{4}\s*|[\s{]*(?:[\da-f]{2}[-: ]?){6,}[\s}]*"

# Tokenisers ignore signs, so the loose form spells them out. O+ and O- then differ in a word.
_SPELLED: Rules = (
    (r"\[-\]", " minus "),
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
    return ops.rewrite(strict, ((" ", ""), *_SPELLED, ("[-./]", "")), where=ops.contains_any(strict, _ANY_SIGN))


def words_with_signs(ops: Backend[Text], folded: Text) -> Text:
    has_mark = ops.contains_any(folded, _ANY_SIGN)
    marked = ops.rewrite(folded, (("['`]", ""), *_BEFORE_SIGNS), where=has_mark)
    marked = ops.rewrite(marked, _SIGNS_IN_WORDS, where=ops.contains_any(marked, "+-#<>"))
    return ops.translate(ops.words(ops.rewrite(marked, _MARKS_IN_WORDS, where=has_mark)), CAPITALS, SIGNS)


def code_with_signs(ops: Backend[Text], folded: Text) -> Text:
    is_short = ~ops.matches(folded, GROUPED)
    marked = ops.rewrite(folded, _SIGNS_IN_CODE, where=is_short & ~ops.matches(folded, _SIGNLESS))
    marked = ops.rewrite(marked, _MARKS_IN_CODE, where=is_short)
    code = ops.translate(ops.squeeze(marked), CAPITALS, SIGNS)
    return ops.choose(ops.matches(code, GROUPED), ops.squeeze(code), code)  # other marks may have hidden a long code
