"""The report of a run, as one HTML page. It shows a fixed number of examples, so it does not grow with the data."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import PurePath

import numpy as np

from evodedup.blocking.plan import searched
from evodedup.io.atomic import StrPath
from evodedup.io.terminal import escape
from evodedup.io.write import opened
from evodedup.matching.graph import FLOOR
from evodedup.matching.model_file import ModelFile, length
from evodedup.matching.quality import precision_recall_curve
from evodedup.records.labels import Labels
from evodedup.records.pairs import Pairs, union, within_groups
from evodedup.rerun import lasting_ids
from evodedup.results.display import Table, as_table, clipped, shown
from evodedup.results.explanation import Explanation, explain_all
from evodedup.results.report.charts import AXIS_ROOM, MARGIN, TICKS, WIDTH, Axis, Mark, chart, linear, logarithmic, rows
from evodedup.results.report.page import render
from evodedup.results.report.summary import description, front, tally
from evodedup.results.run import Run

# Limits on what is shown:
CLUSTERS = 6  # clusters per list
MEMBERS = 8  # records per cluster
PAIRS = 3  # explained pairs per cluster
MISTAKES = 8  # false matches shown, and also missed matches shown
CELL = 80  # characters per value
LABEL = 76  # characters per term label
TERMS = 14  # terms per waterfall chart

MOST_SCORED = 50_000  # at most this many mistaken pairs are scored to find the worst
BINS = 19  # bins in the histogram of probabilities
BAR_HEIGHT = 22  # pixels
SIZES = (1, 2, 3, 4, 5, 6, 11, 21, 101)  # the lowest cluster size of each bar
FOR, AGAINST, NEUTRAL = 0, 1, 7  # indices into the colours of charts


@dataclass(frozen=True)
class Case:
    """An example in the report: a table of records, and waterfall charts for some of their pairs."""

    title: str
    table: Table
    charts: list[str]


def write_report(
    run: Run, path: StrPath, labels: Labels | None = None, figures: Mapping[str, float] | None = None
) -> None:
    figures = figures or {}
    charts, lists = overview(run), {}
    if labels:
        charts.append(_precision_recall(run, labels, figures))
        lists = _mistakes(run, labels)
    shared = np.flatnonzero(run.sizes > 1)
    for title, rank in (("Least certain clusters", run.lowest_confidence), ("Largest clusters", -run.sizes)):
        lists[title] = [_cluster(run, n) for n in shared[np.argsort(rank[shared], kind="stable")[:CLUSTERS]]]
    if run.changes is not None:
        figures = lasting_ids.counted(run.changes)
    page = render(
        "run.html",
        title="Duplicates in " + ", ".join(escape(PurePath(source.name).name) for source in run.sources),
        tally=tally(run.clusters),
        figures=[
            [name.replace("bcubed", "B³").replace("_", " ").replace("f1", "F1") for name in figures],
            [f"{value:,}" for value in figures.values()],
        ],
        formula=description(run.stored.model_copy(update={"threshold": run.threshold})),
        charts=charts + _alternatives(run.stored),
        lists=lists,
    )
    with opened(path) as file:
        file.write(page.encode(errors="replace"))


def overview(run: Run) -> list[str]:
    return [_probabilities(run), _sizes(run.sizes[run.sizes > 0])]


def _counts(title: str, counts: np.ndarray) -> Axis:
    """A logarithmic axis for counts. Bars rise from a little below 1, so that a count of 1 shows."""
    axis = logarithmic(title, [1, counts.max(initial=1)])
    return Axis(title, 0.5, axis.high, axis.ticks, logarithmic=True)


def _probabilities(run: Run) -> str:
    notable = run.probability[run.probability > FLOOR]
    edges = np.union1d(np.linspace(FLOOR, 1, BINS + 1).round(6), [run.threshold])
    counts = np.histogram(notable, edges)[0]
    marks = [
        Mark("box", [low, high], [0.5, count], *(("match", FOR) if low >= run.threshold else ("no match", AGAINST)))
        for low, high, count in zip(edges, edges[1:], counts, strict=False)
        if count
    ]
    unlikely = len(run.probability) - len(notable)
    caption = f"Of {len(run.probability):,} pairs, the {unlikely:,} below {FLOOR} are not shown."
    axes = linear("probability", [0, 1]), _counts("pairs", counts)
    return chart("Probabilities of the scored pairs", marks, *axes, caption)


def _alternatives(stored: ModelFile) -> list[str]:
    """Charts the F1 and size of the models that `--prefer` chooses among. Returns [] if none has a held-out F1."""
    marks = []
    for style, model in enumerate(front(stored)):
        if held_out := model.training.held_out:
            name = f"{', '.join(model.training.prefer)}: {model.training.speed or 1:.1f}x"
            marks.append(Mark("dots", [length(model)[0]], [held_out.f1], name, style))
    if not marks:
        return []
    x = linear("pieces of evidence", [0, TICKS, *(mark.x[0] for mark in marks)])
    y = linear("held-out F1", [1, min(mark.y[0] for mark in marks) - 0.01])
    caption = f"The legend gives each model's estimated speed. This run used: {', '.join(stored.training.prefer)}."
    return [chart("The models of this training", marks, x, y, caption)]


def _sizes(sizes: np.ndarray) -> str:
    counts = np.histogram(sizes, [*SIZES, np.inf])[0]
    names = [f"{first}" if stop == first + 1 else f"{first}–{stop - 1}" for first, stop in pairwise(SIZES)]
    names.append(f"{SIZES[-1]}+")
    marks = [Mark("box", [n - 0.4, n + 0.4], [0.5, count]) for n, count in enumerate(counts) if count]
    x = Axis("records in the cluster", -0.5, len(names) - 0.5, dict(enumerate(names)))
    return chart("Cluster sizes", marks, x, _counts("clusters", counts), f"The largest has {sizes.max(initial=0):,}.")


def _precision_recall(run: Run, labels: Labels, figures: Mapping[str, float]) -> str:
    known = labels.known(run.context.candidates)
    known = known[searched(known, run.records.source, run.stored.within)]
    curve = precision_recall_curve(run.matcher.probabilities(known), labels.is_match(known))
    # The curve covers only candidate pairs, so multiply its recall by the recall of blocking.
    recall = curve.recall * (figures["blocking_recall"] if labels.pairs is None else 1)
    marks = [
        Mark("line", [0, *recall] if len(recall) else [], [*curve.precision[:1], *curve.precision], "pairs"),
        Mark("dots", [figures["recall"]], [figures["precision"]], "the clusters", AGAINST),
    ]
    axes = linear("recall", [0, 1]), linear("precision", [*curve.precision, figures["precision"], 0.9, 1])
    return chart("Precision against recall", marks, *axes, "The line shows each threshold, before clustering.")


def _mistakes(run: Run, labels: Labels) -> dict[str, list[Case]]:
    """The likeliest pairs that were wrongly joined, and the least likely true pairs that were missed."""
    clusters = run.clusters
    # Sort each cluster by entity, so that pairing adjacent records finds a wrong pair in any cluster that has one.
    members = np.lexsort((labels.entity, clusters))
    members = members[labels.entity[members] >= 0]
    wrong = labels.known(union([within_groups(members, clusters[members], MEMBERS)]))
    wrong = wrong[(clusters[wrong.left] == clusters[wrong.right]) & ~labels.is_match(wrong)]
    matches = labels.matches()
    missed = matches[clusters[matches.left] != clusters[matches.right]]

    def worst(pairs: Pairs, sign: int) -> list[Case]:
        pairs = pairs[searched(pairs, run.records.source, run.stored.within)][:MOST_SCORED]
        pairs = pairs[np.argsort(sign * run.matcher.probabilities(pairs), kind="stable")[:MISTAKES]]
        return [Case(_title(e), as_table(e.ids, e.records, CELL), [_waterfall(e)]) for e in explain_all(run, pairs)]

    return {"Worst wrong matches": worst(wrong, -1), "Worst missed matches": worst(missed, 1)}


def _cluster(run: Run, cluster: int) -> Case:
    """Builds a report example from a cluster's least certain records and the weakest pairs among them."""
    everyone = np.flatnonzero(run.clusters == cluster)
    members = everyone[np.argsort(run.confidence[everyone], kind="stable")[:MEMBERS]]
    pairs = union([within_groups(members, np.zeros(len(members)), MEMBERS)])
    weakest = pairs[np.argsort(run.matcher.probabilities(pairs), kind="stable")[:PAIRS]]
    lowest = run.confidence[members[0]]
    title = f"Cluster {run.cluster_ids[cluster]}: {len(everyone):,} records, lowest confidence {lowest:.2f}"
    if len(everyone) > MEMBERS:
        title += f" (the {MEMBERS} least certain are shown)"
    return Case(title, as_table(*shown(run, members), CELL), list(map(_waterfall, explain_all(run, weakest))))


