"""A user's own meaning travels to the workers with the model."""

import pandas as pd

import evodedup


def test_workers_clean_by_a_meaning_that_only_the_model_declares(client, in_parts, tmp_path):
    tags = [str(51_000 + 37 * n) for n in range(40)]
    herd = pd.DataFrame({"oormerk": tags + [f"0{tag}" for tag in tags[:10]], "id": list(map(str, range(50)))})
    config = {"meanings": {"ear tag": {"headers": "oormerk", "cleaning": "identifier", "identifying": True}}}
    model = evodedup.run(herd, config=config).model.with_formula('score = 20 * same("oormerk") - 10')
    outcome = model.apply_on(client, in_parts(herd, "herd"), output=tmp_path / "out", partition_size=20)
    assert (outcome.records, outcome.duplicates) == (50, 10)
