import datetime

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodedup.cleaning.dates import clean_dates, date_order, order_matters
from evodedup.errors import InputError

EXAMPLES = {
    "19850307": [
        *("1985-03-07", " 1985/3/7 ", "1985.03.07", "19850307", "19850307.0", "1985年3月7日", "１９８５-０３-０７"),
        *("1985-03-07T23:59:59.5+01:00", "1985-03-07 00:00:00", "1985/03/07 9:30 PM", "19850307T101500Z"),
        *("7 March 1985", "07-MAR-85", "07mar1985", "March 7th, 1985", "Thursday, Mar. 7, 1985", "1985-Mar-07"),
        *("Thu Mar  7 10:15:00 UTC 1985", "7. März 1985", "7 de marzo de 1985", "198503-07"),
        *("85-03-07", "31113", "31113.0"),
    ],
    "20051225": ["25/12/2005", "12/25/2005", "25.12.05", "25. 12. 2005", "12/25/2005 1:05 pm", "25122005"],
    "19850300": ["March 1985", "1985-03", "3/1985"],
    "19850000": ["1985", "1985.0"],
    "19850505": ["5/5/1985"],
    "19720015": ["19720015", "1972-00-15"],
    "18561301": ["1856-13-01"],
    "1960310": ["196-03-10"],
    "19700101": ["1970-01-01"],
    "": ["soon", "10:30", "1/1/1900", "1 Jan 1900", "9999-12-31", "12/30/1899", "00/00/0000"],
}


def cleaned(values, order=None):
    return clean_dates(pa.array(values, pa.string()), "people.csv, column dob", order).to_pylist()


@pytest.mark.parametrize(("raw", "expected"), [(raw, date) for date, raws in EXAMPLES.items() for raw in raws])
def test_spellings(raw, expected):
    assert cleaned([raw]) == [expected]


def test_the_column_settles_the_order_before_the_configuration():
    assert cleaned(["01/02/1985", "25/12/1985"], "mdy") == ["19850201", "19851225"]
    assert cleaned(["01/02/1985", "12/25/1985"], "dmy") == ["19850102", "19851225"]
    assert cleaned(["01.02.1985", "25/12/1985"]) == ["19850201", "19851225"]
    assert cleaned(["01/02/1985"], "dmy") == ["19850201"]
    assert cleaned(["01/02/1985"], "mdy") == ["19850102"]


def test_each_separator_may_have_its_own_order():
    assert cleaned(["01.02.1985", "25.12.1985", "01/02/1985", "12/25/1985"])[::2] == ["19850201", "19850102"]


def test_a_typing_error_is_outvoted_and_keeps_its_digits():
    values = ["01/13/1856", "01/02/1985", *(f"{day}/12/1985" for day in range(13, 30))]
    assert cleaned(values)[:2] == ["18561301", "19850201"]


def test_a_stray_among_fifty_iso_dates_is_left_unread():
    iso = [f"{1900 + n}-03-04" for n in range(50)]
    assert cleaned(["01/02/1985", "3 May 1985", *iso])[:3] == ["01021985", "19850503", "19000304"]
    with pytest.raises(InputError, match="date_order"):
        cleaned(["01/02/1985", *iso[1:]])


def test_a_compact_date_has_its_year_last_only_if_most_do():
    assert cleaned(["20011902", "19850307", "19860307"])[0] == "20011902"
    assert cleaned(["20011902", "07031985"]) == ["19020120", "19850307"]


@pytest.mark.parametrize("others", [[], ["1985-12-25", "03/04/1985"], ["25/12/1985", "12/25/1985"]])
def test_an_order_that_cannot_be_told_is_not_guessed(others):
    with pytest.raises(InputError, match=r"people.csv, column dob: .*'01/02/1985'.*date_order = \"dmy\""):
        cleaned([*others, "01/02/1985"])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["25/12/1985", "01/02/1985"], "dmy"),
        (["12/25/85 10:00", "n/a"], "mdy"),
        (["25/12/1985"] * 20 + ["12/25/1985"], None),
        (["01/02/1985", "1985-12-25", "25 Dec 1985"], None),
        ([], None),
    ],
)
def test_date_order(values, expected):
    assert date_order(pa.array(values, pa.string())) == expected


@given(
    st.lists(st.tuples(st.dates(datetime.date(1901, 1, 1), datetime.date(2099, 1, 1)), st.integers(0, 5)), max_size=12),
    st.sampled_from([("dmy", "%d/%m/%Y"), ("dmy", "%d.%m.%Y %H:%M"), ("mdy", "%m-%d-%Y")]),
)
def test_mixed_spellings_are_read_back_and_stay_put(dates, local):
    order, spelling = local
    spellings = [spelling, "%Y-%m-%d", "%Y%m%d", "%d %b %Y", "%A, %B %d, %Y", "%Y-%m-%dT%H:%M:%SZ"]
    expected = [date.strftime("%Y%m%d") for date, _ in dates]
    assert cleaned([date.strftime(spellings[choice]) for date, choice in dates], order) == expected
    assert cleaned(expected) == expected


def test_a_column_shows_whether_short_dates_start_with_the_year():
    assert cleaned(["85-03-07", "05-03-07", "25/12/01"]) == ["19850307", "20050307", "20251201"]
    assert date_order(pa.array(["85-03-07", "05-03-07"])) == "ymd"
    assert cleaned(["05-03-07"], "ymd") == ["20050307"]
    assert cleaned(["25-03-67"], "ymd") == ["19670325"]
    recent = [f"{day}-03-07" for day in range(10, 30)]
    assert cleaned([*recent, "85-03-07"])[:2] == ["20070310", "20070311"]  # one typing error


@pytest.mark.parametrize(
    ("columns", "matters"),
    [
        ([["01/02/1985", "1/2/1985", "02/01/1985"]], False),
        ([["01/02/1985", "1970-11-23", "1985-03-03"]], False),
        ([["01/02/1985", "1985-02-01"]], True),
        ([["01/02/1985", "2 Jan 1985"]], True),
        ([["01/02/1985", "1986-01-02"]], True),  # a slip apart, if the month is first
        ([["01/02/1985"], ["01/02/1985"]], False),
        ([["01/02/1985"], ["02/01/1985"]], True),
    ],
)
def test_the_order_matters_only_where_a_date_may_be_another_in_a_different_spelling(columns, matters):
    assert order_matters([pa.array(cells) for cells in columns]) == matters
