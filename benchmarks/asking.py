"""F1 and wrong merges after 0 to 40 answers, which the truth gives. Writes answers.csv.

As in the yardstick, `label` asks, and a model that is trained on the answers is applied to the same data.
"""

import random
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import pandas as pd
import protocol

import evodedup

COUNTS = (0, 5, 10, 20, 40)
SLIPS, SLIPS_AT = 0.1, 20  # the share of wrong answers in a second run, and its number of questions


def answers(tables: list[pd.DataFrame], entity: pd.Series, count: int, slips: float, seed: str) -> list[tuple]:
    """The pair and the answer of each question, in order."""
    rng, given = random.Random(seed), []

    def answer(one: dict[str, str], other: dict[str, str]) -> bool:
        given.append((one["id"], other["id"], bool(entity[one["id"]] == entity[other["id"]]) ^ (rng.random() < slips)))
        return given[-1][-1]

    evodedup.label(*tables, answer=answer, questions=count)
    return given


def scored(shared: Path, tables: list[pd.DataFrame], given: list[tuple], truth: Path, out: Path) -> dict[str, float]:
    labels = pd.DataFrame(given, columns=["left_id", "right_id", "label"])
    labels = labels.drop_duplicates(["left_id", "right_id"], keep="last")
    found = evodedup.train(*tables, labels=labels).apply(*tables) if given else evodedup.dedupe(*tables)
    found.to_csv(out, index=False)
    figures = common.yardstick(shared, "score").score(truth, out)
    has_duplicates = not common.read(truth)["entity"].is_unique
    return {"F1": figures["f1"] if has_duplicates else float("nan"), "lost": figures["lost"] / len(found)}


def curve(shared: Path, counts: list[int], slips: float, name: str, seed: int) -> dict[str, object]:
    with TemporaryDirectory() as folder:
        work = Path(folder)
        if name.startswith("cases/"):
            paths, truth = common.yardstick(shared, "cases").data(shared / name), shared / name / "truth.csv"
        else:
            common.yardstick(shared, "split").split(shared / "datasets" / name, work, seed)
            paths, truth = sorted(work.glob("new*.csv")), work / "truth.csv"
        tables, entity = [common.read(path) for path in paths], common.read(truth).set_index("id")["entity"]
        right = answers(tables, entity, max(counts), 0, "")
        runs = {str(count): right[:count] for count in counts}
        if slips:
            runs[f"{SLIPS_AT} with slips"] = answers(tables, entity, SLIPS_AT, slips, f"{name} {seed}")
        row: dict[str, object] = {"set": name, "asked": len(right)}
        known: dict[tuple, dict[str, float]] = {}  # asking may end early, and a later count then changes nothing
        for label, given in runs.items():
            if tuple(given) not in known:
                known[tuple(given)] = scored(shared, tables, given, truth, work / "clusters.csv")
            row |= {f"{figure}, {label}": value for figure, value in known[tuple(given)].items()}
    return row


def main() -> None:
    options = common.parser(__doc__, sets=())
    options.add_argument("--counts", nargs="+", type=int, default=COUNTS)
    options.add_argument("--slips", type=float, default=SLIPS)
    options.add_argument("--workers", type=int, default=2)
    args = options.parse_args()
    groups = protocol.sets(args.shared, "twenty")["group"].to_dict()
    cases = (path.parent for path in sorted(args.shared.glob("cases/*/truth.csv")))
    groups |= {f"cases/{case.name}": "cases" for case in cases if not (case / "train").exists()}
    jobs = [
        (name, seed)
        for name, group in groups.items()
        if not args.sets or name in args.sets or group in args.sets
        for seed in (args.seeds[:1] if group == "cases" else args.seeds)  # a case has no split
    ]
    with ProcessPoolExecutor(args.workers) as pool:
        runs = pd.DataFrame(pool.map(partial(curve, args.shared, args.counts, args.slips), *zip(*jobs, strict=True)))
    table = runs.groupby("set", sort=False).mean().sort_index(axis=1, key=lambda names: names.str[0], kind="stable")
    means = table.groupby(groups, sort=False).mean().rename("mean of {}".format)
    common.publish(pd.concat([table, means]).rename_axis("set"), args.results / "answers.csv")


if __name__ == "__main__":
    main()
