"""A cluster gives what a local run gives: the same rows, cluster numbers and confidences."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

from evodedup import InputError, Model, run
from evodedup.blocking.keys import Key, Part
from evodedup.blocking.plan import Plan
from evodedup.columns.ruled import with_rules
from evodedup.config import Config
from evodedup.customers import customers
from evodedup.distributed.keys import sorted_ranges
from evodedup.distributed.reading.load import load
from evodedup.distributed.reading.pieces import list_files
from evodedup.distributed.tasks import connected, gather
from evodedup.evidence import children, soft_idf
from evodedup.evidence.registry import MEASURES
from evodedup.labelling.sheet import open_sheet
from evodedup.records.ids import read_ids
from evodedup.records.inputs import as_sources
from evodedup.results.run import start


def changed(model, **settings):
    return Model(model.stored.model_copy(update=settings))


def column_of(model, kind):
    return next(field.name for field in model.stored.columns if field.kind == kind)


@pytest.fixture
def check(client, in_parts, tmp_path):
    def compare(model, *frames, partition_size=None, suffix="parquet", parts=2, rules=None, constraints=None):
        """With `rules`, the pairs and the merged records are compared too."""
        folders = [in_parts(frame, f"source {n}", parts, suffix) for n, frame in enumerate(frames)]
        size = partition_size or sum(map(len, frames)) // 3 + 1
        outputs = {name: tmp_path / name for name in (["output"] if rules is None else ["output", "pairs", "golden"])}
        outcome = model.apply_on(client, *folders, **outputs, rules=rules, constraints=constraints, partition_size=size)
        named = dict(zip(map(str, folders), frames, strict=True))
        local = model.run(named, constraints=constraints)
        expected = {"output": local.clusters()} | (
            {} if rules is None else {"pairs": local.pairs(), "golden": local.golden(rules)}
        )
        for name, frame in expected.items():
            found = pd.read_parquet(outputs[name])
            pd.testing.assert_frame_equal(found, frame.reset_index(drop=True), check_dtype=False, check_exact=True)
        sizes = expected["output"]["cluster_id"].value_counts()
        assert (outcome.records, outcome.duplicates) == (sizes.sum(), (sizes - 1).sum())
        assert outcome.clusters == (sizes > 1).sum()
        assert outcome.pairs == len(start(model.stored, as_sources([named])).context.candidates)
        assert sorted(tmp_path.iterdir()) == sorted([*folders, *outputs.values()])
        return outcome

    return compare


def test_one_large_file_with_identical_rows_constraints_pairs_and_merged_records(check, model, new, clusters):
    copies = pd.concat([new, new[:40], new[:10]], ignore_index=True)
    copies["id"] = [f"r{n}" for n in range(len(copies))]
    # Only one row shows that the day comes first, and only one is of the source that a rule prefers.
    copies["seen"] = [f"0{n % 9 + 1}/0{n % 7 + 1}/2020" for n in range(len(copies) - 1)] + ["25/12/2020"]
    copies["source"] = ["shop"] + ["web"] * (len(copies) - 1)
    matched = np.flatnonzero(clusters["cluster_id"] == clusters["cluster_id"].mode()[0])
    said = [(0, len(new), 0), (1, 300, 1), (len(new) + 2, 400, 1), (3, 500, 0), (*matched[:2], 0), (4, "gone", 1)]
    constraints = pd.DataFrame([(f"r{a}", f"r{b}", c) for a, b, c in said], columns=["left_id", "right_id", "label"])
    rules = {"*": "newest:seen", "email": "longest", "phone": "source:shop"}
    shuffled = copies.sample(frac=1, random_state=0)
    assert check(model, shuffled, suffix="csv", parts=1, rules=rules, constraints=constraints).clusters > 100


def test_linking_by_neighbours_with_identical_rows_in_the_other_order(check, linker, new_catalogues):
    """Without ids, rows are named by their numbers in the whole source."""
    shop, market = (pd.concat([frame, frame[:20]]).drop(columns="id") for frame in new_catalogues)
    assert linker.stored.blocking.neighbours
    constraints = pd.DataFrame({"left_id": [100, 1], "right_id": [140, 3], "label": [1, 1]})
    assert check(linker, market, shop, rules={"*": "source:2"}, constraints=constraints).clusters > 80


def test_answers_about_data_without_ids_follow_their_rows(check, model, new):
    rows = pd.concat([new[:90], new[:1]]).drop(columns="id")
    sheet, _ = open_sheet(None, read_ids(as_sources([rows]), None))
    for pair, answer in (((0, 90), False), ((3, 80), True), ((5, 1), True)):
        sheet.add(pair, answer)
    moved = rows.drop(index=1)[::-1]
    assert (
        check(model, moved, constraints=sheet.table.to_pandas()).clusters
        == 1 + (model.apply(moved[1:])["cluster_id"].value_counts() > 1).sum()
    )


def test_a_model_learned_without_labels(check, new):
    assert check(run(new[:300]).model, new).clusters > 100


@pytest.mark.parametrize("is_present", [True, False])
def test_confidence_is_lowered_by_a_column_that_the_formula_does_not_read(check, new, is_present):
    entered = new[:300].assign(created_at=[f"2024-{1 + n % 12:02}-{1 + n % 25:02}" for n in range(300)])
    model = run(entered).model
    assert "created_at" in model.stored.training.assumptions
    assert "created_at" not in [field.name for field in model.stored.needed_columns()]
    check(model, entered if is_present else new[:300])


def test_a_column_that_one_source_keeps_in_several(check, new):
    whole = new[:300].drop_duplicates("last_name")[["first_name", "last_name", "street", "city"]]
    joined = whole.assign(street=whole["street"] + ", " + whole["city"]).drop(columns="city")
    model = run(whole, joined).model
    assert any(field.details for field in model.stored.columns)
    assert check(model, whole, joined, rules={}).clusters > 50


def test_neighbours_that_tie_and_search_with_rare_tokens_only(check, model):
    many = customers(7000, seed=1).drop(columns="person")
    few_words = many.assign(**dict.fromkeys(many.columns.drop(["id", column_of(model, "name")])[1:], ""))
    plan = Plan(neighbours=2)
    assert check(changed(model, blocking=plan), pd.concat([many[:6000], few_words[6000:]])).clusters > 100


def test_every_measure_of_flat_data_and_every_view(check, linker, new_catalogues):
    names = [name for name in MEASURES if name not in children.MEASURES | soft_idf.MEASURES]
    terms = [f"{name}({', '.join(['title', 'brand'][: MEASURES[name].arity])})" for name in names]
    rivals = "rival(gram_cosine(title)) - rival_left(word_cosine(title)) - rival_right(rare(brand))"
    rivals += " + lead_left(aligned(title)) - lead_right(same(brand))"
    assert check(linker.with_formula(f"0.5 * ({' + '.join(terms)}) - {rivals} - 4"), *new_catalogues).clusters > 20


def test_a_skewed_key_is_spread_and_walked_as_on_one_machine(check, client, model, in_parts):
    name, date = column_of(model, "name"), column_of(model, "date")
    crowd = customers(6000, seed=2).drop(columns="person")
    crowd.loc[crowd.index % 10 > 0, name] = "Smith"
    key = Key(parts=(Part(column=name),), sort_by=date)
    skewed = changed(model, blocking=Plan(keys=(key,)))
    assert 290_000 < check(skewed, crowd).pairs < 301_000
    with connected(client):
        loaded = load(skewed.stored, list_files([in_parts(crowd, "crowd")], None, None), None, 1500, with_ids=False)
        sizes = gather(lambda tables: len(tables[0]["record"]), sorted_ranges(loaded.job, [key], loaded.partitions))
    assert len(sizes) >= 4
    assert max(sizes) < 1.5 * np.mean(sizes)


def test_a_long_chain_of_matches(check, model, new, monkeypatch):
    monkeypatch.setattr("evodedup.distributed.clusters.fewer", lambda chunks: chunks)  # so no task sees the whole chain
    name, code = column_of(model, "name"), column_of(model, "code")
    links = np.arange(200)
    chain = new[:200].assign(**{name: [f"n{n}" for n in links // 2], code: [f"c{n}" for n in (links + 1) // 2]})
    keys = tuple(Key(parts=(Part(column=column),), sort_by=column) for column in (name, code))
    linked = changed(model, blocking=Plan(keys=keys)).with_formula(f"9 * same({name}) + 9 * same({code}) - 3")
    assert check(linked, chain).pairs == 199


def test_dates_are_read_as_their_whole_source_shows(check, model, new):
    date = column_of(model, "date")
    # Only the last file shows that the month comes first.
    pairs = new[:30].assign(**{date: ["02/03/1990", "1990-02-03"] + [""] * 27 + ["12/25/1980"]})
    plan = Plan(keys=(Key(parts=(Part(column=date),), sort_by=date),))
    assert check(changed(model, blocking=plan).with_formula(f"20 * same({date}) - 5"), pairs).clusters == 1


def test_dates_in_doubt_stop_a_run_only_where_their_order_matters(check, client, model, new, in_parts, tmp_path):
    date = column_of(model, "date")
    plan = Plan(keys=(Key(parts=(Part(column=date),), sort_by=date),))
    by_date = changed(model, blocking=plan).with_formula(f"20 * same({date}) - 5")
    assert check(by_date, new[:3].assign(**{date: ["02/03/1990", "04/05/1971", "02/03/1990"]})).clusters == 1
    mixed = in_parts(new[:3].assign(**{date: ["02/03/1990", "", "1990-02-03"]}), "mixed")
    for stopped, data in ((by_date.with_formula(f"20 * days({date}) - 5"), tmp_path / "source 0"), (by_date, mixed)):
        with pytest.raises(InputError, match="day or the month first"):
            stopped.apply_on(client, data, output=tmp_path / "stopped")


def test_a_filler_that_no_single_file_shows_and_a_key_of_initials(check, model, new):
    name, email = "last_name", "email"
    filled = new[:300].assign(**{email: [f"p{n // 2}@example.com" for n in range(300)]})
    filled.loc[filled.index[::25], email] = "front.desk@example.com"
    keys = (
        Key(parts=(Part(column=email),), sort_by=name),
        Key(parts=(Part(column=name, take="initials"),), sort_by=name),
    )
    by_email = changed(model, blocking=Plan(keys=keys)).with_formula(f"20 * same({email}) - 5")
    assert check(by_email, filled, parts=3).clusters == 150 - 12


def test_files_without_rows_and_a_plan_without_keys(check, model, new):
    assert check(changed(model, blocking=Plan()), new[:2], partition_size=1, parts=3, rules={}).pairs == 0


def test_a_worker_is_killed_in_the_middle_of_a_run(check, client, model, new, tmp_path_factory):
    from distributed import WorkerPlugin

    marker = tmp_path_factory.mktemp("killed") / "marker"

    class Kill(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if "score" in str(key) and finish == "memory":
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    before = set(client.run(os.getpid).values())
    client.register_plugin(Kill(), name="kill")
    assert check(model, new).clusters > 100
    client.wait_for_workers(2, timeout=120)
    client.unregister_worker_plugin("kill")
    assert len(before & set(client.run(os.getpid).values())) == 1


def test_a_stray_date_is_weighed_against_its_whole_source(check, model, new, caplog):
    strays = new[:120].assign(birth_date=["01/02/1985", *(f"{1880 + n}-05-06" for n in range(119))])
    check(model, strays, parts=9, partition_size=120)
    (told,) = [record.getMessage() for record in caplog.records if record.module == "tasks"]
    assert "'01/02/1985' may have the day or the month first" in told


@pytest.mark.parametrize("seed", range(2))
def test_no_cluster_breaks_a_rule(check, model, new, seed, tmp_path):
    rng = np.random.default_rng(seed)

    def drawn(values, share):
        return np.where(rng.random(len(new)) < share, [f"k{n}" for n in rng.integers(values, size=len(new))], "")

    data = new.assign(zone=drawn(3, 0.5), card=drawn(150, 0.4), badge=drawn(100, 0.2))
    data = pd.concat([data, data[:60].assign(id=lambda rows: rows["id"] + "b")], ignore_index=True)
    config = Config(must_agree=("zone",), same_if=("card", "badge"))
    ruled = changed(model, columns=tuple(with_rules(model.stored.columns, as_sources([data]), config)))
    ends = rng.permutation(data["id"])[:40].reshape(2, 20)
    constraints = pd.DataFrame({"left_id": ends[0], "right_id": ends[1], "label": [0, 1] * 10})
    check(ruled, data, constraints=constraints, rules={})
    found = pd.read_parquet(tmp_path / "output")
    zone = found[found["zone"] != ""].groupby("cluster_id")["zone"]
    assert zone.nunique().max() == 1
    for column in ("card", "badge"):
        for _, clusters in found[found[column] != ""].groupby(column)["cluster_id"]:
            zones = zone.first().reindex(clusters.unique())
            assert len(zones) == 1 or zones.notna().all() and zones.is_unique
