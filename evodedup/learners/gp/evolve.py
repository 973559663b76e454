"""The default learner. Evolution proposes terms, and Newton steps fit their weights."""

import heapq
import random
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from pydantic import Field

from evodedup.arrays.parallel import progress
from evodedup.evidence.registry import RIVAL_VIEWS, work_of
from evodedup.formula.nodes import weighted_sum
from evodedup.formula.simplify import simplify
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import f1
from evodedup.learners.gp.terms import Breeder, Term, seeded
from evodedup.learners.newton import HIGHEST_BIAS, RIDGE, Fit, fit, log_loss
from evodedup.learners.noise import trusted
from evodedup.learners.task import Learned, Meter, Task
from evodedup.matching.calibrate import sigmoid
from evodedup.schema import Strict

DOUBTFUL = 4_000  # examples that offspring are screened on
MOVES_TRIED = 4  # in each generation
HOPELESS = 1.0  # of log-loss; a move that the screen expects to cost more is not fitted
PARENTS = 30
EXTRA_NODE = 3  # times a term's first node: each is picked from so many that some will fit by luck
FIXED_COST = 500  # nanoseconds a pair, for all but the evidence
REDUNDANT = 0.96  # of correlation
AT_A_GLANCE, FURTHER_TERM = 8, 1.5  # terms, and the log-loss that each further one must save besides
MANY_ENTITIES = 200  # each counts 1 to 2 in the squared weights of its pairs, whatever its size
IDLE_WEIGHT = 0.05


class Settings(Strict):
    generations: int = Field(30, ge=0)
    patience: int = Field(8, ge=1)
    """The search ends after so many generations without a gain."""
    offspring: int = Field(200, ge=1)
    most_terms: int = Field(12, ge=1, le=100)
    most_nodes: int = Field(5, ge=1, le=30)
    """In one term."""
    node_penalty: float = Field(0.5, ge=0)
    """The log-loss that a node must save."""
    cost_penalty: float = Field(3, ge=0)
    """The log-loss for each thousand matches that evidence must save to double the time of scoring."""


@dataclass(frozen=True)
class Sum:
    terms: tuple[Term, ...]
    design: np.ndarray
    fit: Fit
    penalty: float

    @property
    def loss(self) -> float:
        return self.fit.loss + self.penalty


