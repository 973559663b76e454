import pandas as pd
import pytest


@pytest.mark.parametrize(
    "placeholders",
    [("n/a", "unknown", "-"), ("NULL", "NULL", "NULL"), ("no email", "0", "?"), ("none", "000-000-0000", "N.A.")],
)
@pytest.mark.parametrize("step", [1, -1])
def test_real_values_beat_placeholders(model, new, placeholders, step):
    """The model has never seen the column `company`."""
    person = new[new.ne("").all(axis="columns")].dropna()[:1]
    empty = person.assign(id="empty", **dict(zip(("email", "phone", "company"), placeholders, strict=True)))
    rows = pd.concat([empty, person.assign(id="real", company="")])[::step]
    clean, removed = model.filter(rows)
    assert (clean["id"].tolist(), removed["id"].tolist()) == (["real"], ["empty"])
