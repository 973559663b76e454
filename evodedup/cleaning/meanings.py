"""What a column can mean. Each meaning is declared once: how it is recognised, cleaned and weighed.

To add one, declare it here and give it a row in docs/columns.md. Inference, cleaning, the starting formula, the
exports and Dask all read this table.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from evodedup.cleaning import rules
from evodedup.cleaning.rules import Rules
from evodedup.errors import InputError
from evodedup.io.header import header_key

Kind = Literal["name", "text", "code", "number", "date", "category"]
Comparison = Literal["exact", "code", "name", "wording", "amount", "year", "position", "none"]
"""When two values agree. Under `exact` a near value is another value; under `code` it is a typing error."""

WORDS: tuple[Kind, ...] = ("name", "text", "category")
SHORT: tuple[Kind, ...] = ("code", "name", "category", "number", "text")


@dataclass(frozen=True, eq=False, repr=False)
class Meaning:
    name: str
    comparison: Comparison | None = None
    """None leaves it to the column's kind."""

    # Recognising it. Header and values must agree.
    headers: str = ""
    """Terms in English, German, French and Spanish, without spaces. One that ends in `?` counts only as the header's
    last word, and only if no other term fits."""
    kinds: tuple[Kind, ...] = WORDS
    """What the values may look like. A column is cleaned as the first, unless `keeps_kind`."""
    keeps_kind: bool = False
    fits: str = ""
    """A pattern that most values must match, given a fitting header."""
    shows: str = ""
    """A pattern that proves the meaning if nearly all values match it and the header says nothing."""

    # Cleaning it.
    rules: Rules = ()
    words: Mapping[str, str] = field(default_factory=dict)
    drops_zeros: bool = False
    """Whether leading zeros go. Spreadsheets lose them, and a phone number drops its own after a country code."""
    keeps_time: bool = False
    """Whether a date keeps its time of day."""
    nicknames: bool = False
    versions: bool = False
    """Whether a word such as "live" or "pro" makes the value name another thing."""
    initials: bool = False
    """Whether one or two letters may stand for a word."""
    identifying: bool = False
    """Whether few entities share a value, so that a value which very many records hold is a placeholder."""

    # Weighing it without labels: rough rates from general knowledge, which the data then adjusts.
    differs: float = 0.3
    """How often two records of one entity hold wholly different values."""
    shared: float | None = None
    """How often relatives, such as members of a household, hold the same value. None: as often as duplicates."""
    chance: float = 0.1
    """How often two unrelated records hold the same value."""
    group: str = ""
    """Columns of one group describe one thing, such as an address. They repeat each other's evidence, and a merged
    record takes them from one row."""

    def __reduce__(self) -> tuple[Callable[[str], "Meaning"], tuple[str]]:
        """Meanings are told apart by identity, which must survive the trip to another process."""
        return stored_meaning, (self.name,)

    def joins_whole(self, kind: Kind) -> bool:
        """Whether such a column is part of the text of the whole record. The spelling of a number means nothing,
        bookkeeping and keys say nothing about the entity, and a long text would drown the rest."""
        return kind != "number" and self.name not in ("bookkeeping", "record key", "long text")


_PERSON = rules.GENERATIONS + rules.UMLAUTS
_WORDING = rules.ORDINALS + rules.VERSION_NUMBERS + rules.QUANTITIES + rules.UMLAUTS
_STREET_WORDS = "|".join(sorted({*rules.STREET_WORDS, *rules.STREET_WORDS.values(), "way"} - set("123456789nsewcr")))

