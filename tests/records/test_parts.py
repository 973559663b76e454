"""Several files with the same columns are parts of one table, unless they are to be linked."""

import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup.records.inputs import as_sources
from evodedup.records.parts import are_parts


@pytest.fixture(scope="module")
def payments():
    """200 payments, of which 30 were imported twice."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "date": (pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 300, 200), "D")).astype(str),
            "payee": rng.choice(["Hill Garage", "Corner Market", "Solway Cafe", "Green Books"], 200),
            "amount": [f"{amount:.2f}" for amount in rng.uniform(1, 200, 200)],
        }
    )
    return pd.concat([table, table[:30]]).sample(frac=1, random_state=0, ignore_index=True)


def cut(table, count):
    return [table.iloc[rows] for rows in np.array_split(np.arange(len(table)), count)]


@pytest.mark.parametrize("count", [2, 3, 20])
def test_parts_give_the_clusters_of_the_whole(payments, count):
    first, *others = cut(payments, count)
    result = evodedup.run(first, *(part.iloc[:, ::-1].rename(columns=str.upper) for part in others))
    assert len(result.model.stored.sources) == 1
    whole = evodedup.dedupe(payments)["cluster_id"]
    assert result.model.apply(first, *others)["cluster_id"].tolist() == whole.tolist()
    assert whole.nunique() == 200


def test_a_link_keeps_the_files_apart(payments):
    assert len(evodedup.run(*cut(payments, 2), link="free").model.stored.sources) == 2


def test_two_lists_without_copies_of_their_own_are_linked(payments):
    distinct = payments.drop_duplicates()
    assert not are_parts(as_sources([distinct[:150], distinct[50:]]))


def test_two_lists_that_are_written_differently_are_linked(payments):
    one, other = cut(payments, 2)
    assert not are_parts(as_sources([one, other.assign(payee="CARD PAYMENT " + other["payee"])]))


def test_a_column_that_only_one_part_fills_is_kept(payments):
    first, *others = cut(payments.assign(reference=""), 3)
    model = evodedup.run(first.assign(reference=first["amount"]), *others).model
    assert "reference" in [field.name for field in model.stored.columns]


def test_each_part_may_write_its_dates_in_its_own_order(payments):
    spellings = ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%Y", "%m/%d/%Y"]
    parts = [
        p.assign(date=pd.to_datetime(p["date"]).dt.strftime(s))
        for p, s in zip(cut(payments, 4), spellings, strict=True)
    ]
    assert evodedup.dedupe(*parts, config={"within": [1, 2, 3, 4]})["cluster_id"].nunique() == 200
    assert not are_parts(as_sources(parts))
