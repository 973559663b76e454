"""The files that the page offers, and the commands that write the same files without it."""

import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import evodedup
from evodedup.ui.job import READING, Job, plain_name

WRITTEN_AS = {".tsv": ".tsv", ".tab": ".tsv", ".parquet": ".parquet", ".pq": ".parquet"}
WRITTEN_AS |= dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), ".xlsx")


def file_names(job: Job) -> dict[str, str]:
    """By kind of file. Nested records and references keep their format in the clean file, and are CSV elsewhere."""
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


def content(job: Job, kind: str) -> bytes:
    result = job.inspector().result
    with TemporaryDirectory() as folder:
        path = Path(folder, file_names(job)[kind])
        if kind == "joined":
            result.join(output=path)
        else:
            wanted: dict[str, Any] = {kind: path, "rules": _rules(job) if kind == "golden" else None}
            result.save(evodedup.Outputs(**wanted))
        return path.read_bytes()


def unified(job: Job, column: str) -> bytes:
    table, name = job.tables()[0], file_names(job)["unified"]

    def work(_: object) -> bytes:
        with TemporaryDirectory() as folder:
            evodedup.unify(table, column, output=Path(folder, name), synonyms=job.stated.get("synonyms"))
            return Path(folder, name).read_bytes()

    return job.in_background(f"unified {column}", work, "Unifying the spellings")


def commands(job: Job, column: str) -> list[str]:
    """`column` is the one to unify, if any."""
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
    """A list or dict repeats its option."""
    words = []
    for name, given in options.items():
        values = [f"{key}={value}" for key, value in given.items()] if isinstance(given, dict) else given or []
        for value in [values] if isinstance(values, str) else values:
            words += [f"--{name.replace('_', '-')}", value]
    return words
