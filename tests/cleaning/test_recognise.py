"""Telling what a column means."""

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodedup.cleaning.profile import profile
from evodedup.cleaning.recognise import recognise
from evodedup.knowledge import meanings

GIVEN = ["Ann", "John", "Mary", "Robert", "Susan", "Michael", "Linda", "David", "Karen", "James"]
FAMILY = ["Smith", "Jones", "Okafor", "Nguyen", "Garcia", "Weber", "Dubois", "Rossi", "Kowalski", "Tanaka"]
VALUES = {
    "given name": GIVEN,
    "family name": FAMILY,
    "full name": [f"{first} {last}" for first, last in zip(GIVEN, FAMILY, strict=True)],
    "birth date": [f"{1940 + 6 * n}-03-2{n}" for n in range(10)],
    "sex": list("mfmfmfmfmf"),
    "organisation": [f"{name} Trading Ltd" for name in FAMILY],
    "phone": [f"020 7946 0{n}18" for n in range(10)],
    "email": [f"{name}@x.org" for name in GIVEN],
    "street address": [f"{7 * n + 1} {name} Street" for n, name in enumerate(FAMILY)],
    "postcode": [str(10115 + 977 * n) for n in range(10)],
    "place": ["Leeds", "York", "Bath", "Ulm", "Lyon", "Nice", "Vigo", "Bonn", "Hull", "Metz"],
    "identifier": [f"10.1000/a{13 * n}" for n in range(10)],
    "title": [f"The {name} affair revisited" for name in FAMILY],
    "amount": [f"{37 * n}.50" for n in range(10)],
    "event time": [f"2024-01-15 08:1{n}" for n in range(10)],
    "bookkeeping": [f"2024-01-1{n}" for n in range(10)],
}
# English, German, French and Spanish, and then abbreviated or run together.
HEADERS = {
    "given name": "Given Name|Vorname|Prénom|Nombre de pila|f_name|FIRSTNAME|custfirstname",
    "family name": "Surname|Nachname|Nom de famille|Primer apellido|LNAME|lst_nm|customerlastname",
    "full name": "First and last name|Vor- und Nachname|Nom et prénom|Nombre y apellidos|Last, First|fullname",
    "birth date": "date_of_birth|Geb.-Datum|Date de naissance|Fecha de nacimiento|D.O.B.|dateofbirth",
    "sex": "Gender|Geschlecht|Sexe|Sexo",
    "organisation": "Company|Firma|Société|Razón social|co_name|orgname",
    "phone": "Contact number|Telefonnummer|Téléphone|Móvil|Tel.|homephone|company phone",
    "email": "E-Mail|E-Mail-Adresse|Courriel|Correo electrónico|EmailAddr",
    "street address": "Address|Straße|Adresse|Dirección|addr1|streetaddress",
    "postcode": "Post Code|PLZ|Code postal|Código postal|C.P.|zipcd|billingzip",
    "place": "City|Wohnort|Ville|Población|billingcity|hometown",
    "identifier": "Invoice No|Rechnungs-Nr.|N° de facture|Número de factura|inv_no|orderref",
    "title": "Title|Titel|Titre|Título",
    "amount": "invoice total|Betrag|Montant|Importe|amt|Rechnungsbetrag",
    "event time": "Time|Zeitpunkt|Horodatage|Fecha|tapTime|timestamp",
    "bookkeeping": "created_at|Erstellt am|Date de création|Fecha de alta|lastupdated|LastModifiedDate",
}


def recognised(table, **stated):
    profiles = [profile(header, pa.array(cells)) for header, cells in table.items()]
    return [meaning.name for meaning in recognise(profiles, stated).values()]


def beside_a_title(header, cells):
    return recognised({header: cells, "main title": VALUES["title"]})[0]


@pytest.mark.parametrize("meaning", HEADERS)
def test_headers_in_four_languages(meaning):
    headers = HEADERS[meaning].split("|")
    assert {header: beside_a_title(header, VALUES[meaning]) for header in headers} == dict.fromkeys(headers, meaning)


