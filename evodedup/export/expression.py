"""One SQL expression for the probability of two rows, for models that need no more than the pair."""

from hashlib import md5
from itertools import zip_longest

from evodedup.cleaning.field import Field
from evodedup.errors import InputError
from evodedup.evidence.registry import MEASURES, RIVAL_VIEWS
from evodedup.export.calibrated_model import CalibratedModel, Layout
from evodedup.export.cleaning import cleaning
from evodedup.export.dialect import Dialect, Step, case, literals, selection
from evodedup.export.folding import folded, restored
from evodedup.export.records import whole
from evodedup.export.scoring import comparison, forms, refuse, scoring
from evodedup.formula.nodes import Leaf

REMEDY = 'Train with evidence = "portable" in the configuration, or export --to sql.'


def template(leaf: Leaf, dialect: Dialect) -> str | None:
    """None unless the engine can compute the leaf from one pair alone."""
    form = MEASURES[leaf.measure].sql
    if form is None or form.needs_table or leaf.view in RIVAL_VIEWS:
        return None
    return form.postgresql if dialect.is_postgresql else form.duckdb


def compared_fields(model: CalibratedModel) -> list[Field]:
    """Those that the formula reads. The others serve only blocking."""
    named = {name for leaf in model.leaves for name in leaf.columns}
    reads_whole = any(not leaf.columns for leaf in model.leaves)
    return [field for field in model.fields if field.name in named or (reads_whole and field.in_whole)]


def expression(model: CalibratedModel, dialect: Dialect) -> str:
    refuse(f"One {dialect.name} expression", (leaf for leaf in model.leaves if not template(leaf, dialect)), REMEDY)
    if (count := len(model.stored.sources)) > 2:
        raise InputError(f"One expression compares two sources, and the model links {count}. Export --to sql.")
    fields = compared_fields(model)
    if not fields:
        query = dialect.chain("SELECT 1 AS nothing", scoring(model), "probability")
        return f"{_heading(model, dialect)}\n({query})\n"
    # Every name in SQL has a prefix for its side and column, such as a_city_3_.
    cells: dict[str, str] = {}
    cleanings = []
    for side, layout in (("a", model.layouts[0]), ("b", model.layouts[-1])):
        for field in fields:
            prefix = f"{side}_{model.names[field.name]}_"
            cells[prefix] = layout.text(field, side, dialect.text)
            cleanings.append(_cleaning(model, field, layout, dialect, prefix))
    # The cells are folded as one list, so that the long table of letters is written once.
    raw_cells = ", ".join(f"{prefix}raw" for prefix in cells)
    readable = restored("raw", dialect) if fields[0].restores else "raw"  # a model's fields all do, or none
    steps: list[Step] = [
        {"cells": dialect.each("raw", f"ARRAY[{raw_cells}]", readable)},
        {"folded": dialect.each("raw", "cells", folded("raw", dialect))},
        {f"{prefix}typed": f"folded[{place}]" for place, prefix in enumerate(cells, 1)},
        *_side_by_side(cleanings),
        {f"{side}_whole_value": whole(model, fields, side + "_{}_value") for side in "ab"},
        {model.name(leaf): _comparison(model, leaf, dialect) for leaf in forms(model)},
        *scoring(model),
    ]
    first = selection({f"{prefix}raw": cell for prefix, cell in cells.items()})
    return f"{_heading(model, dialect)}\n({dialect.chain(f'SELECT{first}', steps, 'probability')})\n"


def _cleaning(model: CalibratedModel, field: Field, layout: Layout, dialect: Dialect, prefix: str) -> list[Step]:
    """To `value`. One pair cannot show what is a filler, so those of the calibration's data are listed, as hashes."""
    is_full_name = "TRUE" if layout.has_full_name(field) else ""
    steps = cleaning(field, dialect, sees_column=False, is_full_name=is_full_name, prefix=prefix)
    value = f"{prefix}cleaned"
    if fillers := model.fillers.get(field.name):
        hashes = sorted(md5(filler.encode(), usedforsecurity=False).hexdigest() for filler in fillers)
        value = case({f"md5({value}) NOT IN ({literals(hashes)})": value})
    return [*steps, {f"{prefix}value": value}]


def _side_by_side(chains: list[list[Step]]) -> list[Step]:
    """The first steps of all the chains as one step, then their second steps, and so on."""
    levels = zip_longest(*chains, fillvalue={})
    return [{name: sql for step in level for name, sql in step.items()} for level in levels]


def _comparison(model: CalibratedModel, leaf: Leaf, dialect: Dialect) -> str:
    return comparison(template(leaf, dialect) or "", model.subjects(leaf), "a_{}_value", "b_{}_value")


def _heading(model: CalibratedModel, dialect: Dialect) -> str:
    roles = model.stored.sources
    needs = "PostgreSQL 13 or later, in UTF-8, with fuzzystrmatch" if dialect.is_postgresql else "DuckDB 2 or later"
    sides = f" a is like {roles[0].name}, and b like {roles[1].name}." if len(roles) > 1 else ""
    return model.heading(
        f"The probability that the rows a and b are duplicates; from {model.stored.threshold:g} they match.{sides}",
        f"Written by evodedup for {needs}.",
        "Fillers, such as noemail@example.com, count as missing only if they were found in the data of the export.",
    )
