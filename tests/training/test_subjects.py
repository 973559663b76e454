"""Which differences make two rows two things, in tables that show it only by how they repeat themselves."""

from itertools import product

import pandas as pd
import pytest

import evodedup

from .everyday_tables import MEN, PLACES, SURNAMES, TOWNS, TRADES, WOMEN

PEOPLE = [f"{given} {family}" for given, family in zip(WOMEN + MEN, SURNAMES, strict=False)]
FIRMS = [f"{place} {trade}" for place, trade in zip(PLACES, TRADES * 3, strict=False)]


def entities(*tables, **options):
    return evodedup.dedupe(*tables, **options)["cluster_id"].nunique()


def email(person):
    return f"{person.lower().replace(' ', '.')}@example.org"


def test_a_form_that_is_sent_again_and_typed_anew_is_a_duplicate():
    rows = [(f"2024-05-{n % 28 + 1:02} 09:{n:02}", person, email(person)) for n, person in enumerate(PEOPLE)]
    again = [(f"2024-06-{n + 1:02} 17:30", person.upper(), mail) for n, (_, person, mail) in enumerate(rows[:8])]
    assert entities(pd.DataFrame(rows + again, columns=["Timestamp", "Name", "Email"])) == len(rows)


def test_visits_whose_name_is_copied_stay_apart():
    rows = [(f"2024-05-{n % 28 + 1:02} 09:{n:02}", person, email(person)) for n, person in enumerate(PEOPLE)]
    again = [(f"2024-06-{n + 1:02} 17:30", person, mail) for n, (_, person, mail) in enumerate(rows[:8])]
    assert entities(pd.DataFrame(rows + again, columns=["Timestamp", "Name", "Email"])) == len(rows) + 8


def test_the_pets_of_a_retyped_owner_stay_apart():
    owners = PEOPLE[:30] + [person.upper() for person in PEOPLE[:10]]
    frame = pd.DataFrame({"Pet": (PLACES * 2)[3:33] + PLACES[20:], "Owner": owners})
    assert entities(frame) == len(frame)


def test_order_lines_of_a_few_products_stay_apart():
    goods = ["Paper Filters", "House Espresso", "Milk Jug", "Hand Grinder"]
    rows = [(person, email(person), good, "24.00") for person, good in product(PEOPLE[:20], goods)]
    assert entities(pd.DataFrame(rows, columns=["Billing Name", "Email", "Product", "Price"])) == len(rows)


def test_colleagues_with_one_job_title_stay_apart():
    rows = [(person, "Account Executive", FIRMS[n % 3], email(person)) for n, person in enumerate(PEOPLE)]
    assert entities(pd.DataFrame(rows, columns=["Worker", "Business Title", "Company", "Email"])) == len(rows)


def test_like_values_from_a_short_list_are_no_typing_errors():
    rows = [(probe, f"2025-06-11 0{hour}:00", "54.1") for probe, hour in product(["INV-A", "INV-B"], range(3))]
    assert entities(pd.DataFrame(rows, columns=["Probe", "Time", "Humidity"])) == 6


@pytest.mark.parametrize(
    "titles",
    [
        ("The Midnight Promise", "The Midnight Promise (Live)"),
        ("Bump the router from 4.2.0 to 4.3.0", "Bump the router from 4.3.0 to 4.4.0"),
        ("Northwestern Journal Index", "Northeastern Journal Index"),
        tuple(f"Effects of early grazing on the soil fungi of upland meadows in wet years, part {n}" for n in (1, 2)),
    ],
)
def test_versions_stay_apart(titles):
    others = [f"{firm} revisited" for firm in FIRMS[:6]]
    assert entities(pd.DataFrame({"title": [*titles, *others], "author": [PEOPLE[0], *PEOPLE[:7]]})) == 8


def test_an_equal_barcode_links_titles_that_are_worded_differently():
    codes = [f"50750690{7919 * n % 10**5:05}" for n in range(1, 21)]
    left = pd.DataFrame({"Product": [f"{place} Pen 12 Pack" for place in PLACES[:20]], "Barcode": codes})
    right = pd.DataFrame({"ITEM": [f"{place} BIRO PK12" for place in PLACES[:20]], "EAN": codes})
    assert entities(left, right) == 20


def test_a_bank_may_book_a_payment_some_days_later():
    def payments(delay):
        rows = [(f"2025-03-{n % 20 + 1 + delay:02}", firm, f"{137 * n + 20}.45") for n, firm in enumerate(FIRMS)]
        return pd.DataFrame(rows, columns=["Date", "Payee", "Amount"])

    assert entities(payments(0), payments(2)) == len(FIRMS)
    assert entities(payments(0), payments(0).assign(Date="2025-04-25")) == 2 * len(FIRMS)


def test_two_diaries_of_the_same_films_are_linked_whatever_their_dates():
    def diary(month):
        return pd.DataFrame({"Title": FIRMS, "Date": [f"2024-{month:02}-{n % 28 + 1:02}" for n in range(len(FIRMS))]})

    assert entities(diary(2), diary(9)) == len(FIRMS)


