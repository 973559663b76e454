"""The model file: versioned JSON that holds settings, synonyms and summary figures, but no record and no code."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from operator import not_
from os import PathLike
from typing import Annotated, Literal, Self

import pydantic

from evodedup.blocking.plan import Plan
from evodedup.cleaning.field import Field
from evodedup.config import Preference, first_problem
from evodedup.errors import FormulaError, ModelError
from evodedup.evidence.registry import MEASURES, vocabulary
from evodedup.formula.nodes import Node, leaves, size
from evodedup.formula.parse import parse
from evodedup.io.atomic import outputs
from evodedup.io.paths import local_path
from evodedup.matching.calibrate import Calibration
from evodedup.matching.graph import FLOOR
from evodedup.matching.matcher import digest
from evodedup.matching.quality import Quality
from evodedup.records.roles import MOST_SOURCES, Role
from evodedup.schema import Strict

VERSION = 4  # each format version only adds fields, so one reader handles them all
MOST_BYTES = 10_000_000  # ample: a model of 2,000 columns takes under 1 MB


class Training(Strict):
    learner: str
    seed: int
    labelled_records: int
    blocking_recall: float | None
    held_out: Quality | None
    """None if the labels were too few to hold any out."""
    subject: str = pydantic.Field(default="", exclude_if=not_)
    """What one row was taken to describe, such as a person. Empty if the model learned from labels alone."""
    assumptions: dict[str, Annotated[float, pydantic.Field(ge=0, le=1)]] = pydantic.Field(default={}, exclude_if=not_)
    """Columns in which the rows of a cluster may differ, each with the probability that such a cluster is right."""
    prefer: tuple[Preference, ...] = pydantic.Field(default=(), exclude_if=not_)
    """The values of `--prefer` that select this model. Empty if its training offered no choice."""
    speed: float | None = pydantic.Field(default=None, gt=0, exclude_if=not_)
    """The estimated speed of applying this model, as a multiple of that of the most accurate model trained with it."""


class Alternative(Strict):
    """Another model from the same training run. It stores only the fields that differ from the main model."""

    formula: tuple[str, ...]
    calibration: Calibration
    blocking: Plan
    training: Training


class ModelFile(Strict):
    format: Literal["evodedup model"] = "evodedup model"
    version: int = pydantic.Field(default=VERSION, ge=1)
    formula: tuple[str, ...]
    """The formula's text line by line, so that it is easy to edit."""
    threshold: float = pydantic.Field(gt=FLOOR, lt=1)
    calibration: Calibration
    id: str | None
    ignored: tuple[str, ...] = pydantic.Field(default=(), exclude_if=not_)
    """The input columns that the user excluded. Summaries, reports and reviews do not show them."""
    synonyms: dict[str, str] = pydantic.Field(default={}, exclude_if=not_)
    """The user's synonyms, each with its replacement. They are the only values of the data that a model holds."""
    columns: tuple[Field, ...] = pydantic.Field(min_length=1, max_length=2000)
    sources: tuple[Role, ...] = pydantic.Field(min_length=1, max_length=MOST_SOURCES)
    blocking: Plan
    training: Training
    alternatives: tuple[Alternative, ...] = pydantic.Field(default=(), max_length=10, exclude_if=not_)

    @pydantic.field_validator("formula", mode="before")
    @classmethod
    def _take_one_string_too(cls, value: object) -> object:
        return value.split("\n") if isinstance(value, str) else value

    @pydantic.model_validator(mode="after")
    def _blocks_on_known_columns(self) -> Self:
        if unknown := self.blocking.columns() - {field.name for field in self.columns}:
            raise ValueError(f"blocking uses {min(unknown)!r}, which is not among the columns")
        return self

    @pydantic.field_validator("columns")
    @classmethod
    def _named_once_with_synonyms(cls, columns: tuple[Field, ...], info: pydantic.ValidationInfo) -> tuple[Field, ...]:
        name, count = Counter(field.name for field in columns).most_common(1)[0]
        if count > 1:
            raise ValueError(f"it lists {name!r} twice")
        synonyms = tuple(info.data.get("synonyms", {}).items())
        return tuple(field.with_synonyms(synonyms) for field in columns)

    @cached_property
    def tree(self) -> Node:
        return parse("\n".join(self.formula), vocabulary(field.name for field in self.columns))

    @property
    def is_edited(self) -> bool:
        """Whether the formula has changed since training. False if there is no `calibration.sample` to tell by."""
        return self.calibration.sample is not None and self.calibration.sample.formula != digest(self.tree)

    @property
    def within(self) -> list[bool]:
        return [role.within for role in self.sources]

    @property
    def unique(self) -> list[bool]:
        return [role.unique for role in self.sources]

    def switched_to(self, chosen: Alternative, others: Sequence[Alternative]) -> "ModelFile":
        kept = {name: getattr(self, name) for name in ModelFile.model_fields}
        return ModelFile.model_validate(kept | dict(chosen) | {"alternatives": tuple(others)})

    def others(self) -> list["ModelFile"]:
        """The alternatives as full models, shortest first, each with this model as an alternative. Empty if edited."""
        if self.is_edited:
            return []
        own = Alternative(**{name: getattr(self, name) for name in Alternative.model_fields})
        family = [own, *self.alternatives]
        models = (self.switched_to(one, [other for other in family if other is not one]) for one in self.alternatives)
        return sorted(models, key=length)

    def needed_columns(self) -> list[Field]:
        subjects = [leaf.columns for leaf in leaves(self.tree)]
        used = self.blocking.columns().union(*subjects, (f.name for f in self.columns if f.must_agree or f.same_if))
        needs_whole = self.blocking.neighbours > 0 or () in subjects
        needs_whole |= any(MEASURES[leaf.measure].reads_whole for leaf in leaves(self.tree))
        return [field for field in self.columns if field.name in used or needs_whole and field.in_whole]


