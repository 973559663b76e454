"""A Python module that holds the generated SQL and runs it on DuckDB."""

from itertools import count

from evodedup.export.calibrated_model import CalibratedModel
from evodedup.export.dialect import DUCKDB, identifier
from evodedup.export.expression import compared_fields, expression, template
from evodedup.export.records import input_tables
from evodedup.export.script import script
from evodedup.io.terminal import printable

FOR_TABLES = '''"""Finds duplicate records. Written by evodedup; it needs only DuckDB 2 or later (pip install duckdb).

The work is done by the SQL in SCRIPT. The comment at its top gives the formula, and names the data that the
probabilities are calibrated for. Two records match if their probability is at least THRESHOLD.
"""

import os

import duckdb

CONFIG = {"autoinstall_known_extensions": False}


def scored_pairs(*tables):
    """Scores the candidate pairs, and returns a DuckDB relation of left_id, right_id, probability and match.

    Pass one table for each source: a DataFrame, an Arrow table, or the path of a CSV or Parquet file. If a table lacks
    its column in ID_COLUMNS, its rows are numbered from 1. Call .df(), .fetchall() or .write_csv(path) on the result.
    """
    if len(tables) != len(ID_COLUMNS):
        raise ValueError(f"The model takes {len(ID_COLUMNS)} table(s), not {len(tables)}.")
    database = duckdb.connect(config=CONFIG)
    for (name, id_column), table in zip(ID_COLUMNS.items(), tables):
        if isinstance(table, (str, os.PathLike)):
            path = os.fspath(table)
            if path.lower().endswith((".parquet", ".pq")):
                table = database.read_parquet(path)
            else:
                table = database.read_csv(path, header=True, all_varchar=True, quotechar='"', escapechar='"')
        rows = database.register(name + "_given", table).table(name + "_given")
        if id_column.lower() not in map(str.lower, rows.columns):
            rows = rows.select(duckdb.StarExpression(), duckdb.SQLExpression("row_number() OVER ()").alias(id_column))
        rows.create_view(name)
    return database.execute(SCRIPT).table("scored_pairs")
'''

FOR_PAIRS = '''

def probability(a, b):
    """The probability that two records are duplicates. Each maps its HEADERS to values, with None for a missing one."""
    return probabilities([(a, b)])[0]


def probabilities(pairs):
    """The probabilities of many pairs of records. This is much faster than calling `probability` for each."""
    pairs = list(pairs)
    columns = [[_text(pair[side][header]) for pair in pairs] for side in (0, 1) for header in HEADERS[side]]
    with duckdb.connect(config=CONFIG) as database:
        return [found for (found,) in database.execute(PAIR_QUERY, [len(pairs), *columns]).fetchall()]


def _text(value):
    """A value as text. None, NaN and the missing values of pandas become an empty string."""
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
'''


def module(model: CalibratedModel) -> str:
    code = FOR_TABLES
    ids = {name: layout.id for name, layout in zip(input_tables(model), model.layouts, strict=True)}
    constants = {"THRESHOLD": model.stored.threshold, "ID_COLUMNS": ids}
    queries = {"SCRIPT": script(model)}
    if len(model.stored.sources) <= 2 and all(template(leaf, DUCKDB) for leaf in model.leaves):
        code += FOR_PAIRS
        constants["HEADERS"], queries["PAIR_QUERY"] = _pair_query(model)
    definitions = [f"{name} = {value!r}" for name, value in constants.items()]
    definitions += [f'\n{name} = """\\\n{_escaped(query)}"""' for name, query in queries.items()]
    return "\n".join([code, "", *definitions]) + "\n"


def _pair_query(model: CalibratedModel) -> tuple[list[list[str]], str]:
    """Returns the headers needed from each side, and SQL whose parameters are the pair count and a list per header."""
    headers, tables, parameters = [], [], count(2)
    for layout in (model.layouts[0], model.layouts[-1]):
        # A header may come up twice, as when a given and a family name are cut from one column.
        needed = list(dict.fromkeys(h for field in compared_fields(model) for h in layout.headers[field.name] if h))
        columns = "".join(f", unnest(CAST(${next(parameters)} AS TEXT[])) AS {identifier(h)}" for h in needed)
        headers.append(needed)
        tables.append(f"(SELECT unnest(range($1)) AS dedup_place{columns})")
    pairs = f"{tables[0]} AS a\nJOIN {tables[1]} AS b USING (dedup_place)"
    return headers, f"SELECT\n{expression(model, DUCKDB)}FROM {pairs}\nORDER BY dedup_place\n"


def _escaped(text: str) -> str:
    """Escapes the text for use inside a triple-quoted Python string. Line breaks are kept."""
    return printable(text.replace("\\", "\\\\").replace('""', '"\\"'))
