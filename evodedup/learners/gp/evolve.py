"""The default learner. It evolves a population of formulas towards low loss, little evidence and little time.

1. The entities of one fold are set aside.
2. On the others, stepwise selection of single leaves gives the first formulas, and NSGA-II (Deb and others, 2002)
   evolves them.
3. For each preference, the entities that were set aside choose one formula.
4. That formula is refitted on all the examples, and gains or loses single leaves where they call for it.

If another fitness is asked for, it takes the place of log-loss in steps 2 and 3, and differential evolution then tunes
the weights to it.
"""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from math import sqrt

import numpy as np
from deap import base, tools
from pydantic import Field

from evodedup.arrays.parallel import progress
from evodedup.config import Preference
from evodedup.formula.nodes import Node, weighted_sum
from evodedup.formula.simplify import simplify
from evodedup.learners.examples import Examples
from evodedup.learners.fitness import F1, LOG_LOSS, Fitness
from evodedup.learners.gp.sums import Newcomers, Prices, Search, Sum, design_of, rows_of
from evodedup.learners.gp.terms import Breeder, Term, seeded
from evodedup.learners.newton import HIGHEST_BIAS, log_loss, optimism
from evodedup.learners.noise import trusted
from evodedup.learners.task import LearnedFormula, Meter, Task
from evodedup.matching.calibrate import sigmoid
from evodedup.schema import Strict

GENERATIONS_PER_ROOT = 0.5  # of the number of matches; on few labels, a long search finds mostly luck
DOUBTFUL = 4_000  # examples that formulas are evolved on
EVEN_SHARE = 0.25  # so many again are drawn evenly, as a shorter formula may fail where no other was in doubt
PROMISING = 30  # terms that breed although no formula holds them
FRESH_LEAVES = 50  # screened in each generation
OPERATOR_PRICE = 2  # times a term's price: each is picked from so many that some will fit by luck
LEAF_PRICE, SHORT_LEAF_PRICE = 0.02, 0.2  # of log-loss, times the root of the number of matches
FAST_COST_PENALTY = 30  # as `cost_penalty`, and on top of it
LOSS_PER_FITNESS = 6  # for each match: 0.01 of F1 is two errors in 100 matches, and an error has a log-loss of about 3
BIAS_SHIFTS = (-2, -1, 0, 1, 2)  # during evolution a formula gets the best fitness of these, in place of tuned weights
MOST_SHIFT, MOST_FACTOR = 4, 2  # how far tuning may move the bias and each weight
TUNING_GENERATIONS, TUNING_POPULATION = 15, 4  # the population is so many times the weights


class Settings(Strict):
    generations: int = Field(30, ge=0)
    """At most. Fewer labels get fewer."""
    patience: int = Field(8, ge=1)
    """The search ends after so many generations without a gain."""
    population: int = Field(24, ge=1)
    offspring: int = Field(200, ge=1)
    """New terms in each generation."""
    most_terms: int = Field(12, ge=1, le=100)
    most_nodes: int = Field(6, ge=1, le=30)
    """In one term."""
    node_penalty: float = Field(0.5, ge=0)
    """The log-loss that a term must save."""
    cost_penalty: float = Field(6, ge=0)
    """The log-loss for each thousand matches that evidence must save to double the time of applying."""


class Objectives(base.Fitness):
    """Held-out loss, pieces of evidence, and time. All are to be low."""

    weights = (-1.0, -1.0, -1.0)


@dataclass(frozen=True, eq=False)
class Individual:
    total: Sum
    loss: float
    """On each fold, with weights fitted on the others."""
    fitness: Objectives


