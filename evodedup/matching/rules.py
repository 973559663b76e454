"""The user's rules: different values in a `must_agree` column forbid a match, and equal `same_if` values force one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import matches
from evodedup.records.pairs import Pairs
from evodedup.records.table import Records

NO_ADDRESS = r"(?:no[-_.]?(?:e?-?mail|reply|ne)|unknown|dummy|test|n/?a|null|x{3,})@.*"
"""Placeholder emails, which `same_if` ignores. They may be too rare to be detected as fillers (dummy values)."""


@dataclass(frozen=True)
class Rules:
    """One array per rule column, with the hash of each record's cleaned value, or 0 for a blank or a filler."""

    must_agree: Sequence[np.ndarray] = ()
    same_if: Sequence[np.ndarray] = ()

    def __getitem__(self, members: np.ndarray) -> "Rules":
        return Rules([values[members] for values in self.must_agree], [values[members] for values in self.same_if])

    def part(self, pairs: Pairs) -> np.ndarray:
        """Whether each pair has two different values in a column that must agree."""
        is_parted = np.zeros(len(pairs), bool)
        for values in self.must_agree:
            ends = pairs.renamed(values)
            is_parted |= (ends.left != ends.right) & (ends.left != 0) & (ends.right != 0)
        return is_parted

    def join(self, pairs: Pairs) -> np.ndarray:
        """Whether each pair shares a value in a `same_if` column."""
        is_joined = np.zeros(len(pairs), bool)
        for values in self.same_if:
            ends = pairs.renamed(values)
            is_joined |= (ends.left == ends.right) & (ends.left != 0)
        return is_joined

    def overrule(self, pairs: Pairs, probability: np.ndarray) -> np.ndarray:
        """The probability of each pair, with 0 or 1 where a rule settles it."""
        return np.where(self.part(pairs), 0, np.where(self.join(pairs), 1, probability))

    def may_join(self, count: int) -> np.ndarray:
        """Whether each record has a value in a `same_if` column."""
        return np.any([np.zeros(count, bool), *(values != 0 for values in self.same_if)], axis=0)


NO_RULES = Rules()


def rules_of(fields: Sequence[Field], records: Records) -> Rules:
    def values(field: Field) -> np.ndarray:
        column = records.columns[field.name]
        if field.same_if:
            return np.where(matches(column.values, NO_ADDRESS), 0, column.hashes).take(column.codes)
        return column.hashes.take(column.codes)

    return Rules([values(f) for f in fields if f.must_agree], [values(f) for f in fields if f.same_if])
