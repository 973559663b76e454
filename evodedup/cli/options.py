"""The arguments and options that several commands share, and turning their text into the API's arguments."""

import sys
from typing import Annotated, Any

from typer import Argument, Option

import evodedup
from evodedup.cli.startup import spare_arrow_pandas

ModelFile = Annotated[str, Argument(metavar="MODEL", help="A model that `train` or `dedupe --model` wrote.")]
DataFiles = Annotated[list[str], Argument(metavar="DATA...", help="Tables, XML or JSON, one for each source.")]
Output = Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to write; - is standard output.")]


def _option(panel: str, metavar: str | None, help: str, *names: str) -> Any:
    """An option that `--help` lists under the heading `panel`."""
    return Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


READING = "Reading"
IdColumn = Annotated[str | None, _option(READING, "COLUMN", "The id column, if it is not `id`.", "--id")]
Encoding = Annotated[str | None, _option(READING, "NAME", "The encoding of the data, if it is misjudged.")]
Separator = Annotated[str | None, _option(READING, "CHAR", "The separator of the data, if it is misjudged.")]
Record = Annotated[str | None, _option(READING, "NAME", "The records' XML element or JSON key, if it is misjudged.")]
Sheet = Annotated[str | None, _option(READING, "NAME", "A workbook's sheet, by name or number, if not the first.")]

LABELS = "Labels"
Entity = Annotated[str | None, _option(LABELS, "COLUMN", "The column in which duplicates hold the same value.")]
LabelFile = Annotated[str | None, _option(LABELS, "FILE", "A table with id,entity or left_id,right_id,label.")]
Ask = Annotated[int | None, _option(LABELS, "N", "First ask up to N questions in the terminal, and learn from them.")]
Answers = Annotated[
    str | None, _option(LABELS, "FILE", "Earlier answers, to learn from and obey. --ask adds the new ones to it.")
]

LEARNING = "Learning"
Ignore = Annotated[list[str] | None, _option(LEARNING, "COLUMN", "Leave a column out of matching. Repeat for each.")]
Meaning = Annotated[list[str] | None, _option(LEARNING, "COLUMN=MEANING", "What a column holds, if it is misjudged.")]
On = Annotated[list[str] | None, _option(LEARNING, "LEFT=RIGHT", "Two files' columns that hold the same thing.")]
Learner = Annotated[str | None, _option(LEARNING, "NAME", "The method; gp by default.")]
ConfigFile = Annotated[str | None, _option(LEARNING, "FILE", "A TOML configuration.")]
Seed = Annotated[int | None, _option(LEARNING, "N", "The same seed gives the same result; 0 by default.")]
Link = Annotated[
    str | None, _option(LEARNING, "KIND", "one-to-one, many-to-one, one-to-many or free; else chosen from the data.")
]
Within = Annotated[
    str | None,
    _option(LEARNING, "N,N", "The sources, from 1, with duplicates of their own, or none; else chosen from the data."),
]

RULES = "Your own rules"
MustAgree = Annotated[list[str] | None, _option(RULES, "COLUMN", "Different values here never match. Repeat for each.")]
SameIf = Annotated[list[str] | None, _option(RULES, "COLUMN", "One value here always makes a match. Repeat for each.")]
Synonyms = Annotated[str | None, _option(RULES, "FILE", "Values and words that mean the same, as from,to.")]

MATCHING = "Matching"
Constraints = Annotated[str | None, _option(MATCHING, "FILE", "Pairs to obey: left_id,right_id,label (1 or 0).")]
Threshold = Annotated[float | None, _option(MATCHING, "P", "Match from this probability, not the model's.")]
Precision = Annotated[float | None, _option(MATCHING, "P", "Raise the threshold until this precision is expected.")]
Previous = Annotated[str | None, _option(MATCHING, "FILE", "The last run's clusters, whose ids are kept.")]

OUTPUTS = "Outputs"
Clusters = Annotated[
    str | None,
    _option(OUTPUTS, "FILE", "Every row with its cluster. Without it or --clean, they are printed.", "--output", "-o"),
]
Clean = Annotated[str | None, _option(OUTPUTS, "FILE", "The fullest record of each cluster, in the input's format.")]
Removed = Annotated[str | None, _option(OUTPUTS, "FILE", "The records that --clean leaves out.")]
Pairs = Annotated[str | None, _option(OUTPUTS, "FILE", "The pairs that are not ruled out.")]
Golden = Annotated[str | None, _option(OUTPUTS, "FILE", "One merged record for each cluster.")]
Rule = Annotated[
    list[str] | None,
    _option(
        OUTPUTS,
        "COLUMN=RULE",
        "For --golden: commonest, longest, newest:COLUMN, oldest:COLUMN, source:NAME,NAME or chosen:FILE. "
        "* is all other columns.",
    ),
]
Changes = Annotated[str | None, _option(OUTPUTS, "FILE", "With --previous, the clusters that changed.")]
SavedModel = Annotated[str | None, _option(OUTPUTS, "FILE", "The model, to use again.")]
Report = Annotated[str | None, _option(OUTPUTS, "FILE", "A report, as one HTML page.")]


def read_all(
    paths: list[str], encoding: str | None, separator: str | None, record: str | None, sheet: str | None
) -> list[Any]:
    spare_arrow_pandas()
    return [evodedup.read(path, encoding=encoding, separator=separator, record=record, sheet=sheet) for path in paths]


def assignments(given: list[str] | None, usage: str) -> dict[str, str] | None:
    """The values of a repeated option of the form NAME=VALUE. `usage` shows that form in a message."""
    found: dict[str, str] = {}
    for text in given or []:
        name, _, value = text.partition("=")
        if not name or not value:
            raise evodedup.InputError(f"{text!r} cannot be used. Write {usage}.")
        if found.setdefault(name, value) != value:
            raise evodedup.InputError(f"{name!r} is given as both {found[name]!r} and {value!r}. Write {usage} once.")
    return found or None


def column_options(ignore: list[str] | None, meaning: list[str] | None, on: list[str] | None) -> dict[str, Any]:
    return {
        "ignore": ignore or None,
        "meaning": assignments(meaning, "--meaning COLUMN=MEANING"),
        "on": assignments(on, "--on LEFT=RIGHT"),
    }


def link_options(link: str | None, within: str | None) -> dict[str, Any]:
    if within is None:
        return {"link": link}
    try:
        numbers = [] if within.lower() == "none" else [int(part) for part in within.split(",")]
    except ValueError:
        raise evodedup.InputError(f"--within takes numbers such as 1,2 or the word none, not {within!r}.") from None
    return {"link": link, "within": numbers}


def rules(given: list[str] | None) -> dict[str, str] | None:
    return assignments(given, "--golden FILE --rule COLUMN=RULE")


def clusters_path(output: str | None, clean: str | None, removed: str | None) -> str | None:
    """The clusters go to standard output unless a file is named for them, or for the clean or removed records."""
    return output or (None if clean or removed else "-")


def print_beside(text: str, *outputs: object) -> None:
    """Prints to standard output, or to standard error if one of the outputs goes there."""
    print(text, file=sys.stderr if "-" in outputs else sys.stdout)
