"""Formats a comparison of learners as terminal text or as an HTML page."""

from collections.abc import Mapping
from functools import partial
from textwrap import fill

import pandas as pd

from evodedup.io.terminal import escape
from evodedup.matching.model_file import ModelFile
from evodedup.results.report.charts import Mark, chart, linear, logarithmic, rows
from evodedup.results.report.page import render

LINE = 100  # characters
KEY = (
    "Figures are for the pairs in the clusters of held-out entities. Seconds (of processor time, for one fit), size "
    "(leaves and operators) and cost (estimated microseconds of evidence for a pair) are medians of the runs."
)


def text(method: str, ranking: pd.DataFrame) -> str:
    """Formats the description of the experiment (`method`), the ranking and the conclusion as terminal text."""
    cells = _cells(ranking)
    name_width, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    lines = ["  ".join([name.ljust(name_width), *map(str.rjust, rest, widths)]).rstrip() for name, *rest in cells]
    wrapped = partial(fill, width=LINE, break_on_hyphens=False)
    return "\n\n".join([wrapped(escape(method)), "\n".join(lines), wrapped(_conclusion(ranking)), wrapped(KEY)])


def html(method: str, tables: Mapping[str, pd.DataFrame], models: Mapping[str, ModelFile]) -> str:
    """A page with the ranking, the charts and each learner's formula."""
    ranking = tables["ranking"]
    styles = {name: place for place, name in enumerate(ranking["learner"])}
    charts = [_intervals(ranking), _sizes(ranking), _precision_recall(tables["precision_recall"], styles)]
    if len(tables["convergence"]):
        charts.append(_convergence(tables["convergence"], styles))
    return render(
        "compare.html",
        title="Learners compared",
        method=method,
        conclusion=_conclusion(ranking),
        ranking=_cells(ranking),
        key=KEY,
        charts=charts,
        gaps=_gaps(tables["differences"], list(styles)),
        formulas={name: "\n".join(model.formula) for name, model in models.items()},
    )


def _cells(ranking: pd.DataFrame) -> list[list[str]]:
    """The ranking as rows of text, under a header."""
    measures = list(ranking.filter(["fitness", "precision", "recall", "f1"]))
    header = ["learner", *measures[:-1], "F1", "95% interval", "seconds", "size", "cost", "against the first"]
    return [header] + [
        [
            row["learner"],
            *(f"{row[measure]:.3f}" for measure in measures),
            f"{row['f1_low']:.3f} to {row['f1_high']:.3f}",
            f"{row['seconds']:.2f}",
            f"{row['size']:,.0f}",
            f"{row['cost']:.1f}",
            "" if place == 0 else "within noise" if row["within_noise"] else "worse",
        ]
        for place, row in enumerate(ranking.to_dict("records"))
    ]


def _conclusion(ranking: pd.DataFrame) -> str:
    first, *tied = ranking.loc[ranking["within_noise"], "learner"]
    if len(ranking) == 1:
        return f"Only {first} was run."
    if not tied:
        return f"{first} has the highest F1, and leads every other learner by more than noise."
    return f"{first} ranks first, but these labels cannot tell it from {', '.join(tied)}."


def _gaps(differences: pd.DataFrame, order: list[str]) -> list[list[str]]:
    """Builds a table of the F1 difference between every two learners. Insignificant differences are in brackets."""
    shown = {
        (row["learner"], row["other"]): ("({:.3f})" if row["within_noise"] else "{:.3f}").format(row["difference"])
        for row in differences[differences["measure"] == "f1"].to_dict("records")
    }
    return [["", *order[1:]]] + [[name, *(shown.get((name, other), "") for other in order[1:])] for name in order[:-1]]


def _intervals(ranking: pd.DataFrame) -> str:
    marks = []
    for place, row in enumerate(ranking.to_dict("records")):
        marks.append(Mark("box", [row["f1_low"], row["f1_high"]], [-place - 0.05, -place + 0.05], style=place))
        marks.append(Mark("dots", [row["f1"]], [-place], style=place))
    caption = "Two intervals can overlap although the learners differ, since the same hard entities widen both."
    x = linear("F1", [*ranking["f1_low"], *ranking["f1_high"]])
    return chart("F1 with its 95% interval", marks, x, rows(list(ranking["learner"])), caption)


def _sizes(ranking: pd.DataFrame) -> str:
    sizes = ranking["size"].clip(lower=1)
    points = enumerate(zip(ranking["learner"], sizes, ranking["f1"], strict=True))
    marks = [Mark("dots", [size], [f1], name, place) for place, (name, size, f1) in points]
    axes = logarithmic("leaves and operators", sizes), linear("F1", ranking["f1"])
    return chart("F1 against formula size", marks, *axes, "Higher is more accurate; further left is easier to read.")


def _precision_recall(curves: pd.DataFrame, styles: Mapping[str, int]) -> str:
    caption = "Held-out labelled candidates as the threshold falls, before clustering. Recall is of those candidates."
    axes = linear("recall", [0, 1]), linear("precision", [*curves["precision"], 1])
    return chart("Precision against recall", _lines(curves, "recall", "precision", styles), *axes, caption)


def _convergence(curves: pd.DataFrame, styles: Mapping[str, int]) -> str:
    caption = "On the training pairs, as the mean of all runs. Learners that do not search have no curve."
    measure, title = ("f1", "training F1") if "f1" in curves else ("fitness", "training fitness")
    axes = linear("evaluations", [0, *curves["evaluations"]]), linear(title, curves[measure])
    return chart("Convergence", _lines(curves, "evaluations", measure, styles), *axes, caption)


def _lines(curves: pd.DataFrame, x: str, y: str, styles: Mapping[str, int]) -> list[Mark]:
    """Returns a chart line for each learner in `curves`. `x` and `y` name the DataFrame columns to plot."""
    own = {name: curves[curves["learner"] == name] for name in styles}
    return [Mark("line", list(own[name][x]), list(own[name][y]), name, styles[name]) for name in own if len(own[name])]
