"""A file read in pieces gives the rows, and the messages, that it gives when read whole."""

import csv
import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodedup import InputError, read
from evodedup.distributed.reading import pieces
from evodedup.distributed.reading.pieces import cut, list_files, read_piece

PLAIN = "".join(f"{n},Ann {n},Leeds\n" for n in range(200))


def in_pieces(path, rows, separator=None):
    (file,) = list_files([path], None, separator)
    return [read_piece(piece) for piece in cut(file, rows)]


def check(path, rows, separator=None):
    whole, parts = read(path, separator=separator), in_pieces(path, rows, separator)
    assert pa.concat_tables(part.table for part in parts).to_pydict() == whole.table.to_pydict()
    assert [part.place(row) for part in parts for row in range(len(part))] == list(map(whole.place, range(len(whole))))
    return len(parts)


@given(
    cells=st.lists(st.tuples(*[st.text('ab ,"/', max_size=6)] * 2), max_size=12),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    rows=st.integers(1, 8),
)
def test_quoted_line_breaks_are_never_cut(tmp_path_factory, cells, ending, rows):
    text, path = io.StringIO(), tmp_path_factory.getbasetemp() / "quoted.csv"
    writer = csv.writer(text, lineterminator=ending, quoting=csv.QUOTE_NONNUMERIC)
    typed = ((n, *(cell.replace("/", ending) for cell in two)) for n, two in enumerate(cells))
    writer.writerows([("id", "name", "note"), *typed])
    path.write_bytes(text.getvalue().encode())
    check(path, rows, ",")


SAVED = {
    "titled.csv": f"Customers\n\nid,name,town\n{PLAIN}".encode(),
    "hinted.csv": f"sep=;\nid,name,town\n{PLAIN}".replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
    "late accents.csv": f"id,näme,town\n{PLAIN}7,Müller,Köln\n8,François,Besançon\n9,José,Málaga".encode("cp1252"),
    "loose quotes.csv": f'id,name,town\n1,5" disk,x\n2,"Big" Joe,y\n{PLAIN}3,short\n\n4,"two\nlines",z\n'.encode(),
    "packed.csv.gz": gzip.compress(f"id,name,town\n{PLAIN}".encode()),
}


@pytest.mark.parametrize("name", SAVED)
def test_text_as_people_save_it(tmp_path, monkeypatch, name):
    monkeypatch.setattr(pieces, "HEAD_BYTES", 1500)  # so that the file is larger than what is read at once
    (tmp_path / name).write_bytes(SAVED[name])
    assert 4 <= check(tmp_path / name, 40) <= 7


@pytest.mark.parametrize(("encoding", "last"), [("utf-16", ""), ("utf-8", '2,"\\"Big\\", Joe",x\n')])
def test_utf16_and_backslash_escapes_are_read_whole(tmp_path, encoding, last):
    (tmp_path / "a.csv").write_text(f"id,name,town\n1,a\\\\b,c\n{PLAIN}{last}", encoding)
    assert check(tmp_path / "a.csv", 40) == 1


@pytest.mark.parametrize("row_group", [7, 1000])
def test_parquet(tmp_path, monkeypatch, row_group):
    monkeypatch.setattr(pieces, "BATCH_ROWS", 16)
    table = pa.table({"id": range(100), "name": [f"n{n}" for n in range(100)]})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=row_group)
    assert check(tmp_path / "a.parquet", 30) == 4


@pytest.mark.parametrize("last", [b"1,2,3,4\n", b'1,"open,3\n', b"id,name,town\n"])
def test_a_late_fault_is_named_by_its_line(tmp_path, last):
    (tmp_path / "a.csv").write_bytes(f"id,name,town\n{PLAIN}".encode() + last)
    with pytest.raises(InputError, match="a.csv, line 202: "):
        in_pieces(tmp_path / "a.csv", 40)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.parquet", b"id\n1\n", "not a Parquet file"),
        ("a.csv.gz", SAVED["packed.csv.gz"][:-20], "a.csv.gz cannot be read"),
        ("a.csv", b"", "is empty"),
    ],
)
def test_damaged_files(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        in_pieces(tmp_path / name, 40)
