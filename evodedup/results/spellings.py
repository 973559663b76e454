"""For `unify`: the distinct spellings of one column, and the best spelling in each cluster of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings
from evodedup.cleaning.fold import matches
from evodedup.cleaning.garbled import is_garbled
from evodedup.io.source import Source
from evodedup.matching.constraints import Constraints
from evodedup.matching.graph import FLOOR
from evodedup.records.pairs import components, joined
from evodedup.records.synonyms import tidy
from evodedup.results.golden.ranking import best_in_cluster, has_mixed_case, votes
from evodedup.results.run import Run

ID, TARGET = "evodedup id", "evodedup target"
FEWEST_ROWS, TYPO_SHARE = 3, 0.1
"""Two words count as distinct, not as typos, if each is in at least FEWEST_ROWS rows and the rarer one is in more than
TYPO_SHARE times as many rows as the other."""


@dataclass(frozen=True)
class Spellings:
    """A column's distinct spellings. An entry is a distinct tuple of a spelling and its values in any rule columns."""

    entries: pa.Table
    """One row for each entry: the spelling as typed, and then the columns named by --must-agree and --same-if."""
    of_row: np.ndarray
    """For each input row, its index in `entries`."""
    synonyms: Mapping[str, str]

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.of_row, minlength=len(self.entries))

    @cached_property
    def names(self) -> pa.Array:
        """Each entry's spelling without stray spaces, replaced by its synonym if it has one."""
        tidied = map(tidy, self.entries.column(0).to_pylist())
        return pa.array([self.synonyms.get(name, name) for name in tidied], pa.string())

    @cached_property
    def is_stated(self) -> np.ndarray:
        return np.asarray(pc.is_in(self.names, pa.array(self.synonyms.values(), pa.string())))

    @cached_property
    def _records(self) -> tuple[pa.Table, np.ndarray]:
        """Returns the table of records to cluster, and each entry's index in that table (-1 for a blank spelling).

        A record's id is built from its values, so that saved answers stay valid if the rows are reordered. The id is in
        brackets, so that its spaces and decimals are not trimmed.
        """
        columns = [self.names, *self.entries.columns[1:]]
        table = pa.table(columns, self.entries.column_names)
        values = pc.binary_join_element_wise(*columns, " | ")
        table = table.append_column(ID, pc.binary_join_element_wise("[", values, "]", ""))
        if self.synonyms:  # targets are written in hexadecimal, so that cleaning cannot make two of them equal
            targets = ["x" + name.encode().hex() for name in self.names.to_pylist()]
            table = table.append_column(TARGET, pc.if_else(self.is_stated, pa.array(targets, pa.string()), ""))
        ids = table[ID].filter(pc.not_equal(self.names, "")).unique()
        return table.take(pc.index_in(ids, table[ID])), pc.index_in(table[ID], ids).fill_null(-1).to_numpy()

    @property
    def records(self) -> pa.Table:
        return self._records[0]

    def clusters(self, run: Run) -> np.ndarray:
        """Returns the cluster id of each of `records`, given a run on them, after separating common single words.

        The run saw each spelling once, so it could not know that Iceland has too many rows to be a typo for Ireland.
        Such words are kept apart unless an answer or a rule joins them. Longer names have other words as evidence.
        """
        column, of_entry = run.records.columns[self.entries.column_names[0]], self._records[1]
        word = column.loose.dictionary_encode().indices.to_numpy()[column.codes]
        rows = np.bincount(word[run.records.of_row[of_entry[of_entry >= 0]]], self.counts[of_entry >= 0])[word]
        is_common = (rows >= FEWEST_ROWS) & matches(column.loose, r"\pL+")[column.codes]
        pairs = run.graph.pairs[run.graph.probability > FLOOR]
        pairs = pairs[is_common[pairs.left] & is_common[pairs.right] & (word[pairs.left] != word[pairs.right])]
        counts, bound = pairs.renamed(rows), pairs.renamed(components(run.graph.bound, len(rows)))
        is_no_typo = np.minimum(counts.left, counts.right) > TYPO_SHARE * np.maximum(counts.left, counts.right)
        never = joined([run.constraints.never, pairs[is_no_typo & (bound.left != bound.right)]])
        return replace(run, constraints=Constraints(run.constraints.must, never)).cluster_ids[run.records.of_row]

    def unified(self, clusters: np.ndarray) -> pa.Array:
        """Returns, for each entry, the best spelling in its cluster. `clusters` has the cluster of each of `records`.

        A synonym's target value wins. Next comes the commonest spelling, counted first ignoring case and then exactly.
        """
        cluster, names = np.append(clusters + 1, 0)[self._records[1]], self.names  # blanks (-1) go to cluster 0
        rows = [votes(hash_strings(texts), cluster, self.counts) for texts in (pc.utf8_lower(names), names)]
        merits = [self.is_stated, ~is_garbled(names), *rows, has_mixed_case(names), pc.utf8_length(names).to_numpy()]
        alphabetical = -pc.rank(names).to_numpy().astype(int)  # breaks ties, so that row order does not matter
        return names.take(best_in_cluster([*merits, alphabetical], cluster))

    def mapping(self, unified: pa.Array) -> pa.Table:
        """Returns a `from,to,count` table, sorted by `to`. A spelling with several unified forms gets its commonest."""
        table = pa.table({"from": self.entries.column(0), "to": unified, "count": self.counts})
        table = table.filter(pc.not_equal(unified, "")).group_by(["from", "to"]).aggregate([("count", "sum")])
        table = table.sort_by([("count_sum", "descending"), ("to", "ascending")])
        table = table.group_by("from", use_threads=False).aggregate([("to", "first"), ("count_sum", "sum")])
        table = table.select(["from", "to_first", "count_sum_sum"]).rename_columns(["from", "to", "count"])
        return table.sort_by([("to", "ascending"), ("count", "descending"), ("from", "ascending")])


def spellings_of(source: Source, headers: Sequence[str], synonyms: Mapping[str, str]) -> Spellings:
    """Collects the distinct spellings in the column `headers[0]`. The other headers are the columns that rules name."""
    of_row = np.zeros(len(source), np.int64)
    for header in headers:
        codes = source.text(header).dictionary_encode().indices.to_numpy()
        of_row = pa.array(of_row << 32 | codes).dictionary_encode().indices.to_numpy().astype(np.int64)
    examples = np.zeros(of_row.max(initial=-1) + 1, np.int64)
    examples[of_row] = np.arange(len(of_row))
    return Spellings(pa.table({header: source.text(header).take(examples) for header in headers}), of_row, synonyms)
