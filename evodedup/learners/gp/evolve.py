"""The default learner. It evolves a population of formulas for low loss, few distinct leaves and a short running time.

1. One fold of the entities is kept for validation.
2. On the other folds, stepwise selection of single leaves gives the first formulas, and NSGA-II (Deb and others, 2002)
   evolves them.
3. For each preference (accurate, short, fast), the formula with the least penalised validation loss is chosen.
4. That formula is refitted on all the examples, and stepwise selection adds or drops single leaves once more.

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
from evodedup.learners.gp.sums import NewTerms, Prices, Search, Sum, design_of, rows_of
from evodedup.learners.gp.terms import Breeder, Term, seeded
from evodedup.learners.newton import HIGHEST_BIAS, log_loss, optimism
from evodedup.learners.noise import with_wrong_labels_discounted
from evodedup.learners.task import LearnedFormula, Meter, Task
from evodedup.matching.calibrate import sigmoid
from evodedup.schema import Strict

GENERATIONS_PER_ROOT = 0.5  # generations <= this * sqrt(matches), since a long search overfits few labels
SAMPLE_SIZE = 4_000  # evolution runs on about this many examples, sampled in favour of the hard ones
UNIFORM_SHARE = 0.25  # also draw this share of SAMPLE_SIZE uniformly, as a shorter formula may get easy examples wrong
PROMISING_TERMS = 30  # this many terms, the best by the score test, become parents even if no formula uses them
FRESH_LEAVES = 50  # random single leaves that are tested in each generation
OPERATOR_PRICE = 2  # an operator costs twice `node_penalty`, because of the many that are tried some fit by chance
LEAF_PRICE, SHORT_LEAF_PRICE = 0.02, 0.2  # log-loss penalty per distinct leaf = this * sqrt(matches)
FAST_COST_PENALTY = 30  # added to `cost_penalty` for the preference "fast"
LOSS_PER_FITNESS = 6  # log-loss per match for 1 unit of fitness: 0.01 F1 is 2 errors per 100 matches, at a loss of 3
BIAS_SHIFTS = (-2, -1, 0, 1, 2)  # evolution scores a formula at its best of these bias shifts; full tuning is too slow
MOST_SHIFT, MOST_FACTOR = 4, 2  # tuning may shift the bias by up to 4, and halve or double each weight
TUNING = {"maxiter": 15, "popsize": 4, "tol": 0, "polish": False}  # for scipy's differential evolution


class Settings(Strict):
    generations: int = Field(30, ge=0)
    patience: int = Field(8, ge=1)
    population: int = Field(24, ge=1)
    offspring: int = Field(200, ge=1)
    most_terms: int = Field(12, ge=1, le=100)
    most_nodes: int = Field(6, ge=1, le=30)
    node_penalty: float = Field(0.5, ge=0)
    cost_penalty: float = Field(6, ge=0)


class Objectives(base.Fitness):
    """NSGA-II minimises three objectives: cross-validated loss, distinct leaves, and running time."""

    weights = (-1.0, -1.0, -1.0)


@dataclass(frozen=True, eq=False)
class Individual:
    model: Sum
    cross_validated_loss: float
    fitness: Objectives


def learn(task: Task, settings: Settings) -> LearnedFormula:
    meter, examples = Meter(task.budget), with_wrong_labels_discounted(task.examples).with_missing()
    breeder, search = Breeder(examples.leaves, settings.most_nodes), Search(examples, task.timing, settings.most_terms)
    fitness, fold = None if task.fitness == LOG_LOSS else task.fitness, examples.folds.max()
    with seeded(task.rng):
        population = evolve(examples.outside(fold), breeder, fitness, task, settings, meter)
    validation = examples.held_out(fold)
    losses = dict.fromkeys(population, 0.0)
    if validation.matches:  # scale validation losses up to all the examples, for which the penalties are set
        loss_of = _loss_on(validation, fitness)
        losses = {model: loss_of(model) * examples.matches / validation.matches for model in population}
    prices, single_leaves = _prices(examples, settings), search.new_terms(breeder.seeds())
    finalists = []
    for price in prices.values():
        chosen = min(population, key=lambda model: losses[model] + search.penalty(model.terms, price))
        finalists.append(search.stepwise(search.fitted(chosen.terms, chosen.fit.weights), single_leaves, price)[-1])
    if fitness:
        distinct = {frozenset(model.terms): model for model in finalists}
        finalists = [_tuned(model, examples, fitness, task.rng) for model in distinct.values()]
    # Each preference chooses among all the finalists, so "short" is never longer than "accurate", nor "fast" slower.
    formulas = {
        preference: _formula(min(finalists, key=partial(search.penalised_loss, prices=price)))
        for preference, price in prices.items()
    }
    threshold = fitness.threshold if fitness else None
    return LearnedFormula(formulas.pop("accurate"), history=meter.history, alternatives=formulas, threshold=threshold)


def evolve(
    examples: Examples, breeder: Breeder, fitness: Fitness | None, task: Task, settings: Settings, meter: Meter
) -> list[Sum]:
    """Runs the evolution, and returns the formulas of the last generation."""
    prices, seeds = list(_prices(examples, settings).values()), breeder.seeds()
    search = Search(examples, task.timing, settings.most_terms)
    empty = search.fitted((), np.zeros(1))
    generations = min(settings.generations, int(GENERATIONS_PER_ROOT * sqrt(examples.matches)))
    if not generations:
        meter.record(len(seeds), 0)
        return [empty]
    path = search.stepwise(empty, search.new_terms(seeds), prices[0])
    search = Search(_case_control_sample(examples, [path[len(path) // 2], path[-1]]), task.timing, settings.most_terms)
    folds = np.unique(examples.folds[examples.folds >= 0])
    shares = (search.examples.folds == folds[:, None, None]).mean(axis=1, dtype=np.float32)
    loss_of, progress_of = _loss_on(examples, fitness), (task.fitness or F1).on(examples)

    def individual(model: Sum) -> Individual:
        loss = loss_of(model) if fitness else model.fit.loss
        loss += optimism(model.design, search.examples.match, search.weight, model.fit, shares)
        # Cross-validation corrects for fitting the weights, but not for selecting the terms. A node penalty does that.
        penalised = loss + search.penalty(model.terms, replace(prices[0], leaf=0, doubling=0))
        return Individual(model, loss, Objectives((penalised, len(rows_of(model.terms)), search.time(model.terms))))

    def penalised_loss(one: Individual, price: Prices) -> float:
        return one.cross_validated_loss + search.penalty(one.model.terms, price)

    def best_by_preference(individuals: Sequence[Individual]) -> list[Individual]:
        return [min(individuals, key=partial(penalised_loss, price=price)) for price in prices]

    population = [individual(search.fitted(model.terms, model.fit.weights)) for model in path]
    champions, promising, idle = best_by_preference(population), list[Term](), 0
    for _ in progress(meter.rounds(generations), "Evolving", generations):
        bred = breeder.offspring([*_terms_of(champions), *promising] or seeds, settings.offspring)
        fresh = random.sample(seeds, min(len(seeds), FRESH_LEAVES))
        # Offer every term in the population to every formula. This acts as crossover between formulas.
        new = search.new_terms(list(dict.fromkeys([*bred, *promising, *_terms_of(population), *fresh])))
        others = zip(random.choices(population, k=2), random.choices(prices, k=2), strict=True)
        parents = [(one.model, price) for one, price in (*zip(champions, prices, strict=True), *others)]
        savings = [search.score_test(model, new, price) for model, price in parents]
        promising = [new.terms[n] for n in np.argsort(-savings[0].max(axis=1), kind="stable")[:PROMISING_TERMS]]
        seen = {frozenset(one.model.terms): one for one in population}
        for (model, price), saved in zip(parents, savings, strict=True):
            for child in _children(search, model, new, saved, price):
                if frozenset(child.terms) not in seen:
                    seen[frozenset(child.terms)] = individual(child)
        everyone = list(seen.values())
        before, champions = champions, best_by_preference(everyone)
        meter.record(len(new.terms) + len(seen) - len(population), progress_of(_scores(champions[0].model, examples)))
        population = list(dict.fromkeys([*champions, *tools.selNSGA2(everyone, settings.population, nd="log")]))
        idle = idle + 1 if champions == before else 0
        if idle >= settings.patience and meter.budget is None:
            break
    return [one.model for one in population]


def _children(search: Search, parent: Sum, new: NewTerms, savings: np.ndarray, prices: Prices) -> Iterator[Sum]:
    """Yields up to three children: one for each of the two best moves, then the better one minus its weakest term."""
    moved = list(islice(search.moves(parent, new, savings, prices), 2))
    yield from moved
    better = min(moved, key=partial(search.penalised_loss, prices=prices), default=None)
    if better is not None and len(better.terms) > 1:
        yield search.without_weakest(better, prices)


def _terms_of(individuals: Sequence[Individual]) -> list[Term]:
    return [term for one in individuals for term in one.model.terms]


def _prices(examples: Examples, settings: Settings) -> dict[Preference, Prices]:
    """The size and time penalties for each preference. They scale with the number of matches, as the loss does."""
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


def _case_control_sample(examples: Examples, sums: Sequence[Sum]) -> Examples:
    """Samples the examples, favouring those that `sums` get wrong or are unsure of, and reweights to remove that bias.

    This is local case-control sampling (Fithian and Hastie 2014). The scores are halved, so that the sample also suits
    less confident formulas.
    """
    doubts = np.array([examples.weight * abs(examples.match - sigmoid(model.fit.scores / 2)) for model in sums])
    doubt = (doubts / doubts.sum(axis=1, keepdims=True)).mean(axis=0)
    chance = np.minimum(SAMPLE_SIZE * (doubt + UNIFORM_SHARE / len(examples)), 1)
    rows = np.flatnonzero(np.diff(np.floor(chance.cumsum() + random.random()), prepend=0))
    return replace(examples[rows], weight=examples.weight[rows] / chance[rows])


def _scores(model: Sum, examples: Examples) -> np.ndarray:
    return model.fit.weights @ design_of(model.terms, examples)


def _loss_on(examples: Examples, fitness: Fitness | None) -> Callable[[Sum], float]:
    """Returns a function for a sum's loss on these examples: log-loss, or the negated `fitness` scaled to match it."""
    if fitness is None:
        return lambda model: float(log_loss(_scores(model, examples), examples.match) @ examples.weight)
    scorer = fitness.on(examples)

    def loss(model: Sum) -> float:
        scores = _scores(model, examples)
        return -LOSS_PER_FITNESS * examples.matches * max(scorer(scores + shift) for shift in BIAS_SHIFTS)

    return loss


