"""The public functions that learn: from labels (`train`), without them (`run`, `dedupe`), and by asking (`label`)."""

import logging
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from os import PathLike

import numpy as np
import pyarrow as pa

from evodedup.api.arguments import ConfigArgument, as_list, checked
from evodedup.api.model import Model
from evodedup.api.result import Result
from evodedup.comparison.winner import train_best
from evodedup.config import Config, Link, Preference, load_config
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.io.frames import frame_like, is_frame_of
from evodedup.io.paths import local_path
from evodedup.io.source import Source
from evodedup.labelling.session import Question, begin
from evodedup.learners.fitness import FitnessFunction, imported_fitness
from evodedup.learners.registry import LearnerFunction, check_usable, resolved
from evodedup.records.frames import DataFrame
from evodedup.records.inputs import Answer, Data, Reply, Table, as_source, as_sources, label_source
from evodedup.records.labels import answers as answers_in
from evodedup.results.delivery import Outputs, input_paths
from evodedup.results.run import read_request, start
from evodedup.training import train as training

log = logging.getLogger("evodedup")


@checked
def train(
    *data: Data,
    entity: str | None = None,
    labels: Table | None = None,
    id: str | None = None,
    ignore: Sequence[str] | None = None,
    meaning: Mapping[str, str] | None = None,
    on: Mapping[str, str] | None = None,
    must_agree: Sequence[str] | None = None,
    same_if: Sequence[str] | None = None,
    synonyms: Table | Mapping[str, str] | None = None,
    learner: str | LearnerFunction | None = None,
    fitness: str | FitnessFunction | None = None,
    prefer: Preference | None = None,
    config: ConfigArgument | None = None,
    seed: int | None = None,
    link: Link | None = None,
    within: list[int] | None = None,
    output: StrPath | None = None,
) -> Model:
    """Learns a model from labelled records.

    Args:
        data: One table or path for each source: one by one, in a list, or in a dict that names them.
        entity: The column in which duplicates hold the same value.
        labels: Instead of `entity`, a table or file with `id,entity` or `left_id,right_id,label`.
        id: The id column, if it is not `id`.
        ignore: Columns that play no part in matching.
        meaning: What some columns hold, where that is misjudged, as in `{"tel": "phone"}`.
        on: Columns of the first source, each with the column of the second that it is compared with.
        must_agree: Columns in which two different values keep rows apart, even through a third row that is blank.
        same_if: Columns in which one value makes rows a match. Where the two rules conflict, the rows stay apart.
        synonyms: Values and words that mean the same: a table or file with `from,to`, or a dict.
        learner: The method: `gp` by default, or `best` to try all. `udd` and `tfidf` need no labels. One of
            your own is a function, as from `from_optimiser`, or `module:function`.
        fitness: What a searching learner maximises: `f1`, `f0.5`, `f2`, `log-loss`, `cluster-f1`, or a function of each
            example's label, probability and weight, which may be given as `module:function`.
        prefer: Which model of the training to return: `accurate` by default, `short` or `fast`. The others are its
            `alternatives`.
        config: A TOML file, or a dict with the same content. The other arguments override it.
        seed: The same seed gives the same model. It is 0 by default.
        link: How many records of each source a cluster may take: `one-to-one`, `many-to-one`, `one-to-many` or
            `free`. It is chosen from the data by default.
        within: The sources, counted from 1, that are searched for duplicates of their own. They are chosen from
            the data by default.
        output: Where to save the model too.
    """
    name, custom = resolved(learner)
    settings = load_config(
        config,
        id=id,
        ignore=as_list(ignore),
        meaning=meaning,
        on=on,
        must_agree=must_agree,
        same_if=same_if,
        synonyms=synonyms,
        learner=name,
        fitness=imported_fitness(fitness),
        prefer=prefer,
        seed=seed,
        link=link,
        within=within,
    )
    label_file = label_source(entity, labels, required=False)
    sources = as_sources(data)
    check_outputs([output], input_paths(*sources, labels, config, synonyms))
    check_usable(settings, custom)
    learn = train_best if settings.learner == "best" else partial(training.train, custom=custom)
    model = Model(learn(sources, entity, label_file, settings))
    if output is not None:
        model.save(output)
    return model


