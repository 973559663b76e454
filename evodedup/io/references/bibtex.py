"""BibTeX files. bibtexparser splits them into entries, and pylatexenc knows what each LaTeX command stands for."""

import logging
import re
from collections.abc import Mapping
from functools import cache, partial

from bibtexparser import model
from bibtexparser.entrypoint import parse_string
from bibtexparser.middlewares.names import parse_single_name_into_parts, split_multiple_persons_names
from pylatexenc.latex2text import LatexNodes2Text

from evodedup.errors import InputError
from evodedup.io.references.reference import Reference, as_ris

# Without a handler, Python would print the parser's warnings ahead of our own message about the same fault.
logging.getLogger("bibtexparser").addHandler(logging.NullHandler())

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
VERBATIM = ("url", "doi", "file")  # a backslash in these starts no command

INNERMOST_BRACES = re.compile(r"(?<!\\)\{(?:[^{}\\]|\\.)*\}", re.DOTALL)
# A piece of a value whose braced groups are masked: a group, a quoted text, or a number or abbreviation.
PIECE = r'\0+|"(?:[^"\\]|\\.)*"|[^\s\0"#=]+'
ACCENT = r"""\\(?:[`'^"~=.]|[bcdHkruv](?![a-zA-Z]))\s*(?:\{[^{}]*\}|\\[ij]\b|\w)"""
MARKUP = re.compile(rf"{ACCENT}|\\[a-zA-Z]+ ?|\\.|[{{}}]")
MATHEMATICS = re.compile(r"(?<!\\)\$([^$]*[\\^_][^$]*)(?<!\\)\$")


def read_bibtex(text: str, name: str) -> list[Reference]:
    """Entries that repeat a key or a field are records like any other: Scopus writes both."""
    parsed = parse_string(text, parse_stack=[]).blocks
    blocks = [getattr(block, "ignore_error_block", None) or block for block in parsed]
    definitions = "\n".join(block.raw or "" for block in blocks if isinstance(block, model.String | model.Preamble))
    abbreviations: dict[str, str] = {}
    references = []
    for block in blocks:
        line = (block.start_line or 0) + 1
        place = f"{name}, line {line}"
        if isinstance(block, model.ParsingFailedBlock):
            raise InputError(f"{place}: this entry cannot be read. Check that it has a key and that its braces close.")
        if isinstance(block, model.String):
            abbreviations[block.key.lower()] = _expanded(block.value, abbreviations, place)
        if isinstance(block, model.Entry):
            fields = [(field.key.lower(), _expanded(field.value, abbreviations, place)) for field in block.fields]
            converted = partial(_as_ris, block.entry_type, block.key, fields)
            references.append(Reference("BibTeX", line, block.raw or "", converted, definitions))
    return references


def _expanded(value: str, abbreviations: Mapping[str, str], place: str) -> str:
    """A value without its outer braces or quotes, with its abbreviations filled in and its `#` pieces joined."""
    masked = value
    groups = 1
    while groups:
        masked, groups = INNERMOST_BRACES.subn(lambda group: "\0" * len(group[0]), masked)
    if re.search(r'[\0"\s]\s*[\w-]+\s*=', re.sub(PIECE, lambda piece: piece[0][0], masked)):
        raise InputError(f"{place}: a comma is missing between two fields of this entry. Add it.")
    pieces = []
    for match in re.finditer(PIECE, masked):
        piece = value[match.start() : match.end()]
        pieces.append(piece[1:-1] if piece[0] in '{"' else abbreviations.get(piece.lower(), piece))
    return ("" if "#" in masked else " ").join(pieces)


def _as_ris(entry_type: str, key: str, fields: list[tuple[str, str]]) -> list[tuple[str, str]]:
    converted = [("TY", RIS_TYPES.get(entry_type.lower(), "GEN")), ("ID", key)]
    for name, value in fields:
        if name in NAME_LISTS:
            converted += [(NAME_LISTS[name], _family_first(person)) for person in split_multiple_persons_names(value)]
        elif name in KEYWORD_LISTS:
            converted += [("KW", _plain(word)) for word in value.split(";" if ";" in value else ",")]
        elif name in VERBATIM:
            converted.append(as_ris(name, re.sub(r"\\(?=[_%&#])|[{}\n]", "", value), RIS_TAGS))
        elif text := _plain(value):
            converted.append(as_ris(name, text.replace("--", "-") if name == "pages" else text, RIS_TAGS))
    return [(tag, value) for tag, value in converted if value]


def _family_first(person: str) -> str:
    """As RIS writes a name: `van der Berg, Anna` or `García, Luis, Jr`."""
    if re.fullmatch(r"[^,]*[a-z][^,]* [A-Z]{1,3}", person):  # `Smith JA`, in which BibTeX would take JA for the family
        return _plain(person)
    name = parse_single_name_into_parts(person, strict=False)
    return _plain(", ".join(" ".join(part) for part in (name.von + name.last, name.first, name.jr) if part))


def _plain(latex: str) -> str:
    """Commands are translated one by one, since exports leave `%`, `&` and `$` unescaped in the text around them."""
    text = MARKUP.sub(lambda markup: _translated(markup[0]), MATHEMATICS.sub(r"\1", latex))
    return " ".join(text.split())


@cache
def _translated(markup: str) -> str:
    if markup in "{}":
        return ""
    try:
        return LatexNodes2Text().latex_to_text(markup)
    except (IndexError, AttributeError, TypeError, KeyError):  # a command such as \href, cut off from its arguments
        return ""
