"""A role is a model's summary of one training source. It is used to tell which new input corresponds to that source."""

import logging
from collections.abc import Sequence
from itertools import permutations
from operator import not_
from pathlib import PurePath

import numpy as np
import pyarrow.compute as pc
import pydantic
from rapidfuzz.distance import Indel

from evodedup.cleaning.field import Field
from evodedup.errors import InputError
from evodedup.io.header import header_key
from evodedup.io.source import Source
from evodedup.records.column import Column, build_column
from evodedup.records.ids import require
from evodedup.schema import Strict

log = logging.getLogger("evodedup")

MOST_SOURCES = 60  # clustering stores a bit for each source in an int64
MOST_REORDERED = 7  # detect reordered sources only up to this many, since every permutation is tried
# A misfit measures how much sources differ from their roles. Reorder the sources only if
# best misfit + NOISE * columns / sqrt(rows) < CLEARLY_BETTER * (misfit of the given order). The NOISE term is chance.
CLEARLY_BETTER = 0.6
NOISE = 0.5
NAME_WEIGHT = 0.3  # the misfit added by a completely different file name; a missing column adds 1
NEEDED = "The model needs it: rename the column, or train without it."


class ColumnSummary(Strict):
    """A column of one source: its header, the share of its cells that are filled, and their mean length."""

    header: str
    details: tuple[str, ...] = pydantic.Field(default=(), exclude_if=not_)
    filled: float = pydantic.Field(ge=0, le=1)
    length: float = pydantic.Field(ge=0, lt=1e9)
    usable: float = pydantic.Field(default=0, ge=0, le=1)
    """The share of rows that hold a value once they are cleaned."""


class Role(Strict):
    name: str
    within: bool
    """Whether the source is searched for duplicates of its own."""
    unique: bool
    """Whether a cluster may contain at most one record from this source."""
    columns: dict[str, ColumnSummary]


def is_usable(column: Column) -> np.ndarray:
    """A mask of the records that have a value. A date counts only if it is at least as long as YYYYMMDD."""
    lengths = pc.binary_length(column.values).to_numpy()
    return (lengths >= len("YYYYMMDD") if column.kind == "date" else lengths > 0)[column.codes]


def summaries(source: Source, fields: Sequence[Field]) -> dict[str, ColumnSummary]:
    """The `ColumnSummary` of each of the `fields` that `source` has."""
    found = {}
    for field in fields:
        if summary := _summary_before_cleaning(source, field):
            usable = float(is_usable(build_column([source], field)).mean())
            found[field.name] = summary.model_copy(update={"usable": round(usable, 3)})
    return found


def _summary_before_cleaning(source: Source, field: Field) -> ColumnSummary | None:
    if (header := field.header_in(source)) is None:
        return None
    lengths = pc.binary_length(source.text(header)).to_numpy()
    filled = np.count_nonzero(lengths)
    share, length = filled / max(len(source), 1), lengths.sum() / max(filled, 1)
    return ColumnSummary(
        header=header, details=tuple(field.details_in(source)), filled=round(share, 3), length=round(length, 1)
    )


def assign_roles(sources: Sequence[Source], roles: Sequence[Role], fields: Sequence[Field]) -> list[int]:
    """Returns each source's index in `roles`. If the model has a single role, every source gets that role."""
    if len(roles) > 1 and len(sources) != len(roles):
        names = ", ".join(role.name for role in roles)
        raise InputError(f"The model links {len(roles)} sources (it learned from {names}), but got {len(sources)}.")
    order = list(range(len(sources))) if len(roles) > 1 else [0] * len(sources)
    if 1 < len(roles) <= MOST_REORDERED and all(map(len, sources)):
        misfits = np.array([_misfits(source, roles, fields) for source in sources])
        best = list(min(permutations(order), key=lambda other: misfits[order, other].sum()))
        if _is_clearly_better(misfits[order, best].sum(), misfits.trace(), len(fields), min(map(len, sources))):
            order = best
            taken = (f"{s.name} as source {n + 1} ({roles[n].name})" for s, n in zip(sources, order, strict=True))
            log.warning("The sources come in another order than at training. Taking %s.", " and ".join(taken))
    for source, number in zip(sources, order, strict=True):
        if not source.document:  # in XML and JSON, every element is optional
            _require_columns(source, roles[number], fields)
    return order


def likeliest_role(source: Source, roles: Sequence[Role], fields: Sequence[Field]) -> int:
    """The index of the role for a source that is given alone: the first, unless another clearly fits better."""
    misfits = _misfits(source, roles, fields)
    is_other = _is_clearly_better(min(misfits), misfits[0], len(fields), max(len(source), 1))
    return int(np.argmin(misfits)) if is_other else 0


def _is_clearly_better(misfit: float, given_misfit: float, columns: int, rows: int) -> bool:
    return misfit + NOISE * columns / np.sqrt(rows) < CLEARLY_BETTER * given_misfit


def _require_columns(source: Source, role: Role, fields: Sequence[Field]) -> None:
    for field in fields:
        if summary := role.columns.get(field.name):
            # Accept a nested path that occurs in no row, as long as its list or struct column exists.
            has_root = "/" in field.name and source.find(field.name.partition("/")[0]) is not None
            if field.header_in(source) is None and not has_root:
                require(source, field.name, NEEDED)
            for detail in summary.details:
                require(source, detail, NEEDED)


def _misfits(source: Source, roles: Sequence[Role], fields: Sequence[Field]) -> list[float]:
    """How much `source` differs from each role, in its columns' summaries and in its file name."""

    def misfit(now: ColumnSummary | None, then: ColumnSummary | None) -> float:
        if now is None or then is None:
            return float(now is not then)
        lengths = min(now.filled, then.filled) * abs(np.log((now.length + 1) / (then.length + 1)))
        return abs(now.filled - then.filled) + lengths + (header_key(now.header) != header_key(then.header))

    seen = {field.name: _summary_before_cleaning(source, field) for field in fields}
    return [
        sum(misfit(summary, role.columns.get(name)) for name, summary in seen.items())
        # Ignore a DataFrame's name, which by default only reflects its position in the call.
        + NAME_WEIGHT * Indel.normalized_distance(PurePath(source.name).name, role.name) * (source.frame is None)
        for role in roles
    ]
