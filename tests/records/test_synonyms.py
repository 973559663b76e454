import pandas as pd
import pyarrow as pa
import pytest

import evodedup
from evodedup.cleaning.field import Field
from evodedup.config import load_config
from evodedup.records.synonyms import read_synonyms

SYNONYMS = {"HP": "Hewlett-Packard", "Ivory Coast": "Côte d'Ivoire", "Cisco": "Cisco Systems", "Coast": "Shore"}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("hp", "Hewlett-Packard"),
        ("HP, Ivory  Coast HP", "Hewlett-Packard Cote d'Ivoire Hewlett-Packard"),
        ("Gold Coast", "Gold Shore"),
        ("Cisco Europe", "Cisco Systems Europe"),
    ],
)
def test_values_and_words_are_cleaned_to_their_targets(one, other):
    plain = Field(name="name", kind="name")
    cleaned = plain.with_synonyms(tuple(SYNONYMS.items())).clean(pa.array([one, other, "HPE", ""])).to_pylist()
    assert cleaned == plain.clean(pa.array([other, other, "HPE", ""])).to_pylist()


def test_a_chain_leads_to_its_end():
    assert read_synonyms({"a": "B", "b": "c", "C": "C"}) == dict.fromkeys("abC", "C")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("from,to\nHP,Hewlett\nhewlett,HP Inc\nHP Inc,hp\n", "has a cycle: 'HP' -> 'Hewlett' -> 'HP Inc' -> 'hp'"),
        ("from,to\nHP,Hewlett\nhp ,Horse Power\n", "line 3: 'hp' has two targets, 'Hewlett' and 'Horse Power'"),
        ("from,to\nHP,\n", "line 2: `to` is blank"),
        ("old,new\nHP,Hewlett\n", "no column 'from'"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, text, message):
    (tmp_path / "synonyms.csv").write_text(text)
    with pytest.raises(evodedup.InputError, match=message):
        load_config(None, synonyms=tmp_path / "synonyms.csv")


def test_a_configuration_names_a_file_beside_it(tmp_path):
    (tmp_path / "synonyms.csv").write_text("from,to\nHP,Hewlett-Packard\n")
    (tmp_path / "config.toml").write_text('synonyms = "synonyms.csv"')
    assert load_config(tmp_path / "config.toml").synonyms == {"HP": "Hewlett-Packard"}


def test_a_saved_model_keeps_its_synonyms(sample, new, brief, tmp_path):
    evodedup.train(sample, entity="person", config=brief | {"synonyms": {"Zed": "Smith"}}, output=tmp_path / "m.json")
    model = evodedup.load(tmp_path / "m.json")
    renamed = new.assign(last_name=new["last_name"].where(new.index % 2 == 0, new["last_name"].replace("Smith", "Zed")))
    assert (renamed["last_name"] == "Zed").any()
    pd.testing.assert_frame_equal(model.pairs(renamed)[["probability"]], model.pairs(new)[["probability"]])
    assert (tmp_path / "m.json").read_text().count("Zed") == 1
