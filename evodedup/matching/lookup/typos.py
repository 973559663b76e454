"""Correcting a typing error in a name that is looked up.

A formula knows only the errors that its training data held. And the letters of a name that many rows share weigh
little, so that one wrong letter outweighs them.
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
SHORTEST_WORD = 5  # letters; one letter tells shorter words apart, as in Henry VII and Henry VIII


def is_typo(typed: str, meant: str) -> bool:
    """Whether they differ by one letter, or two that changed places, in a long word without digits."""
    words = set(typed.split()) ^ set(meant.split())
    is_long = max(map(len, words), default=0) >= SHORTEST_WORD
    return OSA.distance(typed, meant, score_cutoff=1) == 1 and is_long and not any(map(str.isdigit, "".join(words)))


def corrected(query: Records, master: Master) -> Records | None:
    """The one record of `query`, with each name that the list lacks replaced by its commonest that is one typo away.

    None if there is no such name. People's names stay, since one letter tells Daniel from Daniela, and so do the values
    that a rule judges.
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
    """The values that may be one typo away, with their rows. Such a value keeps the start or the end of `typed`."""
    middle = len(typed) // 2
    is_near = pc.or_(pc.starts_with(column.values, typed[:middle]), pc.ends_with(column.values, typed[middle + 1 :]))
    near = np.flatnonzero(as_mask(is_near))
    near = near[abs(pc.utf8_length(column.values.take(near)).to_numpy() - len(typed)) <= 1]
    return Counter(dict(zip(column.values.take(near).to_pylist(), column.counts[near].tolist(), strict=True)))
