"""`Index`: a master list in which single records are looked up, as a web service or a form needs."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from threading import Lock
from typing import Any

import pyarrow as pa

from evodedup.api.arguments import checked
from evodedup.api.options import Threshold
from evodedup.arrays.parallel import serially
from evodedup.cleaning.field import Field
from evodedup.errors import InputError
from evodedup.io.header import header_key
from evodedup.io.source import Source
from evodedup.matching.lookup.conventions import with_conventions
from evodedup.matching.lookup.master import Master, master_of
from evodedup.matching.lookup.rows import Rows
from evodedup.matching.lookup.typos import TYPING_ERROR, corrected
from evodedup.matching.model_file import ModelFile
from evodedup.records.ids import DEFAULT_ID
from evodedup.records.inputs import Table, as_source
from evodedup.records.read import read_dicts
from evodedup.records.roles import likeliest_role
from evodedup.records.table import Records, build_records
from evodedup.results.run import Request, check_threshold, start

log = logging.getLogger("evodedup")


@dataclass(frozen=True)
class Match:
    """A row of the master list that matches a record."""

    id: str
    cluster_id: int
    probability: float
    record: dict[str, Any]
    """The row with all its columns, as it was given."""
    source: str
    """The name of the table that the row came from."""


class Index:
    """A master list that is ready for lookups. `Model.index` returns one. Any number of threads may share it."""

    def __init__(self, master: Master, rows: Rows, fields: Sequence[Field], role: int) -> None:
        self._master = master
        self._rows = rows
        self._role = role
        self._fields = fields
        # A role is a source's index in the model. With a linking model, queries and the list have different roles.
        is_linking = len(master.stored.sources) > 1
        self._query_role = int(is_linking and role == 0)
        self._query_fields = master.stored.needed_columns() if is_linking else fields
        self._keys = {
            _outermost(name) for field in fields for name in (field.name, *field.also, *field.part_of, *field.details)
        }
        self._adding = Lock()

    @checked
    def lookup(
        self, record: Mapping[str, Any], *, threshold: Threshold = None, one_per_cluster: bool = False
    ) -> list[Match]:
        """Returns the rows that match a record, likeliest first. A typing error in a name is forgiven.

        Args:
            record: The values by column. A missing column counts as blank, and other keys are ignored.
            one_per_cluster: Return only the likeliest row of each cluster.
        """
        check_threshold(threshold, None)
        master = self._master
        compared = {key: value for key, value in record.items() if _outermost(key) in self._keys}
        with serially():
            query = self._clean(read_dicts([compared], "record"), self._query_fields, self._query_role)
            threshold = threshold or master.stored.threshold
            hits = master.hits(query, threshold, one_per_cluster)
            if not hits and (respelled := corrected(query, master)):
                hits = master.hits(respelled, threshold / TYPING_ERROR, one_per_cluster)
                hits = [hit._replace(probability=hit.probability * TYPING_ERROR) for hit in hits]
        matches = []
        for hit in hits:
            source, id, cells = self._rows.row(hit.row)
            matches.append(Match(id, hit.cluster_id, hit.probability, cells, source))
        return matches

    def add(self, records: Mapping[str, Any] | Sequence[Mapping[str, Any]] | Table) -> list[int]:
        """Adds records to the master list, all of them or none, and returns the `cluster_id` of each.

        A record joins the cluster of its best match, or starts a new one.

        Args:
            records: One dict, a list of dicts, or a table or path. Each needs an id if the master list has ids.
        """
        given: Any = [records] if isinstance(records, Mapping) else records
        are_dicts = isinstance(given, list | tuple) and all(isinstance(record, Mapping) for record in given)
        source = read_dicts(given, "added") if are_dicts else as_source(given, "added")
        if not len(source):
            return []
        with self._adding, serially():
            ids = self._rows.new_ids(source)
            master, cluster_ids = self._master.with_records(self._clean(source, self._fields, self._role))
            self._rows.append(source, ids)
            self._master = master  # set last, so that a concurrent lookup never hits a row not yet in `_rows`
        return cluster_ids.tolist()

    def _clean(self, source: Source, fields: Sequence[Field], role: int) -> Records:
        if all(field.header_in(source) is None for field in fields):
            columns = ", ".join(field.name for field in fields)
            log.warning("The record has none of the columns that the model compares: %s.", columns)
        listed = self._master.segments[0].records
        records = build_records([source], fields, [role], listed.fillers)
        for name, column in records.columns.items():
            # An ambiguous date, such as 05/01/1985, is accepted only if the list's own dates are ambiguous too.
            if column.doubt and not listed.columns[name].doubt:
                raise column.doubt
        return records

    def __len__(self) -> int:
        return len(self._master)

    def __repr__(self) -> str:
        return f"An index of {len(self):,} records."


def _outermost(path: object) -> str:
    """The normalised top-level key of a column name or path: `cast` for `cast/actor/name`."""
    return header_key(str(path).partition("/")[0])


def build_index(
    stored: ModelFile, sources: Sequence[Source], id_column: str | None, request: Request, number: int | None
) -> Index:
    """Clusters the master list and indexes it. `number` is the list's position among the model's sources, from 1."""
    role = _role(stored, sources, number)
    all_sources = list(sources)
    if len(stored.sources) > 1:
        # A linking model needs all its sources, so empty tables stand in for the others.
        headers = [id_column or stored.id or DEFAULT_ID]
        headers += [name for field in stored.columns for name in (field.name, *field.details)]
        empty = pa.table(dict.fromkeys(headers, pa.array([], pa.string())))
        all_sources = [Source(f"source {n + 1}", empty) for n in range(len(stored.sources))]
        all_sources[role] = sources[0]
    run = start(stored, all_sources, id_column, request)
    rows = Rows(run.ids)
    stored, context, cluster_ids = run.stored, run.context, run.cluster_ids
    del run  # free its scores and graph before building the index, to lower peak memory
    master = master_of(stored, context, cluster_ids)
    return Index(master, rows, [with_conventions(field, sources) for field in stored.needed_columns()], role)


def _role(stored: ModelFile, sources: Sequence[Source], number: int | None) -> int:
    count = len(stored.sources)
    if number is not None and not 1 <= number <= count:
        raise InputError(f"source takes a number from 1 to {count} for this model, not {number}.")
    if count == 1:
        return 0
    if len(sources) > 1:
        raise InputError(f"The model links {count} tables. Index one of them, and look up records of another.")
    return number - 1 if number else likeliest_role(sources[0], stored.sources, stored.needed_columns())
