import gzip
import io
import json
import sys

import pandas as pd
import pytest

from evodedup.columns.fields import choose_fields
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.records.read import read
from evodedup.records.table import build_records

FILMS = [
    {"id": "1", "title": "Up", "cast": {"actor": [{"name": "Ed", "born": "1929"}, {"name": "Al"}]}},
    {"id": "2", "title": "Big", "cast": {"actor": [{"name": "Tom", "born": "1956"}]}},
    {"id": "3", "title": "Heat"},
]
FILMS_XML = """<films>
<film id="1"><title>Up</title><cast><actor><name>Ed</name><born>1929</born></actor>
  <actor><name>Al</name></actor></cast></film>
<film id="2"><title>Big</title><cast><actor><name>Tom</name><born>1956</born></actor></cast></film>
<film id="3"><title>Heat</title><cast/></film>
</films>"""
TABLE = {
    "id": ["1", "2", "3"],
    "title": ["Up", "Big", "Heat"],
    "cast/actor/name": [["Ed", "Al"], ["Tom"], []],
    "cast/actor/born": [["1929", None], ["1956"], []],
}


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def loaded(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(name, **options)

    return loaded


def fingerprints(source):
    records = build_records([source], choose_fields([source], Config(), None), [0])
    return records.fingerprint[records.of_row].tolist()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xml", FILMS_XML),
        ("a.xml", FILMS_XML.encode("utf-16")),
        ("a.XML.gz", gzip.compress(FILMS_XML.encode())),
        ("a.xml", f"<export><made><by>me</by></made>{FILMS_XML}</export>"),
        ("a.json", json.dumps(FILMS, indent=1)),
        ("a.json", json.dumps(FILMS).encode("utf-16")),
        ("a.json", json.dumps({"links": [{"a": 1}], "data": {"n": 3, "films": FILMS}})),
        ("a.json", "\n".join(map(json.dumps, FILMS))),
        ("a.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, FILMS))),
    ],
)
def test_paths_become_columns(load, name, content):
    assert load(name, content).table.to_pydict() == TABLE


@pytest.mark.parametrize("content", [FILMS_XML, json.dumps(FILMS), "\n".join(map(json.dumps, FILMS))])
def test_standard_input_is_recognised(monkeypatch, content):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert read("-").table.to_pydict() == TABLE


def test_frames_and_parquet_take_the_same_route_and_keep_their_columns(load):
    frame, expected = pd.DataFrame(FILMS), fingerprints(load("a.xml", FILMS_XML))
    frame.to_parquet("a.parquet")
    uneven = pd.DataFrame([FILMS[0], FILMS[1] | {"cast": {"actor": {"name": "Tom", "born": 1956}}}, FILMS[2]])
    for source in map(read, (frame, "a.parquet", uneven)):
        assert source.columns == ["id", "title", "cast"]
        assert fingerprints(source) == expected


def test_grouping_matters_and_order_does_not():
    def cast(*actors):
        return [{"name": name, "town": town} for name, town in actors]

    casts = [cast(("Ed", "Rome"), ("Al", "Oslo")), cast(("Al", "Oslo"), ("Ed", "Rome"))]
    same, reordered, regrouped = fingerprints(
        read(pd.DataFrame({"cast": [*casts, cast(("Ed", "Oslo"), ("Al", "Rome"))]}))
    )
    assert same == reordered != regrouped


def test_attributes_namespaces_and_mixed_content(load):
    source = load(
        "a.xml",
        """<!DOCTYPE r [<!ENTITY co "Acme">]>
        <r xmlns="urn:a" xmlns:d="urn:d" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
        <b xml:id="x" name="n"><d:title lang="en">The <i>big</i><!-- no --> one</d:title>
        <name>&co;</name><Pages>1</Pages></b>
        <b xml:id="y"><title><![CDATA[a < b]]></title><name xsi:nil="true"/><pages>2</pages></b>
        <b xml:id="z">loose<pages>3</pages></b></r>""",
    )
    assert source.table.to_pydict() == {
        "id": ["x", "y", "z"],
        "@name": ["n", None, None],
        "title": ["The big one", "a < b", None],
        "title/lang": ["en", None, None],
        "title/i": ["big", None, None],
        "name": ["Acme", None, None],
        "pages": ["1", "2", "3"],
        "b": [None, None, "loose"],
    }


def test_json_numbers_keep_their_digits(load):
    source = load("a.jsonl", '{"id": 12345678901234567890123, "price": 1.10, "new": true, "gone": null, "x": NaN}')
    assert source.table.to_pylist() == [{"id": "12345678901234567890123", "price": "1.10", "new": "true"}]


