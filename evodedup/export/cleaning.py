"""The library's cleaning as SQL, written from the patterns and tables that each meaning declares.

Each kind of column has a list of steps from `folded` to `cleaned`, which is NULL for a missing value.
"""

from collections.abc import Callable, Mapping

from evodedup.cleaning import numbers
from evodedup.cleaning.clean import CODE_PLACEHOLDERS, FLOAT_TAIL, NEGATIVE, NOT_APPLICABLE, PLACEHOLDERS
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import APOSTROPHES, JOINERS
from evodedup.export.dates import date_steps
from evodedup.export.dialect import Dialect, Step, case, fill, literal, literals
from evodedup.export.folding import LETTERS, squeezed, transliterated
from evodedup.knowledge.meanings import WORDS

PLAIN_EXPONENTS = "-6 AND 9"  # outside them, the library writes a number with an exponent


def cleaning(field: Field, sql: Dialect, *, sees_column: bool, is_full_name: str = "", prefix: str = "") -> list[Step]:
    """The steps from `typed`, a folded cell, to `cleaned`. Every name in them gets the prefix.

    Args:
        sees_column: Whether the source's other values vote on how dates and numbers are written. If not, the model
            settles it.
        is_full_name: An SQL condition for the cells that hold a full name, of which the field takes a part.
    """
    steps = [*_preparation(field, sql, is_full_name), *STEPS_BY_KIND[field.kind](field, sql, sees_column)]
    names = {name: prefix + name for step in [{"typed": ""}, *steps] for name in step}
    return [{prefix + name: fill(expression, **names) for name, expression in step.items()} for step in steps]


def _preparation(field: Field, sql: Dialect, is_full_name: str) -> list[Step]:
    """The steps from `typed` to `folded`."""
    own_part = "$typed"
    if is_full_name:
        own_part = case({is_full_name: sql.rewrite("$typed", field.part_rules)}, "$typed")
    if field.transliterated:
        return [{"own_part": own_part}, {"folded": transliterated("$own_part", sql)}]
    return [{"folded": own_part}]


def _word_steps(field: Field, sql: Dialect, sees_column: bool) -> list[Step]:
    # `translate` turns the joiners into hyphens, and drops the apostrophes, for which it has no replacement.
    joined = f"translate($rewritten, {literal((JOINERS + APOSTROPHES).decode())}, '{'-' * len(JOINERS)}')"
    spaced = sql.rewrite(joined, [(f"[^{LETTERS}]{{2,}}|[^{LETTERS}-]", " ")])
    return [
        {"rewritten": sql.rewrite("$folded", field.means.cleaning.rules)},
        {"bare": f"trim(BOTH ' -' FROM {spaced})"},
        {"present": _unless_placeholder(sql, PLACEHOLDERS)},
        {"cleaned": _with_words_replaced("$present", field.means.cleaning.words, sql)},
    ]


def _with_words_replaced(text: str, table: Mapping[str, str], sql: Dialect) -> str:
    if not table:
        return text
    words_by_replacement: dict[str, list[str]] = {}
    for word, replacement in table.items():
        words_by_replacement.setdefault(literal(replacement) if replacement else "NULL", []).append(word)
    branches = {f"word IN ({literals(words)})": replacement for replacement, words in words_by_replacement.items()}
    replaced = sql.each("word", f"string_to_array({text}, ' ')", case(branches, "word"))
    return f"nullif({sql.joined(replaced, ' ')}, '')"


def _code_steps(field: Field, sql: Dialect, sees_column: bool) -> list[Step]:
    kept = "nullif(ltrim($present, '0'), '')" if field.means.cleaning.drops_zeros else "$present"
    sign = case({sql.matches("$rewritten", NEGATIVE): "'-'"}, "''")
    return [
        {"rewritten": sql.rewrite("$folded", [(FLOAT_TAIL, r"\1\2"), *field.means.cleaning.rules])},
        {"bare": squeezed("$rewritten", sql)},
        {"present": _unless_placeholder(sql, PLACEHOLDERS + CODE_PLACEHOLDERS)},
        {"cleaned": f"{sign} || {kept}"},
    ]


def _unless_placeholder(sql: Dialect, placeholders: tuple[str, ...]) -> str:
    is_listed = f"translate($bare, ' -', '') IN ({literals(('', *placeholders))})"
    is_not_applicable = sql.matches("$folded", NOT_APPLICABLE.replace(r"\pL\pN", LETTERS))
    return case({f"NOT ({is_listed} OR {is_not_applicable})": "$bare"})


def _number_steps(field: Field, sql: Dialect, sees_column: bool) -> list[Step]:
    # By how many the values that can only have a decimal comma outnumber those that can only have a decimal point.
    commas_lead = "0"
    if sees_column:
        count = "count(DISTINCT $trimmed) FILTER ({}) OVER (PARTITION BY source)"
        commas_lead = f"{count.format('$comma AND NOT $point')} - {count.format('$point AND NOT $comma')}"
    prefers_comma = "$commas_lead >= 0" if field.decimal == "," else "$commas_lead > 0"
    readings = {
        f"$comma AND ({prefers_comma} OR NOT $point)": "translate($trimmed, ',.'' ', '.')",
        "$point": "translate($trimmed, ','' ', '')",
    }
    return [
        {"trimmed": sql.rewrite("$folded", numbers.TRIMMINGS)},
        {"point": sql.matches("$trimmed", numbers.WITH_POINT), "comma": sql.matches("$trimmed", numbers.WITH_COMMA)},
        {"commas_lead": commas_lead},
        {"plain": case(readings)},
        {"amount": sql.double("$plain")},
        *_shortest_text(),
    ]


def _shortest_text() -> list[Step]:
    """From `amount` to `cleaned`. Engines agree with the library on a number's digits, but not on when to write an
    exponent, so their text is taken apart into digits and exponent, and written anew."""
    shown = "CAST(abs($amount) AS TEXT)"
    zeros = "length($figures) - length(ltrim($figures, '0'))"
    spellings = {
        "$amount = 0": "'0'",
        f"$exponent NOT BETWEEN {PLAIN_EXPONENTS}": "rtrim(left($digits, 1) || '.' || substr($digits, 2), '.')"
        " || CASE WHEN $exponent > 0 THEN 'e+' ELSE 'e' END || CAST($exponent AS TEXT)",
        "$exponent < 0": "'0.' || repeat('0', -1 - $exponent) || $digits",
        "$exponent >= 0": "rtrim(rpad($digits, $exponent + 1, '0') || '.' || substr($digits, $exponent + 2), '.')",
    }
    return [
        {"mantissa": f"split_part({shown}, 'e', 1)", "tens": f"CAST(split_part({shown} || 'e0', 'e', 2) AS INTEGER)"},
        {"figures": "replace($mantissa, '.', '')"},
        {
            "digits": "trim(BOTH '0' FROM $figures)",
            "exponent": f"CAST($tens + length(split_part($mantissa, '.', 1)) - 1 - ({zeros}) AS INTEGER)",
        },
        {"cleaned": f"CASE WHEN $amount < 0 THEN '-' ELSE '' END || {case(spellings)}"},
    ]


STEPS_BY_KIND: dict[str, Callable[[Field, Dialect, bool], list[Step]]] = {
    **dict.fromkeys(WORDS, _word_steps),
    "code": _code_steps,
    "number": _number_steps,
    "date": date_steps,
}
