from dataclasses import replace
from math import log
from types import SimpleNamespace
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evodedup
from evodedup.columns.fields import choose_fields
from evodedup.config import Config
from evodedup.evidence.context import Context, Statistics
from evodedup.learners import dogmatix
from evodedup.learners.task import Task
from evodedup.learners.xmldup.network import shaped_like
from evodedup.learners.xmldup.pruning import Order, Pruning, compared, ordered, tuned
from evodedup.matching.scoring import score_pairs
from evodedup.records.pairs import Pairs
from evodedup.records.read import read
from evodedup.records.table import build_records

ONE = {"title": "abcd", "place": "efgh", "boss": {"name": "ijkl"}, "cast": [{"name": "mmmm"}, {"name": "mmnn"}]}
OTHER = {"title": "abcz", "place": "efgh", "boss": {"name": "ijzz"}, "cast": [{"name": "mmmz"}]}
word = st.text("ab", min_size=1, max_size=4)
actor = st.fixed_dictionaries({"name": word}, optional={"town": word, "role": st.lists(word, max_size=2)})
optional = {
    "place": word,
    "boss": st.fixed_dictionaries({"name": word, "town": word}),
    "cast": st.lists(actor, max_size=3),
}
films = st.lists(st.fixed_dictionaries({"title": word}, optional=optional), min_size=3, max_size=8)


def context_of(records):
    """Its candidates are all pairs, the first row with the second first."""
    source = read(pd.DataFrame(records))
    built = build_records([source], choose_fields([source], Config(), None), [0])
    return Context(Statistics(built), Pairs(*built.of_row[np.array(np.triu_indices(len(records), 1))]))


def network_of(context, children="noisy_or"):
    return shaped_like(context.statistics, children)


def test_a_small_network_by_hand():
    context = context_of([ONE, OTHER, {"title": "abzz"}, {"boss": {"name": "ijkl"}}])
    network = network_of(context)
    cast = ((0.75 + 0.5) / 2 + (1 - 0.25 * 0.5)) / 2
    expected = [(0.75 + 1) / 2 * (0.5 + cast) / 2, 0.5, 1, 0.75, 0.5, 0]
    assert score_pairs(network.formula(), context, context.candidates) == pytest.approx(expected)
    weighted = replace(network, weights={"title": 3, "boss/": 0.5}).formula()
    by_hand = (3 * 0.75 + 1) / 4 * (0.5 * 0.5 + cast) / 1.5
    assert score_pairs(weighted, context, context.candidates)[0] == pytest.approx(by_hand)


@settings(max_examples=40)
@given(films, st.sampled_from(get_args(Order)), st.floats(0.05, 0.99), st.lists(st.floats(0.02, 50), min_size=9))
def test_pruned_and_unpruned_decisions_are_identical(records, order, threshold, weights):
    context = context_of(records)
    network, pairs = network_of(context), context.candidates
    network = replace(network, weights=dict(zip(network.nodes(), weights, strict=False)))
    unpruned = score_pairs(network.formula(), context, pairs)
    assert ((score_pairs(network.formula(), context, pairs, threshold) >= threshold) == (unpruned >= threshold)).all()
    pruning, evidence = (
        Pruning(network, threshold, ordered(network, context.statistics, order)),
        compared(network, context, pairs),
    )
    assert (pruning.run(evidence)[0] == (evidence.score(network.formula()) >= threshold)).all()


@settings(max_examples=20)
@given(films, st.sampled_from([0.0, 0.3]))
def test_tuned_factors_keep_to_their_loss_and_the_formula_follows_them(records, loss):
    context = context_of(records)
    network = network_of(context)
    lossless = Pruning(network, 0.55, ordered(network, context.statistics, "length"))
    evidence = compared(network, context, context.candidates)
    lossy = tuned(lossless, evidence, loss)
    (everything, most), (found, made) = lossless.run(evidence), lossy.run(evidence)
    assert not (found & ~everything).any()
    assert (everything & ~found).sum() <= loss * everything.sum()
    assert made <= most
    assert ((evidence.score(lossy.formula()) >= 0.55) == found).all()


def test_pruning_spares_the_comparisons_that_cannot_matter():
    context = context_of([ONE, OTHER | {"title": "zzzz"}])
    network = network_of(context)
    evidence, order = compared(network, context, context.candidates), ["title", "place", "boss/name", "cast/name"]
    made = [Pruning(network, threshold, order).run(evidence)[1] for threshold in (0.1, 0.4, 0.6)]
    assert made == [5, 3, 1]
    assert Pruning(network, 0.1, order, {"place": 0}).run(evidence)[1] == 1


def test_orders():
    context = context_of([{"z": "aaaaaa", "a": {"b": "c"}, "m": name} for name in ("ddd", "eee")])
    found = [ordered(network_of(context), context.statistics, order) for order in get_args(Order)]
    assert found == [["m", "z", "a/b"], ["a/b", "m", "z"], ["m", "a/b", "z"]]


def test_dogmatix_by_hand():
    base = {"title": "yesterday", "year": "1965", "tracks": ["help", "girl"]}
    context = context_of(
        [base | {"note": "only here"}, base | {"title": "yesterdax", "year": "1987"}, {"year": "1965"}]
    )
    formula = dogmatix.learn(Task(SimpleNamespace(match=np.zeros(0)), context, None), dogmatix.Settings()).formula
    similar = 3 * log(50 / 2)
    assert score_pairs(formula, context, context.candidates) == pytest.approx([similar / (similar + log(50 / 3)), 1, 0])


@pytest.mark.parametrize(
    ("given_settings", "chosen"),
    [
        ({}, ["boss/name", "cast/name", "place", "title"]),
        ({"radius": 1}, ["place", "title"]),
        ({"closest": 1}, ["title"]),
        ({"least_filled": 1}, ["title"]),
        ({"repeated": False}, ["boss/name", "place", "title"]),
    ],
)
def test_description_selection(given_settings, chosen):
    statistics = context_of([ONE, OTHER, {"title": "up"}]).statistics
    assert dogmatix.description(statistics, dogmatix.Settings(**given_settings)) == chosen


def test_a_description_cannot_be_empty():
    with pytest.raises(evodedup.InputError, match="leave no column"):
        evodedup.train(pd.DataFrame({"a": [{"b": "c"}]}), config={"learner": "dogmatix", "settings": {"radius": 1}})


def test_the_deepest_record_makes_a_model_that_loads(tmp_path):
    def nest(depth, text):
        return {"v": text, "w": {"x": text}, "n": nest(depth - 1, text)} if depth else text

    frame = pd.DataFrame([nest(19, text) for text in ("abcdefghij", "abcdefghij", "zzzz")])
    evodedup.train(frame, learner="xmldup").save(tmp_path / "model.json")
    assert evodedup.load(tmp_path / "model.json").apply(frame)["cluster_id"].tolist() == [1, 1, 2]
