"""Writing other scripts in Latin letters."""

import re
from collections.abc import Sequence
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import utf8
from evodedup.cleaning.fold import as_mask, change_where

ALPHABETS = (range(0x370, 0x590),)
"""Greek, Cyrillic and Armenian. Their letters mostly have one of their own in Latin, so the loose form is in Latin."""
OTHER_SCRIPTS = (range(0x590, 0x1E00), range(0x3040, 0x3100), range(0x4E00, 0xA000), range(0xAC00, 0xD7A4))
"""Hebrew and Arabic to the scripts of South-East Asia, Japanese syllables, Chinese characters and Korean syllables.

Transliterating these makes different words alike: 王伟, 王薇 and 汪威 are all wangwei. So it is done only to compare
such a value with one in Latin letters."""


def any_letter_of(blocks: Sequence[range]) -> str:
    return "[" + "".join(rf"\x{{{block.start:x}}}-\x{{{block.stop - 1:x}}}" for block in blocks) + "]"


@cache
def latin_spelling(point: int) -> str:
    from anyascii import anyascii

    return re.sub("[^a-z0-9]", "", anyascii(chr(point)).lower())


def transliterate(folded: pa.StringArray, blocks: Sequence[range]) -> pa.StringArray:
    """Writes the letters of some blocks of Unicode in Latin. A value of which nothing would be left stays as it is."""

    def respell(values: pa.StringArray) -> pa.StringArray:
        texts = values.to_pylist()
        points = map(ord, set("".join(texts)))
        table = {point: latin_spelling(point) for point in points if any(point in block for block in blocks)}
        return pa.array([text.translate(table) or text for text in texts], pa.string())

    if utf8(folded)[0].max(initial=0) < 0x80:
        return folded
    return change_where(as_mask(pc.match_substring_regex(folded, any_letter_of(blocks))), folded, respell)
