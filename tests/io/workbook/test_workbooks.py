"""From workbook to workbook, each cell keeps its value, type, number format and link. openpyxl is the judge."""

import datetime as dt
import logging
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from openpyxl.comments import Comment
from openpyxl.utils.datetime import MAC_EPOCH

from evodedup.errors import InputError
from evodedup.io.annotate import annotated, annotated_frame
from evodedup.io.workbook.number_formats import as_code
from evodedup.io.write import write_table
from evodedup.records.read import read

# A value, its number format, and the text by which it is compared.
CELLS = [
    (2101, "00000", "02101"),
    (10115, "00000", "10115"),
    (12.5, '#,##0.00 "€"', "12.5"),
    (0.15, "0%", "0.15"),
    ("n/a", "General", "n/a"),
    ("007", "@", "007"),
    (True, "General", "true"),
    ("#REF!", "General", ""),
    (dt.datetime(2020, 1, 2), "dd.mm.yyyy hh:mm", "2020-01-02"),
    (dt.datetime(2020, 1, 2, 9, 5), "dd.mm.yyyy hh:mm", "2020-01-02 09:05:00"),
    (dt.datetime(1980, 3, 14), "mm-dd-yy", "1980-03-14"),
    (dt.datetime(1850, 1, 2), "yyyy-mm-dd", "1850-01-02"),
    (dt.datetime(1899, 6, 1, 18), "yyyy-mm-dd hh:mm", "1899-06-01 18:00:00"),
    (dt.time(0, 0), "hh:mm", "00:00:00"),
    (dt.time(14, 30), "h:mm AM/PM", "14:30:00"),
    (dt.timedelta(hours=30), "[h]:mm", "1 day, 6:00:00"),
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level(logging.INFO, "evodedup")


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def column(path, letter="B"):
    return openpyxl.load_workbook(path, data_only=True).active[letter][1:]


def described(cells):
    return [(cell.value, cell.data_type, cell.number_format) for cell in cells]


@pytest.mark.parametrize("from_1904", [False, True])
def test_each_cell_of_a_mixed_column_is_kept_through_reordering(from_1904):
    book = workbook(people=[("id", "x"), *((f"r{n}", cell[0]) for n, cell in enumerate(CELLS))])
    if from_1904:
        book.epoch = MAC_EPOCH
    for cell, (_, number_format, _) in zip(book.active["B"][1:], CELLS, strict=True):
        cell.number_format = number_format
    book.save("in.xlsx")
    source = read("in.xlsx")
    assert source.text("x").to_pylist() == [cell[2] for cell in CELLS]
    write_table(annotated([source], {}).take(np.arange(len(CELLS))[::-1]), "out.xlsx")
    assert described(column("out.xlsx"))[::-1] == described(column("in.xlsx"))
    assert read("out.xlsx").text("x").to_pylist()[::-1] == [cell[2] for cell in CELLS]
    write_table(annotated([source], {}), "out.csv")
    assert read("out.csv").text("x").to_pylist() == [cell[2] or cell[0] for cell in CELLS]


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_dates_before_1900_as_pandas_writes_them(engine):
    born = [dt.date(1850, 1, 2), dt.date(1899, 12, 28), dt.date(1900, 1, 5), dt.date(1950, 1, 2)]
    pd.DataFrame({"born": born}).to_excel("in.xlsx", index=False, engine=engine)
    write_table(annotated([read("in.xlsx")], {}), "out.xlsx")
    assert read("in.xlsx").table["born"].to_pylist() == born
    assert read("out.xlsx").table["born"].to_pylist() == born
    assert [cell.value.date() for cell in column("out.xlsx", "A")] == born


def test_one_midnight_leaves_a_column_of_times_typed():
    times = [dt.datetime(2020, 1, 2), dt.datetime(2020, 1, 2, 9, 5)]
    workbook(people=[["at"], *([time] for time in times)]).save("in.xlsx")
    assert annotated_frame([read("in.xlsx")], {})["at"].tolist() == times


def test_a_workbook_beside_another_source_keeps_its_numbers():
    workbook(people=[["zip"], [10115]]).save("in.xlsx")
    sources = [read(pd.DataFrame({"zip": ["02101"], "n": [3]})), read("in.xlsx")]
    write_table(annotated(sources, {}), "out.xlsx")
    assert [[cell.value for cell in column("out.xlsx", letter)] for letter in "AB"] == [["02101", 10115], [3, None]]


def test_links_are_kept_or_named(caplog):
    links = ["https://example.org/a?b=1#c", "mailto:ann@example.org", "scan.pdf", "tel:5551234"]
    book = workbook(people=[("id", "site"), ("a", "home"), ("b", 7), ("c", "scan"), ("d", "call")])
    for cell, link in zip(book.active["B"][1:], links, strict=True):
        cell.hyperlink = link
    book.active["A2"].comment = Comment("Check this", "Ann")
    book.save("in.xlsx")
    table = annotated([read("in.xlsx")], {})
    write_table(table, "out.xlsx")
    write_table(table, "out.csv")
    assert [cell.value for cell in column("out.xlsx")] == ["home", 7, "scan", "call"]
    assert read("out.xlsx").sheet_cells["site"].to_pylist()[0]["link"] == links[0]
    assert [cell.hyperlink and cell.hyperlink.target for cell in column("out.xlsx")][1:] == [*links[1:3], None]
    assert "1 cells of 'site' are written without their link" in caplog.text
    assert "out.csv has the text of 'site' without its links" in caplog.text
    assert "comments on its cells are not copied" in caplog.text


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_formula_without_its_value_is_refused(engine):
    pd.DataFrame({"name": ["Ann", "Bob"], "total": [1, "=B2*2"]}).to_excel("in.xlsx", index=False, engine=engine)
    with pytest.raises(InputError, match="in.xlsx, cell B3: the file holds a formula but not its value"):
        read("in.xlsx")


def test_a_formula_gives_its_stored_value(caplog):
    with xlsxwriter.Workbook("in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["total", "site"])
        sheet.write_formula("A2", "=1+1", value=2)
        sheet.write_formula("B2", '=HYPERLINK("https://example.org/","home")', value="home")
    write_table(annotated([read("in.xlsx")], {}), "out.xlsx")
    total, site = openpyxl.load_workbook("out.xlsx").active[2]
    assert (total.value, site.value, site.hyperlink.target) == (2, "home", "https://example.org/")
    assert "the values of its 2 formulas" in caplog.text


PEOPLE = [("id", "name", "city"), *((n, f"Ann {n}", "Leeds") for n in range(1, 40))]


@pytest.mark.parametrize(
    "notes",
    [
        [["Read me"], ["Exported from the shop"], ["Ask the office"]],
        [["Exported", "Monday"], ["By", "the office"]],
        [["field", "type", "meaning"], ["id", "number", "its key"]],
    ],
)
def test_a_first_sheet_of_notes_is_named_and_a_sheet_can_be_chosen(notes):
    workbook(Notes=notes, People=PEOPLE).save("in.xlsx")
    with pytest.raises(InputError, match="the first sheet, 'Notes', looks like notes, and 'People'.*sheet="):
        read("in.xlsx")
    assert [len(read("in.xlsx", sheet=sheet)) for sheet in ("People", "people", "2")] == [39] * 3
    with pytest.raises(InputError, match="no sheet 'Staff'. Its sheets are 'Notes', 'People'"):
        read("in.xlsx", sheet="Staff")


def test_a_first_sheet_of_records_is_read_with_a_warning(caplog):
    workbook(People=PEOPLE, Notes=[["Read me"]]).save("in.xlsx")
    assert len(read("in.xlsx")) == 39
    assert "read only the sheet 'People', of 'People', 'Notes'" in caplog.text


@pytest.mark.parametrize(
    ("number", "number_format", "shown"),
    [
        (501, "00000", "00501"),
        (1234567, "00000", "1234567"),
        (21011234, r"00000\-0000", "02101-1234"),
        (2101, r"[<=99999]00000;00000\-0000", "02101"),
        (21011234, r"[<=99999]00000;00000\-0000", "02101-1234"),
        (612345678, '0#" "##" "##" "##" "##', "06 12 34 56 78"),
        (42, '"INV-"0000', "INV-0042"),
        (42, "0", None),
        (42, "#,##0", None),
        (42, "00.00", None),
        (42, "00%", None),
        (4.5, "000", None),
    ],
)
def test_padded_numbers_are_codes(number, number_format, shown):
    assert as_code(float(number), number_format) == shown


def test_typed_values_become_numbers_or_are_named(caplog):
    columns = {
        "price": [Decimal("1.50"), Decimal("1234567890123456.70")],
        "share": [0.1 + 0.2, float("inf")],
        "day": pa.array([18_263, 3_000_000], pa.date32()),
        "until": pa.array([18_263, 2**31 - 1], pa.date32()),
        "at": [dt.datetime(2020, 1, 2), dt.datetime(2020, 1, 2, 0, 0, 0, 1)],
    }
    write_table(pa.table(columns), "out.xlsx")
    assert list(openpyxl.load_workbook("out.xlsx").active.values)[1:] == [
        (1.5, 0.1 + 0.2, *[dt.datetime(2020, 1, 2)] * 3),
        ("1234567890123456.7", "inf", "10183-09-21", "infinity", "2020-01-02 00:00:00.000001"),
    ]
    assert caplog.text.count("1 cells of") == len(columns)


def test_a_damaged_workbook_is_refused_or_read():
    workbook(People=PEOPLE[:3]).save("in.xlsx")
    good = Path("in.xlsx").read_bytes()
    refused = 0
    for at in range(0, len(good), 23):
        Path("in.xlsx").write_bytes(good[:at] + bytes([good[at] ^ 0x5F]) + good[at + 1 :])
        try:
            assert read("in.xlsx").text("name").to_pylist() == ["Ann 1", "Ann 2"]
        except InputError:
            refused += 1
    assert refused
