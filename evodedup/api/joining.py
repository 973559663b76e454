"""`join`: two tables in, one wide table out."""

import logging
from typing import Unpack

from evodedup.api.arguments import checked
from evodedup.api.model import Model, load
from evodedup.api.options import ApplyingOptions, AskingOptions, LearningOptions, MatchingOptions, given
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.records.frames import DataFrame
from evodedup.records.inputs import Table, as_source
from evodedup.records.parts import are_parts
from evodedup.results.delivery import Outputs, input_paths
from evodedup.results.join import How, check_how

log = logging.getLogger("evodedup")


class JoinOptions(AskingOptions, LearningOptions, MatchingOptions):
    pass


@checked
def join(
    left: Table,
    right: Table,
    *,
    model: StrPath | Model | None = None,
    how: How = "left",
    output: StrPath | None = None,
    report: StrPath | None = None,
    save_model: StrPath | None = None,
    **options: Unpack[JoinOptions],
) -> DataFrame:
    """Each row of `left` with its best partner in `right`. The links are those that `dedupe` finds in the two.

    After the columns of both tables come `probability` and, where another row came close, a runner-up.

    Args:
        left: The table or path whose rows are kept, in their order.
        right: The table or path in which partners are sought. A header that `left` has too gets `_right`.
        model: A model, or the path of one. Without it, one is learned from the two tables. With it, the options
            for asking and learning are refused.
        how, output: As in `Result.join`.
        report: Where to write a report, as one HTML page.
        save_model: Where to save the model, for the `model` of a later join.
    """
    check_how(how)
    sources = [as_source(left, "left"), as_source(right, "right")]
    inputs = [options.get(name) for name in ("constraints", "labels", "config", "synonyms")]
    check_outputs([output, report, save_model], input_paths(*sources, model, *inputs))
    if model is None:
        from evodedup.api.learning import run  # imported late, since a join with a model needs no learner

        if options.get("within") is None and are_parts(sources):
            options["within"] = []  # the two are to be linked, even if they look like parts of one list
        result = run(sources, **options)
    else:
        for name in given(options, AskingOptions, LearningOptions):
            if name != "id":
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{flag} is for learning, which a model has done. Leave out one of the two.")
        loaded = model if isinstance(model, Model) else load(model)
        result = loaded.run(sources, **given(options, ApplyingOptions))
    if log.isEnabledFor(logging.INFO):
        log.info("\n%s\n", result.account())
    joined = result.join(how, output=output)
    if report or save_model:
        result.save(Outputs(report=report, model=save_model))
    return joined
