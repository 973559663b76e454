import duckdb
import numpy as np
import pandas as pd
import pytest

from evodedup.export import export
from evodedup.records.inputs import as_sources


@pytest.fixture
def duck():
    with duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1}) as database:
        yield database


@pytest.fixture
def run_script(duck):
    """The scored pairs of a model's script, calibrated for the frames."""

    def run(model, *frames):
        for n, frame in enumerate(frames, 1):
            duck.register(f"records_{n}" if len(frames) > 1 else "records", frame)
        duck.execute(export(model.stored, "sql", as_sources(frames)))
        return duck.table("scored_pairs").df()

    return run


@pytest.fixture(scope="session")
def difference():
    """The most by which exported probabilities differ from the library's."""

    def largest(model, frames, pairs):
        asked = pd.DataFrame(pairs).filter(regex="^(left|right)_").astype(str)
        assert len(asked)
        expected = model.score(*frames, candidates=asked)["probability"].to_numpy()
        return np.abs(expected - np.asarray(pairs["probability"], float)).max()

    return largest