def _tuned(model: Sum, examples: Examples, fitness: Fitness, rng: np.random.Generator) -> Sum:
    """Tunes the sum's weights for `fitness` by differential evolution, which needs no gradient."""
    from scipy.optimize import differential_evolution

    scorer, (bias, *weights) = fitness.on(examples), model.fit.weights

    def moved(point: np.ndarray) -> np.ndarray:
        return np.r_[min(bias + MOST_SHIFT * point[0], HIGHEST_BIAS), weights * MOST_FACTOR ** point[1:]]

    def loss(point: np.ndarray) -> float:
        # A fitness is often flat in places. The L2 penalty keeps the fitted weights unless moving them improves it.
        return point @ point - LOSS_PER_FITNESS * examples.matches * scorer(moved(point) @ model.design)

    start = np.zeros(len(model.design))
    best = differential_evolution(loss, [(-1, 1)] * len(start), x0=start, seed=rng, **TUNING)
    return replace(model, fit=replace(model.fit, weights=moved(best.x), loss=best.fun))


def _formula(model: Sum) -> Node:
    bias, *weights = model.fit.weights.round(2)
    parts = [(term.sign * weight, simplify(term.node)) for term, weight in zip(model.terms, weights, strict=True)]
    return weighted_sum(bias, sorted(parts, key=lambda part: (part[0] < 0, -abs(part[0]))))
