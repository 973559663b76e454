"""Whole jobs in Chromium. What is downloaded must be what the library and the printed command write."""

import shlex
from pathlib import Path

import pandas as pd
import pytest

import evodedup

MARKUP = '<img src=x onerror="alert(1)">'


def ready(tab):
    tab.wait_for_selector("main:not(:has(#progress))")
    tab.wait_for_load_state()


def click(tab, text, within=None):
    with tab.expect_navigation():
        (within or tab).locator("a, button").filter(has_text=text).first.click()
    ready(tab)


def press(tab, key):
    with tab.expect_navigation():
        tab.keyboard.press(key)
    ready(tab)


def search(tab, words):
    tab.keyboard.press("/")
    tab.keyboard.press("ControlOrMeta+a")
    tab.keyboard.type(words)
    press(tab, "Enter")


def ids_in(card):
    return card.locator(".rows tbody th").all_inner_texts()


def downloaded(tab, kind):
    with tab.expect_download() as download:
        tab.click(f"#{kind}")
    path = Path("downloads", download.value.suggested_filename)
    download.value.save_as(path)
    return path


def repeat(tab, cli):
    for command in tab.locator(".command pre").all_inner_texts():
        assert cli(" ".join(shlex.split(command)[1:])).code == 0


def table(path):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def test_from_a_dropped_file_to_a_clean_one(serve, tabs, cli, unseen):
    people = unseen[unseen["person"].isin(unseen["person"].unique()[:150])]
    person, text = people.set_index("id")["person"], people.drop(columns="person").to_csv(index=False)
    tab = tabs(serve()[1])
    assert "token" not in tab.url
    with tab.expect_navigation():
        tab.evaluate(
            """text => { const dataTransfer = new DataTransfer(); dataTransfer.items.add(new File([text], "list.csv"));
            document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true})); }""",
            text,
        )
    ready(tab)
    assert tab.get_by_label("Read phone as").locator(":checked").inner_text() == "phone"
    tab.get_by_label("Read city as").select_option("left out")
    tab.get_by_label("Rule for email").select_option("same if equal")
    Path("names.csv").write_text("from,to\nJim,James\n")
    tab.get_by_label("Synonyms").set_input_files("names.csv")
    click(tab, "Apply changes")

    click(tab, "Answer questions")
    said = {}
    for _ in range(3):
        pair = tuple(tab.locator(".pair thead th").all_inner_texts())
        said[pair] = person[pair[0]] == person[pair[1]]
        press(tab, "y" if said[pair] else "n")
    assert "city" not in tab.locator(".pair tbody th").all_inner_texts()
    press(tab, "z")
    assert tuple(tab.locator(".pair thead th").all_inner_texts()) == pair
    del said[pair]
    (folder,) = Path("evodedup-work").iterdir()
    assert {(a, b): label == "1" for a, b, label in table(folder / "answers.csv").to_numpy()} == said

    click(tab, "Clusters")
    cards = tab.locator("article")
    taken_out, *rest = ids_in(cards.first)
    click(tab, "Take out")
    press(tab, "n")
    one = ids_in(cards.first)[0]
    click(tab, "Merge with…")
    search(tab, taken_out)
    click(tab, "Merge with this")
    assert {one, taken_out} <= set(ids_in(cards.first))
    other_value = cards.first.locator(".values > div").first.locator("[aria-pressed=false]").first
    column, value = cards.first.locator("dt").first.inner_text(), other_value.locator("bdi").text_content()
    with tab.expect_navigation():
        other_value.click()
    ready(tab)
    assert tab.locator(":focus[aria-pressed=true] bdi").text_content() == value

    click(tab, "Formula")
    assert tab.locator("svg.chart").count() == 2
    formula = tab.locator("pre").inner_text()
    click(tab, "Download")
    tab.get_by_label("Column to unify").select_option("city")
    click(tab, "Unify")
    assert "--same-if email --ignore city --synonyms" in tab.locator(".command").first.inner_text()
    files = {kind: downloaded(tab, kind) for kind in ("clusters", "clean", "golden", "unified", "model")}
    cluster = table(files["clusters"]).set_index("id")["cluster_id"]
    assert cluster[one] == cluster[taken_out] != cluster[rest[0]]
    assert table(files["golden"]).set_index("cluster_id").loc[cluster[one], column] == value
    assert formula.strip() in evodedup.load(files.pop("model")).describe()
    repeat(tab, cli)
    assert [path.read_bytes() for path in files.values()] == [Path(path.name).read_bytes() for path in files.values()]
    assert (folder / "table-1" / "list.csv").read_text("utf-8") == text


