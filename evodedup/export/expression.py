"""One SQL expression for the probability of two rows, for models that need no more than the pair."""

from hashlib import md5

from evodedup.cleaning.field import Field
from evodedup.cleaning.scripts import OTHER_SCRIPTS
from evodedup.errors import InputError
from evodedup.evidence.registry import MEASURES, RIVAL_VIEWS
from evodedup.export.backend import SqlBackend
from evodedup.export.calibrated_model import CalibratedModel, Layout
from evodedup.export.cleaning import cleaning, other_forms
from evodedup.export.dialect import Dialect, Step, case, literals, selection
from evodedup.export.folding import folded, restored, transliterated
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
    slots = "a_{}_value", "b_{}_value"
    ops = SqlBackend(dialect, sees_column=False)
    cells: Step = {}
    strict: Step = {}
    for side, slot, layout in zip("ab", slots, (model.layouts[0], model.layouts[-1]), strict=True):
        for field in fields:
            cells[f"raw_{len(cells) + 1}"] = layout.text(field, side, dialect.text)
            strict[slot.format(model.names[field.name])] = _value(model, field, layout, ops, f"folded[{len(cells)}]")
    loosening, loose = other_forms(model, fields, dialect, slots, transliterated("loose", OTHER_SCRIPTS, dialect))
    # The cells are folded as one list, so that the long table of letters is written once.
    steps: list[Step] = [
        {"cells": dialect.each("raw", f"ARRAY[{', '.join(cells)}]", restored("raw", dialect))},
        {"folded": dialect.each("raw", "cells", folded("raw", dialect))},
        *ops.steps,
        strict,
        *loosening,
        loose,
        {model.name(leaf): comparison(model, leaf, template(leaf, dialect) or "", *slots) for leaf in forms(model)},
        *scoring(model),
    ]
    return f"{_heading(model, dialect)}\n({dialect.chain(f'SELECT{selection(cells)}', steps, 'probability')})\n"


def _value(model: CalibratedModel, field: Field, layout: Layout, ops: SqlBackend, folded_cell: str) -> str:
    """One pair cannot show what is a filler, so those of the calibration's data are listed, as hashes."""
    value = cleaning(ops, field, folded_cell, "TRUE" if layout.has_full_name(field) else "")["cleaned"]
    if fillers := model.fillers.get(field.name):
        hashes = sorted(md5(filler.encode(), usedforsecurity=False).hexdigest() for filler in fillers)
        return case({f"md5({value}) NOT IN ({literals(hashes)})": value})
    return value


def _heading(model: CalibratedModel, dialect: Dialect) -> str:
    roles = model.stored.sources
    needs = "PostgreSQL 13 or later, in UTF-8, with fuzzystrmatch" if dialect.is_postgresql else "DuckDB 2 or later"
    sides = f" a is like {roles[0].name}, and b like {roles[1].name}." if len(roles) > 1 else ""
    return model.heading(
        f"The probability that the rows a and b are duplicates; from {model.stored.threshold:g} they match.{sides}",
        f"Written by evodedup for {needs}.",
        "Fillers, such as noemail@example.com, count as missing only if they were found in the data of the export.",
    )
