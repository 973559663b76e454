"""Every format of workbook, as another library writes it."""

import datetime as dt
import gzip
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import pyxlsbwriter
import xlwt
from odf import teletype
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import CoveredTableCell, Table, TableCell, TableRow
from odf.text import P

from evodedup.errors import InputError
from evodedup.io.annotate import annotated
from evodedup.io.formats import WORKBOOKS
from evodedup.io.write import write_table
from evodedup.records.read import read

PEOPLE = [
    ["id", "name", "zip", "born", "share", "member"],
    [1, "José Müller", "02101", dt.date(1985, 3, 7), 0.25, True],
    [2, "李明", None, dt.date(2001, 12, 31), 12, False],
]
TEXTS = [
    PEOPLE[0],
    ["1", "José Müller", "02101", "1985-03-07", "0.25", "true"],
    ["2", "李明", "", "2001-12-31", "12", "false"],
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, rows, merged=(), number_format="yyyy-mm-dd"):
    """`merged` has the top, bottom, left and right of each range, from 0."""
    if path.endswith(".xls"):
        book = xlwt.Workbook()
        sheet = book.add_sheet("People", cell_overwrite_ok=True)
        for cells in merged:
            sheet.merge(*cells)
        for row, values in enumerate(rows):
            for column, value in enumerate(values):
                is_formatted = isinstance(value, dt.date) or number_format != "yyyy-mm-dd"
                sheet.write(row, column, value, xlwt.easyxf(num_format_str=number_format if is_formatted else None))
        book.save(path)
    elif path.endswith(".xlsb"):
        with pyxlsbwriter.XlsbWriter(path) as book:
            book.add_sheet("People")
            book.write_sheet(rows)
    elif path.endswith(".ods") and merged:
        save_ods_text(path, rows, merged)
    elif path.endswith(".ods"):
        pd.DataFrame(rows, dtype=object).to_excel(path, sheet_name="People", header=False, index=False, engine="odf")
    else:
        book = openpyxl.Workbook()
        book.active.title = "People"
        for row, values in enumerate(rows, 1):
            for column, value in enumerate(values, 1):
                cell = book.active.cell(row, column, value)
                if number_format != "yyyy-mm-dd":
                    cell.number_format = number_format
        for top, bottom, left, right in merged:
            book.active.merge_cells(None, top + 1, left + 1, bottom + 1, right + 1)
        book.save(path)
    return path


def save_ods_text(path, rows, merged):
    spans = {(top, left): (bottom - top + 1, right - left + 1) for top, bottom, left, right in merged}
    book = OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet := Table(name="People"))
    for row, values in enumerate(rows):
        sheet.addElement(cells := TableRow())
        for column, value in enumerate(values):
            height, width = spans.get((row, column), (1, 1))
            cell = TableCell(valuetype="string", numberrowsspanned=height, numbercolumnsspanned=width)
            cell.addElement(paragraph := P())
            teletype.addTextToElement(paragraph, value or "")
            cells.addElement(cell if value else CoveredTableCell())
    book.save(path)


def texts(source):
    columns = [source.text(column).to_pylist() for column in source.columns]
    return [source.columns, *map(list, zip(*columns, strict=True))]


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_each_format_is_read_and_keeps_its_types_as_xlsx(suffix):
    path = save(f"people{suffix}", PEOPLE)
    assert texts(read(path)) == texts(read(path, sheet="people")) == TEXTS
    write_table(annotated([read(path)], {}), "out.xlsx")
    first = list(openpyxl.load_workbook("out.xlsx").active.values)[1]
    assert first == (1, "José Müller", "02101", dt.datetime(1985, 3, 7), 0.25, True)


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_the_content_tells_the_format_of_a_gzipped_or_misnamed_workbook(suffix):
    Path("misnamed.xls.gz").write_bytes(gzip.compress(Path(save(f"people{suffix}", PEOPLE)).read_bytes()))
    assert texts(read("misnamed.xls.gz")) == TEXTS


@pytest.mark.parametrize("suffix", WORKBOOKS)
def test_a_workbook_that_is_cut_short_is_refused(suffix):
    path = Path(save(f"people{suffix}", PEOPLE))
    path.write_bytes(path.read_bytes()[:-600])
    with pytest.raises(InputError, match="is not a workbook, or is damaged"):
        read(path)