@dataclass(frozen=True)
class Search:
    examples: Examples
    settings: Settings
    best: dict[int, Sum] = field(default_factory=dict)
    """The best sum met so far of each number of terms."""
    tried: set[frozenset[Term]] = field(default_factory=set)

    @cached_property
    def weight(self) -> np.ndarray:
        return self.examples.weight.astype(np.float32)

    @cached_property
    def payer(self) -> list[int]:
        """For each leaf, the first that takes the same measure of the same columns. They share their cost."""
        firsts: dict[Hashable, int] = {}
        return [firsts.setdefault(work_of(leaf), row) for row, leaf in enumerate(self.examples.leaves)]

    @cached_property
    def price_of_doubling(self) -> float:
        """Only a large sample has log-loss to spare for speed."""
        return self.settings.cost_penalty * float(self.weight @ self.examples.match) / 1000

    def penalty(self, terms: Sequence[Term]) -> float:
        return self.surcharges((), [terms])[0]

    def surcharges(self, held: Sequence[Term], additions: Sequence[Sequence[Term]]) -> np.ndarray:
        """What each addition adds to the penalty of the terms that are held. Evidence is paid for once."""
        costs, paid = self.examples.costs.tolist(), {self.payer[row] for term in held for row in term.rows}
        unpaid = ({self.payer[row] for term in terms for row in term.rows} - paid for terms in additions)
        more = np.array([sum(costs[row] for row in rows) for rows in unpaid])
        nodes = np.array([sum(1 + EXTRA_NODE * (term.size - 1) for term in terms) for terms in additions])
        doublings = np.log2(1 + more / (FIXED_COST + sum(costs[row] for row in paid)))
        return self.settings.node_penalty * nodes + self.price_of_doubling * doublings

    def refunds(self, terms: tuple[Term, ...]) -> np.ndarray:
        return np.array([self.surcharges(terms[:n] + terms[n + 1 :], [[term]])[0] for n, term in enumerate(terms)])

    def fitted(self, terms: tuple[Term, ...], design: np.ndarray, start: np.ndarray) -> Sum:
        self.tried.add(frozenset(terms))
        found = Sum(terms, design, fit(design, self.examples.match, self.weight, start), self.penalty(terms))
        if (idle := np.flatnonzero(found.fit.weights[1:] < IDLE_WEIGHT)).size:
            return self.without(found, idle[0])
        if len(terms) not in self.best or found.loss < self.best[len(terms)].loss:
            self.best[len(terms)] = found
        return found

    def without(self, total: Sum, place: int) -> Sum:
        terms = total.terms[:place] + total.terms[place + 1 :]
        return self.fitted(terms, np.delete(total.design, place + 1, 0), np.delete(total.fit.weights, place + 1))

    def moved(self, total: Sum, term: Term, place: int) -> Sum:
        """The sum with `term` at `place`: instead of a term, or after the last."""
        terms, row = (*total.terms[:place], term, *total.terms[place + 1 :]), _values(term, self.examples)
        design = np.vstack([total.design[: place + 1], row, total.design[place + 2 :]])
        if _repeats(row, np.delete(design, [0, place + 1], 0)):
            self.tried.add(frozenset(terms))
            return total
        return self.fitted(terms, design, np.r_[total.fit.weights, 0][: len(design)])

    def screen(self, total: Sum, newcomers: Sequence[Term]) -> np.ndarray:
        """For each newcomer and place, the loss that the move would save if the loss were quadratic (a score test)."""
        p = sigmoid(total.fit.scores)
        residual, curvature = self.weight * (self.examples.match - p), self.weight * p * (1 - p)
        rows, stands_for = _doubtful(abs(residual))
        doubtful, design = self.examples[rows], total.design[:, rows]
        residual, curvature = residual[rows] * stands_for, curvature[rows] * stands_for
        new = np.array([_values(term, doubtful) for term in newcomers])
        stiffness = np.full(len(design), RIDGE)
        stiffness[0] = 1e9 if total.fit.weights[0] >= HIGHEST_BIAS else RIDGE  # at its limit the bias cannot give way
        inverse = np.linalg.inv((design * curvature).astype(float) @ design.T + np.diag(stiffness))
        overlap = new @ (design * curvature).T
        explained = overlap @ inverse
        novelty = np.maximum(new**2 @ curvature - (explained * overlap).sum(axis=1), 0) + RIDGE
        slope = new @ residual - explained @ (design @ residual - RIDGE * total.fit.weights)
        added = np.maximum(slope, 0) / novelty
        gain = added**2 * novelty / 2 - self.surcharges(total.terms, [[term] for term in newcomers])
        left_over = np.maximum(total.fit.weights - explained * added[:, None], 0)
        missed = left_over**2 / (np.diag(inverse) + explained**2 / novelty[:, None]) / 2
        refund = self.refunds(total.terms) - missed[:, 1:]
        has_room = len(total.terms) < self.settings.most_terms
        return gain[:, None] + np.c_[refund, np.full(len(new), 0 if has_room else -np.inf)]

    def improved(self, total: Sum, newcomers: Sequence[Term], savings: np.ndarray) -> Sum:
        """The best of the most promising moves that have not been tried yet."""
        found = [total]
        for move in np.argsort(-savings, axis=None, kind="stable")[: 10 * MOVES_TRIED]:
            new, place = divmod(int(move), savings.shape[1])
            after = frozenset([*total.terms[:place], newcomers[new], *total.terms[place + 1 :]])
            if len(found) <= MOVES_TRIED and savings[new, place] > -HOPELESS and after not in self.tried:
                found.append(self.moved(total, newcomers[new], place))
        return self.trimmed(min(found, key=lambda option: option.loss))

    def lightened(self, total: Sum) -> Sum:
        """The sum without the term that is least missed."""
        missed = total.fit.weights**2 / np.diag(np.linalg.inv(total.fit.hessian)) / 2
        return self.without(total, int(np.argmin(missed[1:] - self.refunds(total.terms))))

    def trimmed(self, total: Sum) -> Sum:
        while len(total.terms) > 1 and (lighter := self.lightened(total)).loss < total.loss:
            total = lighter
        return total


def _values(term: Term, examples: Examples) -> np.ndarray:
    is_leaf = len(term.names) == 1
    return term.sign * (examples.values[int(term.names[0])] if is_leaf else examples.score(term.node(examples.leaves)))


