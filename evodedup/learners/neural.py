"""A back-propagation network with one hidden layer, written out as nested sums.

    unit_n = activation(bias_n + sum over the leaves of weight * leaf)
    score  = bias + sum over the units of weight * unit

The score is the log-odds of a match.
"""

from itertools import repeat
from typing import Literal

from pydantic import Field
from scipy.special import logit
from sklearn.neural_network import MLPClassifier

from evodedup.formula.nodes import Leaf, Named, Op
from evodedup.learners.estimators import fitted, linear
from evodedup.learners.examples import Examples
from evodedup.learners.odds import guarded
from evodedup.learners.task import LearnedFormula, Task
from evodedup.learners.tfidf import PUBLISHED_THRESHOLD
from evodedup.schema import Strict


class Settings(Strict):
    inputs: Literal["all", "tfidf"] = "all"
    threshold: float | None = Field(None, ge=0.01, le=0.99)
    hidden: int = Field(8, ge=1, le=32)
    activation: Literal["sigmoid", "tanh", "relu"] = "sigmoid"
    solver: Literal["lbfgs", "adam", "sgd"] = "lbfgs"
    epochs: int = Field(100, ge=1)
    learning_rate: float = Field(0.01, gt=0, le=1)
    ridge: float = Field(0.1, ge=0, le=1e6)


def learn(task: Task, settings: Settings) -> LearnedFormula:
    examples = _tfidf_examples(task) if settings.inputs == "tfidf" else task.examples
    network = MLPClassifier(
        (settings.hidden,),
        activation="logistic" if settings.activation == "sigmoid" else settings.activation,
        solver=settings.solver,
        max_iter=settings.epochs,
        learning_rate_init=settings.learning_rate,
        alpha=settings.ridge,
        random_state=int(task.rng.integers(2**32)),
    )
    fitted(network, examples)
    hidden_weights, output_weights = network.coefs_
    hidden_biases, (output_bias,) = network.intercepts_
    sums = map(linear, hidden_biases, hidden_weights.T, repeat(examples.leaves))
    units = [Named(f"unit{number}", Op(settings.activation, (total,))) for number, total in enumerate(sums, 1)]
    formula = linear(output_bias, output_weights[:, 0], units)
    if settings.threshold is None and settings.inputs == "all":
        return guarded(LearnedFormula(formula))
    boundary = float(logit(settings.threshold or PUBLISHED_THRESHOLD))
    return guarded(LearnedFormula(formula, round(boundary, 4), adapts=False))


def _tfidf_examples(task: Task) -> Examples:
    """Replaces the evidence with Pan and Chen's TF-IDF cosines, plus `missing` leaves, since a blank also gives 0."""
    columns = [name for name, column in task.context.records.columns.items() if not column.is_group]
    by_column = [Leaf(measure, (name,)) for name in columns for measure in ("word_cosine", "missing")]
    return task.examples.with_leaves([Leaf("word_cosine"), *by_column], task.context)
