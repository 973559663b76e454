"""The Python API: DataFrames in, DataFrames out."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from evodedup.api.arguments import checked
from evodedup.comparison.winner import train_best
from evodedup.config import Link, load_config
from evodedup.io.atomic import StrPath
from evodedup.io.source import Source
from evodedup.matching import model_file as stored
from evodedup.records.inputs import Data, Table, as_source, as_sources, label_source
from evodedup.results.delivery import Files, deliver, merged, result_frame
from evodedup.results.evaluation import evaluate
from evodedup.results.explanation import Explanation, explain
from evodedup.results.filtering import filter_frames
from evodedup.results.report.summary import summary
from evodedup.results.run import Request, start
from evodedup.training import train as training

if TYPE_CHECKING:
    import pandas as pd
    from distributed import Client

    from evodedup.distributed.apply import Outcome
    from evodedup.distributed.files import Paths


@dataclass(frozen=True, repr=False)
class Model:
    """A formula with all that it needs to find duplicates. Data is one or more DataFrames or paths."""

    stored: stored.Stored

    @property
    def formula(self) -> str:
        return "\n".join(self.stored.formula)

    @property
    def validation(self) -> dict[str, float] | None:
        """Precision, recall and F1 on labelled entities that the search did not see; None if they were too few."""
        held_out = self.stored.training.held_out
        return held_out.model_dump() if held_out else None

    @checked
    def with_formula(self, text: str) -> "Model":
        """A copy that scores by `text`."""
        edited = self.stored.model_copy(update={"formula": tuple(text.split("\n"))})
        return Model(stored.from_json(edited.model_dump_json().encode(), "The new formula"))

    @checked
    def apply(
        self,
        *data: Data,
        id: str | None = None,
        previous: "Table | None" = None,
        constraints: "Table | None" = None,
        full: bool = False,
        threshold: float | None = None,
        precision: float | None = None,
        output: StrPath | None = None,
        changes: StrPath | None = None,
        report: StrPath | None = None,
    ) -> "pd.DataFrame":
        """Every row in order, with `cluster_id`, `confidence` and, for several tables, `source`.

        `previous` is an earlier result whose cluster ids are carried over. If it is a file that `output` wrote, only
        what has changed is compared. `constraints` has `left_id,right_id,label`, and is always obeyed.
        """
        files, sources = Files(output, changes=changes, report=report), as_sources(data)
        request = Request(_given(constraints, "constraints"), _given(previous, "previous"), full, threshold, precision)
        files.check([*_paths(sources), constraints], previous)
        run = start(self.stored, sources, id, request)
        deliver(run, files)
        return result_frame(run)

    @checked
    def golden(
        self,
        *data: Data,
        rules: Mapping[str, str] | None = None,
        id: str | None = None,
        previous: "Table | None" = None,
        constraints: "Table | None" = None,
        threshold: float | None = None,
        precision: float | None = None,
    ) -> "pd.DataFrame":
        """One merged record for each cluster that `apply` gives with the same arguments.

        `rules` gives columns, or `*` for the rest, `commonest`, `longest`, `newest:COLUMN` or `source:NAME,NAME`.
        """
        request = Request(_given(constraints, "constraints"), _given(previous, "previous"), False, threshold, precision)
        return merged(start(self.stored, as_sources(data), id, request), rules or {}).to_pandas()

    @checked
    def filter(self, *data: Data, id: str | None = None) -> "tuple[pd.DataFrame, pd.DataFrame]":
        """The fullest row of each cluster, and the rows that this removes."""
        return filter_frames(start(self.stored, as_sources(data), id))

    @checked
    def explain(
        self,
        *data: Data,
        pair: tuple[object, object],
        id: str | None = None,
        constraints: "Table | None" = None,
        threshold: float | None = None,
    ) -> Explanation:
        """Why two records ended together or apart. Name each by its id, or as `SOURCE:ID` where ids overlap."""
        request = Request(_given(constraints, "constraints"), threshold=threshold)
        return explain(start(self.stored, as_sources(data), id, request), pair)

    @checked
    def apply_on(
        self,
        cluster: "Client | str",
        *data: "Paths",
        output: StrPath,
        id: str | None = None,
        threshold: float | None = None,
        partition_size: int | None = None,
    ) -> "Outcome":
        """As `apply`, on a Dask client or scheduler address: from files or folders to a new folder of Parquet."""
        from evodedup.distributed.apply import apply_on

        return apply_on(cluster, self.stored, data, output, id, threshold, partition_size)

    @checked
    def pairs(self, *data: Data, id: str | None = None) -> "pd.DataFrame":
        """The pairs that blocking finds and the formula does not rule out, likeliest first."""
        return start(self.stored, as_sources(data), id).likely_pairs().to_pandas()

    @checked
    def score(self, *data: Data, candidates: Table, id: str | None = None) -> "pd.DataFrame":
        """`probability` and `match` for each `left_id` and `right_id` of `candidates`."""
        return start(self.stored, as_sources(data), id).scored(as_source(candidates, "candidates")).to_pandas()

    @checked
    def evaluate(
        self,
        *data: Data,
        entity: str | None = None,
        labels: "Table | None" = None,
        id: str | None = None,
        constraints: "Table | None" = None,
        threshold: float | None = None,
        precision: float | None = None,
        report: StrPath | None = None,
    ) -> dict[str, float]:
        """Pairwise and B-cubed precision, recall and F1 of the clusters, and the recall of blocking.

        With `precision`, they are for the lowest `threshold` that reaches it on these labels.
        """
        label_file, sources = label_source(entity, labels), as_sources(data)
        Files(report=report).check([*_paths(sources), labels, constraints])
        request = Request(_given(constraints, "constraints"), threshold=threshold, precision=precision)
        return evaluate(start(self.stored, sources, id, request), entity, label_file, report)

    @checked
    def export(self, to: str, *data: Data, id: str | None = None) -> str:
        """The model as `sql`, `python` or another target. With data, the calibration is frozen for that data."""
        from evodedup.export import export

        return export(self.stored, to, as_sources(data) if data else (), id)

    def show(self) -> str:
        """The formula in plain words, with the model's settings and figures."""
        return summary(self.stored)

    @checked
    def save(self, path: str | PathLike[str]) -> None:
        stored.save(self.stored, path)

    __str__ = __repr__ = show


def _given(table: "Table | None", name: str) -> Source | None:
    return None if table is None else as_source(table, name)


def _paths(sources: list[Source]) -> list[str]:
    return [source.name for source in sources if source.frame is None]


@checked
def train(
    *data: Data,
    entity: str | None = None,
    labels: "Table | None" = None,
    id: str | None = None,
    learner: str | None = None,
    config: str | PathLike[str] | Mapping[str, Any] | None = None,
    seed: int | None = None,
    link: Link | None = None,
    within: list[int] | None = None,
) -> Model:
    """Learn a model from an `entity` column, or from `labels` with `id,entity` or `left_id,right_id,label`.

    The learners `udd` and `tfidf` need neither.
    """
    label_file = label_source(entity, labels, required=False)
    settings = load_config(config, id=id, learner=learner, seed=seed, link=link, within=within)
    learn = train_best if settings.learner == "best" else training.train
    return Model(learn(as_sources(data), entity, label_file, settings))


@checked
def load(path: str | PathLike[str]) -> Model:
    return Model(stored.load(path))
