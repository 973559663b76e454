"""Builds the alternative models that one training run offers: the most accurate, a short one and a fast one."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from evodedup.blocking.keys import Key
from evodedup.blocking.plan import Plan, candidates
from evodedup.blocking.timing import time_of
from evodedup.config import Preference
from evodedup.evidence.context import Context, Statistics
from evodedup.formula.printing import to_text
from evodedup.learners.examples import SYNTHETIC
from evodedup.matching.model_file import Alternative, ModelFile
from evodedup.matching.quality import Quality, blocking_recall
from evodedup.records.pairs import Pairs
from evodedup.training import constants as c
from evodedup.training.training_set import CalibratedFormula, TrainingSet, searched_matches

log = logging.getLogger("evodedup")

Option = tuple[TrainingSet, CalibratedFormula]


def options(prepared: TrainingSet, fitted: CalibratedFormula, held_out: int | None = None) -> dict[Preference, Option]:
    """Maps each preference to its formula, and to the training set that holds its blocking plan."""
    found: dict[Preference, Option] = {"accurate": (prepared, fitted)}
    for preference, other in fitted.alternatives.items():
        found[preference] = (
            _with_fewer_keys(prepared, other, held_out) if preference == "fast" else prepared,
            other,
        )
    return found


def held_out_figures(prepared: TrainingSet, fitted: CalibratedFormula, held_out: int) -> dict[Preference, Quality]:
    offered = options(prepared, fitted, held_out)
    figures: dict[Preference, Quality] = {}
    for preferences in _grouped(offered):
        own_set, own = offered[preferences[0]]
        figures |= dict.fromkeys(preferences, own_set.validate(own, held_out))
    return figures


def stored_with_alternatives(
    offered: Mapping[Preference, Option], learner_name: str, held_out: Mapping[Preference, Quality]
) -> ModelFile:
    """Builds the model file for the configured preference, with the other models stored in it as alternatives."""
    prepared, fitted = offered["accurate"]
    stored = prepared.stored(fitted, learner_name, held_out.get("accurate"))
    if prepared.config.prefer not in offered:
        log.warning("This training gave no %s formula to prefer, so the most accurate is kept.", prepared.config.prefer)
    if len(offered) == 1:
        return stored

    def alternative(preferences: tuple[Preference, ...]) -> Alternative:
        own_set, own = offered[preferences[0]]
        speed = time_of(fitted.formula, prepared.plan, prepared.context) / time_of(
            own.formula, own_set.plan, own_set.context
        )
        figures = {
            "prefer": preferences,
            "speed": round(speed, 2),
            "held_out": held_out.get(preferences[0]),
            "blocking_recall": own_set.blocking_recall,
        }
        return Alternative(
            formula=tuple(to_text(own.formula).split("\n")),
            calibration=own.calibration,
            blocking=own_set.plan,
            training=stored.training.model_copy(update=figures),
        )

    models = [alternative(preferences) for preferences in _grouped(offered)]
    chosen = next((model for model in models if prepared.config.prefer in model.training.prefer), models[0])
    return stored.switched_to(chosen, [model for model in models if model is not chosen])


def _grouped(offered: Mapping[Preference, Option]) -> list[tuple[Preference, ...]]:
    """Groups the preferences that have the same formula and blocking plan."""
    groups: dict[tuple[str, Plan], list[Preference]] = {}
    for preference, (prepared, fitted) in offered.items():
        groups.setdefault((to_text(fitted.formula), prepared.plan), []).append(preference)
    return [tuple(group) for group in groups.values()]


def _with_fewer_keys(prepared: TrainingSet, fitted: CalibratedFormula, held_out: int | None) -> TrainingSet:
    """Keeps only as many blocking keys as it takes to find nearly all the matches that the formula accepts."""
    if prepared.plan.neighbours or prepared.config.blocking.sorted_neighbourhood:
        return prepared  # dropping keys saves little beside a neighbour search, and sorting passes are user-chosen
    examples, statistics = prepared.examples_outside(held_out), prepared.context.statistics
    accepted = examples.match & (examples.records[0] != SYNTHETIC) & (examples.score(fitted.formula) > 0)
    keys = _first_keys(prepared.plan, statistics, Pairs(*examples.records[:, accepted]), examples.weight[accepted])
    if not accepted.any() or not keys:
        return prepared
    plan = prepared.plan.model_copy(update={"keys": keys})
    context = Context(statistics, candidates(plan, statistics, prepared.within))
    matches = searched_matches(prepared.labels, statistics.records, prepared.within)
    recall = None if prepared.blocking_recall is None else blocking_recall(context, matches)
    return replace(prepared, plan=plan, context=context, blocking_recall=recall)


def _first_keys(plan: Plan, statistics: Statistics, matches: Pairs, weight: np.ndarray) -> tuple[Key, ...]:
    """The shortest prefix of the plan's keys (sorted best first) that finds enough matches, or () if none does."""
    keys, everyone = [key for key in plan.keys if isinstance(key, Key)], np.arange(len(statistics.records))
    found = statistics.records.first_like[matches.left] == statistics.records.first_like[matches.right]
    for count, key in enumerate(keys, 1):
        hashes = key.hashes(statistics, everyone)
        found |= (hashes[matches.left] == hashes[matches.right]) & (hashes[matches.left] != 0)
        if weight @ found >= c.FOUND_WHEN_FAST * weight.sum():
            return tuple(keys[:count])
    return ()
