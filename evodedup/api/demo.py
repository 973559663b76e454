"""The demo: trains a model on generated customers, and uses it to deduplicate others."""

import shlex
from itertools import count
from pathlib import Path

from evodedup.api.arguments import checked
from evodedup.api.learning import train
from evodedup.api.model import Model
from evodedup.customers import customers
from evodedup.io.atomic import StrPath, make_folder, outputs
from evodedup.io.paths import local_path
from evodedup.results.report.summary import tally

RECORDS = 6_000
CLUSTERS_SHOWN = 3
FILES = ("sample.csv", "new.csv", "truth.csv", "clusters.csv", "model.json")


@checked
def demo(folder: StrPath = "evodedup-demo") -> Model:
    """Trains a model on generated customers, applies it to others, and prints what it finds.

    Args:
        folder: Where to leave the files. If it holds them already, a number is added to its name.
    """
    place = _free_folder(local_path(folder))
    people = customers(RECORDS)
    is_labelled = people["person"].isin(people["person"].drop_duplicates()[::3])
    sample, new = people[is_labelled], people[~is_labelled].drop(columns="person")
    truth = people.loc[~is_labelled, ["id", "person"]].rename(columns={"person": "entity"})
    print(f"Training on {len(sample):,} generated customers, whose column `person` says who is who.\n")
    model = train({"sample.csv": sample}, entity="person")
    print(model.describe())
    clusters = model.apply(new)
    print(f"\nApplied to other customers. {tally(clusters['cluster_id'].to_numpy())} Some of them:\n")
    repeated = clusters[clusters.duplicated("cluster_id", keep=False)].sort_values("cluster_id", kind="stable")
    shown = repeated[repeated["cluster_id"].isin(repeated["cluster_id"].unique()[:CLUSTERS_SHOWN])]
    print(shown[["cluster_id", "first_name", "last_name", "birth_date", "phone", "street"]].to_string(index=False))
    with outputs(*(place / name for name in FILES)) as (*tables, model_file):
        for frame, path in zip((sample, new, truth, clusters), tables, strict=True):
            frame.to_csv(path, index=False)
        model.save(model_file)
    at = shlex.quote(str(place))
    print(f"\nThe files are in {place}. Try:\n  evodedup show {at}/model.json")
    print(f"  evodedup evaluate {at}/model.json {at}/new.csv --labels {at}/truth.csv")
    print(f"  evodedup dedupe {at}/new.csv --clean {at}/unique.csv")
    return model


def _free_folder(wanted: Path) -> Path:
    options = (Path(f"{wanted.resolve()}-{number}") if number > 1 else wanted for number in count(1))
    return make_folder(next(option for option in options if not any((option / name).exists() for name in FILES)))
