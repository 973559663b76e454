"""Extracts the columns that references are compared by, in one format whichever database exported them."""

import re
from collections import defaultdict
from collections.abc import Mapping

from evodedup.io.references.reference import Reference

# For each column, the RIS tags that may hold it. The first tag that a record has is used.
TAGS = {
    "title": ("TI", "T1", "CT", "BT"),
    "authors": ("AU", "A1", "A2", "ED"),
    "year": ("PY", "Y1", "DA"),
    "journal": ("JF", "T2", "JO", "JA", "J2", "J1"),
    "volume": ("VL",),
    "issue": ("IS",),
    "pages": ("SP", "C7"),
    "doi": ("DO", "DI"),
    "abstract": ("AB", "N2"),
}
DOI = r"10\.\d{4,9}/\S+"
MOST_INITIALS = 3


def column_values(reference: Reference) -> dict[str, str]:
    """A value for every column, with "" for what the reference lacks."""
    by_tag = defaultdict(list)
    for tag, value in reference.ris_fields():
        by_tag[tag].append(value)
    held = {column: next((by_tag[tag] for tag in tags if by_tag[tag]), [""]) for column, tags in TAGS.items()}
    values = {column: found[0] for column, found in held.items()}
    values["authors"] = "; ".join(_abbreviated(author) for author in held["authors"] if author != "others")
    values["year"] = _first_match(r"\d{4}", [value for tag in TAGS["year"] for value in by_tag[tag]])
    values["pages"] = _page_range(values["pages"], by_tag["EP"][0] if by_tag["EP"] else "")
    values["doi"] = _doi(by_tag)
    return values


def _first_match(pattern: str, values: list[str]) -> str:
    match = re.search(pattern, "\n".join(values))
    return match[0] if match else ""


def _doi(by_tag: Mapping[str, list[str]]) -> str:
    """The bare DOI. Some databases give it only as a link, or under the tag for the type of work (`M3`)."""
    values = by_tag["UR"] + by_tag["L3"] + by_tag["M3"]
    links = [value for value in values if re.match(r"(\S*doi\.org/|doi: ?)?10\.", value)]
    return _first_match(DOI, [*by_tag["DO"], *by_tag["DI"], *links])


def _abbreviated(author: str) -> str:
    """`Neilen, Amanda D.`, `Neilen, A.D.` and `Neilen, AD` all become `Neilen AD`, as PubMed abbreviates."""
    family, _, given = author.partition(",")
    names = re.findall(r"\w+", given.partition(",")[0])
    initials = "".join(name if name.isupper() and len(name) <= MOST_INITIALS else name[0] for name in names)
    return f"{family} {initials}".strip()


def _page_range(start: str, end: str) -> str:
    """Normalises a page range to `188-197`. It may be given as `188-197`, as `188-97`, or as `start` and `end`."""
    first, *others = re.split(r"\s*[-–]+\s*", start)
    last = others[0] if others else end
    if len(others) > 1 or not first:
        return start
    if first.isdigit() and last.isdigit():
        last = first[: -len(last)] + last
    return f"{first}-{last}" if last and last != first else first
