"""Delimited text, in the forms that people have it."""

import csv
import gzip
import io
import logging
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodedup.errors import InputError
from evodedup.io.header import MAX_COLUMNS, header_key
from evodedup.records.read import MAX_CELL_BYTES, read

PLAIN = "id,name,city\n007,José Müller,Köln\n2,Zoë Françoise,Besançon\n3,Null,NA\n"
ROWS = [line.split(",") for line in PLAIN.splitlines()]


def rows_of(source):
    columns = [source.text(column).to_pylist() for column in source.columns]
    return [source.columns, *map(list, zip(*columns, strict=True))]


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content, name="people.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read(name, **options)

    return load


FORMS = {
    "comma": PLAIN,
    "semicolon": PLAIN.replace(",", ";"),
    "tab": PLAIN.replace(",", "\t"),
    "pipe": PLAIN.replace(",", "|"),
    "mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "cp1252": PLAIN.encode("cp1252"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "doubled cr": PLAIN.replace("\n", "\r\r\n"),
    "no last line end": PLAIN.rstrip(),
    "title": "Customers\n\n" + PLAIN,
    "title with a comma": "Customers, by city\n\n" + PLAIN,
    "title with another separator": "Customers, by city\n" + PLAIN.replace(",", ";"),
    "padded title": "Customers,,\n,,\n" + PLAIN,
    "hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "empty lines": "\n" + PLAIN.replace("\n", "\n\n") + "  \n",
    "trailing separators": PLAIN.replace("\n", ",,\n"),
    "trailing separators below the header": PLAIN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "all quoted": "".join(",".join(f'"{cell}"' for cell in row) + "\n" for row in ROWS),
    "gzip": gzip.compress(PLAIN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_rows(load, form):
    assert rows_of(load(FORMS[form])) == ROWS


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("id,name\n", [["id", "name"]]),
        ("id,name", [["id", "name"]]),
        ('"id","name"\n\n', [["id", "name"]]),
        ('"a","b"\n"1,x\n2","y"\n', [["a", "b"], ["1,x\n2", "y"]]),
        ('"id","name"', [["id", "name"]]),
        ("0,1\n7,Ann\n", [["0", "1"], ["7", "Ann"]]),
        ("name,2019,2020-01\nAnn,7,8\n", [["name", "2019", "2020-01"], ["Ann", "7", "8"]]),
        ("id,1,2\n5,7,8\n", [["id", "1", "2"], ["5", "7", "8"]]),
        ("name\nAnn Lee\nBob\n", [["name"], ["Ann Lee"], ["Bob"]]),
        ('name\n"Lee, Ann"\n""\n\nBob\n', [["name"], ["Lee, Ann"], [""], ["Bob"]]),
        ("a,b\n1,x\n,\n\n", [["a", "b"], ["1", "x"], ["", ""]]),
        ("a,b,c\n1,x\n2,y,z\n", [["a", "b", "c"], ["1", "x", ""], ["2", "y", "z"]]),
        ('a,b\n1,"x\r\ny ""z"""\n', [["a", "b"], ["1", 'x\r\ny "z"']]),
        ('a\tb\n"Big" Joe\t12" pipe\n', [["a", "b"], ['"Big" Joe', '12" pipe']]),
        ('a,b\n1,"say \\"hi\\", Bo"\n2,"C:\\\\"\n', [["a", "b"], ["1", 'say "hi", Bo'], ["2", "C:\\"]]),
        ('a,b\n1,"C:\\"\n2,"\\\\x"\n', [["a", "b"], ["1", "C:\\"], ["2", "\\\\x"]]),
        ('a,b\n1, "x, y"\n', [["a", "b"], ["1", "x, y"]]),
        (",name\n0,Ann\n1,Bob\n", [["column_1", "name"], ["0", "Ann"], ["1", "Bob"]]),
        ("id,,\n1,Ann,Leeds\n", [["id", "column_2", "column_3"], ["1", "Ann", "Leeds"]]),
        ("id,tags\nx,a|b|c\ny,d|e|f\n", [["id", "tags"], ["x", "a|b|c"], ["y", "d|e|f"]]),
        ("Title\nid,tags\nx,a|b|c\ny,d|e|f\n", [["id", "tags"], ["x", "a|b|c"], ["y", "d|e|f"]]),
        ("id\tprice, EUR\n1\t2,5\n2\t3,5\n", [["id", "price, EUR"], ["1", "2,5"], ["2", "3,5"]]),
        ("a;b\n1,5;2,5\n3,5;4,5\n", [["a", "b"], ["1,5", "2,5"], ["3,5", "4,5"]]),
        ("id,name\n1,李明\n2,Иван\n3,علي\n", [["id", "name"], ["1", "李明"], ["2", "Иван"], ["3", "علي"]]),
    ],
)
def test_awkward_tables(load, content, rows):
    source = load(content)
    assert rows_of(source) == rows
    assert len(source) == len(rows) - 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b\n1,x\n2,y,z\n3,w\n", "people.csv, line 3: 3 cells, but the header has 2"),
        ("id,name\n1,x,y,z\n", "line 2: 4 cells"),
        ("id,name,email\n1,Bob,b@example.com\n2,Lee, Ann,\n", "line 3: 4 cells"),
        ("name\nAnn\nLee, Bob\nCarl\n", "line 3: 2 cells"),
        ('a,b\n1,"x\n2,y\n', "line 2: a quote is opened"),
        ('a,b\n1,"x\n2,"y"\n3,z\n', "line 2: a quote is opened"),
        ("a,b\n" + "1,x\n" * 99 + '2,"y\n3,z\n', "line 101: a quote is opened"),
        ('a,b,c\n1,"Big,x\n' + "2,y,z\n" * 5 + '3,12",w\n', "line 2: a quoted cell holds whole rows"),
        ('a,b,c\n1,",x\n2,",y\n', "line 2: a quoted cell holds whole rows"),
        ('name,town\n"Big Joe,Leeds\nAnn,York\n\nPipe 12",Bath\nCy,Ely\n', "line 2: a quoted cell holds whole rows"),
        ('a;b\r1;x\r2;"y\r3;z"\r', "line 3: a quoted cell holds whole rows"),
        ('a,b,c\n1,"Big,x\n2,y,12"\n', "line 2: a quoted cell holds whole rows"),
        ('a, b\n"Big, x\n12", y\n', "line 2: a quoted cell holds whole rows"),
        ('a,b,c\n0,"x\ny",z\n1,"Big,x\n' + "2,y,z\n" * 5 + '3,12",w\n', "line 4: a quoted cell holds whole rows"),
        ("a,b,a\n1,2,3\n", "line 1: 2 columns are named 'a'"),
        ("a,b\n1,x\n\ufeffa,b\n2,y\n", "line 3: the header is repeated"),
        ("1,Ann,Leeds\n2,Bob,York\n", "has no header: its first row, '1', 'Ann', 'Leeds', looks like"),
        ("Ann Lee,ann@example.org\nBob Ray,\nCy Fox,cy@example.org\n", "has no header"),
        ("Ann;3/12/1985\nBob;11/2/1990\n", "has no header"),
        ("", "is empty"),
        ("\n\n", "has no header"),
        ('[{"a": 1, "b": 2}]', "not a table"),
        ("<?xml version='1.0'?><a/>", "not a table"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), "is not text"),
        (gzip.compress(PLAIN.encode())[:-9], "incomplete gzip"),
        ("a,b\n1,x\n2," + "y" * (MAX_CELL_BYTES + 1), "line 3: 'b' is over the limit"),
        (",".join(f"c{n}" for n in range(MAX_COLUMNS + 1)), "columns are over the limit"),
    ],
    ids=lambda value: ascii(value[:24]),
)
def test_faults_are_refused_with_their_place(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_what_is_no_table(load, tmp_path):
    for data, message in [("gone.csv", "does not exist"), (tmp_path, "is a folder"), ([1], "is a list")]:
        with pytest.raises(InputError, match=message):
            read(data)
    for name, message in [("a.xlsx", "not a workbook"), ("a.parquet", "not a Parquet file")]:
        with pytest.raises(InputError, match=message):
            load(PLAIN, name)


def test_overrides(load):
    assert rows_of(load("a:b\nŁódź:1,2\n".encode("cp1250"), encoding="cp1250", separator=":"))[1] == ["Łódź", "1,2"]
    with pytest.raises(InputError, match="line 2: the byte 0xE9 is not utf-8"):
        load(FORMS["cp1252"], encoding="utf-8")
    with pytest.raises(InputError, match="cannot be read as 'klingon'"):
        load(PLAIN, encoding="klingon")
    with pytest.raises(InputError, match="cannot be the separator"):
        load(PLAIN, separator="::")


def test_a_late_accent_sets_the_encoding(load):
    source = load(("id,name\n" + "1,Ann Lee\n" * 30_000 + "2,José Müller\n").encode("cp1252"))
    assert source.text("name")[-1].as_py() == "José Müller"


@pytest.mark.parametrize("name", ["Ann", "Zoë"])
def test_many_control_characters_are_still_text(load, name):
    assert load("id,name\n" + f"1,\x01\x02{name}\x03\n" * 3000).text("name")[0].as_py() == f"\x01\x02{name}\x03"


@pytest.mark.parametrize(("encoding", "name"), [("utf-16-le", "Ann Lee"), ("iso-2022-jp", "山田たろう")])
def test_other_encodings_that_are_valid_utf8_are_recognised(load, encoding, name):
    assert load(("id,name\n" + f"x,{name}\n" * 5).encode(encoding)).text("name")[0].as_py() == name


def test_a_nul_in_a_cell_is_kept(load):
    assert load(PLAIN + "4,x,y\n" * 40 + "5,a\0b,c\n").text("name")[-1].as_py() == "a\0b"


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (FORMS["cp1252"], "read as Windows-1252"),
        (FORMS["padded title"], "skipped 1 title row above"),
        ("a,b,c\n1,x\n2,y,z\n", "line 2: fewer cells"),
        ('name\nCy\n"Big Joe\nAnn\nPipe 12"\n', "line 3: a quoted cell of several lines"),
    ],
)
def test_notices(load, caplog, content, notice):
    caplog.set_level(logging.INFO, "evodedup")
    load(PLAIN)
    load("a,b\n1,2\n")
    assert not caplog.records
    load(content)
    assert notice in caplog.text


