import numpy as np
import pytest
from scipy.special import expit

from evodedup.formula.evaluate import evaluate
from evodedup.formula.parse import Vocabulary, parse

VOCABULARY = Vocabulary({"m": 1}, [], ["x"])
X = np.array([0, 0.25, 0.5, 1], np.float32)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1 - 2 * m(x) * m(x)", 1 - 2 * X * X),
        ("2 / m(x)", [1, 8, 4, 2]),
        ("min(m(x), 0.75, 0.5) + max(m(x), 0.25)", [0.25, 0.5, 1, 1.5]),
        ("ramp(m(x), 0.25, 0.75)", [0, 0, 0.5, 1]),
        ("ramp(m(x), 0.25, 0.2500000001)", [0, 0, 1, 1]),
        ("exp(m(x))", np.exp(X)),
        ("sigmoid(m(x))", expit(X)),
        ("tanh(m(x))", np.tanh(X)),
        ("relu(m(x) - 0.25)", [0, 0, 0.25, 0.75]),
        ("1 if m(x) > 0.25 else 2", [2, 2, 1, 1]),
        ("(exp(99 * m(x)) * exp(99 * m(x))) * 0", [0, 0, 0, 0]),
    ],
)
def test_operators_give_their_defined_values(text, expected):
    result = evaluate(parse(text, VOCABULARY), lambda leaf: X)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, expected, rtol=1e-6)


def test_a_named_subexpression_is_computed_once():
    asked = []
    evaluate(parse("h = relu(m(x))\nscore = h + h * h", VOCABULARY), lambda leaf: asked.append(leaf) or X)
    assert len(asked) == 1


def test_overflow_in_one_pair_leaves_the_others_alone():
    tree = parse("(1e30 * m(x)) * (1e30 * m(x))", VOCABULARY)
    values = np.array([1e-20, 1], np.float32)
    assert evaluate(tree, lambda leaf: values)[0] == evaluate(tree, lambda leaf: values[:1])[0]
