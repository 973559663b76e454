"""What the look-alikes of a table show about its doubtful columns, keys, positions and sources."""

from itertools import product
from random import Random

import pandas as pd
import pytest

import evodedup

from . import everyday_tables as tables
from .everyday_tables import PLACES, SURNAMES, TOWNS
from .test_everyday_tables import CONTACT, as_frames, without_entity
from .test_subjects import FIRMS, PEOPLE, email, entities

UNRELATED = {
    "score": lambda rng, row: f"{rng.random():.4f}",
    "Nr": lambda rng, row: row + 1,
    "balance": lambda rng, row: f"{rng.uniform(1, 900):.2f}",
}


@pytest.mark.parametrize("header", UNRELATED)
@pytest.mark.parametrize(
    ("kind", "headers"),
    [(tables.contacts, [CONTACT]), (tables.suppliers, ["Vendor"]), (tables.country_names, ["Country", "Nation"])],
)
def test_an_unrelated_column_changes_nothing(kind, headers, header):
    rng = Random(0)
    frames = without_entity(as_frames(kind(rng, 20, 12), headers))
    wider = [frame.assign(**{header: [UNRELATED[header](rng, row) for row in frame.index]}) for frame in frames]
    assert entities(*wider) == entities(*frames) < sum(map(len, frames)) - 10


@pytest.mark.parametrize("header", ["created_at", "Date", "zzz"])
def test_a_column_that_completes_a_key_defines_whatever_its_header(header):
    rows = [(name, email(name), "9.99", f"2024-0{month}-05") for name, month in product(PEOPLE[:15], range(1, 6))]
    assert entities(pd.DataFrame(rows, columns=["Name", "Email", "Plan", header])) == len(rows)


def test_the_seasons_of_a_player_stay_apart():
    rows = [(name, FIRMS[n % 9], 2015 + year) for (n, name), year in product(enumerate(PEOPLE[:20]), range(3))]
    assert entities(pd.DataFrame(rows, columns=["Full name", "Employer", "Year"])) == len(rows)


def test_the_loans_of_a_book_stay_apart():
    books = [(f"The {place} Murders", PEOPLE[n]) for n, place in enumerate(PLACES)]
    rows = [(*book, f"2024-03-{n + 1:02}") for n, book in enumerate(books)]
    rows += [(*book, f"2024-07-{n + 1:02}") for n, book in enumerate(books[:6])]
    assert entities(pd.DataFrame(rows, columns=["Title", "Author", "Date"])) == len(rows)


def test_the_days_of_a_series_are_no_late_bookings():
    rng = Random(0)
    days = pd.date_range("2024-01-01", periods=90).strftime("%Y-%m-%d")
    assert entities(pd.DataFrame({"date": days, "wind": [f"{rng.uniform(0, 9):.1f}" for _ in days]})) == len(days)


def test_near_names_whose_other_columns_differ_stay_apart():
    rng = Random(0)
    names = [f"{place} College{end}" for place, end in product(PLACES, ["", " East"])]
    figures = {column: rng.sample(range(300, 9000), len(names)) for column in ("Applicants", "Places")}
    assert entities(pd.DataFrame({"Institution": names, **figures})) == len(names)


def test_one_shared_key_does_not_outweigh_another_name():
    rows = [(*name.split(), f"{n + 310}-55-{7919 * n % 9000 + 1000}", TOWNS[n % 4]) for n, name in enumerate(PEOPLE)]
    garbled = [(given, family[:-1], key, town) for given, family, key, town in rows[:20]]
    stranger = ("Zelda", "Quist", *rows[30][2:])
    assert (
        entities(pd.DataFrame([*rows, *garbled, stranger], columns=["First", "Last", "SSN", "Town"])) == len(rows) + 1
    )


@pytest.mark.parametrize("title", ["{}", "{}, vol. {}"])
def test_volumes_that_share_an_isbn_stay_apart(title):
    works = [(f"The {place} Murders", PEOPLE[n], f"97820703{7919 * n % 10**5:05}") for n, place in enumerate(PLACES)]
    rows = [(title.format(name, 1), author, isbn, "1") for name, author, isbn in works]
    rows += [(name.upper(), *rest) for name, *rest in rows[:12]]
    rows.append((title.format(works[20][0], 2), *works[20][1:], "2"))
    frame = pd.DataFrame(rows, columns=["Title", "Author", "ISBN", "Volume"])
    assert entities(frame if title == "{}" else frame.drop(columns="Volume")) == len(works) + 1


