"""`compare`, which ranks learners by cross-validation, and its result, `Comparison`."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field
from threadpoolctl import threadpool_limits

from evodedup.api import options as o
from evodedup.api.arguments import checked
from evodedup.api.model import Model
from evodedup.api.settings import config_of
from evodedup.comparison import bootstrap, report, tables
from evodedup.comparison.tabulated import Tabulated, tabulated
from evodedup.comparison.trials import Trial, counts_of, entrants, in_processes, pooled, run_trials
from evodedup.config import validated
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs, make_folder, outputs
from evodedup.io.write import write_table
from evodedup.learners.registry import LEARNERS, Learner, LearnerFunction
from evodedup.learners.task import Budget
from evodedup.records.inputs import as_sources, label_source
from evodedup.schema import Strict
from evodedup.training.constants import FEWEST_TO_EVOLVE
from evodedup.training.train import final_model, prepare
from evodedup.training.training_set import FEWEST_TO_HOLD_OUT, FOLDS, TrainingSet, can_hold_out

log = logging.getLogger("evodedup")

DECIMALS = 4  # decimal places in the saved tables
PSEUDO_LABEL_NOTE = (
    "The labels are few, so the learners are trained and judged on the starting formula's pseudo-labels, as the labels "
    "correct them. The figures are agreement with those pseudo-labels, and not accuracy."
)
TABLES = ("ranking", "differences", "runs", "convergence", "precision_recall")


class CompareOptions(o.DataOptions, o.FitnessOption, total=False):
    seeds: Annotated[int | None, "How often each learner runs on each fold: twice by default."]
    evaluations: Annotated[int | None, "The most formulas that one search may try. By default it stops as in `train`."]
    seconds: Annotated[float | None, "The most time that one search may take. By default it stops as in `train`."]
    workers: Annotated[int | None, "The number of processes: one for each core by default."]


class Effort(Strict):
    seeds: int = Field(default=2, ge=1)
    evaluations: int | None = Field(default=None, ge=1)
    seconds: float | None = Field(default=None, gt=0)
    workers: int | None = Field(default=None, ge=1)


@dataclass(frozen=True, repr=False, eq=False)
class Comparison:
    ranking: pd.DataFrame
    """One row for each learner, best F1 first."""
    models: dict[str, Model]
    """Each learner's model, trained on all the labels, in the same order."""
    differences: pd.DataFrame
    runs: pd.DataFrame
    convergence: pd.DataFrame
    precision_recall: pd.DataFrame
    estimates: tables.Estimates
    """Bootstrap estimates as `[learner][measure]`, each with `value` and `interval`. `a - b` is a paired difference."""
    method: str

    @checked
    def save(self, folder: Annotated[StrPath, "Where to write them. It is made if need be."]) -> None:
        """Writes the tables, the models and report.html: all of them or none."""
        stored = {name: model.stored for name, model in self.models.items()}
        frames = {name: getattr(self, name) for name in TABLES} | {"ranking": self.ranking.reset_index()}
        page = report.html(self.method, frames, stored)
        with outputs(*_files_in(folder, self.models)) as (page_file, *paths):
            page_file.write_text(page, "utf-8", newline="\n")
            for frame, path in zip(frames.values(), paths, strict=False):
                write_table(pa.Table.from_pandas(frame.round(DECIMALS), preserve_index=False), path)
            for model, path in zip(self.models.values(), paths[len(frames) :], strict=True):
                model.save(path)

    def __repr__(self) -> str:
        return report.text(self.method, self.ranking.reset_index())


def _files_in(folder: StrPath, learners: Iterable[str]) -> list[Path]:
    """Makes the folder, and returns the paths that `Comparison.save` writes in it."""
    if str(folder) == "-":
        raise InputError("A comparison is several files, so it cannot go to standard output. Name a folder.")
    place = make_folder(folder)
    models = (re.sub(r"[^\w.-]", "_", name) + ".json" for name in learners)  # a name may contain ":"
    return [place / name for name in ("report.html", *(f"{table}.csv" for table in TABLES), *models)]


