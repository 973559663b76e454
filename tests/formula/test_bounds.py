import numpy as np
import pytest

from evodedup.formula.bounds import bounds
from evodedup.formula.nodes import Leaf
from evodedup.formula.parse import Vocabulary, parse

VOCABULARY = Vocabulary({"m": 1}, [], ["known", "other"])
KNOWN = {Leaf("m", ("known",)): np.array([0, 0.5, 1], np.float32)}


@pytest.mark.parametrize(
    ("text", "low", "high"),
    [
        ("1 + 2 * m(known) - 3 * m(other)", [-2, -1, 0], [1, 2, 3]),
        ("m(known) * m(other)", [0, 0, 0], [0, 0.5, 1]),
        ("(m(known) - 0.5) * m(other)", [-0.5, 0, 0], [0, 0, 0.5]),
        ("m(known) / (1 + m(other))", [0, 0.25, 0.5], [0, 0.5, 1]),
        ("m(other) if m(known) > 0.5 else 5", [5, 5, 0], [5, 5, 1]),
        ("2 if m(other) > m(known) else 3", [2, 2, 3], [3, 3, 3]),
        ("m(other)", [0, 0, 0], [1, 1, 1]),
    ],
)
def test_bounds_are_tight_when_an_unknown_leaf_occurs_once(text, low, high):
    assert [end.tolist() for end in bounds(parse(text, VOCABULARY), KNOWN)] == [low, high]


def test_bounds_are_floats_when_nothing_is_known():
    assert bounds(parse("1 - 3 * m(other)", VOCABULARY), {}) == (-2, 1)


def test_bounds_of_no_pairs_are_empty():
    low, high = bounds(parse("m(known) * m(other)", VOCABULARY), {leaf: x[:0] for leaf, x in KNOWN.items()})
    assert low.shape == high.shape == (0,)
