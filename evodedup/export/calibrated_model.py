"""A model whose calibration is frozen for one data set, and the names that its columns and measures have in SQL."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from evodedup.cleaning.field import Field
from evodedup.errors import InputError
from evodedup.export.dialect import comment, identifier
from evodedup.formula.nodes import Leaf, leaves
from evodedup.io.source import Source
from evodedup.io.terminal import escape
from evodedup.matching.model_file import ModelFile
from evodedup.records.ids import DEFAULT_ID
from evodedup.results.run import start

WHOLE = "whole"  # the SQL column that joins a record's values into one text
LONGEST_NAME = 16  # PostgreSQL truncates identifiers at 63 bytes, and a generated one may hold two column names


@dataclass(frozen=True)
class Layout:
    """Maps the id column and the model's columns to their headers in one source."""

    id: str
    headers: Mapping[str, Sequence[str | None]]
    """For each model column, its header (None if the source lacks it), then the headers appended to it as details."""

    def cell(self, field: Field, table: str, as_text: Callable[[str], str]) -> str:
        """SQL for the field's raw value in `table`. `as_text` converts a cell of any type to text."""
        cells = ("''" if h is None else as_text(f"{table}.{identifier(h)}") for h in self.headers[field.name])
        return " || ' ' || ".join(cells)

    def has_full_name(self, field: Field) -> bool:
        """Whether the field is a given or family name that has to be cut out of this source's full names."""
        return field.is_part_of(self.headers[field.name][0])


@dataclass(frozen=True)
class CalibratedModel:
    stored: ModelFile
    layouts: Sequence[Layout]
    """One for each source, in the order of training."""
    shift: float
    """The amount added to the log-odds."""
    calibrated_for: str
    """A description of the data set, for the export's first comment."""
    fillers: Mapping[str, list[str]]
    """For each column, the cleaned placeholder values (such as noemail@example.com) found in that data set."""

    @cached_property
    def fields(self) -> list[Field]:
        return self.stored.needed_columns()

    @cached_property
    def leaves(self) -> list[Leaf]:
        return leaves(self.stored.tree)

    @cached_property
    def measured(self) -> list[Leaf]:
        """The distinct (measure, columns) leaves of the formula, ignoring views such as `unlike` and `rival`."""
        return list(dict.fromkeys(Leaf(leaf.measure, leaf.columns) for leaf in self.leaves))

    @cached_property
    def names(self) -> dict[str, str]:
        """The SQL name of each of the model's columns."""
        return {field.name: plain_name(field.name, n) for n, field in enumerate(self.stored.columns, 1)}

    def columns(self, leaf: Leaf) -> list[str]:
        """The SQL names of the columns that the leaf compares."""
        return [self.names[column] for column in leaf.columns] or [WHOLE]

    def name(self, leaf: Leaf) -> str:
        """The leaf's SQL name, such as `unlike_edits_city_3`."""
        return "_".join(filter(None, (leaf.view, leaf.measure, *self.columns(leaf))))

    def heading(self, *paragraphs: str) -> str:
        """The comment at the top of an export: the paragraphs, the calibration and the formula."""
        calibration = (
            f"The calibration is frozen for {self.calibrated_for}: the log-odds are shifted by {self.shift + 0.0:g}. "
            "For data of another size or with another share of duplicates, export again with that data."
        )
        formula = "\n".join(f"--   {escape(line)}" for line in self.stored.formula)
        return "\n--\n".join([*map(comment, (*paragraphs, calibration)), f"-- The formula:\n{formula}"])


def plain_name(name: str, number: int) -> str:
    """An SQL name that needs no quotes. The number makes it unique, and keeps it from being a keyword."""
    letters = "_".join(re.findall("[a-z]+", name.lower()))[:LONGEST_NAME]
    return f"{letters or 'column'}_{number}"


def calibrated_model(stored: ModelFile, sources: Sequence[Source], id_column: str | None) -> CalibratedModel:
    """Calibrates the model for `sources`, or for the training sample if there are none."""
    id_name = id_column or stored.id or DEFAULT_ID
    fields = stored.needed_columns()
    if nested := ", ".join(field.name for field in fields if field.has_children):
        raise InputError(f"An export cannot express the nested values of {nested}. Train with them under `ignore`.")
    if ruled := ", ".join(field.name for field in fields if field.must_agree or field.same_if):
        raise InputError(f"An export cannot honour the rules on {ruled}. Train without --must-agree and --same-if.")
    absent = {field.name: [None] for field in fields}
    layouts = [
        Layout(id_name, absent | {name: [summary.header, *summary.details] for name, summary in role.columns.items()})
        for role in stored.sources
    ]
    if not sources:
        return CalibratedModel(stored, layouts, 0.0, "the training sample", {})
    run = start(stored, sources, id_column)
    for source, role in zip(sources, run.roles, strict=True):  # sources may come in another order than at training
        if len(source):
            layouts[role] = _layout(source, fields, id_name)
    fillers = {
        name: column.values.filter(np.isin(column.hashes, column.fillers)).to_pylist()
        for name, column in run.records.columns.items()
        if column.fillers is not None
    }
    data = f"{', '.join(source.name for source in sources)} ({len(run.records):,} records)"
    return CalibratedModel(stored, layouts, run.matcher.shift, data, fillers)


def _layout(source: Source, fields: Sequence[Field], id_name: str) -> Layout:
    headers = {field.name: [field.header_in(source), *field.details_in(source)] for field in fields}
    for header in filter(None, chain(*headers.values())):
        # DuckDB's column names are case-insensitive, so it would silently read one column for both headers.
        if twins := [other for other in source.columns if other != header and other.lower() == header.lower()]:
            raise InputError(f"{source.name}: an export cannot tell {header!r} from {twins[0]!r}. Rename one of them.")
    return Layout(source.find(id_name) or id_name, headers)
