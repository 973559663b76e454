"""Seeded generators of tables that people bring, in which anyone can tell the duplicates from the rows alone.

Each generator takes a random source, the number of distinct things and the number of duplicates to add.
"""

# Word lists read better as text than as one word a line.
# ruff: noqa: SIM905

from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from itertools import count, islice, product
from random import Random
from typing import NamedTuple

WOMEN = """Abigail Beatrice Carmen Deborah Elizabeth Fatima Gwen Harriet Ingrid Jennifer Katherine Lucy Margaret Naomi
Olivia Priya Rebecca Susan Tamsin Ursula Victoria Wendy Yasmin Zoe Bronwen Chloe Daphne Esther Freya Imogen""".split()
MEN = """Andrew Benjamin Charles Dmitri Edward Felix Gareth Hassan Isaac Joseph Kwame Lionel Michael Nicholas Oscar
Patrick Quentin Robert Samuel Thomas Umar Vincent William Xavier Yusuf Zachary Bruno Callum Duncan Hugh""".split()
NICKNAMES = {"Abigail": "Abby", "Deborah": "Debbie", "Elizabeth": "Liz", "Jennifer": "Jenny", "Katherine": "Kate"}
NICKNAMES |= {"Andrew": "Andy", "Benjamin": "Ben", "Michael": "Mike", "Robert": "Bob", "William": "Bill"}
SURNAMES = """Abbott Acheson Baptiste Barlow Bellamy Brennan Calloway Castillo Chaudhry Cosgrove Dalton Delgado Drummond
Eastwood Ellison Fairbanks Fitzroy Forsyth Gallagher Goldberg Granger Hadley Hargreaves Holloway Ibrahim Ingram Jarvis
Jefferson Kapoor Kendrick Kowalski Lambert Lindqvist Lockhart Maddox Mercer Montague Nakamura Neville Nguyen Okafor
Osborne Pacheco Pemberton Prescott Quigley Radcliffe Rahman Rossi Salazar Sheridan Sinclair Tanaka Thackeray Townsend
Underwood Valdez Vickers Wainwright Whitaker Winslow Yardley Yilmaz Zielinski Ashworth Blackburn Crawford Donovan
Everett Fletcher Gilmore Hutchins Kirkland Lawson Mahoney Norwood Oakley Petrov Redmond Stanton Tremblay""".split()
TOWNS = "Leeds Bristol Norwich Exeter Durham Cardiff Dundee Oxford Preston Swindon Carlisle Lincoln".split()
PLACES = """Alder Beacon Cedar Dover Elm Ferry Granite Harbour Juniper Kestrel Linden Meadow Nursery Orchard Poplar
Quarry Rowan Station Thistle Union Valley Willow Abbey Bridge Chapel Forge Garden Market Priory Windmill""".split()
STREET_TYPES = {"Street": "St", "Road": "Rd", "Avenue": "Ave", "Lane": "Ln", "Drive": "Dr"}
TRADES = "Logistics Foods Engineering Textiles Software Printing Plastics Roofing Dental Travel Energy Timber".split()
LEGAL_FORMS = {"Ltd": "Limited", "Inc.": "Incorporated", "LLC": "L.L.C.", "Corp.": "Corporation", "PLC": "P.L.C."}
MAIL_HOSTS = ["example.com", "example.org", "example.net", "mail.example"]
DRUGS = "amoxicillin warfarin lisinopril omeprazole sertraline salbutamol gabapentin furosemide".split()
COUNTRIES = """Niger,Nigeria,Austria,Australia,Iran,Iraq,Mali,Malta,Malawi,Gambia,Zambia,Sudan,South Sudan,Slovenia,\
Slovakia,Iceland,Ireland,Guinea,Papua New Guinea,Dominica,Dominican Republic,Samoa,American Samoa,North Korea,\
South Korea,Saint Lucia,Saint Kitts and Nevis,Trinidad and Tobago,Bosnia and Herzegovina,Côte d'Ivoire,France,Spain,\
Portugal,Peru,Chile,China,India,Indonesia,Japan,Kenya,Ghana,Egypt,Norway,Sweden,Finland,Poland,Canada,Mexico,Brazil,\
Uruguay,Paraguay,Latvia,Lithuania,Estonia,Nepal,Thailand,Morocco,Monaco,Mauritius,Mauritania,New Zealand""".split(",")
FIRMS = [
    ("General Electric Company", "General Electric", "General Electric Co."),
    ("General Motors Company", "General Motors Co", "GENERAL MOTORS"),
    ("Hewlett-Packard Company", "Hewlett Packard", "Hewlett-Packard Co."),
    ("United Parcel Service Inc.", "UPS", "United Parcel Service"),
    ("Procter & Gamble Co.", "Procter and Gamble", "The Procter & Gamble Company"),
    ("Siemens AG", "Siemens", "SIEMENS A.G."),
    ("Nestlé S.A.", "Nestle SA", "Nestle"),
    ("Unilever PLC", "Unilever", "Unilever P.L.C."),
    ("Toyota Motor Corporation", "Toyota Motor Corp.", "Toyota Motor"),
    ("Honda Motor Co., Ltd.", "Honda Motor", "Honda Motor Company"),
    ("American Airlines Inc.", "American Airlines", "AMERICAN AIRLINES INC"),
    ("American Express Company", "American Express", "American Express Co"),
    ("Deutsche Bank AG", "Deutsche Bank", "DEUTSCHE BANK A.G."),
    ("Deutsche Telekom AG", "Deutsche Telekom", "DEUTSCHE TELEKOM AG"),
    ("Oracle Corporation", "Oracle Corp", "Oracle"),
    ("Cisco Systems, Inc.", "Cisco Systems", "Cisco Systems Incorporated"),
    ("Caterpillar Inc.", "Caterpillar", "Caterpillar Incorporated"),
    ("Pfizer Inc.", "Pfizer", "PFIZER, INC"),
    ("FedEx Corporation", "FedEx Corp.", "Fedex"),
    ("Johnson & Johnson", "Johnson and Johnson", "JOHNSON & JOHNSON INC"),
]
GROCERIES = {
    "Tea": (["Green", "Peppermint", "Earl Grey"], ["50g", "125g", "250g"]),
    "Soup": (["Tomato", "Lentil", "Mushroom"], ["300g", "600g"]),
    "Lemonade": (["Cloudy", "Pink", "Diet"], ["330ml", "1L", "2L"]),
    "Rice": (["Basmati", "Jasmine", "Brown"], ["500g", "1kg", "5kg"]),
}

