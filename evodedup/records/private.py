"""Decides which columns may be shown in reports, review files and labelling questions, and under which headers."""

import re
from collections.abc import Iterable

from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import matches
from evodedup.io.source import Source
from evodedup.knowledge import secrets


def shown_headers(source: Source, hidden: Iterable[str]) -> list[str]:
    """The columns that are not named in `hidden`, and hold no password or token."""
    left_out = {source.find(name) for name in hidden}
    return [
        header
        for header in source.columns
        if header not in left_out
        and not re.search(secrets.HEADER, header.lower().replace("_", " "))
        and not matches(source.text(header), secrets.VALUE).any()
    ]


def shared_headers(fields: Iterable[Field], source: Source) -> dict[str, str]:
    """Maps the source's headers to field names, so that one field is shown in one column for all sources."""
    names = {}
    for field in fields:
        header = field.header_in(source)
        if header and not field.is_part_of(header) and source.find(field.name) is None:
            names[header] = field.name
    return names
