"""The options that several public functions share. Each is declared here with its line of documentation.

A function takes a group as `**options: Unpack[Group]`, and `checked` spells that out in its signature and docstring.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypedDict

from evodedup.api.arguments import ColumnName, ConfigArgument
from evodedup.config import Link, Preference
from evodedup.io.atomic import StrPath
from evodedup.records.inputs import Answer, Table
from evodedup.results.delivery import Outputs

Seed = Annotated[int | None, "The same seed gives the same result. It is 0 by default."]
Previous = Annotated[Table | None, "Earlier clusters, whose ids are carried over."]


class RuleOptions(TypedDict, total=False):
    must_agree: Annotated[
        Sequence[str] | None,
        "Columns in which two different values keep rows apart, even through a third row that is blank.",
    ]
    same_if: Annotated[
        Sequence[str] | None,
        "Columns in which one value makes rows a match. Where the two rules conflict, the rows stay apart.",
    ]
    synonyms: Annotated[
        Table | Mapping[str, str] | None,
        "Values and words that mean the same: a table or file with `from,to`, or a dict.",
    ]


class DataOptions(RuleOptions, total=False):
    """What decides the examples and the evidence, whichever learner gets them."""

    id: Annotated[ColumnName | None, "The id column, if it is not `id`."]
    ignore: Annotated[Sequence[str] | None, "Columns that play no part in matching."]
    meaning: Annotated[
        Mapping[str, str] | None, 'What some columns hold, where that is misjudged, as in `{"tel": "phone"}`.'
    ]
    on: Annotated[
        Mapping[str, str] | None,
        "Columns of the first source, each with the column of the second that it is compared with.",
    ]
    link: Annotated[
        Link | None,
        "How many records of each source a cluster may take: `one-to-one`, `many-to-one`, `one-to-many` or `free`. "
        "It is chosen from the data by default.",
    ]
    within: Annotated[
        Sequence[int] | None,
        "The sources, counted from 1, that are searched for duplicates of their own. They are chosen from the data "
        "by default.",
    ]
    config: Annotated[
        ConfigArgument | None, "A TOML file, or a dict with the same content. The other arguments override it."
    ]
    seed: Seed


class FitnessOption(TypedDict, total=False):
    fitness: Annotated[
        str | Callable[..., float] | None,
        "What a searching learner maximises: `f1`, `f0.5`, `f2`, `log-loss`, `cluster-f1`, or a function of each "
        "example's label, probability and weight, which may be given as `module:function`.",
    ]


class MethodOptions(FitnessOption, total=False):
    learner: Annotated[
        str | Callable[..., object] | None,
        "The method: `gp` by default. `udd` and `tfidf` need no labels, and in `train`, `best` tries all. One of "
        "your own is a function, as from `from_optimiser`, or `module:function`.",
    ]
    prefer: Annotated[
        Preference | None,
        "Which model of the training to use: `accurate` by default, `short` or `fast`. The others are its "
        "`alternatives`.",
    ]


class LearningOptions(DataOptions, MethodOptions):
    pass


class AskingOptions(TypedDict, total=False):
    ask: Annotated[
        int | None, "The most questions to ask first. Asking ends sooner if further answers would change little."
    ]
    labels: Annotated[
        Table | None,
        "Answers already made, as a table or file with `left_id,right_id,label`. They are learned from and obeyed. "
        "With `ask`, each new one is added to this file.",
    ]
    answer: Annotated[Answer | None, "As in `label`. Without it, `ask` needs a terminal."]


class DecisionOptions(TypedDict, total=False):
    constraints: Annotated[
        Table | None, "Pairs that must, or must never, match: a table or file with `left_id,right_id,label`."
    ]
    threshold: Annotated[float | None, "The probability from which records match, instead of the model's."]


class MatchingOptions(DecisionOptions, total=False):
    precision: Annotated[float | None, "Raise the threshold until this precision is expected."]


class ApplyingOptions(MatchingOptions, total=False):
    previous: Previous
    id: Annotated[ColumnName | None, "The id column, if it is neither `id` nor the one of the model's training."]


class RunOptions(AskingOptions, LearningOptions, MatchingOptions, total=False):
    previous: Previous


class FileOptions(TypedDict, total=False):
    output: Annotated[StrPath | None, "Where to write these rows too."]
    pairs: Annotated[StrPath | None, "Where to write the pairs that were not ruled out, likeliest first."]
    golden: Annotated[StrPath | None, "Where to write one merged record for each cluster."]
    rules: Annotated[Mapping[str, str] | None, "How the values of `golden` are chosen, as in `Result.golden`."]
    changes: Annotated[StrPath | None, "Where to write the clusters that differ from the `previous` ones."]
    report: Annotated[StrPath | None, "Where to write a report, as one HTML page."]
    clean: Annotated[StrPath | None, "Where to write the fullest record of each cluster, in the input's format."]
    removed: Annotated[StrPath | None, "Where to write the records that `clean` leaves out."]


def given(options: Mapping[str, Any], *groups: Any) -> dict[str, Any]:
    """Those of the options that belong to one of the groups and are not None."""
    names = {name for group in groups for name in group.__annotations__}
    return {name: value for name, value in options.items() if name in names and value is not None}


def outputs_of(options: FileOptions, model: StrPath | None = None) -> Outputs:
    files = given(options, FileOptions)
    return Outputs(files.pop("output", None), **files, model=model)
