import logging
import re

import lxml.html
import pandas as pd
import pytest

import evodedup

VENDORS = ["Acme Tools", "Birch & Sons", "Cobalt Foods", "Delta Paper", "Elm Freight", "Fjord Glass"]


def said(result):
    return " ".join(result.account().split())


def invoices(**changing):
    """Four invoices of each vendor."""
    rows = [{"vendor": vendor, "email": f"{vendor[:3]}@example.com"} for vendor in VENDORS for _ in range(4)]
    return pd.DataFrame(rows).assign(**changing)


NUMBERS = {"Invoice no": [f"INV-{1041 + n}" for n in range(24)]}
DATES = {"date": [f"2024-{1 + n % 4:02}-{1 + n // 4:02}" for n in range(24)]}


@pytest.mark.parametrize("changing", [NUMBERS, DATES, NUMBERS | DATES | {"amount": "90.00"}])
def test_it_ends_with_what_is_open_and_the_options_that_settle_it(cli, tmp_path, changing):
    invoices(**changing).to_csv(path := tmp_path / "invoices.csv", index=False)
    told = " ".join(cli(f"dedupe {path}").err.split())
    first = told.partition("Open question 1. ")[2].partition("Open question 2")[0]
    assert re.match(r"Kept apart, but may be wrong: \d+ pairs agree in", first)
    assert all(header in first.partition("For example")[0] for header in set(changing) - {"amount"})
    assert sum(first.count(vendor) == 2 for vendor in VENDORS) == 1
    assert told.endswith("run the same command again with --ask 20 --labels answers.csv")
    again = evodedup.run(path, ask=20, answer=lambda one, other: one["vendor"] == other["vendor"])
    assert again.clusters()["cluster_id"].nunique() == len(VENDORS)
    assert "Open question" not in said(again)


def test_a_saved_model_points_to_review_unless_a_sample_taught_it(model, new):
    table = invoices(**NUMBERS)
    assert "`evodedup review`" in said(evodedup.run(table).model.run(table))
    assert "Open question" not in said(model.run(new))


def test_a_likely_pair_that_was_kept_apart_is_given_its_reason():
    tables = pd.DataFrame({"firm": VENDORS}), pd.DataFrame({"firm": [*VENDORS, "Acme Tool"]})
    model = evodedup.run(*tables, link="one-to-one").model.with_formula("-5 + 10 * gram_cosine(firm)")
    assert "they match as a pair, but a cluster takes one record at most" in said(model.run(*tables))


def test_ignored_columns_and_secrets_are_shown_nowhere(tmp_path):
    private = {"salary": "91234", "Password": "hunter2", "api_token": "tk-77", "hash": "$2b$12$abcdefghij"}
    table = invoices(**NUMBERS).assign(**private)
    result = evodedup.run(pd.concat([table, table[:3]]), ignore=["salary"])
    result.report(tmp_path / "report.html")
    texts = result.account(), (tmp_path / "report.html").read_text("utf-8"), result.review().to_csv()
    for text in (*texts, str(result.explain((1, 2)))):
        assert "INV-10" in text
        assert not [word for word in ("salary", *private.values()) if word in text]


def test_it_says_what_a_row_is_and_which_columns_decided(new):
    result = evodedup.run(new[:60].assign(owner=["Ann", "Raj"] * 30))
    text = said(result)
    assert "A row was taken to be a person." in text
    used, unused = (re.search(rf"Columns {lead}: (.*?)\.", text)[1].split(", ") for lead in ("used", "not used"))
    assert "owner" in unused
    assert sorted(used + unused) == sorted({*new, "owner"} - {"id"})
    assert all(column in result.model.formula for column in used)


def test_the_examples_lie_nearest_the_line_on_each_side(model, new):
    result = model.run(new)
    clusters, pairs = result.clusters().set_index("id")["cluster_id"], result.pairs()
    is_joined = clusters[pairs["left_id"]].to_numpy() == clusters[pairs["right_id"]].to_numpy()
    sizes = clusters.value_counts()
    largest = re.search(r"cluster is number (\d+), with (\d+) rows. One is (\w+)", said(result))
    assert (sizes[int(largest[1])], int(largest[2]), clusters[largest[3]]) == (
        sizes.max(),
        sizes.max(),
        int(largest[1]),
    )
    _, joined, apart = result.account().split("\n\n")[:3]
    for text, nearest in (
        (joined, pairs[is_joined & (pairs["match"] == 1)].iloc[-1]),
        (apart, pairs[~is_joined].iloc[0]),
    ):
        assert text.split("\n")[2].split()[0] == f"{nearest['probability']:.0%}"
        ids = re.findall(r"\bC\d{6}\b", text)
        assert {clusters[one] == clusters[other] for one, other in zip(ids[::2], ids[1::2], strict=True)} == {
            text is joined
        }


@pytest.mark.parametrize("rows", [0, 1])
def test_a_run_without_pairs_has_an_account(model, new, rows):
    assert said(model.run(new[:rows])).startswith("Found 0 duplicates")


def test_dedupe_and_join_log_it(caplog):
    left = pd.DataFrame({"Company": VENDORS})
    right = pd.DataFrame({"Supplier": [f"{vendor} Ltd" for vendor in VENDORS], "Owner": "Ann"})
    for call in (evodedup.dedupe, evodedup.join):
        caplog.clear()
        with caplog.at_level(logging.INFO, "evodedup"):
            call(left, right)
        assert "Paired columns: Company = Supplier.\nColumns used: Company, Supplier.\n" in caplog.text
        assert "Columns not used: Owner." in caplog.text
    assert evodedup.run(left, right).review()["Company (right)"].str.endswith("Ltd").all()


def test_values_stay_text_in_terminal_and_notebook():
    header, value = "<b>company</b>\x1b[2J", "<script>Acme</script>\x1b[2J"
    result = evodedup.run(pd.DataFrame({header: [value, value, *VENDORS[1:]]}))
    assert "\x1b" not in result.account()
    for shown, text in ((result, "<script>Acme</script>"), (result.model, "<b>company</b>")):
        page = lxml.html.fromstring(shown._repr_html_())
        assert text in page.text_content()
        assert not page.xpath("//script | //b")
