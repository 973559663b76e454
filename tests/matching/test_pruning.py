import numpy as np
import pytest

from evodedup.matching.graph import FLOOR
from evodedup.matching.scoring import score_pairs
from evodedup.records.inputs import as_sources
from evodedup.results.run import start


def test_pruned_and_unpruned_probabilities_are_identical(model, new, linker, new_catalogues):
    for trained, data in ((model, [new]), (linker, new_catalogues)):
        run = start(trained.stored, as_sources(data))
        exact = run.matcher.probability(score_pairs(trained.stored.tree, run.context, run.context.candidates))
        np.testing.assert_array_equal(run.probability, np.maximum(exact, FLOOR))


@pytest.mark.parametrize("most_planned", [30, 2], ids=["a step for each comparison", "steps of several"])
def test_only_pairs_below_the_bar_are_pruned(model, new, monkeypatch, most_planned):
    monkeypatch.setattr("evodedup.matching.scoring.MOST_PLANNED", most_planned)
    monkeypatch.setattr("evodedup.matching.scoring.LARGE_FORMULA_STEPS", 1)
    stored = model.with_formula("-9 + 7 * same(birth_date) + 4 * edits(street) - 2 * unlike(jaro(last_name))").stored
    context = start(stored, as_sources([new])).context
    exact, pruned = (score_pairs(stored.tree, context, context.candidates, bar) for bar in (-np.inf, -3))
    dropped = np.isinf(pruned)
    assert dropped.any()
    assert (exact[dropped] < -3).all()
    np.testing.assert_array_equal(pruned[~dropped], exact[~dropped])
