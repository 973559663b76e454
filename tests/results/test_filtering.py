import pandas as pd
import pytest


@pytest.mark.parametrize(
    "placeholders",
    [("n/a", "unknown", "-"), ("NULL", "NULL", "NULL"), ("no email", "0", "?"), ("none", "000-000-0000", "N.A.")],
)
@pytest.mark.parametrize("step", [1, -1])
def test_real_values_beat_placeholders(model, new, placeholders, step):
    """The model has never seen the column `company`."""
    person = new[new.ne("").all(axis="columns")].dropna()[:1]
    empty = person.assign(id="empty", **dict(zip(("email", "phone", "company"), placeholders, strict=True)))
    rows = pd.concat([empty, person.assign(id="real", company="")])[::step]
    clean, removed = model.filter(rows)
    assert (clean["id"].tolist(), removed["id"].tolist()) == (["real"], ["empty"])


def test_filter_obeys_constraints_and_a_threshold_as_apply_does(files, cli, model, new, clusters):
    one, other = clusters["id"][clusters["cluster_id"] == clusters["cluster_id"].mode()[0]][:2]
    said = pd.DataFrame({"left_id": [one], "right_id": [other], "label": [0]})
    said.to_csv("said.csv", index=False)
    for options in ({"constraints": "said.csv"}, {"threshold": 0.99}, {"precision": 0.9999}):
        cluster = model.apply(new, **options).set_index("id")["cluster_id"]
        clean = model.filter(new, **options)[0]["id"]
        assert sorted(cluster[clean]) == sorted(set(cluster))
        assert len(clean) > clusters["cluster_id"].nunique()
        ((name, value),) = options.items()
        assert cli(f"filter model.json new.csv --clean clean.csv --{name} {value}").code == 0
        assert pd.read_csv("clean.csv")["id"].tolist() == clean.tolist()


def test_exact_copies_that_stay_in_the_clean_file_are_named(files, cli, new):
    assert "kept rows repeat" not in cli("filter model.json new.csv --clean clean.csv").err
    sparse = pd.DataFrame({"id": ["a", "b", "c"], "first_name": new["first_name"].mode()[0]})
    pd.concat([sparse, new]).to_csv("sparse.csv", index=False)
    told = cli("filter model.json sparse.csv --clean clean.csv").err
    assert "2 of the kept rows repeat" in told
    assert "sparse.csv, line 3, a copy of sparse.csv, line 2" in told


def test_exact_copies_inside_a_source_that_is_only_linked_are_named(linker, new_catalogues, caplog):
    shop, market = (frame.drop(columns="id") for frame in new_catalogues)
    clean, _ = linker.filter(pd.concat([shop, shop[:30]]), market)
    assert f"{clean[shop.columns].duplicated().sum()} of the kept rows repeat" in caplog.text
    assert "within=" in caplog.text
