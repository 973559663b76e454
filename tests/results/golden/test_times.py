import datetime as dt

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodedup.errors import InputError
from evodedup.results.golden.times import in_order_of_time


def read(*cells, order=None):
    return in_order_of_time(pa.array(cells, pa.string()), "seen", order)


@pytest.mark.parametrize(
    ("cell", "utc"),
    [
        ("2021-03-25", "00:00"),
        ("2021-03-25 9:05", "09:05"),
        ("3/25/2021 2:30 PM", "14:30"),
        ("3/25/2021, 12:10:07\u202fa.m.", "00:10:07"),
        ("Mar 25, 2021 at 12:10pm", "12:10"),
        ("25 March 2021 9 PM", "21:00"),
        ("25.03.2021 14.30 Uhr", "14:30"),
        ("25/03/2021 14h30", "14:30"),
        ("2021-03-25T09:05:00.25Z", "09:05:00.25"),
        ("2021-03-25T09:05:00+05:30[Asia/Kolkata]", "03:35"),
        ("2021-03-26 01:00:00+02", "23:00"),
        ("Thu, 25 Mar 2021 09:05:00 -0500", "14:05"),
        ("Thu Mar 25 09:05:00 PDT 2021", "16:05"),
        ("Thu Mar 25 2021 09:05:00 GMT+0100 (Central European Time)", "08:05"),
        ("20210325T090500Z", "09:05"),
        ("20210325090500", "09:05"),
    ],
)
def test_spellings(cell, utc):
    assert read(cell, "1970-01-01")[0] == dt.datetime.fromisoformat(f"2021-03-25 {utc}+00:00").timestamp()


MOMENTS = st.datetimes(dt.datetime(1950, 1, 1), dt.datetime(2039, 1, 1)).map(lambda t: t.replace(microsecond=0))
ZONES = st.integers(-24, 28).map(lambda halves: dt.timezone(dt.timedelta(minutes=30 * halves)))
FORMS = st.sampled_from(["%Y-%m-%dT%H:%M:%S%z", "%d/%m/%Y %I:%M:%S %p %z", "%a, %d %b %Y %H:%M:%S %z"])


@given(st.lists(st.tuples(MOMENTS, ZONES, FORMS), min_size=1, max_size=4))
def test_what_python_writes_is_read_back(drawn):
    moments = [(moment.replace(tzinfo=zone), form) for moment, zone, form in drawn]
    found = read(*(moment.strftime(form) for moment, form in moments), order="dmy")
    assert found.tolist() == [moment.timestamp() for moment, _ in moments]


@pytest.mark.parametrize(
    "rising",
    [("9:05", "11:00 am", "14:30"), ("9", "10", "1,000.5"), ("2021-03-25 9:05 IST", "2021-03-25 14:30 IST")],
)
def test_times_alone_numbers_and_one_unknown_zone(rising):
    found = read(*rising, "", "n/a")
    assert (np.diff(found[:-2]) > 0).all()
    assert np.isnan(found[-2:]).all()


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (("2021-03-25 9:05 IST", "2021-03-25 9:05 CET"), "'IST' is not a known one"),
        (("01/02/2021 9:05", "02/01/2021 9:05"), "the day or the month first"),
    ],
)
def test_an_order_that_cannot_be_told_is_refused(cells, message):
    with pytest.raises(InputError, match=message):
        read(*cells)
