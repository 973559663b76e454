"""Evidence from how values are spelled."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import DamerauLevenshtein, JaroWinkler, Levenshtein, Prefix
from rapidfuzz.process import cpdist

from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Compare, Measure, of_values
from evodedup.records.pairs import Pairs
from evodedup.records.table import MISSING, Column

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]

LONGEST = 255  # characters compared; time grows with the square of the length
MOST_SLIPS = 2


def _heads(column: Column) -> pa.Array:
    is_long = pc.max(pc.binary_length(column.values)).as_py() > LONGEST
    return pc.utf8_slice_codeunits(column.values, 0, LONGEST) if is_long else column.values


def _strings(statistics: Statistics, columns: tuple[str, ...], codes: np.ndarray) -> np.ndarray:
    return statistics.derived(columns, _heads).take(codes).to_numpy(zero_copy_only=False)


def _spelled(scorer: Scorer) -> Compare:
    def compare(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
        result, unequal = np.ones(len(one)), np.flatnonzero(one != other)
        result[unequal] = scorer(*(_strings(statistics, columns, codes[unequal]) for codes in (one, other)))
        return result

    return of_values(compare)


def _edits(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return cpdist(one, other, scorer=Levenshtein.normalized_similarity, dtype=np.float64)


def _jaro(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return cpdist(one, other, scorer=JaroWinkler.normalized_similarity, dtype=np.float64)


def _typos(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """1 for no slip of the finger, 2/3 for one, 1/3 for two. Exchanging two neighbours is one slip."""
    slips = cpdist(one, other, scorer=Levenshtein.distance, score_cutoff=2 * MOST_SLIPS, dtype=np.int32)
    # Counting exchanges is several times slower, and can at most halve the distance.
    near = np.flatnonzero((slips > 1) & (slips <= 2 * MOST_SLIPS))
    slips[near] = cpdist(one[near], other[near], scorer=DamerauLevenshtein.distance, dtype=np.int32)
    return np.maximum(1 - slips / (MOST_SLIPS + 1), 0)


def _lengths(column: Column) -> np.ndarray:
    return np.minimum(pc.utf8_length(column.values).to_numpy(), LONGEST)


def _starts(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The share of the shorter value that also starts the longer: 1 for an initial or a cut-off value."""
    result, unequal = np.ones(len(one)), np.flatnonzero(one != other)
    one, other, lengths = one[unequal], other[unequal], statistics.derived(columns, _lengths)
    shared = cpdist(*(_strings(statistics, columns, codes) for codes in (one, other)), scorer=Prefix.similarity)
    result[unequal] = shared / np.minimum(lengths[one], lengths[other])
    return result


def _swapped(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    """How well each record's first column is spelled like the other record's second."""
    result = np.full(len(pairs), np.nan)
    first, second = (statistics.records.columns[name].codes for name in columns)
    for one, other in ((first[pairs.left], second[pairs.right]), (first[pairs.right], second[pairs.left])):
        at = np.flatnonzero((one != MISSING) & (other != MISSING))
        alike = _edits(_strings(statistics, columns[:1], one[at]), _strings(statistics, columns[1:], other[at]))
        result[at] = np.fmin(result[at], alike)
    return result


MEASURES = {
    "edits": Measure(
        _spelled(_edits),
        ("name", "text", "code", "date"),
        200,
        "{} spelled alike",
        "{} spelled differently",
        grows_with_length=True,
    ),
    "jaro": Measure(_spelled(_jaro), ("name",), 220, "{} has like letters", "{} has other letters"),
    "typos": Measure(
        _spelled(_typos), ("name", "code", "date"), 250, "same {} but for typos", "{} differs beyond typos"
    ),
    "starts": Measure(of_values(_starts), ("name", "text", "code"), 150, "{} starts alike", "{} starts differently"),
    "swapped": Measure(_swapped, ("name",), 700, "{} and {} swapped", "{} and {} not swapped", arity=2),
}