def _repeats(row: np.ndarray, others: np.ndarray) -> bool:
    """Whether a term says what another does. The ridge would reward sharing one weight between the two."""
    row, others = row - row.mean(), others - others.mean(axis=1, keepdims=True)
    return bool(((others @ row) ** 2 > REDUNDANT**2 * (row @ row) * np.einsum("ij,ij->i", others, others)).any())


def _doubtful(doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The examples in most doubt and a sample of the rest, with the number that each stands for."""
    chance = np.minimum(doubt * np.float32(DOUBTFUL / (doubt.sum() + 1e-9)), 1)
    rows = np.flatnonzero(np.diff(np.floor(chance.cumsum(dtype=float) + random.random()), prepend=0))
    return rows, 1 / chance[rows]


def evolve(examples: Examples, settings: Settings, meter: Meter) -> list[Sum]:
    """The best sum of each size, smallest first."""
    search, breeder = Search(examples, settings), Breeder(examples.leaves, settings.most_nodes)
    total, seeds = search.fitted((), np.ones((1, len(examples)), np.float32), np.zeros(1)), breeder.seeds()
    parents, rounds, idle = seeds, settings.most_terms + settings.generations, 0
    met: set[Term] = set()
    for generation in progress(meter.rounds(rounds), "Evolving", rounds):
        # Single leaves go first: a compound term then has to beat them, not just the empty formula.
        is_bred = generation >= settings.most_terms
        children = breeder.offspring([*parents, *total.terms * 2], settings.offspring) if is_bred else []
        distinct = dict.fromkeys((*children, *parents, *(seeds if generation % 4 == 0 else ())))
        held, before = set(total.terms), total.loss
        newcomers = [term for term in distinct if term not in held]
        if newcomers:
            savings = search.screen(total, newcomers)
            total, promise = search.improved(total, newcomers, savings), savings.max(axis=1)
            fittest = heapq.nlargest(PARENTS, range(len(newcomers)), key=promise.__getitem__)
            parents = [newcomers[n] for n in fittest] if generation + 1 >= settings.most_terms else seeds
        # A term counts as an evaluation when it is first met, and a sum whenever it is fitted.
        met.update(newcomers)
        spent = len(met) + len(search.tried) - meter.steps[-1].evaluations
        meter.record(max(spent, 1), f1(total.fit.scores > 0, examples))
        idle = idle + 1 if is_bred and total.loss > before - settings.node_penalty else 0
        if idle >= settings.patience and meter.budget is None:
            break
    while len(total.terms) > 1:
        total = search.lightened(total)
    return [search.best[count] for count in sorted(search.best) if count or len(search.best) == 1]


def validation_loss(total: Sum, examples: Examples) -> float:
    """The log-loss on each fold of entities, with weights fitted on the others."""
    loss = 0.0
    for fold in np.unique(examples.folds[examples.folds >= 0]):
        share = examples.share_in(fold)
        weight = (examples.weight * (share == 0)).astype(np.float32)
        scores = fit(total.design, examples.match, weight, total.fit.weights).scores
        loss += log_loss(scores, examples.match) @ (examples.weight * share)
    return loss


def _overlong(total: Sum, examples: Examples) -> float:
    """Terms about rivals are not counted: linking needs several, and loses accuracy without them. Nor is a sample
    of few entities asked for brevity, since a term that saves it little may still hold a large entity together."""
    if (examples.weight[examples.match] ** 2 / examples.count[examples.match]).sum() < MANY_ENTITIES:
        return 0
    own = sum(all(examples.leaves[row].view not in RIVAL_VIEWS for row in term.rows) for term in total.terms)
    return FURTHER_TERM * max(own - AT_A_GLANCE, 0)


def learn(task: Task, settings: Settings) -> Learned:
    meter, examples = Meter(task.budget), trusted(task.examples)
    with seeded(task.rng):
        sums = evolve(examples, settings, meter)
    chosen = min(sums, key=lambda total: validation_loss(total, examples) + total.penalty + _overlong(total, examples))
    bias, *weights = chosen.fit.weights.round(2)
    weighted = [
        (term.sign * weight, simplify(term.node(examples.leaves)))
        for term, weight in zip(chosen.terms, weights, strict=True)
    ]
    return Learned(
        weighted_sum(bias, sorted(weighted, key=lambda item: (item[0] < 0, -abs(item[0])))), history=meter.history
    )
