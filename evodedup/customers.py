"""A made-up customer list with known duplicates, for the demo and the tests."""

import random
import string
import unicodedata
from datetime import date, timedelta

import pandas as pd

Row = dict[str, str]

COLUMNS = ["id", "first_name", "last_name", "birth_date", "email", "phone", "street", "city", "postcode", "person"]
REPEATED = 0.4  # the share of people who are on the list more than once
# Each list runs from common to rare. A slash gives a nickname.
FIRST_NAMES = """James/Jim Maria Michael/Mike Jennifer/Jen David/Dave Elizabeth/Liz José/Pepe Sarah Robert/Bob Wei
    Mohammed/Mo Anna William/Bill Priya Daniel/Dan Katherine/Kate Thomas/Tom Fatima Christopher/Chris Sofia Juan Mei
    Margaret/Peggy Ahmed Rebecca/Becky Anthony/Tony Aisha Rajesh/Raj Patricia/Pat Luis Yuki Alexander/Alex Olga Kwame
    Susan/Sue Francisco/Paco Chloé Benjamin/Ben Ngozi Hiroshi Victoria/Vicky Omar Guadalupe/Lupe Nicholas/Nick Ingrid
    Minh Deborah/Debbie Giuseppe/Beppe Leila Dmitri/Dima Samantha/Sam Arjun Zoë Tariq Katarzyna/Kasia Sean Amara Lars
    Ji-woo Mateo Hannah Emeka Noor Stephen/Steve Ananya Björn Camila Yusuf Siobhan Andrew/Andy""".split()  # noqa: SIM905
LAST_NAMES = """Smith García Johnson Nguyen Williams Patel Brown Kim Rodríguez Jones Chen Miller Khan Davis Martínez
    Wang Wilson Singh Anderson López Taylor Ali Thomas Lee Moore Hernández Jackson Müller White Tanaka Harris Cohen
    Clark O'Brien Lewis Silva Walker Okafor Young Rossi Wright Kowalski Scott Ivanov Green Hassan Baker Sharma Nelson
    Tran Campbell Dubois Mitchell Park Murphy Mensah Rivera Yilmaz Cooper Sato Reed Johansson Bailey Reyes Novak Gupta
    McDonald Haddad Foster Schneider Adeyemi Petrov Sullivan Castillo Zhang Bianchi Fischer Papadopoulos Nakamura Diallo
    Fitzgerald Costa Lindqvist Banerjee Horvath Abdi Moreau Goldberg Santos Wójcik Chaudhry""".split()  # noqa: SIM905
STREETS = """Main Oak Park Maple Cedar Washington Lake Hill Church Elm Mill River Sunset Highland Willow Lincoln Spring
    Meadow Chestnut Franklin Orchard Harbor Juniper Prospect Canal Magnolia Quarry Aspen""".split()  # noqa: SIM905
STREET_KINDS = {"Street": "St", "Avenue": "Ave", "Road": "Rd", "Drive": "Dr", "Lane": "Ln", "Court": "Ct"}
# Each entry is city/postcode prefix/telephone area code.
CITIES = """Chicago/606/312 Houston/770/713 Phoenix/850/602 Seattle/981/206 Denver/802/303 Boston/021/617
    Atlanta/303/404 Portland/972/503 Baltimore/212/410 Milwaukee/532/414 Tucson/857/520 Omaha/681/402
    Raleigh/276/919 Tampa/336/813 Madison/537/608 Providence/029/401""".split()  # noqa: SIM905
EMAILS = ["{0}.{1}", "{0:.1}{1}{2}", "{0}{1}{2}", "{0}_{2}", "{1}.{0:.1}{2}"]
PHONES = ["{}-{}-{}", "({}) {}-{}", "{}{}{}", "{}.{}.{}", "+1 {} {} {}"]
# By column: the probability that a value is missing (GAPS), and that a duplicate row has a typo in it (TYPOS).
GAPS = {"birth_date": 0.08, "email": 0.14, "phone": 0.12, "street": 0.03, "postcode": 0.05}
TYPOS = {"first_name": 0.12, "last_name": 0.15, "birth_date": 0.05, "email": 0.05, "street": 0.12, "postcode": 0.04}


