import random

import pandas as pd
import pytest

import evodedup


@pytest.fixture
def inspect(tmp_path, model):
    def start(data):
        return evodedup.Inspector(model.run(data), tmp_path / "constraints.csv", tmp_path / "chosen.csv")

    return start


def cluster_ids(inspector):
    return inspector.result.clusters()["cluster_id"]


def test_clusters_come_least_sure_first_with_their_values(inspect, new, clusters):
    inspector = inspect(new)
    total, found = inspector.clusters(count=40, rows=100)
    shared = clusters[clusters.duplicated("cluster_id", keep=False)]
    assert total == shared["cluster_id"].nunique()
    assert [one.confidence for one in found] == sorted(shared.groupby("cluster_id")["confidence"].min())[:40]
    golden = inspector.result.golden().set_index("cluster_id")
    for one in found:
        rows = clusters.iloc[[row.number for row in one.rows]]
        (cluster_id,) = set(rows["cluster_id"])
        assert rows["id"].tolist() == [row.id for row in one.rows]
        for header, values in one.values.items():
            assert {v.text: v.count for v in values} == rows[header][rows[header] != ""].value_counts().to_dict()
            assert {v.text for v in values if v.is_kept} == {golden.loc[cluster_id, header]} - {""}
    assert inspector.clusters(start=5, count=2, rows=100)[1] == found[5:7]


def test_a_search_finds_single_rows_whatever_their_case(inspect, new, clusters):
    alone = clusters.drop_duplicates("cluster_id", keep=False).iloc[0]
    total, (found,) = inspect(new).clusters(f"{alone['last_name'].swapcase()} {alone['id']}")
    assert (total, found.size, found.rows[0].id) == (1, 1, alone["id"])
    assert inspect(new).clusters("no such words") == inspect(new).near_misses("no such words") == (0, [])


def test_a_settled_cluster_or_near_miss_is_not_offered_again(inspect, new):
    inspector = inspect(new)
    (total, (first, *_)), (near, misses) = inspector.clusters(), inspector.near_misses()
    assert [miss.probability for miss in misses] == sorted((miss.probability for miss in misses), reverse=True)
    inspector.separate(*(side.rows[0].number for side in misses[0].clusters))
    assert inspector.near_misses()[0] == near - 1
    inspector.merge(first.rows[0].number, first.rows[0].number)
    (last,) = inspector.clusters(start=total - 1)[1]
    assert (last.is_confirmed, {row.id for row in last.rows}) == (True, {row.id for row in first.rows})


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_any_decisions_hold_are_saved_and_can_be_undone(inspect, new, model, tmp_path, dropped):
    data, rng = new[:150].drop(columns=dropped), random.Random(0)
    inspector = inspect(data)
    rows = [row.number for cluster in inspector.clusters(count=3)[1] for row in cluster.rows]
    history = [cluster_ids(inspector)]
    for _ in range(20):
        before, (row, other) = history[-1], rng.sample(rows, 2)
        if rng.random() < 0.5:
            inspector.merge(row, other)
            assert cluster_ids(inspector)[before.isin(before[[row, other]])].nunique() == 1
        else:
            inspector.separate(row, other)
            after = cluster_ids(inspector)
            assert after[row] not in set(after[before == before[other]].drop(row, errors="ignore"))
        history.append(cluster_ids(inspector))
    assert history[-1].equals(model.apply(data, constraints=tmp_path / "constraints.csv")["cluster_id"])
    inspector = inspect(data)
    while inspector.decisions:
        assert cluster_ids(inspector).equals(history.pop())
        inspector.undo()
    assert (len(history), cluster_ids(inspector).equals(history[0])) == (1, True)


@pytest.mark.parametrize("dropped", [[], ["id"]])
def test_a_chosen_value_reaches_the_merged_record_in_any_row_order(inspect, new, model, tmp_path, dropped):
    data = new.drop(columns=dropped)
    inspector, rules = inspect(data), {"*": f"chosen:{tmp_path / 'chosen.csv'}"}
    cluster = next(one for one in inspector.clusters()[1] if len(one.values["last_name"]) > 1)
    for value in sorted(cluster.values["last_name"], key=lambda value: not value.is_kept):
        inspector.keep(value.row, "last_name")
    (again,) = (one for one in inspect(data).clusters()[1] if one.rows == cluster.rows)
    assert [one.text for one in again.values["last_name"] if one.is_kept] == [value.text]
    plain, chosen = model.golden(data[::-1]), model.golden(data[::-1], rules=rules)
    assert chosen.compare(plain).xs("self", axis=1, level=1).to_dict("list") == {"last_name": [value.text]}
    with pytest.raises(evodedup.InputError, match="also the input"):
        model.apply(data, golden=tmp_path / "chosen.csv", rules=rules)


