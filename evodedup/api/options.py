"""The arguments that several public functions share, each declared once with its description.

A function takes a whole group as `**options: Unpack[Group]`. `arguments.documented` shows both forms in `help()`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias, TypedDict

from evodedup.api.arguments import ColumnName, TwoIds
from evodedup.config import Link, Preference
from evodedup.io.atomic import StrPath
from evodedup.records.inputs import Answer, Data, Table, as_source
from evodedup.results.delivery import Outputs, input_paths
from evodedup.results.run import Request

Configuration: TypeAlias = StrPath | Mapping[str, Any]

Tables = Annotated[Data, "One table or path for each source: one by one, in a list, or in a dict that names them."]
Id = Annotated[ColumnName | None, "The id column. By default it is the one that the model was trained with, or `id`."]
Entity = Annotated[ColumnName | None, "The column in which duplicates hold the same value."]
Labels = Annotated[Table | None, "Instead of `entity`, a table or file with `id,entity` or `left_id,right_id,label`."]
Candidates = Annotated[Table, "The pairs to score: a table or file with the columns `left_id` and `right_id`."]
Pair = Annotated[TwoIds, "The two ids. Write `SOURCE:ID` where the ids of several tables overlap."]
Constraints = Annotated[Table | None, "Pairs that must or must not match: a `left_id,right_id,label` table or file."]
Previous = Annotated[Table | None, "The clusters of an earlier run, whose ids are carried over."]
Threshold = Annotated[float | None, "The probability from which records match, instead of the model's."]
Seed = Annotated[int | None, "The same seed gives the same result. It is 0 by default."]
OutputPath = Annotated[StrPath, "The file to write."]
Output = Annotated[StrPath | None, "A file to which the result is also written."]
OutputFiles = Annotated[Outputs | None, "Files to write. Their paths are checked before any work is done."]
Report = Annotated[StrPath | None, "Where to write a report, as one HTML page."]
SavedModel = Annotated[StrPath | None, "Where to save the model, to use it again."]
GoldenRules = Annotated[
    Mapping[str, str] | None,
    "How a merged record's value is chosen, by column or `*` for all other columns: `commonest` (the default), "
    "`longest`, `newest:COLUMN`, `oldest:COLUMN`, `source:NAME,NAME` or `chosen:FILE`.",
]


class RuleOptions(TypedDict, total=False):
    must_agree: Annotated[Sequence[str] | None, "Rows with different values in these columns never share a cluster."]
    same_if: Annotated[Sequence[str] | None, "Columns in which a shared value makes a match. `must_agree` prevails."]
    synonyms: Annotated[Table | Mapping[str, str] | None, "Equivalent values: a dict, or a `from,to` table or file."]


class DataOptions(RuleOptions, total=False):
    """The options that determine the training pairs and their features. They apply to every learner."""

    id: Annotated[ColumnName | None, "The id column, if it is not `id`."]
    ignore: Annotated[Sequence[str] | None, "Columns that play no part in matching."]
    meaning: Annotated[Mapping[str, str] | None, 'What columns hold, if that is misjudged, as in `{"tel": "phone"}`.']
    on: Annotated[Mapping[str, str] | None, "Maps a column of the first source to its partner in the second."]
    link: Annotated[
        Link | None,
        "How many records of each source a cluster may take: `one-to-one`, `many-to-one`, `one-to-many` or `free`. "
        "It is chosen from the data by default.",
    ]
    within: Annotated[
        Sequence[int] | None,
        "The sources, numbered from 1, that are also searched for duplicates of their own. They are chosen from the "
        "data by default.",
    ]
    config: Annotated[Configuration | None, "A TOML file, or a dict of the same shape. Other arguments override it."]
    seed: Seed


class FitnessOption(TypedDict, total=False):
    fitness: Annotated[
        str | Callable[..., float] | None,
        "What the search maximises: `f1`, `f0.5`, `f2`, `log-loss`, `cluster-f1`, or a function of each example's "
        "label, probability and weight, which may be given as `module:function`.",
    ]


class MethodOptions(FitnessOption, total=False):
    learner: Annotated[
        str | Callable[..., object] | None,
        "The learning method: `gp` by default. `udd` and `tfidf` need no labels, and in `train`, `best` tries all. "
        "Give your own as a function, such as `from_optimiser` returns, or as `module:function`.",
    ]
    prefer: Annotated[Preference | None, "Which trained model to use: `accurate` (default), `short` or `fast`."]


class LearningOptions(DataOptions, MethodOptions):
    pass


class AskingOptions(TypedDict, total=False):
    ask: Annotated[int | None, "The most questions to ask first. Asking stops once more answers would change little."]
    labels: Annotated[
        Table | None,
        "Earlier answers, as a table or file with `left_id,right_id,label`. They are learned from and obeyed. "
        "With `ask`, each new answer is added to this file.",
    ]
    answer: Annotated[Answer | None, "A function that answers, as in `label`. Without it, `ask` needs a terminal."]


class DecisionOptions(TypedDict, total=False):
    constraints: Constraints
    threshold: Threshold


class MatchingOptions(DecisionOptions, total=False):
    precision: Annotated[float | None, "Raise the threshold until this precision is expected."]


class ApplyingOptions(MatchingOptions, total=False):
    previous: Previous
    id: Id


class JoinOptions(AskingOptions, LearningOptions, MatchingOptions):
    pass


class RunOptions(JoinOptions, total=False):
    previous: Previous


class FileOptions(TypedDict, total=False):
    output: Output
    pairs: Annotated[StrPath | None, "Where to write the pairs that were not ruled out, likeliest first."]
    golden: Annotated[StrPath | None, "Where to write one merged record for each cluster."]
    rules: GoldenRules
    changes: Annotated[StrPath | None, "Where to write the clusters that differ from the `previous` ones."]
    report: Report
    clean: Annotated[StrPath | None, "Where to write the fullest record of each cluster, in the input's format."]
    removed: Annotated[StrPath | None, "Where to write the records that `clean` leaves out."]


def given(options: Mapping[str, Any], *groups: Any) -> dict[str, Any]:
    """Returns the options that are not None and are declared in one of `groups`, which are option classes."""
    names = {name for group in groups for name in group.__annotations__}
    return {name: value for name, value in options.items() if name in names and value is not None}


def inputs_of(options: Mapping[str, Any], *others: object) -> list[str]:
    """Returns the paths of the input files in `options` and `others`, so that outputs can be checked against them."""
    return input_paths(*others, *map(options.get, ("constraints", "labels", "config", "synonyms")))


def request_of(options: Mapping[str, Any]) -> Request:
    tables: dict[str, Any] = {
        name: as_source(options[name], name) for name in ("constraints", "previous") if options.get(name) is not None
    }
    return Request(**tables, threshold=options.get("threshold"), precision=options.get("precision"))


def outputs_of(options: FileOptions, model: StrPath | None = None) -> Outputs:
    files = given(options, FileOptions)
    return Outputs(files.pop("output", None), **files, model=model)
