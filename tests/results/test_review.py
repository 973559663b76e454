import csv
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import evodedup

OFFICE = shutil.which("soffice")


def answer(path, is_same):
    """As a person would: sorts the rows, answers two in three, and is unsure of one. Returns the clear answers."""
    book = openpyxl.load_workbook(path)
    sheet, given = book.active, {}
    for number, cells in enumerate(sorted(sheet.iter_rows(min_row=2, values_only=True), key=lambda row: row[1]), 2):
        for column, value in enumerate(cells, 1):
            sheet.cell(number, column).value = value
        if number % 3:
            given[cells[:2]] = is_same(*cells[:2])
            sheet.cell(number, 3).value = "Yes" if given[cells[:2]] else "no"
    sheet["C3"] = "unsure"
    book.save(path)
    return given


def test_it_asks_about_the_mistakes_first_and_from_both_sides(model, unseen):
    result = model.run(unseen, threshold=0.9)
    rows, asked = result.clusters().set_index("id"), result.review(pairs=30)
    left, right = (rows.loc[asked[f"{side}_id"]].reset_index() for side in ("left", "right"))
    is_joined = left["cluster_id"] == right["cluster_id"]
    assert 10 <= is_joined.sum() <= 20
    is_wrong = is_joined != (left["person"] == right["person"])
    assert is_wrong.mean() > 0.2  # of all the pairs that it joined, a few in a hundred are wrong
    assert len({frozenset(two) for two in zip(left["cluster_id"], right["cluster_id"], strict=True)}) == 30
    assert asked["why"].str.startswith("Apart").equals(~is_joined)
    assert asked["email (right)"].tolist() == right["email"].tolist()
    assert set(asked["label"]) == {""}


def test_a_sorted_half_filled_workbook_is_obeyed_and_learned_from(files, cli, unseen):
    person = unseen.set_index("id")["person"]
    assert cli("review model.json new.csv -o review.xlsx --pairs 90").code == 0
    given = answer("review.xlsx", lambda one, other: person[one] == person[other])
    model = evodedup.load("model.json")
    cluster = model.apply("new.csv", constraints="review.xlsx").set_index("id")["cluster_id"]
    assert {(one, other): cluster[one] == cluster[other] for one, other in given} == given
    again = model.review("new.csv", constraints="review.xlsx")
    assert not set(given) & set(zip(again["left_id"], again["right_id"], strict=True))
    assert evodedup.train("new.csv", labels="review.xlsx").evaluate(unseen, entity="person")["f1"] > 0.85


def test_answers_are_never_written_over(files, cli):
    for _ in range(2):
        assert cli("review model.json new.csv -o review.xlsx --pairs 4").code == 0
    answer("review.xlsx", lambda *_: True)
    before = Path("review.xlsx").read_bytes()
    assert "holds answers" in cli("review model.json new.csv -o review.xlsx").err
    assert Path("review.xlsx").read_bytes() == before


@pytest.mark.parametrize("saved_again", [False, True])
def test_several_sources_with_the_same_ids(linker, new_catalogues, tmp_path, process, saved_again):
    """The files come in the other order than at training, have ids such as 007, and a column `source`."""
    if saved_again and not OFFICE:
        pytest.skip("LibreOffice is not installed")
    market, shop = (frame.assign(id="00" + frame["id"], source="web") for frame in new_catalogues[::-1])
    data, path = {"market": market, "shop": shop}, tmp_path / "review.xlsx"
    linker.review(data, output=path, pairs=20)
    one, other = (frame.set_index("id")["product"] for frame in (market, shop))
    given = answer(path, lambda left, right: one[left] != other[right] and int(left) % 2 == 0)
    if saved_again:
        profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
        process(OFFICE, profile, "--headless", "--convert-to", "xlsx", "--outdir", tmp_path / "saved", path)
        path = tmp_path / "saved/review.xlsx"
    cluster = linker.apply(data, constraints=path).set_index(["evodedup_source", "id"])["cluster_id"]
    assert {pair: cluster["market", pair[0]] == cluster["shop", pair[1]] for pair in given} == given


def test_cells_are_text_with_differences_marked_and_a_drop_down(model, new, tmp_path):
    notes = {"formula": ["=1+1"] * 2, "markup": ["<r>a</r>"] * 2, "street": ["12 Mill Lane", "12 Hill Lane"]}
    two = pd.concat([new[:1]] * 2).assign(id=["=A1", "1e3"], link=["http://a.example", ""], **notes)
    model.review(two, output=tmp_path / "review.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "review.xlsx", rich_text=True).active
    cells = {header.value: cell for header, cell in zip(*sheet.rows, strict=True)}
    texts = [str(cells[header].value) for header in ("left_id", "right_id", "formula (left)", "markup (right)")]
    assert texts == ["=A1", "1e3", "=1+1", "<r>a</r>"]
    assert {cell.data_type for cell in cells.values() if cell.value} == {"s"}
    assert not cells["link (left)"].hyperlink
    assert [part.text for part in cells["street (right)"].value if getattr(part, "font", None) and part.font.b] == [
        "Hill"
    ]
    (drop_down,) = sheet.data_validations.dataValidation
    assert (drop_down.formula1, str(drop_down.sqref)) == ('"yes,no,unsure"', cells["label"].coordinate)


@pytest.mark.parametrize("ids", [["=A1", "'=A1"], ["-5", "+5"], ["@a", "'a"]])
def test_a_csv_review_holds_no_formula_and_is_read_back(model, new, tmp_path, ids):
    notes = {"=header": ["=1+1", " =1+1"], "note": ["\t=1", "+44 20"]}
    two, path = pd.concat([new[:1]] * 2).assign(id=ids, **notes), tmp_path / "review.csv"
    asked = model.review(two, output=path)
    assert evodedup.read(path).table.to_pylist() == asked.to_dict("records")
    with open(path, newline="", encoding="utf-8") as file:
        header, row = csv.reader(file)
    assert not [cell for cell in header + row if cell.lstrip().startswith(tuple("=+-@"))]
    row[header.index("label")] = "no"
    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, row])
    assert [model.apply(two, constraints=given)["cluster_id"].nunique() for given in (None, path)] == [1, 2]


def test_data_without_pairs_gives_a_workbook_without_rows(model, new, tmp_path):
    assert model.review(new[:1], output=tmp_path / "review.xlsx").empty
    assert len(model.apply(new[:1], constraints=tmp_path / "review.xlsx")) == 1
    with pytest.raises(evodedup.InputError, match="from 1 to"):
        model.review(new, pairs=0)
