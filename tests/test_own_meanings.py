"""Meanings and header terms that a user's configuration adds."""

import pickle

import duckdb
import pandas as pd
import pytest

import evodedup
from evodedup.config import load_config
from evodedup.export import export
from evodedup.knowledge.meanings import MEANINGS
from evodedup.records.inputs import as_sources

CONFIG = """
[meanings."ear tag"]
headers = "eartag oormerk"
shows = 'tag \\d+'
cleaning = "identifier"
comparison = "identifier"
identifying = true

[meanings.Phone]
headers = "reach"
"""


@pytest.fixture(scope="module")
def herd():
    """Ten tags recur with a leading zero, which an identifier drops."""
    tags = [str(51_000 + 37 * n) for n in range(40)]
    table = pd.DataFrame({"Oormerk": tags, "breed": ["Angus", "Jersey"] * 20, "reach": [f"2079{tag}" for tag in tags]})
    table = pd.concat([table, table[:10].assign(Oormerk="0" + table["Oormerk"][:10])], ignore_index=True)
    return table.assign(id=table.index.astype(str))


@pytest.fixture(scope="module")
def model(herd, tmp_path_factory):
    """As it is read from its file, without the configuration."""
    folder = tmp_path_factory.mktemp("own")
    (folder / "config.toml").write_text(CONFIG, "utf-8")
    learned = evodedup.run(herd, config=folder / "config.toml").model
    learned.with_formula('score = 20 * same("Oormerk") - 10').save(folder / "m.json")
    return evodedup.load(folder / "m.json")


def test_the_model_carries_a_new_meaning_and_only_that(model):
    fields = {field.name: field for field in model.stored.columns}
    assert fields["Oormerk"].means.name == "ear tag"
    assert fields["Oormerk"].means.comparison == MEANINGS["identifier"].comparison
    assert fields["reach"].means is MEANINGS["phone"]
    assert pickle.loads(pickle.dumps(fields["Oormerk"].means)) == fields["Oormerk"].means


def test_apply_a_lookup_and_the_export_clean_by_it(model, herd):
    expected = {(str(n), str(n + 40)) for n in range(10)}
    found = model.pairs(herd).query("match == 1")
    assert set(zip(found["left_id"], found["right_id"], strict=True)) == expected
    assert model.index(herd[:40]).lookup(herd.iloc[43].drop("id").to_dict())[0].id == "3"
    with duckdb.connect() as database:
        database.register("records", herd)
        database.execute(export(model.stored, "sql", as_sources([herd])))
        pairs = database.sql("SELECT left_id, right_id FROM scored_pairs WHERE match = 1").fetchall()
    assert {tuple(sorted(pair, key=int)) for pair in pairs} == expected


def test_a_stated_meaning_with_its_own_comparison(herd, tmp_path):
    config = {"meanings": {"race": {"comparison": {"method": "exact", "differs": 0.01}}}}
    evodedup.run(herd, meaning={"breed": "Race"}, config=config).model.save(tmp_path / "m.json")
    (field,) = (field for field in evodedup.load(tmp_path / "m.json").stored.columns if field.name == "breed")
    assert (field.meaning, field.means.comparison.differs) == ("race", 0.01)


@pytest.mark.parametrize(
    ("declared", "told"),
    [
        ({"tag": {"header": "tag"}}, "meanings.tag.header is unknown. Valid names there: name, headers"),
        ({"tag": {"shows": "(a"}}, "meanings.tag.shows: Invalid regular expression"),
        ({"tag": {"cleaning": "soap"}}, "meanings.tag.cleaning: There is no meaning 'soap'. Choose from given name"),
        ({"tag": {"comparison": "soap"}}, "meanings.tag.comparison: There is no meaning 'soap'"),
        ({"tag": {"comparison": {"diffs": 1}}}, "meanings.tag.comparison.diffs is unknown. Valid names there: method"),
        ({"tag": {"clues": [{"points": 1, "beside": ["cow"]}]}}, "tag refers to 'cow', which is no meaning"),
        ({"tag": "identifier"}, "meanings.tag: Input should be"),
        ({"a\nb": {}}, "name: String should match"),
        ({"phone": {"cleaning": "email"}}, "phone is built in, so it takes only headers and clues"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_place(herd, declared, told):
    with pytest.raises(evodedup.InputError) as error:
        evodedup.dedupe(herd, config={"meanings": declared})
    assert told in str(error.value)


def test_own_kinds_and_comparisons_come_before_those_built_in():
    animal = {"name": "an animal", "signs": [{"has": ["ear tag"]}], "defines": ["ear tag"]}
    known = load_config({"meanings": {"ear tag": {"comparison": "isbn"}}, "kinds": {"animal": animal}}).knowledge
    assert known.kinds_for({"ear tag", "full name"})[0].name == "an animal"
    assert known.kinds_for({"full name"})[0].name == "a person"
    assert known.comparison("ear tag") == MEANINGS["isbn"].comparison


@pytest.mark.parametrize(
    ("config", "told"),
    [
        ({"kinds": {"animal": {"define": []}}}, "kinds.animal.define is unknown. Valid names there: like"),
        ({"kinds": {"animal": {"defines": ["ear tag"]}}}, "there is no meaning 'ear tag'"),
        ({"kinds": {"animal": {"like": "beast"}}}, "'beast'"),
        ({"kinds": {"thing": {}}}, "one kind must fit any table"),
        ({"meanings": {"tag": {"comparison": {"method": "roughly"}}}}, "'roughly'"),
    ],
)
def test_a_wrong_kind_or_method_is_refused(config, told):
    with pytest.raises(evodedup.InputError) as error:
        load_config(config)
    assert told in str(error.value)


def test_a_kind_of_the_users_decides_what_parts_two_rows():
    """Four cows have moved to another farm."""
    tags = [f"NL{n * 7919 + 10**11}" for n in range(30)]
    farms = ["Oakridge", "Millbrook", "Sunnyvale", "Thistle", "Greenacre", "Foxhollow", "Windy"]
    cows = pd.DataFrame({"eartag": tags + tags[:4], "farm": (farms * 5)[:34]})
    meanings = {
        "ear tag": {"headers": "eartag", "cleaning": "identifier", "comparison": "identifier"},
        "farm": {"headers": "farm"},
    }
    for defines, entities in ((["ear tag"], 30), (["ear tag", "farm"], 34)):
        kind = {
            "name": "an animal",
            "signs": [{"has": ["ear tag"]}],
            "defines": defines,
            "supports": ["farm"][len(defines) - 1 :],
        }
        result = evodedup.run(cows, config={"meanings": meanings, "kinds": {"animal": kind}})
        assert "A row was taken to be an animal." in result.account()
        assert result.clusters()["cluster_id"].nunique() == entities
