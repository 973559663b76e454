"""Nested records and the filter step, from the command line."""

import gzip
import json
import random
from pathlib import Path

import pandas as pd
import pytest
from lxml import etree

import evodedup
from evodedup.records.read import read


def make_films(seed):
    """Remakes share a title, so only the cast tells them from duplicates."""
    rng, films, labels = random.Random(seed), [], []

    def word():
        return "".join(rng.choices("abcdefghiklmnoprstu", k=8))

    titles = [word() for _ in range(30)]
    for entity in range(90):
        cast = [{"name": f"{word()} {word()}", "town": word()} for _ in range(rng.randint(3, 5))]
        copies = [cast, [actor | {"name": actor["name"][:-1]} for actor in cast[:0:-1]]][: 1 + entity % 2]
        for actors in copies:
            films.append({"id": f"f{len(films)}", "title": titles[entity // 3], "cast": {"actor": actors}})
            labels.append(entity)
    return films, pd.DataFrame({"id": [film["id"] for film in films], "entity": labels})


def as_xml(films):
    def cast(film):
        return "".join(f"<actor town='{a['town']}'><name>{a['name']}</name></actor>" for a in film["cast"]["actor"])

    lines = (f"<film id='{f['id']}'><title>{f['title']}</title><cast>{cast(f)}</cast></film>\n" for f in films)
    return f"<films>\n{''.join(lines)}</films>"


SAMPLE, LABELS = make_films(0)
NEW, TRUTH = make_films(1)
KEPT = TRUTH.drop_duplicates("entity")["id"].tolist()  # a copy lacks one actor


@pytest.fixture(scope="module")
def film_model():
    return evodedup.train(pd.DataFrame(SAMPLE), labels=LABELS)


@pytest.fixture
def folder(tmp_path, monkeypatch, film_model):
    monkeypatch.chdir(tmp_path)
    film_model.save("model.json")
    Path("new.xml").write_text(as_xml(NEW))
    Path("new.json").write_text(json.dumps({"made": "today", "films": NEW, "count": len(NEW)}, indent=1))
    Path("new.jsonl").write_text("\n".join(map(json.dumps, NEW)))
    pd.DataFrame(NEW).to_parquet("new.parquet")


def test_every_format_gives_the_true_clusters(folder, cli):
    Path("sample.xml").write_text(as_xml(SAMPLE))
    LABELS.to_csv("labels.csv", index=False)
    assert cli("train sample.xml --labels labels.csv --record film -o xml.json").code == 0
    assert evodedup.load("xml.json").formula == evodedup.load("model.json").formula
    for name in ("new.xml", "new.json", "new.jsonl", "new.parquet"):
        assert cli(f"apply xml.json {name} -o clusters.csv").code == 0
        clusters = pd.read_csv("clusters.csv")
        assert clusters["id"].tolist() == TRUTH["id"].tolist()
        assert clusters["cluster_id"].tolist() == (TRUTH["entity"] + 1).tolist()


@pytest.mark.parametrize(
    ("learner", "labels", "settings"),
    [("xmldup", LABELS, {}), ("xmldup", None, {}), ("xmldup", LABELS, {"recall_loss": 0.01}), ("dogmatix", None, {})],
)
def test_the_papers_learners(learner, labels, settings, tmp_path):
    config = {"learner": learner, "settings": settings}
    evodedup.train(pd.DataFrame(SAMPLE), labels=labels, config=config).save(tmp_path / "model.json")
    assert evodedup.load(tmp_path / "model.json").evaluate(pd.DataFrame(NEW), labels=TRUTH)["f1"] > 0.95


def test_the_order_of_records_and_children_changes_nothing(film_model):
    turned = [film | {"cast": {"actor": film["cast"]["actor"][::-1]}} for film in SAMPLE[::-1]]
    assert evodedup.train(pd.DataFrame(turned), labels=LABELS).stored == film_model.stored


def test_an_element_may_be_absent_from_a_whole_file(folder, film_model):
    Path("few.xml").write_text("<films><film><title>up</title></film><film><title>big</title></film></films>")
    assert film_model.apply("few.xml")["cluster_id"].tolist() == [1, 2]


def test_a_thousand_children(film_model):
    actors = [{"name": f"actor {n}", "town": f"town {n}"} for n in range(1000)]
    crowded = [{"id": name, "title": "epic", "cast": {"actor": actors[at:]}} for at, name in enumerate("ab")]
    edited = film_model.with_formula('20 * best_match("cast/actor/*") - 15')
    assert edited.apply(pd.DataFrame(crowded + NEW))["cluster_id"].tolist()[:3] == [1, 1, 2]


def test_a_flat_model_holds_no_key_of_nested_ones(model):
    assert set(model.stored.model_dump()["columns"][0]) == {"name", "kind", "meaning", "also", "date_order", "decimal"}


@pytest.mark.parametrize("suffix", ["xml", "json", "jsonl", "parquet"])
def test_filter_keeps_the_fullest_record_of_each_cluster(folder, cli, suffix):
    done = cli(f"filter model.json new.{suffix} --clean clean.{suffix} --removed removed.{suffix}")
    assert "Kept 90 records and removed 45" in done.err
    rows, clean, removed = (read(f"{name}.{suffix}").table.to_pylist() for name in ("new", "clean", "removed"))
    assert clean == [row for row in rows if row["id"] in KEPT]
    assert removed == [row for row in rows if row["id"] not in KEPT]


def test_filter_leaves_xml_intact(folder, cli):
    odd = (
        '<film id="é" x:a="1&#10;2"><!-- why --><title><![CDATA[a<b]]> &co; <x:i>c</x:i> d</title><?do it?><e/></film>'
    )
    start = (
        '<!DOCTYPE films [<!ENTITY co "Acme">]><!-- top --><films xmlns="urn:f" xmlns:x="urn:x" v="2"><note>n</note>'
    )
    text = '<?xml version="1.0" encoding="latin1"?>' + as_xml(NEW).replace("<films>", start + odd)
    Path("odd.xml").write_bytes(text.encode("latin1"))
    assert cli("filter model.json odd.xml --clean clean.xml --removed removed.xml.gz").code == 0
    roots = [etree.parse(name).getroot() for name in ("odd.xml", "clean.xml")]
    roots.append(etree.fromstring(gzip.decompress(Path("removed.xml.gz").read_bytes())))
    given, clean, removed = ([etree.tostring(child, method="c14n") for child in root] for root in roots)
    assert sorted(clean + removed[1:]) == sorted(given)
    assert [(root.get("v"), root[0].text, root.getprevious().text) for root in roots] == [("2", "n", " top ")] * 3


def test_filter_joins_files_and_keeps_what_surrounds_json(folder, cli):
    Path("more.json").write_text('[{"id": "m", "title": "new", "price": 1.10}]')
    assert cli("filter model.json new.json more.json --clean clean.json --removed removed.json").code == 0
    clean = json.loads(Path("clean.json").read_text(), parse_float=str)
    assert (clean["made"], len(clean["films"]), clean["films"][-1]["price"]) == ("today", 91, "1.10")
    assert cli("filter model.json more.json --clean clean.json --removed -").out == "[]"


def test_filter_splits_a_table_with_its_separator(files, cli, new, clusters):
    new.to_csv("new.csv", index=False, sep=";")
    assert cli("filter model.json new.csv --clean clean.csv --removed removed.csv").code == 0
    given, clean, removed = (Path(f"{name}.csv").read_text().splitlines() for name in ("new", "clean", "removed"))
    assert sorted(clean + removed[1:]) == sorted(given)
    kept = clusters[clusters["id"].isin(read("clean.csv").text("id").to_pylist())]
    assert sorted(kept["cluster_id"]) == sorted(set(clusters["cluster_id"]))


def test_the_kept_rows_do_not_depend_on_row_order(model, new):
    (clean, removed), (again, _) = (model.filter(rows) for rows in (new, new[::-1]))
    pd.testing.assert_frame_equal(pd.concat([clean, removed]).sort_index(), new)
    pd.testing.assert_frame_equal(clean, again[::-1])


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("new.xml --clean a.csv --removed b.xml", "a.csv is named like a table, but will be XML"),
        ("new.parquet --clean a.xml --removed b.csv", "a.xml is named like XML, but will be a table"),
        ("new.xml new.json --clean a.xml --removed b.xml", "Give files of one format"),
        ("new.xml --clean new.xml --removed b.xml", "is also the input"),
        ("new.xml --clean a.xml --removed a.xml", "is also the output"),
    ],
)
def test_filter_refuses_and_writes_nothing(folder, cli, line, told):
    done = cli(f"filter model.json {line}")
    assert (done.code, told in done.err, list(Path().glob("[ab].*"))) == (2, True, [])


@pytest.mark.parametrize("name", ["new.xml", "new.parquet"])
def test_the_other_commands_take_nested_records(folder, cli, name):
    assert cli(f"apply model.json {name} -o first.csv --golden golden.csv --report report.html").code == 0
    assert len(pd.read_csv("golden.csv")) == 90
    assert cli(f"apply model.json {name} --previous first.csv -o second.csv").code == 0
    assert Path("first.csv").read_text() == Path("second.csv").read_text()
    assert NEW[1]["cast"]["actor"][0]["name"] in cli(f"explain model.json {name} --pair f1 f2").out
