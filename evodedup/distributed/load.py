"""From files to partitions of cleaned records, in the order that a local run gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, hash_strings, starts_of_runs
from evodedup.cleaning.dates import ISO
from evodedup.distributed.files import File
from evodedup.distributed.job import Job, as_table
from evodedup.distributed.shuffle import Channel, arrays, run_holding, starts_of
from evodedup.distributed.tasks import run_tasks
from evodedup.errors import InputError
from evodedup.io.source import Source
from evodedup.matching.model_file import Stored
from evodedup.records.gaps import notice_stray_dates
from evodedup.records.ids import DEFAULT_ID, read_ids
from evodedup.records.roles import assign_roles
from evodedup.records.table import build_records, hash_as_typed
from evodedup.results.run import check_columns

if TYPE_CHECKING:
    from distributed import Client

MOST_RECORDS = 2**31 - 1  # a pair is packed into 64 bits
PLAIN = {"date": ISO, "number": r"-?\d+"}
"""Any other cell of such a column has a vote on how the whole column is read: day or month first, point or comma."""
NO_VOTES = pa.table({"field": pa.array([], pa.string()), "cell": pa.array([], pa.string())})


@dataclass(frozen=True)
class Input:
    files: Sequence[File]
    starts: np.ndarray
    """The first row of each file, counting through all, and then the number of rows."""
    headers: Sequence[pa.Schema]
    """The different schemas of the files."""

    def longest(self, source: int) -> int:
        """The file that stands for a source where its columns are checked."""
        own = (number for number, file in enumerate(self.files) if file.source == source)
        return max(own, key=np.diff(self.starts).__getitem__)


def load(
    client: "Client", stored: Stored, files: Sequence[File], id_column: str | None, folder: Path, partition_size: int
) -> tuple[Input, Job]:
    sizes, schemas = zip(*run_tasks(client, _survey, len(files), stored, files, id_column, folder), strict=True)
    given = Input(files, starts_of(sizes), list(dict.fromkeys(schemas)))
    if given.starts[-1] > MOST_RECORDS:
        raise InputError(f"The data has {given.starts[-1]:,} rows, but a run takes {MOST_RECORDS:,} at most. Split it.")
    run_tasks(client, _check_ids, len(files), given, id_column, folder)
    sources = np.array([file.source for file in files])
    (roles,) = run_tasks(client, _find_roles, 1, stored, given)
    run_tasks(client, _pool_votes, len(roles), sources, folder)
    rows = np.bincount(np.array(roles)[sources], sizes)
    shares = np.maximum(np.ceil(rows / partition_size), 1).astype(np.int64)
    job = Job(stored, folder, np.zeros(0), np.repeat(np.arange(len(shares), dtype=np.int16), shares))
    job = replace(job, starts=starts_of(np.sum(run_tasks(client, _clean, len(files), job, given, roles), axis=0)))
    run_tasks(client, _sort, job.partitions, job)
    return given, job


def _survey(
    stored: Stored, files: Sequence[File], id_column: str | None, folder: Path, number: int
) -> tuple[int, pa.Schema]:
    source = files[number].read()
    (ids,) = read_ids([source], id_column).values
    hashes = hash_strings(ids) * (source.find(id_column or DEFAULT_ID) is not None)
    rows = np.flatnonzero(hashes)
    keys = combine(hashes[rows], np.array([files[number].source], np.uint64))
    places = {"key": keys, "file": np.full(len(rows), number, np.int32), "row": rows.astype(np.int32)}
    Channel(folder / "ids").scatter(number, pa.table(places), len(files))
    votes = [NO_VOTES]
    for field in stored.needed_columns():
        cells = _cells(source, field.header_in(source) if field.kind in PLAIN else None).unique()
        voters = cells.filter(pc.invert(pc.match_substring_regex(cells, f"(?i)^(?:{PLAIN.get(field.kind, '')})?$")))
        votes.append(pa.table({"field": pa.repeat(field.name, len(voters)), "cell": voters}))
    Channel(folder / "votes").write(number, [pa.concat_tables(votes)])
    return len(source), source.table.schema.remove_metadata()


def _cells(source: Source, header: str | None) -> pa.Array:
    return pa.repeat("", len(source)) if header is None else source.text(header)


def _check_ids(given: Input, id_column: str | None, folder: Path, owner: int) -> None:
    keys, files, rows = arrays(Channel(folder / "ids").receive(owner).sort_by("key"), "key", "file", "row")
    if len(repeats := np.flatnonzero(~starts_of_runs(keys))):
        first, second = (given.files[files[at]].read().place(rows[at]) for at in (repeats[0] - 1, repeats[0]))
        raise InputError(
            f"{second}: the {id_column or DEFAULT_ID} is also at {first}. "
            "Give each row its own id, or name another column with --id."
        )


def _find_roles(stored: Stored, given: Input, _: int) -> list[int]:
    longest = (given.files[given.longest(source)] for source in range(given.files[-1].source + 1))
    sources = [replace(file.read(), name=file.source_name) for file in longest]
    return assign_roles(sources, stored.sources, stored.needed_columns())


def _pool_votes(sources: np.ndarray, folder: Path, source: int) -> None:
    pooled = NO_VOTES
    for number in np.flatnonzero(sources == source).tolist():
        both = pa.concat_tables([pooled, Channel(folder / "votes").read(number)])
        pooled = both.group_by(["field", "cell"], use_threads=False).aggregate([])
    Channel(folder / "pooled votes").write(source, [pooled])


def _clean(job: Job, given: Input, roles: list[int], number: int) -> np.ndarray:
    file, fields = given.files[number], job.stored.needed_columns()
    source, role = file.read(), roles[file.source]
    assign_roles([source], [job.stored.sources[role]], fields)  # which checks that this file has the columns too
    # The votes of the whole source are cleaned as further rows, and then dropped.
    votes, columns = job["pooled votes"].read(file.source), {}
    for field in fields:
        voters = pc.if_else(pc.equal(votes["field"], field.name), votes["cell"], "")
        columns[field.name] = pa.chunked_array([_cells(source, field.header_in(source)), *voters.chunks])
    padded = Source(source.name, pa.table(columns)) if len(votes) else source
    records = build_records([padded], fields, [role])
    if number == given.longest(file.source):
        check_columns(job.stored, [source], [role], records)
        notice_stray_dates([replace(padded, name=file.source_name)], fields)
    table = as_table(records).filter(records.rows < len(source))
    fingerprint, rows = arrays(table, "fingerprint", "row")
    table = table.drop_columns("row").append_column("row", [rows + given.starts[number]])
    table = table.append_column("typed", [hash_as_typed([source], rows)])
    own = np.flatnonzero(job.source == role)
    lowest = np.array([2**64 * share // len(own) for share in range(len(own))], np.uint64)
    return job["cleaned"].send(number, table, own[run_holding(lowest, fingerprint)], job.partitions)


def _sort(job: Job, number: int) -> None:
    table = job["cleaned"].receive(number).sort_by([(name, "ascending") for name in ("fingerprint", "typed", "row")])
    keys = np.arange(*job.starts[number : number + 2], dtype=np.int32)
    job["records"].write(number, [table.drop_columns("typed").append_column("key", [keys])])
