"""Adding exceptions to a formula, so that it keeps what the answers taught and what the starting formula rules out.

An exception is a few conditions that together make a match, or rule one out, whatever the rest of the formula says.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.formula.nodes import Const, Leaf, Node, joined
from evodedup.learners.exceptions import best_rule
from evodedup.training.agreement import ramp, total
from evodedup.training.answers import constants as c
from evodedup.training.answers.patterns import WHOLE_RECORD, Patterns

MOST_EXCEPTIONS = 4  # of each sign
SURE, NO_SAY = 3.0, 9.0  # an exception's log-odds where it holds fully, and the opposite ones where it does not hold
HOLDS = NO_SAY / (SURE + NO_SAY)  # where its log-odds cross 0
BANDS = ((0.0, 0.3), (0.3, 0.6))  # the ramps for "even slightly" and "mostly"


@dataclass(frozen=True)
class Condition:
    node: Node
    weight: float = 0
    """What it proves against strangers."""


def with_matches(formula: Node, patterns: Patterns, gain: np.ndarray) -> Node:
    """The formula with exceptions that make matches. `gain` says what each pair of the pool is worth as a match."""
    if not (gain > 0).any():
        return formula
    conditions = _conditions(patterns, for_match=True)
    holds = np.array([patterns.pool.score(condition.node) > HOLDS for condition in conditions])
    exceptions = []
    for rule, covered in _rules(holds, gain):
        # The pool holds few strangers, so the rule also takes what its pairs share until chance cannot explain it.
        shared = np.flatnonzero(holds[:, covered & (gain > 0)].all(axis=1))
        for row in sorted(shared.tolist(), key=lambda row: -conditions[row].weight):
            is_proven = sum(conditions[held].weight for held in rule) >= patterns.needed
            if not is_proven and conditions[row].weight and row not in rule:
                rule.append(row)
        exceptions.append(total((1, Const(-NO_SAY)), (SURE + NO_SAY, _all_of(conditions, rule))))
    return joined("max", [formula, *exceptions])


def with_vetoes(formula: Node, patterns: Patterns, score: Callable[[Node], np.ndarray], gain: np.ndarray) -> Node:
    """The formula with exceptions that rule matches out. `gain` says what it is worth to part each of some pairs, and
    `score` evaluates a formula on those."""
    if not (gain > 0).any():
        return formula
    conditions = _conditions(patterns, for_match=False)
    holds = np.array([score(condition.node) > HOLDS for condition in conditions])
    rules = (_all_of(conditions, rule) for rule, _ in _rules(holds, gain))
    return joined("min", [formula, *(total((1, Const(NO_SAY)), (-SURE - NO_SAY, rule)) for rule in rules)])


def _rules(holds: np.ndarray, gain: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
    """Each rule that is worth its place, with the pairs that it covers."""
    for _ in range(MOST_EXCEPTIONS):
        rule, gained = best_rule(holds, gain)
        if gained < max(c.LEAST_EXCEPTION * gain[gain > 0].sum(), 1):
            return
        covered = np.logical_and.reduce(holds[rule])
        gain = np.where(covered, 0, gain)
        yield rule, covered


def _all_of(conditions: Sequence[Condition], rule: Sequence[int]) -> Node:
    return joined("min", [conditions[row].node for row in sorted(rule)])


def _conditions(patterns: Patterns, *, for_match: bool) -> list[Condition]:
    """What may speak for a match, or against one. The plainest come first, so that they win a tie."""

    def alike(node: Node, weight: float = 0) -> Condition:
        return Condition(node, weight) if for_match else Condition(_not(node))

    def unlike(node: Node) -> Condition:
        return Condition(_not(node) if for_match else node)

    columns = sorted(patterns.columns, key=lambda column: -column.weight)
    agreeing = [alike(column.agrees, column.weight) for column in columns]
    differing = [unlike(column.differs) for column in columns]
    found = agreeing + differing if for_match else differing + agreeing
    for column in columns:
        found.append(Condition(Leaf("same", (column.name,), "" if for_match else "unlike")))
        found += map(unlike, column.conflicts + column.additions)
        if not isinstance(column.agrees, Leaf):
            found += [alike(ramp(column.agrees, *band)) for band in BANDS]
            found += [unlike(ramp(column.differs, *band)) for band in BANDS]
    if for_match:
        found += [alike(ramp(WHOLE_RECORD, low, low + 0.2)) for low in (0.2, 0.4, 0.6)]
        if patterns.start.is_linking:
            found.append(unlike(ramp(Leaf(WHOLE_RECORD.measure, (), "rival"), 0, 0.1)))
    return found


def _not(node: Node) -> Node:
    return total((1, Const(1.0)), (-1, node))
