"""The rows of a master list as they were given, with their ids."""

from bisect import bisect_right
from typing import Any

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import hash_strings, places_among
from evodedup.errors import InputError
from evodedup.io.source import Source
from evodedup.records.ids import Ids, read_ids


class Rows:
    """Rows are only ever appended, so one thread may add rows while other threads read the earlier ones."""

    def __init__(self, ids: Ids) -> None:
        self._id_column = ids.column
        self._has_ids = len(ids.numbered) < len(ids.sources)
        self._parts = list(zip(ids.sources, ids.values, strict=True))
        self._starts = np.cumsum([0, *map(len, ids.sources)]).tolist()
        self._first_ids = np.sort(hash_strings(ids.together()))
        self._added_ids: set[str] = set()

    def row(self, number: int) -> tuple[str, str, dict[str, Any]]:
        """The row's source name, id and cells."""
        part = bisect_right(self._starts, number) - 1
        source, ids = self._parts[part]
        place = number - self._starts[part]
        return source.name, ids[place].as_py(), source.table.slice(place, 1).to_pylist()[0]

    def new_ids(self, source: Source) -> pa.Array:
        """Returns the ids for new rows, refusing blank or used ones. If there is no id column, numbers the rows."""
        if not self._has_ids and source.find(self._id_column) is None:
            ids = pa.array(np.arange(len(source)) + self._starts[-1] + 1).cast(pa.string())
        else:
            ids = read_ids([source], self._id_column).values[0]
        is_taken = places_among(hash_strings(ids), self._first_ids) >= 0
        for row, (id, taken) in enumerate(zip(ids.to_pylist(), is_taken, strict=True)):
            if not id or taken or id in self._added_ids:
                problem = f"{id!r} is in the index already" if id else "is blank"
                raise InputError(f"{source.place(row)}: {self._id_column} {problem}. Give each record its own id.")
        return ids

    def append(self, source: Source, ids: pa.Array) -> None:
        self._added_ids.update(ids.to_pylist())
        self._parts.append((source, ids))
        self._starts.append(self._starts[-1] + len(source))
