"""Keeps meaningful punctuation ("signs") during cleaning, as in O+, C#, <5, -20 and 10.1.1.11.

Each sign is replaced by a placeholder capital letter, which cannot occur in lowercased text. Other punctuation is then
dropped, and the placeholders are turned back into signs. The spaces that identify a sign are kept ("a- 1" is not
"a-1"), so cleaning is idempotent.
"""

from evodedup.cleaning.backend import Backend, Text
from evodedup.cleaning.numbers import CURRENCY
from evodedup.knowledge.rules import CURRENCIES, LETTERS, Rules

CAPITALS, SIGNS = "PMHLGEDTSAJBOC", "+-#<>=$./@- []"
"""Each letter of CAPITALS is the placeholder for the character at the same position in SIGNS: P for +, M for minus,
and so on. J is a hyphen that joins digits, and B is a space."""

CURRENCY_SIGNS: Rules = ((f"[{CURRENCIES}]", " "),)  # currency signs are dropped from codes, as they are from numbers
_GAP = f"[^A-Z{LETTERS}]"  # a space, or punctuation that is not a sign
_SHORT_WORD = r"\b[a-z]{1,2}|[a-z]\d+"  # a word of one or two letters (Rh), or one that ends in a number (HER2)
_BEFORE_SIGNS: Rules = (
    (r"</?(?:su[bp]|inf|[ib]|em)>", ""),  # the < and > in CO<sub>2</sub> are markup, not signs
    ("_", " "),  # otherwise \w and \b below would treat the underscore as a letter
    (r"(^\s*[-+]?\s*|[\s<>=])\.(\d)", r"\10.\2"),  # .5 becomes 0.5, so that it is not cleaned to 5
)


def _signs(negative: str) -> Rules:
    """Returns rules that replace signs by placeholders. A hyphen after a space is a minus if `negative` follows."""
    return (
        # Drop a plus that means "and", as in Black+Decker, or that starts a positive number.
        (r"([a-z]{2})\+([a-z]{2})|([a-z]) \+ (\w)", r"\1\3 \2\4"),
        (r"(^|[\s(=])\+(\d)", r"\1\2"),
        (r"\+", " P "),
        # A hyphen is a minus sign in brackets, before a number or after a short word: Rh (-), -20, HER2-.
        (rf"({_SHORT_WORD})\s*\(-\)", r"\1- "),
        (r"[(\[]-[)\]]", " OMC "),
        (r"^(\s*-[\s%]*[a-z]{2})\.(\d)", r"\1 \2"),  # -kr.5 becomes -kr 5, or its dot would end up as a hyphen
        (rf"^\s*-[\s%]*((?:{CURRENCY}\s*)?\d(?:[\d,.' ]*[\d ])?(?:{CURRENCY}|[,.' ]*)\s*)$", r"M\1"),
        (rf"(^|[\s(=<>])-({negative})", r"\1M\2"),
        (rf"-+[\s,;/)]{_GAP}*(and|or|to|und|oder)\b", r" \1"),  # not a minus in "B- and T-cells"
        (rf"(\b[a-z]{{1,3}}|\d)-\s*$|({_SHORT_WORD})-([\s,;/)])", r"\1\2M \3"),
        (r"\b([a-z])#($|\D)", r"\1H \2"),
        (r"([<>])\s*=\s*([M$]?\d)", r"\1E\2"),
        (r"<\s*(E?[M$]?\d)", r" L\1"),
        (r">\s*(E?[M$]?\d)", r" G\1"),
    )


def _between_digits(pattern: str, capital: str) -> Rules:
    """Returns rules that replace `pattern` between digits by `capital`. It takes two, as matches in 1.2.3 overlap."""
    return ((rf"(\d){pattern}(\d)", rf"\1{capital}\2"),) * 2


# In text, -20 and -20C are negative. Before 4+ digits or another unit, a hyphen is usually a dash: "Player -16GB".
_SIGNS_IN_WORDS = _signs(negative=r"\d{1,3}[cf]?\b")
_MARKS_IN_WORDS: Rules = ((r"\$", "D"), (f"{_GAP}+P", "P"), *_between_digits(r"\.", "T"), *_between_digits("/", "S"))
_SIGNS_IN_CODE: Rules = (
    *_BEFORE_SIGNS,
    *_signs(negative=r"\d"),
    ("@", "A"),
    (r"^M(\D+)([\d,.' ]+)", r"M\2 \1"),  # keep the minus of -USD 5 next to its number
    (f"{_GAP}+P", "P"),
    # Keep the spaces around a word that has a sign, so that "A- 1" (A minus) stays different from "A-1".
    (rf"(\wM|[PH]){_GAP}+", r"\1B"),
    (rf"{_GAP}+(M\d|[a-z]{{1,3}}[MH])", r"B\1"),
)
# Matches codes without signs. They skip _SIGNS_IN_CODE, so that exported SQL fits PostgreSQL's cache of 32 regexes.
_SIGNLESS = rf"(?:[{LETTERS}]+[-./,:() ]?)*[{LETTERS}]"
_MARKS_IN_CODE: Rules = (
    # Drop separators that only group characters, as in 1,234, 12 345, SN7 6EH and 555-0100.
    (r"\b[,' ](\d{3}(?:B|\b))|\b +(\d+[a-z])", r"\1\2"),
    *_between_digits("[.,]", "T"),
    *_between_digits("/", "S"),
    *_between_digits(f"{_GAP}+", "J"),
    *((r"(\d{3})[JS](\d{3})", r"\1\2"),) * 2,
    ("^B|B$", ""),
    (rf"^({_GAP}*M?\d+)T00?{_GAP}*$", r"\1"),  # (12.0) is 12
)
# Matches long codes: numbers of nine or more digits, and hexadecimal codes such as UUIDs. They never collide by chance,
# so all their punctuation is dropped. Dotted codes (192.168.1.11) do not match, except for phone numbers.
GROUPED = r"[\s(+]*(?:\d[-/: ()]*){8,}\d\s*|[\s(]*\d{3}\W+\d{3}\W\d{4}\s*|[\s{]*(?:[\da-f]{2}[-: ]?){6,}[\s}]*"

# Tokenisers ignore signs, so spell them out for fuzzy comparison: O+ becomes "o plus" and O- becomes "o minus".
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
    return ops.choose(ops.matches(code, GROUPED), ops.squeeze(code), code)  # recheck GROUPED after cleaning
