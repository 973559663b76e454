"""The cleaned children of nested records, such as a film's actors, in an order that depends on content alone.

A child's parts are its own values and children, such as an actor's name and year of birth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, hash_strings, mix
from evodedup.cleaning.field import Field
from evodedup.io.nested.tree import RECORD, as_lists, lineage, parent
from evodedup.io.source import Source, find_header


@dataclass(frozen=True)
class Children:
    """All children at one nested path. Each has an owner: a record or, at deeper levels, the enclosing child."""

    first: np.ndarray
    """For each owner, the index of its first child. An owner's children are sorted by their text."""
    count: np.ndarray
    text: pa.Array
    hashes: np.ndarray
    parts: tuple["Children", ...] = ()
    is_value: bool = False
    """Whether the path holds a single value of its owner, such as an actor's name, rather than repeated children."""

    def of(self, owners: np.ndarray) -> "Children":
        return replace(self, first=self.first[owners], count=self.count[owners])

    def listed(self) -> tuple[np.ndarray, np.ndarray]:
        """For every child, its owner and its index in `text` and `hashes`."""
        owners, ranks = expand(self.count)
        return owners, self.first[owners] + ranks

    def joined(self) -> pa.Array:
        """For each owner, all its children as one text."""
        owners, places = self.listed()
        return pc.binary_join(as_lists(self.text.take(places), owners, len(self.count)), " ")

    def digest(self) -> np.ndarray:
        """For each owner, a hash of its children."""
        owners, places = self.listed()
        total = np.zeros(len(self.count), np.uint64)
        np.add.at(total, owners, mix(self.hashes[places]))
        return total


def expand(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Expands group sizes to each item's group and rank in the group: [2, 1] gives [0, 0, 1] and [0, 1, 0]."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]


def build_children(sources: Sequence[Source], field: Field, above: Sequence[str | None] | None = None) -> Children:
    """Cleans a field's children. `above` has the owners' path per source (None if absent); the default is records."""
    paths, owners, texts, seen = [], [], [], 0
    for source, own_above in zip(sources, above or [RECORD] * len(sources), strict=True):
        path, held_by, count = _elements(source, field, own_above)
        paths.append(path)
        owners.append(held_by + seen)
        seen += count
        if path is not None and not field.parts:
            cleaned, picks = field.cleaned(source, path, source.cells(path))
            texts.append(cleaned.take(picks))
    parts = tuple(build_children(sources, part, paths) for part in field.parts)
    if parts:
        text = join_present([part.joined() for part in parts])
        hashes = reduce(combine, (part.digest() for part in parts))
    else:
        text = pa.concat_arrays([pa.array([], pa.string()), *texts])
        hashes = hash_strings(text)
    table = pa.table({"owner": np.concatenate(owners), "text": text, "hash": hashes})
    order = pc.sort_indices(table, [(name, "ascending") for name in table.column_names]).to_numpy()
    order = order[pc.binary_length(text).to_numpy()[order] > 0]
    counts = np.bincount(table["owner"].to_numpy()[order], minlength=seen)
    parts = tuple(part.of(order) for part in parts)
    return Children(np.cumsum(counts) - counts, counts, text.take(order), hashes[order], parts, not field.has_children)


def _elements(source: Source, field: Field, above: str | None) -> tuple[str | None, np.ndarray, int]:
    """Returns (the field's path in the source or None, the owner of each element at that path, the owner count)."""
    tree, nothing = source.tree, np.zeros(0, np.int64)
    if above is None:
        return None, nothing, 0
    levels = tree.levels if tree else {}
    count = len(levels[above].parents) if above else len(source)
    path = find_header(parent(field.name), list(levels)) if field.parts else field.header_in(source)
    if path is None or (above and (path not in levels or above not in lineage(path))):
        return None, nothing, count
    return path, tree.owners(path, above) if tree and path in levels else np.arange(count), count


def join_present(texts: Sequence[pa.Array]) -> pa.Array:
    """Joins the columns `texts` row by row with spaces, leaving out empty values."""
    present = (pc.if_else(pc.equal(text, ""), None, text) for text in texts)
    return pc.ascii_ltrim_whitespace(pc.binary_join_element_wise("", *present, " ", null_handling="skip"))