Row = dict[str, str]
Labelled = list[tuple[int, Row]]
Retype = Callable[[Row], Row]


class Case(NamedTuple):
    """One table or two, each row beside the number of the entity that it describes."""

    left: Labelled
    right: Labelled | None = None


def one_table(rng: Random, rows: list[Row], copies: int, retype: Retype = dict) -> Case:
    labelled = list(enumerate(rows))
    labelled += [(entity, retype(row)) for entity, row in rng.sample(labelled, copies)]
    rng.shuffle(labelled)
    return Case(labelled)


def two_tables(rng: Random, rows: list[Row], copies: int, restyle: Retype) -> Case:
    """`copies` of the rows are in both tables, and the others in one. The right table has a style of its own."""
    labelled = rng.sample(list(enumerate(rows)), len(rows))
    shared, single = labelled[:copies], labelled[copies:]
    left = shared + single[::2]
    right = [(entity, restyle(row)) for entity, row in shared + single[1::2]]
    return Case(rng.sample(left, len(left)), rng.sample(right, len(right)))


def distinct(size: int, draw: Callable[[], tuple]) -> list[tuple]:
    found: dict[tuple, None] = {}
    while len(found) < size:
        found[draw()] = None
    return list(found)


def typo(rng: Random, text: str) -> str:
    """Drop, double or transpose a letter inside a word. Short words stay, as a slip would make them other words."""
    places = [at for at in range(2, len(text) - 2) if text[at - 2 : at + 3].isalpha()]
    if not places:
        return text
    at = rng.choice(places)
    return text[:at] + rng.choice([text[at + 1], text[at] * 2 + text[at + 1], text[at + 1] + text[at]]) + text[at + 2 :]


