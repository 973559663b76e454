"""The user's rules: `must_agree` and `same_if`."""

from itertools import combinations

import numpy as np
import openpyxl
import pandas as pd
import pytest

import evodedup
from evodedup.matching.constraints import Constraints
from evodedup.matching.graph import graph_of
from evodedup.matching.rules import Rules
from evodedup.records.pairs import components, pack, union
from evodedup.records.table import Records


def random_graph(rng):
    """Few values and many blanks, so that most rules conflict. Some records are identical."""
    kinds = int(rng.integers(2, 25))
    kind = np.sort(rng.integers(0, kinds, int(rng.integers(2, 40))))
    count, everyone = len(kind), np.arange(len(kind))

    def columns(values):
        drawn = (rng.integers(1, values, kinds) * (rng.random(kinds) < 0.6) for _ in range(rng.integers(0, 3)))
        return [column.astype(np.uint64)[kind] for column in drawn]

    def some_pairs(among, size):
        one, other = rng.choice(among, (2, size))
        return union([pack(one, other)[one != other]])

    records = Records({}, np.zeros(count, np.int16), 1, kind.astype(np.uint64) + 1, everyone)
    pairs, must, never = some_pairs(records.distinct, 60), some_pairs(everyone, 2), some_pairs(everyone, 2)
    group = components(must, count)
    constraints = Constraints(must, never[group[never.left] != group[never.right]])
    rules = Rules(columns(4), columns(8))
    return graph_of(records, pairs, rng.uniform(0.05, 1, len(pairs)), constraints, rules)


@pytest.mark.parametrize("seed", range(6))
def test_no_cluster_breaks_a_rule_and_only_a_conflict_parts_a_shared_value(seed):
    rng, conflicts = np.random.default_rng(seed), 0
    for _ in range(50):
        graph = random_graph(rng)
        clusters = graph.clusters(0.5, [bool(rng.integers(2))])
        never, rules = graph.constraints.never, graph.rules

        def is_allowed(members, never=never, rules=rules):
            agree = all(len(set(values[members]) - {0}) <= 1 for values in rules.must_agree)
            return agree and not (members[never.left] & members[never.right]).any()

        assert all(is_allowed(clusters == cluster) for cluster in clusters)
        wanted = list(zip(graph.constraints.must.left, graph.constraints.must.right, strict=True))
        for values in rules.same_if:
            wanted += [(a, b) for a, b in combinations(range(len(values)), 2) if values[a] == values[b] != 0]
        for a, b in wanted:
            if clusters[a] != clusters[b]:
                conflicts += 1
                assert not is_allowed(np.isin(clusters, clusters[[a, b]]))
    assert conflicts


ANNA = {"first_name": "Annabel", "last_name": "Quist", "birth_date": "1971-03-29", "email": "aquist@example.org"}
ANNA |= {"phone": "503-555-0142", "street": "18 Larch Court", "city": "Portland", "postcode": "97205"}
OMAR = {"first_name": "Omar", "last_name": "Vexley", "birth_date": "1990-11-23", "email": "omarv@example.net"}


@pytest.fixture(scope="module")
def ruled(sample, brief):
    data = sample.assign(country="FR", card=sample["person"].str.replace(r"\D", "", regex=True))
    config = brief | {"must_agree": ["country"], "same_if": ["card"], "ignore": ["country", "card"]}
    return evodedup.train(data, entity="person", config=config)


@pytest.fixture
def with_rows(new):
    def table(**rows):
        added = pd.DataFrame([{"id": id, **row} for id, row in rows.items()])
        return pd.concat([new[:200].assign(country="", card=""), added], ignore_index=True).fillna("")

    return table


def clusters_of(model, table, **options):
    return model.apply(table, **options).set_index("id")["cluster_id"]


def test_an_ignored_column_serves_its_rule_and_is_no_evidence(ruled):
    assert "card" not in ruled.formula
    assert {field.name for field in ruled.stored.needed_columns()} >= {"card", "country"}