def test_the_record_element_can_be_named(load):
    shelves = (
        "<shop><shelf><item><n>a</n></item><item><n>b</n></item></shelf><shelf><item><n>c</n></item></shelf></shop>"
    )
    assert len(load("a.xml", shelves)) == 2
    assert load("a.xml", shelves, record="item").table.to_pydict() == {"n": ["a", "b", "c"]}
    assert len(load("a.json", json.dumps({"few": [{"a": 1}], "films": FILMS}), record="few")) == 1
    with pytest.raises(InputError, match="no element 'film'.*record="):
        load("a.xml", shelves, record="film")


def test_records_of_several_kinds_are_all_read(load, monkeypatch):
    monkeypatch.setattr("evodedup.io.nested.xml.HEAD_ELEMENTS", 9)  # the book comes after these
    works = "".join(
        f"<{kind}><title>{title}</title><year>2001</year></{kind}>"
        for kind, title in [("article", "a"), ("article", "b"), ("article", "c"), ("book", "d")]
    )
    text = f"<works><info><title>All works</title></info>{works}</works>"
    for record in (None, "article|book"):
        source = load("a.xml", text, record=record)
        assert source.text("title").to_pylist() == ["a", "b", "c", "d"]
        assert len(source.document.pieces().records) == 4
    assert len(load("a.xml", text, record="article")) == 3


def test_one_record_is_not_taken_for_its_children(load):
    assert len(load("a.xml", "<films><film><actor><n>a</n></actor><actor><n>b</n></actor></film></films>")) == 1


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("a.xml", "<r>\n<a><b>1</b></a>\n<a><b>2</a>\n</r>", "line 3: this is not readable XML"),
        ("a.xml", "<r>\n<a><b>1</b></a>\n<a>", "line 3: this is not readable XML"),
        ("a.xml", "id,name", "line 1: this is not readable XML"),
        ("a.xml", "<r>\n<a>\n<b>M&uuml;ller</b></a></r>", "line 3: .*never loaded"),
        ("a.xml", "<r/>", "holds no records"),
        ("a.xml", "<r>\n" + "<a>" * 30 + "x" + "</a>" * 30 + "</r>", "line 2: .*limit of 20 levels"),
        ("a.xml", "<r>\n" + "<a>" * 3000 + "x" + "</a>" * 3000 + "</r>", "line 2: .*limit of 20 levels"),
        ("a.xml", "<r><a><b>1</b></a>\n<a>" + "<b>1</b>" * 10_001 + "</a></r>", "line 2: .*10,000 children"),
        ("a.json", '[{"a": 1},\n{"a": }]', "line 2: this is not JSON"),
        ("a.json", '[{"a": 1}\n{"a": 2}]', "line 2: this is not JSON"),
        ("a.json", '[{"a": 1},\n', "line 2: this is not JSON"),
        ("a.json", '[{"a": 1},\n7]', "line 2: a record is not an object"),
        ("a.json", '{"a": 1}', "holds no records"),
        ("a.jsonl", '{"a": 1}\n{"a": "\\ud800"}', "line 2: .*half a character"),
        ("a.jsonl", '{"a": 1}\n' + '{"a":' * 30 + "1" + "}" * 30, "line 2: .*limit of 20 levels"),
        ("a.jsonl", '{"a": 1}\n{"a":' + "[" * 100_000, "line 2: .*limit of 20 levels"),
        ("a.jsonl", json.dumps({f"k{n}": 1 for n in range(2001)}), "line 1: .*2,000 paths"),
        ("a.jsonl", '{"a": ["x", "y"]}\n' + json.dumps({"a": ["x" * 1_000_001]}), "line 2: .*1,000,000 bytes"),
    ],
    ids=lambda value: value[:24],
)
def test_refusals_name_the_place(load, name, content, told):
    with pytest.raises(InputError, match=f"{name}.*{told}"):
        load(name, content)


@pytest.mark.parametrize("doctype", ['[<!ENTITY e SYSTEM "other.txt">]', 'SYSTEM "other.dtd"'])
def test_nothing_outside_the_file_is_loaded(load, tmp_path, doctype):
    (tmp_path / "other.txt").write_text("outside")
    (tmp_path / "other.dtd").write_text('<!ENTITY e "outside">')
    with pytest.raises(InputError, match="line 2: .*never loaded"):
        load("a.xml", f"<!DOCTYPE r {doctype}>\n<r><a><b>&e;</b></a></r>")
