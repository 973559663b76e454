"""Reading BibTeX. bibtexparser is used only for names, since it silently skips or garbles some valid entries."""

import re
from functools import partial

from bibtexparser.middlewares.names import parse_single_name_into_parts, split_multiple_persons_names

from evodedup.errors import InputError
from evodedup.io.decode import line_at
from evodedup.io.references.latex import plain_text
from evodedup.io.references.reference import Reference, as_ris

RIS_TYPES = {
    "article": "JOUR",
    "book": "BOOK",
    **dict.fromkeys(("inbook", "incollection"), "CHAP"),
    **dict.fromkeys(("inproceedings", "conference", "proceedings"), "CONF"),
    **dict.fromkeys(("phdthesis", "mastersthesis", "thesis"), "THES"),
    **dict.fromkeys(("techreport", "report"), "RPRT"),
    "unpublished": "UNPB",
    "online": "ELEC",
}
RIS_TAGS = {
    "title": "TI",
    **dict.fromkeys(("journal", "journaltitle", "booktitle"), "T2"),
    **dict.fromkeys(("abbrev_source_title", "shortjournal", "journal-iso"), "J2"),
    "series": "T3",
    "year": "PY",
    "date": "DA",
    "volume": "VL",
    **dict.fromkeys(("number", "issue"), "IS"),
    "pages": "SP",
    **dict.fromkeys(("art_number", "article-number", "articleno"), "C7"),
    "doi": "DO",
    "url": "UR",
    "abstract": "AB",
    **dict.fromkeys(("issn", "isbn"), "SN"),
    **dict.fromkeys(("publisher", "school", "institution"), "PB"),
    **dict.fromkeys(("address", "location"), "CY"),
    "edition": "ET",
    "affiliation": "AD",
    "language": "LA",
    "note": "N1",
    "document_type": "M3",
    "source": "DB",
}
NAME_LISTS = {"author": "AU", "editor": "A2"}
KEYWORD_LISTS = ("keywords", "author_keywords")
VERBATIM = ("url", "doi", "file")  # fields that are not parsed as LaTeX

GAP = r"(?:\s|%.*)*+"  # white space and comments
# Matches a comment, the start of an entry, or a stray field. Any other text between entries is ignored.
OUTSIDE = re.compile(rf'%.*|(?<!\w)@\s*(?P<type>\w+){GAP}(?P<bracket>[{{(])|(?P<field>=\s*[{{"])')
KEY = re.compile(r"\s*([^,={}\n]*)")
FIELD_NAME = re.compile(rf'(?P<comma>(?:{GAP},)*){GAP}(?P<name>[^,={{}}"@\n]+)={GAP}')
# A piece of a value: an opening brace or quote, or a number or abbreviation. `#` joins two pieces.
PIECE = re.compile(rf'(?P<join>{GAP}#{GAP}|[ \t]*)(?P<start>[{{"]|(?![\w-]+\s*=)[^\s,#%={{}}")]++)')
END = {"{": re.compile(rf"(?:{GAP},)*{GAP}\}}"), "(": re.compile(rf"(?:{GAP},)*{GAP}\)")}
DELIMITER = re.compile(r'\\.|[{}"]|\n(?=[ \t]*@\w+\s*[{(])')  # the last option spots the start of the next entry
UNREADABLE = "this entry cannot be read. Check that it has a key and that its braces close"


class BadEntry(Exception):
    """Raised for a malformed entry. The message says what is wrong and how to fix it."""


