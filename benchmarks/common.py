"""What the benchmarks share. Each takes the folder that holds `datasets/` and `yardstick/`."""

import argparse
import sys
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType

import numpy as np
import pandas as pd

RESULTS = Path(__file__).resolve().parent.parent / "results"
ONE_TABLE = ("cora", "restaurants", "chicago_childcare", "febrl3", "historical_50k")
TWO_TABLES = ("dblp_acm", "amazon_google", "abt_buy", "walmart_amazon")
CSV_SETS = ONE_TABLE + TWO_TABLES
WIDER_SETS = (
    *("census", "sr_stroke", "sr_respiratory", "affiliations", "patstat", "lobby_clients"),
    *("musicbrainz_20k", "dblp_scholar", "sr_neuroimaging", "cameras", "union_army"),
)
REPORTED_SEEDS = (0, 1, 2)  # defaults are developed on seeds 3 to 5


def parser(description: str | None, sets: tuple[str, ...] = CSV_SETS) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("shared", type=Path, help="the folder that holds datasets/ and yardstick/")
    options.add_argument("--sets", nargs="+", default=sets)
    options.add_argument("--seeds", nargs="+", type=int, default=REPORTED_SEEDS)
    options.add_argument("--results", type=Path, default=RESULTS)
    return options


def yardstick(shared: Path, script: str) -> ModuleType:
    """One of the yardstick's scripts, as a module."""
    sys.path.append(str(shared.resolve() / "yardstick"))
    return import_module(script)


def read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


@dataclass(frozen=True)
class Split:
    """A frame for each source. All have the column `entity`, which no model takes as evidence."""

    sample: list[pd.DataFrame]
    new: list[pd.DataFrame]


def split(shared: Path, name: str, seed: int) -> Split:
    with TemporaryDirectory() as folder:
        work = Path(folder)
        yardstick(shared, "split").split(shared / "datasets" / name, work, seed)
        sample, new = ([read(path) for path in sorted(work.glob(f"{part}*.csv"))] for part in ("sample", "new"))
        truth = read(work / "truth.csv")[["id", "entity"]]
    return Split(sample, [frame.merge(truth, on="id") for frame in new])


def pair_counts(clusters: pd.DataFrame) -> np.ndarray:
    """Right, found and true pairs in what `apply` returned, counted as the yardstick's score.py counts them."""

    def pairs(table: pd.DataFrame, *keys: str) -> int:
        sizes = table.groupby(list(keys)).size()
        return int((sizes * (sizes - 1) // 2).sum())

    groupings = (("entity", "cluster_id"), ("cluster_id",), ("entity",))
    counts = np.array([pairs(clusters, *keys) for keys in groupings])
    if "source" in clusters:
        counts -= [pairs(clusters, *keys, "source") for keys in groupings]
        one_sided = clusters[clusters.groupby("cluster_id")["source"].transform("nunique").to_numpy() == 1]
        counts[1] += pairs(one_sided, "cluster_id") - pairs(one_sided, "entity", "cluster_id")
    return counts


def f1(counts: np.ndarray) -> float:
    right, found, true = counts
    return 2 * right / (found + true) if found + true else float("nan")


def publish(table: pd.DataFrame, path: Path) -> None:
    """Writes the table as CSV, and prints it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    table.round(4).to_csv(path)
    print(table.round(3).to_string())
