"""The arguments and options that several commands share, and turning their text into the API's arguments."""

import os
import sys
from functools import partial
from typing import Annotated, Any, Literal

from typer import Argument, Option

import evodedup
from evodedup.cli.groups import Given, Member, member
from evodedup.cli.startup import stop_arrow_importing_pandas

ModelFile = Annotated[str, Argument(metavar="MODEL", help="A model that `train` or `dedupe --model` wrote.")]
DataFiles = Annotated[list[str], Argument(metavar="DATA", help="Tables, XML or JSON, one for each source.")]
Output = Annotated[str, Option("--output", "-o", metavar="FILE", help="Where to write; - is standard output.")]


def _assignments(usage: str, given: list[str]) -> dict[str, str]:
    """Parses a repeated option of the form NAME=VALUE. An error shows `usage` as the right form."""
    found: dict[str, str] = {}
    for text in given:
        name, _, value = text.partition("=")
        if not name or not value:
            raise evodedup.InputError(f"{text!r} cannot be used. Write {usage}.")
        if found.setdefault(name, value) != value:
            raise evodedup.InputError(f"{name!r} is given as both {found[name]!r} and {value!r}. Write {usage} once.")
    return found


def _source_numbers(within: str) -> list[int]:
    try:
        return [] if within.lower() == "none" else [int(part) for part in within.split(",")]
    except ValueError:
        raise evodedup.InputError(f"--within takes numbers such as 1,2 or the word none, not {within!r}.") from None


def importable(name: str) -> str:
    """Adds the working directory to the import path if `name` has the form `module:function`."""
    if ":" in name:
        sys.path.append(os.getcwd())
    return name


_reading = partial(member, "Reading")
ID = {"id": _reading("COLUMN", "The id column, if it is not `id`.")}
READING = {
    "encoding": _reading("NAME", "The encoding of the data, if it is misjudged."),
    "separator": _reading("CHAR", "The separator of the data, if it is misjudged."),
    "record": _reading("NAME", "The records' XML element or JSON key, if it is misjudged."),
    "sheet": _reading("NAME", "A workbook's sheet, by name or number, if not the first."),
}

_labels = partial(member, "Labels")
LABELS = {
    "entity": _labels("COLUMN", "The column in which duplicates hold the same value."),
    "labels": _labels("FILE", "A table with id,entity or left_id,right_id,label."),
}
ASKING = {
    "ask": _labels("N", "First ask up to N questions in the terminal, and learn from them.", int),
    "labels": _labels("FILE", "Earlier answers, to learn from and obey. --ask adds the new ones to it."),
}

_rules = partial(member, "Your own rules")
RULES = {
    "must_agree": _rules("COLUMN", "Rows that differ in this column never match. Repeat for each.", list[str]),
    "same_if": _rules("COLUMN", "Rows that share a value in this column match. Repeat for each.", list[str]),
    "synonyms": _rules("FILE", "Values and words that mean the same: a table with from,to."),
}

_learning = partial(member, "Learning")
_meanings = partial(_assignments, "--meaning COLUMN=MEANING")
_headers = partial(_assignments, "--on LEFT=RIGHT")
WITHIN_HELP = "The sources to search for duplicates of their own, such as 1,2 or none. Default: from the data."
FITNESS_HELP = "What a search maximises: f1, f0.5, f2, log-loss, cluster-f1 or module:function."
LEARNER_HELP = "A learning method (gp by default) or module:function. udd needs no labels. In `train`, best tries all."
PREFER_HELP = "The model to use: the most accurate (by default), a shorter one or a faster one."
SEED = {"seed": _learning("N", "The same seed gives the same result; 0 by default.", int)}
DATA = {
    "ignore": _learning("COLUMN", "Leave a column out of matching. Repeat for each.", list[str]),
    "meaning": _learning("COLUMN=MEANING", "What a column holds, if it is misjudged.", list[str], _meanings),
    "on": _learning("LEFT=RIGHT", "Compare two columns with different headers.", list[str], _headers),
    "link": _learning("KIND", "one-to-one, many-to-one, one-to-many or free. Default: from the data."),
    "within": _learning("N,N", WITHIN_HELP, parse=_source_numbers),
    "config": _learning("FILE", "A TOML configuration."),
    **SEED,
    **RULES,
    **ID,
}
FITNESS = {"fitness": _learning("NAME", FITNESS_HELP, parse=importable)}
METHOD = {
    "learner": _learning("NAME", LEARNER_HELP, parse=importable),
    **FITNESS,
    "prefer": _learning(None, PREFER_HELP, Literal["accurate", "short", "fast"]),
}

_matching = partial(member, "Matching")
THRESHOLD = {"threshold": _matching("P", "The probability from which records match.", float)}
DECISION = {
    "constraints": _matching("FILE", "Pairs that must (1) or must not (0) match: left_id,right_id,label."),
    **THRESHOLD,
}
MATCHING = {**DECISION, "precision": _matching("P", "Raise the threshold until this precision is expected.", float)}
PREVIOUS = {"previous": _matching("FILE", "The last run's clusters, whose ids are carried over.")}


def _file(help: str, *names: str) -> Any:
    return Option(*names, metavar="FILE", help=help, rich_help_panel="Outputs")


Clusters = Annotated[
    str | None, _file("Every row with its cluster. Without it or --clean, they are printed.", "--output", "-o")
]
Clean = Annotated[str | None, _file("The fullest record of each cluster, in the input's format.")]
Removed = Annotated[str | None, _file("The records that --clean leaves out.")]
SavedModel = Annotated[str | None, _file("Save the model, to use it again.")]
Report = Annotated[str | None, _file("A report, as one HTML page.")]

_outputs = partial(member, "Outputs")
_golden_rules = partial(_assignments, "--golden FILE --rule COLUMN=RULE")
RULE_HELP = (
    "For --golden: commonest, longest, newest:COLUMN, oldest:COLUMN, source:NAME,NAME or chosen:FILE. "
    "* is all other columns."
)
FILES = {
    "output": Member(Clusters),
    "clean": Member(Clean),
    "removed": Member(Removed),
    "pairs": _outputs("FILE", "The pairs that were not ruled out, likeliest first."),
    "golden": _outputs("FILE", "One merged record for each cluster."),
    "rule": _outputs("COLUMN=RULE", RULE_HELP, list[str], _golden_rules),
    "changes": _outputs("FILE", "With --previous, the clusters that changed."),
    "report": Member(Report),
}

Reading = Annotated[Given, READING]
Applying = Annotated[Given, MATCHING | ID]
Files = Annotated[Given, FILES]


def read_all(paths: list[str], reading: Given) -> list[Any]:
    stop_arrow_importing_pandas()
    return [evodedup.read(path, **reading) for path in paths]


def outputs_of(files: Given, model: str | None = None) -> "evodedup.Outputs":
    """Builds `Outputs` from the file options. Without --output, --clean or --removed, the clusters go to stdout."""
    others = {name: value for name, value in files.items() if name not in ("output", "rule")}
    clusters = files.get("output") or (None if files.get("clean") or files.get("removed") else "-")
    return evodedup.Outputs(clusters, rules=files.get("rule"), model=model, **others)


def print_beside(text: str, *outputs: object) -> None:
    """Prints to standard output, or to standard error if one of `outputs` is "-" and so uses standard output."""
    print(text, file=sys.stderr if "-" in outputs else sys.stdout)