@checked
def run(
    *data: Data,
    ask: int | None = None,
    labels: Table | None = None,
    answer: Answer | None = None,
    id: str | None = None,
    ignore: Sequence[str] | None = None,
    meaning: Mapping[str, str] | None = None,
    on: Mapping[str, str] | None = None,
    must_agree: Sequence[str] | None = None,
    same_if: Sequence[str] | None = None,
    synonyms: Table | Mapping[str, str] | None = None,
    learner: str | None = None,
    config: ConfigArgument | None = None,
    seed: int | None = None,
    link: Link | None = None,
    within: list[int] | None = None,
    previous: Table | None = None,
    constraints: Table | None = None,
    threshold: float | None = None,
    precision: float | None = None,
    outputs: Outputs | None = None,
) -> Result:
    """Learns a model from the data, with a few answers or none, and runs it on that data.

    Args:
        ask: The most questions to ask first. Asking ends sooner if further answers would change little.
        labels: Answers already made, as a table or file with `left_id,right_id,label`. They are learned from and
            obeyed. With `ask`, each new one is added to this file.
        answer: As in `label`. Without it, `ask` needs a terminal.
        data, id, ignore, meaning, on, learner, config, seed, link, within: As in `train`.
        must_agree, same_if, synonyms: As in `train`.
        previous, constraints, threshold, precision, outputs: As in `Model.run`.
    """
    settings = load_config(
        config,
        id=id,
        ignore=as_list(ignore),
        meaning=meaning,
        on=on,
        must_agree=must_agree,
        same_if=same_if,
        synonyms=synonyms,
        learner=learner,
        seed=seed,
        link=link,
        within=within,
    )
    # Learning takes longest, so whatever can be refused is refused before it.
    sources = as_sources(data)
    request = read_request(constraints, previous, threshold, precision)
    inputs = input_paths(*sources, constraints, labels, config, synonyms)
    if outputs:
        outputs.check(sources, inputs, request.previous)
    if ask is not None and ask < 0:
        raise InputError(f"ask takes the most questions to put, such as 20, not {ask}.")
    answers = None if labels is None or ask else as_source(labels, "labels")
    if ask:
        written = [labels if isinstance(labels, str | PathLike) else None, *(outputs.paths if outputs else ())]
        check_outputs(written, input_paths(*sources, constraints, config, synonyms))
        answers = Source("answers", _asked(sources, labels, answer, ask, settings))
    if answers is not None and answers.find("left_id") and not np.any(answers_in(answers)):
        answers = None
    stored, teacher = training.train_by_guessing(sources, answers, settings)
    found = start(stored, sources, None, replace(request, answers=answers))
    result = Result(Model(stored), found, inputs, teacher.patterns if teacher else None)
    if outputs:
        result.save(outputs)
    return result


@checked
def dedupe(
    *data: Data,
    ask: int | None = None,
    labels: Table | None = None,
    answer: Answer | None = None,
    id: str | None = None,
    ignore: Sequence[str] | None = None,
    meaning: Mapping[str, str] | None = None,
    on: Mapping[str, str] | None = None,
    must_agree: Sequence[str] | None = None,
    same_if: Sequence[str] | None = None,
    synonyms: Table | Mapping[str, str] | None = None,
    learner: str | None = None,
    config: ConfigArgument | None = None,
    seed: int | None = None,
    link: Link | None = None,
    within: list[int] | None = None,
    previous: Table | None = None,
    constraints: Table | None = None,
    threshold: float | None = None,
    precision: float | None = None,
    output: StrPath | None = None,
    pairs: StrPath | None = None,
    golden: StrPath | None = None,
    rules: Mapping[str, str] | None = None,
    changes: StrPath | None = None,
    report: StrPath | None = None,
    clean: StrPath | None = None,
    removed: StrPath | None = None,
    model: StrPath | None = None,
) -> DataFrame:
    """Every row with `cluster_id` and `confidence`, found with a few answers or none.

    A pandas result has the formula in `attrs["formula"]`. For the model itself, or further questions, call `run`.

    Args:
        ask, labels, answer: As in `run`.
        data, id, ignore, meaning, on, learner, config, seed, link, within: As in `train`.
        must_agree, same_if, synonyms: As in `train`.
        previous, constraints, threshold, precision: As in `Model.run`.
        output: Where to write these rows too.
        pairs, golden, rules, changes, report, clean, removed, model: Further files to write, as in `Outputs`.
    """
    result = run(
        *data,
        ask=ask,
        labels=labels,
        answer=answer,
        id=id,
        ignore=ignore,
        meaning=meaning,
        on=on,
        must_agree=must_agree,
        same_if=same_if,
        synonyms=synonyms,
        learner=learner,
        config=config,
        seed=seed,
        link=link,
        within=within,
        previous=previous,
        constraints=constraints,
        threshold=threshold,
        precision=precision,
        outputs=Outputs(output, pairs, golden, rules, changes, report, clean, removed, model),
    )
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
    id: str | None = None,
    ignore: Sequence[str] | None = None,
    meaning: Mapping[str, str] | None = None,
    on: Mapping[str, str] | None = None,
    must_agree: Sequence[str] | None = None,
    same_if: Sequence[str] | None = None,
    synonyms: Table | Mapping[str, str] | None = None,
    config: ConfigArgument | None = None,
    seed: int | None = None,
) -> DataFrame:
    """Labelled pairs for `train`, from asking about the pairs that teach most.

    Args:
        answer: A function that gets two records as dicts of text, and returns True, False, None for unsure, "undo"
            or "quit". Without it, the questions are asked in the terminal.
        questions: The most questions to ask, or None for no limit. Asking ends sooner if further answers would change
            little.
        output: A file to which each answer is saved at once. A later call goes on from it.
        data, id, ignore, meaning, on, must_agree, same_if, synonyms, config, seed: As in `train`.
    """
    settings = load_config(
        config,
        id=id,
        ignore=as_list(ignore),
        meaning=meaning,
        on=on,
        must_agree=must_agree,
        same_if=same_if,
        synonyms=synonyms,
        seed=seed,
    )
    sources = as_sources(data)
    check_outputs([output], input_paths(*sources, config, synonyms))
    if answer is None and output is None:
        raise InputError("`label` needs a file for -o. In a program, call evodedup.label with a function `answer`.")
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