def test_two_workbooks_are_joined(serve, tabs, cli, catalogues):
    shop, market = (frame.drop(columns="product") for frame in catalogues)
    shop.to_excel("shop.xlsx", index=False)
    market.rename(columns={"price": "asked"}).to_excel("market.xlsx", index=False)
    tab = tabs(serve("shop.xlsx", "market.xlsx")[1])
    ready(tab)
    tab.get_by_label("Compare price with").select_option("asked")
    click(tab, "Apply changes")
    click(tab, "Clusters")
    click(tab, "Take out")
    click(tab, "Download")
    joined = downloaded(tab, "joined")
    assert joined.name == "shop-joined.xlsx"
    (constraints,) = Path("evodedup-work").glob("*/constraints.csv")
    assert table(constraints)["label"].tolist() == ["0"]
    evodedup.join("shop.xlsx", "market.xlsx", on={"price": "asked"}, constraints=constraints, output="library.xlsx")
    repeat(tab, cli)
    assert evodedup.read(joined).table == evodedup.read("library.xlsx").table == evodedup.read(joined.name).table


def test_a_second_tab_a_reload_and_a_kill_lose_and_repeat_nothing(serve, tabs, cli, files):
    before = Path("new.csv").read_bytes()
    server, address = serve("new.csv", "--model", "model.json")
    first, second = tabs(address), tabs(address)
    for tab in (first, second):
        ready(tab)
        click(tab, "Clusters")
    click(first, "Take out")
    (constraints,) = Path("evodedup-work").glob("*/constraints.csv")
    saved = constraints.read_bytes()
    first.reload()
    click(second, "Looks right")
    assert "out of date" in second.get_by_role("status").inner_text()
    assert constraints.read_bytes() == saved
    click(second, "Near misses")
    click(second, "Merge")
    click(second, "Clusters")
    tally = second.locator("h1").inner_text()
    server.kill()

    tab = tabs(serve("new.csv", "--model", "model.json")[1])
    ready(tab)
    click(tab, "Clusters")
    assert tab.locator("h1").inner_text() == tally
    press(tab, "z")
    assert constraints.read_bytes() == saved
    click(tab, "Download")
    clusters = downloaded(tab, "clusters")
    repeat(tab, cli)
    assert clusters.read_bytes() == Path(clusters.name).read_bytes()
    assert Path("new.csv").read_bytes() == before


def test_bad_files_are_explained_and_odd_ones_stay_text_within_the_window(serve, tabs, new):
    tab = tabs(serve()[1])
    Path("letter.pdf").write_bytes(b"%PDF-1.7")
    with pytest.raises(evodedup.InputError) as refusal:
        evodedup.read("letter.pdf")
    tab.get_by_label("Table", exact=True).set_input_files("letter.pdf")
    click(tab, "Open", tab.locator("main"))
    assert tab.get_by_role("alert").inner_text().endswith(str(refusal.value))

    rows = (
        new[:12].drop(columns="id").assign(**{f"{MARKUP} {n}": f"{MARKUP} 東京　مرحبا {'x' * 400}" for n in range(22)})
    )
    pd.concat([rows, rows.assign(city=MARKUP)]).to_csv("odd.csv", index=False)
    click(tab, "Open other files")
    tab.get_by_label("Table", exact=True).set_input_files("odd.csv")
    click(tab, "Open", tab.locator("main"))
    tab.set_viewport_size({"width": 640, "height": 800})
    for step in ("Columns", "Questions", "Clusters", "Near misses", "Formula", "Download"):
        click(tab, step, tab.locator("nav"))
        assert tab.evaluate("document.documentElement.scrollWidth") <= 640, step
        assert tab.locator("main img, .error").count() == 0, step
        if step in ("Columns", "Questions", "Clusters"):
            assert f"{MARKUP} 東京　" in tab.locator("main").inner_text()