@pytest.mark.parametrize("suffix", [".xlsb", ".ods"])
def test_a_workbook_with_a_damaged_byte_is_refused_or_read(suffix):
    path = Path(save(f"people{suffix}", PEOPLE))
    good = path.read_bytes()
    refused = 0
    for at in range(0, len(good), 29):
        path.write_bytes(good[:at] + bytes([good[at] ^ 0x5F]) + good[at + 1 :])
        try:
            assert read(path).text("name").to_pylist() == ["José Müller", "李明"]
        except InputError:
            refused += 1
    assert refused


def test_damage_that_makes_calamine_panic_is_refused():
    path = Path(save("people.xls", [["name"], ["Anna"]]))
    path.write_bytes(path.read_bytes().replace(b"\0Anna", b"\x5fAnna"))  # the flags of the last string
    with pytest.raises(InputError, match="is not a workbook, or is damaged"):
        read(path)


def test_white_space_in_an_ods_cell_is_kept():
    save_ods_text("notes.ods", [["note"], ["a\tb  c\nd"]], merged=[])
    assert read("notes.ods").text("note").to_pylist() == ["a\tb  c\nd"]


def test_a_date_before_1900_is_read_from_ods_and_refused_in_xls():
    rows = [["name", "born"], ["Ann", dt.date(1850, 1, 2)], ["Bob", dt.date(1950, 1, 2)]]
    assert read(save("people.ods", rows)).text("born").to_pylist() == ["1850-01-02", "1950-01-02"]
    with pytest.raises(InputError, match="row 2: 'born' seems to hold a date before 1900"):
        read(save("people.xls", rows))


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
@pytest.mark.parametrize(
    ("rows", "merged", "expected"),
    [
        ("firm,name Acme,Ann ,Bob ,Cy Beta,Di ,Ed", [(1, 3, 0, 0)], "firm,name Acme,Ann Acme,Bob Acme,Cy Beta,Di ,Ed"),
        ("a,b,c x,y, z,,", [(1, 2, 1, 2)], "a,b,c x,y, z,y,"),
        ("a,b x,y , z,w", [(1, 2, 0, 0), (1, 2, 1, 1)], "a,b x,y z,w"),
        ("Staff,, a,b,c x,y,z", [(0, 0, 0, 2)], "a,b,c x,y,z"),
        ("key,name, ,first,last x,Ann,Lee", [(0, 1, 0, 0), (0, 0, 1, 2)], "key,first,last x,Ann,Lee"),
    ],
    ids=["down", "not sideways", "records of two rows", "title", "header of two rows"],
)
def test_merged_cells(suffix, rows, merged, expected):
    path = save(f"merged{suffix}", [[cell or None for cell in row.split(",")] for row in rows.split()], merged)
    assert texts(read(path)) == [row.split(",") for row in expected.split()]


def test_a_merged_cell_brings_its_number_format_to_each_row():
    path = save("merged.xlsx", [["zip", "name"], [2101, "Ann"], [None, "Bob"]], [(1, 2, 0, 0)], "00000")
    assert read(path).text("zip").to_pylist() == ["02101", "02101"]


@pytest.mark.parametrize(
    ("number", "number_format"), [(4155550123, "yyyy-mm-dd;@"), (4155550123, "hh:mm"), (612345678, "[h]:mm")]
)
@pytest.mark.parametrize("suffix", [".xlsx", ".xls"])
def test_a_phone_number_in_a_date_or_time_format_stays_a_number(suffix, number, number_format):
    path = save(f"phones{suffix}", [["name", "phone"], ["Ann", number]], number_format=number_format)
    assert read(path).text("phone").to_pylist() == [str(number)]


@pytest.mark.parametrize(("suffix", "place"), [(".xlsx", "cell B4"), (".xls", "row 4")])
def test_a_number_too_large_for_its_duration_format_is_named(suffix, place):
    path = save(f"phones{suffix}", [[], ["name", "phone"], ["Ann", 1], ["Bob", 4155550123]], number_format="[h]:mm")
    with pytest.raises(InputError, match=f"{place}: a number is formatted as a duration"):
        read(path)
