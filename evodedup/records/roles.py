"""What a model remembers of each source, and telling from it which file is which."""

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
from evodedup.records.parts import are_parts, as_one
from evodedup.schema import Strict

log = logging.getLogger("evodedup")

MOST_SOURCES = 60  # clustering keeps a bit for each
MOST_REORDERED = 7  # every order is tried
CLEARLY_BETTER = 0.6  # another order must have less than this share of the given order's misfit
NOISE = 0.5  # misfit that a column shows by chance in one row; it falls with the root of the rows
NAME_WEIGHT = 0.3
NEEDED = "The model needs it: rename the column, or train without it."


class Look(Strict):
    """How a column looks in one source."""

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
    """Whether a cluster takes one record at most from it."""
    columns: dict[str, Look]


def as_learned(sources: Sequence[Source], are_linked: bool) -> Sequence[Source]:
    """The sources that a model gets a role for. Their rows are those of `sources`, in the same order."""
    return [as_one(sources)] if not are_linked and are_parts(sources) else sources


def is_usable(column: Column) -> np.ndarray:
    """For each record, whether it holds a value of the column's kind. A few stray digits are no date."""
    lengths = pc.binary_length(column.values).to_numpy()
    return (lengths >= len("YYYYMMDD") if column.kind == "date" else lengths > 0)[column.codes]


def looks(source: Source, fields: Sequence[Field]) -> dict[str, Look]:
    found = _looks_as_typed(source, fields)
    for field in fields:
        if field.name in found:
            usable = float(is_usable(build_column([source], field)).mean())
            found[field.name] = found[field.name].model_copy(update={"usable": round(usable, 3)})
    return found


def _looks_as_typed(source: Source, fields: Sequence[Field]) -> dict[str, Look]:
    found = {}
    for field in fields:
        if (header := field.header_in(source)) is not None:
            lengths = pc.binary_length(source.text(header)).to_numpy()
            filled = np.count_nonzero(lengths)
            share, length = filled / max(len(source), 1), lengths.sum() / max(filled, 1)
            found[field.name] = Look(
                header=header, details=tuple(field.details_in(source)), filled=round(share, 3), length=round(length, 1)
            )
    return found


def assign_roles(sources: Sequence[Source], roles: Sequence[Role], fields: Sequence[Field]) -> list[int]:
    """For each source, its role. A model of one table takes several files as parts of one."""
    if len(roles) > 1 and len(sources) != len(roles):
        names = ", ".join(role.name for role in roles)
        raise InputError(f"The model links {len(roles)} sources (it learned from {names}), but got {len(sources)}.")
    order = list(range(len(sources))) if len(roles) > 1 else [0] * len(sources)
    if 1 < len(roles) <= MOST_REORDERED and all(map(len, sources)):
        misfits = np.array([_misfits(source, roles, fields) for source in sources])
        best = list(min(permutations(order), key=lambda other: misfits[order, other].sum()))
        noise = NOISE * len(fields) / np.sqrt(min(map(len, sources)))
        if misfits[order, best].sum() + noise < CLEARLY_BETTER * misfits.trace():
            order = best
            taken = (f"{s.name} as source {n + 1} ({roles[n].name})" for s, n in zip(sources, order, strict=True))
            log.warning("The sources come in another order than at training. Taking %s.", " and ".join(taken))
    for source, number in zip(sources, order, strict=True):
        for field in () if source.document else fields:  # any element of a document is optional
            if (
                field.name in roles[number].columns
                and field.header_in(source) is None
                and not _is_unfilled(source, field)
            ):
                require(source, field.name, NEEDED)
            for detail in roles[number].columns[field.name].details if field.name in roles[number].columns else ():
                require(source, detail, NEEDED)
    return order


def likeliest_role(source: Source, roles: Sequence[Role], fields: Sequence[Field]) -> int:
    """For one source of a model that links several: the first role, unless another clearly fits better."""
    misfits = _misfits(source, roles, fields)
    best = int(np.argmin(misfits))
    noise = NOISE * len(fields) / np.sqrt(max(len(source), 1))
    return best if misfits[best] + noise < CLEARLY_BETTER * misfits[0] else 0


def _is_unfilled(source: Source, field: Field) -> bool:
    """Whether the table has the list or struct column that the field's path starts with."""
    return "/" in field.name and source.find(field.name.partition("/")[0]) is not None


def _misfits(source: Source, roles: Sequence[Role], fields: Sequence[Field]) -> list[float]:
    def misfit(now: Look | None, then: Look | None) -> float:
        if now is None or then is None:
            return float(now is not then)
        lengths = min(now.filled, then.filled) * abs(np.log((now.length + 1) / (then.length + 1)))
        return abs(now.filled - then.filled) + lengths + (header_key(now.header) != header_key(then.header))

    seen, name = _looks_as_typed(source, fields), PurePath(source.name).name
    return [
        sum(misfit(seen.get(field.name), role.columns.get(field.name)) for field in fields)
        # A DataFrame is named after its place in the call, which says nothing.
        + NAME_WEIGHT * Indel.normalized_distance(name, role.name) * (source.frame is None)
        for role in roles
    ]
