"""The DuckDB script against the library, on the same data and calibration."""

import random
from pathlib import Path
from typing import get_args

import duckdb
import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup.blocking import keys
from evodedup.blocking.plan import Plan
from evodedup.blocking.sorting import Pass
from evodedup.errors import InputError
from evodedup.evidence import alignment
from evodedup.evidence.registry import MEASURES, compare
from evodedup.export import export
from evodedup.formula.nodes import leaves
from evodedup.formula.operators import OPERATORS
from evodedup.records.inputs import as_sources
from evodedup.records.pairs import Pairs
from evodedup.results.run import start

TOLERANCE = 1e-6
ALIKE_WORDS = """bank of north west northwest bnw bonw nw b n w bill william will wiliam international internatoinal int
    internetionel 12 1 2 a1 a 12b north-west the in müller мир миръ 北京"""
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
        " + 2 * lead_left(aligned(title)) + 3 * lead_right(close(price))"
    )
    for each in (linker, rivalled):
        assert difference(each, new_catalogues, run_script(each, *new_catalogues)) < TOLERANCE


def test_every_measure_agrees(model, new, duck, run_script):
    columns = {"days": "birth_date", "close": "postcode", "swapped": "first_name, last_name", "found": "last_name"}
    columns |= {"near": "postcode, postcode", "within_year": "birth_date"}
    calls = [f"{name}({columns.get(name, 'street')})" for name, measure in MEASURES.items() if measure.sql]
    every = model.with_formula("score = " + " + ".join([*calls, "code_clash(record)", "serial_within(record)"]))
    run_script(every, new[:300])
    assert_evidence_agrees(every, new[:300], duck)


def assert_evidence_agrees(model, frame, duck):
    found = duck.table("dedup_evidence").df()
    statistics = start(model.stored, as_sources([frame])).context.statistics
    pairs = Pairs(*(statistics.records.distinct[found[end] - 1] for end in ("left_record", "right_record")))
    for leaf, column in zip(leaves(model.stored.tree), found.columns[4:], strict=True):
        expected = compare(leaf, statistics, pairs)
        np.testing.assert_allclose(found[column].astype(float), expected, atol=TOLERANCE, err_msg=column)


def with_meaning(model, name, meaning, **settings):
    fields = [
        field.model_copy(update={"meaning": meaning, **settings}) if field.name == name else field
        for field in model.stored.columns
    ]
    return changed(model, columns=tuple(fields))


@pytest.mark.parametrize("meaning", ["title", "full name"])
def test_aligned_words_agree(model, new, duck, run_script, meaning):
    words = ALIKE_WORDS.split()
    rng = random.Random(0)
    texts = [" ".join(rng.choices(words, k=rng.choice([0, 1, 1, 2, 3, 4, 8]))) for _ in range(88)]
    long_text = " ".join(rng.choices(words, k=alignment.MOST_WORDS + 5))
    frame = new[:90].assign(street=[*texts, long_text, f"mill {long_text}"], city="Leeds")
    formula = "score = " + " + ".join(f"{name}(street)" for name in alignment.MEASURES)
    everyone = Plan(keys=(keys.Key(parts=(keys.Part(column="city"),), sort_by="city"),))
    aligning = changed(with_meaning(model, "street", meaning).with_formula(formula), blocking=everyone)
    assert len(run_script(aligning, frame)) > 3000
    assert_evidence_agrees(aligning, frame, duck)


def test_loose_forms_and_other_scripts_agree(model, new, duck, run_script):
    names = [
        "Müller",
        "Mueller",
        "Иванов",
        "Ivanov",
        "ь",
        "王伟",
        "汪威",
        "Wang Wei",
        "Wangwei",
        "عمر",
        "O+",
        "O-",
        "1.2 <5",
    ]
    names += ["1/2 <5", "1-2 >5", "$5", "€5", "ab " * 90 + "c", "ab " * 90 + "d", ""]
    frame = new[: len(names)].assign(last_name=names, first_name=names[::-1], email=names, postcode=names, city="Leeds")
    measures = ("same", "edits", "jaro", "typos", "starts", "word_within", "gram_cosine", "aligned", "extra_word")
    calls = [f"{name}({column})" for name in measures for column in ("last_name", "email", "postcode", "record")]
    everyone = Plan(keys=(keys.Key(parts=(keys.Part(column="city"),), sort_by="city"),))
    formula = "score = " + " + ".join([*calls, "swapped(first_name, last_name)"])
    comparing = changed(model.with_formula(formula), blocking=everyone)
    assert len(run_script(comparing, frame)) == len(names) * (len(names) - 1) / 2
    assert_evidence_agrees(comparing, frame, duck)


