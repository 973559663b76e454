"""The optional TOML configuration of training."""

import tomllib
from collections.abc import Callable, Mapping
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


def _named(columns: Any) -> Any:
    columns = [columns] if isinstance(columns, str) else columns
    if isinstance(columns, list | tuple) and any(isinstance(name, str) and not name.strip() for name in columns):
        raise ValueError("a rule is empty. Give the name of a column")
    return columns


RuleColumns = Annotated[tuple[str, ...], pydantic.BeforeValidator(_named)]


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
    """Passes of sorting instead of keys, and no nearest neighbours unless `neighbours` asks for them."""


class Config(Strict):
    """Whatever is None is chosen from the data."""

    learner: str = "gp"
    fitness: FitnessName | SkipJsonSchema[Callable[..., float]] | None = None
    """Only an argument can give a function."""
    prefer: Preference = "accurate"
    seed: int = pydantic.Field(default=0, ge=0)
    id: str | None = None
    ignore: tuple[str, ...] = ()
    meaning: dict[str, str] = {}
    """By column."""
    meanings: OwnMeanings = {}
    kinds: dict[str, EntityKind] = {}
    on: dict[str, str] = {}
    """Headers of the first source, each with the header under which another source holds the same."""
    must_agree: RuleColumns = ()
    same_if: RuleColumns = ()
    synonyms: dict[str, str] = {}
    """Each value with its target. `load_config` also takes a file of them."""
    columns: dict[str, ColumnConfig] = {}
    date_order: Order | None = None
    link: Link | None = None
    within: tuple[int, ...] | None = None
    """The sources, numbered from 1, that are searched for duplicates of their own."""
    rivals: bool | None = None
    evidence: Literal["all", "portable"] = "all"
    blocking: BlockingConfig = BlockingConfig()
    settings: dict[str, Any] = {}
    """The learner's own, which it checks itself."""

    @property
    def knowledge(self) -> Knowledge:
        """What the starting formula needs of `kinds` and `meanings`."""
        new = {name: meaning.comparison for name, meaning in self.meanings.items() if name not in MEANINGS}
        return Knowledge(kinds=self.kinds, meanings=new)

    @pydantic.model_validator(mode="after")
    def _refers_to_what_is_known(self) -> Self:
        if unknown := self.knowledge.unknown_meanings([*MEANINGS, *self.meanings]):
            raise ValueError(f"kinds: there is no meaning {unknown[0]!r}. Choose from {', '.join(MEANINGS)}")
        if not self.knowledge.kinds_for(()):
            raise ValueError("kinds: one kind must fit any table. Give yours another name, or `signs = [{}]`")
        return self


def load_config(given: str | PathLike[str] | Mapping[str, Any] | None, **options: object) -> Config:
    """`options` that are not None win over what the file says. Those that name columns add to it."""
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
    if isinstance(ignored := stated.get("ignore"), str):
        stated["ignore"] = [ignored]
    if isinstance(path := content.get("synonyms"), str) and isinstance(given, str | PathLike):
        content["synonyms"] = local_path(given).parent / local_path(path)
    for settings in (content, stated):
        if "synonyms" in settings:
            settings["synonyms"] = read_synonyms(settings["synonyms"])
    from_file, config = validated(Config, content, where), validated(Config, content | stated, where)
    columns = {
        "ignore": tuple(dict.fromkeys(from_file.ignore + config.ignore)),
        "must_agree": tuple(dict.fromkeys(from_file.must_agree + config.must_agree)),
        "same_if": tuple(dict.fromkeys(from_file.same_if + config.same_if)),
        "meaning": from_file.meaning | config.meaning,
        "on": from_file.on | config.on,
    }
    return config.model_copy(update=columns)


def validated(schema: type[Schema], content: Mapping[str, Any], where: str) -> Schema:
    try:
        return schema.model_validate(content)
    except pydantic.ValidationError as error:
        raise InputError(f"{where}: {first_problem(error, schema)}") from None


def first_problem(error: pydantic.ValidationError, schema: type[pydantic.BaseModel]) -> str:
    problem = error.errors()[0]
    place = ".".join(str(step) for step in problem["loc"] if not str(step).startswith("literal["))  # a union's member
    if problem["type"] == "extra_forbidden":
        return f"{place} is unknown. Valid names there: {', '.join(_names_at(schema, problem['loc'][:-1])) or 'none'}."
    return f"{place}: {problem['msg'].removeprefix('Value error, ').rstrip('.')}.".removeprefix(": ")


def _names_at(schema: type[pydantic.BaseModel], path: tuple[int | str, ...]) -> list[str]:
    root = node = schema.model_json_schema()
    for step in path:
        node = node.get("properties", {}).get(step) or node.get("additionalProperties") or node.get("items", {})
        # Within a union, pydantic's path names the member.
        reference = f"/{step}" if step in root.get("$defs", ()) else _first_reference(node)
        node = root["$defs"][reference.rpartition("/")[2]] if reference else node
    return list(node.get("properties", ()))


def _first_reference(node: Mapping[str, Any]) -> str | None:
    return next((member["$ref"] for member in node.get("anyOf", [node]) if "$ref" in member), None)
