import datetime
import itertools

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodedup.cleaning.kinds import infer_kind

NAMES = ["".join(parts) for parts in itertools.product(["Ma", "Jo", "Lé", "Su", "Ti"], ["ra", "n", "lia", "mo", "x"])]
DATES = [datetime.date(1950, 1, 1) + datetime.timedelta(days=397 * step) for step in range(40)]
WHOLE = [7 + 311 * step for step in range(40)]
PHONES = [(200 + 17 * step, 1000 + 131 * step) for step in range(40)]
COLUMNS = [
    ("name", NAMES * 20),
    ("name", [f"{first} {last}" for first, last in itertools.pairwise(NAMES)]),
    ("name", ["李明", "王小明", "张伟"]),
    ("name", ["Null", "NA"]),
    ("text", [f"{number} {name} St" for number, name in zip(WHOLE, NAMES, strict=False)]),
    ("text", [f"{name} was seen on {date}" for date, name in zip(DATES, NAMES, strict=False)]),
    ("text", [f"北京市朝阳区建国路{number}号" for number in range(40)]),
    ("category", ["female", "male", "Male"] * 20 + ["mael"]),
    ("code", [f"{name}@example.org" for name in NAMES]),
    ("code", ["SW1A 1AA", "sn7 6eh", "M1 1AE"]),
    ("code", ["KX-TS108W", "elplp12", "121066"]),
    ("code", ["1999", "2000", "2001"] * 20),
    ("code", [f"INV-{date:%Y%m%d}" for date in DATES]),
    ("code", [str(10_000_019 + 2_222_221 * step) for step in range(40)]),
    *(("code", [form.format(number) for number in WHOLE]) for form in ("{}", "{}.0", "{},0", "{:,}", "{:05}")),
    *(
        ("code", [form.format(*phone) for phone in PHONES])
        for form in ("{}{}", "{}.{}", "{}-{}", "(404) {}-{}", "404.{}.{}", "+1 404 {} {}")
    ),
    *(("number", [form.format(n, n % 100) for n in WHOLE]) for form in ("{}.{:02}", "{},{:02}", "${:,}.{:02}", "{} €")),
    *(
        ("date", [date.strftime(form) for date in DATES])
        for form in ("%Y-%m-%d", "%Y%m%d", "%Y%m%d.0", "%d.%m.%Y", "%m/%d/%y", "%d%m%Y", "%B %d, %Y", "%Y-%m-%d %H:%M")
    ),
    ("date", ["01/02/1985", "03/04/1985"]),
]


def kind_of(values):
    return infer_kind(pa.array(values, pa.string()))


@pytest.mark.parametrize(("kind", "values"), COLUMNS, ids=[values[0] for _, values in COLUMNS])
def test_kinds_whatever_the_case_and_the_gaps(kind, values):
    assert kind_of(values) == kind
    assert kind_of([value.upper() for value in values] + ["", "n/a", "NULL", "NA", "1900-01-01"] * 50) == kind


@pytest.mark.parametrize("values", [[], [""], ["n/a", " ", "?", "1900-01-01", "12/31/9999"]])
def test_a_column_of_gaps_has_no_kind(values):
    assert kind_of(values) is None


@given(st.lists(st.sampled_from([values[1] for _, values in COLUMNS]) | st.text(max_size=5), max_size=10))
def test_order_changes_nothing(values):
    assert kind_of(values) == kind_of(sorted(values))
