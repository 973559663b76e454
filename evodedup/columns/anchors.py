"""Anchors: pairs of rows from two sources that match, found before it is known which columns correspond.

Two columns hold the same thing if they agree on the anchors (Bilke and Naumann, 2005).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from evodedup.arrays.hashing import combine, hash_strings
from evodedup.cleaning.clean import clean
from evodedup.io.source import Source, first_rows
from evodedup.records.ids import read_ids
from evodedup.records.inputs import as_labels
from evodedup.records.pairs import Pairs
from evodedup.records.table import Records

FEWEST_MATCHES = 10  # with fewer matches, a column's agreement rate is too noisy to use
MOST_ANCHORS = 300  # enough to estimate an agreement rate with a standard error below 0.03
# Rows sampled from the smaller and the larger source. With a million rows in each, about 100 matches are still sampled.
ROWS_OF_SMALLER, ROWS_OF_LARGER = 2_000, 50_000
MOST_HOLDERS = 500  # ignore words found in more rows of the larger sample than this, or the search turns quadratic
CHARACTERS_READ = 200  # only this many characters of each cell are compared


@dataclass(frozen=True)
class LabelledRows:
    """The user's labels. They are read only if there are columns to pair."""

    sources: Sequence[Source]
    id_column: str | None
    entity: str | None
    file: Source | None

    @cached_property
    def _matches(self) -> Pairs:
        starts = first_rows(self.sources)
        rows = np.concatenate([start + _by_content(_cells(s)) for s, start in zip(self.sources, starts, strict=False)])
        source = np.repeat(np.arange(len(self.sources)), np.diff(starts))
        records = Records({}, source, len(self.sources), rows, rows)
        matches = as_labels(self.entity, self.file, read_ids(self.sources, self.id_column), records).matches()
        return matches.renamed(rows)

    def between(self, earlier: Source, later: Source) -> Pairs:
        """The labelled matches between two sources, as row numbers in each."""
        if self.entity is None and self.file is None:
            return Pairs(np.zeros(0, int), np.zeros(0, int))
        starts = dict(zip(self.sources, first_rows(self.sources), strict=False))
        left, right = self._matches.left - starts[earlier], self._matches.right - starts[later]
        return Pairs(left, right)[(left >= 0) & (left < len(earlier)) & (right >= 0) & (right < len(later))]


def _cells(source: Source) -> list[pa.Array]:
    return [source.text(header) for header in source.headers]


def find_anchors(left: Sequence[pa.Array], right: Sequence[pa.Array], labelled: Pairs) -> Pairs:
    """Picks matching row pairs: the labelled matches if there are enough, or else those `_clear_matches` finds."""
    if not left or not right:
        return labelled[:0]
    found = labelled if len(labelled) >= FEWEST_MATCHES else _clear_matches(left, right)
    hashes = combine(_row_hashes([c.take(found.left) for c in left]), _row_hashes([c.take(found.right) for c in right]))
    return found[np.argsort(hashes)[:MOST_ANCHORS]]


def _clear_matches(left: Sequence[pa.Array], right: Sequence[pa.Array]) -> Pairs:
    """Pairs of rows that are each other's unique best match, and share more words than chance would explain.

    If a word is in f of the n left rows and g of the m right rows, a random pair shares it with probability
    p = f g / (n m). A pair's surprise is the sum of -log(p) over its shared words. Chance alone reaches log(n m).
    """
    if len(left[0]) > len(right[0]):
        swapped = _clear_matches(right, left)
        return Pairs(swapped.right, swapped.left)
    rows = _by_content(left)[:ROWS_OF_SMALLER], _by_content(right)[:ROWS_OF_LARGER]
    one, other = _word_matrices([c.take(rows[0]) for c in left], [c.take(rows[1]) for c in right])
    by_chance = np.log(len(rows[0]) * len(rows[1]))
    surprises = by_chance - np.log(np.maximum(one.sum(axis=0) * other.sum(axis=0), 1))
    surprises[other.sum(axis=0) > MOST_HOLDERS] = 0
    weighted = one.multiply(surprises).tocsr()
    weighted.eliminate_zeros()
    scores = (weighted @ other.T).tocoo()
    is_clear = scores.data > by_chance + np.log(2)
    at_left, at_right, surprise = scores.row[is_clear], scores.col[is_clear], scores.data[is_clear].round(6)
    is_best = _is_only_best(at_left, surprise) & _is_only_best(at_right, surprise)
    # If there are plenty, keep the better half. The rest may only be related, such as two books by one author.
    is_best &= surprise >= (np.median(surprise[is_best]) if is_best.sum() > MOST_ANCHORS else 0)
    return Pairs(rows[0][at_left[is_best]], rows[1][at_right[is_best]])


def _is_only_best(rows: np.ndarray, scores: np.ndarray) -> np.ndarray:
    best = np.zeros(rows.max(initial=0) + 1)
    np.maximum.at(best, rows, scores)
    is_best = scores == best[rows]
    return is_best & (np.bincount(rows, is_best)[rows] == 1)


def _word_matrices(*tables: Sequence[pa.Array]) -> list[csr_array]:
    """Builds a binary (rows, words) matrix for each table, over one shared vocabulary."""
    words = [pc.utf8_split_whitespace(pc.binary_join_element_wise(*map(wording, table), " ")) for table in tables]
    vocabulary = pa.concat_arrays([own.flatten() for own in words]).unique()
    matrices = []
    for own in words:
        places = pc.list_parent_indices(own).to_numpy(), pc.index_in(own.flatten(), vocabulary).to_numpy()
        is_word = pc.binary_length(own.flatten()).to_numpy() > 0
        matrices.append((csr_array((is_word, places), shape=(len(own), len(vocabulary))) > 0).astype(float))
    return matrices


def wording(cells: pa.Array) -> pa.Array:
    """Normalises cells so that columns of any type can be compared: 1932.0 becomes 1932, and KX-108 becomes kx108."""
    shortened = pc.replace_substring_regex(pc.utf8_slice_codeunits(cells, 0, CHARACTERS_READ), r"(\d)\.0+$", r"\1")
    return pc.replace_substring(clean(shortened, "text"), "-", "")


def _row_hashes(columns: Sequence[pa.Array]) -> np.ndarray:
    return reduce(combine, map(hash_strings, columns))


def _by_content(columns: Sequence[pa.Array]) -> np.ndarray:
    return np.argsort(_row_hashes(columns))