@checked
def compare(
    *data: o.Tables,
    entity: o.Entity = None,
    labels: o.Labels = None,
    learners: Sequence[str | LearnerFunction] | str | LearnerFunction | None = None,
    output: StrPath | None = None,
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Ranks learners by cross-validation, on the same evidence and folds.

    Args:
        learners: The learners to rank, each given as `train` takes a `learner`. All are ranked by default.
        output: A folder to save the comparison to, as `Comparison.save` does.
    """
    effort = validated(Effort, o.given(options, Effort), "compare")
    budget = Budget(effort.evaluations, effort.seconds) if effort.evaluations or effort.seconds else None
    config = config_of(options)
    asked = [learners] if isinstance(learners, str) or callable(learners) else list(learners or LEARNERS)
    chosen = entrants(asked, config)
    label_file, sources = label_source(entity, labels), as_sources(data)
    if output is not None:
        check_outputs(_files_in(output, chosen), o.inputs_of(options, *sources, labels))
    with threadpool_limits(1, "blas"):
        prepared = prepare(sources, entity, label_file, config)
        if not can_hold_out(prepared.labels):
            raise InputError(
                f"A comparison needs {FEWEST_TO_HOLD_OUT} labelled entities with duplicates, or {FEWEST_TO_EVOLVE} "
                "found in data that is only partly labelled. Label more."
            )
        prepared = tabulated(prepared)
    log.info("Running %s on %d folds.", ", ".join(chosen), FOLDS)
    trials = run_trials(prepared, chosen, range(FOLDS), effort.seeds, budget, effort.workers)
    counts = {name: counts_of(folds) for name, folds in trials.items()}
    estimates = bootstrap.estimates(counts, np.random.default_rng(config.seed))
    runs = tables.runs(trials, prepared)
    ranking = tables.ranking(estimates, runs)
    order = list(ranking.index)
    jobs = [(name, chosen[name], budget, trials[name]) for name in order]
    models, curves = zip(*in_processes(_refit, prepared, jobs, effort.workers, "Training on all labels"), strict=True)
    comparison = Comparison(
        ranking=ranking,
        models=dict(zip(order, models, strict=True)),
        differences=tables.differences(estimates, order),
        runs=runs,
        convergence=tables.convergence(trials, "f1" if config.fitness is None else "fitness"),
        precision_recall=pd.concat(curves, ignore_index=True),
        estimates=estimates,
        method=_method(prepared, effort),
    )
    if output is not None:
        comparison.save(output)
    return comparison


def _refit(
    prepared: Tabulated, name: str, learn: Learner, budget: Budget | None, folds: Sequence[Sequence[Trial]]
) -> tuple[Model, pd.DataFrame]:
    """Trains a learner on all the labels, and returns that model with the precision-recall curve of its folds."""
    model = Model(final_model(prepared, learn, name, {"accurate": pooled(folds)}, budget))
    return model, tables.precision_recall(prepared, name, folds)


def _method(prepared: TrainingSet, effort: Effort) -> str:
    limits = [f"{effort.evaluations:,} evaluations"] if effort.evaluations else []
    limits += [f"{effort.seconds:g} s"] if effort.seconds else []
    budget = f"a budget of {' or '.join(limits)} a search" if limits else "each learner's own stopping rule"
    labelled = prepared.labeller.labelled if prepared.labeller else prepared.labels.count()
    method = (
        f"{', '.join(Path(source.name).name for source in prepared.sources)}: {labelled:,} labelled records, "
        f"{len(prepared.examples.leaves)} pieces of evidence, {FOLDS} folds by entity, "
        f"{effort.seeds} seed{'s' * (effort.seeds > 1)} for each, {budget}."
    )
    return f"{method} {PSEUDO_LABEL_NOTE}" if prepared.labeller else method
