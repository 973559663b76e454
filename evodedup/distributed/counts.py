"""How many of all the records hold each value and token: summed by hash, and sent back to the tasks that ask."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from evodedup.arrays.hashing import combine, hash_strings
from evodedup.distributed.job import Job
from evodedup.distributed.shuffle import look_up
from evodedup.evidence.context import Census, Counted, Statistics
from evodedup.records.table import Records


def keys_of(counted: Counted, tokens: np.ndarray, *more: object) -> np.ndarray:
    """Tokens of different columns and cuts get different keys."""
    columns, cut = counted
    return combine(tokens, hash_strings(pa.array([repr((columns, cut and cut.__name__, *more))])))


def tally(statistics: Statistics, wanted: Iterable[Counted]) -> pa.Table:
    """The counts among these records alone."""
    keys, values = [np.zeros(0, np.uint64)], [np.zeros(0, np.int32)]
    for columns, cut in wanted:
        column = statistics.records.column(columns)
        if cut:
            tokens = statistics.tokens(columns, cut)
            held, counts = tokens.vocabulary, tokens.counts
        else:
            held, counts = column.hashes, column.counts
        keys.append(keys_of((columns, cut), held))
        values.append(counts.astype(np.int32))
    return pa.table({"key": np.concatenate(keys), "value": np.concatenate(values)})


def with_census(job: Job, records: Records, totals: pa.Table) -> Statistics:
    census = Census(job.size, lambda counted, tokens: look_up(totals, keys_of(counted, tokens), 0))
    return Statistics(records, census=census)
