"""evodedup as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import pair_confusion_matrix
from sklearn.utils.validation import check_is_fitted

from evodedup.api.arguments import ConfigArgument
from evodedup.api.learning import run, train
from evodedup.config import Link, Preference
from evodedup.errors import InputError
from evodedup.learners.fitness import FitnessFunction
from evodedup.learners.registry import LearnerFunction
from evodedup.records.inputs import Table

ENTITY = "evodedup entity"  # the column that holds `y` while training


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
    config: ConfigArgument | None = None
    seed: int | None = None
    link: Link | None = None
    within: list[int] | None = None

    def fit(self, X: Any, y: ArrayLike | None = None) -> Self:
        """Learns a model.

        Args:
            X: The rows.
            y: The entity of each row, or None where that is unknown. Without `y`, the settings `entity` or `labels`
                give the labels. Without those too, it learns as `dedupe` does.
        """
        settings, table = self.get_params(deep=False), _table(X)
        if y is not None:
            # A column that holds the answers must not become evidence.
            table = table.drop(columns=[self.entity], errors="ignore").assign(**{ENTITY: _entities(y, len(table))})
            settings |= {"entity": ENTITY, "labels": None}
        if settings["entity"] is not None or settings["labels"] is not None:
            self.model_ = train(table, **settings)
            return self
        given = {name: value for name, value in settings.items() if value is not None}
        self.model_ = run(table, **given).model
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The cluster id of each row. Ids of two calls have nothing to do with each other.

        Args:
            X: The rows.
        """
        check_is_fitted(self)
        return self.model_.apply(_table(X))["cluster_id"].to_numpy()

    def fit_predict(self, X: Any, y: ArrayLike | None = None) -> np.ndarray:
        """Fits, and gives the cluster id of each row.

        Args:
            X, y: As in `fit`.
        """
        self.labels_ = self.fit(X, y).predict(X)
        return self.labels_

    def score(self, X: Any, y: ArrayLike) -> float:
        """The F1 of the pairs in the predicted clusters, among the rows that have an entity.

        Args:
            X, y: As in `fit`.
        """
        clusters = self.predict(X)
        entities = _entities(y, len(clusters))
        is_known = entities != ""
        (_, wrong), (missed, right) = pair_confusion_matrix(entities[is_known], clusters[is_known])
        return float(2 * right / (2 * right + wrong + missed)) if right + wrong + missed else 1.0


def _table(X: Any) -> pd.DataFrame:
    """A pipeline's earlier steps may hand on a plain array."""
    if isinstance(X, np.ndarray):
        return pd.DataFrame(X).add_prefix("x")
    if not hasattr(X, "columns"):
        raise InputError(f"X takes one DataFrame or array, not a {type(X).__name__}.")
    return X if isinstance(X, pd.DataFrame) else X.to_pandas()


def _entities(y: ArrayLike, rows: int) -> np.ndarray:
    """As text, which is empty where the entity is unknown."""
    values = np.asarray(y, object)
    if values.shape != (rows,):
        raise InputError(f"y needs one entity for each of the {rows:,} rows of X, and has the shape {values.shape}.")
    return np.where(pd.isna(values), "", values.astype(str))
