from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import evodedup

ADDED = ["probability", "runner_up_id", "runner_up", "runner_up_probability"]


@pytest.fixture(scope="module")
def tables(new_catalogues):
    return [frame.drop(columns="product") for frame in new_catalogues]


def with_link(model, unique):
    roles = tuple(role.model_copy(update={"unique": unique}) for role in model.stored.sources)
    return evodedup.Model(model.stored.model_copy(update={"sources": roles}))


def test_each_left_row_comes_once_with_its_partner(linker, new_catalogues):
    left, right = new_catalogues
    left = left.set_axis(left.index[::-1] * 2)
    joined = evodedup.join(left, right, model=linker)
    assert list(joined) == [*left, *(f"{header}_right" for header in right), *ADDED]
    pd.testing.assert_frame_equal(joined[list(left)], left)
    true = left["product"].isin(right["product"])
    assert ((joined["product"] == joined["product_right"]) == true).mean() > 0.95
    assert joined["probability"].isna().equals(joined["id_right"].isna())


@pytest.mark.parametrize("kind", ["one table", "one-to-one", "free"])
def test_the_partner_is_the_likeliest_right_row_of_the_cluster(model, new, linker, tables, kind):
    """Some rows on both sides have identical copies."""
    left, right = (new[:300:2], new[1:300:2]) if kind == "one table" else tables
    model = model if kind == "one table" else with_link(linker, kind == "one-to-one")
    if kind == "one table":
        right = pd.concat([right, left[:10].assign(id=lambda rows: "r" + rows["id"])])
    left, right = (pd.concat([frame, frame[:40].assign(id=frame["id"][:40] + "b")]) for frame in (left, right))
    result = model.run(left, right)
    clusters = result.clusters()[["id", "cluster_id"]]
    links = clusters[: len(left)].merge(clusters[len(left) :], on="cluster_id")
    scored = result.score(pd.DataFrame({"left_id": links["id_x"], "right_id": links["id_y"]}))
    joined = result.join("inner").set_index("id")
    assert set(zip(joined.index, joined["id_right"], strict=True)) <= set(
        zip(links["id_x"], links["id_y"], strict=True)
    )
    assert len(joined) > 30
    best = scored.groupby("left_id")["probability"].max()
    assert joined["probability"].to_dict() == pytest.approx(best.to_dict(), abs=1e-4)


def test_without_a_model_it_gives_the_links_of_dedupe(tables, brief):
    left, right = tables
    joined = evodedup.join(left, right, config=brief)
    clusters = evodedup.dedupe(left, right, config=brief)["cluster_id"].to_numpy()
    of_left, of_right = clusters[: len(left)], pd.Series(clusters[len(left) :], right["id"])
    matched = joined["id_right"].notna()
    assert matched.tolist() == np.isin(of_left, of_right).tolist()
    assert of_right[joined["id_right"][matched]].tolist() == of_left[matched].tolist()


def test_an_equally_good_row_is_shown_as_runner_up(linker, tables):
    left, right = tables
    first = evodedup.join(left, right, model=linker, how="inner").iloc[0]
    twin = right[right["id"] == first["id_right"]].assign(id="twin")
    joined = evodedup.join(left, pd.concat([right, twin]), model=linker).set_index("id")
    row = joined.loc[first["id"]]
    assert {row["id_right"], row["runner_up_id"]} == {first["id_right"], "twin"}
    assert row["runner_up_probability"] == row["probability"]
    assert first["title_right"] in row["runner_up"]
    assert joined["runner_up_id"].notna().mean() < 0.1


def test_constraints_set_and_forbid_partners(linker, tables):
    one, other = evodedup.join(*tables, model=linker, how="inner")[["id", "id_right"]].to_numpy()[:2]
    ruled = pd.DataFrame([[one[0], other[1], 1], [one[0], one[1], 0]], columns=["left_id", "right_id", "label"])
    row = evodedup.join(*tables, model=linker, constraints=ruled).set_index("id").loc[one[0]]
    assert (row["id_right"], row["probability"]) == (other[1], 1)
    assert row["runner_up_id"] != one[1]