# Italian, Portuguese, Dutch, Polish, Russian, Japanese and Chinese.
FURTHER_HEADERS = {
    "family name": "Cognome|Apelido|Achternaam|Nazwisko|Фамилия|姓|姓氏",
    "full name": "Nome e cognome|Nome completo|Volledige naam|Imię i nazwisko|Ф.И.О.|氏名（漢字）|客户姓名",
    "birth date": "Data di nascita|Data de nascimento|Geboortedatum|Data urodzenia|Дата рождения|生年月日|出生日期",
    "organisation": "Ragione sociale|Razão social|Bedrijfsnaam|Nazwa firmy|Название компании|会社名|公司名称",
    "phone": "Cellulare|Telemóvel|Telefoonnummer|Numer telefonu|Номер телефона|電話番号|手机号码",
    "street address": "Via|Rua|Straatnaam|Ulica|Адрес|住所|收货地址",
    "postcode": "CAP|CEP|Postcode|Kod pocztowy|Почтовый индекс|郵便番号|邮编",
    "place": "Località|Cidade|Plaats|Miejscowość|Город|市区町村|城市",
    "amount": "Importo|Montante|Bedrag|Kwota|Сумма|金額|金额",
    "bookkeeping": "Data creazione|Criado em|Aangemaakt|Data utworzenia|Дата создания|登録日|创建时间",
}


@pytest.mark.parametrize("meaning", FURTHER_HEADERS)
def test_headers_in_seven_more_languages(meaning):
    headers = FURTHER_HEADERS[meaning].split("|")
    assert {header: beside_a_title(header, VALUES[meaning]) for header in headers} == dict.fromkeys(headers, meaning)


@pytest.mark.parametrize("header", ["Name", "Nazwa", "名前", "x"])
def test_a_name_beside_an_email_address_is_a_persons(header):
    names = [f"{first}ko {last}" for first, last in zip(FAMILY, FAMILY[::-1], strict=True)]
    assert recognised({header: names, "y": VALUES["email"]}) == ["full name", "email"]
    assert recognised({header: VALUES["organisation"], "y": VALUES["email"]}) == ["organisation", "email"]


@pytest.mark.parametrize("header", ["created", "source", "status", "registration", "platform", "origen", "by", "notes"])
def test_no_column_is_bookkeeping_by_its_header_alone(header):
    varied = [f"{first} of {last}" for first in VALUES["place"] for last in FAMILY]
    assert recognised({header: varied, "email": VALUES["email"] * 10})[0] != "bookkeeping"
    assert recognised({header: VALUES["place"], "total": VALUES["amount"]})[0] != "bookkeeping"
    assert recognised({header: ["web", "shop"] * 5, "email": VALUES["email"]})[0] == "bookkeeping"


def test_coordinates_without_a_header_come_in_twos():
    north, east, score = ([f"{start + n * 0.0731:.4f}" for n in range(10)] for start in (48, 2, 0.1))
    assert recognised({"a": north, "b": east, "score": score}) == ["coordinate", "coordinate", "unknown"]
    assert recognised({"a": north, "title": VALUES["title"], "b": east}) == ["unknown", "title", "unknown"]


def test_a_book_title_is_a_venue_only_beside_another_title():
    assert recognised({"Book-Title": VALUES["title"]}) == ["title"]
    assert recognised({"booktitle": VALUES["title"], "title": VALUES["title"]}) == ["venue", "title"]


def test_values_decide_where_headers_say_nothing():
    shown = ["birth date", "sex", "organisation", "phone", "email", "street address", "identifier", "full name"]
    for names in (shown, ["given name", "family name"]):
        assert recognised({f"col{n}": VALUES[name] for n, name in enumerate(names)}) == names
    assert recognised({"a": VALUES["postcode"], "b": VALUES["place"]}) == ["unknown", "unknown"]


