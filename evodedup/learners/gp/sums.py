"""Formulas as weighted sums of terms: fitting them, what they are charged, and the moves that improve them."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import compress, islice
from math import log2

import numpy as np

from evodedup.blocking.timing import Timing
from evodedup.evidence.registry import work_of
from evodedup.learners.examples import Examples
from evodedup.learners.gp.terms import Term
from evodedup.learners.newton import HIGHEST_BIAS, RIDGE, Fit, fit
from evodedup.matching.calibrate import sigmoid

MOVES_TRIED = 3  # in each step, of those that the score test ranks highest
MOVES_READ = 30
IDLE_WEIGHT = 0.05


@dataclass(frozen=True)
class Prices:
    """The log-loss that each of these must save."""

    term: float
    operator: float
    """A ramp, or a join with a further leaf, in a term."""
    leaf: float
    """A piece of evidence, however many terms use it."""
    doubling: float
    """Of the time that applying takes."""


@dataclass(frozen=True, eq=False)
class Sum:
    terms: tuple[Term, ...]
    design: np.ndarray
    """A row of ones, then the values of each term."""
    fit: Fit


@dataclass(frozen=True)
class Newcomers:
    """Terms that may join a sum, laid out so that all are screened at once."""

    terms: Sequence[Term]
    values: np.ndarray
    squares: np.ndarray
    rows: np.ndarray
    """The leaves of each, filled up with -1."""
    operators: np.ndarray


def rows_of(terms: Sequence[Term]) -> set[int]:
    return {row for term in terms for row in term.rows}


def design_of(terms: Sequence[Term], examples: Examples) -> np.ndarray:
    return np.array([np.ones(len(examples), np.float32), *(term.values(examples) for term in terms)])


@dataclass(frozen=True)
class Search:
    """Fits and compares sums on one set of examples."""

    examples: Examples
    timing: Timing
    most_terms: int
    fits: dict[frozenset[Term], float] = field(default_factory=dict)
    """The loss of each set of terms that was fitted."""

    @cached_property
    def weight(self) -> np.ndarray:
        return self.examples.weight.astype(np.float32)

    @cached_property
    def payer(self) -> list[int]:
        """For each leaf, the first that takes the same measure of the same columns. They share their cost."""
        firsts: dict[Hashable, int] = {}
        return [firsts.setdefault(work_of(leaf), row) for row, leaf in enumerate(self.examples.leaves)]

    def time(self, terms: Sequence[Term]) -> float:
        """What applying the sum would take for each record."""
        payers = {self.payer[row] for row in rows_of(terms)}
        return self.timing.of(sum(self.examples.costs[row] for row in payers))

    def charge(self, terms: Sequence[Term], prices: Prices) -> float:
        return (
            prices.term * len(terms)
            + prices.operator * sum(term.operators for term in terms)
            + prices.leaf * len(rows_of(terms))
            + prices.doubling * log2(self.time(terms))
        )

    def charged_loss(self, total: Sum, prices: Prices) -> float:
        return total.fit.loss + self.charge(total.terms, prices)

    def newcomers(self, terms: Sequence[Term]) -> Newcomers:
        values = np.array([term.values(self.examples) for term in terms])
        longest = max(len(term.rows) for term in terms)
        rows = [[*term.rows] + [-1] * (longest - len(term.rows)) for term in terms]
        return Newcomers(terms, values, values**2, np.array(rows), np.array([term.operators for term in terms]))

    def fitted(self, terms: Sequence[Term], start: np.ndarray) -> Sum:
        """`start` has the bias and the weights to start from. Terms that end with next to no weight are left out."""
        design = design_of(terms, self.examples)
        found = Sum(tuple(terms), design, fit(design, self.examples.match, self.weight, start))
        self.fits[frozenset(terms)] = found.fit.loss
        is_kept = np.r_[True, found.fit.weights[1:] >= IDLE_WEIGHT]
        if is_kept.all():
            return found
        return self.fitted(list(compress(terms, is_kept[1:])), found.fit.weights[is_kept])

    def screen(self, total: Sum, new: Newcomers, prices: Prices) -> np.ndarray:
        """What each newcomer would save in the place of each term and, in the last column, beside them all.

        This is Rao's score test (1948; Hosmer and Lemeshow, Applied Logistic Regression, on stepwise selection), which
        needs no fit. With the sum's design X, residuals r = w (y - p), curvature W = w p (1 - p) and Hessian
        H = X W X' + ridge, a new term z has

            slope     U = z r - z W X' H^-1 (X r - ridge * weights)
            variance  V = z W z' - z W X' H^-1 X W z' + ridge

        If the loss were quadratic, z would get the weight U / V and save U^2 / 2V. Leaving out a term of weight b would
        then lose b^2 / 2 var(b), which is Wald's test, with b and var(b) as they are once z has joined.
        """
        p, design = sigmoid(total.fit.scores), total.design
        residual, curvature = self.weight * (self.examples.match - p), self.weight * p * (1 - p)
        stiffness = np.full(len(design), RIDGE)
        stiffness[0] = 1e9 if total.fit.weights[0] >= HIGHEST_BIAS else RIDGE  # at its limit the bias cannot give way
        curved = design * curvature
        inverse = np.linalg.inv(curved.astype(float) @ design.T + np.diag(stiffness))
        overlap = new.values @ curved.T
        explained = overlap @ inverse
        variance = np.maximum(new.squares @ curvature - (explained * overlap).sum(axis=1), 0) + RIDGE
        slope = new.values @ residual - explained @ (design @ residual - RIDGE * total.fit.weights)
        added = np.maximum(slope, 0) / variance
        gain = added**2 * variance / 2 - self._surcharges(total.terms, new, prices)
        left_over = np.maximum(total.fit.weights - explained * added[:, None], 0)
        missed = left_over**2 / (np.diag(inverse) + explained**2 / variance[:, None]) / 2
        beside = np.full(len(gain), 0 if len(total.terms) < self.most_terms else -np.inf)
        return gain[:, None] + np.c_[self._refunds(total.terms, prices) - missed[:, 1:], beside]

    def moves(self, total: Sum, new: Newcomers, savings: np.ndarray, prices: Prices) -> Iterator[Sum]:
        """The sums that the most promising moves give, but for those that are known to be no better."""
        loss = self.charged_loss(total, prices)
        for move in np.argsort(-savings, axis=None, kind="stable")[:MOVES_READ]:
            number, place = divmod(int(move), savings.shape[1])
            if savings[number, place] < -prices.term:  # the test is rough, so a move that just fails it is fitted too
                return
            terms = (*total.terms[:place], new.terms[number], *total.terms[place + 1 :])
            known = self.fits.get(frozenset(terms), -np.inf) + self.charge(terms, prices)
            if new.terms[number] not in total.terms and known < loss:
                yield self.fitted(terms, np.r_[total.fit.weights, 0][: len(terms) + 1])

    def lightened(self, total: Sum, prices: Prices) -> Sum:
        """The sum without the term that is least missed, by Wald's test."""
        missed = total.fit.weights**2 / np.diag(np.linalg.inv(total.fit.hessian)) / 2
        place = int(np.argmin(missed[1:] - self._refunds(total.terms, prices)))
        return self.fitted(total.terms[:place] + total.terms[place + 1 :], np.delete(total.fit.weights, place + 1))

    def trimmed(self, total: Sum, prices: Prices) -> Sum:
        while len(total.terms) > 1:
            lighter = self.lightened(total, prices)
            if self.charged_loss(lighter, prices) >= self.charged_loss(total, prices):
                break
            total = lighter
        return total

    def climb(self, total: Sum, new: Newcomers, prices: Prices) -> list[Sum]:
        """Stepwise selection: the sums on the way from this one to one that no move improves."""
        path = [self.trimmed(total, prices)]
        while True:
            total = path[-1]
            moved = islice(self.moves(total, new, self.screen(total, new, prices), prices), MOVES_TRIED)
            best = min([total, *moved], key=partial(self.charged_loss, prices=prices))
            if set(best.terms) == set(total.terms):
                return path
            path.append(self.trimmed(best, prices))

    def _surcharges(self, held: Sequence[Term], new: Newcomers, prices: Prices) -> np.ndarray:
        """About what each newcomer adds to the charge. Evidence that the sum holds is paid for already."""
        rows, payer = list(rows_of(held)), np.array(self.payer)
        is_new = (new.rows >= 0) & ~np.isin(new.rows, rows)
        unpaid = np.where(np.isin(payer, payer[rows]), 0, self.examples.costs)
        doublings = np.log2(1 + self.timing.pairs * (unpaid[new.rows] * is_new).sum(axis=1) / self.time(held))
        return (
            prices.term
            + prices.operator * new.operators
            + prices.leaf * is_new.sum(axis=1)
            + prices.doubling * doublings
        )

    def _refunds(self, terms: tuple[Term, ...], prices: Prices) -> np.ndarray:
        without = [self.charge(terms[:n] + terms[n + 1 :], prices) for n in range(len(terms))]
        return self.charge(terms, prices) - np.array(without)
