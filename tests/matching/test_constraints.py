import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup.matching.graph import WINDOW
from evodedup.records.inputs import as_source, as_sources
from evodedup.results.run import start


def rules(*rows):
    return pd.DataFrame(rows, columns=["left_id", "right_id", "label"])


@pytest.mark.parametrize("seed", range(12))
def test_any_consistent_constraints_are_obeyed(model, clusters, seed):
    rng = np.random.default_rng(seed)
    largest = clusters[clusters["cluster_id"].isin(clusters["cluster_id"].value_counts().index[:3])]
    data = largest.sample(24, replace=True, random_state=seed).assign(id=range(24)).iloc[:, :-2]
    truth, ends = rng.integers(3, size=24), rng.integers(24, size=(14, 2))
    match = truth[ends[:, 0]] == truth[ends[:, 1]]
    found = model.apply(data, constraints=rules(*np.column_stack([ends, match])))
    ids = found["cluster_id"].to_numpy()
    assert (ids[ends[:, 0]] == ids[ends[:, 1]]).tolist() == match.tolist()
    assert found["confidence"].between(0, 1).all()


def test_a_constraint_changes_only_its_own_cluster(model, new, clusters, together):
    twos = clusters[clusters.groupby("cluster_id")["id"].transform("size") == 2].sort_values("cluster_id")
    pair = tuple(sorted(twos["id"][:2]))
    found = model.apply(new, constraints=rules((*pair, 0)))
    assert together(new["id"], clusters["cluster_id"]) ^ together(new["id"], found["cluster_id"]) == {pair}


def test_identical_rows_are_parted_and_their_copies_stay_with_one(model, new):
    data = new.iloc[[0] * 5].assign(id=list("abcde"))
    found = model.apply(data, constraints=rules(("a", "b", 0)))
    a, b, c, d, e = found["cluster_id"]
    assert a != b and c == d == e and c in (a, b)
    assert found["confidence"][2:].min() > 0.9


def test_thousands_of_named_identical_rows_make_few_pairs_and_the_fewest_clusters(model, new):
    data = new.iloc[[0] * 3001].assign(id=range(3001))
    given = rules(*((n, n + 1, 1) for n in range(0, 3000, 2)), (0, 3000, 0))
    run = start(model.stored, as_sources([data])).with_constraints(as_source(given, "constraints"))
    assert len(run.graph.pairs) <= (WINDOW + 1) * len(data)
    ids = run.cluster_ids[run.records.of_row]
    assert (ids[:-1:2] == ids[1::2]).all()
    assert ids[0] != ids[3000]
    assert len(set(ids)) == 2


def test_constraints_come_before_the_link(linker, new_catalogues):
    shop, market = new_catalogues
    given = rules(("1", "1", 1), ("2", "1", 1))
    found = linker.apply({"shop": shop, "market": market}, constraints=given).set_index(["source", "id"])["cluster_id"]
    assert sorted(found.index[found == found["shop", "1"]]) == [("market", "1"), ("shop", "1"), ("shop", "2")]


def test_a_contradiction_is_named_with_its_chain(model, new):
    a, b, c = new["id"][:3]
    with pytest.raises(evodedup.InputError, match=f"row 4 parts {a} and {c}, but {a} = {b} = {c} must match"):
        model.apply(new, constraints=rules(("gone", a, 1), (a, b, 1), (c, b, 1), (a, c, 0)))
    with pytest.raises(evodedup.InputError, match=f"{a} is one record"):
        model.apply(new, constraints=rules((a, a, 0)))


def test_constraints_on_deleted_rows_or_none_change_nothing(model, new, clusters, caplog):
    for given in (rules(("gone", new["id"][0], 1)), rules()):
        pd.testing.assert_frame_equal(model.apply(new, constraints=given), clusters)
    assert "Passed over 1 of 1 constraints" in caplog.text
