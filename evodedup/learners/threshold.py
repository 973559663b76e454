"""The threshold of a method whose formula is a similarity from 0 to 1."""

from evodedup.formula.nodes import Node, leaves
from evodedup.learners.fitness import best_cuts
from evodedup.learners.odds import CLEARANCE, with_odds
from evodedup.learners.task import LearnedFormula, Task

SLOPE = 20  # without labels to fit it on: 0.1 above the threshold is a probability of 0.88


def with_threshold(similarity: Node, task: Task, stated: float | None, published: float) -> LearnedFormula:
    """The threshold is the one that the user `stated`, else that with the best F1 on the labels, else the paper's.

    A paper's threshold was chosen for that paper's data, and on other data it can be far off.
    """
    if not task.examples.match.any():
        return LearnedFormula(similarity, stated or published, SLOPE, adapts=False)
    examples = task.examples.with_leaves(leaves(similarity), task.context)
    # Records with nothing to compare score 0, and must stay clear of the threshold.
    _, (best,) = best_cuts(examples.score(similarity)[None], examples, floor=2 * CLEARANCE)
    return with_odds(similarity, stated or round(float(best), 4), examples, adapts=False)
