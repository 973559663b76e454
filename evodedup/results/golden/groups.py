"""Which columns belong together, such as the parts of an address, and so must come from one row."""

from collections.abc import Mapping

from evodedup.cleaning.field import Field
from evodedup.cleaning.profile import header_words
from evodedup.knowledge.meanings import UNKNOWN, Meaning


def column_groups(fields: Mapping[str, Field]) -> list[list[str]]:
    """Groups the headers whose values must come from one row; most are alone. `fields` must be in column order."""
    meanings = {header: field.means for header, field in fields.items()}
    present = {meaning.name: meaning for meaning in meanings.values()}
    declared = [present.get(meaning.goes_with, meaning).group for meaning in meanings.values()]
    named: dict[str, list[str]] = {}
    alone = []
    for place, (header, group) in enumerate(zip(meanings, declared, strict=True)):
        if meanings[header] is UNKNOWN and 0 < place < len(declared) - 1 and declared[place - 1] == declared[place + 1]:
            group = declared[place - 1]  # an unknown column inside a group, such as `line 2`, joins it
        if group:
            named.setdefault(group, []).append(header)
        else:
            alone.append([header])
    return alone + [part for headers in named.values() for part in _split_by_qualifier(headers, meanings)]


def _split_by_qualifier(headers: list[str], meanings: Mapping[str, Meaning]) -> list[list[str]]:
    """Splits a group that holds two things of one kind, such as a shipping and a billing address.

    E.g. the `billing` headers split off if they cover two or more meanings (street, city), all found in the rest too.
    """
    words = {header: header_words(header) for header in headers}
    for word in dict.fromkeys(word for own in words.values() for word in own):
        inside = [header for header in headers if word in words[header]]
        outside = [header for header in headers if word not in words[header]]
        held = {meanings[header] for header in inside}
        if len(held) > 1 and held <= {meanings[header] for header in outside}:
            return [inside, *_split_by_qualifier(outside, meanings)]
    return [headers]
