"""`Job`: the tables open in the web page, and the folder in which the user's decisions about them are saved."""

import hashlib
import json
import re
import secrets
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import evodedup
from evodedup.ui.tasks import Task

HOME = Path("evodedup-work")
MOST_TABLES = 2
READING = ("sheet", "separator", "encoding", "record")
NAMING = ("id", "sheet", "record")  # changing one of these options changes which row an id refers to
LONGEST_NAME = 50  # characters; at up to four bytes each, a file name stays under the 255-byte limit


class Job:
    def __init__(self, paths: Sequence[str], model: str | None, folder: Path) -> None:
        self.paths, self.model, self.folder = list(paths), model, folder
        saved = folder / "options.json"
        self.options: dict[str, Any] = json.loads(saved.read_bytes()) if saved.exists() else {}
        """Arguments of `evodedup.read` and `evodedup.run`."""
        self.tasks: dict[str, Task] = {}
        self.version = secrets.token_hex()
        """A token that changes with each decision. A form with an old token is refused, so none is applied twice."""

    @classmethod
    def of_paths(cls, paths: Sequence[str], model: str | None) -> "Job":
        return cls(paths, model, _folder(Path(paths[0]).name, [bytes(Path(path).resolve()) for path in paths]))

    @classmethod
    def of_uploads(cls, uploads: Sequence[tuple[str, bytes]], model: str | None) -> "Job":
        """Saves the uploads in a folder named by their hash, so that uploading the same files again resumes the job."""
        folder = _folder(uploads[0][0], [content for _, content in uploads])
        paths = [folder / f"table-{number}" / plain_name(name) for number, (name, _) in enumerate(uploads, 1)]
        for path, (_, content) in zip(paths, uploads, strict=True):
            path.parent.mkdir(exist_ok=True)
            replace_file(path, content)
        return cls(list(map(str, paths)), model, folder)

    @property
    def names(self) -> list[str]:
        return [Path(path).name for path in self.paths]

    @property
    def stated(self) -> dict[str, Any]:
        """The options in force. With a model, the options for learning are left out."""
        return {name: value for name, value in self.options.items() if not self.model or name in ("id", *READING)}

    def file(self, name: str) -> Path:
        """Returns the path of the CSV file for `name`, which is "answers", "constraints" or "chosen"."""
        naming = [f"{key}={self.options[key]}".encode() for key in NAMING if key in self.options]
        return self.folder / (f"{name}-{_digest(naming)}.csv" if naming else f"{name}.csv")

    def filled(self, name: str) -> str | None:
        """Returns the path of `file(name)` if that file has at least one data row, or else None."""
        path = self.file(name)
        return str(path) if path.exists() and len(path.read_bytes().splitlines()) > 1 else None

    def configure(self, options: dict[str, Any]) -> None:
        """Saves the options, and discards all results. The files are read again too, in case the user edited them."""
        options = {name: value for name, value in options.items() if value}
        replace_file(self.folder / "options.json", json.dumps(options, indent=2).encode())
        self.options, self.tasks = options, {}

    def save_synonyms(self, name: str, content: bytes) -> str:
        replace_file(path := self.folder / f"synonyms-{plain_name(name)}", content)
        return str(path)

    def tables(self) -> list[Any]:
        reading = {name: value for name, value in self.options.items() if name in READING}
        return self.in_background("tables", lambda _: [evodedup.read(p, **reading) for p in self.paths], "Reading")

    def questions(self) -> evodedup.Questions:
        begin = partial(evodedup.Questions, self.tables(), labels=self.file("answers"), **self.matching_options())
        return self.in_background("questions", lambda _: begin(), "Choosing questions")

    def inspector(self) -> evodedup.Inspector:
        tables, options = self.tables(), self.matching_options()

        def work(task: Task) -> evodedup.Inspector:
            if self.model:
                result = evodedup.load(self.model).run(tables, **options)
            else:
                result = evodedup.run(tables, labels=self.filled("answers"), **options)
            task.done += 1
            inspector = evodedup.Inspector(result, self.file("constraints"), self.file("chosen"))
            inspector.clusters()  # scores the pairs now, so that the first click is fast
            return inspector

        first = "Preparing the rows" if self.model else "Learning a formula"
        return self.in_background("inspector", work, first, "Comparing and clustering the rows")

    def matching_options(self) -> dict[str, Any]:
        return {name: value for name, value in self.stated.items() if name not in READING}

    def in_background(self, name: str, work: Callable[[Task], Any], *steps: str) -> Any:
        """Starts `work` once, under `name`. Returns its result, or raises `Busy` while it is running."""
        if name not in self.tasks:
            self.tasks[name] = Task(work, *steps)
        return self.tasks[name].value()


def plain_name(name: str) -> str:
    """Sanitises a file name so that it cannot escape its folder. A long name keeps its end, which has the suffix."""
    return re.sub(r"[^\w.-]", "_", name)[-LONGEST_NAME:].lstrip(".-") or "table"


def replace_file(path: Path, content: bytes) -> None:
    """Writes the file atomically."""
    temporary = path.with_name(f".{path.name}")
    temporary.write_bytes(content)
    temporary.replace(path)


def _folder(name: str, identity: Sequence[bytes]) -> Path:
    folder = HOME / f"{plain_name(name).partition('.')[0]}-{_digest(identity)}"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def _digest(parts: Sequence[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:8]
