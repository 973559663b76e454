"""A back-propagation network with one hidden layer, written out as nested sums."""

from typing import Literal

from pydantic import Field
from sklearn.neural_network import MLPClassifier

from evodedup.formula.nodes import Named, Op
from evodedup.learners.estimators import fitted, linear
from evodedup.learners.odds import guarded
from evodedup.learners.task import Learned, Task
from evodedup.schema import Strict


class Settings(Strict):
    hidden: int = Field(8, ge=1, le=32)
    activation: Literal["sigmoid", "tanh", "relu"] = "sigmoid"
    solver: Literal["lbfgs", "adam", "sgd"] = "lbfgs"
    epochs: int = Field(100, ge=1)
    learning_rate: float = Field(0.01, gt=0, le=1)
    """For adam and sgd."""
    ridge: float = Field(0.1, ge=0, le=1e6)


def learn(task: Task, settings: Settings) -> Learned:
    network = MLPClassifier(
        (settings.hidden,),
        activation="logistic" if settings.activation == "sigmoid" else settings.activation,
        solver=settings.solver,
        max_iter=settings.epochs,
        learning_rate_init=settings.learning_rate,
        alpha=settings.ridge,
        random_state=int(task.rng.integers(2**32)),
    )
    fitted(network, task.examples)
    (inputs, outputs), (biases, (bias,)) = network.coefs_, network.intercepts_
    units = [
        Named(f"unit{n + 1}", Op(settings.activation, (linear(biases[n], inputs[:, n], task.examples.leaves),)))
        for n in range(settings.hidden)
    ]
    return guarded(Learned(linear(bias, outputs[:, 0], units)))
