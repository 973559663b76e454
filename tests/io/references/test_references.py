import gzip
import re
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evodedup
from evodedup import InputError
from evodedup.io.split import check_formats, write_split
from evodedup.records.read import read

EXPORTS = Path(__file__).parent / "exports"
NAMES = ["embase.ris", "scopus.bib", "pubmed.nbib"]
RIS, BIBTEX, PUBMED = ((EXPORTS / name).read_text("utf-8") for name in NAMES)


@pytest.fixture(autouse=True)
def exports(tmp_path, monkeypatch):
    shutil.copytree(EXPORTS, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def rows(path):
    return read(path).table.to_pylist()


def split(names, chosen, path, rest):
    sources = [read(name) for name in names]
    check_formats(sources, [path, rest])
    write_split(sources, np.array(chosen, bool), path, rest)
    return Path(path).read_text("utf-8"), Path(rest).read_text("utf-8")


@pytest.mark.parametrize(("name", "count"), list(zip(NAMES, [3, 3, 2], strict=True)))
def test_one_paper_has_the_same_columns_in_every_format(name, count):
    first, *others = rows(name)
    assert len(others) + 1 == count
    assert first.pop("title").lower().rstrip(".") == "evening light and the sleep of shift workers: a randomised trial"
    assert first.pop("journal").lower() == "journal of night work"
    assert first.pop("abstract") in ("", "Of 120 nurses, 50% slept longer under dim light.")
    assert first == {
        "authors": "Müller JK; van der Berg A",
        "year": "2019",
        "volume": "12",
        "issue": "3",
        "pages": "188-197",
        "doi": "10.5555/sleep.2019.14",
    }


def test_latex_becomes_text_and_unescaped_marks_stay():
    row = rows("scopus.bib")[1]
    assert row["title"] == "Caffeine after midnight in junior doctors"
    assert row["authors"] == "Li W; Caffeine Study Group"
    assert row["journal"] == "Journal of Night Work Letters"
    assert row["abstract"] == "Errors fell by 12% at a cost of $5 & no α-wave change."
    assert row["pages"] == "e77"


@pytest.mark.parametrize(
    ("field", "column", "value"),
    [
        (r"title={C# and \href{a}{b} x=1}", "title", r"C# and \href{a}{b} x=1"),
        (r'title="Se{\~n}or {"}x{"} = \c{c}a"', "title", 'Señor "x" = ça'),
        (r"author={Smith JA and Garc\'{\i}a, Jr, Luis and others}", "authors", "Smith JA; García L"),
        (r"DOI = {{10.5555/a\_b}}", "doi", "10.5555/a_b"),
        (r"url={https://doi.org/10.5555/a}", "doi", "10.5555/a"),
        (r"date={2020-03-01}", "year", "2020"),
        (
            r"author={Smith J.A. and {\"O}zt{\"u}rk, {\c{C}}. and Vu{\~{\^e}}n, A}",
            "authors",
            "Smith JA; Öztürk Ç; Vuễn A",
        ),
        (r"title={p {\textless} 0.05, age {\textgreater}= 65, A{\textbar}B}", "title", "p < 0.05, age >= 65, A|B"),
        (r"title={$\leq$ 5, $\geq$65, p$<$0.1, \~{}3, 10\textsuperscript{3}}", "title", "≤ 5, ≥65, p<0.1, ~3, 10^3"),
        (
            r"title={\url{http://example.org/a_b} {\em E. coli} \textbf{\'a}}",
            "title",
            "http://example.org/a_b E. coli á",
        ),
        (r"title={$\frac{1}{2}$ of \unknown{x} in C:\Users}", "title", r"\frac{1}{2} of \unknown{x} in C:\Users"),
        (r"title={US$5 \% and US$10}", "title", "US$5 % and US$10"),
        ("year=2020, % checked, twice = no\nauthor={Lee, A.}", "authors", "Lee A"),
        ("volume=3 % or {4", "volume", "3"),
        ('title="50 % of {a, b}" % note\n # {!}', "title", "50 % of a, b!"),
    ],
)
def test_bibtex_values(field, column, value):
    Path("one.bib").write_text(f"@article{{key,\n{field}\n}}", "utf-8")
    assert rows("one.bib")[0][column] == value


@pytest.mark.parametrize(
    "middle",
    [
        "@article\n{b, title={B}}",
        "@ Article (b, title = {B})",
        "@article{b, % new\n title={B},,\n}",
        "@article{10.1/b%28, title={B}}% @article{x, title={X}}",
        "%@article{x,\n% title={X}\n%}\n@article{b, title={B}}",
        "@comment{\n@article{x, title={X}}\n}\n@article{b, title={B}}",
        '@preamble{"x" # "y"} Ask ann@example (office). @string(t = "B") @article{b, title=t}',
    ],
)
def test_bibtex_entries_in_any_layout_are_read_and_written(middle):
    Path("any.bib").write_text(f"@article{{a, title={{A}}}}\n{middle}\n@article{{c, title={{C}}}}\n")
    split(["any.bib"], [1, 1, 1], "clean.bib", "removed.bib")
    assert [[row["title"] for row in rows(name)] for name in ("any.bib", "clean.bib")] == [["A", "B", "C"]] * 2


def test_one_key_for_all_entries_takes_no_longer_than_distinct_keys():
    seconds = []
    for keys in (range(4000), ["k"] * 3999 + ["K-7"]):
        Path("many.bib").write_text("".join(f"@misc{{{key}, title={{A}}}}\n" for key in keys))
        start = time.process_time()
        clean, _ = split(["many.bib"], [1] * 4000, "clean.bib", "removed.bib")
        seconds.append(time.process_time() - start)
        assert len(set(re.findall(r"@misc\{(.*?),", clean.lower()))) == 4000
    assert seconds[1] < 5 * seconds[0]


@pytest.mark.parametrize(("name", "text"), [("embase.ris", RIS[RIS.index("TY") :]), ("pubmed.nbib", PUBMED)])
def test_files_that_were_joined_without_a_line_end(name, text):
    Path("joined.txt").write_text(text.rstrip() + text, "utf-8")
    assert rows("joined.txt") == rows(name) * 2


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("suffix", [".txt", ".RIS", ".ris.gz", ""])
@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8-sig", "\r\n"), ("utf-16", "\n"), ("cp1252", "\r")])
def test_the_content_tells_the_format_however_it_is_saved(name, suffix, encoding, line_end):
    data = Path(name).read_text("utf-8").replace("\n", line_end).encode(encoding)
    Path(f"saved{suffix}").write_bytes(gzip.compress(data) if suffix.endswith(".gz") else data)
    assert rows(f"saved{suffix}") == rows(name)


@pytest.mark.parametrize("name", ["embase.ris", "pubmed.nbib"])
@pytest.mark.parametrize(("typed", "retyped"), [(" ", "\xa0"), ("  - ", "  – ")])
def test_tags_that_went_through_a_word_processor(name, typed, retyped):
    Path("pasted.ris").write_text(Path(name).read_text("utf-8").replace(typed, retyped), "utf-8")
    assert rows("pasted.ris") == rows(name)


def test_joined_files_and_lines_that_resemble_tags():
    noted = RIS.replace("KW  - sleep", "N1  - Tumours were\nER - positive\nPMID- 1\n@misc{a, b={c}}")
    Path("joined.ris").write_text(f"\ufeff{noted}\ufeff{RIS[3:]}", "utf-8")
    assert rows("joined.ris") == rows("embase.ris") * 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RIS.removesuffix("ER  -\n"), "line 34: this record has no closing"),
        (RIS.replace("ER  -\n", "", 1), "line 2: this record has no closing"),
        (RIS.replace("TY  - JOUR\n", "", 1), "line 2: this record has no type"),
        (PUBMED.partition("\n")[2], "the first record has no `PMID- `"),
        (BIBTEX[:-20], "line 29: this entry cannot be read"),
        (BIBTEX.replace("year={2020},\nart", "year={2020}\nart"), "line 19: a comma is missing"),
        (BIBTEX.replace("{e77}", "{e77}}"), "line 25: this field is outside any entry"),
        (BIBTEX.replace("@ARTICLE{Li", "ARTICLE{Li"), "line 20: this field is outside any entry"),
        (BIBTEX.replace("{e77}", "{{{e77}"), "line 19: this entry cannot be read"),
        (RIS + " TY  - JOUR\n TI  - Indented\n ER  -\n", "holds 4 records, but only 3 can be read"),
        (PUBMED.replace("\nPMID- ", "\nPMID: "), "holds 2 records, but only 1 can be read"),
        (RIS + PUBMED, "mixes RIS and PubMed"),
        ("FN Clarivate Analytics Web of Science\nVR 1.0\nPT J\n", "is Web of Science plain text"),
        ("", "holds no RIS, BibTeX or PubMed record"),
        ("<html>Please sign in</html>", "holds no RIS, BibTeX or PubMed record"),
    ],
)
def test_no_record_is_dropped_in_silence(text, message):
    Path("bad.ris").write_text(text, "utf-8")
    with pytest.raises(InputError, match=f"^bad.ris.*{message}"):
        read("bad.ris")