def learn(task: Task, settings: Settings) -> LearnedFormula:
    meter, examples = Meter(task.budget), trusted(task.examples).with_missing()
    breeder, search = Breeder(examples.leaves, settings.most_nodes), Search(examples, task.timing, settings.most_terms)
    fitness, fold = None if task.fitness == LOG_LOSS else task.fitness, examples.folds.max()
    with seeded(task.rng):
        population = evolve(examples[examples.share_in(fold) == 0], breeder, fitness, task, settings, meter)
    validation = examples.held_out(fold)
    losses = dict.fromkeys(population, 0.0)
    if validation.matches:  # prices are set for all the examples, so the losses are scaled up to those
        loss_of = _loss_on(validation, fitness)
        losses = {total: loss_of(total) * examples.matches / validation.matches for total in population}
    prices, single_leaves = _prices(examples, settings), search.newcomers(breeder.seeds())
    finalists = []
    for price in prices.values():
        chosen = min(population, key=lambda total: losses[total] + search.charge(total.terms, price))
        finalists.append(search.climb(search.fitted(chosen.terms, chosen.fit.weights), single_leaves, price)[-1])
    if fitness:
        distinct = {frozenset(total.terms): total for total in finalists}
        finalists = [_tuned(total, examples, fitness, task.rng) for total in distinct.values()]
    # Each preference takes the finalist that suits it best, so `short` is never the longer nor `fast` the slower.
    formulas = {
        preference: _formula(min(finalists, key=partial(search.charged_loss, prices=price)))
        for preference, price in prices.items()
    }
    threshold = fitness.threshold if fitness else None
    return LearnedFormula(formulas.pop("accurate"), history=meter.history, alternatives=formulas, threshold=threshold)


