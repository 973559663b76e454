"""Formulas as weighted sums of terms: fitting them, their penalty for size and time, and stepwise selection."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress, islice
from math import log2

import numpy as np

from evodedup.blocking.timing import Timing
from evodedup.evidence.registry import work_of
from evodedup.learners.examples import Examples
from evodedup.learners.gp.terms import Term
from evodedup.learners.newton import HIGHEST_BIAS, RIDGE, Fit, fit
from evodedup.matching.calibrate import sigmoid

# A move adds a term to a sum, or replaces one of its terms. The score test ranks the moves.
MOVES_CONSIDERED = 30  # only this many top-ranked moves are considered; those already known not to help are skipped
MOVES_FITTED = 3  # moves that are actually fitted in each step of stepwise selection
LEAST_WEIGHT = 0.05  # a term whose fitted weight is below this is dropped


@dataclass(frozen=True)
class Prices:
    """Penalties added to the log-loss: per term, per operator, per distinct leaf, and per doubling of running time."""

    term: float
    operator: float
    leaf: float
    doubling: float


@dataclass(frozen=True, eq=False)
class Sum:
    terms: tuple[Term, ...]
    design: np.ndarray
    fit: Fit


@dataclass(frozen=True)
class NewTerms:
    """Terms that could be added to a sum. Each array has a row for each term, so that all are tested at once."""

    terms: Sequence[Term]
    values: np.ndarray
    squares: np.ndarray
    rows: np.ndarray
    """For each term, the indices of its leaves (`Term.rows`), padded with -1."""
    operators: np.ndarray


def rows_of(terms: Sequence[Term]) -> set[int]:
    return {row for term in terms for row in term.rows}


def design_of(terms: Sequence[Term], examples: Examples) -> np.ndarray:
    """The design matrix: a row of ones for the bias, then the values of each term."""
    return np.array([np.ones(len(examples), np.float32), *(term.values(examples) for term in terms)])


class Search:
    """Fits and compares sums on one set of examples."""

    def __init__(self, examples: Examples, timing: Timing, most_terms: int) -> None:
        self.examples, self.timing, self.most_terms = examples, timing, most_terms
        self.weight = examples.weight.astype(np.float32)
        self.known_losses: dict[frozenset[Term], float] = {}
        # Leaves that come from the same comparison pay for it once: each maps to the index of the first such leaf.
        first_rows: dict[Hashable, int] = {}
        self.cost_rows = [first_rows.setdefault(work_of(leaf), row) for row, leaf in enumerate(examples.leaves)]

    def time(self, terms: Sequence[Term]) -> float:
        """Estimates the nanoseconds per record that applying a sum of these terms takes."""
        return self.timing.of(sum(self.examples.costs[row] for row in {self.cost_rows[row] for row in rows_of(terms)}))

    def penalty(self, terms: Sequence[Term], prices: Prices) -> float:
        return (
            prices.term * len(terms)
            + prices.operator * sum(term.operators for term in terms)
            + prices.leaf * len(rows_of(terms))
            + prices.doubling * log2(self.time(terms))
        )

    def penalised_loss(self, model: Sum, prices: Prices) -> float:
        return model.fit.loss + self.penalty(model.terms, prices)

    def new_terms(self, terms: Sequence[Term]) -> NewTerms:
        values = np.array([term.values(self.examples) for term in terms])
        longest = max(len(term.rows) for term in terms)
        rows = [[*term.rows] + [-1] * (longest - len(term.rows)) for term in terms]
        return NewTerms(terms, values, values**2, np.array(rows), np.array([term.operators for term in terms]))

    def fitted(self, terms: Sequence[Term], start: np.ndarray) -> Sum:
        """Fits a sum of these terms, dropping any with a tiny weight. `start` holds the initial bias and weights."""
        design = design_of(terms, self.examples)
        found = fit(design, self.examples.match, self.weight, start)
        self.known_losses[frozenset(terms)] = found.loss
        is_kept = np.r_[True, found.weights[1:] >= LEAST_WEIGHT]
        if is_kept.all():
            return Sum(tuple(terms), design, found)
        return self.fitted(list(compress(terms, is_kept[1:])), found.weights[is_kept])

    def score_test(self, model: Sum, new: NewTerms, prices: Prices) -> np.ndarray:
        """Estimates how much each move would lower the penalised loss. Entry [i, j] of the result is for replacing
        the sum's term j with new term i. The last column is for adding new term i without removing any.

        This is Rao's score test (1948; Hosmer and Lemeshow, Applied Logistic Regression, on stepwise selection), which
        needs no fit. With the sum's design X, residuals r = w (y - p), curvature W = w p (1 - p) and Hessian
        H = X W X' + ridge, a new term z has

            slope     U = z r - z W X' H^-1 (X r - ridge * weights)
            variance  V = z W z' - z W X' H^-1 X W z' + ridge

        If the loss were quadratic, z would get the weight U / V and save U^2 / 2V. Leaving out a term of weight b would
        then lose b^2 / 2 var(b), which is Wald's test, with b and var(b) as they are once z has been added.
        """
        p, design, weights = sigmoid(model.fit.scores), model.design, model.fit.weights
        residual, curvature = self.weight * (self.examples.match - p), self.weight * p * (1 - p)
        ridge = np.full(len(design), RIDGE)
        ridge[0] = 1e9 if weights[0] >= HIGHEST_BIAS else RIDGE  # a huge ridge fixes a bias that is at its bound
        curved = design * curvature
        inverse = np.linalg.inv(curved.astype(float) @ design.T + np.diag(ridge))
        overlap = new.values @ curved.T
        explained = overlap @ inverse
        variance = np.maximum(new.squares @ curvature - (explained * overlap).sum(axis=1), 0) + RIDGE
        slope = new.values @ residual - explained @ (design @ residual - RIDGE * weights)
        new_weight = np.maximum(slope, 0) / variance
        gain = new_weight**2 * variance / 2 - self._added_penalties(model.terms, new, prices)
        old_weights = np.maximum(weights - explained * new_weight[:, None], 0)
        lost = old_weights**2 / (np.diag(inverse) + explained**2 / variance[:, None]) / 2
        adding = np.full(len(gain), 0 if len(model.terms) < self.most_terms else -np.inf)
        return gain[:, None] + np.c_[self._saved_penalties(model.terms, prices) - lost[:, 1:], adding]

    def moves(self, model: Sum, new: NewTerms, savings: np.ndarray, prices: Prices) -> Iterator[Sum]:
        """Yields the fitted sum for each move, highest `savings` first. Skips moves already known not to help."""
        loss = self.penalised_loss(model, prices)
        for move in np.argsort(-savings, axis=None, kind="stable")[:MOVES_CONSIDERED]:
            number, place = divmod(int(move), savings.shape[1])
            if savings[number, place] < -prices.term:  # allow some slack, since the test is approximate
                return
            terms = (*model.terms[:place], new.terms[number], *model.terms[place + 1 :])
            known = self.known_losses.get(frozenset(terms), -np.inf) + self.penalty(terms, prices)
            if new.terms[number] not in model.terms and known < loss:
                yield self.fitted(terms, np.r_[model.fit.weights, 0][: len(terms) + 1])

    def without_weakest(self, model: Sum, prices: Prices) -> Sum:
        """Drops the term whose removal costs least, by Wald's test, and refits the sum."""
        lost = model.fit.weights**2 / np.diag(np.linalg.inv(model.fit.hessian)) / 2
        place = int(np.argmin(lost[1:] - self._saved_penalties(model.terms, prices)))
        return self.fitted(model.terms[:place] + model.terms[place + 1 :], np.delete(model.fit.weights, place + 1))

    def stepwise(self, model: Sum, new: NewTerms, prices: Prices) -> list[Sum]:
        """Runs stepwise selection from `model` until no move improves it. Returns the sum after each step."""
        loss, path = partial(self.penalised_loss, prices=prices), list[Sum]()
        while not path or set(model.terms) != set(path[-1].terms):
            while len(model.terms) > 1 and loss(shorter := self.without_weakest(model, prices)) < loss(model):
                model = shorter
            path.append(model)
            moved = self.moves(model, new, self.score_test(model, new, prices), prices)
            model = min([model, *islice(moved, MOVES_FITTED)], key=loss)
        return path

    def _added_penalties(self, terms: Sequence[Term], new: NewTerms, prices: Prices) -> np.ndarray:
        """Estimates the penalty that each new term would add. Leaves that `terms` already use cost nothing extra."""
        rows, cost_rows = list(rows_of(terms)), np.array(self.cost_rows)
        is_new = (new.rows >= 0) & ~np.isin(new.rows, rows)
        costs = np.where(np.isin(cost_rows, cost_rows[rows]), 0, self.examples.costs)
        doublings = np.log2(1 + self.timing.pairs * (costs[new.rows] * is_new).sum(axis=1) / self.time(terms))
        for_size = prices.term + prices.operator * new.operators + prices.leaf * is_new.sum(axis=1)
        return for_size + prices.doubling * doublings

    def _saved_penalties(self, terms: tuple[Term, ...], prices: Prices) -> np.ndarray:
        """Returns, for each term, how much the penalty would fall if that term were removed."""
        without = [self.penalty(terms[:n] + terms[n + 1 :], prices) for n in range(len(terms))]
        return self.penalty(terms, prices) - np.array(without)
