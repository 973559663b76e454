"""The optional TOML configuration of training."""

import tomllib
from collections.abc import Callable, Iterable, Mapping
from os import PathLike
from typing import Annotated, Any, Literal, Self, TypeVar

import pydantic
from pydantic.json_schema import SkipJsonSchema

from evodedup.cleaning.dates import Order
from evodedup.errors import InputError
from evodedup.io.paths import local_path
from evodedup.knowledge.kinds import EntityKind, Knowledge
from evodedup.knowledge.meanings import MEANINGS, Kind
from evodedup.knowledge.own import OwnMeanings
from evodedup.records.synonyms import read_synonyms
from evodedup.schema import Strict

Link = Literal["one-to-one", "many-to-one", "one-to-many", "free"]
Preference = Literal["accurate", "short", "fast"]
FitnessName = Literal["f1", "f0.5", "f2", "log-loss", "cluster-f1"]
Schema = TypeVar("Schema", bound=pydantic.BaseModel)


def _as_names(columns: Any) -> Any:
    """Converts a column setting to a list of names: "a" becomes ["a"], and [0, 1] becomes ["0", "1"]."""
    if isinstance(columns, str):
        return [columns]
    return [str(name) for name in columns] if isinstance(columns, Iterable) else columns


def _none_blank(columns: tuple[str, ...]) -> tuple[str, ...]:
    if not all(map(str.strip, columns)):
        raise ValueError("a rule is empty. Give the name of a column")
    return columns


Columns = Annotated[tuple[str, ...], pydantic.BeforeValidator(_as_names)]
RuleColumns = Annotated[Columns, pydantic.AfterValidator(_none_blank)]


class ColumnConfig(Strict):
    kind: Kind | None = None
    also: tuple[str, ...] = ()
    date_order: Order | None = None


class SortingConfig(Strict):
    window: int = pydantic.Field(default=10, ge=2, le=1000)
    recall: float = pydantic.Field(default=0.98, gt=0, le=1)
    most_passes: int = pydantic.Field(default=10, ge=1, le=100)


class BlockingConfig(Strict):
    neighbours: int | None = pydantic.Field(default=None, ge=0, le=1000)
    sorted_neighbourhood: SortingConfig | None = None
    """Replaces the blocking keys. Nearest neighbours are then used only if `neighbours` is set."""


class Config(Strict):
    """The keys of docs/configuration.md. A setting that is None is chosen from the data."""

    learner: str = "gp"
    fitness: FitnessName | SkipJsonSchema[Callable[..., float]] | None = None
    prefer: Preference = "accurate"
    seed: int = pydantic.Field(default=0, ge=0)
    id: str | None = None
    ignore: Columns = ()
    meaning: dict[str, str] = {}
    """Maps a header to what the column holds, such as `phone`. The separate key `meanings` defines new meanings."""
    meanings: OwnMeanings = {}
    kinds: dict[str, EntityKind] = {}
    on: dict[str, str] = {}
    """Maps a header of the first source to the header of the same column in another source."""
    must_agree: RuleColumns = ()
    same_if: RuleColumns = ()
    synonyms: dict[str, str] = {}
    """Maps a value to its replacement. `load_config` also takes the path of a file of them."""
    columns: dict[str, ColumnConfig] = {}
    date_order: Order | None = None
    link: Link | None = None
    within: tuple[int, ...] | None = None
    """The sources, numbered from 1, that are searched for duplicates of their own."""
    rivals: bool | None = None
    evidence: Literal["all", "portable"] = "all"
    blocking: BlockingConfig = BlockingConfig()
    settings: dict[str, Any] = {}
    """The learner's settings, which the learner validates."""

    @property
    def knowledge(self) -> Knowledge:
        """The user's own entity kinds and column meanings, as needed to build the starting (unsupervised) formula."""
        new = {name: meaning.comparison for name, meaning in self.meanings.items() if name not in MEANINGS}
        return Knowledge(kinds=self.kinds, meanings=new)

    @pydantic.model_validator(mode="after")
    def _check_kinds(self) -> Self:
        if unknown := self.knowledge.unknown_meanings([*MEANINGS, *self.meanings]):
            raise ValueError(f"kinds: there is no meaning {unknown[0]!r}. Choose from {', '.join(MEANINGS)}")
        if not self.knowledge.kinds_for(()):
            raise ValueError("kinds: one kind must fit any table. Give yours another name, or `signs = [{}]`")
        return self


def load_config(given: str | PathLike[str] | Mapping[str, Any] | None, **options: object) -> Config:
    """Loads a TOML file or dict. Non-None `options` override it, but column lists and dicts are merged with its own."""
    if given is None or isinstance(given, Mapping):
        where, content = "configuration", dict(given or {})
    else:
        try:
            where, content = str(given), tomllib.loads(local_path(given).read_text("utf-8-sig"))
        except OSError as error:
            raise InputError(f"{given}: {error.strerror}. Check the path of the configuration.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{given} is not TOML in UTF-8: {error}.") from None
    stated: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if isinstance(path := content.get("synonyms"), str) and isinstance(given, str | PathLike):
        content["synonyms"] = local_path(given).parent / local_path(path)
    for settings in (content, stated):
        if "synonyms" in settings:
            settings["synonyms"] = read_synonyms(settings["synonyms"])
    from_file, config = validated(Config, content, where), validated(Config, content | stated, "option")
    combined: dict[str, Any] = {"meaning": from_file.meaning | config.meaning, "on": from_file.on | config.on}
    for name in ("ignore", "must_agree", "same_if"):
        combined[name] = tuple(dict.fromkeys(getattr(from_file, name) + getattr(config, name)))
    return config.model_copy(update=combined)


def validated(schema: type[Schema], content: Mapping[str, Any], where: str) -> Schema:
    try:
        return schema.model_validate(content)
    except pydantic.ValidationError as error:
        raise InputError(f"{where}: {first_problem(error, schema)}") from None


def first_problem(error: pydantic.ValidationError, schema: type[pydantic.BaseModel]) -> str:
    """Describes pydantic's first complaint in one line, with the dotted path of the key."""
    problem = error.errors()[0]
    place = ".".join(str(step) for step in problem["loc"] if not str(step).startswith("literal["))  # skip type names
    if problem["type"] == "extra_forbidden":
        return f"{place} is unknown. Valid names there: {', '.join(_names_at(schema, problem['loc'][:-1])) or 'none'}."
    return f"{place}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}.".removeprefix(": ")


def _names_at(schema: type[pydantic.BaseModel], path: tuple[int | str, ...]) -> list[str]:
    """The valid keys at a path, found by walking the JSON schema."""
    root = node = schema.model_json_schema()
    for step in path:
        node = node.get("properties", {}).get(step) or node.get("additionalProperties") or node.get("items", {})
        # For a union type, pydantic's error path includes the name of the member class.
        reference = f"/{step}" if step in root.get("$defs", ()) else _first_reference(node)
        node = root["$defs"][reference.rpartition("/")[2]] if reference else node
    return list(node.get("properties", ()))


def _first_reference(node: Mapping[str, Any]) -> str | None:
    return next((member["$ref"] for member in node.get("anyOf", [node]) if "$ref" in member), None)