def test_a_decision_names_only_some_of_very_many_identical_rows(inspect, new, tmp_path):
    data = pd.concat([new[:1].assign(email="", phone=""), *[new[:1]] * 300, new[1:100]], ignore_index=True)
    inspector = inspect(data.drop(columns="id"))
    inspector.merge(0, 1)
    assert cluster_ids(inspector)[:301].nunique() == 1
    assert inspector.clusters(data["email"][1])[1][0].is_confirmed
    inspector.separate(0, 0)
    assert cluster_ids(inspector)[0] not in set(cluster_ids(inspector)[1:301])
    assert cluster_ids(inspector)[1:301].nunique() == 1
    assert len(pd.read_csv(tmp_path / "constraints.csv")) < 200
    with pytest.raises(evodedup.InputError, match="same as 299 others"):
        inspector.separate(1, 1)


def test_a_merge_that_a_rule_forbids_is_refused_and_not_saved(tmp_path):
    data = pd.DataFrame({"name": ["Acme Ltd", "Acme Ltd", "Borealis"], "vat": ["GB123456789", "GB987654321", ""]})
    inspector = evodedup.Inspector(evodedup.run(data, must_agree=["vat"]), tmp_path / "a.csv", tmp_path / "b.csv")
    with pytest.raises(evodedup.InputError, match="vat must agree"):
        inspector.merge(0, 1)
    assert (inspector.decisions, list(tmp_path.iterdir())) == (0, [])


def test_columns_tell_their_meaning_and_partner_but_no_secret(tmp_path, catalogues):
    shop, market = (frame.drop(columns="product") for frame in catalogues)
    market = market.rename(columns={"price": "asked"})
    result = evodedup.run(shop.assign(password="hunter2"), market, on={"price": "asked"})
    inspector = evodedup.Inspector(result, tmp_path / "constraints.csv", tmp_path / "chosen.csv")
    columns = inspector.columns[0]
    assert (columns["price"].meaning, columns["price"].partner, columns["title"].decides) == ("price", "asked", True)
    assert "hunter2" not in repr([columns, inspector.clusters()])
    assert inspector.clusters("hunter2")[0] == 0


def test_bad_decisions_and_files_are_refused(inspect, new, model, files):
    inspector = inspect(new.assign(id=["", *new["id"][1:]]))
    for call, message in (
        (lambda: inspector.merge(-1, 2), "no row -1"),
        (lambda: inspector.keep(1, "colour"), "no column 'colour'"),
        (lambda: inspector.merge(0, 1), "has no id"),
        (lambda: inspector.keep(0, "city"), "has no id"),
        (lambda: evodedup.Inspector(model.run("new.csv"), "new.csv", "chosen.csv"), "also the input"),
    ):
        with pytest.raises(evodedup.InputError, match=message):
            call()


def test_questions_step_by_step_are_those_of_label(unseen, tmp_path):
    data, person = unseen[:300].drop(columns="person"), unseen.set_index("id")["person"]

    def truth(one, other):
        return person[one["id"]] == person[other["id"]]

    questions = evodedup.Questions(data, labels=tmp_path / "answers.csv")
    for _ in range(3):
        asked, pieces = questions.current, questions.differences()
        assert {h: tuple("".join(text for text, _ in side) for side in pieces[h]) for h in pieces} == asked.rows()
        questions.answer(truth(asked.left.values(), asked.right.values()))
    expected = evodedup.label(data, answer=truth, questions=3)
    assert pd.read_csv(tmp_path / "answers.csv", dtype=str).to_numpy().tolist() == expected.to_numpy().tolist()
    questions.undo()
    assert (questions.current.rows(), len(questions.answers)) == (asked.rows(), 2)
    with pytest.raises(evodedup.InputError, match="unclear"):
        questions.answer("yes")


def test_a_question_shows_a_full_name_beside_its_parts(new, tmp_path):
    left = new[["first_name", "last_name", "birth_date", "city"]][:200]
    right = left[["birth_date", "city"]].assign(name=left["first_name"] + " " + left["last_name"])
    headers = list(evodedup.Questions(left, right, labels=tmp_path / "answers.csv").current.rows())
    assert set(headers[:3]) == {"first_name", "last_name", "name"}