def test_records_come_back_as_they_were_written():
    clean, removed = split(["embase.ris"], [1, 0, 1], "clean.ris", "removed.txt")
    first, second, third = re.findall(r"TY  -.*?ER  -\n", RIS, re.DOTALL)
    assert (clean, removed) == (f"{first}\n{third}\n", f"{second}\n")
    assert split(["pubmed.nbib"], [1, 1], "clean.nbib", "removed.nbib") == (f"{PUBMED}\n\n", "")


def test_bibtex_keeps_its_abbreviations_and_gets_distinct_keys():
    clean, _ = split(["scopus.bib"], [1, 1, 1], "clean.bib", "removed.bib")
    assert clean == BIBTEX[BIBTEX.index("@string") :].replace("INGS{Li2020", "INGS{Li2020-2") + "\n"


def test_mixed_input_becomes_ris_with_every_field():
    clean, _ = split(NAMES, [1] * 8, "clean.txt", "removed.ris")
    assert rows("clean.txt") == [row for name in NAMES for row in rows(name)]
    kept = ["TY  - CONF", "N1  - funding_details: Light & Health Trust", "AN  - 900001", "KW  - Humans"]
    kept += ["N1  - OWN: NLM", "AU  - Müller, Jana Karin", "AU  - van der Berg, Anna", "AU  - Rossi PL"]
    assert set(kept) <= set(clean.split("\n"))


