"""Evidence from how values are spelled."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import DamerauLevenshtein, JaroWinkler, Levenshtein, Prefix
from rapidfuzz.process import cpdist

from evodedup.arrays.hashing import code_points, mix
from evodedup.arrays.parallel import batches
from evodedup.cleaning.fold import as_mask
from evodedup.cleaning.scripts import OTHER_SCRIPTS, transliterate
from evodedup.evidence.closeness import is_spelled, shows_slips
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import LONGEST, Compare, Measure, Sql, capped, of_values
from evodedup.records.column import MISSING, Column
from evodedup.records.pairs import Pairs

MOST_SLIPS = 2  # a slip is a typing error: a character added, dropped, changed or exchanged with its neighbour
VALUES_AT_ONCE = 16_384
MOST_KEPT_STRINGS = 100_000  # making Python's strings is slow, and keeping more of them takes too much memory
LONGEST_COUNTED = 13  # characters; with the two spaces around a value, four bits count them all
LOW_HALVES = np.uint64(0x0F0F0F0F0F0F0F0F)
CLASSES = np.uint64(1) << (np.arange(256, dtype=np.uint64) % 16 * 4)
BITS = np.uint64(1) << (mix(np.arange(256)) >> 58)


@dataclass(frozen=True)
class Spellings:
    """A column's loose values, with enough about each to settle most pairs without reading them."""

    values: pa.Array
    """The column's own, and then the transliterations of those in `OTHER_SCRIPTS`."""
    latin: np.ndarray | None
    """For each of the column's own values, its place in Latin letters. None if all are in Latin letters."""
    length: np.ndarray
    initial: np.ndarray
    outline: np.ndarray
    """A 64-bit signature, with a hashed bit for each two neighbouring characters, in either order. One slip clears two
    bits at most, so signatures rule out most pairs before an edit distance is computed."""
    letters: np.ndarray
    """How many of its characters fall into each of 16 classes, in four bits each. Two short values share so few
    neighbours that only this rules them out."""

    def strings(self, codes: np.ndarray) -> np.ndarray:
        if len(self.values) <= MOST_KEPT_STRINGS:
            return self._all_strings.take(codes)
        return self.values.take(codes).to_numpy(zero_copy_only=False)

    @cached_property
    def _all_strings(self) -> np.ndarray:
        return self.values.to_numpy(zero_copy_only=False)


def _spellings(column: Column) -> Spellings:
    return spellings_of(column.loose)


def spellings_of(values: pa.Array) -> Spellings:
    latin = None
    if (transliterated := transliterate(values, OTHER_SCRIPTS)) is not values:
        is_other = as_mask(pc.not_equal(transliterated, values))
        latin = np.where(is_other, len(values) + is_other.cumsum() - 1, np.arange(len(values)))
        values = pa.concat_arrays([values, transliterated.filter(is_other)])
    length = pc.utf8_length(values).to_numpy()
    if length.max(initial=0) > LONGEST:
        values, length = pc.utf8_slice_codeunits(values, 0, LONGEST), np.minimum(length, LONGEST)
    initials, outlines, letters = [], [], []
    for part in batches(len(values), VALUES_AT_ONCE):
        points = code_points(pc.binary_join_element_wise("", values[part], "", " ")).astype(np.uint8, copy=False)
        starts = np.cumsum(length[part] + 2) - length[part] - 2  # each value has a space at both ends
        scrambled = points * (points * 74 + 11)  # a cheap hash of each byte
        initials.append(points[starts + 1])
        outlines.append(np.bitwise_or.reduceat(BITS.take(scrambled[:-1] ^ scrambled[1:]), starts) | BITS[0])
        letters.append(np.add.reduceat(CLASSES.take(points), starts))
    return Spellings(values, latin, length, *map(np.concatenate, (initials, outlines, letters)))


