import math
import os
import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import evodedup

BROWSER = shutil.which("chromium")
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
NASTY = "<script>document.title='x'</script><img src=x>\x1b[2J"


def test_the_terms_add_up_to_the_probability_of_score(model, new, linker, new_catalogues):
    for trained, data, names in ((model, [new], ("", "")), (linker, new_catalogues, ("1:", "data 2:"))):
        for row in trained.pairs(data).iloc[[0, -1]].itertuples():
            why = trained.explain(data, pair=(names[1] + row.right_id, names[0] + row.left_id))
            assert why.probability == row.probability == pytest.approx(1 / (1 + math.exp(-why.log_odds)))
            assert why.ids[0].endswith(row.right_id)
            column = data[-1].columns[1]
            assert why.records[column][0] == data[-1].set_index("id").loc[row.right_id, column]


def test_each_cause_is_told(model):
    plain = model.with_formula("-5 + 10 * same(phone) + 7 * same(email) - 20 * unlike(same(city))").stored
    keys = [{"parts": [{"column": name}], "sort_by": name} for name in ("phone", "city")]
    model = evodedup.Model(plain.model_copy(update={"blocking": type(plain.blocking)(keys=keys)}))
    rows = ["a,1,,x", "b,1,,", "c,1,,y", "c2,1,q,y", "c3,1,r,y", "d,2,m,", "e,3,m,", "f,4,n,z", "g,4,,", "h,5,n,z"]
    data = pd.DataFrame([row.split(",") for row in rows], columns=["id", "phone", "email", "city"])
    data.loc[1, "email"] = "q"

    def cause(*pair, **options):
        why = model.explain(data, pair=pair, **options)
        return why.together, why.cause

    assert cause("c", "c2") == (True, "score")
    assert cause("a", "c") == (False, "score")
    assert cause("d", "e") == (False, "blocking")
    assert cause("a", "b") == (False, "clustering")
    assert cause("g", "h") == (True, "clustering")
    ruled = pd.DataFrame({"left_id": ["a", "f"], "right_id": ["d", "g"], "label": [1, 0]})
    assert cause("d", "a", constraints=ruled) == (True, "constraint")
    assert cause("f", "g", constraints=ruled) == (False, "constraint")
    terms = model.explain(data, pair=("a", "c")).terms
    assert [(t.value, t.contribution) for t in terms[:-1]] == [(None, -5), (1, 10), (0, 0), (1, -20)]


def test_of_two_sums_the_one_that_decides_is_shown(model, new):
    model = model.with_formula(
        "alike = 9 * same(phone) - 3\nkin = 4 - 8 * unlike(same(email))\nscore = min(alike, kin)"
    )
    data = pd.concat([new[:1]] * 3).assign(id=list("abc"), phone=["1", "1", "2"], email=["x", "y", "x"])
    for other, expected in (
        ("b", [("constant", 4), ("email is different", -8)]),
        ("c", [("constant", -3), ("phone is the same", 0)]),
    ):
        why = model.explain(data, pair=("a", other))
        assert [(term.words, term.contribution) for term in why.terms[:-1]] == expected
        assert why.probability == pytest.approx(1 / (1 + math.exp(-why.log_odds)))
    assert [(term.words, term.value) for term in why.other_terms] == [("email is different", 0)]


def test_of_several_ways_to_agree_the_one_that_holds_is_named(model, new):
    model = model.with_formula("-5 + 9 * ramp(max(same(email), same(phone)), 0, 1)")
    data = pd.concat([new[:1]] * 3).assign(id=list("abc"), phone=["1", "1", "2"], email=["x", "y", "z"])
    said = [model.explain(data, pair=("a", other)).terms[1].words for other in "bc"]
    assert said == ["phone is the same", "email or phone is the same"]


def test_wrong_pairs_are_named(model, new, linker, new_catalogues):
    with pytest.raises(evodedup.InputError, match="'nobody' is in none of the data"):
        model.explain(new, pair=("nobody", new["id"][0]))
    with pytest.raises(evodedup.InputError, match="the same record"):
        model.explain(new, pair=[new["id"][0]] * 2)
    with pytest.raises(evodedup.InputError, match="SOURCE:ID"):
        linker.explain(new_catalogues, pair=(1, 2))


