"""A model with its calibration fixed, and the names that its parts have in SQL."""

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
from evodedup.knowledge.meanings import UNSTATED, Meaning
from evodedup.matching.model_file import ModelFile
from evodedup.records.ids import DEFAULT_ID
from evodedup.records.roles import Role
from evodedup.records.table import Records
from evodedup.results.run import start

WHOLE = "whole"  # the name in SQL of a record's values as one text
LONGEST_NAME = 16  # PostgreSQL cuts identifiers at 63 bytes, and some hold two of these


@dataclass(frozen=True)
class Layout:
    """The headers of one source."""

    id: str
    headers: dict[str, str]
    """For each of the model's columns that it has."""
    details: Mapping[str, Sequence[str]]
    """For each of the model's columns, the headers whose values are added to it."""

    def text(self, field: Field, table: str, as_text: Callable[[str], str]) -> str:
        """The field's cell. `as_text` turns a cell of any type into text."""
        own = f"{table}.{identifier(self.headers[field.name])}" if field.name in self.headers else "NULL"
        cells = (own, *(f"{table}.{identifier(header)}" for header in self.details.get(field.name, ())))
        return " || ' ' || ".join(map(as_text, cells))

    def has_full_name(self, field: Field) -> bool:
        """Whether the field is to be taken out of this source's full names."""
        return field.is_part_of(self.headers.get(field.name))


@dataclass(frozen=True)
class CalibratedModel:
    """A model as it would run on one set of data. An export is written from this."""

    stored: ModelFile
    layouts: Sequence[Layout]
    """For each source, in the order of training."""
    shift: float
    """What is added to the log-odds."""
    calibrated_for: str
    """The data, in words."""
    fillers: Mapping[str, list[str]]
    """The cleaned values that were found to be fillers there, for each column that has any."""

    @cached_property
    def fields(self) -> list[Field]:
        return self.stored.needed_columns()

    @cached_property
    def leaves(self) -> list[Leaf]:
        return leaves(self.stored.tree)

    @cached_property
    def measured(self) -> list[Leaf]:
        """The leaves without their views."""
        return list(dict.fromkeys(Leaf(leaf.measure, leaf.columns) for leaf in self.leaves))

    @cached_property
    def names(self) -> dict[str, str]:
        """For each column, a name that needs no quotes. Its number keeps it from being a keyword or another's."""
        return {field.name: plain_name(field.name, n) for n, field in enumerate(self.stored.columns, 1)}

    def meaning(self, leaf: Leaf) -> Meaning:
        """That of the leaf's first column."""
        meanings = {field.name: field.means for field in self.fields}
        return meanings[leaf.columns[0]] if leaf.columns else UNSTATED

    def subjects(self, leaf: Leaf) -> list[str]:
        """The names in SQL of what the leaf compares."""
        return [self.names[column] for column in leaf.columns] or [WHOLE]

    def name(self, leaf: Leaf) -> str:
        """The leaf's name in SQL, such as `unlike_edits_city_3`."""
        return "_".join(filter(None, (leaf.view, leaf.measure, *self.subjects(leaf))))

    def heading(self, *paragraphs: str) -> str:
        """The comment at the top of SQL."""
        calibration = (
            f"The calibration is frozen for {self.calibrated_for}: the log-odds are shifted by {self.shift:g}. "
            "For data of another size or with another share of duplicates, export again with that data."
        )
        formula = "\n".join(f"--   {escape(line)}" for line in self.stored.formula)
        return "\n--\n".join([*map(comment, (*paragraphs, calibration)), formula])


def plain_name(name: str, number: int) -> str:
    letters = "_".join(re.findall("[a-z]+", name.lower()))[:LONGEST_NAME]
    return f"{letters or 'column'}_{number}"


def calibrated_model(stored: ModelFile, sources: Sequence[Source], id_column: str | None) -> CalibratedModel:
    """Calibrated for `sources`, or without any for the training sample."""
    id_name = id_column or stored.id or DEFAULT_ID
    fields = stored.needed_columns()
    if nested := ", ".join(field.name for field in fields if field.has_children):
        raise InputError(f"An export cannot express the nested values of {nested}. Train with them under `ignore`.")
    if ruled := ", ".join(field.name for field in fields if field.must_agree or field.same_if):
        raise InputError(f"An export cannot honour the rules on {ruled}. Train without --must-agree and --same-if.")
    layouts = [_layout_at_training(role, id_name) for role in stored.sources]
    if not sources:
        return CalibratedModel(stored, layouts, 0.0, "the training sample", {})
    run = start(stored, sources, id_column)
    first_row = 0
    for source in filter(len, sources):
        role = run.records.source[run.records.of_row[first_row]]  # sources may come in another order than at training
        layouts[role] = _layout(source, fields, id_name)
        first_row += len(source)
    data = f"{', '.join(source.name for source in sources)} ({len(run.records):,} records)"
    return CalibratedModel(stored, layouts, run.matcher.shift, data, _fillers(run.records))


def _fillers(records: Records) -> dict[str, list[str]]:
    return {
        name: column.values.filter(np.isin(column.hashes, column.fillers)).to_pylist()
        for name, column in records.columns.items()
        if column.fillers is not None
    }


def _layout_at_training(role: Role, id_name: str) -> Layout:
    looks = role.columns.items()
    return Layout(id_name, {name: look.header for name, look in looks}, {name: look.details for name, look in looks})


def _layout(source: Source, fields: Sequence[Field], id_name: str) -> Layout:
    headers = {field.name: header for field in fields if (header := field.header_in(source))}
    details = {field.name: field.details_in(source) for field in fields}
    for header in chain(headers.values(), *details.values()):
        # DuckDB would take the first of them for both, without a word.
        if twins := [other for other in source.columns if other != header and other.lower() == header.lower()]:
            raise InputError(f"{source.name}: an export cannot tell {header!r} from {twins[0]!r}. Rename one of them.")
    return Layout(source.find(id_name) or id_name, headers, details)
