"""Stores nested records as flat arrays, one set per path. XML, JSON, and list and struct columns all use this form."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.errors import InputError
from evodedup.io.cells import cell_text
from evodedup.io.header import MAX_COLUMNS, header_key

MAX_DEPTH = 20  # XMLDup's formula nests four operators per level, and the parser allows a depth of 100
MAX_CHILDREN = 10_000  # per record, over all depths; an element with more is probably a collection of records
TOO_DEEP = f"the nesting is over the limit of {MAX_DEPTH} levels. Flatten the record"
PADDING = " \t\r\n"  # excludes the no-break space, which may be the second byte of a mojibake letter
OWN_TEXT = "#text"
"""The dict key that holds an element's own text, when the element also has attributes or children."""
LISTS = (list, tuple, np.ndarray)
RECORD = ""
"""The path of the record itself."""


class BadRecord(Exception):
    """Raised for a malformed record, with the problem and its fix. `build_tree` adds the file name and line."""


@dataclass(frozen=True)
class Level:
    """All the elements at one path, such as `actors/actor`, across all records."""

    parents: np.ndarray
    """For each element, the index of its parent in the `Level` of the parent path. The indices are ascending."""
    text: pa.Array
    """For each element, its own value, or ""."""

    @cached_property
    def repeats(self) -> bool:
        return bool((np.diff(self.parents) == 0).any())


@dataclass(frozen=True)
class Tree:
    """Nested records in columns: one `Level` for each path."""

    records: int
    levels: Mapping[str, Level]

    @cached_property
    def paths(self) -> list[str]:
        """The paths that hold values."""
        return [path for path, level in self.levels.items() if pc.any(pc.not_equal(level.text, "")).as_py()]

    def owners(self, path: str, above: str = RECORD) -> np.ndarray:
        """For each element at `path`, the index of its ancestor at the path `above` (by default, its record)."""
        owners = np.arange(len(self.levels[path].parents))
        while path != above:
            owners = self.levels[path].parents[owners]
            path = parent(path)
        return owners

    def repeated(self, path: str) -> list[str]:
        """Lists `path` and its ancestors, outermost first, keeping those that occur more than once in some parent."""
        return [step for step in lineage(path) if step in self.levels and self.levels[step].repeats]

    def column(self, path: str) -> pa.Array:
        """Each record's value at `path`, or its list of values if the path repeats. Lists of sibling paths line up."""
        text = self.levels[path].text
        child = [RECORD, *self.repeated(path)][-1]  # the innermost element on the path that repeats
        if child == path:
            return as_lists(text, self.owners(path), self.records)
        # Each repeated element has at most one value here. Use null where it has none, so that sibling lists line up.
        places = np.full(len(self.levels[child].parents) if child else self.records, -1)
        places[self.owners(path, child)] = np.arange(len(text))
        values = text.take(pa.array(places, mask=places < 0))
        return as_lists(values, self.owners(child), self.records) if child else values

    def text(self, path: str) -> pa.Array:
        """Each record's values at `path`, sorted and joined into one text."""
        owners = self.owners(path)
        text = self.levels[path].text
        order = pc.sort_indices(
            pa.table({"owner": owners, "text": text}), [("owner", "ascending"), ("text", "ascending")]
        )
        return pc.binary_join(as_lists(text.take(order), owners, self.records), " | ")


def as_lists(values: pa.Array, owners: np.ndarray, count: int) -> pa.Array:
    """Groups `values` into a list for each of `count` owners. `owners` gives each value's owner, and is sorted."""
    return pa.ListArray.from_arrays(np.searchsorted(owners, np.arange(count + 1)).astype(np.int32), values)


def parent(path: str) -> str:
    return path.rpartition("/")[0]


def lineage(path: str) -> list[str]:
    """Lists a path's ancestors and then the path itself: `a/b/c` gives `a`, `a/b` and `a/b/c`."""
    return [*lineage(parent(path)), path] if path else []


