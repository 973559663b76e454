"""From files to partitions of cleaned records, in the order that a local run gives them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import combine, hash_strings, starts_of_runs
from evodedup.distributed.conventions import PLAIN, Reading, cells_of, column_of, read_together, telling_cells
from evodedup.distributed.files import File
from evodedup.distributed.job import Job, as_table
from evodedup.distributed.shuffle import Channel, arrays, run_holding, starts_of
from evodedup.distributed.tasks import run_tasks
from evodedup.errors import InputError
from evodedup.matching.model_file import Stored
from evodedup.records.column import encode
from evodedup.records.fillers import Frequencies, Question, combined, find_fillers, frequencies, without_fillers
from evodedup.records.ids import DEFAULT_ID, read_ids
from evodedup.records.roles import assign_roles
from evodedup.records.table import Records, fingerprints, hash_as_typed
from evodedup.results.run import check_columns

if TYPE_CHECKING:
    from distributed import Client

MOST_RECORDS = 2**31 - 1  # a pair is packed into 64 bits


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
    (readings,) = run_tasks(client, _read_together, 1, stored, files, folder)
    doubts = {name: own[0].doubt for name, own in readings.items()}
    rows = np.bincount(np.array(roles)[sources], sizes)
    shares = np.maximum(np.ceil(rows / partition_size), 1).astype(np.int64)
    job = Job(stored, folder, np.zeros(0), np.repeat(np.arange(len(shares), dtype=np.int16), shares), doubts)
    run_tasks(client, _clean, len(files), job, given, roles, readings)

    def count(questions: list[Question]) -> list[Frequencies]:
        run_tasks(client, _tally, len(files), job, questions)
        shares = run_tasks(client, _sum, job.partitions, job, len(questions))
        return [combined(parts) for parts in zip(*shares, strict=True)]

    empty = pa.array([], pa.string()), np.zeros(0, int)
    fillers = find_fillers({f.name: encode(f.kind, *empty, f.means) for f in stored.needed_columns()}, count)
    sent = run_tasks(client, _send, len(files), job, given, roles, fillers)
    job = replace(job, starts=starts_of(np.sum(sent, axis=0)))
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
    for place, field in enumerate(stored.needed_columns()):
        if field.kind in PLAIN:
            cells = telling_cells(cells_of(source, field), field)
            Channel(folder / f"telling {place}").write(number, [pa.table({"cell": cells})])
    return len(source), source.table.schema.remove_metadata()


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


def _read_together(stored: Stored, files: Sequence[File], folder: Path, _: int) -> dict[str, list[Reading]]:
    names, readings = list({file.source: file.source_name for file in files}.values()), {}
    for place, field in enumerate(stored.needed_columns()):
        if field.kind in PLAIN:
            pooled = [pa.array([], pa.string())] * len(names)
            for number, file in enumerate(files):
                cells = Channel(folder / f"telling {place}").read(number)["cell"].combine_chunks()
                pooled[file.source] = telling_cells(pa.concat_arrays([pooled[file.source], cells]), field)
            readings[field.name] = read_together(field, names, pooled)
    return readings


def _clean(job: Job, given: Input, roles: list[int], readings: dict[str, list[Reading]], number: int) -> None:
    file, fields = given.files[number], job.stored.needed_columns()
    source, role = file.read(), roles[file.source]
    assign_roles([source], [job.stored.sources[role]], fields)  # which checks that this file has the columns too
    own = {name: each[file.source] for name, each in readings.items()}
    rows = np.arange(len(source))
    columns = {field.name: column_of(source, field, own.get(field.name)) for field in fields}
    records = Records(columns, np.full(len(rows), role), len(job.within), rows, rows)
    if number == given.longest(file.source):
        check_columns(job.stored, [source], [role], records)
    job["unsorted"].write(number, [as_table(records).append_column("typed", [hash_as_typed([source], rows)])])


def _unsorted(job: Job, number: int) -> Records:
    table = job["unsorted"].read(number)
    return replace(job, starts=np.zeros(1)).as_records(table.append_column("key", table["row"]))


def _tally(job: Job, questions: list[Question], number: int) -> None:
    columns = _unsorted(job, number).columns
    for place, question in enumerate(questions):
        job[f"tally {place}"].scatter(number, pa.table([*question.tally(columns)], ["key", "value"]), job.partitions)


def _sum(job: Job, questions: int, owner: int) -> list[Frequencies]:
    tallies = (job[f"tally {place}"].receive(owner) for place in range(questions))
    sums = (tally.group_by("key", use_threads=False).aggregate([("value", "sum")]) for tally in tallies)
    return [frequencies(*arrays(table, "key", "value_sum")) for table in sums]


def _send(job: Job, given: Input, roles: list[int], fillers: dict[str, np.ndarray], number: int) -> np.ndarray:
    records, role = _unsorted(job, number), roles[given.files[number].source]
    columns = {n: without_fillers(c, fillers[n]) if n in fillers else c for n, c in records.columns.items()}
    fingerprint = fingerprints(np.full(len(records), role), list(columns.values()))
    table = as_table(
        replace(records, columns=columns, fingerprint=fingerprint, rows=records.rows + given.starts[number])
    )
    table = table.append_column("typed", job["unsorted"].read(number)["typed"])
    own = np.flatnonzero(job.source == role)
    lowest = np.array([2**64 * share // len(own) for share in range(len(own))], np.uint64)
    return job["cleaned"].send(number, table, own[run_holding(lowest, fingerprint)], job.partitions)


def _sort(job: Job, number: int) -> None:
    table = job["cleaned"].receive(number).sort_by([(name, "ascending") for name in ("fingerprint", "typed", "row")])
    keys = np.arange(*job.starts[number : number + 2], dtype=np.int32)
    job["records"].write(number, [table.drop_columns("typed").append_column("key", [keys])])
