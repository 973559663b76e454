"""Writing some of the input records to one file and the rest to another, as they came."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evodedup.errors import InputError
from evodedup.io.annotate import annotated
from evodedup.io.atomic import StrPath, outputs
from evodedup.io.formats import NESTED, TABLE_SUFFIXES, suffix
from evodedup.io.references.write import check_reference_output, write_references, writes_references
from evodedup.io.source import Cut, Source
from evodedup.io.write import opened, write_table, write_text


def check_formats(sources: Sequence[Source], paths: Sequence[StrPath]) -> None:
    for path in paths:
        check_reference_output(sources, path)
    first, *others = (source.document.format if source.document else "a table" for source in sources)
    for source, own in zip(sources[1:], others, strict=True):
        if own != first:
            raise InputError(f"{sources[0].name} is {first}, but {source.name} is {own}. Give files of one format.")
    for path in map(str, paths):
        named = "a table" if suffix(path) in TABLE_SUFFIXES else NESTED.get(suffix(path), first)
        if named != first and (named, first) != ("JSON", "JSON Lines"):
            raise InputError(f"The output {path} is named like {named}, but will be {first}. Change its suffix.")


def write_split(
    sources: Sequence[Source], chosen: np.ndarray, path: StrPath | None, path_of_rest: StrPath | None
) -> None:
    """`chosen` marks rows, counting through all sources. The sources must have passed `check_formats`."""
    cuts = [source.document.cut() for source in sources if source.document]
    wanted = {name: rows for name, rows in ((path, chosen), (path_of_rest, ~chosen)) if name}
    with outputs(*wanted) as places:
        for place, rows in zip(places, wanted.values(), strict=True):
            if writes_references(sources, place):
                write_references(sources, rows, place)
            elif cuts:
                _write_pieces(cuts, rows, place)
            else:
                write_table(annotated(sources, {}).filter(rows), place, sources[0].dialect)


def _write_pieces(cuts: Sequence[Cut], chosen: np.ndarray, path: Path) -> None:
    """What stands around the records is that of the first file."""
    (*before, end), records = cuts[0].around, [record for cut in cuts for record in cut.records]
    before += [b""] * (len(records) - len(before))
    with opened(path) as file:
        joiner = b""
        for gap, record, is_chosen in zip(before, records, chosen, strict=True):
            if is_chosen:
                write_text(file, gap + joiner + record)
                joiner = cuts[0].joiner
            else:
                write_text(file, gap.rstrip())
        write_text(file, end)
