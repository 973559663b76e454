"""evodedup as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from evodedup.api.arguments import documented
from evodedup.api.learning import run, train
from evodedup.api.options import Configuration
from evodedup.config import Link, Preference
from evodedup.errors import InputError
from evodedup.learners.fitness import FitnessFunction
from evodedup.learners.registry import LearnerFunction
from evodedup.records.inputs import Table

ENTITY = "evodedup entity"  # the column that holds `y` while training

Rows = Annotated[Any, "The rows, as a DataFrame or an array."]
Entities = Annotated[ArrayLike | None, "The entity of each row, with None where it is unknown."]


@dataclass(kw_only=True, eq=False, repr=False)
class Deduplicator(ClusterMixin, BaseEstimator):
    """Clusters the rows of one DataFrame. It takes the settings of `train`, and keeps the model as `model_`."""

    entity: str | None = None
    labels: Table | None = None
    id: str | None = None
    ignore: Sequence[str] | None = None
    meaning: Mapping[str, str] | None = None
    on: Mapping[str, str] | None = None
    must_agree: Sequence[str] | None = None
    same_if: Sequence[str] | None = None
    synonyms: Table | Mapping[str, str] | None = None
    learner: str | LearnerFunction | None = None
    fitness: str | FitnessFunction | None = None
    prefer: Preference | None = None
    config: Configuration | None = None
    seed: int | None = None
    link: Link | None = None
    within: list[int] | None = None

    @documented
    def fit(self, X: Rows, y: Entities = None) -> Self:
        """Trains on `y` if given, else on the `entity` or `labels` setting, else without labels as `dedupe` does."""
        settings, table = self.get_params(deep=False), _table(X)
        if y is not None:
            # Drop the column `entity`: it holds the true labels, which must not leak into the evidence.
            table = table.drop(columns=[self.entity], errors="ignore").assign(**{ENTITY: _entities(y, len(table))})
            settings |= {"entity": ENTITY, "labels": None}
        given = {name: value for name, value in settings.items() if value is not None}
        self.model_ = train(table, **given) if "entity" in given or "labels" in given else run(table, **given).model
        return self

    @documented
    def predict(self, X: Rows) -> np.ndarray:
        """Returns the cluster id of each row. The ids of two calls are unrelated."""
        check_is_fitted(self)
        return self.model_.apply(_table(X))["cluster_id"].to_numpy()

    @documented
    def fit_predict(self, X: Rows, y: Entities = None) -> np.ndarray:
        """Fits, and returns the cluster id of each row."""
        self.labels_ = self.fit(X, y).predict(X)
        return self.labels_

    @documented
    def score(self, X: Rows, y: Entities) -> float:
        """Returns the pairwise F1 of the predicted clusters, among the rows whose entity is known."""
        clusters = self.predict(X)
        entities = _entities(y, len(clusters))
        rows = pd.DataFrame({"entity": entities, "cluster": clusters})[entities != ""]
        sizes = (rows.value_counts(keys) for keys in (["entity", "cluster"], ["cluster"], ["entity"]))
        right, found, true = ((size * (size - 1)).sum() for size in sizes)
        return float(2 * right / (found + true)) if found + true else 1.0


def _table(X: Any) -> pd.DataFrame:
    if isinstance(X, np.ndarray):  # earlier steps of a scikit-learn pipeline may output an array
        return pd.DataFrame(X).add_prefix("x")
    if not hasattr(X, "columns"):
        raise InputError(f"X takes one DataFrame or array, not a {type(X).__name__}.")
    return X if isinstance(X, pd.DataFrame) else X.to_pandas()


def _entities(y: ArrayLike | None, rows: int) -> np.ndarray:
    """Returns `y` as an array of strings, with "" for an unknown entity."""
    values = np.asarray(y, object)
    if values.shape != (rows,):
        raise InputError(f"y needs one entity for each of the {rows:,} rows of X, and has the shape {values.shape}.")
    return np.where(pd.isna(values), "", values.astype(str))
