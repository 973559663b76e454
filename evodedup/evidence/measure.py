"""What a similarity consists of."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.fold import as_mask
from evodedup.evidence.context import Statistics
from evodedup.evidence.tokens import Cut
from evodedup.knowledge.meanings import Kind
from evodedup.records.column import MISSING, Column
from evodedup.records.pairs import Pairs

LONGEST = 255  # characters whose spelling is compared; time grows with the square of the length
LOOSE_AGREEMENT = 0.95
"""The highest similarity of two different values that look the same to a measure: their loose forms are equal, at least
in the first LONGEST characters. It is about what one wrong letter in twenty gives."""

Compare = Callable[[Statistics, tuple[str, ...], Pairs], np.ndarray]
"""Gives each pair a number from 0 to 1, or NaN where there is nothing to compare."""

CompareCodes = Callable[[Statistics, tuple[str, ...], np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Sql:
    """A measure as an SQL expression that is NULL where there is nothing to compare.

    `$a` and `$b` are the two records' strict values, NULL if missing, and `$a2` and `$b2` those of a second column.
    """

    duckdb: str
    postgresql: str | None = None
    """Only for what one pair alone gives."""
    is_spelled: bool = False
    """Whether they are the loose values instead, in Latin letters if only one of them is in another script."""
    counts_values: bool = False
    """Whether it uses `$rarity`, that of `$a` among the records."""
    tokens: str = ""
    """How `$text` is cut into tokens. `$a` and `$b` then hold sums over the weights of each record's tokens.

    Those are `mass` and `square` over all of them, `shared_mass` and `shared_square` over those that the other record
    holds too, and `unshared`, the greatest of the rest.
    """
    aligns_words: bool = False
    """Whether `$a` and `$b` hold the sums of `alignment.Tally`."""

    @property
    def needs_table(self) -> bool:
        return self.counts_values or bool(self.tokens) or self.aligns_words


def in_both(expression: str) -> Sql:
    return Sql(expression, expression)


@dataclass(frozen=True)
class Measure:
    compare: Compare
    kinds: tuple[Kind, ...]
    """The kinds of column for which learners are offered it."""
    cost: float
    """Rough nanoseconds a pair, for values of a dozen characters."""
    words: str
    """What a high value says, with {} for each column."""
    opposite: str = ""
    """What a low value says. Empty unless a high value speaks for a match."""
    arity: int = 1
    grows_with_length: bool = False
    reads_whole: bool = False
    """Whether it looks at the whole record besides its columns."""
    suits: Callable[[Column], bool] | None = None
    """What a column of those kinds must be like besides."""
    sql: Sql | None = None
    """Without it, a formula that uses the measure cannot be exported."""
    is_capped: bool = False
    """Whether it gives LOOSE_AGREEMENT at most to different values that look the same."""
    row: int | None = None
    """Measures that come of the same work share one `compare`, which then gives a row for each."""
    counts: tuple[Cut | None, ...] = ()
    """The tokens of its column whose rarity it needs, or None for whole values. One that `reads_whole` needs those of
    the whole record."""

    @property
    def is_portable(self) -> bool:
        """Whether every engine can compute it from one pair alone."""
        return self.sql is not None and self.sql.postgresql is not None


def of_values(compare: CompareCodes) -> Compare:
    """Lifts a comparison of two present values to pairs of records, so that missing never agrees."""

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
    """Lowers `similarity` to LOOSE_AGREEMENT where the strict values `differ` and the compared `texts` do not."""
    if len(high := np.flatnonzero(differ & (similarity > LOOSE_AGREEMENT))):
        a, b = (pc.utf8_slice_codeunits(texts.take(codes[high]), 0, LONGEST) for codes in (one, other))
        similarity[high[as_mask(pc.equal(a, b))]] = LOOSE_AGREEMENT
    return similarity
