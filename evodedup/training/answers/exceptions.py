"""Adds exceptions to a formula, so that it respects the user's answers and the starting formula's vetoes.

An exception is a conjunction of conditions that forces or vetoes a match, whatever the rest of the formula says.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.formula.nodes import Leaf, Node, joined
from evodedup.learners.rule_induction import best_rule
from evodedup.training import constants as c
from evodedup.training.answers.patterns import WHOLE_RECORD, Patterns
from evodedup.training.building import negated, ramp, total

# A match exception is max(formula, STEP * holds - NEUTRAL): at least +3 if its conditions hold, else a harmless -9.
# A veto is the mirror image, min(formula, NEUTRAL - STEP * holds).
NEUTRAL, STEP = 9.0, 12.0
BANDS = ((0.0, c.MANY), (c.MANY, c.MOST))  # ramp ranges that give a condition a weak and a strong version


@dataclass(frozen=True)
class Condition:
    node: Node
    weight: float = 0
    """The match weight of a pair that meets it."""


def with_matches(formula: Node, patterns: Patterns, gain: np.ndarray) -> Node:
    """Adds exceptions that force a match. `gain` is the benefit of matching each pool pair, negative if harmful."""
    if not (gain > 0).any():
        return formula
    conditions = _conditions(patterns, for_match=True)
    holds = np.array([patterns.pool.score(condition.node) > NEUTRAL / STEP for condition in conditions])
    exceptions = []
    for rule, covered in _rules(holds, gain):
        # The pool has few unrelated pairs, so a rule may be too loose for new data. Tighten it with conditions that all
        # its pairs meet, strongest first, until their total match weight rules out chance agreement.
        shared = np.flatnonzero(holds[:, covered & (gain > 0)].all(axis=1))
        for row in sorted(shared.tolist(), key=lambda row: -conditions[row].weight):
            is_proven = sum(conditions[held].weight for held in rule) >= patterns.start.log_entities
            if not is_proven and conditions[row].weight and row not in rule:
                rule.append(row)
        exceptions.append(total((STEP, _all_of(conditions, rule)), bias=-NEUTRAL))
    return joined("max", [formula, *exceptions])


def with_vetoes(formula: Node, patterns: Patterns, score: Callable[[Node], np.ndarray], gain: np.ndarray) -> Node:
    """Adds exceptions that veto a match.

    `score` evaluates a formula on some pairs, and `gain` is the benefit of vetoing each of those pairs.
    """
    if not (gain > 0).any():
        return formula
    conditions = _conditions(patterns, for_match=False)
    holds = np.array([score(condition.node) > NEUTRAL / STEP for condition in conditions])
    vetoes = (total((-STEP, _all_of(conditions, rule)), bias=NEUTRAL) for rule, _ in _rules(holds, gain))
    return joined("min", [formula, *vetoes])


def _rules(holds: np.ndarray, gain: np.ndarray) -> Iterator[tuple[list[int], np.ndarray]]:
    """Sequential covering: yields each rule and a mask of the pairs it covers, until the gain is too small."""
    for _ in range(c.MOST_EXCEPTIONS):
        rule, gained = best_rule(holds, gain)
        if gained < max(c.SOME * gain[gain > 0].sum(), 1):
            return
        covered = np.logical_and.reduce(holds[rule])
        gain = np.where(covered, 0, gain)
        yield rule, covered


def _all_of(conditions: Sequence[Condition], rule: Sequence[int]) -> Node:
    return joined("min", [conditions[row].node for row in sorted(rule)])


def _conditions(patterns: Patterns, *, for_match: bool) -> list[Condition]:
    """Lists the candidate conditions for a match rule or a veto. The simplest come first, so that they win ties."""

    def alike(node: Node, weight: float = 0) -> Condition:
        return Condition(node, weight) if for_match else Condition(negated(node))

    def unlike(node: Node) -> Condition:
        return Condition(negated(node) if for_match else node)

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
        found += [alike(ramp(WHOLE_RECORD, fifths / 5, (fifths + 1) / 5)) for fifths in (1, 2, 3)]
        if patterns.start.is_linking:
            found.append(unlike(ramp(Leaf(WHOLE_RECORD.measure, (), "rival"), 0, c.SOME)))
    return found
