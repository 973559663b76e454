"""`join`: two tables in, one wide table out."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

from evodedup.api.arguments import ConfigArgument, checked
from evodedup.api.model import Model, load
from evodedup.config import Link
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.records.frames import DataFrame
from evodedup.records.inputs import Answer, Table, as_source
from evodedup.records.parts import are_parts
from evodedup.results.delivery import Outputs, input_paths
from evodedup.results.join import How, check_how

log = logging.getLogger("evodedup")


@checked
def join(
    left: Table,
    right: Table,
    *,
    model: Model | StrPath | None = None,
    how: How = "left",
    output: StrPath | None = None,
    report: StrPath | None = None,
    save_model: StrPath | None = None,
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
    link: Link | None = None,
    config: ConfigArgument | None = None,
    seed: int | None = None,
    constraints: Table | None = None,
    threshold: float | None = None,
) -> DataFrame:
    """Each row of `left` with its best partner in `right`. The links are those that `dedupe` finds in the two.

    After the columns of both tables come `probability` and, where another row came close, a runner-up.

    Args:
        left: The table or path whose rows are kept, in their order.
        right: The table or path in which partners are sought. A header that `left` has too gets `_right`.
        model: A model, or the path of one. Without it, one is learned from the two tables.
        how, output: As in `Result.join`.
        report: Where to write a report, as one HTML page.
        save_model: Where to save the model, for the `model` of a later join.
        id, constraints, threshold: As in `Model.run`.
        ask, labels, answer: As in `evodedup.run`.
        ignore, meaning, on, must_agree, same_if, synonyms, link, config, seed: As in `train`. Like the three before,
            they do not go with `model`.
    """
    check_how(how)
    sources = [as_source(left, "left"), as_source(right, "right")]
    check_outputs([output, report, save_model], input_paths(*sources, model, constraints, labels, config, synonyms))
    learning: dict[str, Any] = {
        "ask": ask,
        "labels": labels,
        "answer": answer,
        "ignore": ignore,
        "meaning": meaning,
        "on": on,
        "must_agree": must_agree,
        "same_if": same_if,
        "synonyms": synonyms,
        "link": link,
        "config": config,
        "seed": seed,
    }
    if model is None:
        from evodedup.api.learning import run  # imported late, since a join with a model needs no learner

        # The two are to be linked, even if they look like parts of one list.
        within: list[int] | None = [] if are_parts(sources) else None
        result = run(sources, id=id, within=within, constraints=constraints, threshold=threshold, **learning)
    else:
        if given := [name for name, value in learning.items() if value is not None]:
            raise InputError(
                f"--{given[0].replace('_', '-')} is for learning, which a model has done. Leave out one of the two."
            )
        loaded = model if isinstance(model, Model) else load(model)
        result = loaded.run(sources, id=id, constraints=constraints, threshold=threshold)
    if log.isEnabledFor(logging.INFO):
        log.info("\n%s\n", result.account())
    joined = result.join(how, output=output)
    if report or save_model:
        result.save(Outputs(report=report, model=save_model))
    return joined