def test_the_command_keeps_values_from_the_terminal(files, cli, new):
    new[:2].assign(id=["a:1", "b"], note=NASTY).to_csv("two.csv", index=False)
    done = cli("explain model.json two.csv --pair a:1 b")
    assert "their score is too low" in done.out and new["last_name"][0] in done.out
    assert "\x1b" not in done.out


def test_bcubed_is_the_mean_over_records(model, unseen, clusters):
    both = clusters.assign(person=unseen["person"])
    groups = (["cluster_id", "person"], "cluster_id", "person")
    right, found, true = (both.groupby(keys)["id"].transform("size") for keys in groups)
    figures = model.evaluate(unseen, entity="person")
    assert figures["bcubed_precision"] == round((right / found).mean(), 4)
    assert figures["bcubed_recall"] == round((right / true).mean(), 4)


def test_precision_is_bought_with_recall(model, unseen):
    loose = model.with_formula(
        "-4 + 5 * same(phone) + 2 * same(first_name) + 3 * same(birth_date) + 2 * same(last_name)"
    )
    plain, strict = (loose.evaluate(unseen, entity="person", precision=p) for p in (None, 0.99))
    assert plain["precision"] < 0.99 <= strict["precision"] and strict["recall"] < plain["recall"]
    assert loose.evaluate(unseen, entity="person", threshold=strict.pop("threshold")) == strict
    assert loose.apply(unseen, precision=0.99)["cluster_id"].max() > loose.apply(unseen)["cluster_id"].max()
    for wrong in ({"precision": 1}, {"precision": 99}, {"threshold": 0}, {"threshold": 0.5, "precision": 0.9}):
        with pytest.raises(evodedup.InputError):
            loose.apply(unseen, **wrong)


@pytest.fixture
def page(files, model, unseen):
    loose = model.with_formula("-4 + 9 * same(phone)")
    loose.evaluate(unseen.assign(**{NASTY: NASTY}), entity="person", report="report.html")
    return Path("report.html").resolve()


def test_the_report_has_every_part_and_stays_small(page):
    text = page.read_text("utf-8")
    for part in ("Worst wrong", "Worst missed", "Least certain", "Largest", "against recall", "Cluster sizes"):
        assert part in text
    assert "their score makes them a match" in text
    assert text.count("<details") == 8 + 8 + 6 + 6
    assert len(text) < 300_000
    assert not re.search(r"<script|<img|\x1b|https?:", text)


@pytest.mark.skipif(not BROWSER, reason="needs chromium")
def test_a_browser_shows_values_as_text(page, process):
    as_root = ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    options = [*QUIET.split(), *as_root, f"--user-data-dir={page.parent / 'profile'}"]
    dom = process(BROWSER, "--headless", *options, "--dump-dom", page.as_uri()).stdout
    assert "<title>Duplicates in data</title>" in dom
    assert "<td>&lt;script&gt;document.title" in dom
    assert dom.count('<svg class="chart"') == page.read_text("utf-8").count('<svg class="chart"') > 30


@pytest.mark.parametrize("rows", [0, 1, 40])
def test_reports_of_few_rows_and_of_links(files, cli, model, unseen, linker, new_catalogues, rows):
    unseen[:rows].to_csv("few.csv", index=False)
    assert cli("apply model.json few.csv -o out.csv --report a.html").code == 0
    assert f"among {rows} record" in Path("a.html").read_text("utf-8")
    if rows:
        assert cli("evaluate model.json few.csv --entity person --report b.html").code == 0
        pairs = pd.DataFrame({"left_id": ["1", "1"], "right_id": ["1", "2"], "label": [1, 0]})
        assert "bcubed_f1" not in linker.evaluate(new_catalogues, labels=pairs, report="c.html")
        assert "data 1:1 and data 2:1" in Path("c.html").read_text("utf-8")
