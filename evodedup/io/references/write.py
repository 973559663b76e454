"""Writing references for a reference manager: as they came, or as RIS with every field."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from evodedup.io.formats import REFERENCES
from evodedup.io.references.reference import Reference
from evodedup.io.source import Source

BIBTEX_KEY = re.compile(r"@(?:[^{(%]|%.*)*+[{(]\s*([^,\n]*?)\s*(?=[,\n]|[})]\Z)")


def reference_texts(sources: Sequence[Source], chosen: np.ndarray, suffix: str) -> Iterator[bytes]:
    """The text of each reference that the mask `chosen` marks, counting through all the sources.

    The format is the one that the output's `suffix` names, or else that of the input, or RIS if the input is mixed.
    """
    formats = {source.references[0].format for source in sources}
    wanted = REFERENCES.get(suffix, formats.pop() if len(formats) == 1 else "RIS")
    references = list(compress((reference for source in sources for reference in source.references), chosen))
    if wanted == "BibTeX":
        texts = _bibtex_blocks(references)
    else:
        texts = (reference.text if reference.format == wanted else _as_ris(reference) for reference in references)
    return (f"{text}\n\n".encode() for text in texts)


def _as_ris(reference: Reference) -> str:
    lines = []
    for tag, value in reference.ris_fields():
        if tag == "SP" and (pages := re.fullmatch(r"(\w+)-(\w+)", value)):
            lines += [f"SP  - {pages[1]}", f"EP  - {pages[2]}"]
        else:
            lines.append(f"{tag}  - {value}")
    return "\n".join([*lines, "ER  - "])


def _bibtex_blocks(references: Sequence[Reference]) -> Iterator[str]:
    """Each file's definitions and then its entries. A repeated key gets a number, or BibTeX would skip the entry."""
    keys = [BIBTEX_KEY.match(reference.text) for reference in references]
    taken = {key[1].lower() for key in keys if key}
    numbers: dict[str, int] = {}  # by lower-case key, the last suffix number used
    definitions = ""
    for reference, key in zip(references, keys, strict=True):
        if reference.definitions and reference.definitions != definitions:
            definitions = reference.definitions
            yield definitions
        assert key  # the reader has refused entries of any other form
        name = key[1]
        number = numbers.get(name.lower(), 0) + 1
        while number > 1 and (name := f"{key[1]}-{number}").lower() in taken:
            number += 1
        numbers[key[1].lower()] = number
        yield reference.text[: key.start(1)] + name + reference.text[key.end(1) :]
