import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodedup.cleaning.clean import clean

EXAMPLES = {
    "1234.5": ["1234.50", "1,234.5", "1.234,5", "1234,5", "1\u202f234,50 €", "$1,234.50", "CHF 1’234.50", "+1234.5"],
    "1234567": ["1,234,567", "1.234.567", "12,34,567", "1 234 567"],
    "12": ["12", "12.0", "12.", "012", "£12", "12,- €", "US$ 12", "12 EUR", "12%", "１２", "1.2E1"],
    "-5": ["-5", "−5", "-$5", "$-5", "(5.00)", "($5)", "- 5"],
    "0.125": [".125", "0,125"],
    "0": ["0", "-0.0", "0.000"],
    "": ["", "abc", "12 kg", "1-2", "1.2.3", "1/2", "nan", "inf", "1e999", "$", ".", "--5"],
}


def cleaned(values):
    return clean(pa.array(values, pa.string()), "number").to_pylist()


@pytest.mark.parametrize(("raw", "expected"), [(raw, number) for number, raws in EXAMPLES.items() for raw in raws])
def test_spellings(raw, expected):
    assert cleaned([raw]) == [expected]


def test_the_column_settles_what_one_value_cannot():
    assert cleaned(["1,234", "1.234", "2.5"]) == ["1234", "1.234", "2.5"]
    assert cleaned(["1,234", "1.234", "2,5"]) == ["1.234", "1234", "2.5"]
    assert cleaned(["1,234", "1.234"]) == ["1234", "1.234"]


def test_a_value_that_fits_one_convention_keeps_it_and_votes_once():
    assert cleaned(["1.234", "2,5", "3,5", "4.5", "4.5", "4.5"]) == ["1234", "2.5", "3.5", "4.5", "4.5", "4.5"]


@given(
    st.lists(st.integers(-(10**12), 10**12), max_size=12),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ","), ("", ".")]),
    st.sampled_from(["{}", "${}", "{} €"]),
)
def test_prices_are_read_back(cents, marks, currency):
    convention = str.maketrans(dict(zip(",.", marks, strict=True)))
    values = [currency.format(f"{amount / 100:,.2f}".translate(convention)) for amount in cents]
    assert pa.array(cleaned(values), pa.string()).cast(pa.float64()).to_pylist() == [amount / 100 for amount in cents]