@pytest.mark.parametrize(
    "addresses",
    [
        ["Flat 2, 12 High St\nLeeds, LS1"],
        ["12 High St,\nLeeds,\nLS1"],
        ["Flat 2, Mill House, 12 High St\nLeeds"],
        ["Flat 2,12 High St\nLeeds,LS1", "3 Mill Lane\nYork"],
        ["Flat 2, Mill House\n" + "Leeds, West Yorkshire, UK\n" * 6 + "LS1, UK"],
    ],
)
@pytest.mark.parametrize("headers", ["address,a", "a,address", "address,a,b", "a,address,b", "a,b,address"])
def test_addresses_of_several_lines_are_read_without_a_word(load, caplog, headers, addresses):
    caplog.set_level(logging.INFO, "evodedup")
    lines = [headers, *(headers.replace("address", f'"{address}"').replace("b", "y") for address in addresses)]
    assert load("\n".join(lines)).text("address").to_pylist() == addresses
    assert not caplog.records


def test_places_are_true_lines(load):
    source = load('Title\n\nid,name,city\n1,"a\nb",c\n\n2,d,e\n')
    assert [source.place(0), source.place(1)] == ["people.csv, line 4", "people.csv, line 7"]
    assert load(FORMS["hint"]).place(2) == "people.csv, line 5"