GIVEN_NAME = Meaning(
    "given name",
    "name",
    """firstname givenname givennames forename forenames christianname fname firstnm fn vorname voornaam prenom prenoms
    vname nombredepila primernombre first? given?""",
    rules=_PERSON,
    words=rules.PERSON_WORDS,
    nicknames=True,
    initials=True,
    differs=0.05,
    shared=0.01,
    chance=0.005,
    group="name",
)
MIDDLE_NAME = Meaning(
    "middle name",
    "name",
    "middlename middleinitial mname zweitername segundonombre middle? mi? initials? initial?",
    rules=_PERSON,
    initials=True,
    differs=0.1,
    shared=0.1,
    chance=0.07,
    group="name",
)
FAMILY_NAME = Meaning(
    "family name",
    "name",
    """lastname surname familyname maidenname lname lastnm lstnm ln nachname achternaam cognome sobrenome familienname
    nname geburtsname zuname nomdefamille apellido apellidos last?""",
    rules=_PERSON,
    words=rules.PERSON_WORDS,
    differs=0.05,
    shared=0.8,
    chance=0.001,
    group="name",
)
FULL_NAME = Meaning(
    "full name",
    "name",
    "fullname personname contactname contactperson vollername ansprechpartner nomcomplet nomprenom nombrecompleto",
    rules=rules.GENERATIONS + rules.LAST_NAME_FIRST + rules.UMLAUTS,
    words=rules.PERSON_WORDS,
    nicknames=True,
    initials=True,
    identifying=True,
    differs=0.1,
    shared=0.01,
    chance=2e-5,
    group="name",
)
NAME_AFFIX = Meaning(
    "name affix",
    "exact",
    "suffix namesuffix generation salutation honorific anrede civilite tratamiento",
    rules=rules.GENERATIONS,
    words=rules.PERSON_WORDS,
    differs=0.02,
    shared=0.4,
    chance=0.4,
    group="name",
)
SEX = Meaning(
    "sex",
    "exact",
    "sex gender geschlecht sexe sexo genero",
    kinds=("category", "name", "code"),
    shows="[mfw]|male|female|mannlich|weiblich|homme|femme|hombre|mujer",
    words=rules.SEX_WORDS,
    differs=0.02,
    shared=0.5,
    chance=0.5,
)
BIRTH_DATE = Meaning(
    "birth date",
    "code",
    """birth birthdate birthday dob born geburt geburtsdatum geburtstag geb gebdat geboren geboortedatum nascita
    nascimento naissance ddn nacimiento nac""",
    kinds=("date",),
    identifying=True,
    differs=0.02,
    shared=0.03,
    chance=5e-5,
)
ORGANISATION = Meaning(
    "organisation",
    "wording",
    """company companyname organisation organization org firm business employer vendor supplier payee merchant empfanger
    empfaenger beneficiaire beneficiario institution affiliation accountname school firma firmenname unternehmen
    lieferant arbeitgeber societe entreprise raisonsociale fournisseur employeur empresa compania razonsocial
    proveedor orgname coname dba tradename tradingname""",
    keeps_kind=True,
    rules=rules.LEGAL_FORM + rules.SAINT + rules.ORDINALS + rules.UMLAUTS,
    words=rules.ORGANISATION_WORDS,
    versions=True,
    identifying=True,
    differs=0.15,
    chance=1e-5,
)
EMAIL = Meaning(
    "email",
    "code",
    "email emailaddress mail mailadresse courriel mel correo",
    kinds=("code", "name", "text"),
    fits=r".*@.*",
    shows=r"[^@\s]+@[^@\s]+",
    rules=rules.EMAIL,
    identifying=True,
    differs=0.2,
    shared=0.05,
    chance=1e-7,
)
PHONE = Meaning(
    "phone",
    "code",
    """phone phonenumber telephone tel mobile mob cell fax ph telefon telefonnummer handy mobil rufnummer portable
    telefoon telefone cellulare telefono tfno movil celular contactnumber contactno""",
    kinds=("code", "number", "date"),
    fits=r"(?:\D*\d){6}.*",
    shows=r"\+[\d ()./-]{8,20}|(?:1\W)?\(?[2-9]\d\d\W{1,2}\d{3}\W\d{4}|0[1-9](?:[ ()./-]*\d){8,10}",
    rules=rules.PHONE,
    drops_zeros=True,
    identifying=True,
    differs=0.15,
    shared=0.4,
    chance=1e-6,
)
WEB_ADDRESS = Meaning(
    "web address",
    "exact",
    "url website web homepage link webaddress webseite siteweb sitioweb",
    kinds=("code", "name", "text"),
    fits=r"\S+\.\S+",
    shows=r"(?:https?://|www\.)\S+",
    rules=rules.WEB_ADDRESS,
    identifying=True,
    differs=0.5,
    chance=1e-4,
)
STREET = Meaning(
    "street address",
    "wording",
    """address addr street streetname addressline strasse str anschrift adres straat indirizzo endereco morada adresse
    rue voie direccion domicilio calle""",
    keeps_kind=True,
    shows=rf".*\d.*\b(?:{_STREET_WORDS})\b.*|.*(?:str\.?|strasse|weg|platz|gasse|allee) *\d.*"
    r"|.*\b(?:rue|avenue|boulevard|chemin|calle|avenida|avda\.?|paseo|plaza) .*|c/.*\d.*",
    rules=rules.STREET + rules.UMLAUTS,
    words=rules.STREET_WORDS,
    identifying=True,
    differs=0.15,
    shared=0.9,
    chance=1e-5,
    group="address",
)
HOUSE_NUMBER = Meaning(
    "house number",
    "exact",
    """housenumber houseno streetnumber streetno huisnummer huisnr hausnummer hausnr flat apt apartment suite wohnung
    numerovoie zusatz? toevoeging piso floor etage planta building? bldg?""",
    kinds=("code", "category", "name"),
    rules=rules.FLOOR,
    differs=0.15,
    shared=0.9,
    chance=0.02,
    group="address",
)
POSTCODE = Meaning(
    "postcode",
    "code",
    "postcode postalcode postcd pcode zip zipcode zipcd plz postleitzahl codepostal cp codigopostal postal cap?",
    kinds=("code", "number"),
    shows=r"[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}|\d{5}-\d{4}",
    rules=rules.POSTCODE,
    drops_zeros=True,
    differs=0.15,
    shared=0.9,
    chance=0.002,
    group="address",
)
PLACE = Meaning(
    "place",
    "name",
    """city town suburb village municipality locality district county state province region country place ort stadt
    woonplaats comune citta cidade wohnort bundesland land ville commune departement pays ciudad poblacion localidad
    municipio provincia pais""",
    keeps_kind=True,
    rules=rules.SAINT + rules.UMLAUTS,
    words=rules.PLACE_WORDS,
    differs=0.15,
    shared=0.9,
    chance=0.02,
    group="address",
)
BIRTHPLACE = Meaning(
    "birthplace",
    "name",
    "birthplace placeofbirth countryofbirth geburtsort lieudenaissance lugardenacimiento",
    keeps_kind=True,
    rules=rules.UMLAUTS,
    words=rules.PLACE_WORDS,
    differs=0.1,
    chance=0.02,
)
COORDINATE = Meaning(
    "coordinate",
    "position",
    "latitude longitude lat lon lng long breitengrad laengengrad latitud longitud",
    kinds=("number",),
    shows=r"-?\d{1,3}\.\d{4,}",
    differs=0.1,
    chance=0.01,
    group="position",
)
PERSONAL_NUMBER = Meaning(
    "personal number",
    "code",
    """ssn socsec socsecid socialsecurity socialsecuritynumber nationalid nhs nhsnumber ninumber nationalinsurance nino
    passport taxid vat vatid vatnumber ein iban steuerid ustid siret siren nir dni nif cif curp orcid npi""",
    kinds=("code", "date"),
    rules=rules.AFTER_HOST,
    identifying=True,
    differs=0.05,
    shared=0.001,
    chance=1e-8,
)
IDENTIFIER = Meaning(
    "identifier",
    "exact",
    """doi pmid ean gtin upc barcode sku stockcode itemcode itemnumber itemno productcode productid serial
    serialnumber vin imei macaddress microchip
    invoice invoiceid invoicenumber orderid ordernumber orderno transactionid ticketid receipt
    plate numberplate kennzeichen fahrgestellnummer immatriculation immat matricula fin? reg? accountcode
    ticket incident casenumber caseno booking bookingid reservation tracking trackingnumber shipmentid assettag sampleid
    rechnung rechnungsnummer rechnungsnr artikelnummer artikelnr artnr bestellnummer belegnummer facture factura
    commande pedido invno orderref reference? ref? referencia? order?""",
    kinds=("code", "name"),
    fits=r".*\d.*",
    shows=r"(?:\S*doi\.org/)?10\.\d{4,5}/\S+",
    rules=rules.DOI + rules.REMARK + rules.NUMBER_LABEL,
    drops_zeros=True,
    identifying=True,
    differs=0.02,
    shared=0.001,
    chance=1e-7,
)
ISBN = replace(IDENTIFIER, name="isbn", headers="isbn", shows="", rules=rules.ISBN + rules.REMARK)
IDENTIFIERS = (IDENTIFIER, ISBN)
MODEL_NUMBER = Meaning(
    "model number",
    "code",
    "model modelno modelnumber mpn partnumber partno modell modele modelo",
    kinds=SHORT,
    keeps_kind=True,
    differs=0.15,
    shared=0.05,
    chance=1e-4,
)
RECORD_KEY = Meaning(
    "record key",
    "exact",
    """id uuid guid key rowid rownumber customernumber customerno membernumber klantnummer klantnr personalnummer
    personalnr kundennummer kundennr kdnr identifiant numeroclient numerocliente row? index? line?""",
    kinds=("code", "name", "category", "date"),
    fits=r".*\d.*",
    differs=0.9,
    chance=1e-4,
)
TITLE = Meaning(
    "title",
    "wording",
    """title titel titre titulo productname itemname lineitem lineitemname bezeichnung designation libelle headline
    product? item? artikel? produit? producto? articulo? ti?""",
    kinds=(*WORDS, "code"),
    keeps_kind=True,
    rules=_WORDING,
    words=rules.TITLE_WORDS,
    versions=True,
    identifying=True,
    differs=0.1,
    chance=1e-5,
)
AUTHORS = Meaning(
    "authors",
    "wording",
    """author authors coauthors creator artist composer inventors autor autoren interpret auteur auteurs artiste autores
    byline au?""",
    keeps_kind=True,
    rules=rules.UMLAUTS,
    words=rules.CONJUNCTIONS,
    initials=True,
    differs=0.03,
    shared=0.7,
    chance=0.002,
)
VENUE = Meaning(
    "venue",
    "wording",
    """journal venue booktitle sourcetitle publicationtitle journaltitle conference publication album zeitschrift revue
    revista""",
    keeps_kind=True,
    rules=rules.ORDINALS + rules.UMLAUTS,
    words=rules.TITLE_WORDS,
    initials=True,
    differs=0.1,
    shared=0.3,
    chance=0.02,
    group="publication",
)
PAGES = Meaning(
    "pages",
    "name",
    "pages page pp startpage seiten paginas",
    kinds=("name", "code", "text", "date", "category", "number"),
    fits=r".*\d.*",
    rules=rules.PAGES,
    differs=0.03,
    shared=0.03,
    chance=0.002,
)
PART_NUMBER = Meaning(
    "sequence number",
    "exact",
    """volume vol issue season episode ep track disc chapter edition band heft staffel folge kapitel saison tome
    temporada episodio capitulo number? no? nr? numero?""",
    kinds=("code", "category"),
    fits=r"\D{0,10}\d{1,3}(?:\D.*)?",
    rules=rules.SEQUENCE_NUMBER,
    differs=0.03,
    shared=0.3,
    chance=0.05,
    group="publication",
)
YEAR = Meaning(
    "year",
    "year",
    "year yr yob jahr baujahr geburtsjahr vintage jahrgang millesime anada annee ano anio date?",
    kinds=("code", "category", "name", "number"),
    fits=r"\D*(?:(?:1[5-9]|20)\d\d(?:\.0)?|\d\d)\D*",
    shows=r"(?:19\d\d|20[0-3]\d)(?:\.0)?",
    rules=rules.YEAR,
    differs=0.03,
    shared=0.4,
    chance=0.1,
    group="publication",
)
EVENT_TIME = Meaning(
    "event time",
    "exact",
    """timestamp datetime aired airdate opened departure arrival checkin posted booked paid due buchungstag valuta
    zeitpunkt zeitstempel uhrzeit horodatage death died sterbedatum deces
    date? time? day? when? datum? zeit? jour? heure? fecha? hora?""",
    kinds=("date", "code"),
    keeps_kind=True,
    fits=r"\D*\d+\D*|.*(?:\d[:h/-]\d|\d\.\d+\.\d|[a-z]{3}|\d{6}).*",  # but not 12.50, as under "total paid"
    rules=rules.CLOCK,
    keeps_time=True,
    differs=0.05,
    shared=0.1,
    chance=0.005,
)
AMOUNT = Meaning(
    "amount",
    "exact",
    """amount amt total debit credit quantity qty gross net hours betrag summe menge anzahl montant quantite importe
    monto cantidad value? wert? valeur? valor?""",
    kinds=("number", "code", "category"),
    fits=r"[^a-z]*(?:[a-z]{0,3}\W*)\d[^a-z]*[a-z]{0,3}\W*",
    rules=rules.DEBIT,
    differs=0.2,
    shared=0.5,
    chance=0.01,
    group="money",
)
PRICE = Meaning(
    "price",
    "amount",
    "price cost fee msrp rrp uvp preis kosten prix cout precio coste",
    kinds=AMOUNT.kinds,
    fits=AMOUNT.fits,
    chance=0.2,
    group="money",
)
MEASUREMENT = Meaning(
    "measurement",
    "amount",
    """mileage odometer kilometerstand kilometrage kilometraje laufleistung surface wohnflache floorarea superficie sqft
    sqm""",
    kinds=("code", "number", "category"),
    fits=r"\D{0,6}\d[\d,.' ]*(?:km|mi|miles|m2|sq ?ft)?\W*",
    rules=((r"(?:km|miles|mi|m2|sq ?ft)\W*$", ""),),
    differs=0.05,
    shared=0.1,
    chance=0.1,
)
CURRENCY = Meaning(
    "currency", "exact", "currency ccy waehrung wahrung devise moneda divisa", differs=0.1, chance=0.7, group="money"
)
BRAND = Meaning(
    "brand",
    "name",
    "brand manufacturer make publisher marke hersteller verlag marque fabricant editeur marca fabricante",
    keeps_kind=True,
    rules=rules.LEGAL_FORM + rules.UMLAUTS,
    words=rules.ORGANISATION_WORDS,
    differs=0.1,
    chance=0.03,
)
VARIANT = Meaning(
    "variant",
    "exact",
    """size colour color variant flavour flavor packsize weight capacity groesse grosse farbe gewicht taille couleur
    poids talla tamano peso""",
    kinds=("name", "category", "text", "code", "number"),
    shows="x{0,3}[sl]|m|small|medium|large|black|white|red|blue|green|yellow|gr[ae]y|brown|pink|navy|beige",
    rules=rules.QUANTITIES,
    words=rules.SIZE_WORDS,
    differs=0.05,
    shared=0.3,
    chance=0.2,
)
DESCRIPTION = Meaning(
    "description",
    "wording",
    "description desc abstract summary memo narrative beschreibung verwendungszweck descripcion concepto",
    keeps_kind=True,
    rules=_WORDING,
    words=rules.TITLE_WORDS,
    differs=0.4,
    chance=0.001,
)
PASSAGE = Meaning("long text", "wording", kinds=("text",), differs=0.4, chance=0.001)
"""An abstract or the body of a message, beside other columns that identify the row. It is compared by its words."""
BOOKKEEPING = Meaning(
    "bookkeeping",
    "none",
    """created createdby updated modified changed entered added imported exported loaded synced scraped accessed optin
    confirm consent hired hiredate signup signedup registered registration joined subscribed since submitted lastlogin
    lastseen lastcontact lastcontacted lastactivity lastvisit lastorder lastpurchase erstellt angelegt erfasst geaendert
    geandert quelle creation cree saisi modifie modification inscription statut creado creacion modificado actualizado
    alta registro origen fuente source? status? stage? database? db? batch? notes? note? comment? comments? remarks?
    regdate enrolled tags? portal? platform? priority? via? ipaddress notiz? bemerkung?""",
    kinds=(*SHORT, "date"),
    keeps_kind=True,
    keeps_time=True,
)
UNKNOWN = Meaning(
    "unknown",
    kinds=BOOKKEEPING.kinds,
    keeps_kind=True,
    keeps_time=True,
    rules=_WORDING,
    words=rules.TITLE_WORDS,
    versions=True,
)
UNSTATED = Meaning("", kinds=BOOKKEEPING.kinds, keeps_kind=True)
"""For the columns of models in formats 1 and 2, which were trained on values that no meaning had cleaned."""

