import pytest

from evodedup.errors import FormulaError
from evodedup.formula.nodes import Const, Leaf, Named, Op, weighted_sum
from evodedup.formula.parse import MAX_DEPTH, MAX_LENGTH, MAX_TERMS, Vocabulary, parse
from evodedup.formula.printing import to_text

VOCABULARY = Vocabulary({"same": 1, "edits": 1, "swapped": 2}, ["unlike"], ["a", "b", "surname", "record", "Prénom"])
A, B = Leaf("same", ("a",)), Leaf("same", ("b",))


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        ("1 - 2 * same(a) + 3 * same(a) * same(b)", weighted_sum(1, [(-2, A), (3, Op("*", (A, B)))])),
        ("score = -1  # prior\r\n\r\n- same(a)", weighted_sum(-1, [(-1, A)])),
        ("unlike(edits(record))", Leaf("edits", (), "unlike")),
        ("swapped('record', Prénom)", Leaf("swapped", ("record", "Prénom"))),
        ("1 if same(a) < same(b) else 2", Op("if", (B, A, Const(1), Const(2)))),
        ("h = same(a)\nscore = h * h", Op("*", (Named("h", A), Named("h", A)))),
    ],
)
def test_text_parses_to_the_canonical_tree(text, tree):
    assert parse(text, VOCABULARY) == tree


@pytest.mark.parametrize(
    ("text", "line", "column", "advice"),
    [
        ("score = 1\n  + edits(surnme)", 2, 11, "unknown column surnme; the nearest are surname"),
        ('same("Prénom") + edit(a)', 1, 18, "the nearest are edits"),
        ("unlik(same(a))", 1, 1, "the nearest are unlike"),
        ("unlike(unlike(same(a)))", 1, 1, "one plain measure"),
        ("swapped(a)", 1, 1, "takes 2 columns, not 1"),
        ("swapped(a, record)", 1, 12, "needs columns"),
        ("min(same(a))", 1, 1, "2 or more"),
        ("relu(1, 2)", 1, 1, "takes 1 argument, not 2"),
        ("2 * 1e999", 1, 5, "too large"),
        ("9" * 400, 1, 1, "too large"),
        ("ramp(same(a), 0.8, 0.3)", 1, 20, "low below high"),
        ("ramp(same(a), same(b), 1)", 1, 15, "plain numbers"),
        ("h = relu(1\nscore = h", 1, 9, "never closed"),
        ("1) + (2", 1, 2, "never opened"),
        ("score = 1 +\n", 1, 12, "ends too early"),
        ("1 + * 2", 1, 5, "invalid syntax"),
        ("2 ^ 3", 1, 3, "unexpected ^"),
        ("True", 1, 1, "expected a number"),
        ("2 * surname", 1, 5, "same(surname)"),
        ("1 if same(a) else 2", 1, 6, "a if x > t else b"),
        ("score = h", 1, 9, "unknown name h"),
        ("h = 1\nh = 2\nscore = h", 2, 1, "defined twice"),
        ("h = 1", 1, 1, "last definition"),
        ("1\nscore = 2", 1, 1, "no definition"),
        ("", 1, 1, "missing"),
    ],
)
def test_a_mistake_is_placed_and_explained(text, line, column, advice):
    with pytest.raises(FormulaError) as caught:
        parse(text, VOCABULARY)
    message, shown, caret = str(caught.value).split("\n")
    assert message.startswith(f"line {line}, column {column}: ")
    assert advice in message
    assert shown[2:62] == text.split("\n")[line - 1][:60]
    assert caret == " " * (column + 1) + "^"


TOO_BIG = {
    "length": " " * MAX_LENGTH + "1",
    "brackets": "relu(" * 500 + "1" + ")" * 500,
    "signs": "-" * 50_000 + "1",
    "quotients": "1" + " / 1" * (MAX_DEPTH + 1),
    "terms": "1" + " + 1" * MAX_TERMS,
    "arguments": "min(1" + ", 1" * MAX_TERMS + ")",
    "terms past the stack": "1" + " + 1" * 20_000,
    "doubling names": "h0 = 1\n" + "".join(f"h{i + 1} = h{i} + h{i}\n" for i in range(40)) + "score = h40",
    "chained names": "h0 = 1\n" + "".join(f"h{i + 1} = h{i}\n" for i in range(500)) + "score = h500",
}


@pytest.mark.parametrize("kind", TOO_BIG)
def test_a_formula_past_a_limit_is_refused_briefly(kind):
    with pytest.raises(FormulaError, match="over|more than") as caught:
        parse(TOO_BIG[kind], VOCABULARY)
    assert len(str(caught.value)) < 500


def test_a_large_network_and_a_deep_decision_tree_fit_the_limits():
    def decisions(depth):
        return Op("if", (A, Const(1 / 3), decisions(depth - 1), decisions(depth - 1))) if depth else Const(-1 / 7)

    unit = Op("tanh", (weighted_sum(0.1, [(-1 / 3, A)] * 300),))
    network = weighted_sum(0.1, [(0.7, Named(f"h{number}", unit)) for number in range(8)])
    for tree in (network, decisions(12)):
        assert parse(to_text(tree), VOCABULARY) == tree
