"""Subsamples large data while keeping duplicates together. A uniform sample would contain almost no duplicates."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from evodedup.blocking.neighbours import neighbours_of
from evodedup.evidence.bank import prose_columns
from evodedup.evidence.context import Statistics
from evodedup.evidence.tokens import rarity, words
from evodedup.records.column import MISSING, Column
from evodedup.records.pairs import union
from evodedup.records.table import Records
from evodedup.training import constants as c

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def connected_sample(records: Records, within: Sequence[bool], size: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns the indices of `size` sampled records, and of the seeds among them, which were drawn at random.

    Seeds are drawn by a hash of their content, and each pulls in the records most similar to it. So a seed's
    duplicates are in the sample, while those of a pulled-in record may not be.
    """
    if len(records) <= size:
        return np.arange(len(records)), np.arange(len(records))
    statistics = Statistics(records)
    smallest = np.bincount(records.source).argmin()
    # When only linking, draw from the smallest source alone, so that every drawn record brings in its partners.
    seekers = np.flatnonzero((records.source == smallest) | any(within))
    drawn = seekers[np.argsort(records.fingerprint[seekers], kind="stable")[:size]]
    # `turn` is each record's priority: the rank of the earliest drawn record that reaches it, or `size` if none does.
    turn = np.full(len(records), size)
    turn[drawn] = np.arange(len(drawn))
    if len(records.columns) < c.FEWEST_TO_SHARE and not prose_columns(statistics):
        _follow_neighbours(statistics, within, turn, size)
    else:
        _follow_rare_values(statistics, within, turn, size)
    members = np.argsort(turn, kind="stable")[:size]
    return np.sort(members), np.sort(drawn[: max(turn[members[-1]], 1)])


def _follow_neighbours(statistics: Statistics, within: Sequence[bool], turn: np.ndarray, size: int) -> None:
    """Passes each drawn record's sampling priority to its nearest neighbours, by updating `turn` in place.

    This is slow on large data, but finds duplicates that share no whole value. A second pass adds the one nearest
    neighbour of each record that was reached, so that its best rival is in the sample too.
    """
    first_like = statistics.records.first_like
    np.minimum.at(turn, first_like, turn.copy())  # the first of identical rows stands for all, at their best priority
    for count in (c.SAMPLE_PARTNERS, 1):
        is_reached = np.zeros(len(turn), bool)
        is_reached[_reached(turn, size)] = True
        pairs = union(neighbours_of(statistics, within, count, is_reached))
        before = turn.copy()
        np.minimum.at(turn, pairs.left, before[pairs.right])
        np.minimum.at(turn, pairs.right, before[pairs.left])
    turn[:] = turn[first_like]


def _follow_rare_values(statistics: Statistics, within: Sequence[bool], turn: np.ndarray, size: int) -> None:
    """Passes each drawn record's priority to the records that share rare values or words with it. Updates `turn`."""
    from scipy.sparse import csr_matrix  # sparse_dot_topn does not accept the newer csr_array
    from sparse_dot_topn import sp_matmul_topn

    records, held = statistics.records, _rare_values(statistics)
    smallest = np.bincount(records.source).argmin()
    sought = [np.flatnonzero(records.source == n) for n in range(records.sources) if any(within) or n != smallest]
    postings = [csr_matrix(held[members].T) for members in sought]
    # Within a source, follow two hops: a hard duplicate may share little with a record but much with its duplicates.
    hops, most = (2, c.SAMPLE_NEIGHBOURS) if any(within) else (1, c.SAMPLE_PARTNERS)
    for _ in range(hops):
        reached = _reached(turn, size)
        queries, turns = csr_matrix(held[reached].sign()), turn[reached]
        for members, index in zip(sought, postings, strict=True):
            query, found = sp_matmul_topn(queries, index, most, threshold=c.LEAST_SHARED_RARITY).nonzero()
            np.minimum.at(turn, members[found], turns[query])


def _reached(turn: np.ndarray, size: int) -> np.ndarray:
    """The indices of up to `size` records reached so far, in order of priority (lowest `turn` first)."""
    return np.argsort(turn, kind="stable")[: min(size, (turn < size).sum())]


def _rare_values(statistics: Statistics) -> "csr_array":
    """A sparse (records, values) matrix of the rarity of values that a few records share. Long text counts by word."""
    from scipy.sparse import diags_array, eye_array, hstack

    records = statistics.records
    prose = prose_columns(statistics)
    parts = []
    for name, column in records.columns.items():
        if column.is_group:  # a group's parts are separate columns
            continue
        holds = eye_array(len(column.values), format="csr")
        counts = column.counts.copy()
        counts[MISSING] = 0
        if name in prose:
            tokens = statistics.tokens((name,), words)
            holds, counts = tokens.weights.sign(), tokens.counts
        weights = diags_array(rarity(counts, len(records)) * ((counts > 1) & (counts <= c.MOST_HOLDERS)))
        parts.append((holds @ weights).astype(np.float32)[column.codes])
    return hstack(parts, format="csr")


def only(records: Records, members: np.ndarray) -> Records:
    """Selects the records at the sorted indices `members`. Row numbers and value rarities stay as in the full data."""
    if len(members) == len(records):
        return records
    columns = {name: _only(column, members) for name, column in records.columns.items()}
    return replace(
        records,
        columns=columns,
        source=records.source[members],
        fingerprint=records.fingerprint[members],
        rows=records.rows[members],
    )


def _only(column: Column, members: np.ndarray) -> Column:
    kept, codes = np.unique(np.r_[MISSING, column.codes[members]], return_inverse=True)
    values, hashes = column.values.take(kept), column.hashes[kept]
    rarities = rarity(column.counts[kept], len(column.codes))
    return replace(
        column.of(members),
        rarities=rarities,
        values=values,
        hashes=hashes,
        codes=codes[1:].astype(column.codes.dtype),
    )
