"""Tokenisers that work on all the values of a column at once, and the tokens' IDF weights."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import code_points, combine, hash_spans, starts_of_runs, utf8
from evodedup.arrays.parallel import batches
from evodedup.records.column import Column

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Cut = Callable[[pa.Array], tuple[np.ndarray, np.ndarray]]
"""A tokeniser. It returns every token as an integer, and the index of the value that each comes from."""

SHORTEST_CODE = 4  # characters; shorter words with a digit are usually sizes or counts, not codes
BETWEEN_WORDS = " !\"#$%&'()*+,-"  # the characters of ASCII up to the hyphen
BYTES_AT_ONCE = 500_000  # tokenising needs about fifty times as much memory
FEWEST_RECORDS = 50
"""Rarity treats a smaller table as having this many records. Otherwise every value in a tiny table looks common."""


def _runs(values: pa.Array, belongs: Callable[[np.ndarray], np.ndarray]) -> tuple[np.ndarray, ...]:
    """The UTF-8 bytes of the values, and the start, end and value index of each run of bytes that `belongs` accepts."""
    data, offsets = utf8(pc.binary_join_element_wise(values, "", " "))
    edges = np.flatnonzero(np.diff(belongs(data), prepend=False))
    starts, ends = edges[::2], edges[1::2]
    return data, starts, ends, np.repeat(np.arange(len(values)), np.diff(np.searchsorted(starts, offsets)))


def _is_of_word(data: np.ndarray) -> np.ndarray:
    return data > ord("-")


def is_digit(data: np.ndarray) -> np.ndarray:
    return (data >= ord("0")) & (data <= ord("9"))


def words(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    data, starts, ends, owners = _runs(values, _is_of_word)
    return hash_spans(data, starts, ends), owners


def word_pairs(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Word bigrams: every two consecutive words."""
    data, starts, ends, owners = _runs(values, _is_of_word)
    firsts = np.flatnonzero(owners[1:] == owners[:-1])
    return hash_spans(data, starts[firsts], ends[firsts + 1]), owners[firsts]