def test_identical_rows_under_a_constraint_keep_their_probability(model, new):
    left, right = (new.iloc[[0] * 3].assign(id=list(ids)) for ids in ("abc", "xyz"))
    ruled = pd.DataFrame({"left_id": ["a"], "right_id": ["x"], "label": [1]})
    joined = evodedup.join(left, right, model=model, constraints=ruled)
    assert joined[["probability", "runner_up_probability"]].stack().between(0.9, 1).all()


def test_the_file_is_the_frame_and_blanks_round_no_number(linker, tables, tmp_path):
    left, right = (frame.assign(code=np.arange(len(frame)) + 2**60 + 1) for frame in tables)
    right = right.assign(code_right="own", Probability="own")
    for how in ("left", "inner", "outer"):
        joined = evodedup.join(left, right, model=linker, how=how, output=tmp_path / "joined.csv")
        written = pd.read_csv(tmp_path / "joined.csv", dtype=str)
        assert list(written) == list(joined)
        for header in ("code", "code_right_right"):
            assert written[header].dropna().map(int).tolist() == joined[header].dropna().tolist()
    assert set(joined["code"].dropna()) == set(left["code"])
    assert set(joined["code_right_right"].dropna()) == set(right["code"])
    assert set(joined["Probability"].dropna()) == {"own"}
    assert joined["evodedup_probability"].max() > 0.9


def test_tables_in_the_other_order_or_without_rows(linker, tables):
    left, right = tables
    forth, back = (evodedup.join(*two, model=linker, how="inner") for two in ((left, right), (right, left)))
    assert set(map(tuple, forth[["id", "id_right"]].values)) == set(map(tuple, back[["id_right", "id"]].values))
    for lefts, rights in product((0, 3), repeat=2):
        assert len(evodedup.join(left[:lefts], right[:rights], model=linker)) == lefts


def test_the_command_says_which_columns_it_paired(cli, linker, tables, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tables[0].to_csv("a.csv", index=False)
    tables[1].rename(columns={"title": "Title"}).to_csv("b.csv", index=False)
    linker.save("model.json")
    done = cli("join a.csv b.csv --model model.json -o joined.csv")
    assert "title = Title" in done.err
    assert len(pd.read_csv("joined.csv")) == len(tables[0])
    for options, told in (("-o b.csv", "also the input"), ("-o model.json", "also the input"), ("--seed 1", "--seed")):
        assert told in cli(f"join a.csv b.csv --model model.json {options}").err
    assert Path("b.csv").read_text().startswith("Title")


def test_the_command_pairs_and_ignores_columns_as_told(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("Seller;Buyer;Town\nAcme Tools;Birch Mill;Hull\nBirch Mill;Acme Tools;York\n")
    Path("b.csv").write_text("Party,Town\nAcme Tools Ltd,Bath\nBirch Mill Ltd,Ely\n")
    for column in ("Seller", "Buyer"):
        done = cli(f"join a.csv b.csv --on {column}=Party --meaning {column}=organisation --ignore Town -o j.csv")
        assert f"Paired columns: {column} = Party.\nColumns used: {column}, Party.\n" in done.err
        joined = pd.read_csv("j.csv", sep=";")
        assert joined["Party"].tolist() == (joined[column] + " Ltd").tolist()


@pytest.mark.parametrize(("option", "said"), [("", "Several may take"), ("--link one-to-one", "No two of them take")])
def test_the_command_says_whether_rows_may_share_a_partner(files, cli, option, said):
    firms = ["Acme Tools", "Birch Foods", "Cobalt Paper", "Delta Roofing", "Ember Travel"]
    pd.DataFrame({"company": [*firms, firms[0]], "total": range(6)}).to_csv("invoices.csv", index=False)
    pd.DataFrame({"company": firms}).to_csv("firms.csv", index=False)
    done = cli(f"join invoices.csv firms.csv -o joined.csv {option}")
    assert said in (done.out + done.err).strip().split("\n")[-1]
