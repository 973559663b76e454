"""A file of constraints that grows by one decision at a time, and never contradicts itself.

Besides the columns that `--constraints` reads, each line has `step`, the number of the decision that added it. If a
later decision overrules a line, `label` moves to the column `said`, and `withdrawn` gets that decision's step for undo.
"""

from pathlib import Path

import numpy as np
import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.source import Source
from evodedup.labelling.sheet import LABELS, identifying_columns, open_sheet
from evodedup.records.ids import Ids


class Corrections:
    """Edits the constraints file. Row numbers count through all the sources, as if these were concatenated."""

    def __init__(self, path: Path, ids: Ids, is_named: np.ndarray) -> None:
        """`is_named` marks the rows that get their own constraint. The rest are exact copies and cluster with those."""
        self.is_named = is_named
        self.sheet, _ = open_sheet(path, ids, skip_unknown_ids=True)
        self.headers = list(dict.fromkeys([*self.sheet.table.column_names, "step", "said", "withdrawn"]))

    @property
    def source(self) -> Source | None:
        return Source(str(self.sheet.path), self.sheet.table) if len(self.sheet) else None

    @property
    def steps(self) -> int:
        return max((int(line["step"]) for line in self._lines() if line["step"].isdecimal()), default=0)

    def join(self, rows: np.ndarray, ends: tuple[int, int]) -> None:
        """Makes one cluster of `rows`. `ends` are the two rows that the user picked, which always get a constraint."""
        left, right, labels = self._pairs()
        overruled = (labels == LABELS[False]) & np.isin(left, rows) & np.isin(right, rows)
        first, *others = np.union1d(rows[self.is_named[rows]], ends)
        self._add([(first, row, True) for row in others], overruled)

    def part(self, row: int, others: np.ndarray) -> None:
        """Separates `row` from `others`. Those of `others` that had a must-match with `row` stay joined together."""
        left, right, labels = self._pairs()
        overruled = (labels == LABELS[True]) & np.isin(left + right - row, others) & ((left == row) | (right == row))
        partners = np.unique((left + right - row)[overruled])
        pairs = [(row, other, False) for other in others[self.is_named[others]]]
        self._add(pairs + [(partners[0], other, True) for other in partners[1:]], overruled)

    def undo(self) -> None:
        last = str(self.steps)
        lines = [line for line in self._lines() if line["step"] != last]
        self._save([n | {"label": n["said"], "withdrawn": ""} if n["withdrawn"] == last else n for n in lines])

    def _add(self, pairs: list[tuple[int, int, bool]], overruled: np.ndarray) -> None:
        if not pairs:
            return
        step, lines = str(self.steps + 1), self._lines()
        for place in np.flatnonzero(overruled):
            lines[place] |= {"label": "", "said": lines[place]["label"], "withdrawn": step}
        left, right, same = map(np.array, zip(*pairs, strict=True))
        added = pa.table(identifying_columns(self.sheet.ids, left, right)).to_pylist()
        if not all(line["left_id"] and line["right_id"] for line in added):
            raise InputError("A row of this cluster has no id, so the decision cannot be saved. Give each row an id.")
        self._save(lines + [line | {"label": LABELS[s], "step": step} for line, s in zip(added, same, strict=True)])

    def _pairs(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        left, right = self.sheet.ids.find_pairs(self.source) if self.source else np.zeros((2, 0), int)
        return left, right, np.array(self.sheet.table["label"].to_pylist(), str)

    def _lines(self) -> list[dict[str, str]]:
        return [dict.fromkeys(self.headers, "") | line for line in self.sheet.table.to_pylist()]

    def _save(self, lines: list[dict[str, str]]) -> None:
        self.sheet.save(pa.table({h: pa.array([line.get(h, "") for line in lines], pa.string()) for h in self.headers}))