def test_one_garbled_field_does_not_part_two_references():
    [frame] = as_frames(tables.doi_as_url(Random(0), 30, 10), ["Title,Authors,Journal,Year,Pages,DOI"])
    frame = frame.drop(columns=["id", "entity"])
    first, second = frame.drop_duplicates("DOI").head(2).to_dict("records")
    garbled = [
        first | {"Title": first["Title"] + " [Erratum appears in 12(3)]", "DOI": ""},
        second | {"DOI": "10.1/x7"},
    ]
    assert entities(pd.concat([frame, pd.DataFrame(garbled)], ignore_index=True)) == 30


def sites(shift, order):
    rng = Random(0)
    rows = [(f"{name} Field", rng.uniform(30, 60), rng.uniform(-120, 120)) for name in SURNAMES[:40]]
    rows = [(name, f"{north + shift:.5f}", f"{east:.5f}") for name, north, east in rows]
    return pd.DataFrame(rows, columns=["Name", "Latitude", "Longitude"])[order]


@pytest.mark.parametrize("order", [["Name", "Latitude", "Longitude"], ["Name", "Longitude", "Latitude"]])
def test_positions_are_compared_at_the_scale_that_the_links_show(order):
    assert entities(sites(0, order), sites(0.04, order)) == 40  # all lie 4 km apart
    assert entities(sites(0, order), pd.concat([sites(0, order)[1:], sites(0.04, order)[:1]])) == 41


def test_a_join_gives_each_invoice_of_a_firm_its_partner():
    invoices = pd.DataFrame({"company": [*FIRMS, FIRMS[3]], "total": range(100, 101 + len(FIRMS))})
    firms = pd.DataFrame({"company": [f"{firm} Ltd" for firm in FIRMS]})
    assert evodedup.join(invoices, firms)["company_right"].tolist() == [f"{firm} Ltd" for firm in invoices["company"]]
    assert evodedup.join(invoices, firms, link="one-to-one")["company_right"].isna().sum() == 1


def test_the_start_of_a_wide_table_prints_in_one_screen():
    frames = as_frames(
        tables.survey_columns(Random(0), 30, 8), ["first,last,dob,email,tel,address,city," + ",".join(PLACES[:10])]
    )
    lines = evodedup.run(*without_entity(frames)).model.describe().split("\n")
    assert len(lines) <= 35
    assert "    - 7 if first clearly differs" in lines


def test_two_given_names_differ_where_both_rows_lack_the_family_name():
    rows = [(*name.split(), f"020 7946 0{n:03}", f"{n + 3} {PLACES[n]} Road") for n, name in enumerate(PEOPLE[:12])]
    rows += [(given, "", "020 7946 0999", "1 Mill Lane") for given in ("Harriet", "Oscar")]
    frame = pd.DataFrame(rows, columns=["First name", "Last name", "Phone", "Street"])
    assert entities(frame.assign(Email=[*map(email, PEOPLE[:12]), *["home@example.org"] * 2])) == len(rows)


def test_a_key_of_something_else_is_not_passed_over():
    rng = Random(0)
    rows = [(f"2024-05-{n % 28 + 1:02}", n % 6 + 1, f"{rng.uniform(20, 90):.2f}") for n in range(60)]
    rows.append((rows[0][0], 4, rows[0][2]))
    assert entities(pd.DataFrame(rows, columns=["date", "plot_id", "amount"])) == len(rows)


@pytest.mark.parametrize("levels", [(2, 3, 4), (5, 4, 6), (2, 2, 40)])
def test_among_combinations_of_common_values_a_blank_is_no_agreement(levels):
    rows = list(product(*(range(11, 11 + count) for count in levels), ["7", "8", ""]))
    table = pd.DataFrame(rows, columns=["arm", "wave", "site", "outcome"]).astype(str)
    assert evodedup.dedupe(table)["cluster_id"].is_unique


def survey(seed, size):
    rng = Random(seed)
    rows = [[rng.choice("ABCDEFG"[:levels]) for levels in (2, 3, 7, 4, 5)] for _ in range(size)]
    return pd.DataFrame(rows, columns=["arm", "wave", "site", "outcome", "grade"])


@pytest.mark.parametrize("seed", range(3))
def test_numbered_respondents_who_answer_alike_stay_apart(seed):
    table = survey(seed, 300)
    assert entities(table) == len(table.drop_duplicates()) < len(table)
    assert entities(table.assign(respondent=[str(n + 1) for n in range(len(table))])) == len(table)


def test_a_row_without_its_one_distinctive_value_matches_no_other():
    table = survey(0, 300).assign(income=[str(20_000 + 37 * n) for n in range(300)])
    blanked = table[:60].assign(income="").drop_duplicates()
    assert entities(pd.concat([table, blanked])) == len(table) + len(blanked)