@pytest.mark.parametrize("take", ["all", "first 4", "first word"])
def test_a_key_joins_values_of_one_loose_form(model, new, run_script, take):
    frame = new[:4].assign(last_name=["Müller", "Mueller", "Иванов", "Ivanov"])
    plan = Plan(keys=(keys.Key(parts=(keys.Part(column="last_name", take=take),), sort_by="last_name"),))
    keyed = changed(model, blocking=plan)
    assert len(run_script(keyed, frame)) == len(start(keyed.stored, as_sources([frame])).context.candidates) == 2


def test_jaro_agrees_where_it_is_exactly_at_winklers_threshold(model, new, duck, run_script):
    """Daniel and David have a Jaro similarity of 0.7, from which a common prefix starts to count."""
    rng = random.Random(0)
    names = ["Daniel", "David", *("d" + "".join(rng.choices("abcdefg", k=rng.randint(2, 9))) for _ in range(98))]
    frame = new[:100].assign(first_name=names, city="Leeds")
    plan = Plan(keys=(keys.Key(parts=(keys.Part(column="city"),), sort_by="city"),))
    model = changed(model, blocking=plan).with_formula("score = jaro(first_name)")
    run_script(model, frame)
    assert_evidence_agrees(model, frame, duck)
    asked = pd.DataFrame({"left_id": frame["id"][:1].to_numpy(), "right_id": frame["id"][1:2].to_numpy()})
    unboosted = model.with_formula("score = 0.7 + 0 * jaro(first_name)")
    assert model.score(frame, candidates=asked).equals(unboosted.score(frame, candidates=asked))


def test_leads_agree_where_rows_are_copies(model, new, run_script, difference):
    frame = pd.concat([new[:200], new[:30].assign(id=[f"copy{n}" for n in range(30)])])
    leading = model.with_formula("score = lead_left(edits(street)) + 2 * lead_right(aligned(last_name))")
    assert difference(leading, [frame], run_script(leading, frame)) < TOLERANCE


def test_a_model_learned_without_labels_agrees(new, new_catalogues, run_script, difference):
    few = [frame.drop(columns="product")[:12] for frame in new_catalogues]
    for frames in ([new[:40]], few):
        model = evodedup.run(*frames).model
        assert difference(model, frames, run_script(model, *frames)) < TOLERANCE


@pytest.mark.parametrize("version", [1, 2, 3])
def test_the_same_fillers_are_found_with_models_of_every_format(model, new, duck, run_script, difference, version):
    if version < 3:
        model = evodedup.load(Path(__file__).parents[1] / f"released/model-{version}.json")
    frame = new[:400].copy()
    frame.loc[::8, "email"] = "noemail@example.com"
    frame.loc[1::9, ["phone", "last_name"]] = "555-555-5555"
    frequent_buyer = pd.concat([new[400:401].assign(id=f"buyer{n}", email="big@buyer.org") for n in range(60)])
    frame = pd.concat([frame, frequent_buyer])
    pairs = run_script(model, frame)
    assert set(duck.sql("SELECT value FROM dedup_fillers").df()["value"]) == {
        "noemail@example.com" if version == 3 else "noemail@examplecom",
        "5555555555",
    }
    assert difference(model, [frame], pairs) < TOLERANCE


@pytest.mark.parametrize(
    ("dates", "measure", "stops"),
    [
        (["01/02/1985", "01/03/1985", "1/2/1985"], "edits", False),
        (["01/02/1985", "01/03/1985", "1970-11-23"], "edits", False),
        (["01/02/1985", "01/03/1985", "1985-01-02"], "edits", True),
        (["01/02/1985", "01/03/1985", "1986-02-01"], "edits", True),
        (["01/02/1985", "01/03/1985", "1/2/1985"], "days", True),
    ],
)
def test_doubtful_dates_stop_the_script_where_they_stop_the_library(
    model, new, duck, difference, dates, measure, stops
):
    frame = pd.concat([new[:1]] * 3).assign(id=list("abc"), birth_date=dates)
    dated = with_meaning(model, "birth_date", "birth date", date_order=None)
    dated = dated.with_formula(f"score = {measure}(birth_date)")
    duck.register("records", frame)
    if stops:
        with pytest.raises(InputError, match="day or the month first"):
            dated.apply(frame)
        with pytest.raises(duckdb.Error, match="day or the month first"):
            duck.execute(export(dated.stored, "sql"))
    else:
        duck.execute(export(dated.stored, "sql", as_sources([frame])))
        assert difference(dated, [frame], duck.table("scored_pairs").df()) < TOLERANCE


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
    monkeypatch.setattr(keys, "CHEAP_PAIRS", cheap)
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
