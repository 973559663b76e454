"""Reads the output of an earlier run, to find which cluster each current record was in."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, hash_strings, mix, starts_of_runs
from evodedup.cleaning.field import Field
from evodedup.errors import InputError
from evodedup.io.frames import is_frame_of
from evodedup.io.header import header_key
from evodedup.io.source import Source, first_rows
from evodedup.records.ids import Ids, identifiers, require, without_blank_rows
from evodedup.records.table import Records
from evodedup.rerun import state as state_file
from evodedup.rerun.same_rows import NOT_FOUND, find_rows
from evodedup.rerun.state import State

log = logging.getLogger("evodedup")

NEW = 0
"""The earlier cluster id of a record that was not in the earlier result."""
HIGHEST_ID_ATTRIBUTE = "highest_cluster_id"


@dataclass(frozen=True)
class Previous:
    cluster_ids: np.ndarray
    """For each current record, its cluster id in the earlier run, or `NEW`."""
    deleted: np.ndarray
    """The cluster id of each earlier row that is no longer in the data."""
    highest_id: int
    """The highest cluster id that any earlier run is known to have used."""


def has_real_ids(ids: Ids) -> bool:
    """Whether every row has an id of its own, and not just its row number."""
    return _id_problem(ids) is None


def roles_by_name(ids: Ids, records: Records) -> dict[str, int]:
    """Maps each source's name to its role, which is the index of that source in the model."""
    starts = zip(ids.sources, first_rows(ids.sources), strict=False)
    return {source.name: int(records.source[records.of_row[start]]) for source, start in starts if len(source)}


def record_keys(ids: Ids, records: Records) -> np.ndarray:
    """Returns a key that identifies each record across runs: a hash of its id and its source's role."""
    return _keys(np.concatenate(ids.hashes)[records.rows], records.source)


def membership(keys: np.ndarray, cluster_ids: np.ndarray) -> int:
    """A checksum of which record is in which cluster, whatever their order."""
    return int(combine(keys, cluster_ids.astype(np.uint64)).sum())


def read_previous(file: Source, ids: Ids, fields: Sequence[Field], records: Records, keys: np.ndarray) -> Previous:
    """Reads the earlier clusters from `file`, and maps them to the current `records`. `keys` is from `record_keys`."""
    if problem := _id_problem(ids):
        raise InputError(f"{problem}, and only an id finds a row again in {file.name}. Give each row a lasting id.")
    if len(ids.sources) > records.sources and _first_repeat(keys) is not None:
        raise InputError(f"Ids recur across the files, so {file.name} cannot tell their rows apart. Make them unique.")
    is_file = file.frame is None and file.name != "-"
    state = state_file.load(state_file.beside(file.name)) if is_file else None
    highest_id = _highest_id_remembered(file, state)
    known_roles = roles_by_name(ids, records) | (state.roles if state else {})
    header = require(file, ids.column, "Give clusters that `apply` wrote for data with the same id column.")
    if not pc.all(pc.not_equal(identifiers(file, header), ""), min_count=0).as_py():
        file = without_blank_rows(file)
    old_roles = _roles(file, known_roles, records.sources) if records.sources > 1 else np.zeros(len(file), int)
    old_keys = _keys(hash_strings(identifiers(file, header)), old_roles)
    if (row := _first_repeat(old_keys)) is not None:
        raise InputError(f"{file.place(row)}: its {header} is on an earlier row too. Make the ids unique.")
    cluster_ids = _cluster_ids(file)
    if state and state.clusters != membership(old_keys, cluster_ids):
        log.warning(
            "%s was edited, or %s is of another run. Corrections that should last belong in constraints.",
            file.name,
            state_file.beside(file.name),
        )
    rows = find_rows(ids, records, fields, keys, file, old_keys, old_roles)
    found = rows[rows != NOT_FOUND]
    if len(file) and len(keys) and not len(found):
        log.warning("No row of %s is in the data, so every cluster is new. Check that it is the right file.", file.name)
    return Previous(
        cluster_ids=np.append(cluster_ids, NEW)[rows[records.rows]],  # NOT_FOUND (-1) picks the appended NEW
        deleted=np.delete(cluster_ids, found),
        highest_id=max(highest_id, int(cluster_ids.max(initial=0))),
    )


def _keys(id_hashes: np.ndarray, roles: np.ndarray) -> np.ndarray:
    return mix(id_hashes ^ mix(roles))


def _first_repeat(keys: np.ndarray) -> int | None:
    """Returns the index of the first key that repeats an earlier one, or None."""
    if starts_of_runs(np.sort(keys)).all():
        return None
    order = np.argsort(keys, kind="stable")
    return int(order[~starts_of_runs(keys[order])].min())


def _id_problem(ids: Ids) -> str | None:
    for source, values in zip(ids.sources, ids.values, strict=True):
        if source.find(ids.column) is None:
            return f"{source.name} has no id column (name one with --id)"
        if (blank := pc.index(pc.binary_length(values), 0).as_py()) >= 0:
            return f"{source.place(blank)} has no id"
    return None


def _highest_id_remembered(file: Source, state: State | None) -> int:
    """Returns the highest cluster id ever used, or 0 if unknown. `file` itself has only the ids still in use."""
    if state:
        return state.highest_id
    if is_frame_of("pandas", file.frame):
        return int(file.frame.attrs.get(HIGHEST_ID_ATTRIBUTE, 0))
    if file.frame is not None:
        log.warning("This table does not remember retired cluster ids, so one may come back. Keep a file of clusters.")
        return 0
    log.warning(
        "%s is missing. New cluster ids start above the highest in %s; one that was higher still, and retired "
        "earlier, may come back.",
        state_file.beside(file.name),
        file.name,
    )
    return 0


def _result_header(file: Source, name: str) -> str:
    """Finds the header of the output column `name`, which has the prefix `evodedup` if the input used that name too."""
    own = [header for header in file.columns if re.fullmatch(f"(evodedup)*{header_key(name)}", header_key(header))]
    return max(own, key=len) if own else require(file, name, "Give the clusters that `apply` wrote.")


def _roles(file: Source, known_roles: Mapping[str, int], sources: int) -> np.ndarray:
    """Returns each row's role (its source's index in the model), looked up from the file's `source` column."""
    cells = pc.dictionary_encode(file.text(_result_header(file, "source")))
    names = cells.dictionary.to_pylist()
    if set(names) <= set(known_roles):
        return np.array([known_roles[name] for name in names], int)[cells.indices.to_numpy()]
    if len(names) != sources:
        raise InputError(f"{file.name} has {len(names)} sources, and the model links {sources}. Give the last result.")
    log.warning("Taking the sources of %s to be in the order of training: %s.", file.name, ", ".join(names))
    return cells.indices.to_numpy()


def _cluster_ids(file: Source) -> np.ndarray:
    cells = identifiers(file, _result_header(file, "cluster_id"))
    is_short = pc.less(pc.binary_length(cells), len(str(state_file.HIGHEST_ID)) - 1)
    is_number = pc.and_(pc.ascii_is_decimal(cells), is_short)
    numbers = pc.if_else(is_number, cells, "0").cast(pa.int64()).to_numpy()
    if not numbers.all():
        row = int(numbers.argmin())
        raise InputError(
            f"{file.place(row)}: the cluster_id {cells[row].as_py()!r} is no whole number from 1 up. "
            "Give the clusters as `apply` wrote them."
        )
    return numbers
