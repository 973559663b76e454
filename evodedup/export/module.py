"""A Python module that carries the generated SQL and runs it on DuckDB."""

from itertools import count

from evodedup.export.calibrated_model import CalibratedModel, Layout
from evodedup.export.dialect import DUCKDB, identifier
from evodedup.export.expression import compared_fields, expression, template
from evodedup.export.records import input_tables
from evodedup.export.script import RESULT, script
from evodedup.io.terminal import printable

TABLES = '''"""Finds duplicate records. Written by evodedup; it needs only DuckDB 2 or later (pip install duckdb).

The comment at the top of SCRIPT gives the formula, and names the data that its probabilities are calibrated for.
"""

import os

import duckdb


def scored_pairs(*tables):
    """A DuckDB relation of left_id, right_id, probability and match: call .df(), .fetchall() or .write_csv(path).

    Give one table for each source: a DataFrame, an Arrow table, or the path of a CSV or Parquet file.
    The rows of a table without the id column are numbered from 1.
    """
    if len(tables) != len(ID_COLUMNS):
        raise ValueError(f"The model takes {len(ID_COLUMNS)} table(s), not {len(tables)}.")
    database = _connect()
    for (name, id_column), table in zip(ID_COLUMNS.items(), tables):
        if isinstance(table, (str, os.PathLike)):
            path = os.fspath(table)
            if path.lower().endswith((".parquet", ".pq")):
                table = database.read_parquet(path)
            else:
                table = database.read_csv(path, header=True, all_varchar=True, quotechar='"', escapechar='"')
        database.register(name + "_given", table)
        rows = database.table(name + "_given")
        if id_column.lower() not in map(str.lower, rows.columns):
            number = duckdb.SQLExpression("row_number() OVER ()").alias(id_column)
            rows = rows.select(duckdb.StarExpression(), number)
        rows.create_view(name)
    database.execute(SCRIPT)
    return database.table(RESULT)


def _connect():
    return duckdb.connect(config={"autoinstall_known_extensions": False})
'''

PAIRS = '''

def probability(a, b):
    """The probability that two records are duplicates. Each maps column names to values; None is missing."""
    return probabilities([(a, b)])[0]


def probabilities(pairs):
    """The same for many pairs of records, and far quicker than one by one."""
    pairs = list(pairs)
    columns = [[_text(pair[side][header]) for pair in pairs] for side in (0, 1) for header in HEADERS[side]]
    with _connect() as database:
        return [found for (found,) in database.execute(PAIR_QUERY, [len(pairs), *columns]).fetchall()]


def _text(value):
    if value is None or type(value).__name__ in ("NAType", "NaTType") or value != value:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
'''


def module(model: CalibratedModel) -> str:
    code = TABLES
    ids = {name: layout.id for name, layout in zip(input_tables(model), model.layouts, strict=True)}
    constants = {"THRESHOLD": model.stored.threshold, "ID_COLUMNS": ids, "RESULT": RESULT}
    queries = {"SCRIPT": script(model)}
    if len(model.stored.sources) <= 2 and all(template(leaf, DUCKDB) for leaf in model.leaves):
        headers = [_compared_headers(model, layout) for layout in (model.layouts[0], model.layouts[-1])]
        code += PAIRS
        constants["HEADERS"] = headers
        queries["PAIR_QUERY"] = _pair_query(model, headers)
    definitions = [f"{name} = {value!r}" for name, value in constants.items()]
    definitions += [f'\n{name} = """\\\n{_escaped(query)}"""' for name, query in queries.items()]
    return "\n".join([code, "", *definitions]) + "\n"


def _compared_headers(model: CalibratedModel, layout: Layout) -> list[str]:
    """Each once, though a given and a family name may come from the same column."""
    names = [field.name for field in compared_fields(model)]
    held = (name for name in names if name in layout.headers)
    return list(dict.fromkeys(header for name in held for header in (layout.headers[name], *layout.details[name])))


def _pair_query(model: CalibratedModel, headers: list[list[str]]) -> str:
    """Its parameters are the number of pairs, and then a list of values for each header."""
    parameters = count(2)

    def rows(headers: list[str]) -> str:
        columns = [f"unnest(CAST(${next(parameters)} AS TEXT[])) AS {identifier(header)}" for header in headers]
        return f"SELECT {', '.join(['unnest(range($1)) AS dedup_place', *columns])}"

    return (
        f"SELECT\n{expression(model, DUCKDB)}FROM ({rows(headers[0])}) AS a\n"
        f"JOIN ({rows(headers[1])}) AS b USING (dedup_place)\nORDER BY dedup_place\n"
    )


def _escaped(text: str) -> str:
    """The inside of a string in triple quotes, with its line breaks kept."""
    return printable(text.replace("\\", "\\\\").replace('""', '"\\"'))
