"""Writing some of the input records to one file and the rest to another, in the input's own format."""

from collections.abc import Iterator, Sequence

import numpy as np

from evodedup.errors import InputError
from evodedup.io.annotate import annotated
from evodedup.io.atomic import StrPath, outputs
from evodedup.io.formats import NESTED, REFERENCES, TABLE_SUFFIXES, suffix
from evodedup.io.references.write import reference_texts
from evodedup.io.source import Pieces, Source
from evodedup.io.write import opened, write_table, write_text


def check_formats(sources: Sequence[Source], paths: Sequence[StrPath]) -> None:
    """Raises if the sources' formats cannot share one output file, or if a suffix in `paths` names another format."""
    first, *others = (source.document.format if source.document else "a table" for source in sources)
    for source, own in zip(sources[1:], others, strict=True):
        if own != first:
            raise InputError(f"{sources[0].name} is {first}, but {source.name} is {own}. Give files of one format.")
    for path in map(str, paths):
        named = "a table" if suffix(path) in TABLE_SUFFIXES else (NESTED | REFERENCES).get(suffix(path), first)
        wrong = f"The output {path} is named like {named}, but"
        if suffix(path) in REFERENCES:
            for source in sources:
                if not source.references:
                    raise InputError(f"{wrong} {source.name} is no file of references.")
                if named not in ("RIS", own := source.references[0].format):
                    raise InputError(f"{wrong} {source.name} is {own}. Name it .ris.")
        elif named != first and (named, first) != ("JSON", "JSON Lines"):  # JSON Lines are often named .json
            raise InputError(f"{wrong} will be {first}. Change its suffix.")


def write_split(
    sources: Sequence[Source], chosen: np.ndarray, path: StrPath | None, path_of_rest: StrPath | None
) -> None:
    """Writes the rows that the mask `chosen` marks to `path`, and the others to `path_of_rest`. Either may be None.

    The mask covers the rows of all the sources, which must have passed `check_formats`.
    """
    documents = [source.document.pieces() for source in sources if source.document]
    wanted = {name: rows for name, rows in ((path, chosen), (path_of_rest, ~chosen)) if name}
    with outputs(*wanted) as places:
        for place, rows in zip(places, wanted.values(), strict=True):
            kind = suffix(place.name)
            if documents or (all(source.references for source in sources) and kind not in TABLE_SUFFIXES):
                with opened(place) as file:
                    for text in _nested_texts(documents, rows) if documents else reference_texts(sources, rows, kind):
                        write_text(file, text)
            else:
                write_table(annotated(sources, {}).filter(rows), place, sources[0].dialect)


def _nested_texts(documents: Sequence[Pieces], chosen: np.ndarray) -> Iterator[bytes]:
    """Yields the chosen records of all documents, wrapped in the first document's root element or array."""
    *before, end = documents[0].around
    records = [record for document in documents for record in document.records]
    before += [b""] * (len(records) - len(before))  # later files' records are appended with no text before them
    joiner = b""
    for gap, record, is_chosen in zip(before, records, chosen, strict=True):
        if is_chosen:
            yield gap + joiner + record
            joiner = documents[0].joiner
        else:
            yield gap.rstrip()  # for an omitted record, keep any comment before it but drop its indentation
    yield end
