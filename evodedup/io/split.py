"""Writing some of the input records to one file and the rest to another, as they came."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evodedup.errors import InputError
from evodedup.io.annotate import annotated
from evodedup.io.atomic import StrPath, outputs
from evodedup.io.formats import NESTED, TABLE_SUFFIXES, suffix
from evodedup.io.references.write import check_reference_output, write_references, writes_references
from evodedup.io.source import Pieces, Source
from evodedup.io.write import opened, write_table, write_text


def check_formats(sources: Sequence[Source], paths: Sequence[StrPath]) -> None:
    """Refuse sources that cannot be written to one file, and output `paths` that are named like another format."""
    for path in paths:
        check_reference_output(sources, path)
    first, *others = (source.document.format if source.document else "a table" for source in sources)
    for source, own in zip(sources[1:], others, strict=True):
        if own != first:
            raise InputError(f"{sources[0].name} is {first}, but {source.name} is {own}. Give files of one format.")
    for path in map(str, paths):
        named = "a table" if suffix(path) in TABLE_SUFFIXES else NESTED.get(suffix(path), first)
        if named != first and (named, first) != ("JSON", "JSON Lines"):  # JSON Lines are often named .json
            raise InputError(f"The output {path} is named like {named}, but will be {first}. Change its suffix.")


def write_split(
    sources: Sequence[Source], chosen: np.ndarray, path: StrPath | None, path_of_rest: StrPath | None
) -> None:
    """Write the rows that `chosen` marks to `path`, and the others to `path_of_rest`. Either may be None.

    Rows are counted through all the sources, which must have passed `check_formats`.
    """
    documents = [source.document.pieces() for source in sources if source.document]
    wanted = {name: rows for name, rows in ((path, chosen), (path_of_rest, ~chosen)) if name}
    with outputs(*wanted) as places:
        for place, rows in zip(places, wanted.values(), strict=True):
            if writes_references(sources, place):
                write_references(sources, rows, place)
            elif documents:
                _write_pieces(documents, rows, place)
            else:
                write_table(annotated(sources, {}).filter(rows), place, sources[0].dialect)


def _write_pieces(documents: Sequence[Pieces], chosen: np.ndarray, path: Path) -> None:
    """The chosen records, within the root element or array of the first file."""
    *before, end = documents[0].around
    records = [record for document in documents for record in document.records]
    before += [b""] * (len(records) - len(before))  # the records of the other files follow the first file's last
    with opened(path) as file:
        joiner = b""
        for gap, record, is_chosen in zip(before, records, chosen, strict=True):
            if is_chosen:
                write_text(file, gap + joiner + record)
                joiner = documents[0].joiner
            else:
                write_text(file, gap.rstrip())  # a comment stays, but the indentation of the record goes
        write_text(file, end)
