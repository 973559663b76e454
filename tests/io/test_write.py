"""The input rows come out once and untouched, in every format."""

import datetime as dt
import io
import logging
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from evodedup.errors import OutputError
from evodedup.io.annotate import annotated, annotated_frame
from evodedup.io.source import Source, dialect_of
from evodedup.io.write import write_table
from evodedup.records.read import read


def test_sources_are_united_by_header():
    left = read(pd.DataFrame({"id": [1, 2], "Full Name": ["Ann", "Bob"], "age": [30, 40]}))
    right = read(pd.DataFrame({"full_name": ["Cy", "Di"], "id": ["007", None], "city": ["Leeds", "York"]}))
    assert annotated([left, right], {"cluster_id": np.arange(4)}).to_pydict() == {
        "id": ["1", "2", "007", None],
        "Full Name": ["Ann", "Bob", "Cy", "Di"],
        "age": [30, 40, None, None],
        "city": [None, None, "Leeds", "York"],
        "cluster_id": [0, 1, 2, 3],
    }


@pytest.mark.parametrize("annotate", [lambda *given: annotated(*given).to_pandas(), annotated_frame])
def test_an_input_column_is_never_overwritten(caplog, annotate):
    caplog.set_level(logging.INFO, "evodedup")
    source = read(pd.DataFrame({"cluster_id": ["mine"], "Source": ["web"]}))
    result = annotate([source], {"cluster_id": np.array([7]), "source": pa.array(["a.csv"])})
    assert result.to_dict("records") == [
        {"cluster_id": "mine", "Source": "web", "evodedup_cluster_id": 7, "evodedup_source": "a.csv"}
    ]
    assert "'evodedup_cluster_id'" in caplog.text


def test_a_frame_keeps_its_dtypes_and_index_and_is_not_altered():
    frame = pd.DataFrame({0: pd.array([1, None], "Int8"), "kind": pd.Categorical(["a", "b"]), "mixed": [1, "x"]})
    frame.index = pd.Index(["k", "k"], name="key")
    before = frame.copy()
    result = annotated_frame([read(frame)], {"cluster_id": pa.array([5, 6])})
    pd.testing.assert_frame_equal(result, before.assign(cluster_id=[5, 6]))
    result.iloc[0, 0] = 9
    pd.testing.assert_frame_equal(frame, before)


def test_joined_frames_do_not_round_long_numbers():
    long = 2**60 + 1
    left, right = pd.DataFrame({"id": [long], "code": [long]}), pd.DataFrame({"ID": [0.5]}, index=[9])
    result = annotated_frame([read(left), read(right)], {"cluster_id": np.arange(2)})
    assert result.to_dict("list") == {"id": [long, 0.5], "code": [long, None], "cluster_id": [0, 1]}
    assert list(result.index) == [0, 9]


def test_csv_is_quoted_only_where_needed(capsysbinary):
    zoned = pd.Series([pd.Timestamp("2020-01-02", tz="Asia/Tokyo"), None], dtype="datetime64[s, Asia/Tokyo]")
    write_table(pa.table({"a,b": ['x "y"', "é"], "n": [1.0, None], "at": zoned}), "-")
    assert capsysbinary.readouterr().out.decode() == '"a,b",n,at\n"x ""y""",1,2020-01-02 00:00:00+0900\né,,\n'


def test_control_characters_do_not_reach_a_terminal(monkeypatch):
    class Terminal(io.BytesIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(screen := Terminal()))
    write_table(pa.table({"a": ["\x1b[2Jx"]}), "-")
    assert screen.getvalue().decode() == "a\n\ufffd[2Jx\n"


def test_a_blank_cell_of_a_single_column_stays_a_row(tmp_path):
    write_table(pa.table({"a": ["x", "", None]}), tmp_path / "a.csv")
    assert read(tmp_path / "a.csv").text("a").to_pylist() == ["x", "", ""]


def test_a_workbook_keeps_text_numbers_and_dates(tmp_path):
    columns = {
        "text": ["=1+1", "{=A1}", "007", "<r>a & b</r>"],
        "number": [1.5, 2.0, None, -3.0],
        "day": [dt.date(2020, 1, 2)] * 4,
    }
    write_table(pa.table({**columns, "long": [2**60 + 1] * 4, "old": [dt.date(1850, 1, 2)] * 4}), tmp_path / "a.xlsx")
    expected = {**columns, "long": [str(2**60 + 1)] * 4, "old": ["1850-01-02"] * 4}
    assert read(tmp_path / "a.xlsx").table.to_pydict() == expected


