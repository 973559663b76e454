"""Transliterates other scripts into Latin letters."""

import re
from collections.abc import Sequence
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask, change_where, is_non_ascii

ALPHABETS = (range(0x370, 0x590),)
"""Greek, Cyrillic and Armenian. Transliterating them loses little, so `clean.loosened` always does it."""
OTHER_SCRIPTS = (range(0x590, 0x1E00), range(0x3040, 0x3100), range(0x4E00, 0xA000), range(0xAC00, 0xD7A4))
"""Hebrew, Arabic, the scripts of South and South-East Asia, Japanese kana, Chinese characters and Korean syllables.

Transliterating these makes different words alike: 王伟, 王薇 and 汪威 are all wangwei. So it is done only to compare
such a value with one in Latin letters."""


def any_letter_of(blocks: Sequence[range]) -> str:
    """A pattern for one character in these ranges of code points."""
    return "[" + "".join(rf"\x{{{block.start:x}}}-\x{{{block.stop - 1:x}}}" for block in blocks) + "]"


@cache
def latin_spelling(point: int) -> str:
    from anyascii import anyascii

    return re.sub("[^a-z0-9]", "", anyascii(chr(point)).lower())


def transliterate(folded: pa.StringArray, blocks: Sequence[range]) -> pa.StringArray:
    """Transliterates the letters in these blocks of Unicode. A value that would become empty stays as it is."""

    def respell(values: pa.StringArray) -> pa.StringArray:
        texts = values.to_pylist()
        points = map(ord, set("".join(texts)))
        table = {point: latin_spelling(point) for point in points if any(point in block for block in blocks)}
        return pa.array([text.translate(table) or text for text in texts], pa.string())

    if not is_non_ascii(folded).any():
        return folded
    return change_where(as_mask(pc.match_substring_regex(folded, any_letter_of(blocks))), folded, respell)
