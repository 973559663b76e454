"""However a file is saved or typed, it gives the clusters of the clean one, and its own values come back."""

import csv
import gzip
import unicodedata
from pathlib import Path

import pandas as pd
import pytest

from evodedup.records.read import read


def decomposed(text):
    return unicodedata.normalize("NFD", text).upper().replace(" ", "\xa0 ")


def dated(spelling):
    def respell(data):
        dates = pd.to_datetime(data["birth_date"], format="%Y-%m-%d", errors="coerce")
        return data.assign(birth_date=dates.dt.strftime(spelling).fillna(data["birth_date"]))

    return respell


SAVED = {
    "semicolon.csv": lambda data: data.to_csv(index=False, sep=";").encode("utf-8-sig"),
    "tabs.txt": lambda data: data.to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "pipes.csv": lambda data: data.to_csv(index=False, sep="|", lineterminator="\r").encode(),
    "windows.csv": lambda data: data.to_csv(index=False, quoting=csv.QUOTE_ALL).encode("cp1252"),
    "titled.csv": lambda data: ("Customers\n\n" + data.to_csv(index=False, lineterminator=",\n\n")).encode(),
    "packed.csv.gz": lambda data: gzip.compress(data.to_csv(index=False).encode()),
    "typed.parquet": lambda data: data.to_parquet(),
}
TYPED = {
    "headers": lambda data: data[data.columns[::-1]].rename(columns=lambda name: name.replace("_", " ").title()),
    "unicode": lambda data: data.assign(**{name: data[name].map(decomposed) for name in ("first_name", "last_name")}),
    "line breaks": lambda data: data.assign(street=data["street"].str.replace(" ", "\n")),
    "dotted dates": dated("%d.%m.%Y"),
    "worded dates": dated("%b %d, %Y"),
    "phones": lambda data: data.assign(phone=data["phone"].str.replace(r"\D", "", regex=True)),
    "floats": lambda data: data.assign(postcode=data["postcode"].str.replace(r"(\d)$", r"\1.0", regex=True)),
    "placeholders": lambda data: data.replace({"phone": {"": "000-000-0000"}, "birth_date": {"": "1900-01-01"}}),
    "dtypes": lambda data: data.replace("", None).astype({"city": "category", "email": "string", "street": object}),
    "index": lambda data: data.set_axis(["same"] * len(data)),
}


@pytest.mark.parametrize("name", SAVED)
def test_as_saved(files, cli, new, clusters, name):
    Path(name).write_bytes(SAVED[name](new))
    assert cli(f"apply model.json {name} -o out.csv").code == 0
    found = pd.read_csv("out.csv", sep=";" if name == "semicolon.csv" else ",", dtype="str", keep_default_na=False)
    pd.testing.assert_frame_equal(found[new.columns], new)
    assert found["cluster_id"].astype(int).tolist() == clusters["cluster_id"].tolist()


@pytest.mark.parametrize("name", TYPED)
def test_as_typed(model, new, clusters, name):
    data = TYPED[name](new)
    before = data.copy()
    found = model.apply(data)
    pd.testing.assert_frame_equal(data, before)
    pd.testing.assert_frame_equal(found[data.columns], before)
    assert found["cluster_id"].tolist() == clusters["cluster_id"].tolist()


def test_workbooks_in_and_out_keep_formulas_as_text(files, cli, new, clusters):
    data = new.assign(note="=1+1")
    data.to_csv("noted.csv", index=False)
    cli("apply model.json noted.csv -o once.xlsx")
    cli("apply model.json once.xlsx -o twice.xlsx")
    found = read("twice.xlsx")
    assert set(found.text("note").to_pylist()) == {"=1+1"}
    assert found.text("evodedup_cluster_id").to_pylist() == clusters["cluster_id"].astype(str).tolist()
