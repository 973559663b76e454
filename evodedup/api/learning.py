"""The public functions that learn: from labels (`train`), without them (`run`, `dedupe`), and by asking (`label`)."""

import logging
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from os import PathLike
from typing import Unpack

import numpy as np
import pyarrow as pa

from evodedup.api.arguments import ColumnName, checked
from evodedup.api.model import Model
from evodedup.api.options import DataOptions, FileOptions, LearningOptions, RunOptions, given, outputs_of
from evodedup.api.result import Result
from evodedup.api.settings import files_named, settings_and_learner, settings_of
from evodedup.comparison.winner import train_best
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.io.frames import frame_like, is_frame_of
from evodedup.io.paths import local_path
from evodedup.io.source import Source
from evodedup.labelling.session import Question, begin
from evodedup.records.frames import DataFrame
from evodedup.records.inputs import Answer, Data, Reply, Table, as_source, as_sources, label_source
from evodedup.records.labels import answers as answers_in
from evodedup.results.delivery import Outputs, input_paths
from evodedup.results.run import read_request, start
from evodedup.training import train as training

log = logging.getLogger("evodedup")


class DedupeOptions(RunOptions, FileOptions):
    pass


@checked
def train(
    *data: Data,
    entity: ColumnName | None = None,
    labels: Table | None = None,
    output: StrPath | None = None,
    **options: Unpack[LearningOptions],
) -> Model:
    """Learns a model from labelled records.

    Args:
        data: One table or path for each source: one by one, in a list, or in a dict that names them.
        entity: The column in which duplicates hold the same value.
        labels: Instead of `entity`, a table or file with `id,entity` or `left_id,right_id,label`.
        output: Where to save the model too.
    """
    settings, custom = settings_and_learner(options)
    label_file = label_source(entity, labels, required=False)
    sources = as_sources(data)
    check_outputs([output], input_paths(*sources, labels, *files_named(options)))
    learn = train_best if settings.learner == "best" else partial(training.train, custom=custom)
    model = Model(learn(sources, entity, label_file, settings))
    if output is not None:
        model.save(output)
    return model


@checked
def run(*data: Data, outputs: Outputs | None = None, **options: Unpack[RunOptions]) -> Result:
    """Learns a model from the data, with a few answers or none, and runs it on that data.

    Args:
        data: As in `train`.
        outputs: As in `Model.run`.
    """
    settings, custom = settings_and_learner(options)
    ask, labels, constraints = options.get("ask"), options.get("labels"), options.get("constraints")
    # Learning takes longest, so whatever can be refused is refused before it.
    sources = as_sources(data)
    request = read_request(constraints, options.get("previous"), options.get("threshold"), options.get("precision"))
    inputs = input_paths(*sources, constraints, labels, *files_named(options))
    if outputs:
        outputs.check(sources, inputs, request.previous)
    if ask is not None and ask < 0:
        raise InputError(f"ask takes the most questions to put, such as 20, not {ask}.")
    answers = None if labels is None or ask else as_source(labels, "labels")
    if ask:
        written = [labels if isinstance(labels, str | PathLike) else None, *(outputs.paths if outputs else ())]
        check_outputs(written, input_paths(*sources, constraints, *files_named(options)))
        answers = Source("answers", _asked(sources, labels, options.get("answer"), ask, settings))
    if answers is not None and answers.find("left_id") and not np.any(answers_in(answers)):
        answers = None
    stored, labeller = training.train_by_guessing(sources, answers, settings, custom)
    found = start(stored, sources, None, replace(request, answers=answers))
    result = Result(Model(stored), found, inputs, labeller.patterns if labeller else None)
    if outputs:
        result.save(outputs)
    return result


@checked
def dedupe(*data: Data, model: StrPath | None = None, **options: Unpack[DedupeOptions]) -> DataFrame:
    """Every row with `cluster_id` and `confidence`, found with a few answers or none.

    A pandas result has the formula in `attrs["formula"]`. For the model itself, or further questions, call `run`.

    Args:
        data: As in `train`.
        model: Where to save the model.
    """
    result = run(*data, outputs=outputs_of(options, model), **given(options, RunOptions))
    if log.isEnabledFor(logging.INFO):
        log.info("%s\n\n%s", result.model.describe(), result.account())
    clusters = result.clusters()
    if is_frame_of("pandas", clusters):
        clusters.attrs["formula"] = result.model.formula
    return clusters


@checked
def label(
    *data: Data,
    answer: Answer | None = None,
    questions: int | None = 100,
    output: StrPath | None = None,
    **options: Unpack[DataOptions],
) -> DataFrame:
    """Labelled pairs for `train`, from asking about the pairs that teach most.

    Args:
        data: As in `train`.
        answer: A function that gets two records as dicts of text, and returns True, False, None for unsure, "undo"
            or "quit". Without it, the questions are asked in the terminal.
        questions: The most questions to ask, or None for no limit. Asking ends sooner if further answers would change
            little.
        output: A file to which each answer is saved at once. A later call goes on from it.
    """
    settings = settings_of(options)
    sources = as_sources(data)
    check_outputs([output], input_paths(*sources, *files_named(options)))
    if answer is None and output is None:
        raise InputError("`label` needs a function as `answer`, or a file as `output` for answers from the terminal.")
    return frame_like(_asked(sources, output, answer, questions, settings), sources)


def _asked(
    sources: Sequence[Source], earlier: Table | None, answer: Answer | None, most: float | None, settings: Config
) -> pa.Table:
    """The `earlier` answers with the new ones, each of which is saved at once if those are a file."""
    if isinstance(earlier, str) and earlier == "-":
        raise InputError("Answers are saved one by one, so they need a file. Name one instead of -.")
    answerer = _terminal_answerer() if answer is None else partial(_ask_function, answer)
    if isinstance(earlier, str | PathLike):
        session = begin(sources, local_path(earlier), settings)
    else:
        session = begin(sources, None if earlier is None else as_source(earlier, "labels"), settings)
    session.converse(answerer, most)
    return session.sheet.table


def _terminal_answerer() -> Callable[[Question], Reply]:
    from rich.console import Console

    from evodedup.labelling.screen import ask

    screen = next((stream for stream in (sys.stdout, sys.stderr) if stream.isatty()), None)
    if screen is None or not sys.stdin.isatty():
        raise InputError(
            "Asking needs a terminal. Without one, give earlier answers with --labels and leave out --ask, or have a "
            "workbook of `review` filled in. In Python, pass a function as `answer`."
        )
    return partial(ask, Console(file=screen))


def _ask_function(answer: Answer, question: Question) -> Reply:
    reply = answer(question.left.values(), question.right.values())
    if reply is None or isinstance(reply, str) and reply in ("undo", "quit"):
        return reply
    if isinstance(reply, Real | np.bool_) and reply in (0, 1):
        return bool(reply)
    raise InputError(f'The answer {reply!r} is unclear. Return True, False, None, "undo" or "quit".')
