"""The baseline learner: logistic regression on all the evidence, with no search."""

from pydantic import Field
from sklearn.linear_model import LogisticRegression

from evodedup.learners.estimators import fitted, linear
from evodedup.learners.odds import guarded
from evodedup.learners.task import LearnedFormula, Task
from evodedup.schema import Strict


class Settings(Strict):
    ridge: float = Field(0.1, ge=1e-6, le=1e6)


def learn(task: Task, settings: Settings) -> LearnedFormula:
    model = fitted(LogisticRegression(C=1 / settings.ridge, solver="newton-cholesky"), task.examples)
    return guarded(LearnedFormula(linear(model.intercept_[0], model.coef_[0], task.examples.leaves)))
