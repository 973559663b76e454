import random
import re
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from typing import get_args

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evodedup.cleaning.clean import CODE_PLACEHOLDERS, PLACEHOLDERS, clean
from evodedup.cleaning.fold import fold
from evodedup.cleaning.signs import GROUPED
from evodedup.knowledge.meanings import Kind

KINDS = get_args(Kind)
PIECES = [*"abnNAZ0019 \t\n\0-/.,'`&(_éÖßŁİΣςЙ李김Ａ５’–€\u00a0\u0301\u200b", "Unknown", "null", "000", ".0", "कि"]
SIGN_PIECES = [*"abc10 -+/.,'()_<>=#$@%", "111", "ab", "and", "(-)", "(+)", ".0", "usd", " -", "- "]
LETTER, OTHER = "[a-zPS0-9\x80-\U0010ffff]", "[^a-zPS0-9\x80-\U0010ffff]"
cells = st.lists(st.sampled_from(PIECES), max_size=7).map("".join)
columns = st.lists(
    cells | st.sampled_from(["1,234", "1,5", "2.5", "25/12/1985", "1/2/1985", "2020-01-05"]), max_size=12
)


def cleaned(values, kind):
    return clean(pa.array(values, pa.string()), kind, "a column", "dmy").to_pylist()


def with_minus_signs(value, kind):
    """The value with P in place of a hyphen that starts a negative number, and S of one that ends a word, as in Rh-."""
    value = re.sub(r"(^\s*-?\s*|\s)\.(\d)", r"\g<1>0.\2", value.replace("_", " "))
    value = re.sub(r"^(\s*-\s*[a-z]{2})\.(?=\d)", r"\1 ", value)
    number = r"\d" if kind == "code" else r"\d{1,3}\b"

    def role(hyphen):
        before, after = value[: hyphen.start()], value[hyphen.end() :]
        if not before.strip() and re.fullmatch(r"\s*(€\s*)?\d[\d,.' ]*((?<![,.'])€)?\s*", after):
            return "P"
        if re.search(r"(^|[\s(])\Z", before) and re.match(number, after, re.ASCII):
            return "P"
        if not after.strip():
            return "S" if re.search(r"(\b[a-z]{1,3}|\d)\Z", before, re.ASCII) else "-"
        ends_word = re.match(r"[\s,/]", after) and re.search(r"(\b[a-z]{1,2}|[a-z]\d+)\Z", before, re.ASCII)
        return "S " if ends_word else "-"

    return re.sub(r"P\s+", "P", re.sub("-", role, value))


def reference_code(value):
    value = re.sub(r"^(\s*-?\d+(?:,\d{3})*)\.00?\s*$|^(\s*-?\d+(?:\.\d{3})*),00?\s*$", r"\1\2", value)
    if re.fullmatch(GROUPED, value, re.ASCII):
        return re.sub(OTHER, "", value)
    value = re.sub(r"(?<=\d)([,' ](?=\d{3}\b)| +(?=\d+[a-z]))", "", with_minus_signs(value, "code"), flags=re.ASCII)
    _, *pieces = re.split(f"({LETTER}+)", value)
    runs, gaps = pieces[::2], pieces[1::2]
    code = "".join(runs[:1])
    for before, gap, after in zip(runs, gaps, runs[1:], strict=False):
        if before.endswith("S") or re.match(r"P|[a-z]{1,3}S", after):
            code += " "
        elif not re.fullmatch("[0-9]{2}", before[-1] + after[0]):
            pass
        elif gap in (".", ","):
            code += "."
        elif not (re.search(r"\d{3}$", code) and re.match(r"\d{3}", after)):
            code += "/" if gap == "/" else "-"
        code += after
    code = re.sub(r"^(-?\d+)\.00?$", r"\1", re.sub("[PS]", "-", code))
    return re.sub(OTHER, "", code) if re.fullmatch(GROUPED, code, re.ASCII) else code


def reference_words(value):
    found = re.findall(f"{LETTER}+(?:[-/.]{LETTER}+)*", with_minus_signs(re.sub("['`]", "", value), "text"))
    return re.sub(r"[PS]|(?<!\d)[/.]|[/.](?!\d)", "-", " ".join(found), flags=re.ASCII)


def reference(value, kind):
    """The documented rules, one string at a time, for the characters of PIECES."""
    value = unicodedata.normalize("NFKD", re.sub("[’\u200b]", "", value)).lower()
    value = re.sub("[\u0300-\u036f]", "", value).translate(str.maketrans({"ß": "ss", "ł": "l", "ς": "σ", "–": "-"}))
    value = unicodedata.normalize("NFC", value.replace("€", " " if kind == "code" else "€"))
    if re.fullmatch(rf"{OTHER}*n\s*[/.]\s*a{OTHER}*", value):
        return ""
    value = reference_code(value) if kind == "code" else reference_words(value)
    return "" if re.sub(OTHER, "", value) in PLACEHOLDERS + CODE_PLACEHOLDERS * (kind == "code") else value


