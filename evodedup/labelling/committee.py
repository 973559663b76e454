"""A few evolved formulas whose weights follow the answers. Where they disagree, an answer teaches most."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.evidence.context import Context
from evodedup.formula.nodes import Node, terms, weight_and_term, weighted_sum
from evodedup.learners.newton import fit
from evodedup.matching.scoring import score_pairs
from evodedup.records.pairs import Pairs

DOUBTFUL_FITTED = 3_000  # pairs
OTHERS_FITTED = 2_000


@dataclass(frozen=True)
class Member:
    terms: tuple[Node, ...]
    signs: np.ndarray
    design: np.ndarray
    """A row of ones, then each term's signed value for each pair."""
    weights: np.ndarray

    def votes(self) -> np.ndarray:
        return self.weights.astype(np.float32) @ self.design > 0

    def formula(self) -> Node:
        bias, *weights = self.weights.round(2)
        weighted = zip(self.signs * weights, self.terms, strict=True)
        return weighted_sum(bias, [(weight, term) for weight, term in weighted if weight])


def member(formula: Node, context: Context, pairs: Pairs) -> Member:
    """Any formula will do, but only the terms of a weighted sum can be weighed anew one by one."""
    weighted = [weight_and_term(term) for term in terms(formula)]
    signs = np.array([np.sign(weight) for weight, _ in weighted])
    rows = [sign * score_pairs(term, context, pairs) for sign, (_, term) in zip(signs, weighted, strict=True)]
    design = np.array([np.ones(len(pairs)), *rows], np.float32)
    return Member(tuple(term for _, term in weighted), signs, design, np.zeros(len(design)))


def refitted(members: Sequence[Member], odds: np.ndarray, draws: np.ndarray) -> list[Member]:
    """The members, with their weights fitted to predict where `odds` is positive.

    They are fitted on the most doubtful pairs and a sample of the rest. `draws` has a random number for each pair.
    """
    chance = np.full(len(odds), min(OTHERS_FITTED / max(len(odds), 1), 1))
    chance[np.argsort(abs(odds), kind="stable")[:DOUBTFUL_FITTED]] = 1
    used = np.flatnonzero(draws <= chance)
    match = odds[used] > 0
    weight = (1 / chance[used]).astype(np.float32)
    return [
        Member(m.terms, m.signs, m.design, fit(m.design.take(used, 1), match, weight, np.zeros(len(m.design))).weights)
        for m in members
    ]
