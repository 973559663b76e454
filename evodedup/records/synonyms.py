"""The user's synonyms, read and checked."""

from collections.abc import Callable, Mapping

import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.source import Source
from evodedup.records.ids import require
from evodedup.records.inputs import Table, as_source


def tidy(text: str) -> str:
    """`text` with single spaces between its words, and none at its ends."""
    return " ".join(text.split())


def read_synonyms(given: Table | Mapping[str, str], key: Callable[[str], str] = str.casefold) -> dict[str, str]:
    """Maps each value to its final target: a -> b and b -> c give a -> c. Values are compared by `key(value)`."""
    if isinstance(given, Mapping):
        given = Source("synonyms", pa.table({"from": [*map(str, given)], "to": [*map(str, given.values())]}))
    file = as_source(given, "synonyms")
    headers = [require(file, name, "Synonyms need the columns from,to.") for name in ("from", "to")]
    values, targets = ([*map(tidy, file.text(header).to_pylist())] for header in headers)
    target_of: dict[str, str] = {}
    for row, (value, target) in enumerate(zip(values, targets, strict=True)):
        if bool(value) != bool(target):
            blank = "to" if value else "from"
            raise InputError(f"{file.place(row)}: `{blank}` is blank. Fill it in, or delete the row.")
        if key(known := target_of.setdefault(key(value), target)) != key(target):
            raise InputError(f"{file.place(row)}: {value!r} has two targets, {known!r} and {target!r}. Keep one.")

    def end_of(value: str) -> str:
        chain = {key(value): value}
        while key(target := target_of.get(key(value), value)) != key(value):
            if key(target) in chain:
                cycle = " -> ".join(map(repr, [*chain.values(), target]))
                raise InputError(f"{file.name} has a cycle: {cycle}. Let them all lead to one value.")
            chain[key(target)] = value = target
        return target

    return {value: end_of(value) for value in sorted(values) if value}
