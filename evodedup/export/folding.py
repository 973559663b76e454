"""Folding as SQL. Engines differ in their Unicode, so the export lists what the library does to each letter."""

import sys
from collections.abc import Sequence
from functools import cache
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask, fold
from evodedup.cleaning.garbled import GARBLED, THEIR_BYTES, WINDOWS_CHARACTERS
from evodedup.cleaning.scripts import latin_spelling
from evodedup.export.dialect import Dialect, case, literal

ASCII_ONLY = r"[\x{1}-\x{7f}]*"
SEPARATOR = "A"  # no folded text holds a capital
SURROGATES = range(0xD800, 0xE000)
# Unassigned and private code points all fold to a space. They are too many to ask the library about.
UNASSIGNED = range(0x40000, 0xE0000), range(0xF0000, sys.maxunicode + 1)


def restored(text: str, dialect: Dialect) -> str:
    """Garbled text as it was meant."""
    their_bytes = " || ".join(f"chr({ord(byte)})" for byte in THEIR_BYTES)  # control characters are not written out
    as_bytes = dialect.characters(f"translate({text}, {literal(WINDOWS_CHARACTERS)}, {their_bytes})")
    digits = dialect.joined(dialect.each("byte", as_bytes, "lpad(to_hex(ascii(byte)), 2, '0')"))
    return case({dialect.matches(text, GARBLED): dialect.decoded(digits)}, text)


def folded(text: str, dialect: Dialect) -> str:
    dropped, spaced, letters, spellings = _alphabet()
    lowered = f"translate({text}, '{ascii_uppercase}', '{ascii_lowercase}')"
    kept = dialect.characters(dialect.rewrite(lowered, [(dropped, ""), (spaced, " ")]))
    spelling = f"(string_to_array(\n{literal(spellings)}, '{SEPARATOR}'))[strpos(\n{literal(letters)}, letter)]"
    respelled = dialect.joined(dialect.each("letter", kept, f"coalesce({spelling}, letter)"))
    return case({dialect.matches(text, ASCII_ONLY): lowered}, dialect.composed(respelled))


def transliterated(text: str, blocks: Sequence[range], dialect: Dialect) -> str:
    """In Latin letters. Each block of Unicode gets a list of spellings, in the order of its code points."""
    branches = {}
    for block in blocks:
        spellings = literal(SEPARATOR.join(map(latin_spelling, block)))
        is_in_block = f"ascii(letter) BETWEEN {block[0]} AND {block[-1]}"
        branches[is_in_block] = f"(string_to_array(\n{spellings}, '{SEPARATOR}'))[ascii(letter) - {block[0]} + 1]"
    respelled = dialect.joined(dialect.each("letter", dialect.characters(text), case(branches, "letter")))
    return case({dialect.matches(text, ASCII_ONLY): text}, f"coalesce(nullif({respelled}, ''), {text})")


@cache
def _alphabet() -> tuple[str, str, str, str]:
    """Patterns for the characters that are dropped and that become a space; the others that change, and into what."""
    is_asked = np.ones(sys.maxunicode + 1, bool)
    for skipped in (range(0x80), SURROGATES, *UNASSIGNED):
        is_asked[skipped.start : skipped.stop] = False
    points = np.flatnonzero(is_asked)
    before = pa.array(map(chr, points.tolist()), pa.string())
    after = fold(before)
    is_dropped = as_mask(pc.equal(after, ""))
    is_spaced = as_mask(pc.equal(after, " "))
    changes = ~(is_dropped | is_spaced | as_mask(pc.equal(after, before)))
    spaced = np.sort(np.concatenate([points[is_spaced], *(np.arange(span.start, span.stop) for span in UNASSIGNED)]))
    letters = "".join(before.filter(changes).to_pylist())
    spellings = SEPARATOR.join(after.filter(changes).to_pylist())
    return _any_of(points[is_dropped]), _any_of(spaced), letters, spellings


def _any_of(points: np.ndarray) -> str:
    """A pattern for any of the sorted code points, with a range for each run of them."""
    ranges = []
    for run in np.split(points, np.flatnonzero(np.diff(points) > 1) + 1):
        first, last = rf"\x{{{run[0]:x}}}", rf"\x{{{run[-1]:x}}}"
        ranges.append(first if first == last else f"{first}-{last}")
    return f"[{''.join(ranges)}]"
