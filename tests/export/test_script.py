"""The DuckDB script against the library, on the same data and calibration."""

from typing import get_args

import pandas as pd
import pytest

import evodedup
from evodedup.blocking import keys
from evodedup.blocking.plan import Plan
from evodedup.blocking.sorting import Pass
from evodedup.evidence.registry import MEASURES, compare
from evodedup.export import candidates, export
from evodedup.formula.nodes import leaves
from evodedup.formula.operators import OPERATORS
from evodedup.records.inputs import as_sources
from evodedup.records.pairs import Pairs
from evodedup.results.run import start

TOLERANCE = 1e-6
EVERY_OPERATOR = """
alike = min(edits(street), 0.8, 1 - unlike(edits(city))) * max(same(city), 0.2)
score = ramp(alike + edits(last_name), -0.1, 1.7) + exp(-2 * alike) / (edits(first_name) - same(city))
  + sigmoid(100 * alike - 30) - tanh(alike - 0.5) + relu(alike - 0.3) * (2 if edits(city) > 0.55 else -1 / 3)
"""


def changed(model, **parts):
    return evodedup.Model(model.stored.model_copy(update=parts))


def test_one_table_gives_the_librarys_pairs(model, new, run_script, difference):
    pairs = run_script(model, new)
    assert difference(model, [new], pairs) < TOLERANCE
    expected, found = (
        set(map(frozenset, table.query("match == 1")[["left_id", "right_id"]].to_numpy()))
        for table in (model.pairs(new), pairs)
    )
    group = model.apply(new).set_index("id")["cluster_id"]
    assert len(expected) > 50
    # The script also lists the pairs of rows that are copies of others.
    assert {frozenset(group[list(pair)]) for pair in found} == {frozenset(group[list(pair)]) for pair in expected}


def test_rivals_agree_across_two_sources(linker, new_catalogues, run_script, difference):
    rivalled = linker.with_formula(
        "score = 2 * gram_cosine(title) - rival(word_cosine(record)) - 2 * rival_left(code_cosine(title))"
        " - 3 * rival_right(close(price)) + found(brand)"
    )
    for each in (linker, rivalled):
        assert difference(each, new_catalogues, run_script(each, *new_catalogues)) < TOLERANCE


def test_every_measure_agrees(model, new, duck, run_script):
    columns = {"days": "birth_date", "close": "postcode", "swapped": "first_name, last_name", "found": "last_name"}
    calls = [f"{name}({columns.get(name, 'street')})" for name, measure in MEASURES.items() if measure.sql]
    every = model.with_formula("score = " + " + ".join([*calls, "code_clash(record)", "serial_within(record)"]))
    run_script(every, new[:300])
    found, statistics = (
        duck.table("dedup_evidence").df(),
        start(every.stored, as_sources([new[:300]])).context.statistics,
    )
    ends = (statistics.records.distinct[found[end] - 1] for end in ("left_record", "right_record"))
    pairs = Pairs(*ends)
    for leaf, column in zip(leaves(every.stored.tree), found.columns[4:], strict=True):
        assert found[column].to_numpy() == pytest.approx(compare(leaf, statistics, pairs), nan_ok=True), leaf


def test_every_operator_agrees(model, new, run_script, difference):
    assert all(name in EVERY_OPERATOR for name in OPERATORS)
    every = model.with_formula(EVERY_OPERATOR)
    assert difference(every, [new], run_script(every, new)) < TOLERANCE


def key(take, optional=False):
    return keys.Key(parts=(keys.Part(column="street", take=take),), sort_by="city", optional=optional)


@pytest.mark.parametrize(
    "plan",
    [
        Plan(keys=(*map(key, get_args(keys.Take)), key("first 2", optional=True))),
        Plan(keys=(Pass(column="street", keyword=2, sort_by="city"), Pass(column="city", sort_by="last_name"))),
    ],
)
@pytest.mark.parametrize("cheap", [keys.CHEAP_PAIRS, 1500])
def test_candidates_are_the_librarys_even_where_blocks_are_walked(
    model, new, duck, run_script, monkeypatch, plan, cheap
):
    for module in (keys, candidates):
        monkeypatch.setattr(module, "CHEAP_PAIRS", cheap)
    blocked = changed(model.with_formula("score = same(city)"), blocking=plan)
    run_script(blocked, new)
    run = start(blocked.stored, as_sources([new]))
    pairs, first = run.context.candidates, run.records.first_like
    found = duck.sql("SELECT left_record - 1, right_record - 1 FROM dedup_candidates").fetchall()
    assert len(found) > 1000
    assert {tuple(run.records.distinct[list(pair)]) for pair in found} == set(
        zip(first[pairs.left], first[pairs.right], strict=True)
    )


def test_rows_that_are_alike_all_get_their_pairs(model, new, run_script):
    copies = pd.concat([new[:1]] * 3 + [new[:1].assign(last_name="Other")]).assign(id=list("abcd"))
    pairs = run_script(model, copies)
    assert {"".join(sorted(pair)) for pair in pairs["left_id"] + pairs["right_id"]} == {"ab", "ac", "ad", "bd", "cd"}


def test_no_rows_give_no_pairs(model, new, duck):
    duck.register("records", new[:0])
    duck.execute(export(model.stored, "sql"))
    assert duck.table("scored_pairs").fetchall() == []
