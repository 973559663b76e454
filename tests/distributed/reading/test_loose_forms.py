"""A cluster and a lookup compare values in the same two forms as a local run."""

import pandas as pd
import pytest

NAMES = ["Müller", "Mueller", "Иванов", "Ivanov", "王伟", "汪威", "Wangwei", "O+", "O-"]
FORMULA = "score = 3 * edits(last_name) + same(last_name) + aligned(last_name) + gram_cosine(record) + same(email) - 5"


@pytest.fixture
def named(new):
    one = new.query("email != ''")[:1]
    return pd.concat([new[:100], *(one.assign(id=f"named{n}", last_name=name) for n, name in enumerate(NAMES))])


def test_a_cluster_agrees(client, in_parts, tmp_path, model, named):
    model = model.with_formula(FORMULA)
    model.apply_on(client, in_parts(named, "named"), output=tmp_path / "clusters", partition_size=40)
    expected = model.apply(named).reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "clusters"), expected, check_dtype=False, check_exact=True)
    mueller, russian, chinese = (expected["cluster_id"][100 + first : 102 + first].nunique() for first in (0, 2, 4))
    assert (mueller, russian, chinese) == (1, 1, 2)


def test_a_lookup_agrees(model, named):
    model = model.with_formula(FORMULA)
    for asked, partner in (("named1", "named0"), ("named3", "named2"), ("named6", "named4")):
        index = model.index(named[named["id"] != asked])
        (record,) = named[named["id"] == asked].to_dict("records")
        found = {match.id: match.probability for match in index.lookup(record, threshold=0.06)}
        in_batch = model.score(named, candidates=pd.DataFrame({"left_id": [partner], "right_id": [asked]}))
        assert found[partner] == pytest.approx(in_batch["probability"].item(), abs=0.01)
