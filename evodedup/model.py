"""The Python API: DataFrames in, DataFrames out."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import TYPE_CHECKING, Any

from evodedup import comparison, stored
from evodedup.config import Link, load_config
from evodedup.records.inputs import Data, Table, as_source, as_sources, label_source
from evodedup.records.write import annotated_frame
from evodedup.report.summary import summary
from evodedup.run import start

if TYPE_CHECKING:
    import pandas as pd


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

    def with_formula(self, text: str) -> "Model":
        """A copy that scores by `text`."""
        edited = self.stored.model_copy(update={"formula": tuple(text.split("\n"))})
        return Model(stored.from_json(edited.model_dump_json().encode(), "The new formula"))

    def apply(self, *data: Data, id: str | None = None) -> "pd.DataFrame":
        """Every row in order, with `cluster_id`, `confidence` and, for several tables, `source`."""
        run = start(self.stored, as_sources(data), id)
        return annotated_frame(run.sources, run.cluster_columns())

    def pairs(self, *data: Data, id: str | None = None) -> "pd.DataFrame":
        """The pairs that blocking finds and the formula does not rule out, likeliest first."""
        return start(self.stored, as_sources(data), id).likely_pairs().to_pandas()

    def score(self, *data: Data, candidates: Table, id: str | None = None) -> "pd.DataFrame":
        """`probability` and `match` for each `left_id` and `right_id` of `candidates`."""
        return start(self.stored, as_sources(data), id).scored(as_source(candidates, "candidates")).to_pandas()

    def evaluate(
        self, *data: Data, entity: str | None = None, labels: "Table | None" = None, id: str | None = None
    ) -> dict[str, float]:
        """Pairwise precision, recall and F1 of the clusters, and the recall of blocking."""
        label_file = label_source(entity, labels)
        return start(self.stored, as_sources(data), id).evaluation(entity, label_file)

    def show(self) -> str:
        """The formula in plain words, with the model's settings and figures."""
        return summary(self.stored)

    def save(self, path: str | PathLike[str]) -> None:
        stored.save(self.stored, path)

    __str__ = __repr__ = show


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
    return Model(comparison.train(as_sources(data), entity, label_file, settings))


def load(path: str | PathLike[str]) -> Model:
    return Model(stored.load(path))