@pytest.mark.parametrize(
    ("column", "name", "message"),
    [
        (pa.nulls(2**20), "a.xlsx", "a.xlsx: a sheet holds 1,048,575 rows"),
        (["x", "y" * 40_000], "a.xlsx", "a.xlsx, row 3: 'a' is longer"),
        (["x"], "a.xls", "cannot be written"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, column, name, message):
    with pytest.raises(OutputError, match=message):
        write_table(pa.table({"a": column}), tmp_path / name)
    assert not list(tmp_path.iterdir())


@example(rows=[("Ann", "paid,\n1,200"), ("Bob", "12 High St,x\nLeeds,UK")], suffix=".csv")
@given(
    rows=st.lists(st.tuples(*[st.text("ab0=é李 ,;|\t\"'\r\n\\", max_size=6)] * 2), max_size=8),
    suffix=st.sampled_from([".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx"]),
)
def test_every_row_comes_out_once_and_unchanged(tmp_path_factory, rows, suffix):
    path = tmp_path_factory.getbasetemp() / f"written{suffix}"
    source = read(pd.DataFrame(rows, columns=["name", "city"]))
    write_table(annotated([source, source], {"row": np.arange(2 * len(rows))}), path)
    back = read(path)
    assert back.columns == ["name", "city", "row"]
    found = zip(*(back.text(column).to_pylist() for column in back.columns), strict=True)
    assert list(found) == [(*row, str(number)) for number, row in enumerate(rows * 2)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (b"name;price\nAnn;1,50\n", b"name;price;confidence\nAnn;1,50;0,75\n"),
        (b"name;price\nAnn;1.50\n", b"name;price;confidence\nAnn;1.50;0.75\n"),
        (b"name;day\nAnn;1.2.2020\n", b"name;day;confidence\nAnn;1.2.2020;0.75\n"),
        (b"name\tprice\nAnn\t1,50\n", b'name,price,confidence\nAnn,"1,50",0.75\n'),
        ("name,n\nZoë,1\n".encode("utf-8-sig"), "name,n,confidence\nZoë,1,0.75\n".encode("utf-8-sig")),
        ("name;n\nJosé Müller;1\n".encode("cp1252"), "name;n;confidence\nJosé Müller;1;0.75\n".encode("utf-8-sig")),
    ],
)
def test_a_csv_result_opens_as_its_input_did(tmp_path, given, expected):
    (tmp_path / "in.csv").write_bytes(given)
    sources = [read(tmp_path / "in.csv")]
    write_table(annotated(sources, {"confidence": np.array([0.75])}), tmp_path / "out.csv", dialect_of(sources))
    assert (tmp_path / "out.csv").read_bytes() == expected


def test_a_column_is_spelled_alike_and_without_exponents(capsys):
    columns = {
        "zip": pa.array([Decimal(38639), Decimal(0)], pa.decimal128(38, 10)),
        "rate": pa.array([Decimal("1.5"), Decimal(0)], pa.decimal128(20, 8)),
        "at": [dt.datetime(2020, 1, 2), dt.datetime(2020, 1, 2, 9, 5)],
        "day": [dt.datetime(2020, 1, 2), None],
    }
    write_table(pa.table(columns), "-")
    assert capsys.readouterr().out.splitlines()[1:] == [
        "38639,1.50000000,2020-01-02 00:00:00,2020-01-02",
        "0,0.00000000,2020-01-02 09:05:00,",
    ]


def test_times_of_several_zones_keep_their_offsets():
    times = ["2020-01-02 09:00:00+09:00", "2020-01-02 09:00:00-05:00", "2020-01-02 09:00:00"]
    frame = pd.DataFrame({"at": pd.Series(map(dt.datetime.fromisoformat, times), dtype=object)})
    assert annotated([read(frame)], {})["at"].to_pylist() == times


def test_a_date_beyond_python_reaches_a_dataframe_as_text():
    table = pa.table({"until": pa.array([18_263, 3_000_000], pa.date32())})
    assert annotated_frame([Source("a", table)], {})["until"].tolist() == ["2020-01-02", "10183-09-21"]
