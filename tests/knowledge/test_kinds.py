"""The declared kinds and comparisons, and those that a user adds."""

import pandas as pd
import pytest
from pydantic import ValidationError

from evodedup.config import Config
from evodedup.evidence.context import Statistics
from evodedup.formula.bounds import bounds
from evodedup.knowledge.comparisons import COMPARISONS, METHODS
from evodedup.knowledge.kinds import BUILT_IN, KINDS, Knowledge
from evodedup.knowledge.meanings import MEANINGS
from evodedup.matching.cluster import NO_PAIRS
from evodedup.records.inputs import as_sources
from evodedup.training.inputs import read_records
from evodedup.training.pool import build_pool
from evodedup.training.start.adapting import adapt
from evodedup.training.start.comparisons import Comparer

ROWS = pd.DataFrame(
    [
        ("Ann", "Okafor", "Ann Okafor", "ann@example.org", "51.50722", "-0.12750", "2024-01-05", "A-17"),
        ("Ann", "Okafor", "Ann Okafor", "ann@example.net", "51.50722", "-0.12750", "2024-03-09", "A-90"),
        ("Piotr", "Lindqvist", "Piotr Lindqvist", "pl@example.org", "48.85661", "2.35222", "2024-02-11", "A-55"),
    ],
    columns=["first_name", "last_name", "full_name", "email", "latitude", "longitude", "created_at", "row_id"],
)


@pytest.fixture(scope="module")
def pool():
    _, records, _ = read_records(as_sources([ROWS]), None, None, Config())
    return build_pool(Statistics(records), [True], NO_PAIRS, records.distinct)


def test_the_built_in_entries_name_only_what_exists():
    assert Knowledge(kinds=KINDS, methods=METHODS, meanings=COMPARISONS).unknown_meanings(MEANINGS) == []
    assert [name for name in COMPARISONS if name not in MEANINGS and name.split()[0] not in ("unknown", "list")] == []


@pytest.mark.parametrize("method", METHODS)
def test_each_method_gives_formulas_from_0_to_1(pool, method):
    name = "latitude" if "coordinate" in BUILT_IN.method(method).needs else "first_name"
    agreement = Comparer(pool, len(ROWS), BUILT_IN).compare(name, method, chance=0.01)
    for formula in (agreement.agrees, agreement.differs, agreement.equal):
        low, high = bounds(formula, {})
        assert 0 <= low <= high <= 1


@pytest.mark.parametrize(
    ("name", "equal_pairs"), [("first_name", 1), ("longitude", 1), ("created_at", 0), ("row_id", 0)]
)
def test_any_column_can_be_compared(pool, name, equal_pairs):
    compared = Comparer(pool, len(ROWS), BUILT_IN).compare(name)
    agrees, differs = compared.agrees, compared.differs
    assert pool.holds(agrees).sum() == equal_pairs
    assert pool.holds(differs).sum() == len(pool) - equal_pairs > 0


def test_the_user_s_kind_and_comparison_come_first(pool):
    def matches(own):
        return (pool.score(adapt(pool, len(ROWS), None, Knowledge.model_validate(own)).formula()) > 0).sum()

    account = {"like": "person", "signs": [{"has": ["email"]}], "defines": ["email"], "unless": {}}
    by_mailbox = {"methods": {"mailbox": {"differs": "ramp(unlike(starts(x)), 0.5, 0.9)"}}}
    assert matches({}) == 1
    assert matches({"kinds": {"account": account}}) == 0
    assert matches({"kinds": {"account": account}, "meanings": {"email": {"method": "mailbox"}}} | by_mailbox) == 1


@pytest.mark.parametrize(
    "own",
    [
        {"kinds": {"pet": {"like": "animal"}}},
        {"kinds": {"a": {"like": "b"}, "b": {"like": "a"}}},
        {"kinds": {"pet": {"methods": {"email": ["by smell"]}}}},
        {"meanings": {"email": {"method": "by smell"}}},
        {"meanings": {"email": {"chance": 2}}},
    ],
)
def test_a_mistaken_entry_is_refused(own):
    with pytest.raises(ValidationError):
        Knowledge.model_validate(own)


def test_a_misspelt_meaning_is_found():
    assert Knowledge.model_validate({"kinds": {"pet": {"defines": ["emial"]}}}).unknown_meanings(MEANINGS) == ["emial"]
