"""Converting a file's bytes from any encoding to UTF-8."""

import codecs
import logging
import re
from contextlib import suppress

import pyarrow as pa

from evodedup.errors import InputError

log = logging.getLogger("evodedup")

# UTF-16 and ISO 2022 can also pass as valid UTF-8. A zero byte or an escape sequence near the start identifies them.
OTHER_ENCODING = re.compile(rb"\0|\x1b[$(]")
HEAD_BYTES = 4_096
# The share of non-ASCII lines that may be valid UTF-8 by chance in a file of another encoding.
# Two Chinese characters in GBK are valid UTF-8 about one time in thirty.
VALID_BY_CHANCE = 0.1


def as_utf8(data: bytes, name: str, encoding: str | None, first_line: int = 1) -> bytes:
    """`data` in UTF-8 without a byte order mark. `name` and `first_line` locate `data` in error messages."""
    encoding = encoding or detect_encoding(data, name)
    try:
        codec = codecs.lookup(encoding).name
        if codec in ("ascii", "cp1252", "utf-8") and data.isascii():
            return data
        text = data.decode(codec)
        if codec not in ("utf-8", "utf-8-sig"):
            log.info("%s: read as %s. If letters look wrong, name the right one with --encoding.", name, encoding)
            data = text.encode()
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(codec, "replace").count("\n") + first_line
        raise InputError(
            f"{name}, line {line}: the byte 0x{error.object[error.start]:02X} is not {encoding} text. "
            "Retype that character, or name the encoding of the whole file with --encoding."
        ) from None
    except (LookupError, UnicodeError):
        raise InputError(f"{name} cannot be read as {encoding!r}. Use an encoding such as utf-8 or cp1252.") from None
    return data.removeprefix(codecs.BOM_UTF8)


def detect_encoding(data: bytes, name: str) -> str:
    """UTF-8 if `data` is valid as that, and otherwise chardet's guess."""
    with suppress(UnicodeDecodeError):
        if not OTHER_ENCODING.search(data, 0, HEAD_BYTES) and (data.isascii() or data.decode()):
            return "UTF-8"
    import chardet

    found = chardet.detect(data, max_bytes=len(data), encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    if not found["encoding"]:
        raise InputError(f"{name} is not text. Give a CSV, .parquet or .xlsx file, or name its --encoding.")
    # One stray byte makes chardet rule out UTF-8, and its next guess would silently garble every other accent.
    return "UTF-8" if not found["encoding"].lower().startswith("utf") and _is_mostly_utf8(data) else found["encoding"]


def _is_mostly_utf8(data: bytes) -> bool:
    """Whether `data` is UTF-8 with a few stray bytes, or UTF-8 joined to a file of another encoding.

    Read as UTF-8, text of another encoding has far more invalid bytes than valid accents, and hardly any valid line.
    """
    valid = data.decode(errors="ignore")
    invalid_bytes = len(data) - len(valid.encode())
    valid_accents = len(valid) - len(valid.encode("ascii", "ignore"))
    accented = [line for line in data.splitlines() if not line.isascii()] if valid_accents else []
    valid_lines = sum(line.decode(errors="ignore").encode() == line for line in accented)
    return 0 < invalid_bytes <= valid_accents or valid_lines > VALID_BY_CHANCE * len(accented)


def line_at(text: str, position: int) -> str:
    """The line that holds a `position` of `text`, for a message: "line 12"."""
    number = text.count("\n", 0, position) + 1
    return f"line {number}"


def arrow_copy(data: bytes | memoryview) -> pa.Buffer:
    """A copy of `data` in Arrow's own memory, for a reader that uses threads.

    The process aborts if one of Arrow's threads releases Python's memory while Python is exiting.
    """
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer
