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

from evodedup.api import options as o
from evodedup.api.arguments import checked
from evodedup.api.model import Model
from evodedup.api.result import Result
from evodedup.api.settings import config_and_learner, config_of
from evodedup.comparison.winner import train_best
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.io.frames import frame_like, is_frame_of
from evodedup.io.paths import local_path
from evodedup.io.source import Source
from evodedup.labelling.session import Question, begin
from evodedup.records.frames import DataFrame
from evodedup.records.inputs import Answer, Reply, Table, as_source, as_sources, label_source
from evodedup.records.labels import answers as answers_in
from evodedup.results.run import start
from evodedup.training import train as training

log = logging.getLogger("evodedup")


class DedupeOptions(o.RunOptions, o.FileOptions):
    pass


@checked
def train(
    *data: o.Tables,
    entity: o.Entity = None,
    labels: o.Labels = None,
    output: o.SavedModel = None,
    **options: Unpack[o.LearningOptions],
) -> Model:
    """Learns a model from labelled records."""
    config, custom = config_and_learner(options)
    label_file, sources = label_source(entity, labels, required=False), as_sources(data)
    check_outputs([output], o.inputs_of(options, *sources, labels))
    learn = train_best if config.learner == "best" else partial(training.train, custom=custom)
    model = Model(learn(sources, entity, label_file, config))
    if output is not None:
        model.save(output)
    return model


@checked
def run(*data: o.Tables, outputs: o.OutputFiles = None, **options: Unpack[o.RunOptions]) -> Result:
    """Learns a model from unlabelled data, plus any answered pairs, and returns its `Result` on that data."""
    # Learning takes longest, so all arguments are checked before it starts.
    config, custom = config_and_learner(options)
    sources, request = as_sources(data), o.request_of(options)
    inputs, ask, labels = o.inputs_of(options, *sources), options.get("ask"), options.get("labels")
    if outputs:
        outputs.check(sources, inputs, request.previous)
    if ask:
        if ask < 0:
            raise InputError(f"--ask takes the most questions to ask, such as 20, not {ask}.")
        # New answers are saved to the labels file, so check it as an output, not as an input.
        written = [labels if isinstance(labels, str | PathLike) else None, *(outputs.paths if outputs else ())]
        check_outputs(written, o.inputs_of({**options, "labels": None}, *sources))
        labels = Source("answers", _ask(sources, labels, options.get("answer"), ask, config))
    answers = None if labels is None else as_source(labels, "labels")
    if answers is not None and answers.find("left_id") and not np.any(answers_in(answers)):
        answers = None  # no pair was answered yes or no
    stored, labeller = training.train_by_guessing(sources, answers, config, custom)
    statistics = labeller.pool.context.statistics if labeller else None
    found = start(stored, sources, None, replace(request, answers=answers), statistics)
    result = Result(Model(stored), found, inputs, labeller.patterns if labeller else None)
    if outputs:
        result.save(outputs)
    return result


@checked
def dedupe(*data: o.Tables, model: o.SavedModel = None, **options: Unpack[DedupeOptions]) -> DataFrame:
    """Finds duplicates in unlabelled data, and returns every row with `cluster_id` and `confidence`.

    A pandas result has the formula in `attrs["formula"]`. For the model, the pairs or explanations, call `run`.
    """
    result = run(*data, outputs=o.outputs_of(options, model), **o.given(options, o.RunOptions))
    if log.isEnabledFor(logging.INFO):
        log.info("%s\n\n%s", result.model.describe(), result.account())
    clusters = result.clusters()
    if is_frame_of("pandas", clusters):
        clusters.attrs["formula"] = result.model.formula
    return clusters


@checked
def label(
    *data: o.Tables,
    answer: Answer | None = None,
    questions: int | None = 100,
    output: StrPath | None = None,
    **options: Unpack[o.DataOptions],
) -> DataFrame:
    """Asks about the most informative pairs, and returns the answers as labels for `train`.

    Args:
        answer: A function that gets two records as dicts of text, and returns True, False, None for unsure, "undo"
            or "quit". Without it, the questions are asked in the terminal.
        questions: The most questions to ask, or None for no limit. Asking stops once more answers would change little.
        output: A file to which each answer is saved at once. A later call resumes from it.
    """
    config, sources = config_of(options), as_sources(data)
    check_outputs([output], o.inputs_of(options, *sources))
    if answer is None and output is None:
        raise InputError("`label` needs a function as `answer`, or a file as `output` for answers from the terminal.")
    return frame_like(_ask(sources, output, answer, questions, config), sources)


def _ask(
    sources: Sequence[Source], earlier: Table | None, answer: Answer | None, most: float | None, config: Config
) -> pa.Table:
    """Returns the `earlier` answers and the new ones. If `earlier` is a path, each new answer is saved there."""
    if isinstance(earlier, str) and earlier == "-":
        raise InputError("Answers are saved one by one, so they need a file. Name one instead of -.")
    answerer = _terminal_answerer() if answer is None else partial(_ask_function, answer)
    if isinstance(earlier, str | PathLike):
        session = begin(sources, local_path(earlier), config)
    else:
        session = begin(sources, None if earlier is None else as_source(earlier, "labels"), config)
    session.converse(answerer, most)
    return session.sheet.table


def _terminal_answerer() -> Callable[[Question], Reply]:
    from rich.console import Console

    from evodedup.labelling.screen import ask

    screen = next((stream for stream in (sys.stdout, sys.stderr) if stream.isatty()), None)
    if screen is None or not sys.stdin.isatty():
        raise InputError(
            "Asking needs a terminal. Without one, give earlier answers with --labels and leave out --ask, or fill in "
            "the workbook that `review` writes. In Python, pass a function as `answer`."
        )
    return partial(ask, Console(file=screen))


def _ask_function(answer: Answer, question: Question) -> Reply:
    reply = answer(question.left.values(), question.right.values())
    if reply is None or isinstance(reply, str) and reply in ("undo", "quit"):
        return reply
    if isinstance(reply, Real | np.bool_) and reply in (0, 1):
        return bool(reply)
    raise InputError(f'The answer {reply!r} is unclear. Return True, False, None, "undo" or "quit".')
