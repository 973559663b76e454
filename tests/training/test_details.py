"""Sources that split or write a value differently: one text against several columns, and amounts of opposite sign."""

from itertools import product

import duckdb
import pandas as pd
import pytest

import evodedup
from evodedup.errors import InputError
from evodedup.export import export
from evodedup.records.inputs import as_sources

from .everyday_tables import MEN, PLACES, SURNAMES, TOWNS, TRADES

GOODS = list(product(["Galaxy A55", "Pixel 8", "Xperia 10", "Moto G84"], ["128 GB", "256 GB"], ["Black", "Violet"]))
DAYS = [f"2024-03-{n + 1:02}" for n in range(20)]
FIRMS = [f"{place} {trade}" for place, trade in zip(PLACES[:20], TRADES * 3, strict=False)]
HOMES = [(f"{name} Road", str(number), TOWNS[n]) for n, name in enumerate(SURNAMES[:5]) for number in (3, 8, 21, 40)]
TEAMS = list(product(["Ashford", "Bexley", "Corby", "Derby"], ["Epsom", "Frome", "Goole", "Hove", "Ilkley"]))
LINKS = {
    "goods": (
        pd.DataFrame(GOODS, columns=["Model", "Capacity", "Colour"]),
        pd.DataFrame({"Title": [f"NEW {model} {colour} {size.replace(' ', '')}" for model, size, colour in GOODS]}),
    ),
    "films": (
        pd.DataFrame(product(FIRMS[:10], ["1982", "2007"]), columns=["title", "year"]),
        pd.DataFrame({"title": [f"{title} ({year})" for title, year in product(FIRMS[:10], ["1982", "2007"])]}),
    ),
    "addresses": (
        pd.DataFrame(HOMES, columns=["Street", "House number", "Town"]),
        pd.DataFrame({"Address": [f"{number} {street}, {town}" for street, number, town in HOMES]}),
    ),
    "bare numbers": (
        pd.DataFrame(HOMES, columns=["nom_voie", "numero", "commune"]),
        pd.DataFrame({"adresse": [f"{number} {street} {town}" for street, number, town in HOMES]}),
    ),
    "two family names": (
        pd.DataFrame({"Nombre": MEN[:20], "Primer apellido": SURNAMES[:20], "Segundo apellido": SURNAMES[20:40]}),
        pd.DataFrame(
            {"Full name": [" ".join(parts) for parts in zip(MEN[:20], SURNAMES, SURNAMES[20:], strict=False)]}
        ),
    ),
    "payments": (
        pd.DataFrame({"Date": DAYS, "Payee": FIRMS, "Amount": [f"-{17 * n + 5}.25" for n in range(20)]}),
        pd.DataFrame({"Date": DAYS, "Payee": FIRMS, "Amount": [f"{17 * n + 5}.25" for n in range(20)]}),
    ),
    "matches": (
        pd.DataFrame(TEAMS, columns=["home", "away"]).assign(date=DAYS, crowd="many"),
        pd.DataFrame(TEAMS, columns=["home", "away"]).assign(date=DAYS, odds="even"),
    ),
}


@pytest.fixture(scope="module", params=LINKS)
def linked(request):
    """Each side lacks two rows that the other has. A row's id is its place in the whole list."""
    left, right = (frame.assign(id=frame.index.astype(str)) for frame in LINKS[request.param])
    left, right = left[:-2], right[2:]
    return left, right, evodedup.run(left, right).model


def test_each_row_finds_its_partner_and_no_other(linked):
    left, right, model = linked
    found = model.pairs(left, right).query("match == 1")
    assert sorted(zip(found["left_id"], found["right_id"], strict=True)) == sorted((n, n) for n in left["id"][2:])


def test_the_export_and_a_lookup_agree(linked):
    left, right, model = linked
    with duckdb.connect() as database:
        database.register("records_1", left)
        database.register("records_2", right)
        database.execute(export(model.stored, "sql", as_sources([left, right])))
        pairs = database.table("scored_pairs").df()
    expected = model.score(left, right, candidates=pairs[["left_id", "right_id"]])["probability"]
    assert list(pairs["probability"]) == pytest.approx(list(expected), abs=1e-6)
    record = left.iloc[5].drop("id").to_dict()
    assert model.index(right, source=2).lookup(record)[0].id == "5"


def test_the_exported_module_takes_one_pair(linked):
    left, right, model = linked
    portable = model.with_formula("score = " + " + ".join(f'edits("{field.name}")' for field in model.stored.columns))
    exec(export(portable.stored, "python", as_sources([left, right])), module := {})
    expected = portable.score(left, right, candidates=pd.DataFrame({"left_id": ["5"], "right_id": ["5"]}))
    found = module["probabilities"]([(left.loc[5].to_dict(), right.loc[5].to_dict())])
    assert found == pytest.approx(list(expected["probability"]), abs=1e-6)


def test_a_model_asks_for_a_column_that_it_adds_to_another():
    left, right = LINKS["goods"]
    with pytest.raises(InputError, match="no column 'Colour'"):
        evodedup.run(left, right).model.apply(left.drop(columns="Colour"), right)


def test_a_refund_meets_the_refund_where_the_sources_reverse_their_signs():
    bank, books = LINKS["payments"]
    bank, books = pd.concat([bank, books[:3]]), pd.concat([books, bank[:3]])
    clusters = evodedup.dedupe(bank, books)["cluster_id"].tolist()
    assert clusters == 2 * list(range(1, len(bank) + 1))


def test_a_merged_record_keeps_a_text_apart_from_the_columns_that_it_spells_out():
    merged = evodedup.run(*LINKS["goods"]).golden()
    assert set(merged["Model"]) == {model for model, _, _ in GOODS}
    assert merged["Title"].str.startswith("NEW").all()


def test_a_refund_keeps_its_sign_where_both_sources_agree_on_signs():
    left, right = LINKS["payments"][1], LINKS["payments"][1].copy()
    right.loc[0, "Amount"] = "-5.25"
    assert evodedup.dedupe(left, right)["cluster_id"].nunique() == len(left) + 1
