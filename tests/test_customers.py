import random

import pytest

from evodedup.customers import COLUMNS, customers


@pytest.mark.parametrize("count", [0, 1, 257])
def test_customers_come_as_exactly_that_many_text_rows(count):
    frame = customers(count)
    assert list(frame.columns) == COLUMNS
    assert len(frame) == frame["id"].nunique() == count
    assert all(isinstance(cell, str) for cell in frame.to_numpy().flat)


def test_customers_depend_on_their_seed_alone():
    state = random.getstate()
    assert customers(50, seed=1).equals(customers(50, seed=1))
    assert not customers(50, seed=1).equals(customers(50, seed=2))
    assert random.getstate() == state


def test_customers_hold_repeated_people_and_households():
    frame = customers(3000)
    assert 0.35 < (frame["person"].value_counts() > 1).mean() < 0.45
    assert (frame.groupby("person")["last_name"].nunique() > 1).any()
    assert (frame.groupby(["last_name", "street", "postcode"])["person"].nunique() > 1).sum() > 100
    assert not frame["person"].is_monotonic_increasing


def test_customers_have_only_fictional_contact_details():
    frame = customers(3000)
    assert frame["email"].str.fullmatch(r"|[a-z0-9._-]+@example\.(com|org|net)").all()
    assert frame["phone"].str.replace(r"\D", "", regex=True).str.fullmatch(r"|1?\d{3}555\d{4}").all()
