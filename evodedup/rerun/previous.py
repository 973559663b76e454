"""An earlier result, laid beside today's records."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, hash_strings, mix, sort_order, starts_of_runs
from evodedup.errors import InputError
from evodedup.io.header import header_key
from evodedup.io.source import Source, first_rows
from evodedup.records.ids import DEFAULT_ID, Ids, identifiers, require, without_blank_rows
from evodedup.records.table import Records
from evodedup.rerun import state as states
from evodedup.rerun.state import State

log = logging.getLogger("evodedup")

NEW = 0
"""In place of the earlier cluster id of a record that had none."""
HIGHEST_ID_ATTRIBUTE = "highest_cluster_id"


@dataclass(frozen=True)
class Previous:
    cluster_ids: np.ndarray
    """For each of today's records."""
    deleted: np.ndarray
    """The cluster ids of the rows that are gone."""
    highest_id: int
    state: State | None
    """None unless there is one that belongs to this result."""


def has_real_ids(ids: Ids, id_column: str | None) -> bool:
    return _id_problem(ids, id_column) is None


def roles_by_name(ids: Ids, records: Records) -> dict[str, int]:
    starts = first_rows(ids.sources)
    return {
        s.name: int(records.source[records.of_row[at]]) for s, at in zip(ids.sources, starts, strict=False) if len(s)
    }


def record_keys(ids: Ids, records: Records) -> np.ndarray:
    """For each record, a hash of what it is known by from month to month: its id and its source's role."""
    return _keys(hash_strings(ids.together())[records.rows], records.source)


def membership(keys: np.ndarray, cluster_ids: np.ndarray) -> int:
    """A digest of which record is in which cluster, in whatever order."""
    return int(combine(keys, cluster_ids.astype(np.uint64)).sum())


def read_previous(file: Source, ids: Ids, id_column: str | None, records: Records, keys: np.ndarray) -> Previous:
    if problem := _id_problem(ids, id_column):
        raise InputError(f"{problem}, and only an id finds a row again in {file.name}. Give each row a lasting id.")
    state = None if file.frame is not None or file.name == "-" else states.load(states.beside(file.name))
    remembered = _remembered(file, state)
    known = roles_by_name(ids, records) | (state.header.roles if state else {})
    file, earlier_keys = _keyed(file, id_column or DEFAULT_ID, known, records.sources)
    numbers = _cluster_ids(file)
    if state and state.header.clusters != membership(earlier_keys, numbers):
        log.warning(
            "%s was edited, or %s is of another run, so all records are compared again. Corrections that should "
            "last belong in constraints.",
            *(file.name, states.beside(file.name)),
        )
        state = None
    rows = places_in(earlier_keys, keys)
    if (rows >= 0).sum() > len(distinct := np.flatnonzero(np.bincount(rows + 1, minlength=1)[1:])):
        raise InputError(f"Ids recur across the files, so {file.name} cannot tell their rows apart. Make them unique.")
    if len(file) and len(keys) and not len(distinct):
        log.warning("No id of %s is in the data, so every cluster is new. Check the id column.", file.name)
    highest = max(remembered, int(numbers.max(initial=0)))
    return Previous(np.append(numbers, NEW)[rows], np.delete(numbers, distinct), highest, state)


def places_in(hashes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Where each of `wanted` stands in `hashes`, or -1. Both are sorted first, which spares the processor's cache."""
    places = np.full(len(wanted), -1)
    if len(hashes):
        order, asked = sort_order(hashes), sort_order(wanted)
        found = order[np.searchsorted(hashes[order], wanted[asked]).clip(max=len(hashes) - 1)]
        places[asked] = np.where(hashes[found] == wanted[asked], found, -1)
    return places


def _keys(id_hashes: np.ndarray, roles: np.ndarray) -> np.ndarray:
    return mix(id_hashes ^ mix(np.arange(roles.max(initial=0) + 1))[roles])


def _id_problem(ids: Ids, id_column: str | None) -> str | None:
    for source, values in zip(ids.sources, ids.values, strict=True):
        if source.find(id_column or DEFAULT_ID) is None:
            return f"{source.name} has no id column (name one with --id)"
        if (blank := pc.index(pc.binary_length(values), 0).as_py()) >= 0:
            return f"{source.place(blank)} has no id"
    return None


def _remembered(file: Source, state: State | None) -> int:
    if state:
        return state.header.highest_id
    if file.frame is not None:
        return int(file.frame.attrs.get(HIGHEST_ID_ATTRIBUTE, 0))
    log.warning(
        "%s is missing, so all records are compared again. New cluster ids start above the highest in %s; one that "
        "was higher still, and retired earlier, may come back.",
        *(states.beside(file.name), file.name),
    )
    return 0


def _added(file: Source, name: str) -> str:
    """The header of a result column. It has a prefix if the data had such a column of its own."""
    own = [header for header in file.columns if re.fullmatch(f"(evodedup)*{header_key(name)}", header_key(header))]
    return max(own, key=len) if own else require(file, name, "Give the clusters that `apply` wrote.")


def _keyed(file: Source, id_column: str, known: Mapping[str, int], sources: int) -> tuple[Source, np.ndarray]:
    header = require(file, id_column, "Give clusters that `apply` wrote for data with the same id column.")
    hashes = hash_strings(identifiers(file, header))
    if not hashes.all() and len(trimmed := without_blank_rows(file)) < len(file):
        return _keyed(trimmed, id_column, known, sources)
    keys = _keys(hashes, _roles(file, known, sources) if sources > 1 else np.zeros(len(file), int))
    order = sort_order(keys)
    if len(repeats := order[~starts_of_runs(keys[order])]):
        raise InputError(f"{file.place(repeats.min())}: its {header} is on an earlier row too. Make the ids unique.")
    return file, keys


def _roles(file: Source, known: Mapping[str, int], sources: int) -> np.ndarray:
    cells = pc.dictionary_encode(file.text(_added(file, "source")))
    names = cells.dictionary.to_pylist()
    if set(names) <= set(known):
        return np.array([known[name] for name in names], int)[cells.indices.to_numpy()]
    if len(names) != sources:
        raise InputError(f"{file.name} has {len(names)} sources, and the model links {sources}. Give the last result.")
    log.warning("Taking the sources of %s to be in the order of training: %s.", file.name, ", ".join(names))
    return cells.indices.to_numpy()


def _cluster_ids(file: Source) -> np.ndarray:
    cells = identifiers(file, _added(file, "cluster_id"))
    is_short = pc.less(pc.binary_length(cells), len(str(states.HIGHEST_ID)) - 1)
    numbers = pc.if_else(pc.and_(pc.ascii_is_decimal(cells), is_short), cells, "0").cast(pa.int64()).to_numpy()
    if not numbers.all():
        row = int(numbers.argmin())
        raise InputError(
            f"{file.place(row)}: the cluster_id {cells[row].as_py()!r} is no whole number from 1 up. "
            "Give the clusters as `apply` wrote them."
        )
    return numbers
