"""Accuracy on the XML sets, and whether the same records as JSON give the same clusters."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from common import f1, pair_counts, parser, publish, read, yardstick
from lxml import etree

import evodedup

LEARNERS = ("gp", "xmldup", "dogmatix")


def as_json(element: etree._Element) -> object:
    if not len(element) and not element.attrib:
        return element.text
    children: dict[str, list[object]] = {}
    for child in element:
        children.setdefault(child.tag, []).append(as_json(child))
    plain = {**element.attrib, **{tag: own if len(own) > 1 else own[0] for tag, own in children.items()}}
    is_mixed = "".join(element.xpath("text()")).strip()
    return plain | ({"#text": "".join(element.itertext())} if is_mixed else {})


def clusters(work: Path, suffix: str, learner: str, seed: int) -> pd.DataFrame:
    model = evodedup.train(work / f"sample.{suffix}", labels=work / "sample_truth.csv", learner=learner, seed=seed)
    return model.apply(work / f"new.{suffix}")[["id", "cluster_id"]].merge(read(work / "truth.csv"), on="id")


def main() -> None:
    options = parser(__doc__, ("cddb", "movies", "cora_xml"))
    options.set_defaults(seeds=[0])
    args, rows = options.parse_args(), {}
    for name, seed in ((name, seed) for name in args.sets for seed in args.seeds):
        with TemporaryDirectory() as folder:
            work = Path(folder)
            yardstick(args.shared, "split").split(args.shared / "datasets" / name, work, seed)
            for path in work.glob("*.xml"):
                path.with_suffix(".json").write_text(json.dumps(list(map(as_json, etree.parse(path).getroot()))))
            for learner in LEARNERS:
                found = clusters(work, "xml", learner, seed)
                right, called, true = counts = pair_counts(found)
                row = rows[name, seed, learner] = {
                    "precision": right / called,
                    "recall": right / true,
                    "f1": f1(counts),
                }
                if learner == "gp":
                    row["same_from_json"] = found.equals(clusters(work, "json", learner, seed))
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis(["set", "seed", "learner"])
    publish(table, args.results / "nested_accuracy.csv")


if __name__ == "__main__":
    main()
