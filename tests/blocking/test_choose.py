import random
import string

import numpy as np
import pandas as pd

import evodedup
from evodedup.blocking.keys import Key, Part, pairs_by_window, widest_window


def test_a_column_is_a_key_although_another_holds_the_same_values_in_other_rows(sample, brief):
    rng = np.random.default_rng(0)
    data = sample[["person", "phone", "birth_date", "last_name"]]
    data = data.assign(**{f"another {name}": rng.permutation(data[name]) for name in data.columns[1:]})
    plan = evodedup.train(data, entity="person", config=brief).stored.blocking
    assert {part.column for key in plan.keys[:4] for part in key.parts} >= {"phone", "birth_date"}


def test_past_a_million_records_a_coarse_key_makes_fewer_pairs_for_each():
    key = Key(parts=(Part(column="surname"),), sort_by="name")
    windows = [widest_window(key, pairs_by_window(np.full(n // 1000, 500)), n, 5) for n in (10**5, 10**6, 4 * 10**6)]
    assert windows == [10, 10, 5]


def test_neighbours_are_searched_where_only_a_coarse_key_covers_the_matches():
    """In the sample, the district alone finds every match. Among many records its blocks are far too large."""
    rng = random.Random(0)
    names = ["".join(rng.choices(string.ascii_lowercase, k=9)) for _ in range(400)]
    left = pd.DataFrame({"name": names, "district": [f"d{n % 200}" for n in range(400)], "entity": range(400)})
    right = left.assign(name=[f"x{name[1:-1]}x" for name in names])
    assert evodedup.train(left, right, entity="entity").stored.blocking.neighbours
