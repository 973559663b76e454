"""Runs each learner on each fold and seed. Uses processes, since DEAP and pyswarms rely on global random state."""

import logging
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stderr
from dataclasses import dataclass, replace
from io import StringIO
from math import ceil
from typing import TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from evodedup.arrays.parallel import progress
from evodedup.config import Config
from evodedup.errors import EvodedupError, InputError
from evodedup.evidence.custom import added_measures
from evodedup.evidence.measure import Measure
from evodedup.evidence.registry import MEASURES
from evodedup.extensions import ExtensionError
from evodedup.formula.nodes import leaves
from evodedup.learners.fitness import fitness_of
from evodedup.learners.registry import DETERMINISTIC, LEARNERS, Learner, LearnerFunction, learner, resolved
from evodedup.learners.task import Budget, LearnedFormula, Task
from evodedup.matching.quality import Quality, quality_of
from evodedup.training.train import validated_on
from evodedup.training.training_set import FOLDS, CalibratedFormula, TrainingSet

log = logging.getLogger("evodedup")

BATCHES_EACH = 4  # batches of jobs per worker; few, since each carries a copy of the training set

Result = TypeVar("Result")


@dataclass(frozen=True)
class Trial:
    """One run of a learner, judged on the fold that it did not see."""

    fold: int
    seed: int
    fitted: CalibratedFormula
    quality: Quality
    seconds: float
    """The processor time that the learner took."""
    fitness: float | None
    """The fitness on the held-out examples, if a fitness was asked for."""


Trials = Mapping[str, Sequence[Sequence[Trial]]]
"""Indexed as `trials[learner][fold][seed]`."""


def entrants(asked: Sequence[str | LearnerFunction], config: Config) -> dict[str, Learner]:
    """Builds the learners, by name. `config.settings` has a table per learner, or else applies to `config.learner`."""
    has_tables = all(key in LEARNERS and isinstance(value, Mapping) for key, value in config.settings.items())
    settings = config.settings if has_tables else {config.learner: config.settings}
    if not has_tables and config.learner not in asked:
        raise InputError(
            "The configuration's [settings] belong to none of the learners that are compared. "
            f"Give each its own table, such as [settings.pso]. The learners are {', '.join(LEARNERS)}."
        )
    found = {}
    for name, custom in map(resolved, asked):
        if custom and name in found:
            raise InputError(f"Two learners are called {name}. Give from_optimiser a name, or set `__name__`.")
        found[str(name)] = custom or learner(str(name), settings.get(str(name), {}))
    return found


def run_trials(
    prepared: TrainingSet,
    learners: Mapping[str, Learner],
    folds: Sequence[int],
    seeds: int,
    budget: Budget | None,
    workers: int | None,
) -> Trials:
    """Runs each learner on each fold. Warns and skips a learner that rejects the data; raises if they all do."""
    jobs = [(name, learn, fold, seeds, budget) for fold in folds for name, learn in learners.items()]
    outcomes = in_processes(_try_fold, prepared, jobs, workers, "Comparing learners")
    trials: dict[str, list] = {name: outcomes[number :: len(learners)] for number, name in enumerate(learners)}
    refusals = {name: error for name in trials for error in trials[name] if isinstance(error, EvodedupError)}
    if len(refusals) == len(trials):
        raise next(iter(refusals.values()))
    for name, error in refusals.items():
        # The error goes in the format string, because CLI flags are reworded as Python arguments only in that string.
        log.warning("Left out %s. " + error.with_flags.replace("%", "%%"), name)
        del trials[name]
    return trials


def _try_fold(
    prepared: TrainingSet, name: str, learn: Learner, fold: int, seeds: int, budget: Budget | None
) -> list[Trial] | EvodedupError:
    """Runs one learner on one fold, once per seed. Returns the trials, or the error if the learner rejects the data."""
    seconds = 0.0

    def timed(task: Task) -> LearnedFormula:
        nonlocal seconds
        start = time.process_time()
        learned = learn(task)
        seconds = time.process_time() - start
        return learned

    trials = list[Trial]()
    for repeat in range(seeds):
        seed = (prepared.config.seed + repeat) * FOLDS + fold  # every run of a learner has its own seed
        if trials and name in DETERMINISTIC:
            trials.append(replace(trials[0], seed=seed))
            continue
        try:
            fitted, quality = validated_on(fold, prepared, timed, seed, budget)
        except ExtensionError:
            raise  # a fault in the user's code stops the comparison
        except EvodedupError as error:
            return error
        trials.append(Trial(fold, seed, fitted, quality, seconds, _held_out_fitness(prepared, fitted, fold)))
    return trials


def _held_out_fitness(prepared: TrainingSet, fitted: CalibratedFormula, fold: int) -> float | None:
    if (fitness := fitness_of(prepared.config.fitness, prepared.context.records)) is None:
        return None
    examples = prepared.examples.held_out(fold)
    if not examples.row_of.keys() >= set(leaves(fitted.formula)):
        examples = examples.with_leaves(leaves(fitted.formula), prepared.context)
    return fitness.on(examples)(fitted.calibration.log_odds(examples.score(fitted.formula).astype(float)))


def in_processes(
    job: Callable[..., Result], prepared: TrainingSet, arguments: Sequence[tuple], workers: int | None, title: str
) -> list[Result]:
    """Runs `job(prepared, *each)` in worker processes for each tuple in `arguments`. Returns the results in order.

    joblib's workers do not run the caller's script again, so that script needs no `if __name__ == "__main__"`.
    """
    from joblib import Parallel, delayed, effective_n_jobs, parallel_config

    # Arrays are copied, not memory-mapped: a mapped one is read-only, and would put users' data in a temporary file.
    with parallel_config("loky", inner_max_num_threads=1, max_nbytes=None), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "A worker stopped")  # harmless: joblib restarts workers whose memory grew
        size = ceil(len(arguments) / (BATCHES_EACH * effective_n_jobs(workers or -1)))
        pool = Parallel(workers or -1, return_as="generator", batch_size=size)
        results = pool(delayed(_in_worker)(job, prepared, each, added_measures()) for each in arguments)
        return list(progress(results, title, len(arguments)))


def _in_worker(
    job: Callable[..., Result], prepared: TrainingSet, arguments: tuple, measures: Mapping[str, Measure]
) -> Result:
    """Runs a job without progress bars, and on one thread, since the thread count changes how float sums round."""
    import scipy.linalg  # noqa: F401 - loads scipy's own BLAS now, so that threadpool_limits applies to it too

    MEASURES.update(measures)  # a worker process starts without the user's own measures
    with threadpool_limits(1), redirect_stderr(StringIO()):
        return job(prepared, *arguments)


def counts_of(runs: Sequence[Sequence[Trial]]) -> np.ndarray:
    """Returns one learner's pair counts, with axes fold, seed, kind (true positive, predicted, true) and entity."""
    return np.array([[trial.quality.by_entity for trial in fold] for fold in runs])


def pooled(runs: Sequence[Sequence[Trial]]) -> Quality:
    """Returns one learner's overall `Quality`, from pair counts summed over the folds and averaged over the seeds."""
    return quality_of(counts_of(runs).mean(axis=1).sum(axis=0))
