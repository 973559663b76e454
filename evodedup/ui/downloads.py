"""The files that the web page offers for download, and the command lines that would write the same files."""

import shlex
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import evodedup
from evodedup.ui.job import READING, Job, plain_name

WRITTEN_AS = {".tsv": ".tsv", ".tab": ".tsv", ".parquet": ".parquet", ".pq": ".parquet"}
WRITTEN_AS |= dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), ".xlsx")


def file_names(job: Job) -> dict[str, str]:
    """Maps each kind of download to its file name. Only `clean` keeps an XML, JSON or bibliography input's format."""
    tables, first = job.tables(), Path(plain_name(job.names[0].removesuffix(".gz")))
    suffix = WRITTEN_AS.get(first.suffix.lower(), ".csv")
    own = first.suffix if tables[0].document or tables[0].references else suffix
    ends = {"clean": f"clean{own}", "golden": f"merged{suffix}", "clusters": f"clusters{suffix}"}
    if len(tables) == 2 and not tables[0].references:
        ends = {"joined": f"joined{suffix}"} | ends
    if len(tables) == 1:
        ends["unified"] = f"unified{suffix}"
    ends |= {"model": "model.json", "report": "report.html"}
    return {kind: f"{first.stem}-{end}" for kind, end in ends.items()}


def content(job: Job, kind: str, column: str) -> bytes:
    """Returns the content of one download. `column` is the column to unify, used only if `kind` is "unified"."""
    name = file_names(job)[kind]
    if kind == "unified":
        unify = partial(evodedup.unify, job.tables()[0], column, synonyms=job.stated.get("synonyms"))
        return job.in_background(f"unified {column}", lambda _: _written(name, unify), "Unifying the spellings")
    result, rules = job.inspector().result, _rules(job) if kind == "golden" else None
    if kind == "joined":
        return _written(name, result.join)
    return _written(name, lambda output: result.save(evodedup.Outputs(rules=rules, **{kind: output})))


def _written(name: str, write: Callable[..., object]) -> bytes:
    with TemporaryDirectory() as folder:
        write(output=Path(folder, name))
        return Path(folder, name).read_bytes()


def commands(job: Job, column: str) -> list[str]:
    """Returns the command lines that would write the downloads. `column` is the column to unify, or ""."""
    names = file_names(job)
    decisions = {"labels": None if job.model else job.filled("answers"), "constraints": job.filled("constraints")}
    shared = [*job.paths, *_arguments(job.stated | decisions)]
    outputs = _arguments({"golden": names["golden"], "rule": _rules(job), "output": names["clusters"]})
    start = ["apply", job.model] if job.model else ["dedupe"]
    lines = [[*start, *shared, "--clean", names["clean"], *outputs]]
    if "joined" in names:
        lines.insert(0, ["join", *shared, *_arguments({"model": job.model, "output": names["joined"]})])
    if column:
        options = {name: job.stated.get(name) for name in (*READING, "synonyms")}
        lines.append(["unify", job.paths[0], *_arguments({"column": column, **options, "output": names["unified"]})])
    return [shlex.join(["evodedup", *line]) for line in lines]


def _rules(job: Job) -> dict[str, str] | None:
    return {"*": f"chosen:{path}"} if (path := job.filled("chosen")) else None


def _arguments(options: dict[str, Any]) -> list[str]:
    """The options as command-line arguments. A list or dict repeats its option for each item."""
    words = []
    for name, given in options.items():
        values = [f"{key}={value}" for key, value in given.items()] if isinstance(given, dict) else given or []
        for value in [values] if isinstance(values, str) else values:
            words += [f"--{name.replace('_', '-')}", value]
    return words
