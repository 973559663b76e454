"""What a user's configuration adds to the built-in knowledge."""

from collections.abc import Mapping
from typing import Annotated

import pydantic

from evodedup.io.header import header_key
from evodedup.knowledge.meanings import ANY, IDENTIFYING, MEANINGS, UNKNOWN, Meaning


def _with_names(tables: object) -> object:
    """Names each meaning by its TOML key. A new one copies `kinds` and `keeps` from the one that it cleans like."""
    if not isinstance(tables, Mapping):
        return tables
    built_in = {header_key(name): name for name in MEANINGS}
    named = {}
    for key, table in tables.items():
        name = built_in.get(header_key(str(key)), key)
        if isinstance(table, Mapping):
            base = MEANINGS[built_in.get(header_key(str(table.get("cleaning"))), UNKNOWN.name)]
            kinds = {} if name in MEANINGS or "kinds" in table else {"kinds": base.kinds, "keeps": base.keeps}
            table = {**kinds, **table, "name": name}
        named[name] = table
    return named


def _checked(own: dict[str, Meaning]) -> dict[str, Meaning]:
    known = [*MEANINGS, *own, ANY, IDENTIFYING]
    for name, meaning in own.items():
        if name in ("", ANY, IDENTIFYING):
            raise ValueError(f"{name!r} cannot be the name of a meaning")
        if name in MEANINGS and meaning.model_fields_set - {"name", "headers", "clues"}:
            raise ValueError(f"{name} is built in, so it takes only headers and clues")
        beside = (other for c in meaning.clues for other in (*c.beside, *c.next_to, *c.beside_all, *c.without))
        named = {*beside, *meaning.spells_out, meaning.as_name, meaning.goes_with}
        if unknown := named.difference(known, [""]):
            raise ValueError(f"{name} refers to {min(unknown)!r}, which is no meaning")
    return own


OwnMeanings = Annotated[dict[str, Meaning], pydantic.BeforeValidator(_with_names), pydantic.AfterValidator(_checked)]
"""What a user declares: new meanings, and further header terms and clues for those that are built in."""


def with_own(own: Mapping[str, Meaning]) -> list[Meaning]:
    """Merges the user's meanings with the built-in ones. The user's come first, so that they win a tie."""
    meanings = dict(own)
    for name, meaning in MEANINGS.items():
        if added := own.get(name):
            more = {"headers": f"{meaning.headers} {added.headers}", "clues": meaning.clues + added.clues}
            meaning = meaning.model_copy(update=more)
        meanings[name] = meaning
    return list(meanings.values())
