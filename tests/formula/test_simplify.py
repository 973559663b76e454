import re

import pytest

from evodedup.formula.parse import Vocabulary, parse
from evodedup.formula.simplify import simplify


def formula(text):
    return parse(re.sub(r"\b[abc]\b", r"m(\g<0>)", text), Vocabulary({"m": 1}, [], ["a", "b", "c"]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("b + 1 + (a + 2 * 3)", "7 + b + a"),
        ("(c * 2) * (b * 3 * a)", "6 * a * b * c"),
        ("2 * a * b + c + 3 * b * a - c + 0 * b", "5 * a * b"),
        ("2 * (a + b) - (a + b) + a", "2 * a + b"),
        ("min(b, min(a, b), 1)", "min(a, b)"),
        ("min(a, max(a, b))", "a"),
        ("max(a, a * b)", "a"),
        ("min(a, a * b)", "a * b"),
        ("max(min(a, b), min(c, b, a))", "min(a, b)"),
        ("max(a, 2 * a * b)", "max(2 * a * b, a)"),
        ("max(a - 1, (a - 1) * b)", "max((-1 + a) * b, -1 + a)"),
        ("ramp(ramp(a, 0.5, 1), 0.25, 0.5)", "ramp(a, 0.625, 0.75)"),
        ("ramp(ramp(a, 0.5, 1), 0, 2)", "ramp(ramp(a, 0.5, 1), 0, 2)"),
        ("ramp(a * b, 0, 1)", "a * b"),
        ("ramp(a + b, 0, 1)", "ramp(a + b, 0, 1)"),
        ("a if b > 1 else c", "c"),
        ("a if b > -0.5 else c", "a"),
        ("a if b > 0 else c", "a if b > 0 else c"),
        ("a if b > c else a", "a"),
        ("h = 1 + 1\nscore = h * a", "2 * a"),
    ],
)
def test_a_formula_reduces_to_its_plain_form(text, expected):
    assert simplify(formula(text)) == formula(expected)
