"""Case and accent folding in SQL. Engines' Unicode tables differ, so an export lists each letter's replacement."""

import sys
from collections.abc import Sequence
from functools import cache
from string import ascii_lowercase, ascii_uppercase

import numpy as np
import pyarrow as pa

from evodedup.cleaning.fold import fold
from evodedup.cleaning.garbled import ASCII_TEXT, GARBLED, WINDOWS_BYTES, WINDOWS_CHARACTERS
from evodedup.cleaning.scripts import any_letter_of, latin_spelling
from evodedup.export.dialect import Dialect, case, literal

SEPARATOR = "A"  # a safe delimiter, since folded text has no capital letters
ASSIGNED = range(0x80, 0xD800), range(0xE000, 0x40000), range(0xE0000, 0xF0000)  # non-ASCII, non-surrogate code points
UNASSIGNED = range(0x40000, 0xE0000), range(0xF0000, sys.maxunicode + 1)  # unassigned or private use; folded to a space


def restored(text: str, dialect: Dialect) -> str:
    """The SQL counterpart of `garbled.restored`."""
    control_characters = " || ".join(f"chr({ord(byte)})" for byte in WINDOWS_BYTES)
    as_bytes = f"translate({text}, {literal(WINDOWS_CHARACTERS)}, {control_characters})"
    digits = dialect.map_pieces(as_bytes, "lpad(to_hex(ascii(piece)), 2, '0')")
    return case({dialect.matches(text, GARBLED): dialect.from_hex(digits)}, text)


def folded(text: str, dialect: Dialect) -> str:
    changes = _folded_characters()
    dropped, spaced = (_runs([ord(old) for old in changes if changes[old] == new]) for new in ("", " "))
    respelled = {old: new for old, new in changes.items() if new not in ("", " ")}
    lowered = f"translate({text}, '{ascii_uppercase}', '{ascii_lowercase}')"
    kept = dialect.rewrite(lowered, [(any_letter_of(dropped), ""), (any_letter_of([*spaced, *UNASSIGNED]), " ")])
    spelling = f"{_array(list(respelled.values()))}[strpos(\n{literal(''.join(respelled))}, piece)]"
    result = dialect.nfc(dialect.map_pieces(kept, f"coalesce({spelling}, piece)"))
    return case({dialect.matches(text, ASCII_TEXT): lowered}, result)


def transliterated(text: str, blocks: Sequence[range], dialect: Dialect) -> str:
    """The SQL counterpart of `scripts.transliterate`. Each block has an array of spellings, indexed by code point."""
    branches = {}
    for block in blocks:
        spelling = f"{_array([latin_spelling(point) for point in block])}[ascii(piece) - {block[0]} + 1]"
        branches[f"ascii(piece) BETWEEN {block[0]} AND {block[-1]}"] = spelling
    respelled = dialect.map_pieces(text, case(branches, "piece"))
    return case({dialect.matches(text, ASCII_TEXT): text}, f"coalesce(nullif({respelled}, ''), {text})")


def _array(texts: Sequence[str]) -> str:
    return f"(string_to_array(\n{literal(SEPARATOR.join(texts))}, '{SEPARATOR}'))"


@cache
def _folded_characters() -> dict[str, str]:
    """Each character outside ASCII that folding changes, with what it becomes."""
    characters = [chr(point) for block in ASSIGNED for point in block]
    return {old: new for old, new in zip(characters, fold(pa.array(characters)).to_pylist(), strict=True) if old != new}


def _runs(points: Sequence[int]) -> list[range]:
    """Sorted code points as ranges of consecutive ones."""
    return [range(run[0], run[-1] + 1) for run in np.split(points, np.flatnonzero(np.diff(points) > 1) + 1)]