def read_bibtex(text: str, name: str) -> list[Reference]:
    """Parses the `text` of the file `name`. Repeated keys and fields are allowed, since Scopus exports have them."""
    abbreviations: dict[str, str] = {}
    definitions = []
    entries = []
    end = 0
    while found := OUTSIDE.search(text, end):
        start, end = found.span()
        kind = (found["type"] or "").lower()
        try:
            if found["field"]:
                raise BadEntry("this field is outside any entry. Look above it for a missing @ or a surplus brace")
            if kind == "comment" and found["bracket"] == "{":
                end = _closing(text, end, "}", is_comment=True)
            elif kind == "preamble":
                end = _fields(text, _value(text, end, abbreviations)[1], found["bracket"], abbreviations)[1]
                definitions.append(text[start:end])
            elif kind == "string":
                fields, end = _fields(text, end, found["bracket"], abbreviations)
                abbreviations.update(fields)
                definitions.append(text[start:end])
            elif kind and kind != "comment" and (key := KEY.match(text, end)):
                fields, end = _fields(text, key.end(), found["bracket"], abbreviations)
                entries.append((start, text[start:end], partial(_as_ris, kind, key[1].strip(), fields)))
        except BadEntry as problem:
            raise InputError(f"{name}, {line_at(text, start)}: {problem}.") from None
    joined = "\n".join(definitions)
    return [Reference("BibTeX", *entry, joined) for entry in entries]


def _fields(text: str, at: int, bracket: str, abbreviations: dict[str, str]) -> tuple[list[tuple[str, str]], int]:
    """Parses an entry's fields from position `at`. Returns the (name, value) pairs and the position after the entry."""
    fields: list[tuple[str, str]] = []
    while not (end := END[bracket].match(text, at)):
        if not (field := FIELD_NAME.match(text, at)):
            raise BadEntry(UNREADABLE)
        if fields and not field["comma"]:
            raise BadEntry("a comma is missing between two fields of this entry. Add it")
        value, at = _value(text, field.end(), abbreviations)
        fields.append((field["name"].strip().lower(), value))
    return fields, end.end()


def _value(text: str, at: int, abbreviations: dict[str, str]) -> tuple[str, int]:
    """Returns the value at position `at`, unquoted and with `@string` abbreviations expanded, and where it ends."""
    value = ""
    while piece := PIECE.match(text, at):
        at = piece.end()
        if "#" not in piece["join"] and value:
            value += " "
        if piece["start"] in ("{", '"'):
            at = _closing(text, at, piece["start"].replace("{", "}"))
            value += text[piece.end() : at - 1]
        else:
            value += abbreviations.get(piece["start"].lower(), piece["start"])
    return value, at


def _closing(text: str, at: int, mark: str, is_comment: bool = False) -> int:
    """Returns the position after the first `mark` outside braces. Fails at the next entry, unless `is_comment`."""
    depth = 0
    for found in DELIMITER.finditer(text, at):
        if found[0] == mark and not depth:
            return found.end()
        if found[0] == "\n" and not is_comment:
            break
        depth += (found[0] == "{") - (found[0] == "}")
    raise BadEntry(UNREADABLE)


def _as_ris(entry_type: str, key: str, fields: list[tuple[str, str]]) -> list[tuple[str, str]]:
    converted = [("TY", RIS_TYPES.get(entry_type, "GEN")), ("ID", key)]
    for name, value in fields:
        if name in NAME_LISTS:
            converted += [(NAME_LISTS[name], _family_first(person)) for person in split_multiple_persons_names(value)]
        elif name in KEYWORD_LISTS:
            converted += [("KW", plain_text(word)) for word in value.split(";" if ";" in value else ",")]
        elif name in VERBATIM:
            converted.append(as_ris(name, re.sub(r"\\url|\\(?=[_%&#])|[{}\n]", "", value), RIS_TAGS))
        elif text := plain_text(value):
            converted.append(as_ris(name, text.replace("--", "-") if name == "pages" else text, RIS_TAGS))
    return [(tag, value) for tag, value in converted if value]


def _family_first(person: str) -> str:
    """Formats a name as RIS does, family name first: `van der Berg, Anna` or `García, Luis, Jr`."""
    if re.fullmatch(r"[^,]*[a-z][^,]* (?:[A-Z]\.?-?){1,3}", person):  # `Smith JA` is a family name and then initials
        return plain_text(", ".join(person.rsplit(" ", 1)))
    name = parse_single_name_into_parts(person, strict=False)
    return plain_text(", ".join(" ".join(part) for part in (name.von + name.last, name.first, name.jr) if part))
