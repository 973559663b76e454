"""DataFrames, Parquet and workbooks: typed values become the text that a person would type."""

import datetime as dt
from decimal import Decimal
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from evodedup.errors import InputError
from evodedup.io.annotate import annotated_frame
from evodedup.io.cells import as_written
from evodedup.records.read import read

COLUMNS = {
    "float": (pd.Series([123.0, 1.5, np.nan]), ["123", "1.5", ""]),
    "long float": (pd.Series([4e15, -0.0, np.inf]), ["4000000000000000", "0", "inf"]),
    "float32": (pd.Series([0.7, 2, None], dtype="float32"), ["0.7", "2", ""]),
    "nullable": (pd.Series([2**60 + 1, 0, None], dtype="Int64"), ["1152921504606846977", "0", ""]),
    "boolean": (pd.Series([True, False, None], dtype="boolean"), ["true", "false", ""]),
    "text": (pd.Series(["007", "NA", None]), ["007", "NA", ""]),
    "category": (pd.Series(["b", "a", None], dtype="category"), ["b", "a", ""]),
    "timestamp": (
        pd.Series([dt.datetime(2020, 1, 2), dt.datetime(2020, 1, 2, 3, 4), None]),
        ["2020-01-02", "2020-01-02 03:04:00", ""],
    ),
    "zoned": (pd.Series([pd.Timestamp("2020-01-02", tz="Asia/Tokyo")]), ["2020-01-02"]),
    "date": (pd.Series([dt.date(1850, 1, 2), None]), ["1850-01-02", ""]),
    "decimal": (pd.Series([Decimal("1.50"), None]), ["1.5", ""]),
    "scaled": (
        pd.Series([Decimal("38639.0000000000"), Decimal("0E-10"), Decimal("1E-8")]),
        ["38639", "0", "0.00000001"],
    ),
    "time": (pd.Series([dt.time(9, 5), None]), ["09:05:00", ""]),
    "list": (pd.Series([["a", "é"], [], None]), ["a | é", "", ""]),
    "blank": (pd.Series([None, None]), ["", ""]),
}
ONLY_IN_FRAMES = {
    "mixed": (
        pd.Series(["x", 1, 2.0, pd.NA, pd.NaT, np.nan, pd.Timestamp("2020-01-02"), True]),
        ["x", "1", "2", "", "", "", "2020-01-02", "true"],
    ),
    "mixed category": (pd.Series(["x", 2.0, None], dtype="category"), ["x", "2", ""]),
    "huge": (pd.Series([10**30, None]), [str(10**30), ""]),
    "period": (pd.Series([pd.Period("2020-01"), None]), ["2020-01", ""]),
    "sparse": (pd.Series([1.0, np.nan], dtype="Sparse[float]"), ["1", ""]),
    "zoned time": (pd.Series([dt.time(12, tzinfo=dt.timezone(dt.timedelta(hours=2)))]), ["12:00:00+02:00"]),
    "no rows": (pd.Series([], dtype=object), []),
}


@pytest.mark.parametrize("kind", COLUMNS | ONLY_IN_FRAMES)
def test_frame_columns(kind):
    series, expected = (COLUMNS | ONLY_IN_FRAMES)[kind]
    text = read(series.to_frame("x")).text("x")
    assert isinstance(text, pa.StringArray)
    assert text.to_pylist() == expected


@pytest.mark.parametrize("kind", COLUMNS)
def test_parquet_columns(tmp_path, kind):
    series, expected = COLUMNS[kind]
    series.to_frame("x").to_parquet(tmp_path / "a.parquet", index=True)
    source = read(tmp_path / "a.parquet")
    assert source.columns == ["x"]
    assert source.text("x").to_pylist() == expected


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("UHUGEINT", str(2**128 - 1)),
        ("BIGNUM", str(-(10**50) - 7)),
        ("TIMETZ", "12:00:00+02"),
        ("TIME_NS", "12:00:00.123456789"),
        ("BIT", "0101"),
        ("UHUGEINT[]", f"[{2**128 - 1}]"),
    ],
)
def test_duckdb_values_that_arrow_or_pandas_lack_are_kept_as_text(kind, text):
    source = read(duckdb.connect().sql(f"""SELECT 7 AS n, '{text}'::{kind} AS "a.""b" """))
    assert source.text('a."b').to_pylist() == [text]
    assert annotated_frame([source], {}).to_dict("list") == {"n": [7], 'a."b': [text]}


@pytest.mark.parametrize(
    ("value", "told"), [("7::BIGNUM", "is a bignum in raw bytes"), ("TIME '24:00'", "holds 24:00")]
)
def test_an_arrow_value_that_would_change_is_refused(value, told):
    with pytest.raises(InputError, match=f"'x' {told}.*Cast it to text"):
        read(pa.table(duckdb.connect().sql(f"SELECT {value} AS x")))


@given(
    st.datetimes(dt.datetime(2030, 1, 1), dt.datetime(9998, 12, 30), timezones=st.just(dt.UTC)),
    st.sampled_from(["Europe/Berlin", "America/New_York", "Australia/Sydney", "Asia/Kolkata"]),
)
def test_summer_time_goes_on_after_2037(moment, zone):
    source = read(pa.table({"at": pa.array([moment, None], pa.timestamp("us", zone))}))
    local = moment.astimezone(ZoneInfo(zone))
    assert dt.datetime.fromisoformat(source.text("at")[0].as_py()) == local.replace(tzinfo=None)
    assert as_written(source.table["at"]).to_pylist() == [f"{local:%Y-%m-%d %H:%M:%S.%f%z}", ""]


def test_an_unnamed_index_of_text_is_data(tmp_path):
    pd.DataFrame({"name": ["Ann"]}, index=["K-17"]).to_parquet(tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet").table.to_pylist() == [{"name": "Ann", "column_2": "K-17"}]


def test_frame_headers_become_text():
    source = read(pd.DataFrame([[1, 2]], index=["k"]), "people")
    assert (source.columns, source.place(0)) == (["0", "1"], "people, row 1")
    assert read(pd.DataFrame({("name", "first"): ["Ann"], ("id", ""): [1]})).columns == ["name first", "id"]
    with pytest.raises(InputError, match="2 columns are named '1'"):
        read(pd.DataFrame([[1, 2]], columns=[1, "1"]))


def test_a_workbook_with_a_hidden_sheet_a_title_and_an_empty_row(tmp_path):
    path = tmp_path / "People.XLSX"
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        hidden, sheet = book.add_worksheet(), book.add_worksheet()
        hidden.write_row(0, 0, ["not", "this"])
        sheet.activate()
        hidden.hide()
        sheet.write("B2", "Customers")
        sheet.write_row("B4", ["id", "zip", "born"])
        sheet.write_row("B5", [1, "00501", dt.date(1980, 3, 14)])
        sheet.write_row("B7", [2, 10115, dt.datetime(1975, 12, 1, 8, 30)])
    source = read(path)
    assert {column: source.text(column).to_pylist() for column in source.columns} == {
        "id": ["1", "2"],
        "zip": ["00501", "10115"],
        "born": ["1980-03-14", "1975-12-01 08:30:00"],
    }
    assert source.place(1) == f"{path}, row 7"
