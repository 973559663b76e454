"""Candidates that are nearest neighbours by TF-IDF cosine over the whole record.

The records that search are the seekers, and those that may be found are the targets. The targets' vectors are stored
as postings, which list for each token the targets that hold it. A search is a sparse product with the postings.
"""

from collections.abc import Sequence
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from evodedup.arrays.parallel import batches, cores, spread
from evodedup.evidence.context import Statistics
from evodedup.evidence.tokens import grams, word_pairs
from evodedup.records.pairs import pack

if TYPE_CHECKING:
    from scipy.sparse import csr_array, csr_matrix

LOOKUPS_EACH = 2_000
"""The most posting-list entries that one record's search may read, rarest tokens first. This keeps the time linear."""
LOOKUPS_IN_ALL = 100_000_000
"""On small data a record may read more entries than LOOKUPS_EACH: this total divided by the number of seekers."""
QUERIES_AT_ONCE = 2_000
TOKENS_AT_ONCE = 500_000
FEWEST_BATCHES = 4  # split even small data into this many batches, to use several cores
CUTS = (grams, word_pairs)
"""Character trigrams survive typos. Word bigrams stay rare in large data, where every trigram is common."""


def neighbours(statistics: Statistics, within: Sequence[bool], count: int) -> list[np.ndarray]:
    """Pairs each record with its `count` nearest in each other source, and in its own if `within[source]`. Packed."""
    everyone = np.ones(len(statistics.records), bool)
    # Cached, since training runs this search twice: to choose the keys, and to generate the candidates.
    key = (neighbours, *within, count)
    return statistics.memo.get(key, lambda: neighbours_of(statistics, within, count, everyone)) if count else []


def neighbours_of(statistics: Statistics, within: Sequence[bool], count: int, wanted: np.ndarray) -> list[np.ndarray]:
    """Like `neighbours`, but finds neighbours only for the records in the mask `wanted`."""
    members = statistics.records.distinct
    of_source = [members[statistics.records.source[members] == number] for number in range(len(within))]
    searches = [(a, b) for a, b in product(range(len(within)), repeat=2) if a != b or within[a]]
    return [_search(statistics, of_source[a], of_source[b], count, wanted) for a, b in searches]


def _search(
    statistics: Statistics, seekers: np.ndarray, targets: np.ndarray, count: int, wanted: np.ndarray
) -> np.ndarray:
    if not wanted[seekers].any() or not len(targets):
        return np.zeros(0, np.int64)
    postings = postings_of(statistics, targets)
    holders = np.diff(postings.indptr)
    lookups = lookups_each(len(seekers))
    is_own = seekers[0] == targets[0]
    seekers = seekers[wanted[seekers]]

    def search(part: slice) -> np.ndarray:
        queries = rarest(vectors(statistics, seekers[part]), holders, lookups)
        return nearest(queries, postings, seekers[part], targets, count, is_own, threads)

    tokens_each = postings.nnz // len(targets) + 1
    size = min(QUERIES_AT_ONCE, len(seekers) // FEWEST_BATCHES + 1, TOKENS_AT_ONCE // tokens_each + 1)
    parts = batches(len(seekers), size)
    # A single batch runs in the caller's thread, where starting OpenMP threads would make a later fork hang.
    threads = cores() if len(parts) > 1 else 1
    return np.concatenate(spread(search, parts, "Finding neighbours"))


def postings_of(statistics: Statistics, targets: np.ndarray) -> "csr_matrix":
    """Builds the inverted index: a sparse TF-IDF matrix of tokens by targets."""
    from scipy.sparse import csr_matrix, vstack  # sparse_dot_topn does not accept the newer csr_array

    return csr_matrix(vstack([vectors(statistics, targets[part]) for part in batches(len(targets), QUERIES_AT_ONCE)]).T)


def lookups_each(seekers: int) -> int:
    return max(LOOKUPS_EACH, LOOKUPS_IN_ALL // seekers)


def nearest(
    queries: "csr_array",
    postings: "csr_matrix",
    seekers: np.ndarray,
    targets: np.ndarray,
    count: int,
    is_own: bool,
    threads: int = 1,
) -> np.ndarray:
    """Packed pairs of each seeker with its `count` nearest targets.

    `queries` has a row for each seeker, and `postings` a column for each target. If `is_own`, the seekers are among
    the targets, so each finds itself. One extra neighbour is then fetched, and the self-pair is dropped.
    """
    from scipy.sparse import csr_matrix
    from sparse_dot_topn import sp_matmul_topn

    # sp_matmul_topn holds the GIL, so Python threads cannot run it in parallel. It needs its own `n_threads`.
    found = sp_matmul_topn(csr_matrix(queries), postings, top_n=count + is_own, n_threads=threads)
    one = np.repeat(seekers, np.diff(found.indptr))
    other = targets[found.indices]
    return pack(one, other)[one != other]


def vectors(statistics: Statistics, members: np.ndarray) -> "csr_array":
    """A sparse matrix with a row per member: its unit-length TF-IDF vectors for the two CUTS, concatenated."""
    from scipy.sparse import hstack

    codes = statistics.records.whole.codes[members]
    parts = []
    for cut in CUTS:
        tokens = statistics.tokens((), cut)
        rows = tokens.weights[codes]
        rows.data /= np.repeat(tokens.length[codes], np.diff(rows.indptr))
        parts.append(rows.astype(np.float32))
    return hstack(parts, format="csr")


def rarest(queries: "csr_array", holders: np.ndarray, lookups: int) -> "csr_array":
    """Prunes each query in place to its rarest tokens, so that their posting lengths (`holders`) total <= `lookups`."""
    sizes = np.diff(queries.indptr)
    costs = holders[queries.indices].astype(np.int64)
    row = np.repeat(np.arange(len(sizes)), sizes)
    order = np.argsort(row << 32 | costs, kind="stable")  # by row, and within it the rarest first
    spent = np.concatenate([[0], costs[order].cumsum()])
    spent_in_row = spent[1:] - spent[queries.indptr[:-1]][row]
    queries.data[order[spent_in_row > lookups]] = 0
    queries.eliminate_zeros()
    return queries
