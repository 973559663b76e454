import sys
from pathlib import Path

import pandas as pd

import evodedup

ELSEWHERE = """
import sys
from pathlib import Path
import pyarrow, evodedup.api.model
pyarrow.set_cpu_count(5)
for name, module in list(sys.modules.items()):
    for constant in vars(module) if name.startswith("evodedup.") else ():
        if constant.endswith("_AT_ONCE"):
            setattr(module, constant, 257)
for folder, entity in (("people", "person"), ("products", "product")):
    paths = sorted(Path(folder).iterdir())
    model = evodedup.train(paths, entity=entity, config={"settings": {"generations": 6}})
    model.save(f"{folder}.json")
    model.apply(paths).to_parquet(f"{folder}.parquet")
"""


def test_row_order_hash_seed_threads_and_batch_size_change_nothing(
    tmp_path, monkeypatch, process, sample, catalogues, together
):
    for place, seed in (("here", 1), ("there", 2)):
        for folder, frames in (("people", [sample]), ("products", catalogues)):
            (tmp_path / place / folder).mkdir(parents=True)
            for number, frame in enumerate(frames):
                shuffled = frame.assign(id=f"{number}:" + frame["id"]).sample(frac=1, random_state=seed)
                shuffled.to_csv(tmp_path / place / folder / f"{number}.csv", index=False)
    monkeypatch.chdir(tmp_path / "there")
    done = process(sys.executable, "-c", ELSEWHERE, PYTHONHASHSEED="7", OMP_NUM_THREADS="1")
    assert done.returncode == 0, done.stderr
    monkeypatch.chdir(tmp_path / "here")
    for folder, entity in (("people", "person"), ("products", "product")):
        paths = sorted(Path(folder).iterdir())
        model = evodedup.train(paths, entity=entity, config={"settings": {"generations": 6}})
        model.save("model.json")
        assert Path("model.json").read_bytes() == Path(f"../there/{folder}.json").read_bytes()
        here, there = model.apply(paths), pd.read_parquet(f"../there/{folder}.parquet")
        assert together(here["id"], here["cluster_id"]) == together(there["id"], there["cluster_id"])
        assert dict(zip(here["id"], here["confidence"], strict=True)) == dict(
            zip(there["id"], there["confidence"], strict=True)
        )