def length(stored: ModelFile) -> tuple[int, int]:
    """A sort key for the formula's length: its number of leaves, then its number of nodes."""
    return len(leaves(stored.tree)), size(stored.tree)


def save(stored: ModelFile, path: str | PathLike[str]) -> None:
    text = stored.model_dump_json(indent=2)
    if len(text.encode()) >= MOST_BYTES:
        raise ModelError(f"The model would have more than the {MOST_BYTES:,} bytes that are read. Give fewer synonyms.")
    if str(path) == "-":
        print(text)
        return
    with outputs(path) as (temporary,):
        temporary.write_text(text + "\n", "utf-8", newline="\n")


def load(path: str | PathLike[str]) -> ModelFile:
    try:
        with local_path(path).open("rb") as file:
            data = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise ModelError(f"{path}: {error.strerror}. Give the model file that `train` wrote.") from None
    if len(data) > MOST_BYTES:
        raise ModelError(f"{path} is no model: it has more than {MOST_BYTES:,} bytes. Give the model file first.")
    return from_json(data, str(path))


def from_json(data: bytes, name: str) -> ModelFile:
    remedy = "Give a file that `train` wrote, or undo the last edit."
    try:
        content = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ModelError(f"{name} is no model, or is damaged: {error}. {remedy}") from None
    if not isinstance(content, dict) or content.get("format") != "evodedup model":
        raise ModelError(f"{name} is JSON, but no evodedup model. {remedy}")
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise ModelError(f"{name} has format version {version}, and this release reads {VERSION}. Upgrade evodedup.")
    try:
        stored = ModelFile.model_validate(content)
        stored.tree, stored.others()  # noqa: B018 - parse the formulas now, so that an error names the file
    except pydantic.ValidationError as error:
        raise ModelError(f"{name} is damaged: {first_problem(error, ModelFile)} {remedy}") from None
    except FormulaError as error:
        raise FormulaError(f"{name}: {error}") from None
    return stored
