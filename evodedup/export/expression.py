"""One SQL expression for the probability of two rows, for models that need no more than the pair."""

from itertools import zip_longest

from evodedup.cleaning.field import Field
from evodedup.errors import InputError
from evodedup.evidence.registry import MEASURES, RIVAL_VIEWS
from evodedup.export.cleaning import Reading, cleaning
from evodedup.export.dialect import Dialect, Step, selection
from evodedup.export.folding import folded
from evodedup.export.frozen import Frozen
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


def compared_fields(frozen: Frozen) -> list[Field]:
    return [
        field
        for field in frozen.fields
        if any(field.name in leaf.columns if leaf.columns else field.in_whole for leaf in frozen.leaves)
    ]


def expression(frozen: Frozen, dialect: Dialect) -> str:
    refuse(f"One {dialect.name} expression", (x for x in frozen.leaves if not template(x, dialect)), REMEDY)
    roles = frozen.stored.sources
    if len(roles) > 2:
        raise InputError(f"One expression compares two sources, and the model links {len(roles)}. Export --to sql.")
    fields = compared_fields(frozen)
    cells = {
        f"{side}_{frozen.names[field.name]}_": (field, layout.cell(field, side))
        for side, layout in (("a", frozen.layouts[0]), ("b", frozen.layouts[-1]))
        for field in fields
    }
    first = selection({f"{prefix}raw": dialect.text(cell) for prefix, (_, cell) in cells.items()}) or " 1 AS nothing"
    cleanings = [cleaning(Reading(field, dialect, sees_column=False), prefix) for prefix, (field, _) in cells.items()]
    steps: list[Step] = [
        {"folded": dialect.each("raw", f"ARRAY[{', '.join(f'{p}raw' for p in cells)}]", folded("raw", dialect))},
        {f"{prefix}folded": f"folded[{n}]" for n, prefix in enumerate(cells, 1)},
        *(
            {name: sql for step in level for name, sql in step.items()}
            for level in zip_longest(*cleanings, fillvalue={})
        ),
        {f"{side}_whole_cleaned": whole(frozen, fields, side + "_{}_cleaned") for side in "ab"},
        {frozen.name(leaf): _comparison(frozen, leaf, dialect) for leaf in forms(frozen)},
    ]
    query = dialect.chain(f"SELECT{first}", [*(steps if cells else []), *scoring(frozen)], "probability")
    return f"{_heading(frozen, dialect)}\n({query})\n"


def _comparison(frozen: Frozen, leaf: Leaf, dialect: Dialect) -> str:
    return comparison(template(leaf, dialect) or "", frozen.subjects(leaf), "a_{}_cleaned", "b_{}_cleaned")


def _heading(frozen: Frozen, dialect: Dialect) -> str:
    roles = frozen.stored.sources
    needs = "PostgreSQL 13 or later, in UTF-8, with fuzzystrmatch" if dialect.is_postgresql else "DuckDB 2 or later"
    sides = f" a is like {roles[0].name}, and b like {roles[1].name}." if len(roles) > 1 else ""
    return frozen.heading(
        f"The probability that the rows a and b are duplicates; from {frozen.stored.threshold:g} they match.{sides}",
        f"Written by evodedup for {needs}.",
    )
