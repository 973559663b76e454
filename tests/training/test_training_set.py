import numpy as np
import pandas as pd

import evodedup
from evodedup.config import Config
from evodedup.formula.nodes import Leaf
from evodedup.records.inputs import as_sources
from evodedup.training.synthetic_negatives import coincidences
from evodedup.training.train import prepare


def test_the_threshold_falls_on_hard_data(model):
    """Half of the pairs of equal names are namesakes, and nothing tells which."""
    names = [f"{given} {family}" for given in ("Ann", "Bruno", "Chen", "Dora") for family in ("Lee", "Okafor", "Silva")]
    rows = [(name, f"{name} {copy % 3 * (n % 2)}") for n, name in enumerate(names) for copy in range(6)]
    hard = evodedup.train(pd.DataFrame(rows, columns=["name", "entity"]), entity="entity")
    assert hard.stored.threshold < model.stored.threshold == 0.45


def test_coincidences_are_light_non_matches_that_agree_in_few_columns(sample):
    prepared = prepare(as_sources([sample]), "person", None, Config())
    real = prepared.examples[prepared.examples.records[0] >= 0]
    made = coincidences(real, prepared.context)
    agreeing = np.sum([made.evidence(Leaf("same", (name,))) for name in prepared.context.records.columns], axis=0)
    assert not made.match.any()
    assert 1 < agreeing.mean() < 3
    assert 0.03 < made.weight.sum() / (real.weight @ real.match) <= 0.1