def abbreviate(street: str) -> str:
    for word, short in STREET_TYPES.items():
        street = street.replace(word, short)
    return street


def day(rng: Random, first_year: int, last_year: int) -> date:
    return date(rng.randint(first_year, last_year), 1, 1) + timedelta(rng.randrange(365))


def moment(rng: Random, days: int = 900) -> str:
    return str(datetime(2023, 5, 1) + timedelta(seconds=rng.randrange(days * 86400)))


def street(rng: Random) -> str:
    return f"{rng.randint(1, 240)} {rng.choice(PLACES)} {rng.choice(list(STREET_TYPES))}"


def postcode(rng: Random) -> str:
    letters = "".join(rng.choices("BDEHLNPRSTW", k=4))
    return f"{letters[:2]}{rng.randint(1, 29)} {rng.randint(1, 9)}{letters[2:]}"


def home(rng: Random) -> Row:
    return {"street": street(rng), "town": rng.choice(TOWNS), "postcode": postcode(rng)}


def people(rng: Random, size: int, households: float = 0.0) -> list[Row]:
    """People with distinct names. A share of them live with the person before, and have that family name."""
    rows: list[Row] = []
    names = set()
    while len(rows) < size:
        sex = rng.choice("FM")
        first = rng.choice(WOMEN if sex == "F" else MEN)
        family = {"last": rng.choice(SURNAMES), **home(rng)}
        if rows and rng.random() < households:
            family = {key: rows[-1][key] for key in family}
        if (first, family["last"]) in names:
            continue
        names.add((first, family["last"]))
        mailbox = rng.choice([f"{first}.{family['last']}", f"{first[0]}{family['last']}{rng.randint(1, 999)}"])
        email = f"{mailbox.lower()}@{rng.choice(MAIL_HOSTS)}"
        phone = f"07{rng.randint(100, 999)} {rng.randint(100000, 999999)}"
        born = str(day(rng, 1945, 2004))
        rows.append({"first": first, **family, "sex": sex, "born": born, "email": email, "phone": phone})
    return rows


def retyped(rng: Random, row: Row) -> Row:
    """The same person entered again, with two of the changes that retyping brings."""
    changes: list[tuple[str, Callable[[str], str]]] = [
        ("first", lambda first: NICKNAMES.get(first, first)),
        ("last", lambda last: typo(rng, last)),
        ("last", str.upper),
        ("street", abbreviate),
        ("phone", lambda phone: phone.replace(" ", "")),
        ("email", lambda email: rng.choice(["", email.capitalize()])),
    ]
    possible = [(column, change) for column, change in changes if column in row]
    return row | {column: change(row[column]) for column, change in rng.sample(possible, 2)}


def keep(rows: list[Row], columns: str) -> list[Row]:
    return [{column: row[column] for column in columns.split()} for row in rows]


def bookkeeping(rng: Random) -> Row:
    owner = rng.choice(["Dana Pike", "Omar Voss", "Lena Marsh"])
    return {"entered": moment(rng), "owner": owner, "source": rng.choice(["Fair", "Website", "Referral", "Advert"])}


def contacts(rng: Random, size: int, copies: int) -> Case:
    rows = keep(people(rng, size, households=0.15), "first last email phone street town postcode")
    rows = [row | bookkeeping(rng) for row in rows]
    return one_table(rng, rows, copies, lambda row: retyped(rng, row) | bookkeeping(rng))


def contacts_entered_twice(rng: Random, size: int, copies: int) -> Case:
    rows = [row | bookkeeping(rng) for row in keep(people(rng, size), "first last email phone street town postcode")]
    return one_table(rng, rows, copies, lambda row: row | bookkeeping(rng))


def contacts_two_exports(rng: Random, size: int, copies: int) -> Case:
    rows = contacts(rng, size, copies).left
    half = len(rows) // 2
    columns = "name email phone street town postcode entered owner source".split()
    right = [(entity, row | {"name": f"{row['first']} {row['last']}"}) for entity, row in rows[half:]]
    return Case(rows[:half], [(entity, {column: row[column] for column in columns}) for entity, row in right])


