"""Tables of polars, Arrow and DuckDB go in wherever a pandas frame does."""

import datetime
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import evodedup

CONVERSIONS = {
    "polars": pl.from_pandas,
    "arrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
    "string views": lambda frame: pa.table(pl.from_pandas(frame)),
    "batches": lambda frame: pa.Table.from_pandas(frame, preserve_index=False).to_reader(100),
    "duckdb": lambda frame: duckdb.connect().from_df(frame),
}


@pytest.mark.parametrize("library", CONVERSIONS)
def test_data_and_constraints_give_the_same_clusters(model, new, library):
    ruled = pd.DataFrame({"left_id": [new["id"][0]], "right_id": [new["id"][1]], "label": [1]})
    convert = CONVERSIONS[library]
    found = model.apply(convert(new), constraints=convert(ruled))
    assert type(found) is (pl.DataFrame if library == "polars" else pd.DataFrame)
    assert found["cluster_id"].to_list() == model.apply(new, constraints=ruled)["cluster_id"].tolist()


def test_polars_teaches_the_same_model(sample, model):
    assert evodedup.train(pl.from_pandas(sample), entity="person").formula == model.formula


@pytest.fixture(scope="module")
def typed(new):
    """With a column of each type, blank in every other row."""
    values = {
        "large": (2**60 + 1, pl.Int64),
        "tier": ("gold", pl.Enum(["silver", "gold", "unused"])),
        "region": ("north", pl.Categorical),
        "tags": (["a", "b"], pl.List(pl.String)),
        "two": (["a", "b"], pl.Array(pl.String, 2)),
        "owner": ({"name": "Ann"}, pl.Struct({"name": pl.String})),
        "seen": (datetime.datetime(2020, 5, 1, 12), pl.Datetime("ms", "Europe/Berlin")),
        "day": (datetime.date(2020, 5, 1), pl.Date),
        "wait": (datetime.timedelta(1), pl.Duration("us")),
        "owed": (Decimal("1.50"), pl.Decimal(9, 2)),
        "photo": (b"\xff", pl.Binary),
        "nothing": (None, pl.Null),
    }
    columns = [pl.Series(name, [value, None] * 150, dtype) for name, (value, dtype) in values.items()]
    return pl.from_pandas(new[:300]).with_columns(columns)


def test_polars_rows_come_back_untouched(model, typed):
    result = model.run(typed)
    assert_frame_equal(result.clusters().drop("cluster_id", "confidence"), typed)
    assert_frame_equal(pl.concat(result.filter()).sort("id"), typed.sort("id"))
    left, right = typed[:150], typed[150:]
    assert_frame_equal(model.apply(left, right).select(typed.columns), typed)
    joined = evodedup.join(left, right, model=model)
    assert_frame_equal(joined.select(typed.columns), left)
    assert joined.select(pl.selectors.ends_with("_right")).dtypes == typed.dtypes


def test_every_table_that_polars_data_gives_is_polars(model, typed, tmp_path):
    if pa.cpp_version_info.major < 25:  # it cannot write a blank list of fixed size to Parquet
        typed = typed.with_columns(two="tags")
    result = model.run(typed, outputs=evodedup.Outputs(tmp_path / "all.parquet", clean=tmp_path / "clean.csv"))
    few = typed[:40].select(typed.columns[:-12])
    tables = [result.pairs(), result.score(result.pairs()), result.golden(), result.counts(), result.review()]
    tables += [evodedup.dedupe(few), evodedup.label(few, answer=lambda *_: None, questions=1)]
    assert {type(table) for table in tables} == {pl.DataFrame}
    assert all(map(len, tables))
    assert_frame_equal(
        model.apply(typed.sort("email"), previous=result.clusters()).sort("id"), result.clusters().sort("id")
    )


@pytest.mark.parametrize(
    ("table", "told"),
    [
        (pl.DataFrame({"a": [1]}).lazy(), "is a LazyFrame"),
        (pl.Series([1]), "is a Series"),
        (pl.DataFrame(), "has no columns"),
        (pl.DataFrame({"a": pl.Series([object()], dtype=pl.Object)}), "'a' holds Python objects"),
        (pa.table([[1], [2]], ["a", "a"]), "2 columns are named 'a'"),
    ],
)
def test_what_is_no_table_is_named(table, told):
    with pytest.raises(evodedup.InputError, match=told):
        evodedup.read(table)
