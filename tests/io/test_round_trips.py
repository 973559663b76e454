"""Typed tables go through each pair of input and output formats, and every value is found again.

Other libraries write the inputs and read the outputs, so that a fault of ours cannot cancel itself out.
"""

import csv
import datetime as dt
import gzip
import json
from decimal import Decimal
from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evodedup.io.annotate import annotated, annotated_frame
from evodedup.io.source import dialect_of
from evodedup.io.write import write_table
from evodedup.records.read import read

FIRST_DAY, LAST_DAY = dt.datetime(1600, 1, 1), dt.datetime(2200, 1, 1)
# openpyxl writes day zero and the day after it as the same number.
DAYS = st.dates(FIRST_DAY.date(), LAST_DAY.date()).filter(lambda day: (day.year, day.month) != (1899, 12))
TIMES = st.just(dt.time()) | st.times().map(lambda time: time.replace(microsecond=0, fold=0))
TEXTS = st.text("ab0=é李 ,;|\t\"'\n\\", max_size=6).filter(str.strip) | st.sampled_from(["007", "n/a", "1,5", "1e3"])
DECIMALS = st.sampled_from([Decimal("0E-10"), Decimal("38639.0000000000")]) | st.decimals(-999, 999, places=10)
# For each column, its values and how to get one back from text. All of them fit a workbook's cell.
COLUMNS = {
    "text": (TEXTS, str),
    "whole": (st.integers(-(10**14), 10**14), int),
    "float": (st.floats(-1e30, 1e30, allow_subnormal=False).map(lambda number: float(f"{number:.15g}")), float),
    "decimal": (DECIMALS, Decimal),
    "flag": (st.booleans(), lambda text: {"true": True, "false": False}[text.lower()]),
    "day": (DAYS, lambda text: dt.datetime.fromisoformat(text).date()),
    "moment": (st.builds(dt.datetime.combine, DAYS, TIMES), dt.datetime.fromisoformat),
    "time": (TIMES, dt.time.fromisoformat),
}
ROWS = st.lists(st.tuples(*(st.none() | values for values, _ in COLUMNS.values())), min_size=1, max_size=5)
HEADERS = ["id", *COLUMNS]
SEPARATORS = {"comma.csv": ",", "semicolon.csv": ";", "tab.tsv": "\t"}
INPUTS = ["frame", *SEPARATORS, "in.parquet", "in.xlsx", "in.jsonl"]
RARER_SUFFIXES = [("in.pq", "out.tab"), ("in.ndjson", "out.pq"), ("in.dat", "out.dat")]
OUTPUTS = ["out", "out.csv", "out.csv.gz", "out.tsv", "out.parquet", "out.xlsx"]


def saved(rows, path):
    """The rows as `read` takes them: a file at `path`, or a DataFrame."""
    records = [dict(zip(HEADERS, row, strict=True)) for row in rows]
    if path.name == "frame":
        return pd.DataFrame(rows, columns=HEADERS, dtype=object)
    if path.suffix in (".parquet", ".pq"):
        pq.write_table(pa.Table.from_pylist(records), path)
    elif path.suffix in (".jsonl", ".ndjson"):
        path.write_text("\n".join(json.dumps(record, default=str) for record in records))
    elif path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in [HEADERS, *rows]:
            book.active.append(row)
        for cell in book.active["B"]:
            cell.data_type = "s"  # or `=a` would be a formula
        book.save(path)
    else:
        with open(path, "w", encoding="utf-8", newline="") as file:
            csv.writer(file, delimiter=SEPARATORS.get(path.name, "|")).writerows([HEADERS, *rows])
    return path


def written(source, path):
    """The rows that another program finds in the output."""
    added = {"cluster_id": np.arange(len(source))}
    if path.name == "out":
        return annotated_frame([source], added).to_dict("records")
    write_table(annotated([source], added), path, dialect_of([source]))
    if path.suffix in (".parquet", ".pq"):
        return pq.read_table(path).to_pylist()
    if path.suffix == ".xlsx":
        headers, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(headers, row, strict=True)) for row in rows]
    separator = "\t" if path.suffix in (".tsv", ".tab") else ";" if source.name.endswith("semicolon.csv") else ","
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter=separator))


def value(header, cell):
    if pd.isna(cell) or cell == "":
        return None
    if header == "whole" and isinstance(cell, float) and cell.is_integer():  # a workbook has one type of number
        cell = int(cell)
    return COLUMNS[header][1](str(cell))


@pytest.mark.parametrize(("given_as", "output"), [*product(INPUTS, OUTPUTS), *RARER_SUFFIXES])
@settings(max_examples=8)
@given(rows=ROWS)
def test_every_value_is_found_again(tmp_path_factory, given_as, output, rows):
    folder = tmp_path_factory.getbasetemp()
    source = read(saved([(f"r{number}", *row) for number, row in enumerate(rows)], folder / given_as))
    found = written(source, folder / output)
    assert [tuple(value(header, row.get(header)) for header in COLUMNS) for row in found] == rows
