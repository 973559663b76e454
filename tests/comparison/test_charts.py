from xml.etree import ElementTree

from hypothesis import given
from hypothesis import strategies as st

from evodedup.results.report.charts import Mark, chart, linear, logarithmic, rows


@given(st.lists(st.integers(-(10**6), 10**6), min_size=1), st.sampled_from([1e-4, 1, 1e3]))
def test_an_axis_holds_its_values_with_a_few_distinct_ticks(numbers, unit):
    values = [number * unit for number in numbers]
    axis = linear("x", values)
    slack = (axis.high - axis.low) * 1e-5
    assert axis.low - slack <= min(values) <= max(values) <= axis.high + slack
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 8


def test_places():
    assert logarithmic("x", [2, 70]).place([1, 10, 100], 0, 200) == [0, 100, 200]
    assert linear("y", [0, 1]).place([0, 0.25], 200, 0) == [200, 150]


def test_text_stays_text():
    name = '</svg><b a="&'
    marks = [Mark(shape, [0, 1], [0, 0.2], name) for shape in ("line", "dots", "box")]
    figure = ElementTree.fromstring(chart(name, marks, linear(name, [0, 1]), rows([name]), name))
    assert figure.find(".//b") is None
    assert [title.text for title in figure.iter("title")] == [name] * 3
