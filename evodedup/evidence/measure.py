"""The declaration of a measure, and helpers that several measures share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask
from evodedup.evidence.context import Statistics
from evodedup.evidence.tokens import Cut
from evodedup.knowledge.meanings import Kind
from evodedup.records.column import MISSING, Column
from evodedup.records.pairs import Pairs

EVERY_KIND = get_args(Kind)
LONGEST = 255  # string distances read only this many characters, since their time is quadratic in the length
LOOSE_AGREEMENT = 0.95
"""The highest similarity for two values that are equal only after lossy cleaning (the loose form), or after truncation
to LONGEST characters. It is about the edit similarity of a value with one wrong letter in twenty."""

Compare = Callable[[Statistics, tuple[str, ...], Pairs], np.ndarray]
"""Gives each pair of records a number from 0 to 1 for some columns, or NaN where there is nothing to compare."""
CompareCodes = Callable[[Statistics, tuple[str, ...], np.ndarray, np.ndarray], np.ndarray]
"""Like `Compare`, but takes two arrays of value codes (indices into `Column.values`), none of them missing."""


@dataclass(frozen=True)
class Sql:
    """A measure as an SQL expression that is NULL where there is nothing to compare.

    `$a` and `$b` are the two records' strict values, NULL if missing, and `$a2` and `$b2` those of a second column.
    """

    duckdb: str
    postgresql: str | None = None
    """The PostgreSQL expression. None unless the measure can be computed from the pair alone."""
    is_spelled: bool = False
    """Whether `$a` and `$b` are the loose values instead, transliterated if only one is in a non-Latin script."""
    counts_values: bool = False
    """Whether it uses `$rarity`, the rarity of the value `$a`."""
    tokens: str = ""
    """The SQL that tokenises `$text`. If given, `$a` and `$b` are structs over the weights of each record's tokens.

    `mass` and `square` sum the weights and their squares. `shared_mass` and `shared_square` do so for the tokens that
    the other record has too, and `unshared` is the greatest weight among the rest.
    """
    aligns_words: bool = False
    """Whether `$a` and `$b` are structs with the fields of `alignment.Tally`."""

    @property
    def needs_table(self) -> bool:
        return self.counts_values or bool(self.tokens) or self.aligns_words


def portable_sql(expression: str) -> Sql:
    return Sql(expression, expression)


@dataclass(frozen=True)
class Measure:
    compare: Compare
    kinds: tuple[Kind, ...]
    """The kinds of column for which learners are offered it."""
    cost: float
    """Rough nanoseconds per pair, for values of a dozen characters."""
    words: str
    """Describes a pair that scores 1, such as "{} is the same". {} is a column; see `formula.conditions.phrase`."""
    opposite: str = ""
    """Describes a pair that scores 0, such as "{} is different". Empty unless a high score suggests a match."""
    basis: str = "{}"
    """A phrase such as "the words in {}", which completes the explanation "has a better match, judging by ..."."""
    arity: int = 1
    """The number of columns that it takes."""
    grows_with_length: bool = False
    reads_whole: bool = False
    """Whether it looks at the whole record besides its columns."""
    suits: Callable[[Column], bool] | None = None
    """A further test that a column must pass before learners are offered the measure."""
    sql: Sql | None = None
    """The measure in SQL. If None, a formula that uses the measure cannot be exported."""
    is_capped: bool = False
    """Whether values that are equal only in their loose form score at most LOOSE_AGREEMENT."""
    row: int | None = None
    """The measure's row in the matrix that `compare` returns, if several measures share one `compare`."""
    counts: tuple[Cut | None, ...] = ()
    """The tokenisers whose document frequencies it needs. None stands for the frequencies of whole values."""

    @property
    def is_portable(self) -> bool:
        """Whether every SQL engine can compute it from one pair alone."""
        return self.sql is not None and self.sql.postgresql is not None


def of_values(compare: CompareCodes) -> Compare:
    """Turns a comparison of value codes into one of pairs of records, which is NaN where a value is missing."""

    def compare_pairs(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
        codes = statistics.records.column(columns).codes
        one, other = codes.take(pairs.left), codes.take(pairs.right)
        present = np.flatnonzero((one != MISSING) & (other != MISSING))
        result = np.full(len(pairs), np.nan)
        if len(present):
            result[present] = compare(statistics, columns, one[present], other[present])
        return result

    return compare_pairs


def capped(
    similarity: np.ndarray, differ: np.ndarray, texts: pa.Array, one: np.ndarray, other: np.ndarray
) -> np.ndarray:
    """Caps `similarity` at LOOSE_AGREEMENT where the strict values `differ` but their `texts` are equal."""
    if len(high := np.flatnonzero(differ & (similarity > LOOSE_AGREEMENT))):
        a, b = (pc.utf8_slice_codeunits(texts.take(codes[high]), 0, LONGEST) for codes in (one, other))
        similarity[high[as_mask(pc.equal(a, b))]] = LOOSE_AGREEMENT
    return similarity