def in_one_script(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the spellings to compare. A value is transliterated only if the other is in Latin letters."""
    if a.latin is None and b.latin is None:
        return one, other
    one_latin = one if a.latin is None else a.latin[one]
    other_latin = other if b.latin is None else b.latin[other]
    is_mixed = (one_latin == one) != (other_latin == other)
    return np.where(is_mixed, one_latin, one), np.where(is_mixed, other_latin, other)


Scorer = Callable[[Spellings, np.ndarray, Spellings, np.ndarray], np.ndarray]


def _spelled(scorer: Scorer) -> Compare:
    def compare(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
        spellings = statistics.derived(columns, _spellings)
        result = np.ones(len(one))
        differ = one != other
        unequal = np.flatnonzero(differ)
        one, other = in_one_script(spellings, one, spellings, other)
        result[unequal] = scorer(spellings, one[unequal], spellings, other[unequal])
        return capped(result, differ, spellings.values, one, other)

    return of_values(compare)


def _edits(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray) -> np.ndarray:
    return cpdist(a.strings(one), b.strings(other), scorer=Levenshtein.normalized_similarity, dtype=np.float64)


def _jaro(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray) -> np.ndarray:
    return cpdist(a.strings(one), b.strings(other), scorer=JaroWinkler.normalized_similarity, dtype=np.float64)


def slips(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray, most: np.ndarray | int) -> np.ndarray:
    """The Damerau-Levenshtein distance, in which exchanging two neighbours is one slip. Above `most` it is inexact."""
    result = np.full(len(one), MOST_SLIPS + 1)
    first, second = a.outline.take(one), b.outline.take(other)
    cleared = np.maximum(np.bitwise_count(first & ~second), np.bitwise_count(second & ~first))
    near = np.flatnonzero(cleared <= 2 * most)
    one, other, most = one[near], other[near], np.broadcast_to(most, len(one))[near]
    lengths = a.length.take(one), b.length.take(other)
    unshared = _unshared(a.letters.take(one), b.letters.take(other)) * (np.maximum(*lengths) <= LONGEST_COUNTED)
    # A slip changes the length by one and the letters by one, or else the letters by two at most.
    gap = abs(lengths[0] - lengths[1])
    kept = np.flatnonzero(np.maximum(unshared, gap) + gap <= 2 * most)
    texts = a.strings(one[kept]), b.strings(other[kept])
    result[near[kept]] = cpdist(*texts, scorer=DamerauLevenshtein.distance, dtype=np.int32)
    return result


def _unshared(letters: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The sum of the differences between two values' 16 counts."""
    halves = (((side >> shift & LOW_HALVES).view(np.int8) for side in (letters, others)) for shift in (0, 4))
    differences = np.add(*(abs(one - other).view(np.uint64) for one, other in halves))
    return (differences * np.uint64(0x0101010101010101) >> 56).astype(np.int32)  # adds up the eight bytes


def _typos(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray) -> np.ndarray:
    """1 for no slip of the finger, 2/3 for one, 1/3 for two."""
    return np.maximum(1 - slips(a, one, b, other, MOST_SLIPS) / (MOST_SLIPS + 1), 0)


def _starts(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray) -> np.ndarray:
    """The share of the shorter value that also starts the longer: 1 for an initial or a cut-off value."""
    result = np.zeros(len(one))
    near = np.flatnonzero(a.initial.take(one) == b.initial.take(other))
    one, other = one[near], other[near]
    shared = cpdist(a.strings(one), b.strings(other), scorer=Prefix.similarity, dtype=np.int32)
    result[near] = shared / np.minimum(a.length[one], b.length[other])
    return result


def _swapped(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    """How far each record's first column is the other record's second, but for typos."""
    result = np.full(len(pairs), np.nan)
    a, b = (statistics.derived((name,), _spellings) for name in columns)
    first, second = (statistics.records.columns[name].codes for name in columns)
    for one, other in ((first.take(x), second.take(y)) for x, y in permutations((pairs.left, pairs.right))):
        at = np.flatnonzero((one != MISSING) & (other != MISSING) & (result != 0))
        one, other = in_one_script(a, one[at], b, other[at])
        result[at] = np.fmin(result[at], _typos(a, one, b, other))
    return result


def _typos_sql(a: str, b: str) -> str:
    slips = f"damerau_levenshtein(left({a}, {LONGEST}), left({b}, {LONGEST}))"
    return f"CASE WHEN {a} || {b} IS NOT NULL THEN greatest(1 - {slips} / {MOST_SLIPS + 1}, 0) END"


_A, _B = f"left($a, {LONGEST})", f"left($b, {LONGEST})"
_SHORTER = f"least(length({_A}), length({_B}))"
_EDITS = f"1 - levenshtein({_A}, {_B}) / CAST(greatest(length({_A}), length({_B})) AS FLOAT8)"
EDITS_SQL = Sql(_EDITS, _EDITS, is_spelled=True)
JARO_SQL = Sql(f"jaro_winkler_similarity({_A}, {_B})", is_spelled=True)
TYPOS_SQL = Sql(_typos_sql("$a", "$b"), is_spelled=True)
STARTS_SQL = Sql(
    f"list_avg([CAST(left($a, n) = left($b, n) AS INTEGER) FOR n IN generate_series(1, {_SHORTER})])",
    f"(SELECT avg(CAST(left($a, n) = left($b, n) AS INTEGER)) FROM generate_series(1, {_SHORTER}) AS n)",
    is_spelled=True,
)
SWAPPED_SQL = Sql(f"least({_typos_sql('$a', '$b2')}, {_typos_sql('$b', '$a2')})", is_spelled=True)

MEASURES = {
    "edits": Measure(
        _spelled(_edits),
        ("name", "text", "code", "date"),
        350,
        "{} spelled alike",
        "{} spelled differently",
        grows_with_length=True,
        suits=is_spelled,
        sql=EDITS_SQL,
        is_capped=True,
    ),
    "jaro": Measure(
        _spelled(_jaro), ("name",), 350, "{} looks alike", "{} looks different", sql=JARO_SQL, is_capped=True
    ),
    "typos": Measure(
        _spelled(_typos),
        ("name", "text", "code", "date"),
        70,
        "same {} but for typos",
        "{} differs beyond typos",
        suits=shows_slips,
        sql=TYPOS_SQL,
        is_capped=True,
    ),
    "starts": Measure(
        _spelled(_starts),
        ("name", "text", "code"),
        80,
        "{} starts alike",
        "{} starts differently",
        suits=is_spelled,
        sql=STARTS_SQL,
        is_capped=True,
    ),
    "swapped": Measure(
        _swapped, ("name",), 90, "{} swapped with {}", "{} not swapped with {}", arity=2, sql=SWAPPED_SQL
    ),
}
