"""Turns a column's raw cells into the two forms in which they are compared.

Values with the same *strict* form mean the same, so equality is tested in that form. The *loose* form is derived from
it by steps that may lose meaning, and is used to compare spelling and words.
"""

import pyarrow as pa

from evodedup.cleaning import signs
from evodedup.cleaning.backend import ARROW, Backend, Flags, Text
from evodedup.cleaning.dates import PLACEHOLDER_DATES, Order, clean_dates
from evodedup.cleaning.fold import fold
from evodedup.cleaning.numbers import Mark, number_steps
from evodedup.cleaning.scripts import ALPHABETS
from evodedup.cleaning.times import with_time
from evodedup.knowledge.meanings import UNSTATED, WORDS, Kind, Meaning
from evodedup.knowledge.rules import LETTERS, Cleaning, Rules

# A value is missing if its letters and digits spell one of these.
PLACEHOLDERS = (
    *("redacted", "withheld", "unknown", "none", "missing", "undefined", "unspecified", "unavailable", "nodata", "tbd"),
    *("notavailable", "notapplicable", "notknown", "notgiven", "notprovided", "notspecified", "notstated"),
    *(date + midnight for date in PLACEHOLDER_DATES for midnight in ("", "000000", "t000000")),
    "01011900",
    # Runs of one character. Shorter runs are often real values: house number 0, the film xXx, postcode 9999.
    *(char * length for char, shortest in (("0", 4), ("x", 4), ("9", 7)) for length in range(shortest, 17)),
)
# N/A needs its punctuation, since NA alone may be Namibia or a surname.
NOT_APPLICABLE: Rules = ((rf"^[^{LETTERS}]*(?:n\s*[/.\\]\s*a|<na>)[^{LETTERS}]*$", ""),)
# Programs write these for a missing value. They count as missing only in codes, since Null and Nan can be names.
CODE_PLACEHOLDERS = ("null", "nan")
# Strips the .0 or .00 of an integer stored as a float. A longer .000 stays: it may be thousands or a phone number.
FLOAT_TAIL: Rules = ((r"^(\s*[+-]?\d+(?:,\d{3})*)\.00?\s*$|^(\s*[+-]?\d+(?:\.\d{3})*),00?\s*$", r"\1\2"),)
BYTES_AT_ONCE = 4_000_000  # cleaning needs about ten times this much memory


def clean(
    values: pa.StringArray,
    kind: Kind,
    where: str = "",
    order: Order | None = None,
    decimal: Mark | None = None,
    meaning: Meaning = UNSTATED,
) -> pa.StringArray:
    """The strict form of each cell of one column, with "" for a missing value.

    `where` names the column in messages. `order` (of day and month) and `decimal` (the decimal mark) are fallbacks,
    used when they cannot be inferred from the values.
    """
    if kind == "date":
        dates = clean_dates(values, where, order)
        return with_time(ARROW, dates, fold(values)) if meaning.cleaning.keeps_time else dates
    if kind == "number":
        return number_steps(ARROW, fold(values), decimal)
    if len(values) > 1 and values.nbytes > BYTES_AT_ONCE:
        halves = values[: len(values) // 2], values[len(values) // 2 :]
        return pa.concat_arrays([clean(half, kind, meaning=meaning) for half in halves])
    return text_steps(ARROW, fold(values), kind, meaning.cleaning)


def text_steps(ops: Backend[Text], folded: Text, kind: Kind, cleaning: Cleaning) -> Text:
    """Cleans a column of words or codes, giving the strict form in which values are tested for equality."""
    if kind in WORDS:
        text = signs.words_with_signs(ops, ops.rewrite(folded, NOT_APPLICABLE + cleaning.rules))
        return ops.replace_words(ops.choose(ops.spells(text, PLACEHOLDERS), "", text), cleaning.words)
    text = ops.rewrite(folded, signs.CURRENCY_SIGNS + NOT_APPLICABLE + FLOAT_TAIL + cleaning.rules)
    if cleaning.punctuation == "none":
        text = ops.squeeze(text)
    elif cleaning.punctuation == "signs":
        text = signs.code_with_signs(ops, text)
    text = ops.choose(ops.spells(text, PLACEHOLDERS + CODE_PLACEHOLDERS), "", text)
    return ops.without_leading_zeros(text) if cleaning.drops_zeros else text


def loosened(ops: Backend[Text], strict: Text, kind: Kind, cleaning: Cleaning) -> Text:
    """Converts the strict form to the loose form, for fuzzy comparison. Each value is converted independently."""
    if kind in WORDS:
        strict = ops.rewrite(signs.loose_words(ops, strict), cleaning.loose)
    elif kind == "code" and cleaning.punctuation == "signs":
        strict = signs.loose_code(ops, strict)
    return ops.transliterate(strict, ALPHABETS)


def with_latin(ops: Backend[Text], loose: Text, latin: Text, is_other: Flags) -> Text:
    """Appends the transliteration to text in another script, so that it shares tokens with text in either script."""
    return ops.choose(is_other, ops.join(loose, " ", latin), loose)
