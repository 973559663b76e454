import pytest

import evodedup


def test_kinds_ignore_and_id_from_a_file(sample, new, tmp_path):
    path = tmp_path / "config.toml"
    path.write_text('id = "key"\nignore = ["E-Mail", "phone"]\n[columns.city]\nkind = "category"\n')
    model = evodedup.train(sample.rename(columns={"id": "key"}), entity="person", config=path)
    kinds = {field.name: field.kind for field in model.stored.columns}
    assert (kinds["city"], kinds["birth_date"]) == ("category", "date")
    assert not {"email", "phone", "key"} & set(kinds)
    pairs = model.pairs(new.rename(columns={"id": "key"}).drop(columns=["email", "phone"]))
    assert set() < set(pairs["left_id"]) <= set(new["id"])


def test_also_maps_differing_headers(catalogues, new_catalogues):
    def renamed(shop, market):
        return shop, market.rename(columns={"title": "listing"})

    model = evodedup.train(renamed(*catalogues), entity="product", config={"columns": {"title": {"also": ["listing"]}}})
    assert model.evaluate(renamed(*new_catalogues), entity="product")["f1"] > 0.95


def test_day_and_month_stop_a_run_only_where_their_order_matters(sample, brief):
    data = sample.assign(birth_date=[f"0{n % 9 + 1}/11/19{n % 70 + 30}" for n in sample.index])
    assert "days(" not in evodedup.train(data, entity="person", config=brief).formula
    data.loc[data.index[0], "birth_date"] = "1931-02-11"  # which 02/11/1931 may or may not be
    data.loc[data.index[1], "birth_date"] = "02/11/1931"
    with pytest.raises(evodedup.InputError, match="date_order"):
        evodedup.train(data, entity="person")
    model = evodedup.train(data, entity="person", config=brief | {"date_order": "mdy"})
    assert [field.date_order for field in model.stored.columns if field.kind == "date"] == ["mdy"]


@pytest.mark.parametrize(
    ("config", "told"),
    [
        ({"ignore": ["absent"]}, "'absent' that the data lacks"),
        ({"columns": {"city": {"kind": "town"}}}, "columns.city.kind"),
        ({"columns": {"city": {"knid": "name"}}}, "Valid names there: kind"),
        ({"settings": {"speed": 1}}, "speed is unknown"),
        ({"seed": -1}, "seed"),
    ],
)
def test_mistakes_are_named(sample, config, told):
    with pytest.raises(evodedup.InputError, match=told):
        evodedup.train(sample, entity="person", config=config)
