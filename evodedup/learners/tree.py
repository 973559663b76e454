"""Decision-tree induction with cost-complexity pruning, written out as nested conditions."""

import numpy as np
from pydantic import Field
from sklearn.tree import DecisionTreeClassifier

from evodedup.formula.nodes import Const, Node, Op
from evodedup.learners.estimators import fitted
from evodedup.learners.examples import Examples
from evodedup.learners.newton import log_loss
from evodedup.learners.odds import guarded
from evodedup.learners.task import LearnedFormula, Task
from evodedup.schema import Strict

PRUNINGS = (
    27.0,
    9.0,
    3.0,
    1.0,
)  # the values of `pruning` to try; hardest first, so that a tie goes to the smaller tree
PRIOR = 0.5  # matches and non-matches added to each branch, which keeps its log-odds finite
NO_CHILD = -1  # how scikit-learn marks the end of a branch


class Settings(Strict):
    most_depth: int = Field(6, ge=1, le=12)
    pruning: float | None = Field(None, ge=0)
    """The bits that a condition must save on the examples. None chooses by validation."""


def learn(task: Task, settings: Settings) -> LearnedFormula:
    examples = task.examples
    seed = int(task.rng.integers(2**32))

    def grow(seen: Examples, pruning: float) -> Node:
        alpha = pruning / (seen.weight.sum() + 1)  # scikit-learn counts bits for each example; `fitted` adds one
        tree = DecisionTreeClassifier(
            criterion="entropy", max_depth=settings.most_depth, ccp_alpha=alpha, random_state=seed
        )
        return _branch(fitted(tree, seen), 0, seen)

    def validation_loss(pruning: float) -> float:
        total = 0.0
        for fold in np.unique(examples.folds):
            share = examples.share_in(fold)
            scores = examples.score(grow(examples[share == 0], pruning))
            total += log_loss(scores, examples.match) @ (examples.weight * share)
        return total

    pruning = min(PRUNINGS, key=validation_loss) if settings.pruning is None else settings.pruning
    return guarded(LearnedFormula(grow(examples, pruning)))


def _branch(model: DecisionTreeClassifier, at: int, examples: Examples) -> Node:
    """The formula for the tree from node `at` down. A branch ends in the log-odds of the examples that reach it."""
    tree = model.tree_
    if tree.children_left[at] == NO_CHILD:
        others = tree.value[at, 0, 0] * tree.weighted_n_node_samples[at]
        matches = tree.weighted_n_node_samples[at] - others
        return Const(round(float(np.log((matches + PRIOR) / (others + PRIOR))), 2))
    above, below = (_branch(model, side[at], examples) for side in (tree.children_right, tree.children_left))
    return Op("if", (examples.leaves[tree.feature[at]], Const(round(float(tree.threshold[at]), 4)), above, below))
