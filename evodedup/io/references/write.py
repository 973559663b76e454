"""Writing references for a reference manager: as they came, or as RIS with every field."""

import re
from collections.abc import Iterator, Sequence
from itertools import compress

import numpy as np

from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, typed_name
from evodedup.io.formats import REFERENCES, TABLE_SUFFIXES, suffix
from evodedup.io.references.reference import Reference
from evodedup.io.source import Source
from evodedup.io.write import opened, write_text

BIBTEX_KEY = re.compile(r"@(?:[^{(%]|%.*)*+[{(]\s*([^,\n]*?)\s*(?=[,\n]|[})]\Z)")


def writes_references(sources: Sequence[Source], path: StrPath) -> bool:
    """References are written as references, unless the output is named like a table."""
    return all(source.references for source in sources) and suffix(typed_name(path)) not in TABLE_SUFFIXES


def check_reference_output(sources: Sequence[Source], path: StrPath) -> None:
    """Refuses a suffix that names a format of references which the sources cannot be written in."""
    name = typed_name(path)
    named = REFERENCES.get(suffix(name))
    for source in sources if named else ():
        if not source.references:
            raise InputError(f"The output {name} is named like {named}, but {source.name} is no file of references.")
        own = source.references[0].format
        if named not in ("RIS", own):
            raise InputError(f"The output {name} is named like {named}, but {source.name} is {own}. Name it .ris.")


def write_references(sources: Sequence[Source], chosen: np.ndarray, path: StrPath) -> None:
    """`chosen` marks rows, counting through all sources.

    The format is the one that the suffix names. Else it is that of the input, or RIS if the input is mixed.
    """
    formats = {source.references[0].format for source in sources}
    wanted = REFERENCES.get(suffix(typed_name(path)), formats.pop() if len(formats) == 1 else "RIS")
    references = list(compress((reference for source in sources for reference in source.references), chosen))
    if wanted == "BibTeX":
        texts = _bibtex_blocks(references)
    else:
        texts = (reference.text if reference.format == wanted else _as_ris(reference) for reference in references)
    with opened(path) as file:
        for text in texts:
            write_text(file, f"{text}\n\n".encode())


def _as_ris(reference: Reference) -> str:
    lines = []
    for tag, value in reference.ris_fields():
        if tag == "SP" and (pages := re.fullmatch(r"(\w+)-(\w+)", value)):
            lines += [f"SP  - {pages[1]}", f"EP  - {pages[2]}"]
        else:
            lines.append(f"{tag}  - {value}")
    return "\n".join([*lines, "ER  - "])


def _bibtex_blocks(references: Sequence[Reference]) -> Iterator[str]:
    """The entries, each file's after its definitions. A repeated key gets a number, or BibTeX would skip the entry."""
    keys = [BIBTEX_KEY.match(reference.text) for reference in references]
    taken = {key[1].lower() for key in keys if key}
    numbers: dict[str, int] = {}  # the last number given to each key, in lower case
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
