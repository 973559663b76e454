"""A file's bytes, in whatever encoding, as UTF-8."""

import codecs
import logging
import re

import pyarrow as pa

from evodedup.errors import InputError

log = logging.getLogger("evodedup")

# Bytes of a pure ASCII file that chardet gets. They are enough to recognise UTF-16 without a byte order mark.
ASCII_SAMPLE = 4_096
# Without one of these, ASCII bytes are ASCII text. UTF-16 has zeros, and ISO 2022 has escapes.
CONTROL = re.compile(rb"[^\t\n\r -~]")
# The share of non-ASCII lines that may be valid UTF-8 in a file of another encoding.
# Two Chinese characters in GBK are valid UTF-8 about one time in thirty.
VALID_BY_CHANCE = 0.1


def as_utf8(data: bytes, name: str, encoding: str | None, first_line: int = 1) -> bytes:
    """The same text in UTF-8 without a byte order mark. Bytes that are so already are not copied."""
    plain = data.isascii()
    if plain and not encoding and not CONTROL.search(data, 0, ASCII_SAMPLE):  # chardet takes long to load
        return data
    encoding = encoding or detect_encoding(data, name)
    try:
        codec = codecs.lookup(encoding).name
        if plain and codec in ("ascii", "cp1252", "utf-8"):
            return data
        text = data.decode(codec)
        if codec not in ("utf-8", "utf-8-sig"):
            log.info("%s: read as %s. If letters look wrong, name the right one with --encoding.", name, encoding)
            data = text.encode()
    except UnicodeDecodeError as error:
        line = data[: error.start].decode(codec, "replace").count("\n") + first_line
        raise InputError(
            f"{name}, line {line}: this is not {encoding} text. Name the encoding with --encoding, or save it as UTF-8."
        ) from None
    except (LookupError, UnicodeError):
        raise InputError(f"{name} cannot be read as {encoding!r}. Use an encoding such as utf-8 or cp1252.") from None
    return data.removeprefix(codecs.BOM_UTF8)


def detect_encoding(data: bytes, name: str) -> str:
    import chardet

    data = data[:ASCII_SAMPLE] if data.isascii() else data
    found = chardet.detect(data, max_bytes=len(data), encoding_era=chardet.EncodingEra.MODERN_WEB, prefer_superset=True)
    if not found["encoding"]:
        raise InputError(f"{name} is not text. Give a CSV, .parquet or .xlsx file, or name its --encoding.")
    if not found["encoding"].lower().startswith(("utf", "ascii")):
        _refuse_damaged_utf8(data, name)
    return found["encoding"]


def _refuse_damaged_utf8(data: bytes, name: str) -> None:
    """One stray byte makes chardet rule out UTF-8, and whatever it names instead garbles every other accent.

    Text that really is in another encoding has far more bytes that are invalid as UTF-8 than valid characters, and
    hardly any line whose accents are all valid. Two files that were joined have many such lines.
    """
    valid = data.decode(errors="ignore")
    invalid_bytes = len(data) - len(valid.encode())
    valid_accents = len(valid) - len(valid.encode("ascii", "ignore"))
    if not valid_accents:
        return
    accented = [line for line in data.splitlines() if not line.isascii()]
    valid_lines = sum(line.decode(errors="ignore").encode() == line for line in accented)
    if invalid_bytes <= valid_accents or valid_lines > VALID_BY_CHANCE * len(accented):
        try:
            data.decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(
                f"{name}, line {line}: the byte 0x{data[error.start]:02X} is not UTF-8, though other text in the file "
                "is. Retype that character, or name the encoding of the whole file with --encoding."
            ) from None


def arrow_copy(data: bytes | memoryview) -> pa.Buffer:
    """`data` in Arrow's own memory, for a reader that uses threads.

    Such a thread may be the last to let go of its input. If that is Python's memory and Python is exiting by then, the
    process aborts.
    """
    buffer = pa.allocate_buffer(len(data))
    memoryview(buffer).cast("B")[:] = data
    return buffer
