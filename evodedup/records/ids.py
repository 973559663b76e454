"""The record ids that are used in label files and candidate files."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings, starts_of_runs
from evodedup.cleaning.fold import among
from evodedup.errors import InputError
from evodedup.io.source import Source, first_rows, sources_of
from evodedup.records.checksums import NO_CHECKSUM, read_checksums, row_checksums
from evodedup.records.shown_values import check_shown_values

DEFAULT_ID = "id"
SIDES = ("left", "right")
ABSENT = -1


def require(source: Source, column: str, remedy: str = "") -> str:
    """The header of `source` that matches `column`. If there is none, raises an error that ends with `remedy`."""
    header = source.find(column)
    if header is None:
        has = ", ".join(source.headers[:30]) + (", ..." if len(source.headers) > 30 else "")
        raise InputError(f"{source.name} has no column {column!r}; its columns are {has}. {remedy}".strip())
    return header


def identifiers(source: Source, header: str) -> pa.Array:
    """Reads a column as ids: trims spaces, and drops the `.0` that a spreadsheet adds to a whole number."""
    cells = pc.utf8_trim_whitespace(source.text(header))
    has_decimals = pc.any(pc.ends_with(cells, ".0")).as_py()
    return pc.replace_substring_regex(cells, r"^(\d+)\.0$", r"\1") if has_decimals else cells


def without_blank_rows(file: Source) -> Source:
    """Drops the all-blank rows of a label or candidate file. Messages still give the original line numbers."""
    characters = sum(pc.binary_length(identifiers(file, header)).to_numpy() for header in file.columns)
    kept = np.flatnonzero(characters)
    return file if len(kept) == len(file) else file.only(kept)


@dataclass(frozen=True)
class Ids:
    """The id of every input row. Rows are counted through all the sources."""

    sources: Sequence[Source]
    values: Sequence[pa.Array]
    """For each source, its ids as text."""
    numbered: Sequence[int] = ()
    """The indices of the sources that have no ids. Their row numbers serve as ids."""
    column: str = DEFAULT_ID

    @cached_property
    def hashes(self) -> list[np.ndarray]:
        return [hash_strings(values) for values in self.values]

    @cached_property
    def checksums(self) -> list[np.ndarray]:
        """For each source, the checksum of each row."""
        return [row_checksums(source) for source in self.sources]

    def find(self, file: Source, column: str, source_column: str, expected: int | None = None) -> np.ndarray:
        """Looks up each id in `column` of `file`, and returns the row numbers in the data, counted across sources.

        If sources share ids, the file's `source_column` tells them apart. If it is absent, source `expected` is used.
        """
        rows, has_checksum = self.matches(file, column)
        found = rows != ABSENT
        if (is_gone := has_checksum & ~found.any(axis=0)).any():
            raise InputError(
                f"{file.place(int(is_gone.argmax()))}: the record in {column} was edited or deleted since this file "
                "was written. Give the data as it was then, or delete this row."
            )
        if len(self.sources) > 1 and (header := file.find(source_column)) is not None:
            cells = identifiers(file, header)  # a blank cell allows any source
            found &= np.array([among(cells, ("", *source.names(n))) for n, source in enumerate(self.sources, 1)])
        elif expected is not None and pc.count_distinct(ids := self.together()).as_py() < len(ids):  # ids repeat
            found[np.arange(len(found)) != expected] &= has_checksum  # other sources match only by checksum
        remedy = "Check the ids" if found.any() else "Check the ids, or name their column with --id"
        for is_wrong, problem in (
            (~found.any(axis=0), f"in none of the data ({', '.join(s.name for s in self.sources)}). {remedy}"),
            (found.sum(axis=0) > 1, f"in several sources. Name the file in a column {source_column!r}"),
        ):
            if is_wrong.any():
                row = int(is_wrong.argmax())
                wanted = identifiers(file, require(file, column))[row].as_py()
                others = f" ({is_wrong.sum():,} of {len(file):,} rows are like this)" if len(file) > 1 else ""
                raise InputError(f"{file.place(row)}: {column} {wanted!r} is {problem}{others}.")
        source = found.argmax(axis=0)
        own_rows = rows[source, np.arange(len(file))]
        for number in self.numbered:
            unchecked = np.flatnonzero((source == number) & ~has_checksum)
            check_shown_values(file.only(unchecked), _side(column), self.sources[number], own_rows[unchecked])
        return first_rows(self.sources)[source] + own_rows

    def find_pairs(self, file: Source) -> tuple[np.ndarray, np.ndarray]:
        """Looks up the data rows for `left_id` and `right_id`. With two sources, left defaults to the first."""
        first, second = (0, 1) if len(self.sources) == 2 else (None, None)
        return self.find(file, "left_id", "left_source", first), self.find(file, "right_id", "right_source", second)

    def matches(self, file: Source, column: str) -> tuple[np.ndarray, np.ndarray]:
        """Looks up the records in a `column` of `file`: by the checksum beside the id if there is one, else by the id.

        Returns `rows` and `has_checksum`. `rows[source, n]` is the row of that source which row n of `file` names, or
        ABSENT. `has_checksum[n]` says whether row n of `file` has a checksum.
        """
        wanted = identifiers(file, require(file, column))
        checksums = read_checksums(file, _side(column))
        has_checksum = checksums != NO_CHECKSUM
        rows = np.where(pc.binary_length(wanted).to_numpy() > 0, _places(wanted, self.values), ABSENT)
        if has_checksum.any():
            rows = np.where(has_checksum, _places(pa.array(checksums), map(pa.array, self.checksums)), rows)
        return rows, has_checksum

    def checksums_of(self, rows: np.ndarray) -> np.ndarray:
        """The checksum of each of `rows`, or NO_CHECKSUM for a row with an id, which identifies it even after edits."""
        is_numbered = np.isin(sources_of(self.sources, rows), self.numbered)
        return np.where(is_numbered, np.concatenate(self.checksums)[rows], NO_CHECKSUM)

    def together(self) -> pa.Array:
        """The ids of all the sources, end to end."""
        return pa.concat_arrays(self.values)


def read_ids(sources: Sequence[Source], column: str | None) -> Ids:
    """The ids in `column`. If that is None, each source's column `id` is used, or else its row numbers from 1."""
    _check_apart(sources)
    numbered = [number for number, source in enumerate(sources) if source.find(column or DEFAULT_ID) is None]
    ids = Ids(sources, [_ids_of(source, column) for source in sources], numbered, column or DEFAULT_ID)
    for number, source in enumerate(sources):
        if (header := source.find(ids.column)) is not None:
            _check_unique(source, header, ids.values[number], ids.hashes[number])
    return ids


