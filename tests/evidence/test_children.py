from math import log, prod
from statistics import mean

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein

from evodedup.columns.fields import choose_fields
from evodedup.config import Config
from evodedup.evidence import children, soft_idf
from evodedup.evidence.bank import offer
from evodedup.evidence.context import Statistics
from evodedup.evidence.registry import compare
from evodedup.formula.nodes import Leaf
from evodedup.records.pairs import Pairs
from evodedup.records.read import read
from evodedup.records.table import build_records


def statistics_of(cells):
    source = read(pd.DataFrame({"c": cells}))
    return Statistics(build_records([source], choose_fields([source], Config(), None), [0]))


def square(measure, cells, column="c"):
    statistics, n = statistics_of(cells), len(cells)
    rows = statistics.records.of_row
    return compare(Leaf(measure, (column,)), statistics, Pairs(np.repeat(rows, n), np.tile(rows, n))).reshape(n, n)


@given(st.lists(st.lists(st.text("abc", min_size=1, max_size=4), max_size=4), max_size=5), st.sampled_from([3, 999]))
def test_matching_is_that_of_plain_loops(lists, cells_at_once):
    lists = [["ab", "cab"], *lists]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(children, "CELLS_AT_ONCE", cells_at_once)
        for measure, pool in {"best_match": max, "noisy_or": lambda ps: 1 - prod(1 - p for p in ps)}.items():

            def one_way(a, b, pool=pool):
                return mean(pool(Levenshtein.normalized_similarity(x, y) for y in b) for x in a)

            expected = [[(one_way(a, b) + one_way(b, a)) / 2 if a and b else np.nan for b in lists] for a in lists]
            np.testing.assert_allclose(square(measure, lists), expected)


def test_a_child_is_compared_with_its_own_parts():
    one = [{"name": "aaaa", "town": "cccc"}, {"name": "bbbb", "town": "dddd"}]
    regrouped = [{"name": "aaaa", "town": "dddd"}, {"name": "bbbb", "town": "cccc"}]
    assert square("best_match", [one, regrouped, one[::-1]], "c/*")[0].tolist() == [1, 0.5, 1]
    assert square("best_match", [one, regrouped], "c/name")[0, 1] == 1


def test_children_of_children_multiply_and_absent_parts_are_left_out():
    one = [{"name": "aaaa", "role": ["eeee", "ffff"]}, {"name": "bbbb"}]
    other = [{"name": "aaac", "role": ["eeee"]}]
    assert square("best_match", [one, other], "c/*")[0, 1] == pytest.approx(0.75 * 0.75 * (1 + 0.5) / 2)


def test_shared_children_weigh_by_rarity():
    lists = [["intro", "rare"], ["intro", "other"], ["rare", "else"], *[["intro"]] * 20]
    found, intro = square("shared", lists), log(51 / 22) / log(51 / 2)
    assert found[0, :3] == pytest.approx([1, intro / (1 + intro), 2 / (3 + intro)])
    assert square("as_many", lists)[0, 3] == 0.5


def test_soft_idf_by_hand():
    lists = [["yesterday", "help", "girl"], ["yesterdax", "help", "taxman", "rain"], ["help"], []]
    similar, contradictory = (square(name, lists) * soft_idf.SCALE * log(50) for name in soft_idf.MEASURES)
    assert similar[0, 1:3] == pytest.approx([log(50 / 2) + log(50 / 3), log(50 / 3)])
    assert contradictory[0, 1:3] == pytest.approx([log(50 / 2), 0])
    assert np.isnan(similar[0, 3])


def test_long_lists_are_cut_to_the_same_children_whatever_their_order():
    many = [f"song {n}" for n in range(1000)]
    assert square("best_match", [many, many[::-1]])[0, 1] == 1
    column, both = statistics_of([many, many]).records.columns["c"], np.arange(2)
    assert sum(len(left.cells) for left, _ in children.grids(column.children, both, both)) == 2 * 100**2


def test_only_repeated_columns_are_offered_child_by_child():
    def offered(cells):
        return {leaf.measure for leaf in offer(statistics_of(cells), False)} & set(children.MEASURES)

    assert offered([["ann", "bob"], ["cy"]]) == set(children.MEASURES)
    assert offered(["ann", "bob"]) == set()
