from collections import Counter
from math import sqrt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from evodedup.cleaning.field import Field
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import MEASURES, VIEWS, compare, describe, view
from evodedup.evidence.spelling import for_rapidfuzz
from evodedup.evidence.tokens import rarity
from evodedup.formula.nodes import Leaf
from evodedup.records.pairs import Pairs
from evodedup.records.read import read
from evodedup.records.table import build_records

WORDING = ["Zoë Ørsted kx-1080", "ZOE\u0308\xa0ØRSTED KX-1080", "王小明 2024", "Иван 77", "حسن", "a", "ab " * 400, "😀"]
CELLS = {
    "number": ["1,200.50", "１２００.５", "0", "-3", "1e300", "0.0001", "twelve", "7"],
    "date": ["1985-03-07", "７ Mar 1985", "1985-02-31", "1985", "2020-01-01", "0385", "soon", "1985-03"],
    "years": ["1985.", "(１９８５)", "1986", "1996a", "2020", "85", "soon", "1985-86"],
    "counts": ["120", "１２０", "0", "-3", "1e300", "0.0001", "twelve", "7"],
}
NEEDS = {"years": "years", "close": "counts", "negated": "counts"}
OFFERED = [(name, kind) for name, measure in MEASURES.items() for kind in measure.kinds]


def everything(cells, kind):
    """Statistics, and all ordered pairs of the rows."""
    fields = [Field(name=name, kind=kind) for name in "ab"]
    records = build_records([read(pd.DataFrame({"a": cells, "b": cells}))], fields, [0])
    return Statistics(records), Pairs(np.repeat(records.of_row, len(cells)), np.tile(records.of_row, len(cells)))


@pytest.mark.parametrize(("name", "kind"), OFFERED)
def test_contract(name, kind):
    statistics, pairs = everything([*CELLS.get(NEEDS.get(name, kind), WORDING), "", "n/a"], kind)
    columns = ("a", "b")[: MEASURES[name].arity]
    measured = compare(Leaf(name, columns), statistics, pairs)
    square = measured.reshape(10, 10)
    np.testing.assert_allclose(square, square.T, atol=1e-6)
    np.testing.assert_array_equal(square[0], square[1])
    rewards_equality = MEASURES[name].opposite and name != "negated"
    assert square[0, 1] == pytest.approx(1 if rewards_equality else 0, abs=1e-6)
    assert len(compare(Leaf(name, columns), statistics, pairs[:0])) == 0
    for how in ("", *VIEWS):
        leaf = Leaf(name, columns, how)
        values = view(leaf, measured, Context(statistics, pairs), pairs).reshape(10, 10)
        assert ((values >= 0) & (values <= 1)).all()
        # A value may be found in the other record although that leaves the column blank.
        assert not values[-2:, -2 if MEASURES[name].reads_whole else 0 :].any()
        assert not set("{}[|]") & set(describe(leaf) + describe(leaf, is_slight=True))


def test_only_the_same_amount_with_the_other_sign_is_negated():
    statistics, pairs = everything(["12.50", "-12.5", "(12.50)", "-12.51"], "number")
    assert compare(Leaf("negated", ("a",)), statistics, pairs)[:4].tolist() == [0, 1, 1, 0]


def test_ascii_and_other_scripts_compare_alike_in_one_call():
    plain, mixed = (for_rapidfuzz(pa.array(texts)) for texts in (["abc", "abc"], ["abc", "abд"]))
    assert cpdist(plain, mixed, scorer=Levenshtein.distance).tolist() == [0, 1]


def test_missing_is_either_side_missing():
    statistics, pairs = everything(["ann", "n/a"], "name")
    assert compare(Leaf("missing", ("a",)), statistics, pairs).tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize(
    ("name", "cut"),
    [("word_cosine", str.split), ("gram_cosine", lambda text: [f" {text} "[at : at + 3] for at in range(len(text))])],
)
def test_cosine_is_that_of_plain_tf_idf(name, cut):
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(["red", "reed", "kettle", "lamp", "чай", "12", "steel"], 3)) for _ in range(60)]
    bags = [set(cut(text.replace("чай", "chay"))) for text in texts]
    weight = {token: rarity(np.array(n), len(bags)) for token, n in Counter(t for bag in bags for t in bag).items()}

    def dot(one, other):
        return sum(weight[token] ** 2 for token in one & other)

    expected = [dot(a, b) / sqrt(dot(a, a) * dot(b, b)) for a in bags for b in bags]
    np.testing.assert_allclose(compare(Leaf(name, ("a",)), *everything(texts, "text")), expected, atol=1e-5)


def test_near_falls_with_the_logarithm_of_the_distance():
    places = {"a": ["60", "60", "60.009", "60"], "b": ["179.9999", "-179.9999", "179.9999", "178.2"]}
    records = build_records([read(pd.DataFrame(places))], [Field(name=name, kind="number") for name in "ab"], [0])
    pairs = Pairs(records.of_row[[0, 0, 0]], records.of_row[1:])
    metres = 10 ** (1 + 6 * (1 - compare(Leaf("near", ("a", "b")), Statistics(records), pairs)))
    np.testing.assert_allclose(metres, [11.1, 1_000, 100_000], rtol=0.01)


def test_a_bare_year_holds_its_days():
    statistics, pairs = everything(["1985-03-07", "1985", "1985-01-01", "1985-03-08", "1986"], "date")
    assert compare(Leaf("within_year", ("a",)), statistics, pairs)[:5].tolist() == [1, 1, 1, 0, 0]
