"""A few answers settle what a row stands for, through `dedupe --ask` and `join --ask`."""

import os
import re
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup.config import Config
from evodedup.labelling.session import begin
from evodedup.records.inputs import as_sources


def words(rng, count, length=3):
    syllables = [a + b for a in "bdfgklmnprstvz" for b in "aeiou"]
    return ["".join(rng.choice(syllables, length)).title() for _ in range(count)]


def deliveries(things, seed=0):
    """A third of the things come twice, with another date and order number. `thing` is the truth, in the id."""
    rng = np.random.default_rng(seed)
    names = [f"{a} {b}" for a, b in zip(words(rng, things), words(rng, things), strict=True)]
    thing = np.r_[np.arange(things), np.arange(things // 3)]
    return pd.DataFrame(
        {
            "id": [f"{n}-{row}" for row, n in enumerate(thing)],
            "product": np.array(names)[thing],
            "brand": rng.choice(words(rng, 12), things)[thing],
            "order no": [f"A{n}" for n in rng.choice(10**6, len(thing), replace=False)],
            "delivery date": pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.choice(900, len(thing)), "D"),
        }
    ).astype(str)


def same_thing(one, other):
    return one["id"].split("-")[0] == other["id"].split("-")[0]


def is_right(clusters):
    thing = clusters["id"].str.split("-").str[0]
    return (pd.factorize(thing)[0] == pd.factorize(clusters["cluster_id"])[0]).all()


def converse(table, answerer, most):
    session = begin(as_sources([table]), None, Config())
    session.converse(answerer, most)
    return session


@pytest.mark.parametrize("things", [15, 300])
def test_five_answers_lift_a_veto_and_the_model_keeps_that(things, tmp_path):
    table, path = deliveries(things), tmp_path / "answers.csv"
    assert evodedup.dedupe(table)["cluster_id"].is_unique
    result = evodedup.run(table, ask=5, answer=same_thing, labels=path)
    assert is_right(result.clusters())
    assert 2 <= len(pd.read_csv(path)) <= 5
    assert evodedup.dedupe(table, labels=path).equals(result.clusters())
    assert is_right(evodedup.train(table, labels=path).apply(deliveries(things, seed=1)))


@pytest.mark.parametrize("things", [15, 300])
def test_answers_that_are_all_no_make_a_passed_over_column_count(things):
    table = deliveries(things)[["id", "product", "brand"]]
    table["note"] = words(np.random.default_rng(1), len(table), 5)
    options = {"meaning": {"note": "bookkeeping"}}
    unasked = evodedup.dedupe(table, **options)
    assert is_right(unasked)
    result = evodedup.run(table, ask=10, answer=lambda *_: False, **options)
    assert result.clusters()["cluster_id"].is_unique


def test_a_merge_that_rests_on_an_assumption_is_less_sure_until_it_is_asked_about():
    table = deliveries(300)[["id", "product", "brand"]]
    table["note"] = words(np.random.default_rng(1), len(table), 5)
    table.loc[300:319, "note"] = table["note"][:20].to_numpy()
    options = {"meaning": {"note": "bookkeeping"}}
    result = evodedup.run(table, **options)
    unasked = result.clusters()["confidence"]
    assert unasked[320:].max() < 0.95
    assert unasked[320:].max() < unasked[300:320].min()
    assert result.model.apply(table)["confidence"].equals(unasked)
    assert evodedup.dedupe(table, ask=10, answer=same_thing, **options)["confidence"][320:].min() > unasked[320:].max()


def test_a_question_says_what_it_stands_for_and_a_wide_yes_is_confirmed():
    asked = []
    converse(deliveries(300), lambda q: asked.append(q) or same_thing(q.left.values(), q.right.values()), 5)
    first = next(n for n, q in enumerate(asked) if same_thing(q.left.values(), q.right.values()))
    count, rest = asked[first].stands_for.split(" ", 1)
    assert rest == "pairs agree in everything but delivery date and order no."
    assert 90 <= int(count) <= 100
    assert set(asked[first].rows()) == {"product", "brand", "order no", "delivery date"}
    assert "confirm" in [question.purpose for question in asked[first + 1 : first + 3]]


@pytest.mark.parametrize("slip", range(4))
@pytest.mark.parametrize("is_same", [same_thing, lambda *_: False])
def test_one_slip_changes_nothing(slip, is_same):
    table, turns = deliveries(90), iter(range(99))
    clusters = evodedup.dedupe(table, ask=20, answer=lambda *two: is_same(*two) ^ (next(turns) == slip))
    assert is_right(clusters) if is_same is same_thing else clusters["cluster_id"].is_unique


def test_asking_ends_by_itself_and_says_so(caplog):
    with caplog.at_level("INFO", "evodedup"):
        answers = evodedup.label(deliveries(90), answer=same_thing, questions=None)
    assert len(answers) < 20
    assert "further answers are expected to change little" in caplog.text


def test_join_asks_too(tmp_path):
    table = deliveries(120)
    left, right = table[:60], table[120:]
    joined = evodedup.join(left, right, ask=8, answer=same_thing, labels=tmp_path / "answers.csv")
    partners = joined["id_right"].fillna("").str.split("-").str[0]
    assert partners.tolist() == [*map(str, range(40)), *[""] * 20]
    assert evodedup.join(left, right, labels=tmp_path / "answers.csv").equals(joined)


def test_an_answer_is_obeyed_unless_a_constraint_says_otherwise():
    table = deliveries(30)
    odd = pd.DataFrame({"left_id": ["5-5"], "right_id": ["20-20"], "label": [1]})
    for constraints, is_joined in ((None, True), (odd.assign(label=0), False)):
        cluster = evodedup.dedupe(table, labels=odd, constraints=constraints)["cluster_id"]
        assert (cluster[5] == cluster[20]) == is_joined


def test_quitting_at_once_still_finishes_the_job():
    table = deliveries(30)
    assert evodedup.dedupe(table, ask=5, answer=lambda *_: "quit").equals(evodedup.dedupe(table))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("dedupe data.csv --ask 5 -o out.csv", "needs a terminal"),
        ("join data.csv other.csv --ask 5 -o out.csv", "needs a terminal"),
        ("dedupe data.csv --ask -1 -o out.csv", "the most questions"),
        ("dedupe data.csv --ask 5 -o out.json", ".json files cannot be written"),
        ("dedupe data.csv --labels absent.csv -o out.csv", "absent.csv"),
        ("dedupe data.csv --ask 5 --labels data.csv -o out.csv", "also the input"),
        ("dedupe data.csv --ask 5 --labels out.csv -o out.csv", "is also the"),
    ],
)
def test_bad_options_are_refused_before_any_work(cli, tmp_path, monkeypatch, line, message):
    monkeypatch.chdir(tmp_path)
    for name in ("data.csv", "other.csv"):
        deliveries(9).to_csv(name, index=False)
    done = cli(line)
    assert done.code == 2
    assert message in done.err
    assert sorted(os.listdir()) == ["data.csv", "other.csv"]


