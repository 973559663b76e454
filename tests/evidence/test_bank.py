import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup.cleaning.field import Field
from evodedup.evidence.bank import offer, teachable
from evodedup.evidence.context import Statistics
from evodedup.evidence.registry import compare
from evodedup.formula.nodes import Leaf
from evodedup.records.pairs import Pairs
from evodedup.records.read import read
from evodedup.records.table import build_records


def statistics_of(cells, kind):
    return Statistics(build_records([read(pd.DataFrame({"a": cells}))], [Field(name="a", kind=kind)], [0]))


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        (["1994.", "(1996a)", "2010", ""], "code", {"years", "typos"}),
        (["2600", "4870", "2010"], "code", {"edits", "typos", "starts"}),
        (["19.99", "5"], "number", {"close"}),
        (["51.5074", "-0.1278"], "number", {"decimals"}),
        (["199", "200", "7"], "code", {"close"}),
    ],
)
def test_a_column_is_offered_what_makes_sense_for_its_values(cells, kind, expected):
    assert {leaf.measure for leaf in offer(statistics_of(cells, kind), False)} == {"same", "rare"} | expected


@pytest.mark.parametrize(
    ("measure", "kind", "cells", "expected"),
    [
        ("years", "code", ["1999", "1999a", "2000", "1997", "1989", "soon"], [1, 2 / 3, 1 / 3, 0, np.nan]),
        ("decimals", "number", ["0.005", "0.00501", "-0.005", "0.105", "50", "far"], [1, 1 / 2, 1 / 4, 0, np.nan]),
    ],
)
def test_the_first_value_against_the_others(measure, kind, cells, expected):
    statistics = statistics_of(cells, kind)
    first, *others = statistics.records.of_row
    found = compare(Leaf(measure, ("a",)), statistics, Pairs(np.full(len(others), first), np.array(others)))
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_places_of_one_name_are_told_apart_by_their_coordinates(places):
    model = evodedup.train(places[:400], entity="entity")
    assert model.evaluate(places[400:], entity="entity")["f1"] > 0.97


def test_a_column_that_no_match_holds_twice_keeps_only_its_equality():
    statistics = statistics_of(["ann", "", "bob", "", "ann"], "name")
    rows, offered = statistics.records.of_row, offer(statistics, False)
    assert teachable(offered, statistics, Pairs(rows[[0, 2]], rows[[4, 3]])) == offered
    assert {leaf.measure for leaf in teachable(offered, statistics, Pairs(rows[[0, 2]], rows[[1, 3]]))} == {"same"}
