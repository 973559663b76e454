"""Writing other scripts in Latin letters, for columns that hold both."""

import re
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask, change_where

OTHER_SCRIPTS = (range(0x370, 0x1E00), range(0x3040, 0x3100), range(0x4E00, 0xA000), range(0xAC00, 0xD7A4))
"""Greek to the scripts of South-East Asia, Japanese syllables, Chinese characters and Korean syllables."""
_LETTER = "[" + "".join(rf"\x{{{block.start:x}}}-\x{{{block.stop - 1:x}}}" for block in OTHER_SCRIPTS) + "]"


def mixes_scripts(folded: pa.StringArray) -> bool:
    """Whether some values are in Latin letters and some in others.

    Only then does it pay to transliterate, which loses information: many Chinese characters share a spelling.
    """
    is_ascii = as_mask(pc.string_is_ascii(folded))
    is_other = as_mask(pc.match_substring_regex(folded.filter(~is_ascii), f"{_LETTER}{{2}}"))
    return bool(is_other.any() and as_mask(pc.match_substring_regex(folded.filter(is_ascii), "[a-z]")).any())


@cache
def latin_spelling(letter: str) -> str:
    from anyascii import anyascii

    is_other = any(ord(letter) in block for block in OTHER_SCRIPTS)
    return re.sub("[^a-z0-9]", "", anyascii(letter).lower()) if is_other else letter


def transliterate(folded: pa.StringArray) -> pa.StringArray:
    def respell(values: pa.StringArray) -> pa.StringArray:
        texts = values.to_pylist()
        table = {ord(letter): latin_spelling(letter) for letter in set("".join(texts))}
        return pa.array([text.translate(table) for text in texts], pa.string())

    return change_where(~as_mask(pc.string_is_ascii(folded)), folded, respell)
