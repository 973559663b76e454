"""The largest real set, with labels and without, beside Splink configured for it. Writes geonames.csv.

Splink needs an environment of its own, with the versions in the yardstick's peers/requirements.txt.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import common
import pandas as pd
from speed import evodedup, timed

# The yardstick's runner trains it and picks its threshold, as for the other sets.
SPLINK = """
import sys
sys.path.insert(0, sys.argv.pop(1))
import run_splink as peer
from splink import block_on, comparison_library as cl

peer.CONFIGS["geonames"] = lambda: peer.Config(
    derived={"flat": "squeeze(strip_accents(name))", "region": "country || ' ' || admin1"},
    texts={"name": "strip_accents(name)"},
    comparisons=[
        peer.with_tf(cl.JaroWinklerAtThresholds("flat", [0.95, 0.9, 0.85, 0.8, 0.7])),
        peer.words("name", 0.7, 0.4, 0.1),
        peer.levels("place", "country_l is null or country_r is null", "region_l = region_r", "country_l = country_r"),
    ],
    blocking=[
        block_on("country", "flat"), block_on("region", "left(flat, 2)"), block_on("region", "right(flat, 3)")
    ],
    em_blocking=[],
)
peer.common.main(peer.run, None)
"""


def main() -> None:
    options = common.parser(__doc__)
    options.add_argument("--splink-python", required=True, help="the Python of Splink's environment")
    args = options.parse_args()
    yardstick, rows = args.shared / "yardstick", {}
    with TemporaryDirectory() as folder:
        work = Path(folder)
        timed(sys.executable, yardstick / "split.py", args.shared / "datasets" / "geonames", work)
        model, out, truth = work / "model.json", work / "clusters.csv", work / "truth.csv"
        sample, new = (sorted(work.glob(f"{part}_*.csv")) for part in ("sample", "new"))
        runs = {
            "with labels": lambda: [
                evodedup("train", *sample, "--entity", "entity", "-o", model),
                evodedup("apply", model, *new, "-o", out),
            ],
            "without labels": lambda: [evodedup("dedupe", *new, "--model", model, "-o", out)],
            "Splink": lambda: [timed(args.splink_python, "-c", SPLINK, yardstick / "peers", "geonames", work, out)],
        }
        for name, run in runs.items():
            steps = run()
            rows[name] = {"s": sum(step.seconds for step in steps), "GB": max(step.gigabytes for step in steps)}
            scored = json.loads(timed(sys.executable, yardstick / "score.py", truth, out).output)
            rows[name] |= {key: scored[key] for key in ("precision", "recall", "f1")}
            if name != "Splink":
                figures = json.loads(evodedup("evaluate", model, *new, "--labels", truth, "--json").output)
                rows[name]["blocking recall"] = figures["blocking_recall"]
    common.publish(pd.DataFrame(rows).T.rename_axis("run"), args.results / "geonames.csv")


if __name__ == "__main__":
    main()
