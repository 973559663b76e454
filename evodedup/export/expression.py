"""Writes one SQL expression for the match probability of two rows, for models whose measures need no other rows."""

from hashlib import md5

from evodedup.cleaning.field import Field
from evodedup.cleaning.scripts import OTHER_SCRIPTS
from evodedup.errors import InputError
from evodedup.evidence.registry import MEASURES, RIVAL_VIEWS
from evodedup.export.backend import SqlBackend
from evodedup.export.calibrated_model import CalibratedModel
from evodedup.export.cleaning import cleaning, loose_forms
from evodedup.export.dialect import Dialect, Step, case, literals, selection
from evodedup.export.folding import folded, restored, transliterated
from evodedup.export.scoring import comparison, refuse, scoring
from evodedup.formula.nodes import Leaf

REMEDY = 'Train with evidence = "portable" in the configuration, or export --to sql.'


def template(leaf: Leaf, dialect: Dialect) -> str:
    """The SQL template of the leaf's measure, or "" if the engine cannot compute the leaf from one pair."""
    form = MEASURES[leaf.measure].sql
    if form is None or form.needs_table or leaf.view in RIVAL_VIEWS:
        return ""
    return (form.postgresql or "") if dialect.is_postgresql else form.duckdb


def compared_fields(model: CalibratedModel) -> list[Field]:
    """The fields that the formula reads. The others are needed only for blocking."""
    named = {name for leaf in model.leaves for name in leaf.columns}
    reads_whole = any(not leaf.columns for leaf in model.leaves)
    return [field for field in model.fields if field.name in named or (reads_whole and field.in_whole)]


def expression(model: CalibratedModel, dialect: Dialect) -> str:
    refuse(f"One {dialect.name} expression", (leaf for leaf in model.leaves if not template(leaf, dialect)), REMEDY)
    roles = model.stored.sources
    if len(roles) > 2:
        raise InputError(f"One expression compares two sources, and the model links {len(roles)}. Export --to sql.")
    needs = "PostgreSQL 13 or later, in UTF-8, with fuzzystrmatch" if dialect.is_postgresql else "DuckDB 2 or later"
    heading = model.heading(
        f"The probability that the rows a and b are duplicates. They match at {model.stored.threshold:g} or more.",
        f"Row a corresponds to the training source `{roles[0].name}`, and row b to `{roles[-1].name}`.",
        f"Written by evodedup for {needs}.",
        "Filler values, such as noemail@example.com, count as missing only if they were in the data given to `export`.",
    )
    cells, steps = _measures(model, dialect) if compared_fields(model) else ({"nothing": "1"}, [])
    return f"{heading}\n({dialect.chain(f'SELECT{selection(cells)}', steps + scoring(model), 'probability')})\n"


def _measures(model: CalibratedModel, dialect: Dialect) -> tuple[Step, list[Step]]:
    """Returns SQL for the raw cells of the rows `a` and `b`, and the query steps that compute the measures."""
    fields, ops = compared_fields(model), SqlBackend(dialect, sees_column=False)
    cells: Step = {}
    strict: Step = {}
    for side, layout in (("a", model.layouts[0]), ("b", model.layouts[-1])):
        for field in fields:
            cells[f"raw_{len(cells) + 1}"] = layout.cell(field, side, dialect.text)
            is_full_name = "TRUE" if layout.has_full_name(field) else ""
            value = cleaning(ops, field, f"folded[{len(cells)}]", is_full_name)["cleaned"]
            strict[f"{side}_{model.names[field.name]}"] = _unless_filler(value, model.fillers.get(field.name, []))
    latin = transliterated("loose", OTHER_SCRIPTS, dialect)
    loosening, loose = loose_forms(model, fields, dialect, ("a_", "b_"), latin)
    # The cells are folded as one list, so that the long table of letters appears only once.
    steps: list[Step] = [
        {"cells": dialect.each("raw", f"ARRAY[{', '.join(cells)}]", restored("raw", dialect))},
        {"folded": dialect.each("raw", "cells", folded("raw", dialect))},
        *ops.steps,
        strict,
        *loosening,
        loose,
        {model.name(leaf): comparison(model, leaf, template(leaf, dialect), "a_", "b_") for leaf in model.measured},
    ]
    return cells, steps


def _unless_filler(value: str, fillers: list[str]) -> str:
    """SQL that turns fillers into NULL. They are listed as hashes, so that the export holds no record's values."""
    hashes = sorted(md5(filler.encode(), usedforsecurity=False).hexdigest() for filler in fillers)
    return case({f"md5({value}) NOT IN ({literals(hashes)})": value}) if hashes else value