@pytest.mark.parametrize("headers", [("Nom", "Prénom"), ("Name", "Vorname"), ("Apellido", "Nombre")])
def test_a_plain_name_is_the_part_that_the_other_column_is_not(headers):
    assert recognised(dict(zip(headers, (FAMILY, GIVEN), strict=True))) == ["family name", "given name"]


@pytest.mark.parametrize(
    ("header", "cells", "meaning"),
    [
        ("email", ["yes", "no"] * 5, "unknown"),
        ("is company", ["True", "False"] * 15, "unknown"),
        ("vendor approved", ["0", "1"] * 15, "unknown"),
        ("has surname", ["ja", "nein"] * 15, "unknown"),
        ("title checked", ["Y", "N"] * 15, "unknown"),
        ("capacity", VALUES["place"], "variant"),
        ("title", ["Mr", "Mrs", "Dr", "Ms"] * 3, "name affix"),
        ("father first name", GIVEN, "unknown"),
        ("owner name", VALUES["full name"], "bookkeeping"),
        ("registration", [f"WK2{n} VAW" for n in range(10)], "identifier"),
        ("platform", ["Switch", "Xbox"] * 5, "unknown"),
        ("foot", ["left", "right", "both"] * 5, "unknown"),
        ("customer id", [f"{name}{n}@x.org" for n, name in enumerate(GIVEN)], "email"),
        ("n", [str(n) for n in range(1, 11)], "record key"),
        ("Date of birth", VALUES["postcode"], "birth date"),  # a spreadsheet's day numbers
        ("birth postcode", VALUES["postcode"], "postcode"),
    ],
)
def test_header_and_values_must_agree(header, cells, meaning):
    assert beside_a_title(header, cells) == meaning


def test_a_stated_meaning_wins():
    assert recognised({"city": VALUES["place"]}, city=meanings.MEANINGS["family name"]) == ["family name"]


@given(st.sampled_from(sorted(VALUES)), st.text(max_size=12), st.randoms())
def test_the_order_of_the_rows_changes_no_meaning(meaning, header, rng):
    cells = VALUES[meaning]
    assert recognised({header: rng.sample(cells, len(cells))}) == recognised({header: cells})


def test_dates_in_a_doubtful_order_are_recognised_by_their_years():
    dates = [f"0{1 + n % 9}/0{9 - n % 8}/{1940 + 6 * n}" for n in range(10)]
    assert beside_a_title("column 3", dates) == "birth date"


@pytest.mark.parametrize("header", ["Legal Name", "hotelname", "Staff name", "TeamName"])
def test_the_end_of_one_word_and_the_next_are_no_term(header):
    assert recognised({header: VALUES["organisation"]}) == ["organisation"]


def test_phones_overrule_a_vague_header():
    phones = [f"(404) 688-58{n}5" if n % 2 else f"40468858{n}5" for n in range(10)]
    assert recognised({"Number": phones}) == ["phone"]


def test_an_amount_paid_is_no_time():
    assert beside_a_title("Total Paid", [f"{n}.00" for n in range(11, 41, 3)]) == "amount"


def test_an_owner_is_bookkeeping_only_if_there_are_few():
    owners = [f"{first} {last}" for first in GIVEN for last in FAMILY]
    assert recognised({"Owner": owners[:3] * 33, "Email": VALUES["email"] * 10})[0] == "bookkeeping"
    assert recognised({"Owner": owners, "Email": VALUES["email"] * 10})[0] == "unknown"


def test_a_few_names_beside_many_are_other_people():
    many = [f"{first} {last}" for first in GIVEN for last in FAMILY]
    assert recognised({"Candidate": many, "Recruiter": VALUES["full name"][:4] * 25}) == ["full name", "unknown"]


def test_an_author_beside_an_email_is_the_rows_person_unless_the_table_holds_works():
    table = {"author name": VALUES["full name"], "email": VALUES["email"]}
    assert recognised(table)[0] == "full name"
    assert recognised(table | {"title": VALUES["title"]})[0] == "authors"
