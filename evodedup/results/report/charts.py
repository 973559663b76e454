"""Draws charts as inline SVG. A chart is a list of marks (lines, dots, boxes) in data coordinates, and two axes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from markupsafe import Markup

from evodedup.results.report.page import render

WIDTH, HEIGHT = 520, 340
# In pixels:
MARGIN = 16
AXIS_ROOM = 44  # space below the plot for the x axis
LETTER_WIDTH = 7

TICKS = 6  # the approximate maximum number of ticks on an axis
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b52c7", "#808080", "#8c564b", "#a3a500")
DASHES = ("none", "7 3", "2 3")  # so that colour is not the only difference


@dataclass(frozen=True)
class Mark:
    """A shape in a chart: a line through the points (x, y), a dot on each, or a box with the first two as corners."""

    shape: Literal["line", "dots", "box"]
    x: Sequence[float]
    y: Sequence[float]
    name: str = ""
    """Marks of one name share an entry in the legend."""
    style: int = 0
    """An index into COLOURS and DASHES."""
    tip: str = ""
    """The tooltip. If it is empty, `name` is shown."""


@dataclass(frozen=True)
class Axis:
    title: str
    low: float
    high: float
    ticks: Mapping[float, str]
    logarithmic: bool = False

    def place(self, values: Iterable[float], start: float, end: float) -> list[float]:
        """The positions of `values` in pixels, if the axis is drawn from pixel `start` to pixel `end`."""
        scale = np.log if self.logarithmic else np.asarray
        ends = scale(np.array([self.low, self.high]))
        return np.interp(scale(np.array(list(values), float)), ends, [start, end]).round(1).tolist()


def linear(title: str, values: Iterable[float]) -> Axis:
    """An axis that covers all the values, with ticks at round numbers."""
    known = list(values) or [0, 1]
    low, high = min(known), max(known)
    rough_step = (high - low or abs(high) or 1) / TICKS
    power_of_ten = 10 ** math.floor(math.log10(rough_step))
    step = next(factor * power_of_ten for factor in (1, 2, 5, 10) if factor * power_of_ten >= rough_step)
    last = math.ceil(round(high / step, 6))
    first = min(math.floor(round(low / step, 6)), last - 1)
    ticks = [n * step for n in range(first, last + 1)]
    decimals = max(-math.floor(math.log10(step)), 0)
    return Axis(title, ticks[0], ticks[-1], {tick: f"{tick:,.{decimals}f}" for tick in ticks})


def logarithmic(title: str, values: Iterable[float]) -> Axis:
    """An axis with ticks at powers of ten, for values from 1 up."""
    powers = [math.log10(value) for value in values]
    first = math.floor(min(powers))
    ticks = [10**power for power in range(first, max(math.ceil(max(powers)), first + 1) + 1)]
    return Axis(title, ticks[0], ticks[-1], {tick: f"{tick:,}" for tick in ticks}, logarithmic=True)


def rows(names: Sequence[str]) -> Axis:
    """A vertical axis of names. The first is at the top, at 0; the next is at -1, and so on."""
    return Axis("", 0.5 - len(names), 0.5, {-place: name for place, name in enumerate(names)})


def chart(
    title: str, marks: Sequence[Mark], x: Axis, y: Axis, caption: str = "", height: int = HEIGHT, width: int = WIDTH
) -> Markup:
    left = MARGIN * (2 if y.title else 1) + LETTER_WIDTH * max(map(len, y.ticks.values()))
    layout = {"size": (width, height), "across": (left, width - 2 * MARGIN), "up": (height - AXIS_ROOM, MARGIN)}
    styles = {"colours": COLOURS, "dashes": DASHES}
    return render("chart.html", title=title, caption=caption, marks=marks, x=x, y=y, **layout, **styles)
