import numpy as np
import pandas as pd
import pytest

from evodedup.blocking.keys import Key, Part
from evodedup.blocking.plan import Plan, blocked, candidates
from evodedup.cleaning.field import Field
from evodedup.evidence.context import Statistics
from evodedup.evidence.registry import compare
from evodedup.evidence.tokens import word_pairs
from evodedup.formula.nodes import Leaf
from evodedup.records.pairs import Pairs
from evodedup.records.read import read
from evodedup.records.table import build_records


def test_keys_find_what_comparing_all_pairs_finds(new):
    data = new[:300].drop_duplicates("email")
    fields = [Field(name=name, kind="code") for name in ("email", "phone", "postcode", "last_name")]
    records = build_records([read(data)], fields, [0])
    parts = [(Part(column="phone"),), (Part(column="postcode"), Part(column="last_name", take="first 2"))]
    plan = Plan(keys=tuple(Key(parts=key, sort_by="email") for key in parts))
    found = candidates(plan, Statistics(records), [True])
    phone, postcode, name = (
        records.columns[field.name].values.take(records.columns[field.name].codes).to_pylist() for field in fields[1:]
    )
    expected = [
        (a, b)
        for a in range(len(data))
        for b in range(a + 1, len(data))
        if phone[a] == phone[b] != "" or postcode[a] == postcode[b] != "" and name[a][:2] == name[b][:2] != ""
    ]
    assert expected
    assert sorted(zip(found.left.tolist(), found.right.tolist(), strict=True)) == expected


def test_neighbours_hold_the_best_of_all_pairs_and_cross_the_sources(catalogues):
    records = build_records([read(frame) for frame in catalogues], [Field(name="title", kind="text")], [0, 1])
    statistics, (shop, market) = Statistics(records), (np.flatnonzero(records.source == n) for n in (0, 1))
    everything = Pairs(np.repeat(shop, len(market)), np.tile(market, len(shop)))
    phrases, codes = statistics.tokens((), word_pairs), records.whole.codes
    unit = phrases.weights.toarray()[codes] / phrases.length[codes, None]
    alike = compare(Leaf("gram_cosine"), statistics, everything) + (unit[shop] @ unit[market].T).ravel()
    best = Pairs(shop, market[alike.reshape(len(shop), -1).argmax(axis=1)])
    found = candidates(Plan(neighbours=3), statistics, [False, False])
    assert np.isin(best.packed(), found.packed()).all()
    assert (records.source[found.left] != records.source[found.right]).all()
    assert len(found) <= 3 * len(records)


def test_thinning_tells_how_many_pairs_very_large_data_goes_without(monkeypatch):
    people = pd.DataFrame({"town": "Leeds", "name": [f"name {number}" for number in range(400)]})
    records = build_records([read(people)], [Field(name=name, kind="code") for name in people], [0])
    plan = Plan(keys=(Key(parts=(Part(column="town"),), sort_by="name"),), pairs_per_record=10)
    monkeypatch.setattr("evodedup.blocking.keys.CHEAP_PAIRS", 0)
    ordinary = blocked(plan, Statistics(records), [True])
    monkeypatch.setattr("evodedup.blocking.keys.LARGE_DATA", 100)
    large = blocked(plan, Statistics(records), [True])
    assert ordinary.thinning == 1
    assert large.thinning == pytest.approx(len(ordinary.candidates) / len(large.candidates))
    assert large.thinning > 1.9
