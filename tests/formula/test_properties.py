"""What must hold for every formula, checked on random trees."""

import contextlib
import zlib

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evodedup.errors import FormulaError
from evodedup.formula.bounds import bounds
from evodedup.formula.conditions import Glossary
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Const, Leaf, Named, Op
from evodedup.formula.operators import OPERATORS
from evodedup.formula.parse import Vocabulary, parse
from evodedup.formula.printing import to_text, to_words
from evodedup.formula.simplify import simplify

LEAVES = [Leaf("same", ("a",)), Leaf("same"), Leaf("same", ("b c",), "unlike"), Leaf("swapped", ("a", "record"))]
VOCABULARY = Vocabulary({"same": 1, "swapped": 2}, ["unlike"], ["a", "b c", "record"])
TAME = [0.0, 1.0, -1.0, 0.5, 0.25, 2.0, -3.0, 0.75]
WILD = [*TAME, -0.0, 0.1, 0.3, 1e-7, -1e-6, 1e-320, 1e-44, 1e20, -1e30, 3e38, 1e308, -1e308]
PIECES = [
    *"()+-*/,<>=#\"'\\\n .e01é\0[",
    "same(a)",
    "same(",
    "unlike(",
    "ramp(",
    "min(",
    " if ",
    " else ",
    "h",
    "score =",
]


def random_tree(rng, numbers, names, depth):
    if depth == 0 or rng.random() < 0.15:
        return Const(rng.choice(numbers)) if rng.random() < 0.35 else rng.choice(LEAVES)
    name = rng.choice([*names, "+", "*", "*", "named"])
    if name == "named":
        body = random_tree(rng, numbers, names, depth - 1)
        return Named(f"h{zlib.crc32(repr(body).encode())}", body)
    count = OPERATORS[name].arity or rng.choice([2, 2, 3])
    args = [random_tree(rng, numbers, names, depth - 1) for _ in range(1 if name == "ramp" else count)]
    if name == "ramp":
        args += map(Const, sorted(rng.sample(sorted(set(numbers)), 2)))
    return Op(name, tuple(args))


def trees(numbers, names=tuple(OPERATORS)):
    return st.randoms(use_true_random=True).map(lambda rng: random_tree(rng, numbers, names, rng.randint(1, 4)))


def evidence(dtype):
    """Read-only values, with many exact ends and ties."""
    rng = np.random.default_rng(0)
    shape = (len(LEAVES), 200)
    table = np.where(rng.random(shape) < 0.5, rng.choice([0, 0.5, 1], shape), rng.random(shape)).astype(dtype)
    table.flags.writeable = False
    return dict(zip(LEAVES, table, strict=True))


SINGLE, DOUBLE = evidence(np.float32), evidence(np.float64)
precisions = st.booleans().map(lambda single: SINGLE if single else DOUBLE)
many = settings(max_examples=250)


@many
@given(trees(WILD), precisions)
def test_values_are_finite_and_keep_their_precision(tree, values):
    result = evaluate(tree, values.get)
    assert np.isfinite(result).all()
    assert type(result) is float or result.dtype == values[LEAVES[0]].dtype


@many
@given(trees(WILD), precisions)
def test_printed_text_parses_to_the_same_bits(tree, values):
    again = parse(to_text(tree), VOCABULARY)
    assert np.asarray(evaluate(again, values.get)).tobytes() == np.asarray(evaluate(tree, values.get)).tobytes()
    assert to_words(tree, Glossary(lambda leaf, is_slight: leaf.measure, lambda leaf: -1 if leaf.view else 1))


@many
@given(trees(WILD))
def test_simplified_trees_are_stable_and_parse_back_identically(tree):
    simple = simplify(tree)
    assert simplify(simple) == simple
    assert parse(to_text(simple), VOCABULARY) == simple


@many
@given(trees(TAME, ["min", "max", "ramp"]) | trees(TAME, [name for name in OPERATORS if name not in ("if", "exp")]))
def test_simplifying_keeps_values(tree):
    # Conditions have example tests instead: at a tie, a rounding error rightly changes the branch.
    np.testing.assert_allclose(evaluate(simplify(tree), DOUBLE.get), evaluate(tree, DOUBLE.get), rtol=1e-7, atol=1e-9)


@many
@given(trees(WILD) | trees(TAME), precisions, st.sets(st.sampled_from(LEAVES), min_size=1))
def test_bounds_hold_the_value_and_close_on_it(tree, values, known):
    truth = evaluate(tree, values.get)
    low, high = bounds(tree, {leaf: values[leaf] for leaf in known})
    assert ((low <= truth) & (truth <= high)).all()
    assert all((end == truth).all() for end in bounds(tree, values))


@many
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.text())
@example('same("\\d")')
@example("1if 1 > 0else 2")
@example("\ud800")
@example("1) + (2")
def test_the_parser_raises_only_formula_errors(text):
    with contextlib.suppress(FormulaError):
        parse(text, VOCABULARY)


@given(st.text(st.characters(exclude_categories=[])))
def test_any_column_name_survives_printing(name):
    leaf = Leaf("same", (name,))
    text = to_text(leaf)
    assert text.isprintable()
    assert parse(text, Vocabulary({"same": 1}, [], [name])) == leaf
