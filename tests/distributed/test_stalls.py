"""A run whose workers pause or leave goes on, or ends with a message and no output."""

import os
import threading
import time

import pandas as pd
import pytest
from distributed import WorkerPlugin
from distributed.core import Status

from evodedup import EvodedupError
from evodedup.distributed import tasks


class Pause(WorkerPlugin):
    """Pauses the first worker, as Dask does when memory is short, in the shuffle that sorts the cleaned records."""

    name = "pause"

    def setup(self, worker):
        self.worker, self.steps = worker, ["check_columns", "transfer"] if worker.name == 0 else []

    def transition(self, key, start, finish, **_):
        if self.steps and self.steps[0] in str(key) and finish == "memory":
            self.steps.pop(0)
            if not self.steps:
                self.worker.memory_manager.memory_pause_fraction = False  # or Dask resumes it at once
                self.worker.loop.add_callback(setattr, self.worker, "status", Status.paused)

    def teardown(self, worker):
        worker.status = Status.running


@pytest.fixture
def run(model, new, in_parts, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "LONGEST_STALL", 1.5)
    data = in_parts(new[:120], "data", 4)
    return lambda client: model.apply_on(client, data, output=tmp_path / "out", partition_size=30)


def test_a_worker_that_stays_paused_ends_the_run(client, run, tmp_path):
    client.register_plugin(Pause())
    try:
        with pytest.raises(EvodedupError, match="tcp://127.0.0.1:.* stays paused"):
            run(client)
    finally:
        client.unregister_worker_plugin("pause")
    assert os.listdir(tmp_path) == ["data"]
    assert run(client).records == 120


def test_a_run_outlasts_a_short_pause(client, run, model, new, tmp_path):
    def resume():
        while "paused" not in {worker["status"] for worker in client.scheduler_info()["workers"].values()}:
            time.sleep(0.05)
        time.sleep(0.3)
        client.unregister_worker_plugin("pause")

    client.register_plugin(Pause())
    (resuming := threading.Thread(target=resume, daemon=True)).start()
    run(client)
    assert not resuming.is_alive()
    assert pd.read_parquet(tmp_path / "out")["cluster_id"].tolist() == model.apply(new[:120])["cluster_id"].tolist()


def test_a_long_task_is_no_stall_even_if_its_worker_is_paused(client, monkeypatch):
    def pause_and_work(seconds):
        from distributed import get_worker

        worker = get_worker()
        worker.memory_manager.memory_pause_fraction = False
        for status in (Status.paused, Status.running):
            worker.loop.add_callback(setattr, worker, "status", status)
            time.sleep(seconds * (status == Status.paused))
        return "done"

    monkeypatch.setattr(tasks, "LONGEST_STALL", 1.5)
    with tasks.connected(client):
        assert tasks.gather(pause_and_work, tasks.chunks_of([2.5])) == ["done"]


def test_a_run_ends_when_all_workers_leave(start_cluster, run, tmp_path):
    def leave(client):
        while not any("sort" in str(key) for key in client.who_has()):
            time.sleep(0.02)
        client.cluster.scale(0)

    with start_cluster(2) as client:
        threading.Thread(target=leave, args=[client], daemon=True).start()
        with pytest.raises(EvodedupError, match="All Dask workers have left"):
            run(client)
    assert os.listdir(tmp_path) == ["data"]
