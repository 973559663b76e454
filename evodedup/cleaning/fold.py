"""Folding removes differences that carry no meaning: letter case, accents and most punctuation.

Regular expressions are slow, so only values with a character outside ASCII go through them. Any such character that
survives counts as a letter, which lets the other functions work on the UTF-8 bytes with numpy.
"""

import unicodedata
from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evodedup.arrays.hashing import utf8
from evodedup.knowledge.rules import CURRENCIES, Rules

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]

BEFORE_DECOMPOSING: Rules = (
    (r"[‘’‛ʹʻʼ′´™℠\p{Cf}]", ""),  # NFKD would turn the acute accent into a space, and the trade mark into "tm"
    ("([¼-¾⅐-⅞])", r" \1"),  # without the space, 1½ would become 11/2
)
# Accents, Hebrew and Arabic vowel points, the Arabic tatweel and variation selectors. Indic vowel marks must stay.
ACCENTS = r"[\x{300}-\x{36f}\x{591}-\x{5bd}\x{5bf}-\x{5c7}\x{640}\x{64b}-\x{65f}\x{670}\x{fe00}-\x{fe0f}]"
# Characters that Unicode does not decompose, but that people type either way.
RESPELLINGS = {
    **dict(zip("ßæœþ", ("ss", "ae", "oe", "th"), strict=True)),
    **dict(zip("øłđðħıς٫⁄", "olddhiσ./", strict=True)),
    **dict(zip("≤≥⩽⩾♯♭", ("<=", ">=", "<=", ">=", "#", "b"), strict=True)),
    **dict.fromkeys("‐‒–—−", "-"),
    # Arabic, Persian and Devanagari digits.
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},
}
SYMBOLS = rf"[^\x00-\x7f\pL\pM\pN{CURRENCIES}]"
APOSTROPHES = b"'`"
JOINERS = b"-/."


def fold(values: pa.StringArray) -> pa.StringArray:
    """Lowercases and strips accents. ASCII punctuation and currency signs stay, and other symbols become a space."""
    # The array is copied, because `ascii_lower` garbles a slice whose first string does not start its buffer.
    lowered = pc.ascii_lower(pa.concat_arrays([values])).cast(pa.string())  # pandas may supply large_string
    return change_where(is_non_ascii(lowered), lowered, _fold_unicode)


def words(folded: pa.StringArray) -> pa.StringArray:
    """Drops apostrophes. A single `-`, `/` or `.` within a word becomes a hyphen, and other punctuation a space."""
    data, offsets = utf8(folded)
    data, offsets = _drop(data, offsets, _any_of(data, APOSTROPHES))
    letter = is_letter(data)
    start = np.zeros(len(data) + 1, dtype=bool)
    start[offsets] = True
    follows_letter = np.roll(letter, 1) & ~start[:-1]
    precedes_letter = np.roll(letter, -1) & ~start[1:]
    hyphen = _any_of(data, JOINERS) & follows_letter & precedes_letter
    # This arithmetic is several times faster on bytes than np.where.
    data = data * letter + ~letter * np.uint8(ord(" ")) + hyphen * np.uint8(ord("-") - ord(" "))
    return pc.ascii_rtrim(pack(*_drop(data, offsets, ~(letter | follows_letter))), " ")


def squeeze(folded: pa.StringArray) -> pa.StringArray:
    """Keeps only the letters and digits."""
    data, offsets = utf8(folded)
    return pack(*_drop(data, offsets, ~is_letter(data)))


def change_where(chosen: Mask, values: pa.Array, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Applies a costly function of arrays to the chosen values only."""
    if not chosen.any():
        return values
    mask = pa.array(chosen)
    return pc.replace_with_mask(values, mask, change(values.filter(mask)))


def change_each(chosen: Mask, values: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """Applies a Python function to each of the chosen values."""
    return change_where(chosen, values, lambda some: pa.array(map(change, some.to_numpy(False)), values.type))


def apply_rules(values: pa.StringArray, rules: Rules) -> pa.StringArray:
    for pattern, replacement in rules:
        values = pc.replace_substring_regex(values, pattern, replacement)
    return values


def among(values: pa.StringArray, table: tuple[str, ...]) -> Mask:
    return as_mask(pc.is_in(values, pa.array(table)))


def matches(values: pa.StringArray, pattern: str) -> Mask:
    """Whether each whole value matches the pattern."""
    if not len(values):  # compiling a pattern may take milliseconds
        return np.zeros(0, bool)
    return as_mask(pc.match_substring_regex(values, f"^(?:{pattern})$"))


def is_non_ascii(values: pa.StringArray) -> Mask:
    if utf8(values)[0].max(initial=0) < 0x80:  # fast path: most columns are all ASCII
        return np.zeros(len(values), bool)
    return ~as_mask(pc.string_is_ascii(values))


def is_letter(data: Bytes) -> Mask:
    """Flags letters, digits and non-ASCII bytes. Unsigned bytes wrap around, so one comparison tests a range."""
    return ((data | 0x20) - ord("a") < 26) | (data - ord("0") < 10) | (data >= 0x80)


def as_mask(flags: pa.BooleanArray) -> Mask:
    return flags.to_numpy(zero_copy_only=False)


def pack(data: Bytes | bytes, offsets: np.ndarray) -> pa.StringArray:
    """Builds a string array from its UTF-8 bytes and offsets. This is the inverse of `utf8`."""
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data))


def _drop(data: Bytes, offsets: np.ndarray, unwanted: Mask) -> tuple[Bytes, np.ndarray]:
    if not unwanted.any():
        return data, offsets
    return data[~unwanted], offsets - np.searchsorted(np.flatnonzero(unwanted), offsets)


def _any_of(data: Bytes, characters: bytes) -> Mask:
    found = data == characters[0]
    for character in characters[1:]:
        found |= data == character
    return found


def _fold_unicode(values: pa.StringArray) -> pa.StringArray:
    values = pc.utf8_normalize(apply_rules(values, BEFORE_DECOMPOSING), "NFKD")
    values = pc.replace_substring_regex(pc.utf8_lower(values), ACCENTS, "")
    text = utf8(values)[0].tobytes().decode()
    for old, new in RESPELLINGS.items():
        if old in text:
            values = pc.replace_substring(values, old, new)
    values = pc.replace_substring_regex(values, SYMBOLS, " ")
    # Recompose Korean syllables and the like in Python, since Arrow's NFC leaves them decomposed before Arrow 26.
    return change_each(is_non_ascii(values), values, partial(unicodedata.normalize, "NFC"))
