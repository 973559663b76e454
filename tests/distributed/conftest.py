import os
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
import pytest

# Dask would call a dead worker for 30 s, and on a busy machine would give up on its successor.
AFTER_A_KILL = {"distributed.comm.timeouts.connect": "10s", "distributed.deploy.lost-worker-timeout": "5m"}


@pytest.fixture(scope="session")
def start_cluster():
    """A scheduler and worker processes that listen on the loopback address only."""

    @contextmanager
    def start(workers):
        import dask
        from distributed import Client, LocalCluster

        options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
        # Dask leaves its workers' settings in the environment.
        with (
            patch.dict(os.environ),
            dask.config.set(AFTER_A_KILL),
            LocalCluster(n_workers=workers, **options) as cluster,
            Client(cluster, set_as_default=False) as client,
        ):
            yield client

    return start


@pytest.fixture(scope="package")
def client(start_cluster):
    with start_cluster(2) as client:
        yield client


@pytest.fixture
def in_parts(tmp_path):
    """Writes a frame as a folder of files."""

    def write(frame, name, parts=2, suffix="parquet"):
        folder = tmp_path / name
        folder.mkdir()
        for number, rows in enumerate(np.array_split(np.arange(len(frame)), parts)):
            getattr(frame.iloc[rows], f"to_{suffix}")(folder / f"{number}.{suffix}", index=False)
        return folder

    return write
