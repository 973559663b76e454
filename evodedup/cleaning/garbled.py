"""Repairs mojibake: UTF-8 that some program read as Windows-1252 or Latin-1, giving `MÃ¼ller` for `Müller`.

A value is repaired only if all of it fits that pattern, which correct text hardly ever does.
"""

import pyarrow as pa

from evodedup.cleaning.fold import Mask, change_each, is_non_ascii, matches

# The bytes that Windows-1252 and Latin-1 decode differently, as a string of their Latin-1 characters.
WINDOWS_BYTES = "".join(chr(byte) for byte in range(0x80, 0xA0) if bytes([byte]).decode("cp1252", "ignore"))
WINDOWS_CHARACTERS = WINDOWS_BYTES.encode("latin-1").decode("cp1252")
_TO_LATIN_1 = str.maketrans(WINDOWS_CHARACTERS, WINDOWS_BYTES)

ASCII_TEXT = r"[\x{1}-\x{7f}]*"
_CONTINUATION_BYTE = rf"[\x{{80}}-\x{{bf}}{WINDOWS_CHARACTERS}]"
# Of two-byte sequences, match only Latin, Greek and Cyrillic letters. Others also occur in correct text: É® in NESCAFÉ®
_CHARACTER = f"[Â-ÅÎ-Ñ]{_CONTINUATION_BYTE}|[á-ìï]{_CONTINUATION_BYTE}{{2}}"
GARBLED = f"{ASCII_TEXT}(?:(?:{_CHARACTER}){ASCII_TEXT})+"


def restored(values: pa.StringArray) -> pa.StringArray:
    values = values.cast(pa.string())
    return change_each(is_garbled(values), values, lambda text: text.translate(_TO_LATIN_1).encode("latin-1").decode())


def is_garbled(values: pa.StringArray) -> Mask:
    found = is_non_ascii(values)
    if found.any():
        found[found] = matches(values.filter(found), GARBLED)
    return found