MEANINGS = {
    meaning.name: meaning
    for meaning in (
        *(GIVEN_NAME, MIDDLE_NAME, FAMILY_NAME, FULL_NAME, NAME_AFFIX, SEX, BIRTH_DATE, BIRTHPLACE, PERSONAL_NUMBER),
        *(ORGANISATION, EMAIL, PHONE, STREET, HOUSE_NUMBER, POSTCODE, PLACE, COORDINATE),
        *(*IDENTIFIERS, WEB_ADDRESS, MODEL_NUMBER, RECORD_KEY, TITLE, AUTHORS, VENUE, PAGES, PART_NUMBER, YEAR),
        *(EVENT_TIME, AMOUNT, PRICE, MEASUREMENT, CURRENCY, BRAND, VARIANT),
        *(DESCRIPTION, PASSAGE, BOOKKEEPING, UNKNOWN),
    )
}


def stored_meaning(name: str) -> Meaning:
    return MEANINGS[name] if name else UNSTATED


def meaning_named(name: str) -> Meaning:
    """Letter case, spaces, `_` and `-` make no difference."""
    for meaning in MEANINGS.values():
        if header_key(meaning.name) == header_key(name):
            return meaning
    raise InputError(f"There is no meaning {name!r}. Choose from {', '.join(MEANINGS)}.")