def customers(count: int, seed: int = 0) -> pd.DataFrame:
    """Generates `count` customer rows in random order, with "" for a blank. Duplicates share the same `person`."""
    rng = random.Random(seed)
    rows: list[Row] = []
    while len(rows) < count:
        household = {"last_name": _skewed(rng, LAST_NAMES), **_address(rng)}
        for _ in range(rng.choices([1, 2, 3, 4], [70, 20, 7, 3])[0]):
            first_name, _, nickname = _skewed(rng, FIRST_NAMES).partition("/")
            person = household | {"person": f"P{len(rows) + 1:06}", "first_name": first_name}
            person["birth_date"] = str(date(1945, 1, 1) + timedelta(days=rng.randrange(60 * 365)))
            person["email"] = _email(rng, person)
            if rng.random() < 0.7:
                person["phone"] = _phone(rng, household["phone"][:3])
            repeats = rng.choices([1, 2, 3, 4], [65, 23, 8, 4])[0] if rng.random() < REPEATED else 0
            versions = [person, *(_duplicate(rng, person, nickname) for _ in range(repeats))]
            rows += [_formatted(rng, version) for version in versions]
    del rows[count:]
    rng.shuffle(rows)
    numbered = [row | {"id": f"C{number:06}"} for number, row in enumerate(rows, 1)]
    return pd.DataFrame(numbered, columns=COLUMNS, dtype="str")


def _skewed(rng: random.Random, choices: list[str]) -> str:
    """A random choice that favours the start of the list."""
    return choices[int(len(choices) * rng.random() ** 1.7)]


def _phone(rng: random.Random, area: str) -> str:
    return f"{area}555{rng.randrange(10_000):04}"


def _address(rng: random.Random) -> Row:
    city, district, area = _skewed(rng, CITIES).split("/")
    street = f"{int(2000 ** rng.random())} {_skewed(rng, STREETS)} {_skewed(rng, list(STREET_KINDS))}"
    return {
        "street": street,
        "city": city,
        "postcode": f"{district}{rng.randint(1, 40):02}",
        "phone": _phone(rng, area),
    }


def _email(rng: random.Random, person: Row) -> str:
    mailbox = rng.choice(EMAILS).format(person["first_name"], person["last_name"], rng.randrange(1, 100))
    plain = unicodedata.normalize("NFKD", mailbox).encode("ascii", "ignore").decode().replace("'", "")
    return f"{plain.lower()}@example.{rng.choice(['com', 'com', 'org', 'net'])}"


def _mistyped(rng: random.Random, text: str) -> str:
    at = rng.choice([place for place in range(1, len(text)) if text[place].isalnum()])
    if text[at].isdigit():
        return text[:at] + rng.choice(string.digits) + text[at + 1 :]
    this, following = text[at], text[at + 1 : at + 2]
    slips = [following, this + this + following, following + this, rng.choice(string.ascii_lowercase) + following]
    return text[:at] + rng.choice(slips) + text[at + 2 :]


def _duplicate(rng: random.Random, person: Row, nickname: str) -> Row:
    """A later record of the same person, who may have moved, used a nickname or been mistyped."""
    row = dict(person)
    if rng.random() < 0.15:
        row |= _address(rng) | ({"phone": row["phone"]} if rng.random() < 0.6 else {})
    if nickname and rng.random() < 0.35:
        row["first_name"] = nickname
    if rng.random() < 0.2:
        row["email"] = _email(rng, row)
    for column, chance in TYPOS.items():
        if rng.random() < chance:
            # The domain gets no typo, so that no address can belong to a real person.
            text, at, domain = row[column].partition("@")
            row[column] = _mistyped(rng, text) + at + domain
    return row


def _formatted(rng: random.Random, person: Row) -> Row:
    """Varies the formats and the case, and blanks some values, as different clerks and forms would."""
    phone, (street, _, kind) = person["phone"], person["street"].rpartition(" ")
    row = person | {"phone": _skewed(rng, PHONES).format(phone[:3], phone[3:6], phone[6:])}
    if rng.random() < 0.4:
        row["street"] = f"{street} {STREET_KINDS.get(kind, kind)}"
    if rng.random() < 0.12:
        case = rng.choice([str.upper, str.lower])
        row |= {column: case(row[column]) for column in ("first_name", "last_name", "street", "city")}
    return row | {column: "" for column, chance in GAPS.items() if rng.random() < chance}
