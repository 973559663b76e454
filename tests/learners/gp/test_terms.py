import re
from types import SimpleNamespace

import numpy as np
import pytest

from evodedup.evidence.registry import direction, vocabulary
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf
from evodedup.formula.parse import parse
from evodedup.formula.printing import to_text
from evodedup.formula.simplify import simplify
from evodedup.learners.gp.terms import Breeder, seeded

EVIDENCE = [Leaf("typos", (name,), view) for name in "abc" for view in ("", "unlike")]
BANK = [*EVIDENCE, Leaf("missing", ("a",))]
TABLE = np.random.default_rng(0).random((len(BANK), 50)).astype(np.float32)


@pytest.fixture(scope="module")
def terms():
    breeder = Breeder(BANK, most_nodes=6)
    found = breeder.seeds()
    with seeded(np.random.default_rng(0)):
        for _ in range(6):
            found = list(dict.fromkeys([*found, *breeder.offspring(found, 100)]))
    return found


def values(term, table):
    return term.values(SimpleNamespace(evidence=lambda leaf: table[BANK.index(leaf)]))


def test_terms_oppose_evidence_depend_on_missing_values_and_nest(terms):
    texts = [to_text(simplify(term.node)) for term in terms]
    for part in ("(1 - unlike(typos(", "(1 - typos(", "* missing(a)", "(1 - missing(a))", "ramp(typos("):
        assert any(part in text for text in texts), part
    assert not any(re.search(r"ramp\((?!typos|unlike|missing)", text) for text in texts)
    assert any("max(" in text and " * " in text for text in texts)
    assert max(len(term.tree) - 1 for term in terms) == 6
    assert all(len(set(term.rows)) == len(term.rows) for term in terms)


def test_a_term_has_the_value_of_its_text(terms):
    for term in terms:
        node = parse(to_text(simplify(term.node)), vocabulary("abc"))
        expected = term.sign * evaluate(node, lambda leaf: TABLE[BANK.index(leaf)])
        np.testing.assert_allclose(values(term, TABLE), expected, atol=1e-5)


def test_more_alike_never_lowers_a_term(terms):
    for row, leaf in enumerate(EVIDENCE):
        closer = TABLE.copy()
        closer[row] = (closer[row] + 0.2 * direction(leaf)).clip(0, 1)
        assert all((values(term, closer) >= values(term, TABLE)).all() for term in terms)


def test_nothing_to_compare_scores_nothing(terms):
    blank = np.array([[leaf.measure == "missing"] for leaf in BANK], np.float32)
    assert not any(values(term, blank).any() for term in terms)
