"""Whether a table repeats its subjects on purpose or by mistake.

A program that writes a row for each grade of a student copies the name to the letter. Someone who enters a student
again by mistake often types the name differently.
"""

from collections.abc import Collection
from functools import reduce

import numpy as np

from evodedup.arrays.hashing import combine
from evodedup.records.column import MISSING
from evodedup.records.table import Records

MOST = 0.6
NEARLY_ALL = 0.8
MANY = 0.3
FEWEST_RETYPED = 2  # subjects; one may be a coincidence


def repeated_for(records: Records, own: Collection[str], names: Collection[str], others: Collection[str]) -> set[str]:
    """Those of `others` for whose sake the subject is repeated, such as the course in a list of students' grades.

    The columns `own` describe the subject, and `names` are those of them that identify it.
    """
    entries = _versions(_digest(records, own), _digest(records, others))
    whole = _digest(records, [*own, *others])
    repeated = np.zeros(len(records), bool)
    spellings = np.ones(len(records))
    has_others = any(records.columns[name].meaning.group != "address" for name in names)
    for name in names:
        column = records.columns[name]
        is_rare = column.meaning.identifying and not (column.meaning.group == "address" and has_others)
        key = [name] if is_rare else [n for n in own if n == name or records.columns[n].meaning.group == "name"]
        is_held = column.codes != MISSING
        repeated |= (_versions(_digest(records, key), whole) > 1) & is_held
        if is_rare:
            spellings = np.maximum(spellings, _versions(_digest(records, [name]), records.typed(name)) * is_held)
    # A subject counts as copied if it has at least two entries for each spelling of its name. So one retyped duplicate
    # among many entries does not hide that the others are copies.
    copied = entries >= 2 * spellings
    is_the_rule = copied.mean() > MOST and copied.sum() > 2
    if not is_the_rule and copied.sum() <= NEARLY_ALL * (repeated.sum() + 1):
        return set()
    return {name for name in others if _varies(records, own, name).sum() > copied.sum() / 2}


def incidental(records: Records, key: Collection[str], names: Collection[str], others: Collection[str]) -> set[str]:
    """Those of `others` that change when a subject is entered again by mistake, such as a date of entry.

    Rows with equal values in `key` have one subject, which is retyped if each of its rows spells `names` differently.
    """
    subjects = _digest(records, key)
    rows = _versions(subjects, _digest(records, [*key, *others]))
    is_repeated = (rows > 1) & np.any([records.columns[name].codes != MISSING for name in key], axis=0)
    is_retyped = is_repeated & (_versions(subjects, reduce(combine, map(records.typed, sorted(names)))) >= rows)
    retyped, repeated = (len(np.unique(subjects[marked])) for marked in (is_retyped, is_repeated))
    # In a log, every name recurs in most rows. That is the table's purpose, however carelessly it is typed.
    is_log = all(_recurs(records, name) for name in names)
    if is_log or retyped < max(FEWEST_RETYPED, (MOST if is_repeated.mean() > MOST else MANY) * repeated):
        return set()
    return {name for name in others if _varies(records, key, name)[is_retyped].mean() > MOST}


def unshared(records: Records, key: Collection[str], others: Collection[str]) -> set[str]:
    """Those of `others` in which the sources mostly differ where they agree in `key`, as two diaries of the same films
    do in their dates."""
    subjects, sources = _digest(records, key), records.source.astype(np.uint64)
    is_linked = _versions(subjects, sources) > 1
    if is_linked.mean() < MANY:
        return set()
    agreeing = {name: _versions(combine(subjects, _digest(records, [name])), sources) > 1 for name in others}
    return {name for name in others if agreeing[name][is_linked].mean() < 1 - NEARLY_ALL}


def _recurs(records: Records, name: str) -> bool:
    """Whether most values are held by more rows than a duplicate would explain."""
    counts = records.columns[name].counts[1:]
    return bool(counts @ (counts > 2) > MOST * counts.sum())


def _varies(records: Records, key: Collection[str], name: str) -> np.ndarray:
    """For each record, whether those that equal it in `key` have several values in the column `name`."""
    return _versions(_digest(records, key), _digest(records, [name])) > 1


def _digest(records: Records, names: Collection[str]) -> np.ndarray:
    columns = (records.columns[name] for name in sorted(names))
    return reduce(combine, (column.hashes[column.codes] for column in columns))


def _versions(key: np.ndarray, of: np.ndarray) -> np.ndarray:
    """For each record, how many values of `of` there are among the records with its key."""
    groups = np.unique(key, return_inverse=True)[1]
    firsts = np.unique(combine(key, of), return_index=True)[1]
    return np.bincount(groups[firsts])[groups]
