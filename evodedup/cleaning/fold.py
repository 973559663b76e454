"""Fold away differences of spelling that carry no meaning: case, accents, punctuation.

Arrow's regular expressions cost hundreds of nanoseconds a value, so only values with a character outside ASCII meet
them. Whatever they leave outside ASCII counts as a letter, and the remaining rules run as masks over the UTF-8 bytes.
"""

import unicodedata
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evodedup.arrays.hashing import utf8
from evodedup.knowledge.rules import CURRENCIES

Bytes = NDArray[np.uint8]
Mask = NDArray[np.bool_]
Offsets = NDArray[np.int64]

# These go first, since decomposing would turn the acute accent into a space and the trade mark into "tm".
UNSPOKEN = r"[‘’‛ʹʻʼ′´™℠\p{Cf}]"
# Accents, Hebrew and Arabic vowel points, Arabic stretching, glyph variants. Other marks (Indic vowels) spell the word.
ACCENTS = r"[\x{300}-\x{36f}\x{591}-\x{5bd}\x{5bf}-\x{5c7}\x{640}\x{64b}-\x{65f}\x{670}\x{fe00}-\x{fe0f}]"
# What Unicode does not decompose, but people type either way.
RESPELLINGS = {
    **dict(zip("ßæœþ", ("ss", "ae", "oe", "th"), strict=True)),
    **dict(zip("øłđðħıς٫⁄", "olddhiσ./", strict=True)),
    **dict(zip("≤≥⩽⩾♯♭", ("<=", ">=", "<=", ">=", "#", "b"), strict=True)),
    **dict.fromkeys("‐‒–—−", "-"),
    **{chr(zero + digit): str(digit) for zero in (0x660, 0x6F0, 0x966) for digit in range(10)},  # Arabic to Hindi
}
SYMBOLS = rf"[^\x00-\x7f\pL\pM\pN{CURRENCIES}]"
FRACTION = "([¼-¾⅐-⅞])"  # set apart, or 1½ would become 11/2
APOSTROPHES = b"'`"
JOINERS = b"-/."


def fold(values: pa.StringArray) -> pa.StringArray:
    """Lower case without accents. ASCII punctuation and currency signs stay, and other symbols become a space."""
    # Copied, since `ascii_lower` garbles an array whose first string does not start its buffer, as after a slice.
    lowered = pc.ascii_lower(pa.concat_arrays([values])).cast(pa.string())  # pandas hands over 64-bit offsets
    if utf8(lowered)[0].max(initial=0) < 0x80:
        return lowered
    return change_where(~as_mask(pc.string_is_ascii(lowered)), lowered, _fold_unicode)


def words(folded: pa.StringArray) -> pa.StringArray:
    """Words with one space between them. A lone joiner inside a word becomes a hyphen."""
    data, offsets = utf8(folded)
    data, offsets = _drop(data, offsets, _any_of(data, APOSTROPHES))
    letter = is_letter(data)
    start = np.zeros(len(data) + 1, dtype=bool)
    start[offsets] = True
    follows_letter = np.roll(letter, 1) & ~start[:-1]
    precedes_letter = np.roll(letter, -1) & ~start[1:]
    hyphen = _any_of(data, JOINERS) & follows_letter & precedes_letter
    # Arithmetic, as np.where is several times slower on bytes.
    data = data * letter + ~letter * np.uint8(ord(" ")) + hyphen * np.uint8(ord("-") - ord(" "))
    return pc.ascii_rtrim(pack(*_drop(data, offsets, ~(letter | follows_letter))), " ")


def squeeze(folded: pa.StringArray) -> pa.StringArray:
    """Only the letters and digits."""
    data, offsets = utf8(folded)
    return pack(*_drop(data, offsets, ~is_letter(data)))


def change_where(
    chosen: Mask, values: pa.StringArray, change: Callable[[pa.StringArray], pa.StringArray]
) -> pa.StringArray:
    """Pass only the chosen values through a costly change."""
    if not chosen.any():
        return values
    mask = pa.array(chosen)
    return pc.replace_with_mask(values, mask, change(values.filter(mask)))


def rewriter(rules: Iterable[tuple[str, str]]) -> Callable[[pa.StringArray], pa.StringArray]:
    """The change that replaces each pattern in turn."""

    def rewrite(values: pa.StringArray) -> pa.StringArray:
        for pattern, replacement in rules:
            values = pc.replace_substring_regex(values, pattern, replacement)
        return values

    return rewrite


def among(values: pa.StringArray, table: tuple[str, ...]) -> Mask:
    return as_mask(pc.is_in(values, pa.array(table)))


def matches(values: pa.StringArray, pattern: str) -> Mask:
    """Which values match the pattern from start to end."""
    if not len(values):  # compiling a pattern may take milliseconds
        return np.zeros(0, bool)
    return as_mask(pc.match_substring_regex(values, f"^(?:{pattern})$"))


def as_mask(flags: pa.BooleanArray) -> Mask:
    return flags.to_numpy(zero_copy_only=False)


def pack(data: Bytes | bytes, offsets: Offsets) -> pa.StringArray:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(data))


def _drop(data: Bytes, offsets: Offsets, unwanted: Mask) -> tuple[Bytes, Offsets]:
    if not unwanted.any():
        return data, offsets
    return data[~unwanted], offsets - np.searchsorted(np.flatnonzero(unwanted), offsets)


def _any_of(data: Bytes, characters: bytes) -> Mask:
    found = data == characters[0]
    for character in characters[1:]:
        found |= data == character
    return found


def is_letter(data: Bytes) -> Mask:
    """Letters of either case, and digits. Bytes wrap round, so one comparison tests a range."""
    return ((data | 0x20) - ord("a") < 26) | (data - ord("0") < 10) | (data >= 0x80)


def _fold_unicode(values: pa.StringArray) -> pa.StringArray:
    values = pc.utf8_normalize(rewriter([(UNSPOKEN, ""), (FRACTION, r" \1")])(values), "NFKD")
    values = pc.replace_substring_regex(pc.utf8_lower(values), ACCENTS, "")
    text = utf8(values)[0].tobytes().decode()
    for old, new in RESPELLINGS.items():
        if old in text:
            values = pc.replace_substring(values, old, new)
    values = pc.replace_substring_regex(values, SYMBOLS, " ")
    return change_where(~as_mask(pc.string_is_ascii(values)), values, _composed)


def _composed(values: pa.StringArray) -> pa.StringArray:
    """Puts Korean syllables and the like together again. Arrow's own NFC leaves them apart before release 26."""
    texts = values.to_numpy(zero_copy_only=False)
    return pa.array([unicodedata.normalize("NFC", text) for text in texts], pa.string())