def _title(pair: Explanation) -> str:
    return f"{' and '.join(clipped(name, CELL) for name in pair.ids)}: probability {pair.probability:.3f}"


def _waterfall(pair: Explanation) -> str:
    """A waterfall chart of a pair's log-odds. Terms of 0 are left out, and the smallest are combined into one bar."""
    heaviest = sorted(pair.terms, key=lambda term: -abs(term.contribution))[:TERMS]
    steps = [(t.words, t.contribution) for t in pair.terms if t in heaviest and round(t.contribution, 2)]
    if round(rest := pair.log_odds - sum(points for _, points in steps), 1):
        steps.append(("the other terms", rest))
    levels = [0, *accumulate(points for _, points in steps)]
    bars = [(words, points, levels[n], FOR if points > 0 else AGAINST) for n, (words, points) in enumerate(steps)]
    bars.append(("total", pair.log_odds, 0, NEUTRAL))
    marks = []
    for n, (words, points, start, style) in enumerate(bars):
        tip = f"{points:+.2f} {clipped(words, 4 * CELL)}"
        marks.append(Mark("box", [start, start + points], [-n - 0.35, -n + 0.35], style=style, tip=tip))
    boundary = float(np.log(pair.threshold / (1 - pair.threshold)))
    marks.append(Mark("line", [boundary, boundary], [0.5, 0.5 - len(bars)], style=NEUTRAL, tip="threshold"))
    axes = linear("log-odds", [*levels, boundary]), rows([clipped(words, LABEL) for words, *_ in bars])
    return chart(_title(pair), marks, *axes, pair.reason, BAR_HEIGHT * len(bars) + AXIS_ROOM + MARGIN, 2 * WIDTH)
