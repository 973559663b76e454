"""Correcting a typing error in a name that is looked up.

A formula alone may miss such an error. It has learned only the errors in its training data, and the tokens of a common
name have so little weight that one wrong letter outweighs them.
"""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import OSA

from evodedup.cleaning.fold import as_mask
from evodedup.knowledge.meanings import WORDS
from evodedup.matching.lookup.master import Master
from evodedup.records.column import Column, encode
from evodedup.records.table import Records, fingerprints

TYPING_ERROR = 0.9  # a factor on the probability, so that a corrected name never looks as sure as an exact one
SHORTEST_WORD = 5  # letters; in shorter words one letter is often a real difference, as in Henry VII and Henry VIII


def is_typo(typed: str, meant: str) -> bool:
    """Whether texts differ by one letter (added, dropped, changed or swapped) in a long word without digits."""
    words = set(typed.split()) ^ set(meant.split())
    is_long = max(map(len, words), default=0) >= SHORTEST_WORD
    return OSA.distance(typed, meant, score_cutoff=1) == 1 and is_long and not any(map(str.isdigit, "".join(words)))


def corrected(query: Records, master: Master) -> Records | None:
    """Returns the query with each value that is not in the list replaced by the commonest value one typo away.

    Returns None if nothing is replaced. Columns with a `must_agree` or `same_if` rule are never corrected. Nor are
    people's names, since one letter tells Daniel from Daniela.
    """
    ruled = {field.name for field in master.stored.columns if field.must_agree or field.same_if}
    changed = {}
    for name, column in query.columns.items():
        if column.kind not in WORDS or column.children or column.meaning.group == "name" or name in ruled:
            continue
        if len(typed := column.values[column.codes[0]].as_py()) < SHORTEST_WORD - 1:
            continue
        holders = sum((_near(typed, segment.records.columns[name]) for segment in master.segments), Counter())
        if typed not in holders and (meant := [value for value in sorted(holders) if is_typo(typed, value)]):
            commonest = pa.array([max(meant, key=holders.__getitem__)])
            changed[name] = encode(column.kind, commonest, np.zeros(1, int), column.meaning)
    columns = {**query.columns, **changed}
    fingerprint = fingerprints(query.source, list(columns.values()))
    return replace(query, columns=columns, fingerprint=fingerprint) if changed else None


def _near(typed: str, column: Column) -> Counter[str]:
    """Counts the rows of each value that may be one typo from `typed`: similar length, same first or second half."""
    middle = len(typed) // 2
    is_near = pc.or_(pc.starts_with(column.values, typed[:middle]), pc.ends_with(column.values, typed[middle + 1 :]))
    near = np.flatnonzero(as_mask(is_near))
    near = near[abs(pc.utf8_length(column.values.take(near)).to_numpy() - len(typed)) <= 1]
    return Counter(dict(zip(column.values.take(near).to_pylist(), column.counts[near].tolist(), strict=True)))
