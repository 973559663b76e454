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

PRUNINGS = (27.0, 9.0, 3.0, 1.0)  # the values of `pruning` to try; highest first, so a tie goes to the smaller tree
PRIOR = 0.5  # pseudo-count added to both classes in each tree leaf, which keeps the log-odds finite
NO_CHILD = -1  # scikit-learn's child index for a leaf node


class Settings(Strict):
    most_depth: int = Field(6, ge=1, le=12)
    pruning: float | None = Field(None, ge=0)


def learn(task: Task, settings: Settings) -> LearnedFormula:
    examples, seed = task.examples, int(task.rng.integers(2**32))

    def grow(seen: Examples) -> DecisionTreeClassifier:
        tree = DecisionTreeClassifier(criterion="entropy", max_depth=settings.most_depth, random_state=seed)
        return fitted(tree, seen)

    pruning = settings.pruning
    if pruning is None:
        losses = dict.fromkeys(PRUNINGS, 0.0)
        for fold in np.unique(examples.folds):
            tree, unseen = grow(examples.outside(fold)), examples.held_out(fold)
            for tried in PRUNINGS:
                formula, _ = _pruned(tree, 0, examples, tried)
                losses[tried] += log_loss(unseen.score(formula), unseen.match) @ unseen.weight
        pruning = min(losses, key=losses.__getitem__)
    return guarded(LearnedFormula(_pruned(grow(examples), 0, examples, pruning)[0]))


def _pruned(model: DecisionTreeClassifier, at: int, examples: Examples, pruning: float) -> tuple[Node, float]:
    """Returns the pruned subtree at node `at` as a formula, and its cost: entropy in bits, plus `pruning` per split.

    A subtree is replaced by the log-odds of its examples wherever that costs less. scikit-learn's own pruning would
    grow the tree again for each value of `pruning`.
    """
    tree = model.tree_
    weight = tree.weighted_n_node_samples[at]
    bits, others = tree.impurity[at] * weight, tree.value[at, 0, 0] * weight
    if tree.children_left[at] != NO_CHILD:
        above, above_bits = _pruned(model, tree.children_right[at], examples, pruning)
        below, below_bits = _pruned(model, tree.children_left[at], examples, pruning)
        if (split_bits := above_bits + below_bits + pruning) < bits:
            condition = examples.leaves[tree.feature[at]], Const(round(float(tree.threshold[at]), 4))
            return Op("if", (*condition, above, below)), split_bits
    return Const(round(float(np.log((weight - others + PRIOR) / (others + PRIOR))), 2)), bits
