"""Evidence from string distances."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import DamerauLevenshtein, Jaro, JaroWinkler, Levenshtein, Prefix
from rapidfuzz.process import cpdist

from evodedup.arrays.hashing import code_points, mix, utf8
from evodedup.arrays.parallel import batches
from evodedup.cleaning.fold import as_mask
from evodedup.cleaning.scripts import OTHER_SCRIPTS, transliterate
from evodedup.evidence.closeness import suits_spelling, suits_typos
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import LONGEST, Compare, Measure, Sql, capped, of_values
from evodedup.records.column import MISSING, Column
from evodedup.records.pairs import Pairs

MOST_TYPOS = 2  # a typo is a character that is added, dropped, changed or exchanged with its neighbour
# Winkler's prefix boost applies above a Jaro similarity of 0.7. The epsilon keeps libraries from disagreeing at 0.7.
BOOSTED_ABOVE = 0.700000001
VALUES_AT_ONCE = 16_384
MOST_CACHED = 100_000  # cache a column's Python strings (slow to create) only up to this many, to limit memory
LONGEST_COUNTED = 13  # the longest string whose 4-bit counts in `Spellings.letters` cannot overflow (13 + 2 spaces)
LOW_HALVES = np.uint64(0x0F0F0F0F0F0F0F0F)  # the low four bits of each byte
CLASSES = np.uint64(1) << (np.arange(256, dtype=np.uint64) % 16 * 4)  # each byte's increment to `Spellings.letters`
BITS = np.uint64(1) << (mix(np.arange(256)) >> 58)  # maps a bigram's hash to its bit in `Spellings.bigrams`


@dataclass(frozen=True)
class Spellings:
    """Strings to compare, with signatures that rule out most pairs before an edit distance is computed."""

    values: pa.Array
    """The given strings, followed by the transliterations of those in `OTHER_SCRIPTS`."""
    latin: np.ndarray | None
    """For each given string, the index of its Latin spelling in `values`. None if all are in Latin letters."""
    length: np.ndarray
    initial: np.ndarray
    bigrams: np.ndarray
    """A 64-bit Bloom filter of the string's unordered character bigrams. One typo clears at most two of its bits."""
    letters: np.ndarray
    """A character histogram in 16 four-bit bins. It filters pairs of short strings, which have too few bigrams."""

    def strings(self, codes: np.ndarray) -> np.ndarray:
        return self._cached.take(codes) if len(self.values) <= MOST_CACHED else for_rapidfuzz(self.values.take(codes))

    @cached_property
    def _cached(self) -> np.ndarray:
        return for_rapidfuzz(self.values)


def for_rapidfuzz(values: pa.Array) -> np.ndarray:
    """Converts to Python strings, or to `bytes` if all are ASCII: those are faster to make and compare the same."""
    is_ascii = utf8(values)[0].max(initial=0) < 128
    return (values.cast(pa.binary()) if is_ascii else values).to_numpy(zero_copy_only=False)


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
    initials, bigrams, letters = [], [], []
    for part in batches(len(values), VALUES_AT_ONCE):
        points = code_points(pc.binary_join_element_wise("", values[part], "", " ")).astype(np.uint8, copy=False)
        starts = np.cumsum(length[part] + 2) - length[part] - 2  # each value has a space at both ends
        scrambled = points * (points * 74 + 11)  # a cheap hash of each byte
        initials.append(points[starts + 1])
        bigrams.append(np.bitwise_or.reduceat(BITS.take(scrambled[:-1] ^ scrambled[1:]), starts) | BITS[0])
        letters.append(np.add.reduceat(CLASSES.take(points), starts))
    return Spellings(values, latin, length, *map(np.concatenate, (initials, bigrams, letters)))


