"""A model with its calibration fixed, and the names that its parts have in SQL."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from evodedup.export.dialect import comment, identifier
from evodedup.formula.nodes import Leaf, leaves
from evodedup.records.ids import DEFAULT_ID
from evodedup.records.schema import Field
from evodedup.records.source import Source
from evodedup.run import start
from evodedup.stored import Stored
from evodedup.terminal import escape

WHOLE = "whole"
LONGEST_NAME = 16  # PostgreSQL cuts identifiers at 63 bytes, and some hold two of these


@dataclass(frozen=True)
class Frozen:
    stored: Stored
    id: str
    shift: float
    calibrated_for: str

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

    def subjects(self, leaf: Leaf) -> list[str]:
        return [self.names[column] for column in leaf.columns] or [WHOLE]

    def name(self, leaf: Leaf) -> str:
        return "_".join(filter(None, (leaf.view, leaf.measure, *self.subjects(leaf))))

    def cell(self, source: int, field: Field, table: str) -> str:
        """The column under the header that the source had at training, or NULL if it had none."""
        look = self.stored.sources[source].columns.get(field.name)
        return f"{table}.{identifier(look.header)}" if look else "NULL"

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


def freeze(stored: Stored, sources: Sequence[Source], id_column: str | None) -> Frozen:
    id_name = id_column or stored.id or DEFAULT_ID
    if not sources:
        return Frozen(stored, id_name, 0.0, "the training sample")
    run = start(stored, sources, id_column)
    data = f"{', '.join(source.name for source in sources)} ({len(run.records):,} records)"
    return Frozen(stored, id_name, run.matcher.shift, data)