def test_find_prefers_an_exact_header(load):
    source = load("First Name,first_name,ZIP-code \n")
    assert [source.find(name) for name in ("first_name", "FIRSTNAME", "zip code", "city")] == [
        "first_name",
        "First Name",
        "ZIP-code ",
        None,
    ]
    assert header_key(" Größe_cm") == header_key("GRO\u0308SSE CM")


def test_standard_input_is_read_without_the_heavy_libraries():
    code = (
        "import sys; from evodedup.records.read import read; source = read('-');"
        "print(source.text('id').to_pylist(), {'pandas', 'xlsxwriter', 'python_calamine'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], input=PLAIN.encode(), capture_output=True, check=True)
    assert done.stdout.strip() == b"['007', '2', '3'] set()"


@given(
    rows=st.lists(st.lists(st.text("ab1é李 ,;|\t\"'\r\n\\", max_size=6), min_size=3, max_size=3), max_size=8),
    separator=st.sampled_from(",;\t|"),
    end=st.sampled_from(["\n", "\r\n", "\r", "\n\n", "\n \n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    title=st.sampled_from(["", "Customers\n"]),
)
def test_every_row_comes_back_once_and_unchanged(tmp_path_factory, rows, separator, end, encoding, title):
    rows = [["id", "name", "city"], *rows]
    text = title
    for row in rows:
        csv.writer(line := io.StringIO(), delimiter=separator).writerow(row)
        text += line.getvalue().removesuffix("\r\n") + end
    path = tmp_path_factory.getbasetemp() / "property.csv"
    path.write_bytes(text.encode(encoding))
    try:
        assert rows_of(read(path, separator=separator)) == rows
    except InputError as error:  # only if a cell is just what two stray quotes around whole rows would give
        assert "holds whole rows" in str(error)
        assert any(cell.count(separator) >= 2 and {"\r", "\n"} & set(cell) for row in rows for cell in row)


@given(st.text('a1,;"\n\r \0é', max_size=30).map(str.encode) | st.binary(max_size=30))
def test_any_bytes_are_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "noise.csv"
    path.write_bytes(content)
    try:
        source = read(path)
    except InputError:
        return
    assert all("line" in source.place(row) for row in range(len(source)))


@pytest.mark.parametrize("stray_first", [False, True])
def test_one_stray_byte_in_utf8_is_refused_with_its_line(load, stray_first):
    header, body = PLAIN.encode().split(b"\n", 1)
    lines = [b"4,O\x92Neil,Cork\n", body] if stray_first else [body, b"4,O\x92Neil,Cork\n"]
    with pytest.raises(InputError, match=f"line {2 if stray_first else 5}: the byte 0x92 is not UTF-8"):
        load(b"".join([header, b"\n", *lines]))


def test_files_of_two_encodings_that_were_joined_are_refused(load):
    with pytest.raises(InputError, match="line 5: the byte 0xE9 is not UTF-8"):
        load(PLAIN.encode() + "4,René Müller,Orléans\n".encode("cp1252") * 9)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", "Иван Петров,Москва\nМария Смирнова,Санкт-Петербург\nСергей Кузнецов,Новосибирск\n"),
        ("gbk", "王小明,北京市朝阳区\n李晓华,上海市浦东新区\n张伟,广东省深圳市\n"),
        ("cp932", "山田 たろう,東京都の新宿区\n鈴木 はなこ,大阪府の大阪市\n"),
    ],
)
def test_other_encodings_are_not_taken_for_damaged_utf8(load, encoding, names):
    assert rows_of(load(f"name,city\n{names * 3}".encode(encoding)))[1] == names.split("\n")[0].split(",")


@pytest.mark.parametrize(
    ("suffix", "content", "named"),
    [
        (".pdf", b"%PDF-1.7\n%\xe2\xe3\xcf\xd3\n", "a PDF document"),
        (".rtf", r"{\rtf1\ansi Ann, Bob}", "a word processor's document"),
        (".html", "<table>\n<tr><td>Ann</td></tr>\n</table>\n", "an HTML page"),
        (".md", "# People\n\n| id | name |\n| --- | --- |\n| 1 | Ann |\n", "Markdown"),
        (".yaml", "- id: 1\n  name: Ann\n", "YAML"),
        (".sql", "-- A dump\n/*!40101 SET NAMES utf8 */;\nINSERT INTO people VALUES (1,'Ann');\n", "an SQL dump"),
        (".db", b"SQLite format 3\0\x10\0", "a database"),
        (".vcf", "BEGIN:VCARD\nN:Lee;Ann\nEND:VCARD\n".encode("utf-16"), "a vCard file"),
        (".ged", "0 HEAD\n1 CHAR UTF-8\n0 @I1@ INDI\n2 PLAC Leeds, England\n", "a GEDCOM family tree"),
        (".enw", "%0 Journal Article\n%A Lee, Ann\n", "EndNote"),
        (".zip", b"PK\x03\x04\x14\0", "an archive"),
    ],
)
def test_a_format_that_is_not_read_is_named_by_suffix_and_by_content(load, suffix, content, named):
    for name in (f"people{suffix}", "people.txt"):
        with pytest.raises(InputError, match=f"{name} is .*{named}"):
            load(content, name)


@pytest.mark.parametrize("name", ["notes.txt", "server.log", "README"])
def test_unknown_text_is_not_called_a_broken_table(load, name):
    with pytest.raises(InputError, match=f"^{name} is in no format that evodedup reads. If it is meant as a.*line 3"):
        load("Minutes\nWe met at noon.\nAnn, Bob and Cy came.\nThat was all.\n", name)


@pytest.mark.parametrize("header", ["set,name", "% share,name", "# id,name", "insert,into", "FN ,LN", "-,name"])
def test_a_table_is_not_taken_for_another_format(load, header):
    assert len(load(f"{header}\nx,Ann\ny,Bob\n")) == 2


@pytest.mark.parametrize(
    "path", ["s3://bucket/people.csv", Path("s3://bucket/people.csv"), "https://example.org/a.csv"]
)
def test_a_url_is_refused_as_such(path):
    with pytest.raises(InputError, match="is a URL"):
        read(path)


@pytest.mark.parametrize("dtype", ["str", "category"])
def test_a_column_over_the_limit_is_named(monkeypatch, dtype):
    monkeypatch.setattr("evodedup.records.read.MAX_COLUMN_BYTES", 2_000_000)
    with pytest.raises(InputError, match="'notes' is over the limit of 2 GB"):
        read(pd.DataFrame({"notes": ["x" * 900_000] * 3}, dtype=dtype))
