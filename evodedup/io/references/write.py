"""Writing references for a reference manager: either unchanged, or converted to RIS with all their fields."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from evodedup.io.formats import REFERENCES
from evodedup.io.references.reference import Reference
from evodedup.io.source import Source

BIBTEX_KEY = re.compile(r"@(?:[^{(%]|%.*)*+[{(]\s*([^,\n]*?)\s*(?=[,\n]|[})]\Z)")


def reference_texts(sources: Sequence[Source], chosen: np.ndarray, suffix: str) -> Iterator[bytes]:
    """Yields the text of each chosen reference. `chosen` is a mask over the rows of all the sources, in order.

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
    """Yields each file's definitions, then its entries. Repeated keys get a number, since BibTeX skips duplicates."""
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