def test_in_a_terminal_it_asks_and_then_finishes_the_job(tmp_path):
    pty, termios = map(pytest.importorskip, ("pty", "termios"))
    deliveries(30).to_csv(tmp_path / "data.csv", index=False)
    screen, terminal = pty.openpty()
    line = [sys.executable, "-m", "evodedup", "dedupe", "data.csv", "--ask", "6", "--labels", "a.csv", "-o", "out.csv"]
    program = subprocess.Popen(line, cwd=tmp_path, stdin=terminal, stdout=terminal, stderr=terminal)
    os.close(terminal)

    shown = b""
    try:
        while chunk := os.read(screen, 4096):
            if b"[q] quit" in (shown := shown + chunk):
                one, other = re.findall(rb"(\d+)-\d+ ", shown)[:2]
                while termios.tcgetattr(screen)[3] & termios.ICANON:  # a key that comes too early is discarded
                    time.sleep(0.01)
                os.write(screen, b"y" if one == other else b"n")
                shown = b""
    except OSError:  # the program has closed its terminal
        pass
    finally:
        os.close(screen)
    assert program.wait() == 0
    assert b"Found 10 duplicates" in shown
    assert is_right(pd.read_csv(tmp_path / "out.csv", dtype=str))
    assert len(pd.read_csv(tmp_path / "a.csv")) <= 6


def test_the_evolved_formula_keeps_namesakes_apart_in_lookups_too():
    """No two people of the list share a name, so the name alone would fit its pseudo-labels."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"first name": words(rng, 200, 2), "last name": words(rng, 200)})
    people["email"] = [f"{word.lower()}@example.com" for word in words(rng, 200, 4)]
    people["phone"] = [f"+44 20 7{n:07}" for n in rng.choice(10**7, 200)]
    people["street"] = [f"{n + 1} {word} Road" for n, word in enumerate(words(rng, 200))]
    again = people[:90].mask((np.arange(90)[:, None] % 3 + 2) == np.arange(5), "")
    model = evodedup.run(pd.concat([people, again])).model
    assert model.stored.training.learner == "gp"
    namesakes = people[100:].assign(**{name: people[name][:100].to_numpy()[::-1] for name in ("phone", "street")})
    namesakes["email"] = "x" + people["email"][:100].to_numpy()
    index = model.index(people[100:])
    assert all(index.lookup(row) for row in people[100:110].to_dict("records"))
    assert not any(index.lookup(row) for row in namesakes[:20].to_dict("records"))
