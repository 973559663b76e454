"""Writing the questions as a sheet with a drop-down for each answer. Every cell is text."""

import io
import os
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, is_stream
from evodedup.io.formats import PARQUET, suffix
from evodedup.io.write import opened, write_table
from evodedup.labelling.screen import compared
from evodedup.records.read import LIKE_FORMULA, read

ANSWERS = ["yes", "no", "unsure"]
PROMPT = "Pick yes, no or unsure. Red marks what differs. You may skip rows and sort them. Then save the file."
WIDTHS = {"label": 10, "why": 48}  # in characters
NARROWEST, WIDEST = 10, 36
CELL = {"num_format": "@", "text_wrap": True, "valign": "top", "bottom": 1, "bottom_color": "#BFBFBF"}


def check_unanswered(path: StrPath) -> None:
    """Refuses to replace a file that holds answers, since a person would have to give them all again."""
    if is_stream(path) or not os.path.isfile(os.path.expanduser(path)):
        return
    try:
        earlier = read(path)
    except InputError:  # an unreadable file holds no answers
        return
    header = earlier.find("label")
    if header and earlier.find("left_id") and pc.any(pc.not_equal(earlier.text(header), "")).as_py():
        raise InputError(f"{path} holds answers, which a new review would replace. Name another file.")


def write_review(questions: pa.Table, path: StrPath) -> None:
    """Writes the questions as an Excel workbook if the path ends in .xlsx, and otherwise as a plain table."""
    if suffix(os.fspath(path)) != ".xlsx":
        write_table(questions if suffix(os.fspath(path)) in PARQUET else _with_formula_guards(questions), path)
        return
    import xlsxwriter

    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Review")
        _lay_out(book, sheet, questions)
        _fill(book, sheet, questions)
    with opened(path) as file:
        file.write(packed.getbuffer())


def _with_formula_guards(questions: pa.Table) -> pa.Table:
    """Puts an apostrophe before each cell that a spreadsheet would run as a formula. `read` removes it again."""
    cells = [pa.array(questions.column_names), *questions.columns]
    headers, *columns = (pc.replace_substring_regex(texts, f"(?s)^({LIKE_FORMULA}.*)", r"'\1") for texts in cells)
    return pa.table(columns, names=headers.to_pylist())


def _lay_out(book: Any, sheet: Any, questions: pa.Table) -> None:
    heading = book.add_format(CELL | {"bold": True, "bg_color": "#E7E6E6"})
    for column, header in enumerate(questions.column_names):
        longest = max(map(len, [header, *questions[header].to_pylist()]))
        sheet.set_column(column, column, WIDTHS.get(header, min(max(longest + 3, NARROWEST), WIDEST)))
        _write(sheet, 0, column, [header], heading)
    label = questions.column_names.index("label")
    last_row = len(questions)
    sheet.freeze_panes(1, label + 1)
    sheet.autofilter(0, 0, last_row, questions.num_columns - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
    if last_row:
        drop_down = {"validate": "list", "source": ANSWERS, "error_message": "Pick yes, no or unsure."}
        prompt = {"input_title": "Are the two records the same?", "input_message": PROMPT}
        sheet.data_validation(1, label, last_row, label, drop_down | prompt)
        sheet.set_selection(1, label, 1, label)


def _fill(book: Any, sheet: Any, questions: pa.Table) -> None:
    plain = book.add_format(CELL)
    answer = book.add_format(CELL | {"bg_color": "#FFF2CC", "bold": True})
    differing = book.add_format(CELL | {"bg_color": "#FCE4D6"})
    red = book.add_format({"font_color": "#C00000", "bold": True})
    all_red = book.add_format(CELL | {"bg_color": "#FCE4D6", "font_color": "#C00000", "bold": True})
    headers = questions.column_names
    left_columns = [column for column, header in enumerate(headers) if header.endswith(" (left)")]
    other_columns = [column for column in range(len(headers)) if {column, column - 1}.isdisjoint(left_columns)]
    for row, cells in enumerate(zip(*questions.to_pydict().values(), strict=True), 1):
        for column in other_columns:
            _write(sheet, row, column, [cells[column]], answer if headers[column] == "label" else plain)
        for left in left_columns:
            differs = len({cell.strip().casefold() for cell in cells[left : left + 2]} - {""}) > 1
            for column, pieces in enumerate(compared(*cells[left : left + 2]), left):
                if len(pieces) == 1 and pieces[0][1]:  # XlsxWriter refuses rich text of a single piece
                    _write(sheet, row, column, [pieces[0][0]], all_red)
                else:
                    parts = [part for text, is_marked in pieces for part in ((red, text) if is_marked else (text,))]
                    _write(sheet, row, column, parts or [""], differing if differs else plain)


def _write(sheet: Any, row: int, column: int, parts: list[Any], style: Any) -> None:
    """Writes a cell as text, never as a formula, link or number. A font in `parts` applies to the string after it."""
    text = parts[0]
    if len(parts) > 1:
        sheet.write_rich_string(row, column, *parts, style)
    elif text.startswith("<r>"):  # XlsxWriter would write this unescaped, as rich-text XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:], style)
    elif text:
        sheet.write_string(row, column, text, style)
    else:
        sheet.write_blank(row, column, None, style)