@dataclass
class _Branch:
    """A node of the tree under construction. It collects the elements at one path, and later becomes a `Level`."""

    depth: int
    parents: list[int] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    spellings: Counter[str] = field(default_factory=Counter)
    """Counts each spelling of this branch's key, such as `Pages` and `pages`. The commonest one names the path."""
    by_key: dict[Any, "_Branch"] = field(default_factory=dict)
    by_header: dict[str, "_Branch"] = field(default_factory=dict)
    """Child branches by `header_key`, so that `Pages` and `pages` share one. `by_key` caches them by raw key."""


@dataclass
class _TreeBuilder:
    root: _Branch = field(default_factory=lambda: _Branch(0))
    branches: int = 0
    room: int = MAX_CHILDREN
    """How many more children the current record may have."""

    def add(self, branch: _Branch, number: int, element: Mapping[Any, Any]) -> None:
        """Adds the children of `element`, which has the index `number` in `branch`."""
        for key, value in element.items():
            if key == OWN_TEXT and branch.depth:
                branch.texts[number] = cell_text(value).strip(PADDING)
            else:
                below = branch.by_key.get(key) or self._branch(branch, key)
                below.spellings[key] += 1
                self._add_children(below, number, value if isinstance(value, LISTS) else (value,), below.depth)

    def _add_children(self, branch: _Branch, owner: int, children: Any, depth: int) -> None:
        self.room -= len(children)
        if depth > MAX_DEPTH:
            raise BadRecord(TOO_DEEP)
        if self.room < 0:
            raise BadRecord(
                f"a record is over the limit of {MAX_CHILDREN:,} children. "
                "Shorten it, or name the true records with --record"
            )
        for child in children:
            if type(child) is not str:
                if isinstance(child, dict):
                    branch.parents.append(owner)
                    branch.texts.append("")
                    self.add(branch, len(branch.texts) - 1, child)
                    continue
                if isinstance(child, LISTS):
                    self._add_children(branch, owner, child, depth + 1)
                    continue
                child = cell_text(child)
            if child.strip():
                branch.parents.append(owner)
                branch.texts.append(child)

    def _branch(self, above: _Branch, key: Any) -> _Branch:
        header = header_key(_step(key))
        if header not in above.by_header:
            above.by_header[header] = _Branch(above.depth + 1)
            self.branches += 1
        if self.branches > MAX_COLUMNS:
            raise BadRecord(f"the records are over the limit of {MAX_COLUMNS:,} paths. Keep those that you need")
        return above.by_key.setdefault(key, above.by_header[header])


def build_tree(records: Iterable[Mapping[Any, Any]], place: Callable[[int], str]) -> Tree:
    """Builds a `Tree` from `records`, which are nested dicts and lists. `place(i)` locates record i for errors."""
    builder = _TreeBuilder()
    count = 0
    try:
        for record in records:
            builder.room = MAX_CHILDREN
            builder.add(builder.root, count, record)
            count += 1
    except BadRecord as problem:
        raise InputError(f"{place(count)}: {problem}.") from None
    return Tree(count, dict(_levels(builder.root, "")))


def _step(key: Any) -> str:
    """Converts a key to a path segment, which must not be empty or contain `/`."""
    return str(key).replace("/", "_") or "_"


def _levels(above: _Branch, prefix: str) -> Iterator[tuple[str, Level]]:
    for header, branch in above.by_header.items():
        name = min((-count, _step(key)) for key, count in branch.spellings.items())[1]  # the commonest spelling
        # Drop an attribute's "@", so that XML and JSON give the same paths, unless a child element has the same name.
        if header.startswith("@") and header[1:] and header[1:] not in above.by_header:
            name = name[1:]
        yield prefix + name, Level(np.array(branch.parents, np.int64), pa.array(branch.texts, pa.string()))
        yield from _levels(branch, f"{prefix}{name}/")
