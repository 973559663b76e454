"""Answers about data without ids follow the content of the rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evodedup
from evodedup.labelling.sheet import identifying_columns, open_sheet
from evodedup.records.ids import read_ids
from evodedup.records.read import read

PAIRS = [(3, 40), (7, 90), (120, 15)]  # strangers, whom only an answer joins
CHANGES = {
    "unchanged": lambda rows: rows,
    "deleted": lambda rows: rows.drop(index=0),
    "added": lambda rows: pd.concat([rows[:1].assign(first_name="Zed").set_axis([-1]), rows]),
    "sorted": lambda rows: rows.sort_values("last_name"),
    "columns moved": lambda rows: rows[rows.columns[::-1]].assign(empty=""),
}


@pytest.fixture
def bare(files, new):
    return new.drop(columns="id")[:150]


def ids_of(*frames):
    return read_ids([read(frame, f"data {number}") for number, frame in enumerate(frames, 1)], None)


def write_answers(rows, pairs=PAIRS):
    sheet, _ = open_sheet(Path("answers.csv"), ids_of(rows))
    for pair in pairs:
        sheet.add(pair, True)
    return sheet


def are_joined(clusters):
    return [clusters["cluster_id"][one] == clusters["cluster_id"][other] for one, other in PAIRS]


@pytest.mark.parametrize("change", CHANGES)
def test_constraints_and_labels_follow_their_rows(model, bare, change, caplog):
    write_answers(bare)
    rows = CHANGES[change](bare)
    assert are_joined(model.apply(rows)) == [False] * 3
    assert are_joined(model.apply(rows, constraints="answers.csv")) == [True] * 3
    figures = model.evaluate(rows, labels="answers.csv", constraints="answers.csv")
    assert (figures["recall"], figures["labelled_records"]) == (1, 6)
    assert "answers.csv" not in caplog.text


@given(st.lists(st.sampled_from(["a,b", "b,a", "a,", ",a", "c,c"]), min_size=2, max_size=8), st.randoms())
def test_in_any_order_two_rows_are_found_as_two_rows_of_the_same_values(lines, random):
    rows = pd.DataFrame([line.split(",") for line in lines], columns=["x", "y"])
    left, right = np.triu_indices(len(rows), 1)
    file = read(
        pd.DataFrame({name: list(map(str, c)) for name, c in identifying_columns(ids_of(rows), left, right).items()})
    )
    order = np.array(random.sample(range(len(rows)), len(rows)))
    one, other = (order[found] for found in ids_of(rows.iloc[order]).find_pairs(file))
    assert np.array(lines)[[one, other]].tolist() == np.array(lines)[[left, right]].tolist()
    assert (one != other).all()


def test_an_answer_about_a_deleted_or_edited_row_is_passed_over_but_stays_in_the_file(model, bare, caplog):
    write_answers(bare)
    rows = bare.drop(index=3)
    rows.loc[7, "city"] = "Elsewhere"
    clusters = model.apply(rows, constraints="answers.csv")["cluster_id"]
    assert "Passed over 2 of 3" in caplog.text
    assert clusters[120] == clusters[15]
    assert clusters.nunique() == model.apply(rows)["cluster_id"].nunique() - 1
    sheet, earlier = open_sheet(Path("answers.csv"), ids_of(rows))
    assert len(sheet) == len(earlier) == 1
    sheet.add((0, 1), False)
    assert pd.read_csv("answers.csv")["left_id"].tolist() == [4, 8, 120, 1]
    assert are_joined(model.apply(bare, constraints="answers.csv")) == [True] * 3
    with pytest.raises(evodedup.InputError, match="line 2: the record in left_id was edited or deleted"):
        model.score(rows, candidates="answers.csv")


def test_answers_that_find_no_row_or_have_a_damaged_checksum_are_refused(model, bare):
    table = write_answers(bare).table.to_pandas()
    with pytest.raises(evodedup.InputError, match="No record of answers.csv is in the data"):
        model.apply(bare.assign(note="x"), constraints="answers.csv")
    with pytest.raises(evodedup.InputError, match="row 1: the left_checksum 'h12' is damaged"):
        model.apply(bare, constraints=table.assign(left_checksum="h12"))


def test_only_a_source_without_ids_gets_checksums(new):
    with_ids, without = new[:5], new[5:10].drop(columns="id")
    sheet, _ = open_sheet(None, ids_of(with_ids, without))
    sheet.add((1, 6), True)
    assert [bool(sheet.table[f"{side}_checksum"][0].as_py()) for side in ("left", "right")] == [False, True]
    found = ids_of(with_ids.assign(city="Edited"), without[::-1]).find_pairs(read(sheet.table.to_pandas()))
    assert np.ravel(found).tolist() == [1, 8]


def test_row_numbers_alone_work_with_a_warning_and_gain_checksums(model, bare, caplog):
    pd.DataFrame(np.add(PAIRS, 1), columns=["left_id", "right_id"]).assign(label=1).to_csv("answers.csv", index=False)
    assert are_joined(model.apply(bare, constraints="answers.csv")) == [True] * 3
    assert "by row number alone" in caplog.text
    write_answers(bare, [(0, 1)])
    assert are_joined(model.apply(bare[::-1], constraints="answers.csv")) == [True] * 3


@pytest.mark.parametrize("respelled", [False, True])
def test_a_review_without_checksums_is_checked_by_its_values(model, bare, respelled):
    review = model.review(bare, pairs=10).filter(regex="^(?!.*checksum)").assign(label="yes")
    if respelled:  # as a spreadsheet saves a CSV file
        review["birth_date (left)"] = review["birth_date (left)"].str.replace(r"(\d+)-(.*)", r"\2/\1", regex=True)
        review["postcode (right)"] = review["postcode (right)"].str.lstrip("0")
    clusters = model.apply(bare, constraints=review)["cluster_id"].to_numpy()
    assert (clusters[review["left_id"].astype(int) - 1] == clusters[review["right_id"].astype(int) - 1]).all()
    for change in ("deleted", "added", "sorted"):
        with pytest.raises(evodedup.InputError, match="Rows were moved or edited"):
            model.apply(CHANGES[change](bare), constraints=review)
        with pytest.raises(evodedup.InputError, match="Rows were moved or edited"):
            model.evaluate(CHANGES[change](bare), labels=review)


def test_an_answer_is_replaced_where_it_stands(bare):
    sheet = write_answers(bare)
    before = pd.read_csv("answers.csv")
    sheet.replace(1, False)
    assert pd.read_csv("answers.csv").equals(before.assign(label=[1, 0, 1]))