def test_a_bare_year_of_birth_does_not_contradict_a_date_in_it():
    rows = [(person, f"{1820 + n}-04-{n % 28 + 1:02}", PLACES[n % 30]) for n, person in enumerate(PEOPLE)]
    again = [(person, born[:4], place) for person, born, place in rows[:8]]
    assert entities(pd.DataFrame(rows + again, columns=["Full name", "Birth date", "Birthplace"])) == len(rows)


def test_a_list_of_firms_that_names_few_contacts_is_one_of_firms():
    rows = [(f"{firm} Ltd", f"{n + 3} {SURNAMES[n]} Road", PEOPLE[n] * (n % 2)) for n, firm in enumerate(FIRMS[:20])]
    again = [(firm.upper().replace("LTD", "Limited"), street, "") for firm, street, _ in rows[:6]]
    assert entities(pd.DataFrame(rows + again, columns=["Company", "Address", "Contact name"])) == len(rows)


def test_a_firm_of_the_same_name_in_another_town_is_a_branch_unless_its_phone_agrees():
    rows = [(firm, TOWNS[n % 5], f"020 7946 0{n:03}") for n, firm in enumerate(FIRMS[:20])]
    again = [(f"{firm} Ltd", town, "") for firm, town, _ in rows[8:]]
    for phone, expected in (("", len(rows) + 1), (rows[0][2], len(rows))):
        frame = pd.DataFrame([*rows, *again, (FIRMS[0], TOWNS[6], phone)], columns=["Company", "Town", "Phone"])
        assert entities(frame) == expected


def test_the_name_of_a_chain_is_no_filler():
    streets = [f"{n + 3} {name} Road" for n, name in enumerate(SURNAMES[:25])]
    shops = [f"{name} {trade}" for name, trade in product(SURNAMES[30:], TRADES[:2])]
    rows = [(shop, streets[n] if n < 25 else f"{n} High Street") for n, shop in enumerate(shops)]
    frame = pd.DataFrame(rows + [("Sandwich King", street) for street in streets], columns=["Business", "Address"])
    assert entities(frame) == len(frame)


def test_the_patients_of_one_client_stay_apart():
    pets = ["Bella", "Max", "Luna", "Coco", "Milo", "Daisy"]
    rows = [(pets[(n + k) % 6], "F", person, f"020 7946 0{n:03}") for n, person in enumerate(PEOPLE) for k in (0, 1)]
    assert entities(pd.DataFrame(rows, columns=["Patient Name", "Sex", "Client", "Phone"])) == len(rows)


def test_an_invoice_that_is_booked_twice_stays_open_until_its_booking_is_ignored():
    rows = [(f"AP{7919 * n}", FIRMS[n % 9], f"INV-{500 + n}", f"2024-03-{n + 1:02}", f"{n}9.50") for n in range(25)]
    again = [(f"AP{13 + n}", firm, number[4:], *rest) for n, (_, firm, number, *rest) in enumerate(rows[:4])]
    frame = pd.DataFrame(rows + again, columns=["Voucher", "Vendor", "Invoice No", "Invoice Date", "Amount"])
    frame["Posted On"] = [f"2024-04-{n + 1:02}" for n in frame.index]
    assert entities(frame) == len(frame)  # they may be instalments
    assert entities(frame, ignore=["Voucher", "Posted On"]) == len(rows)


def test_a_donor_s_last_gift_does_not_make_the_row_a_gift():
    rows = [(person, email(person), f"2023-05-{n % 28 + 1:02}") for n, person in enumerate(PEOPLE)]
    again = [(person, mail, "2024-11-30") for person, mail, _ in rows[:5]]
    assert entities(pd.DataFrame(rows + again, columns=["Name", "Email", "Last Gift Date"])) == len(rows)


def test_an_advertisement_is_posted_again_within_a_week_only_where_the_table_shows_it():
    rows = [(firm, f"{TRADES[n % 7]} Manager", f"2024-05-{n + 1:02}") for n, firm in enumerate(FIRMS[:20])]
    again = [(firm.upper(), title, f"2024-05-{n + 3:02}") for n, (firm, title, _) in enumerate(rows[:5])]
    columns = ["company", "job_title", "date_posted"]
    assert entities(pd.DataFrame(rows + again, columns=columns)) == len(rows)
    assert entities(pd.DataFrame([*rows, *again, (*rows[9][:2], "2024-09-03")], columns=columns)) == len(rows) + 1
    assert entities(pd.DataFrame([*rows, (*rows[0][:2], "2024-05-03")], columns=columns)) == len(rows) + 1


def test_cars_of_one_model_differ_in_their_mileage():
    rows = [(f"Ford Focus Estate with {SURNAMES[n % 4]} sound and tow bar", f"{9 + 7 * n},400 km") for n in range(12)]
    again = [(rows[5][0], "44,450 km")]
    assert entities(pd.DataFrame(rows + again, columns=["Title", "Mileage"])) == len(rows)