def digits(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    data, starts, ends, owners = _runs(values, is_digit)
    return hash_spans(data, starts, ends), owners


def codes(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Tokenises into codes such as `kx-ts108w`: words with a digit and SHORTEST_CODE characters, ignoring hyphens."""
    data, starts, ends, owners = _runs(pc.replace_substring(values, "-", ""), lambda data: data > ord(" "))
    is_code = np.logical_or.reduceat(is_digit(data), starts) & (ends - starts >= SHORTEST_CODE)
    return hash_spans(data, starts[is_code], ends[is_code]), owners[is_code]


def _windows(values: pa.Array, width: int) -> tuple[list[np.ndarray], np.ndarray]:
    """Character n-grams: an array of code points for each of the `width` positions, and each n-gram's value index."""
    points = code_points(values)
    owners = np.repeat(np.arange(len(values)), pc.utf8_length(values).to_numpy())
    starts = np.flatnonzero(owners[: 1 - width] == owners[width - 1 :])
    return [points[place:][starts].astype(np.uint64) for place in range(width)], owners[starts]


def _squeezed(values: pa.Array) -> pa.Array:
    return pc.replace_substring(pc.replace_substring(values, "-", ""), " ", "")


def grams(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Character trigrams, without hyphens and with a space at each end of the value."""
    (a, b, c), owners = _windows(pc.binary_join_element_wise("", pc.replace_substring(values, "-", ""), "", " "), 3)
    return a << 42 | b << 21 | c, owners


def tight_grams(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Character trigrams, without hyphens or spaces."""
    (a, b, c), owners = _windows(_squeezed(values), 3)
    return a << 42 | b << 21 | c, owners


def serials(values: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Character 4-grams that contain a digit, without hyphens or spaces, so that `sd1100is` is like `sd 1100 isp`."""
    (a, b, c, d), owners = _windows(_squeezed(values), 4)
    has_digit = is_digit(a) | is_digit(b) | is_digit(c) | is_digit(d)
    return combine((a << 21 | b)[has_digit], (c << 21 | d)[has_digit]), owners[has_digit]


def _windows_sql(text: str, width: int) -> str:
    starts = list(range(1, width + 1))
    return f"flatten([regexp_extract_all(substr({text}, start), '{'.' * width}') FOR start IN {starts}])"


_UNHYPHENATED, _SQUEEZED = "replace($text, '-', '')", "replace(replace($text, '-', ''), ' ', '')"
_WORD, _GAP = r"[^\x00-\x2d]+", r"[\x00-\x2d]+"
_WITH_DIGIT = "[t FOR t IN {} IF regexp_matches(t, '[0-9]') AND strlen(t) >= {}]"
CUT_SQL: dict[Cut, str] = {
    words: f"regexp_extract_all($text, '{_WORD}')",
    word_pairs: " || ".join(
        f"regexp_extract_all({text}, '{_WORD}{_GAP}{_WORD}')"
        for text in ("$text", f"regexp_replace($text, '{_WORD}', '')")
    ),
    digits: "regexp_extract_all($text, '[0-9]+')",
    codes: _WITH_DIGIT.format(f"string_split({_UNHYPHENATED}, ' ')", SHORTEST_CODE),
    grams: _windows_sql(f"' ' || {_UNHYPHENATED} || ' '", 3),
    tight_grams: _windows_sql(_SQUEEZED, 3),
    serials: _WITH_DIGIT.format(_windows_sql(_SQUEEZED, 4), 4),
}
"""Each tokeniser as a DuckDB list of the tokens of `$text`."""


def rarity(counts: np.ndarray, records: int) -> np.ndarray:
    """Inverse document frequency, scaled to 1 for a count of two or less, and nearly 0 for a token in every record."""
    total = max(records, FEWEST_RECORDS) + 1
    return np.log(total / np.maximum(counts, 2)) / np.log(total / 2)


def rarity_sql(counts: str, records: str) -> str:
    total = f"(greatest({records}, {FEWEST_RECORDS}) + 1)"
    return f"ln({total} / greatest({counts}, 2)) / ln({total} / 2)"


@dataclass(frozen=True)
class Tokens:
    indices: np.ndarray
    starts: np.ndarray
    """The tokens of distinct value i are `vocabulary[indices[starts[i] : starts[i + 1]]]`."""
    vocabulary: np.ndarray
    """The distinct tokens, sorted."""
    counts: np.ndarray
    """For each token, the number of records that have it."""
    rarities: np.ndarray

    @cached_property
    def weights(self) -> "csr_array":
        """A sparse matrix of distinct values by tokens. An entry is the token's rarity if the value contains it."""
        from scipy.sparse import csr_array

        shape = len(self.starts) - 1, len(self.vocabulary)
        return csr_array((self.rarities[self.indices], self.indices, self.starts), shape=shape)

    @cached_property
    def mass(self) -> np.ndarray:
        """The sum of each value's weights."""
        return self.weights @ np.ones(len(self.vocabulary))

    @cached_property
    def length(self) -> np.ndarray:
        """The Euclidean norm of each value's weights."""
        return np.sqrt(self.weights @ self.rarities)


def tokenise(column: Column, cut: Cut) -> Tokens:
    parts = batches(len(column.loose), max(BYTES_AT_ONCE * len(column.loose) // max(column.loose.nbytes, 1), 1))
    cuts = [_distinct_tokens(column.loose[part], cut) for part in parts]
    vocabulary = np.sort(np.concatenate([known for known, _, _ in cuts]))
    vocabulary = vocabulary[starts_of_runs(vocabulary)]
    indices = np.concatenate([np.searchsorted(vocabulary, known).astype(np.int32)[ids] for known, ids, _ in cuts])
    sizes = np.concatenate([sizes for _, _, sizes in cuts])
    starts = np.concatenate([[0], np.cumsum(sizes)]).astype(np.int32 if len(indices) < 2**31 else np.int64)
    counts = np.bincount(indices, np.repeat(column.counts, sizes), len(vocabulary))
    return Tokens(indices, starts, vocabulary, counts, rarity(counts, len(column.codes)))


def _distinct_tokens(values: pa.Array, cut: Cut) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns (sorted vocabulary, vocabulary indices of each value's distinct tokens, count of those per value)."""
    tokens, owners = cut(values)
    encoded = pc.dictionary_encode(pa.array(tokens))
    known, ranks = np.unique(encoded.dictionary.to_numpy(), return_inverse=True)
    held = np.sort(owners << 32 | ranks[encoded.indices.to_numpy()])
    held = held[starts_of_runs(held)]
    return known, held.astype(np.int32), np.bincount(held >> 32, minlength=len(values))
