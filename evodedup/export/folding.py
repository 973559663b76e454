"""Folding as SQL. Engines differ in their Unicode, so the export lists what the library does to each letter."""

import sys
from functools import cache
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask, fold
from evodedup.export.dialect import Dialect, literal

SEPARATOR = "A"  # no folded text holds a capital
SURROGATES = range(0xD800, 0xE000)
UNASSIGNED = range(0x40000, 0xE0000), range(0xF0000, sys.maxunicode + 1)  # or private: spaces, and slow to ask about


def folded(text: str, dialect: Dialect) -> str:
    dropped, spaced, letters, spellings = _alphabet()
    lowered = f"translate({text}, '{ascii_uppercase}', '{ascii_lowercase}')"
    kept = dialect.characters(dialect.rewrite(lowered, [(dropped, ""), (spaced, " ")]))
    spelling = f"(string_to_array(\n{literal(spellings)}, '{SEPARATOR}'))[strpos(\n{literal(letters)}, letter)]"
    respelled = dialect.compose(dialect.each("letter", kept, f"coalesce({spelling}, letter)"))
    is_ascii = dialect.matches(text, r"[\x{1}-\x{7f}]*")
    return f"CASE WHEN {is_ascii} THEN {lowered} ELSE {respelled} END"


@cache
def _alphabet() -> tuple[str, str, str, str]:
    """Patterns for the characters that are dropped and that become a space; the others that change, and into what."""
    is_asked = np.ones(sys.maxunicode + 1, bool)
    for skipped in (range(0x80), SURROGATES, *UNASSIGNED):
        is_asked[skipped.start : skipped.stop] = False
    points = np.flatnonzero(is_asked)
    before = pa.array(map(chr, points.tolist()), pa.string())
    after = fold(before)
    is_dropped, is_spaced = (as_mask(pc.equal(after, result)) for result in ("", " "))
    changes = ~(is_dropped | is_spaced | as_mask(pc.equal(after, before)))
    spaced = np.sort(np.concatenate([points[is_spaced], *(np.arange(span.start, span.stop) for span in UNASSIGNED)]))
    letters, spellings = before.filter(changes).to_pylist(), after.filter(changes).to_pylist()
    return _any_of(points[is_dropped]), _any_of(spaced), "".join(letters), SEPARATOR.join(spellings)


def _any_of(points: np.ndarray) -> str:
    runs = np.split(points, np.flatnonzero(np.diff(points) > 1) + 1)
    return "[" + "".join(rf"\x{{{run[0]:x}}}" + rf"-\x{{{run[-1]:x}}}" * (len(run) > 1) for run in runs) + "]"