def people_who_moved(rng: Random, size: int, copies: int) -> Case:
    rows = keep(people(rng, size), "last first street town postcode phone born")
    return two_tables(rng, rows, copies, lambda row: row | home(rng) if rng.random() < 0.3 else row)


def phone_country_code(rng: Random, size: int, copies: int) -> Case:
    rows = [row | {"phone": "+44 " + row["phone"][1:]} for row in keep(people(rng, size), "first last phone email")]
    return one_table(
        rng, rows, copies, lambda row: row | {"phone": "0" + row["phone"][4:].replace(" ", ""), "email": ""}
    )


def survey_columns(rng: Random, size: int, copies: int) -> Case:
    def answers() -> Row:
        return {f"answer{number}": str(rng.randint(1, 5)) for number in range(10)}

    rows = [row | answers() for row in keep(people(rng, size), "first last born email phone street town")]
    return one_table(rng, rows, copies, lambda row: retyped(rng, row) | answers())


def swapped_names(rng: Random, size: int, copies: int) -> Case:
    def swap(row: Row) -> Row:
        return row | {"first": row["last"], "last": row["first"], "email": rng.choice([row["email"], ""])}

    employers = [f"{rng.choice(SURNAMES)} {rng.choice(TRADES)}" for _ in range(size // 3)]
    rows = [row | {"employer": rng.choice(employers)} for row in keep(people(rng, size), "first last email town")]
    return one_table(rng, rows, copies, swap)


def twins(rng: Random, size: int, copies: int) -> Case:
    rows = keep(people(rng, size - size // 10), "first last sex born street postcode")
    rows = [row | {"born": str(day(rng, 2013, 2019))} for row in rows]
    for row in rng.sample(rows, size // 10):
        sex = rng.choice("FM")
        names = [name for name in (WOMEN if sex == "F" else MEN) if name[0] != row["first"][0]]
        rows.append(row | {"first": rng.choice(names), "sex": sex})
    return one_table(rng, rows, copies, lambda row: retyped(rng, row))


def customers(rng: Random, size: int, copies: int) -> Case:
    rows = keep(people(rng, size), "first last born email phone street town postcode")
    return one_table(rng, rows, copies, lambda row: retyped(rng, row))


def redacted(rng: Random, size: int, copies: int) -> Case:
    """Customers, of whom a third of those without a duplicate have had their details erased."""
    rows = customers(rng, size, copies).left
    entities = [entity for entity, _ in rows]
    erased = dict.fromkeys(["first", "last", "email", "street"], "[removed]") | {"born": "", "phone": ""}
    chosen = {entity for entity in entities if entity % 3 == 0 and entities.count(entity) == 1}
    return Case([(entity, row | erased if entity in chosen else row) for entity, row in rows])


def company_suffixes(rng: Random, size: int, copies: int) -> Case:
    def restyle(row: Row) -> Row:
        name, form = row["company"].rsplit(" ", 1)
        spellings = [name, f"{name} {LEGAL_FORMS[form]}", f"{typo(rng, name)} {form}", f"{name}, {form}".upper()]
        return {"company": rng.choice(spellings)}

    names = distinct(size, lambda: (rng.choice(SURNAMES), rng.choice(TRADES)))
    rows = [{"company": f"{name} {trade} {rng.choice(list(LEGAL_FORMS))}"} for name, trade in names]
    return two_tables(rng, rows, copies, restyle)


def suppliers(rng: Random, size: int, copies: int) -> Case:
    firms = list(enumerate(rng.sample(FIRMS, size)))
    variants = rng.sample([(entity, name) for entity, names in firms for name in names[1:]], copies)
    rows = [(entity, {"company": name}) for entity, name in [(entity, names[0]) for entity, names in firms] + variants]
    return Case(rng.sample(rows, len(rows)))


def country_names(rng: Random, size: int, copies: int) -> Case:
    def restyle(row: Row) -> Row:
        return {"country": row["country"].replace("Saint", "St.").replace(" and ", " & ").replace("ô", "o").upper()}

    return two_tables(rng, [{"country": name} for name in rng.sample(COUNTRIES, size)], copies, restyle)


def misspelt_categories(rng: Random, size: int, copies: int) -> Case:
    drawn = rng.choices(list(enumerate(rng.sample(DRUGS, size))), k=size + copies)
    return Case([(entity, {"drug": typo(rng, drug) if rng.random() < 0.12 else drug}) for entity, drug in drawn])


def doi_as_url(rng: Random, size: int, copies: int) -> Case:
    def restyle(row: Row) -> Row:
        title = rng.choice([row["title"].title(), row["title"] + "."])
        authors = row["authors"].replace(",", "").replace(".", "")
        return row | {"title": title, "authors": authors, "doi": "https://doi.org/" + row["doi"]}

    aims = ["Effects of", "Recovery from", "Modelling", "Resistance to", "Early signs of", "Costs of"]
    causes = ["drought", "soil salinity", "late frost", "overgrazing", "wildfire", "flooding", "leaf rust", "ozone"]
    sites = ["alpine meadows", "winter wheat", "olive groves", "peat bogs", "vineyards", "oak forests", "rice paddies"]
    rows = []
    for aim, cause, site in rng.sample(list(product(aims, causes, sites)), size):
        year, page, journal = rng.randint(2008, 2024), rng.randint(1, 900), rng.choice(["Soil", "Crop", "Land"])
        authors = "; ".join(f"{name}, {rng.choice(MEN)[0]}." for name in rng.sample(SURNAMES, rng.randint(1, 4)))
        doi = f"10.5555/{journal.lower()}res.{year}.{rng.randint(10000, 99999)}"
        where = {"journal": f"{journal} Research", "year": str(year), "pages": f"{page}-{page + rng.randint(4, 20)}"}
        rows.append({"title": f"{aim} {cause} in {site}", "authors": authors, **where, "doi": doi})
    return one_table(rng, rows, copies, restyle)


def flat_numbers(rng: Random, size: int, copies: int) -> Case:
    def flats() -> Iterator[Row]:
        while True:
            building = home(rng)
            for flat in rng.choice(["ABCD", "123456", "12", ["2A", "2B", "3A"], [""]]):
                parts = [flat and f"Flat {flat}", building["street"], building["town"]]
                yield {"address": ", ".join(filter(None, parts)), "postcode": building["postcode"]}

    def restyle(row: Row) -> Row:
        return row | {"address": abbreviate(" ".join(row["address"].split(", ")[:-1])).upper()}

    return two_tables(rng, list(islice(flats(), size)), copies, restyle)


def house_numbers(rng: Random, size: int, copies: int) -> Case:
    numbers = rng.sample(range(100, 9000), size * 2)
    houses = distinct(size, lambda: (rng.choice(numbers), rng.choice(PLACES[:12])))
    types = dict(zip(PLACES[:12], rng.choices(list(STREET_TYPES), k=12), strict=True))
    rows = [{"address": f"{number} {place} {types[place]}"} for number, place in houses]
    return two_tables(rng, rows, copies, lambda row: {"address": abbreviate(row["address"]).upper()})


def product_sizes(rng: Random, size: int, copies: int) -> Case:
    def restyle(row: Row) -> Row:
        brand, *flavour, kind, pack = row["product"].split()
        price = float(row["price"]) * rng.uniform(0.9, 1.1)
        return {"product": " ".join([brand, kind, *flavour, pack.lower()]), "price": f"{price:.2f}"}

    rows = []
    for brand in rng.sample(SURNAMES, size // 6 + 1):
        kind = rng.choice(list(GROCERIES))
        flavours, packs = GROCERIES[kind]
        price = rng.uniform(1, 3)
        for flavour, (step, pack) in product(flavours, enumerate(packs)):
            rows.append({"product": f"{brand} {flavour} {kind} {pack}", "price": f"{price * 1.7**step:.2f}"})
    return two_tables(rng, rng.sample(rows, size), copies, restyle)


def variants(rng: Random, size: int, copies: int) -> Case:
    def garments() -> Iterator[Row]:
        for style in count(410):
            name = f"{rng.choice(PLACES)} {rng.choice(['Parka', 'Cardigan', 'Chinos', 'Polo'])}"
            shared = {"brand": rng.choice(SURNAMES), "product": name, "price": f"{rng.randint(19, 120)}.95"}
            for colour, fit in product(rng.sample(["Navy", "Olive", "Black", "Rust"], 2), ["S", "M", "L", "XL"]):
                yield {"sku": f"G{style}{colour[:2].upper()}{fit}", **shared, "colour": colour, "size": fit}

    return one_table(rng, list(islice(garments(), size)), copies)


def episodes(rng: Random, size: int, copies: int) -> Case:
    def schedule() -> Iterator[Row]:
        for place, surname in distinct(size, lambda: (rng.choice(PLACES), rng.choice(SURNAMES))):
            start = day(rng, 1995, 2020)
            for season, episode in product(range(1, rng.randint(3, 4)), range(1, 9)):
                aired = str(start + timedelta(weeks=52 * season + episode))
                yield {"show": f"{surname} of {place}", "season": str(season), "episode": str(episode), "date": aired}

    return one_table(rng, list(islice(schedule(), size)), copies)


def invoices(rng: Random, size: int, copies: int) -> Case:
    vendors = [
        {
            "vendor": f"{name} {rng.choice(TRADES)}",
            "account": f"NL{rng.randint(10, 99)}BANK{rng.randrange(10**10):010}",
            "amount": f"{rng.uniform(40, 2500):.2f}",
        }
        for name in rng.sample(SURNAMES, size // 12 + 1)
    ]
    rows = [
        {"number": f"2025/{number:04}", "date": f"2025-{month:02}-05", **vendor}
        for number, (month, vendor) in enumerate(product(range(1, 13), vendors), 301)
    ]
    return one_table(rng, rows[:size], copies)


def recurring_payments(rng: Random, size: int, copies: int) -> Case:
    def statement() -> Iterator[Row]:
        shops = [f"{name} {rng.choice(['Bakery', 'Fuel', 'Books'])}" for name in rng.sample(SURNAMES, 15)]
        bills = {2: ("Riverside Housing", "-780.00"), 9: ("Metro Water", "-31.50"), 17: ("Gym Club", "-24.99")}
        for days in count():
            today = date(2024, 9, 1) + timedelta(days)
            purchase = (rng.choice(shops), f"{-rng.uniform(2, 90):.2f}")
            for payee, amount in [("Daily interest", "0.17"), bills.get(today.day, purchase)]:
                yield {"date": str(today), "payee": payee, "amount": amount}

    return one_table(rng, list(islice(statement(), size)), copies)


def sensors(rng: Random, size: int, copies: int) -> Case:
    rows = [
        {
            "sensor": f"TH-{number % 3 + 1}",
            "time": str(datetime(2025, 2, 3) + timedelta(minutes=30 * (number // 3))),
            "reading": f"{rng.gauss(19, 0.4):.1f}",
        }
        for number in range(size)
    ]
    return one_table(rng, rows, copies)


def card_taps(rng: Random, size: int, copies: int) -> Case:
    taps = distinct(size, lambda: (f"T-{rng.randint(701, 712)}", moment(rng, days=6)))
    rows = [{"card": card, "time": time, "amount": rng.choice(["1.75", "3.20"])} for card, time in taps]
    return one_table(rng, rows, copies)


def refunds(rng: Random, size: int, copies: int) -> Case:
    charges = [
        {"account": f"K{number}", "date": str(day(rng, 2025, 2025)), "amount": f"{rng.uniform(5, 700):.2f}"}
        for number in rng.sample(range(10000, 99999), size - size // 4)
    ]
    repaid = [row | {"amount": "-" + row["amount"]} for row in rng.sample(charges, size // 4)]
    return one_table(rng, charges + repaid, copies)
