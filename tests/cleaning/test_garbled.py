import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evodedup
from evodedup.cleaning.field import Field
from evodedup.cleaning.garbled import restored
from evodedup.records.read import read


@given(st.text("aZ 1.éüßÀÑłžΩяИ€’北京さ", max_size=8), st.sampled_from(["cp1252", "latin-1"]))
def test_garbled_text_is_restored(text, encoding):
    # Programs show the five bytes that Windows-1252 lacks as Latin-1 does.
    garbled = "".join(bytes([byte]).decode(encoding, "ignore") or chr(byte) for byte in text.encode())
    assert restored(pa.array([garbled, "sound é"])).to_pylist() == [text, "sound é"]


@pytest.mark.parametrize("text", ["SÃO PAULO", "NESCAFÉ®", "Úžice", "«\u00a0été\u00a0»", "„Fuß“", "Åland", "Ã", ""])
def test_sound_text_stays(text):
    assert restored(pa.array([text])).to_pylist() == [text]


def test_a_garbled_row_meets_its_sound_duplicate_and_comes_back_as_it_was():
    names = ["Jürgen Müller", "JÃ¼rgen MÃ¼ller", "Jörg Müller", "Anna Weiß", "Anna WeiÃŸ"]
    towns = ["Köln", "KÃ¶ln", "Köln", "Fürth", "FÃ¼rth"]
    streets = ["Bäckerstraße 1", "BÃ¤ckerstraÃŸe 1", "Bäckerstraße 1", "Mühlweg 7", "MÃ¼hlweg 7"]
    found = evodedup.dedupe(pd.DataFrame({"name": names, "street": streets, "town": towns}))
    assert found["cluster_id"].tolist() == [1, 1, 2, 3, 3]
    assert found["name"].tolist() == names
    merged = evodedup.run(found.drop(columns=["cluster_id", "confidence"])).golden()
    assert merged["name"].tolist() == ["Jürgen Müller", "Jörg Müller", "Anna Weiß"]


def test_a_garbled_letter_at_the_end_of_an_element_stays_whole(tmp_path):
    (tmp_path / "a.xml").write_text("<all><one><a> voilÃ\u00a0</a></one><one><a>b</a></one></all>", "utf-8")
    assert restored(read(tmp_path / "a.xml").cells("a")).to_pylist() == ["voilà", "b"]


def test_a_field_of_an_earlier_format_is_restored_too():
    assert Field(name="x", kind="name").clean(pa.array(["JosÃ©"])).to_pylist() == ["jose"]
