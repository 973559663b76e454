"""The file behind the merge rule `chosen:FILE`. A line `id,column` says: for this column, keep that row's value."""

import os
from pathlib import Path

import numpy as np
import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.write import write_table
from evodedup.labelling.sheet import identifying_columns
from evodedup.records.ids import ABSENT, Ids, require
from evodedup.records.read import read


def read_chosen(path: str | os.PathLike[str], ids: Ids) -> list[tuple[str, int]]:
    """Returns each line as (header, input row index). Skips lines about rows that are no longer in the data."""
    file = read(path)
    columns = require(file, "column", "Chosen values need the columns id,column.")
    file = file.only(np.flatnonzero((ids.matches(file, "id")[0] != ABSENT).any(axis=0)))
    return list(zip(file.text(columns).to_pylist(), ids.find(file, "id", "source").tolist(), strict=True))


def write_chosen(path: Path, ids: Ids, chosen: list[tuple[str, int]]) -> None:
    columns, rows = zip(*chosen, strict=True)
    named = identifying_columns(ids, np.array(rows), np.array(rows))
    headers = {"left_id": "id", "left_source": "source", "left_checksum": "id_checksum"}
    own = {header: named[name] for name, header in headers.items() if name in named}
    if "" in own["id"].to_pylist():
        raise InputError("That row has no id, so the choice cannot be saved. Give each row an id.")
    write_table(pa.table(own | {"column": columns}), path)