def _side(column: str) -> str:
    return column.removesuffix("_id")


def _places(wanted: pa.Array, arrays: Iterable[pa.Array]) -> np.ndarray:
    """The index of each `wanted` value in each of the `arrays`, or ABSENT. The result has a row for each array."""
    return np.array([pc.index_in(wanted, values).fill_null(ABSENT).to_numpy() for values in arrays])


def _check_apart(sources: Sequence[Source]) -> None:
    """Raises if two sources have the same name, or are the same file (whose records would match themselves)."""
    for one, other in combinations(sources, 2):
        if one.frame is None and other.frame is None and _is_same_file(one.name, other.name):
            raise InputError(f"{one.name} and {other.name} are the same file. Give it once to find its duplicates.")
        if one.name == other.name:
            raise InputError(f"Two sources are named {one.name!r}. Give each its own name.")


def _is_same_file(one: str, other: str) -> bool:
    try:
        return os.path.samefile(os.path.expanduser(one), os.path.expanduser(other))
    except OSError:  # standard input has no path
        return False


def _ids_of(source: Source, column: str | None) -> pa.Array:
    header = require(source, column, "Name the id column with --id.") if column else source.find(DEFAULT_ID)
    return pa.array(np.arange(1, len(source) + 1)).cast(pa.string()) if header is None else identifiers(source, header)


def _check_unique(source: Source, header: str, ids: pa.Array, hashes: np.ndarray) -> None:
    ordered = np.sort(hashes[hashes != 0])  # skip blank ids (hash 0), which may repeat
    repeats = ordered[~starts_of_runs(ordered)]
    if len(repeats):
        first = int(np.isin(hashes, repeats).argmax())
        second = int(np.flatnonzero(hashes == hashes[first])[1])
        raise InputError(
            f"{source.place(second)}: {header} {ids[second].as_py()!r} is also at {source.place(first)} "
            f"({len(repeats):,} repeated in all). Give each row its own id, or name another column with --id."
        )
