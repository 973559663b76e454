import numpy as np

from evodedup.blocking.keys import Key, Part
from evodedup.blocking.plan import Plan, candidates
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