def test_an_output_named_like_a_table_gets_the_columns():
    split(NAMES, [1] * 8, "clean.csv", "removed.ris")
    assert rows("clean.csv") == [row for name in NAMES for row in rows(name)]


def test_only_ris_can_hold_mixed_input():
    with pytest.raises(InputError, match="named like BibTeX, but embase.ris is RIS. Name it .ris"):
        split(NAMES, [1] * 8, "clean.bib", "removed.ris")
    Path("table.csv").write_text("title\nNapping\n")
    with pytest.raises(InputError, match="table.csv is no file of references"):
        split(["embase.ris", "table.csv"], [1] * 4, "clean.ris", "removed.ris")
    assert not list(Path().glob("clean*"))


def test_any_title_survives_conversion():
    @given(st.lists(st.text("aé%&$#=,\"' \n-ERTY", min_size=1), min_size=1, max_size=4))
    def check(titles):
        Path("any.bib").write_text("".join(f"@misc{{k, title={{{title}}}}}\n" for title in titles), "utf-8")
        split(["any.bib"], [1] * len(titles), "clean.ris", "removed.ris")
        assert [row["title"] for row in rows("clean.ris")] == [" ".join(title.split()) for title in titles]

    check()


def test_the_files_are_parts_of_one_list(caplog):
    clusters = evodedup.dedupe(*NAMES, model="model.json")
    groups = clusters.groupby("cluster_id").indices.values()
    assert sorted(list(group) for group in groups if len(group) > 1) == [[0, 3, 6], [1, 2]]
    assert [record.message for record in caplog.records if record.levelname == "WARNING"] == []
    assert evodedup.load("model.json").apply("embase.ris")["cluster_id"].nunique() == 2


def test_the_manual_does_what_it_says(process):
    page = (Path(__file__).parents[3] / "docs/references.md").read_text("utf-8")
    examples = dict(re.findall(r"^```(\w+)\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    done = process("bash", "-ec", examples["bash"])
    assert examples["text"] in done.stderr
    assert (len(rows("unique.ris")), len(rows("duplicates.ris"))) == (5, 3)
    names = {}
    exec(examples["python"], names)
    assert names["result"].counts().to_dict("list") == {
        "source": NAMES,
        "records": [3, 3, 2],
        "removed": [1, 1, 1],
        "kept": [2, 2, 1],
    }
