from dataclasses import replace

import numpy as np

from evodedup.blocking.plan import Plan, candidates
from evodedup.cleaning.field import Field
from evodedup.evidence.context import Context, Memo, Statistics
from evodedup.formula.nodes import Leaf
from evodedup.matching.scoring import score_pairs
from evodedup.records.pairs import Pairs
from evodedup.records.read import read
from evodedup.records.table import build_records


def test_kept_evidence_is_used_again_and_changes_no_score(catalogues):
    records = build_records([read(frame) for frame in catalogues], [Field(name="title", kind="text")], [0, 1])
    statistics, leaf = Statistics(records), Leaf("aligned", ("title",))
    plain = Context(statistics, candidates(Plan(neighbours=3), statistics, [False, False]))
    keeping, no_candidates = replace(plain, kept=Memo()), Pairs(np.arange(9), np.arange(1, 10))
    for pairs in (plain.candidates[::3], no_candidates, plain.candidates, plain.candidates[::2]):
        assert np.array_equal(score_pairs(leaf, keeping, pairs), score_pairs(leaf, plain, pairs))
    keeping.kept.values[leaf][:] = 0.25
    assert (score_pairs(leaf, keeping, plain.candidates) == 0.25).all()