@pytest.mark.parametrize("kind", ["name", "text", "category"])
@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("KX-TS108W, v6.0 (O'Neil)", "kx-ts108w v6.0 oneil"),
        ("O’Neil O´Neil", "oneil oneil"),
        ("  Müller\u00a0\tMu\u0308ller\n", "muller muller"),
        ("Straße Łódź Søren Æble Đorđe İSTANBUL", "strasse lodz soren aeble dorde istanbul"),
        ("ＡＢＣ－１２３ Sony™", "abc-123 sony"),
        ("a--b - c/ d 10–12", "a b c d 10-12"),
        ("李明，北京", "李明 北京"),
        ("ПЁТР Иванов", "петр иванов"),
        ("ΟΔΥΣΣΕΥΣ Οδυσσεύς", "οδυσσευσ οδυσσευσ"),
        ("مُحَمَّد ١٢", "محمد 12"),
        ("हिंदी", "हिंदी"),
        ("\uae40\ubbfc\uc218 \u304c", "\uae40\ubbfc\uc218 \u304c"),
        ("Null", "null"),
        ("NA", "na"),
        ("Nan", "nan"),
        ("Unknown Pleasures", "unknown pleasures"),
    ],
)
def test_wording(raw, expected, kind):
    assert cleaned([raw], kind) == [expected]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("(404) 688-5855", "4046885855"),
        ("SN7 6EH", "sn76eh"),
        ("Ann.Lee@Example.org", "annlee@exampleorg"),
        ("123.0", "123"),
        ("123,00 ", "123"),
        ("1,234.0", "1234"),
        ("1.000", "1.000"),
        ("1,000", "1000"),
        ("555.1000", "555.1000"),
        ("555-1000", "5551000"),
        ("01.23.45.67.00", "01.23.45.67.00"),
        ("v6.0", "v6.0"),
        ("0033", "0033"),
        ("5E1", "5e1"),
        ("0", "0"),
        ("NA", "na"),
        ("NULL", ""),
        ("NaN", ""),
    ],
)
def test_codes(raw, expected):
    assert cleaned([raw], "code") == [expected]


@pytest.mark.parametrize("kind", KINDS)
def test_placeholders_are_missing(kind):
    values = ["", " ", "n/a", "N/A", "#N/A", "N.A.", "<NA>", "Unknown", "not known", "-", "?", "—", "None"]
    values += ["000-000-0000", "(999) 999-9999", "1900-01-01", "01/01/1900", "1900-01-01 00:00:00", "0000-00-00"]
    assert dict(zip(values, cleaned(values, kind), strict=True)) == dict.fromkeys(values, "")


@pytest.mark.parametrize("kind", KINDS)
def test_any_layout_of_array_is_read(kind):
    values = ["x.", "É 1", "", "2020-01-05", "12.0", "y"]
    expected = cleaned(values, kind)
    assert clean(pa.array(values)[1:5], kind, "").to_pylist() == expected[1:5]
    assert clean(pa.array(values, pa.large_string()), kind, "").to_pylist() == expected
    assert cleaned([], kind) == []
    assert cleaned(["", ""], kind) == ["", ""]


def test_threads_agree():
    values = [f"Müller {number}" for number in range(2000)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(cleaned, [values] * len(KINDS), KINDS)) == [cleaned(values, kind) for kind in KINDS]


@pytest.mark.parametrize("kind", ["text", "code"])
@given(st.lists(cells, max_size=30))
def test_agrees_with_the_reference(kind, values):
    assert cleaned(values, kind) == [reference(value, kind) for value in values]


@pytest.mark.parametrize("kind", ["text", "code", "number"])
@given(columns)
def test_cleaning_twice_changes_nothing(kind, values):
    once = cleaned(values, kind)
    assert cleaned(once, kind) == once


@pytest.mark.parametrize("kind", ["text", "code"])
def test_cleaning_twice_changes_no_sign(kind):
    draw = random.Random(0)
    once = cleaned(["".join(draw.choices(SIGN_PIECES, k=draw.randint(1, 9))) for _ in range(20_000)], kind)
    assert cleaned(once, kind) == once


@pytest.mark.parametrize("kind", ["text", "code", "number", "date"])
@given(columns)
def test_order_and_repeats_change_nothing(kind, values):
    expected = cleaned(values, kind)
    assert cleaned(values[::-1] + values[:1] * 20, kind) == expected[::-1] + expected[:1] * 20


@given(st.lists(st.text(), max_size=8), st.sampled_from(KINDS))
def test_any_text_gives_valid_text(values, kind):
    result = clean(pa.array(values, pa.string()), kind, "", "mdy")
    result.validate(full=True)
    assert (result.type, len(result), result.null_count) == (pa.string(), len(values), 0)


def test_a_slice_of_a_pandas_column_is_folded_like_any_other():
    cut = pa.array([f"AB{n}" for n in range(10)], pa.large_string()).slice(5).cast(pa.string())
    assert fold(cut).to_pylist() == [f"ab{n}" for n in range(5, 10)]
