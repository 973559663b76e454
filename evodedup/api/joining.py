"""`join`: a fuzzy join that puts each row of one table beside its best match in another."""

import logging
from typing import Unpack

from evodedup.api import options as o
from evodedup.api.arguments import checked
from evodedup.api.model import Model, load
from evodedup.api.result import JoinKind
from evodedup.errors import InputError
from evodedup.io.atomic import StrPath, check_outputs
from evodedup.records.frames import DataFrame
from evodedup.records.inputs import Table, as_source
from evodedup.records.parts import are_parts
from evodedup.results.delivery import Outputs
from evodedup.results.join import check_how

log = logging.getLogger("evodedup")


@checked
def join(
    left: Table,
    right: Table,
    *,
    model: StrPath | Model | None = None,
    how: JoinKind = "left",
    output: o.Output = None,
    report: o.Report = None,
    save_model: o.SavedModel = None,
    **options: Unpack[o.JoinOptions],
) -> DataFrame:
    """Returns each row of `left` with its best partner in `right`, their `probability` and any close runner-up.

    Args:
        left: The table or path whose rows are kept, in their order.
        right: The table or path in which partners are sought. A header that `left` has too gets `_right`.
        model: A model or its path. It rules out the options for asking and learning. Without it, a model is learned
            from the two tables, as in `dedupe`.
    """
    check_how(how)
    sources = [as_source(left, "left"), as_source(right, "right")]
    check_outputs([output, report, save_model], o.inputs_of(options, *sources, model))
    if model is None:
        from evodedup.api.learning import run  # imported late, since a join with a model needs no learner

        if options.get("within") is None and are_parts(sources):
            options["within"] = []  # link the two tables, although they look like parts of one list
        result = run(sources, **options)
    else:
        for name in o.given(options, o.AskingOptions, o.LearningOptions):
            if name != "id":
                flag = f"--{name.replace('_', '-')}"
                raise InputError(f"{flag} is for learning a model, and --model gives one. Leave out one of the two.")
        loaded = model if isinstance(model, Model) else load(model)
        result = loaded.run(sources, **o.given(options, o.ApplyingOptions))
    if log.isEnabledFor(logging.INFO):
        log.info("\n%s\n", result.account())
    joined = result.join(how, output=output)
    if report or save_model:
        result.save(Outputs(report=report, model=save_model))
    return joined
