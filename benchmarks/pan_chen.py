"""Pan and Chen's experiment: recall, and precision too, on movie and CD records with inserted corrupted duplicates."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from common import RESULTS, pair_counts, parser, publish
from dirty import distinct_records, write_dirty

import evodedup
from evodedup.config import load_config

SIZES = range(500, 3001, 500)
TRAINED_ON = 1500
COPIES = 0.1  # of the records
PRESET = load_config(RESULTS.parent / "configs" / "pan-chen.toml").model_dump(exclude_unset=True)
METHODS = {
    "pan-chen": PRESET,
    "pan-chen without the network": PRESET | {"learner": "tfidf", "settings": {"threshold": 0.7}},
    "pan-chen with all the evidence": PRESET | {"settings": {"threshold": 0.7}},
    "dogmatix": {"learner": "dogmatix", "settings": {"threshold": 0.55}},  # the paper's control
    "neural": {"learner": "neural"},
    "gp": {"learner": "gp"},
}
DATES = {"date_order": "mdy"}  # two slips can turn 1911-01-01 into 11-01-01, whose order is never guessed


def main() -> None:
    options = parser(__doc__, ("movies", "cddb"))
    options.set_defaults(seeds=[0])
    args, rows = options.parse_args(), []
    with TemporaryDirectory() as folder:
        path = Path(folder) / "records.xml"

        def drawn(records: list, size: int, rng: random.Random) -> pd.DataFrame:
            copies = round(size * COPIES)
            return write_dirty(rng.sample(records, size - copies), copies, path, rng)

        for name, seed in ((name, seed) for name in args.sets for seed in args.seeds):
            rng, records = random.Random(seed), distinct_records(args.shared / "datasets" / name)
            rng.shuffle(records)
            labels = drawn(records[:TRAINED_ON], TRAINED_ON, rng)
            # All get the same labels, which under a fixed formula and threshold choose only the blocking.
            models = {
                method: evodedup.train(path, labels=labels, seed=seed, config=config | DATES)
                for method, config in METHODS.items()
            }
            for size in SIZES:
                truth = drawn(records[TRAINED_ON:], size, rng)
                for method, model in models.items():
                    rows.append((name, method, size, *pair_counts(model.apply(path).merge(truth, on="id"))))
    counts = pd.DataFrame(rows, columns=["set", "method", "records", "right", "found", "true"])
    counts = pd.concat([counts, counts.assign(records="all")]).groupby(["set", "method", "records"], sort=False).sum()
    table = counts.assign(recall=counts["right"] / counts["true"], precision=counts["right"] / counts["found"])
    publish(table.sort_index(level=["set", "method"], sort_remaining=False), args.results / "pan_chen.csv")


if __name__ == "__main__":
    main()