def test_a_blank_row_bridges_no_different_values(ruled, with_rows, tmp_path):
    table = with_rows(fr=ANNA | {"country": "FR"}, also=ANNA | {"country": " fr"}, de=ANNA | {"country": "DE"}, no=ANNA)
    ruled.save(tmp_path / "model.json")
    found = clusters_of(evodedup.load(tmp_path / "model.json"), table)
    assert found["also"] == found["fr"] != found["de"]
    assert found["no"] in (found["fr"], found["de"])
    assert {"fr", "also", "de"} & set(ruled.filter(table)[0]["id"]) > {"de"}
    assert ruled.score(table, candidates=pd.DataFrame({"left_id": ["fr"], "right_id": ["de"]}))["match"][0] == 0
    forced = clusters_of(ruled, table, constraints=pd.DataFrame({"left_id": ["fr"], "right_id": ["de"], "label": [1]}))
    assert forced["fr"] != forced["de"]


def test_a_shared_value_joins_what_blocking_never_pairs(ruled, with_rows):
    found = ruled.apply(with_rows(a=ANNA | {"card": "K77"}, b=OMAR | {"card": "k77"})).set_index("id")
    assert found["cluster_id"]["a"] == found["cluster_id"]["b"]
    assert found["confidence"][["a", "b"]].tolist() == [1, 1]


def test_in_a_conflict_a_blank_row_goes_to_its_likelier_side(ruled, with_rows):
    for person in (ANNA, OMAR):
        sides = {"a": ANNA | {"country": "FR"}, "o": OMAR | {"country": "DE"}, "blank": person}
        found = clusters_of(ruled, with_rows(**{id: row | {"card": "K77"} for id, row in sides.items()}))
        assert found["a"] != found["o"]
        assert found["blank"] == found["a" if person is ANNA else "o"]


@pytest.mark.parametrize("filler", ["N/A", "0000", "WALKIN1"])
def test_a_filler_joins_nothing(ruled, new, filler):
    cards = [filler if row % 10 == 0 else f"K{row}" for row in range(len(new))]
    assert clusters_of(ruled, new.assign(country="", card=cards)).equals(
        clusters_of(ruled, new.assign(country="", card=[card.replace(filler, "") for card in cards]))
    )


def test_a_rerun_parts_rows_whose_values_have_come_to_differ(ruled, with_rows):
    before = ruled.apply(with_rows(a=ANNA | {"country": "FR"}, b=ANNA))
    after = clusters_of(ruled, with_rows(a=ANNA | {"country": "FR"}, b=ANNA | {"country": "DE"}), previous=before)
    assert before["cluster_id"].iloc[-1] == before["cluster_id"].iloc[-2]
    assert after["a"] != after["b"]


def test_lookups_obey_the_rules(ruled, with_rows):
    index = ruled.index(with_rows(fr=ANNA | {"country": "FR", "card": "K77"}, blank=ANNA))
    assert [match.id for match in index.lookup(ANNA | {"country": "FR"})] == ["fr", "blank"]
    assert index.lookup(ANNA | {"country": "DE"}) == []
    (match,) = index.lookup(OMAR | {"card": "K77"})
    assert (match.id, match.probability) == ("fr", 1)
    assert index.add(OMAR | {"id": "1", "card": "K77"}) == [match.cluster_id]
    assert index.add(ANNA | {"id": "2", "card": "K77", "country": "DE"}) != [match.cluster_id]


def test_added_rows_cannot_conflict_through_an_earlier_one(ruled, with_rows):
    index = ruled.index(with_rows(blank=ANNA | {"card": "K77"}))
    (earlier,) = index.lookup(ANNA)
    rows = [ANNA | {"id": country, "country": country, "card": "K77"} for country in ("FR", "DE")]
    added = index.add(rows)
    assert added.count(earlier.cluster_id) == 1
    assert index.add(ANNA | {"id": "IT", "country": "IT"})[0] not in added


def test_added_rows_cannot_conflict_through_two_rows_of_one_cluster(ruled, with_rows):
    index = ruled.index(with_rows(anna=ANNA | {"card": "K77"}, omar=OMAR | {"card": "K77"}))
    (earlier,) = index.lookup(ANNA)
    added = index.add([ANNA | {"id": "FR", "country": "FR"}, OMAR | {"id": "DE", "country": "DE"}])
    assert added.count(earlier.cluster_id) == 1


def test_data_without_the_column_of_a_rule_is_refused(ruled, new):
    with pytest.raises(evodedup.InputError, match="no column 'card'"):
        ruled.apply(new.assign(country="FR"))


