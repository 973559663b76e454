"""Text that some program read in the wrong encoding before it was saved again: `MÃ¼ller` for `Müller`.

Each byte of the UTF-8 then shows as a character of Windows-1252 or Latin-1. Such rows often stand beside sound ones.
A value is restored only if all of it fits that pattern, which sound text hardly ever does.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import utf8
from evodedup.cleaning.fold import Mask, as_mask, change_where, matches

_BYTE_SHOWN_AS = {bytes([byte]).decode("cp1252", "ignore"): chr(byte) for byte in range(0x80, 0xA0)}
_BYTE_SHOWN_AS.pop("")  # five bytes have no character in Windows-1252
WINDOWS_CHARACTERS, THEIR_BYTES = "".join(_BYTE_SHOWN_AS), "".join(_BYTE_SHOWN_AS.values())

_FOLLOWING_BYTE = rf"[\x{{80}}-\x{{bf}}{WINDOWS_CHARACTERS}]"
# Of two bytes, only Latin, Greek and Cyrillic letters. Other first bytes occur in sound text, such as NESCAFÉ®.
_CHARACTER = f"[Â-ÅÎ-Ñ]{_FOLLOWING_BYTE}|[á-ìï]{_FOLLOWING_BYTE}{{2}}"
_ASCII = r"[\x{1}-\x{7f}]*"
GARBLED = f"{_ASCII}(?:(?:{_CHARACTER}){_ASCII})+"


def restored(values: pa.StringArray) -> pa.StringArray:
    values = values.cast(pa.string())
    return change_where(is_garbled(values), values, _decoded)


def is_garbled(values: pa.StringArray) -> Mask:
    if utf8(values)[0].max(initial=0) < 0x80:
        return np.zeros(len(values), bool)
    suspects = ~as_mask(pc.string_is_ascii(values))
    suspects[suspects] = matches(values.filter(suspects), GARBLED)
    return suspects


def _decoded(values: pa.StringArray) -> pa.StringArray:
    as_bytes = str.maketrans(WINDOWS_CHARACTERS, THEIR_BYTES)
    return pa.array([text.translate(as_bytes).encode("latin-1").decode() for text in values.to_pylist()], pa.string())