def in_one_script(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The indices of the spellings to compare. A string is transliterated only if the other is in Latin letters."""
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


def _jaro_winkler(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray) -> np.ndarray:
    left, right = a.strings(one), b.strings(other)
    result = cpdist(left, right, scorer=Jaro.normalized_similarity, dtype=np.float64)
    near = np.flatnonzero(result > BOOSTED_ABOVE)
    result[near] = cpdist(left[near], right[near], scorer=JaroWinkler.normalized_similarity, dtype=np.float64)
    return result


def count_typos(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray, most: np.ndarray | int) -> np.ndarray:
    """The Damerau-Levenshtein distance, exact up to `most`. A greater distance gives some number above `most`."""
    result = np.full(len(one), MOST_TYPOS + 1)
    first, second = a.bigrams.take(one), b.bigrams.take(other)
    cleared = np.maximum(np.bitwise_count(first & ~second), np.bitwise_count(second & ~first))
    near = np.flatnonzero(cleared <= 2 * most)
    one, other, most = one[near], other[near], np.broadcast_to(most, len(one))[near]
    lengths = a.length.take(one), b.length.take(other)
    unshared = _unshared(a.letters.take(one), b.letters.take(other)) * (np.maximum(*lengths) <= LONGEST_COUNTED)
    # Skip pairs by a lower bound: each typo adds at most 2 to (histogram distance + length difference).
    gap = abs(lengths[0] - lengths[1])
    kept = np.flatnonzero(np.maximum(unshared, gap) + gap <= 2 * most)
    texts = a.strings(one[kept]), b.strings(other[kept])
    result[near[kept]] = cpdist(*texts, scorer=DamerauLevenshtein.distance, dtype=np.int32)
    return result


def _unshared(letters: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The L1 distance between two histograms of `Spellings.letters`."""
    halves = (((side >> shift & LOW_HALVES).view(np.int8) for side in (letters, others)) for shift in (0, 4))
    differences = np.add(*(abs(one - other).view(np.uint64) for one, other in halves))
    return (differences * np.uint64(0x0101010101010101) >> 56).astype(np.int32)  # adds up the eight bytes


def _typos(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray) -> np.ndarray:
    """1 for no typo, 2/3 for one, 1/3 for two, and else 0."""
    return np.maximum(1 - count_typos(a, one, b, other, MOST_TYPOS) / (MOST_TYPOS + 1), 0)


def shared_start(a: Spellings, one: np.ndarray, b: Spellings, other: np.ndarray) -> np.ndarray:
    """Common prefix length / length of the shorter string. It is 1 for an initial or a truncated value."""
    result = np.zeros(len(one))
    near = np.flatnonzero(a.initial.take(one) == b.initial.take(other))
    one, other = one[near], other[near]
    shared = cpdist(a.strings(one), b.strings(other), scorer=Prefix.similarity, dtype=np.int32)
    result[near] = shared / np.minimum(a.length[one], b.length[other])
    return result


def _swapped(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    """Scores swapped columns: min(typos(left.a, right.b), typos(right.a, left.b)) for the two `columns` a and b."""
    result = np.full(len(pairs), np.nan)
    a, b = (statistics.derived((name,), _spellings) for name in columns)
    first, second = (statistics.records.columns[name].codes for name in columns)
    for one, other in ((first.take(x), second.take(y)) for x, y in permutations((pairs.left, pairs.right))):
        at = np.flatnonzero((one != MISSING) & (other != MISSING) & (result != 0))
        one, other = in_one_script(a, one[at], b, other[at])
        result[at] = np.fmin(result[at], _typos(a, one, b, other))
    return result


def _typos_sql(a: str, b: str) -> str:
    typos = f"damerau_levenshtein(left({a}, {LONGEST}), left({b}, {LONGEST}))"
    return f"CASE WHEN {a} || {b} IS NOT NULL THEN greatest(1 - {typos} / {MOST_TYPOS + 1}, 0) END"


_A, _B = f"left($a, {LONGEST})", f"left($b, {LONGEST})"
_SHORTER = f"least(length({_A}), length({_B}))"
_EDITS = f"1 - levenshtein({_A}, {_B}) / CAST(greatest(length({_A}), length({_B})) AS FLOAT8)"
EDITS_SQL = Sql(_EDITS, _EDITS, is_spelled=True)
_JARO, _WINKLER = f"jaro_similarity({_A}, {_B})", f"jaro_winkler_similarity({_A}, {_B})"
JARO_SQL = Sql(f"CASE WHEN {_JARO} > {BOOSTED_ABOVE} THEN {_WINKLER} ELSE {_JARO} END", is_spelled=True)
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
        "{} is spelled [|somewhat ]similarly",
        "{} is spelled [very |]differently",
        grows_with_length=True,
        suits=suits_spelling,
        sql=EDITS_SQL,
        is_capped=True,
    ),
    "jaro": Measure(
        _spelled(_jaro_winkler),
        ("name",),
        350,
        "{} looks [|somewhat ]similar",
        "{} looks [very |]different",
        sql=JARO_SQL,
        is_capped=True,
    ),
    "typos": Measure(
        _spelled(_typos),
        ("name", "text", "code", "date"),
        70,
        "{} is the same apart from any typos",
        "{} differs [by more than typos|even slightly]",
        suits=suits_typos,
        sql=TYPOS_SQL,
        is_capped=True,
    ),
    "starts": Measure(
        _spelled(shared_start),
        ("name", "text", "code"),
        80,
        "{} starts [the same way|similarly]",
        "{} starts differently",
        suits=suits_spelling,
        sql=STARTS_SQL,
        is_capped=True,
    ),
    "swapped": Measure(
        _swapped, ("name",), 90, "{} is swapped with {}", "{} is not swapped with {}", arity=2, sql=SWAPPED_SQL
    ),
}
