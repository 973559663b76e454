import pandas as pd
import pytest

import evodedup


def most_in_a_cluster(found):
    return found.groupby(["source", "cluster_id"]).size().groupby("source").max().tolist()


def relisted(catalogue):
    """With its first products twice."""
    again = catalogue[:20].assign(id="again " + catalogue["id"][:20], title=catalogue["title"][:20] + " sale")
    return pd.concat([catalogue, again])


def test_products_are_linked_and_those_without_a_partner_are_not(linker, new_catalogues):
    assert linker.evaluate(new_catalogues, entity="product")["f1"] > 0.95
    found = linker.apply(new_catalogues)
    alone = ~found["product"].duplicated(keep=False)
    assert found["cluster_id"].duplicated(keep=False)[alone].mean() <= 0.05
    assert "one-to-one" in linker.show()


def test_sources_in_the_other_order_are_noticed(linker, new_catalogues, together, caplog):
    def links(*names):
        found = linker.apply({name: new_catalogues[name == "market"] for name in names})
        return together(found["source"] + found["id"], found["cluster_id"])

    expected = links("shop", "market")
    assert "another order" not in caplog.text
    assert links("market", "shop") == expected
    assert "another order" in caplog.text


@pytest.mark.parametrize(
    ("link", "most"), [("one-to-one", [1, 1]), ("many-to-one", [2, 1]), ("one-to-many", [1, 2]), ("free", [2, 2])]
)
def test_each_link_kind(catalogues, new_catalogues, brief, link, most):
    model = evodedup.train(catalogues, entity="product", link=link, config=brief | {"rivals": False})
    assert most_in_a_cluster(model.apply([relisted(catalogue) for catalogue in new_catalogues])) == most


def test_within_names_the_sources_with_duplicates_of_their_own(sample, new, tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    sample[:300:2].to_csv("a.csv", index=False)
    sample[1:300:2].to_csv("b.csv", index=False)
    assert cli("train a.csv b.csv --entity person --within 2 --link free -o model.json").code == 0
    pairs = evodedup.load("model.json").pairs({"a": new[::2], "b": new[1::2]})
    assert set(pairs["left_source"] + pairs["right_source"]) == {"ab", "bb"}
    assert "from 1 to 2" in cli("train a.csv b.csv --entity person --within 3 -o model.json").err


def test_three_sources(sample, unseen, brief):
    model = evodedup.train([sample[start::3] for start in range(3)], entity="person", link="free", config=brief)
    assert model.evaluate([unseen[start::3] for start in range(3)], entity="person")["f1"] > 0.9
    with pytest.raises(evodedup.InputError, match="links 3 sources"):
        model.apply(unseen)


def test_overlapping_ids(linker, catalogues):
    shop, market = catalogues
    partners = shop.merge(market, on="product").rename(columns={"id_x": "left_id", "id_y": "right_id"})
    assert linker.score(shop, market, candidates=partners)["match"].mean() > 0.95
    labels = pd.concat([shop.assign(source=1), market.assign(source="data 2")]).rename(columns={"product": "entity"})
    assert linker.evaluate(catalogues, labels=labels) == linker.evaluate(catalogues, entity="product")
    with pytest.raises(evodedup.InputError, match="in several sources"):
        linker.evaluate(catalogues, labels=labels.drop(columns="source"))


def test_files_of_one_name_in_two_folders_are_two_sources(linker, catalogues, tmp_path):
    paths = [tmp_path / folder / "list.csv" for folder in ("shop", "market")]
    for path, catalogue in zip(paths, catalogues, strict=True):
        path.parent.mkdir()
        catalogue.to_csv(path, index=False)
    pairs = linker.pairs(paths)
    assert (set(pairs["left_source"]), set(pairs["right_source"])) == ({str(paths[0])}, {str(paths[1])})
    pd.testing.assert_frame_equal(linker.score(paths, candidates=pairs), pairs)


def test_a_list_with_some_duplicates_of_its_own_is_searched_for_them(sample, brief):
    in_first = ~sample["person"].duplicated() | sample["person"].isin(sample["person"].unique()[::8])
    model = evodedup.train(sample[in_first], sample[~in_first], entity="person", config=brief)
    assert model.stored.sources[0].within


def test_a_catalogue_whose_siblings_look_like_its_own_duplicates_is_not(catalogues, brief):
    shop, market = catalogues
    alone = shop[~shop["product"].isin(market["product"])]
    siblings = alone[6:].assign(product=alone["product"] + " sibling")
    shop = pd.concat([shop, alone[:6], siblings]).drop(columns="id")
    assert not evodedup.train(shop, market, entity="product", config=brief).stored.sources[0].within