@pytest.mark.parametrize("target", ["sql", "python", "duckdb-expression", "postgresql-expression"])
def test_an_export_refuses_rules(ruled, target):
    with pytest.raises(evodedup.InputError, match="cannot honour the rules on country, card"):
        ruled.export(target)


@pytest.mark.parametrize(
    ("rule", "message"),
    [({"must_agree": ["land"]}, "no column 'land'.*`must_agree="), ({"same_if": [" "]}, "is empty")],
)
def test_a_wrong_rule_is_refused(new, rule, message):
    with pytest.raises(evodedup.InputError, match=message):
        evodedup.dedupe(new, config=rule)


def test_show_explain_and_the_account_name_the_rules(ruled, with_rows):
    assert "Rule: country must agree.\nRule: the same card makes a match." in ruled.show()
    sides = {"a": ANNA | {"country": "FR"}, "o": OMAR | {"country": "FR"}, "de": ANNA | {"country": "DE"}}
    result = ruled.run(with_rows(**{id: row | {"card": "K77"} for id, row in sides.items()}))
    together, apart = result.explain(("a", "o")), result.explain(("a", "de"))
    assert (together.together, together.cause, apart.together, apart.cause) == (True, "rule", False, "rule")
    assert "the same card" in together.reason
    assert "country must agree, and they differ" in apart.reason
    assert "Rules conflict, so rows that share their card stay apart in 2 clusters" in result.account()


def test_no_question_is_about_a_pair_that_a_rule_settles(unseen, brief):
    zones = np.random.default_rng(0).choice(["north", "south", "east"], 300)
    data, asked = unseen[:300].assign(zone=zones), []

    def answer(left, right):
        asked.append((left, right))
        return left["person"] == right["person"]

    rules = {"must_agree": ["zone"], "same_if": ["email"]}
    result = evodedup.run(data, ask=15, answer=answer, ignore=["person", "zone"], config=brief, **rules)
    asked += [
        tuple(data.set_index("id").loc[id] for id in pair)
        for pair in result.review()[["left_id", "right_id"]].to_numpy()
    ]
    assert len(asked) > 3
    assert all(a["zone"] == b["zone"] and (a["email"] != b["email"] or not a["email"]) for a, b in asked)


def test_a_join_obeys_the_rules_and_saves_them(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    left = [
        ("Acme Tools", "DE", ""),
        ("Birch and Sons", "UK", ""),
        ("Big Blue", "", "7731"),
        ("Cobalt Foods", "UK", ""),
    ]
    right = [("Acme Tools", "US", ""), ("Birch & Sons", "UK", "12"), ("IBM", "US", "7731"), ("Delta Paper", "UK", "9")]
    for name, rows in (("left", left), ("right", right)):
        pd.DataFrame(rows, columns=["company", "country", "tax"]).to_csv(f"{name}.csv", index=False)
    saving = "-o joined.xlsx --save-model join.json --report join.html"
    assert cli(f"join left.csv right.csv --must-agree country --same-if tax {saving}").code == 0
    joined = evodedup.join("left.csv", "right.csv", model="join.json")
    assert joined["company_right"].fillna("").tolist() == ["", "Birch & Sons", "IBM", ""]
    assert joined["probability"][2] == 1
    assert "country must agree" in (tmp_path / "join.html").read_text()
    sheet = openpyxl.load_workbook("joined.xlsx").active
    assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", "A1:J5")


def test_values_that_must_agree_keep_all_their_words(new, brief):
    forms = ("Acme Inc", "Acme Ltd", "ACME, Ltd.")
    data = pd.concat(new[:40].assign(id=new["id"] + form, company=form) for form in forms)
    found = evodedup.dedupe(data, must_agree=["company"], config=brief).groupby("company")["cluster_id"].agg(set)
    assert found["Acme Ltd"] == found["ACME, Ltd."]
    assert not found["Acme Inc"] & found["Acme Ltd"]


def test_a_few_rows_without_an_email_are_not_joined(sample, brief):
    data = sample.drop_duplicates("person")[:60].drop(columns="person")
    data = data.assign(email=["noemail@example.com"] * 2 + ["us@example.com"] * 2 + [*data["email"][4:]])
    assert evodedup.dedupe(data, same_if=["email"], config=brief)["cluster_id"].tolist()[:4] == [1, 2, 3, 3]
