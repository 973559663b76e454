from typing import get_args

import pandas as pd
import pytest

from evodedup.columns.fields import choose_fields
from evodedup.config import Config
from evodedup.evidence.context import Statistics
from evodedup.evidence.defaults import DEFAULT_MEASURES, default_leaves
from evodedup.formula.nodes import Leaf
from evodedup.knowledge.meanings import Kind
from evodedup.records.read import read
from evodedup.records.table import build_records


def test_every_kind_has_a_default():
    assert set(DEFAULT_MEASURES) == set(get_args(Kind))


@pytest.mark.parametrize(
    ("kind", "values", "measure"),
    [
        ("code", ["1999", "2000", "2003"], "years"),
        ("code", ["12", "209", "31"], "close"),
        ("code", ["ab12cd", "ab12ce", "x9"], "edits"),
        ("number", ["51.5074", "48.8566", "40.7128"], "decimals"),
        ("number", ["9.99", "12.50", "3.25"], "close"),
        ("category", ["vldb", "sigmod", "vldb j"], "edits"),
        ("text", ["a short history of time", "on liberty", "walden"], "gram_within"),
    ],
)
def test_the_default_follows_the_values(kind, values, measure):
    source = read(pd.DataFrame({"x": values}))
    fields = choose_fields([source], Config(columns={"x": {"kind": kind}}), None)
    assert default_leaves(Statistics(build_records([source], fields, [0]))) == {"x": Leaf(measure, ("x",))}
