"""Values that are typed in place of the true one."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import evodedup
from evodedup.records.inputs import as_sources
from evodedup.records.table import build_records

FILLERS = {"email": "noemail@example.com", "phone": "555-555-5555", "birth_date": "1970-01-01"}


@pytest.fixture(params=[1, 2, 3])
def any_model(request, model):
    """One of each format."""
    released = Path(__file__).parents[1] / f"released/model-{request.param}.json"
    return evodedup.load(released) if request.param < 3 else model


def fillers_in(frame, model):
    columns = build_records(as_sources([frame]), model.stored.columns, [0]).columns
    return {
        name: column.values.filter(np.isin(column.hashes, column.fillers)).to_pylist()
        for name, column in columns.items()
        if column.fillers is not None
    }


def cleaned(model):
    return {f.name: f.clean(pa.array([FILLERS[f.name]])).to_pylist() for f in model.stored.columns if f.name in FILLERS}


def filled(frame, values, rows=slice(None, None, 6)):
    frame = frame.copy()
    frame.loc[rows, list(values)] = list(values.values())
    return frame


def test_ordinary_data_has_none(any_model, new):
    assert fillers_in(new, any_model) == {}


@pytest.mark.parametrize("column", FILLERS)
def test_one_filler_is_found(any_model, new, column):
    assert fillers_in(filled(new, {column: FILLERS[column]}), any_model) == {column: cleaned(any_model)[column]}


def test_fillers_that_fill_the_same_rows_are_found(any_model, new):
    assert fillers_in(filled(new, FILLERS), any_model) == cleaned(any_model)


@pytest.mark.parametrize("values", [FILLERS, dict.fromkeys(["first_name", "last_name", "email", "phone"], "REDACTED")])
def test_a_filler_is_as_good_as_a_blank(any_model, new, values):
    with_fillers, with_blanks = (any_model.apply(filled(new, cells)) for cells in (values, dict.fromkeys(values, "")))
    assert with_fillers["cluster_id"].tolist() == with_blanks["cluster_id"].tolist()


def test_a_word_that_masks_several_columns_is_a_filler_in_each(any_model, new):
    masked = filled(new, dict.fromkeys(["last_name", "email"], "GESPERRT"))
    assert fillers_in(masked, any_model) == {"last_name": ["gesperrt"], "email": ["gesperrt"]}


def test_an_entity_with_hundreds_of_rows_keeps_its_values(any_model, new):
    buyer = new[(new != "").all(axis=1)][:1]
    orders = pd.concat([buyer] * 300, ignore_index=True).assign(id=[f"order{n}" for n in range(300)])
    orders.loc[::3, "street"] = [f"{n} Depot Road" for n in range(100)]
    frame = pd.concat([filled(new, {"phone": FILLERS["phone"]}), orders], ignore_index=True)
    assert fillers_in(frame, any_model) == {"phone": cleaned(any_model)["phone"]}
    assert any_model.apply(frame)["cluster_id"][-300:].nunique() == 1


def test_the_order_of_the_rows_changes_nothing(model, new):
    frame = filled(new, FILLERS)
    assert fillers_in(frame.sample(frac=1, random_state=0), model) == fillers_in(frame, model)
