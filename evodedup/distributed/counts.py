"""How many of all the records hold each value and token. Each is summed by the task that its hash names."""

from collections.abc import Sequence

import numpy as np

from evodedup.arrays.hashing import mix, number
from evodedup.distributed.job import Job
from evodedup.distributed.rows import Rows, few, for_senders, look_up, scatter, together
from evodedup.distributed.tasks import Parts, each, gather, shuffle
from evodedup.evidence.context import Census, Counted, Statistics
from evodedup.records.fillers import Frequencies, combined, frequencies
from evodedup.records.table import Records


def tally(statistics: Statistics, counted: Counted) -> Rows:
    """The tokens or the hashes of values, and their holders among these records alone."""
    columns, cut = counted
    if cut:
        tokens = statistics.tokens(columns, cut)
        return tokens.vocabulary, tokens.counts
    column = statistics.records.column(columns)
    return column.hashes, column.counts


def totals(tallies: Parts) -> Parts:
    """Each part lists some tallies, and gets them back with the counts of all parts. Read them with `total_of`."""
    return each(_joined, shuffle(each(_answer, _sent(tallies)), tallies.npartitions))


def total_of(total: Rows, tokens: np.ndarray) -> np.ndarray:
    """A count of 1 is left out of totals, since most are that."""
    return look_up(total, tokens, 1)


def with_census(job: Job, records: Records, counted: Sequence[Counted], sums: Sequence[Rows]) -> Statistics:
    """`sums` has the totals for each of `counted`."""
    known = dict(zip(counted, sums, strict=True))
    return Statistics(records, census=Census(job.size, lambda wanted, tokens: total_of(known[wanted], tokens)))


def overall_frequencies(tallies: Parts) -> list[Frequencies]:
    """For each of the tallies that every part lists."""
    return [combined(shares) for shares in zip(*gather(_frequencies, _sent(tallies)), strict=True)]


def _sent(tallies: Parts) -> Parts:
    """For each owner of some hashes, the tallies of those from every part."""
    owners = few(tallies.npartitions)
    return shuffle(each(_scatter, tallies, owners), owners)


def _scatter(tallies: Sequence[Rows], owners: int) -> list[tuple[Rows, ...]]:
    return list(zip(*(scatter((tokens, counts.astype(np.int32)), owners) for tokens, counts in tallies), strict=True))


def _summed(messages: Sequence[Rows]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct tokens, their totals, and each row's place among them."""
    tokens, counts = together(messages)
    places, examples = number(mix(tokens))
    return tokens[examples], np.bincount(places, counts).astype(np.int32), places


def _frequencies(inbox: Sequence[Sequence[Rows]]) -> list[Frequencies]:
    return [frequencies(*_summed(messages)[:2]) for messages in zip(*inbox, strict=True)]


def _answer(inbox: Sequence[Sequence[Rows]]) -> list[tuple[Rows, ...]]:
    """For each sender and tally, the totals of the tokens that it sent."""
    answers = []
    for messages in zip(*inbox, strict=True):
        _, sums, places = _summed(messages)
        found = zip(messages, for_senders(messages, sums[places]), strict=True)
        answers.append([(tokens[counts != 1], counts[counts != 1]) for (tokens, _), counts in found])
    return list(zip(*answers, strict=True))


def _joined(inbox: Sequence[Sequence[Rows]]) -> list[Rows]:
    return [together(messages) for messages in zip(*inbox, strict=True)]