def evolve(
    examples: Examples, breeder: Breeder, fitness: Fitness | None, task: Task, settings: Settings, meter: Meter
) -> list[Sum]:
    """The formulas of the last generation."""
    prices, seeds = list(_prices(examples, settings).values()), breeder.seeds()
    search = Search(examples, task.timing, settings.most_terms)
    empty = search.fitted((), np.zeros(1))
    generations = min(settings.generations, int(GENERATIONS_PER_ROOT * sqrt(examples.matches)))
    if not generations:
        meter.record(len(seeds), 0)
        return [empty]
    path = search.climb(empty, search.newcomers(seeds), prices[0])
    search = Search(_doubtful(examples, [path[len(path) // 2], path[-1]]), task.timing, settings.most_terms)
    folds = np.unique(examples.folds[examples.folds >= 0])
    shares = (search.examples.folds == folds[:, None, None]).mean(axis=1, dtype=np.float32)
    loss_of, progress_of = _loss_on(examples, fitness), (task.fitness or F1).on(examples)

    def individual(total: Sum) -> Individual:
        loss = loss_of(total) if fitness else total.fit.loss
        loss += optimism(total.design, search.examples.match, search.weight, total.fit, shares)
        # The folds that judge the weights have also picked the terms, and the price of nodes stands for that luck.
        luck = search.charge(total.terms, replace(prices[0], leaf=0, doubling=0))
        return Individual(total, loss, Objectives((loss + luck, len(rows_of(total.terms)), search.time(total.terms))))

    def charged_loss(one: Individual, price: Prices) -> float:
        return one.loss + search.charge(one.total.terms, price)

    def best_for_each(individuals: Sequence[Individual]) -> list[Individual]:
        return [min(individuals, key=partial(charged_loss, price=price)) for price in prices]

    population = [individual(search.fitted(total.terms, total.fit.weights)) for total in path]
    champions, promising, idle = best_for_each(population), list[Term](), 0
    for _ in progress(meter.rounds(generations), "Evolving", generations):
        bred = breeder.offspring([*_terms_of(champions), *promising] or seeds, settings.offspring)
        fresh = random.sample(seeds, min(len(seeds), FRESH_LEAVES))
        # The terms of the whole population are on offer too, which is how formulas cross.
        new = search.newcomers(list(dict.fromkeys([*bred, *promising, *_terms_of(population), *fresh])))
        others = zip(random.choices(population, k=2), random.choices(prices, k=2), strict=True)
        parents = [(one.total, price) for one, price in (*zip(champions, prices, strict=True), *others)]
        savings = [search.screen(total, new, price) for total, price in parents]
        promising = [new.terms[n] for n in np.argsort(-savings[0].max(axis=1), kind="stable")[:PROMISING]]
        met = {frozenset(one.total.terms): one for one in population}
        for (total, price), saved in zip(parents, savings, strict=True):
            for child in _children(search, total, new, saved, price):
                if frozenset(child.terms) not in met:
                    met[frozenset(child.terms)] = individual(child)
        everyone = list(met.values())
        before, champions = champions, best_for_each(everyone)
        meter.record(len(new.terms) + len(met) - len(population), progress_of(_scores(champions[0].total, examples)))
        population = list(dict.fromkeys([*champions, *tools.selNSGA2(everyone, settings.population, nd="log")]))
        idle = idle + 1 if champions == before else 0
        if idle >= settings.patience and meter.budget is None:
            break
    return [one.total for one in population]


def _children(search: Search, parent: Sum, new: Newcomers, savings: np.ndarray, prices: Prices) -> Iterator[Sum]:
    """The parent after each of its two most promising moves, and the better of those less its weakest term."""
    moved = list(islice(search.moves(parent, new, savings, prices), 2))
    yield from moved
    better = min(moved, key=partial(search.charged_loss, prices=prices), default=None)
    if better is not None and len(better.terms) > 1:
        yield search.lightened(better, prices)


def _terms_of(individuals: Sequence[Individual]) -> list[Term]:
    return [term for one in individuals for term in one.total.terms]


def _prices(examples: Examples, settings: Settings) -> dict[Preference, Prices]:
    """The loss grows with the labels, and so must the price of what is given up for size or speed."""
    matches = examples.matches
    accurate = Prices(
        term=settings.node_penalty,
        operator=OPERATOR_PRICE * settings.node_penalty,
        leaf=LEAF_PRICE * sqrt(matches),
        doubling=settings.cost_penalty * matches / 1000,
    )
    return {
        "accurate": accurate,
        "short": replace(accurate, leaf=SHORT_LEAF_PRICE * sqrt(matches)),
        "fast": replace(accurate, doubling=accurate.doubling + FAST_COST_PENALTY * matches / 1000),
    }


def _doubtful(examples: Examples, sums: Sequence[Sum]) -> Examples:
    """A sample that favours the examples in doubt, reweighted to stand for all (local case-control sampling, Fithian
    and Hastie 2014). The scores are halved, so that it also serves formulas which are less sure than these."""
    doubts = np.array([examples.weight * abs(examples.match - sigmoid(total.fit.scores / 2)) for total in sums])
    doubt = (doubts / doubts.sum(axis=1, keepdims=True)).mean(axis=0)
    chance = np.minimum(DOUBTFUL * (doubt + EVEN_SHARE / len(examples)), 1)
    rows = np.flatnonzero(np.diff(np.floor(chance.cumsum() + random.random()), prepend=0))
    return replace(examples[rows], weight=examples.weight[rows] / chance[rows])


def _scores(total: Sum, examples: Examples) -> np.ndarray:
    return total.fit.weights @ design_of(total.terms, examples)


def _loss_on(examples: Examples, fitness: Fitness | None) -> Callable[[Sum], float]:
    """A formula's log-loss on these examples, or its negated fitness on the scale of that."""
    if fitness is None:
        return lambda total: float(log_loss(_scores(total, examples), examples.match) @ examples.weight)
    scorer = fitness.on(examples)

    def loss(total: Sum) -> float:
        scores = _scores(total, examples)
        return -LOSS_PER_FITNESS * examples.matches * max(scorer(scores + shift) for shift in BIAS_SHIFTS)

    return loss


def _tuned(total: Sum, examples: Examples, fitness: Fitness, rng: np.random.Generator) -> Sum:
    """With the weights that differential evolution finds fittest. A fitness has no gradient for Newton steps."""
    from scipy.optimize import differential_evolution

    scorer, (bias, *weights) = fitness.on(examples), total.fit.weights

    def moved(point: np.ndarray) -> np.ndarray:
        return np.r_[min(bias + MOST_SHIFT * point[0], HIGHEST_BIAS), weights * MOST_FACTOR ** point[1:]]

    def loss(point: np.ndarray) -> float:
        # A fitness is flat between examples. The squared distance keeps the fitted weights unless moving them pays.
        return point @ point - LOSS_PER_FITNESS * examples.matches * scorer(moved(point) @ total.design)

    start = np.zeros(len(total.design))
    best = differential_evolution(
        loss,
        [(-1, 1)] * len(start),
        x0=start,
        maxiter=TUNING_GENERATIONS,
        popsize=TUNING_POPULATION,
        tol=0,
        polish=False,
        seed=rng,
    )
    return replace(total, fit=replace(total.fit, weights=moved(best.x), loss=best.fun))


def _formula(total: Sum) -> Node:
    bias, *weights = total.fit.weights.round(2)
    parts = [(term.sign * weight, simplify(term.node)) for term, weight in zip(total.terms, weights, strict=True)]
    return weighted_sum(bias, sorted(parts, key=lambda part: (part[0] < 0, -abs(part[0]))))
