"""A cluster gives what a local run gives: the same rows, cluster numbers and confidences."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

from evodedup import InputError, Model
from evodedup.blocking.keys import Key, Part
from evodedup.blocking.plan import Plan
from evodedup.customers import customers
from evodedup.distributed.files import list_files
from evodedup.distributed.keys import arrange_keys
from evodedup.distributed.load import load
from evodedup.evidence import children, soft_idf
from evodedup.evidence.registry import MEASURES
from evodedup.records.inputs import as_sources
from evodedup.results.run import start


def changed(model, **settings):
    return Model(model.stored.model_copy(update=settings))


def column_of(model, kind):
    return next(field.name for field in model.stored.columns if field.kind == kind)


@pytest.fixture
def check(client, in_parts, tmp_path):
    def compare(model, *frames, partition_size=None, suffix="parquet"):
        folders = [in_parts(frame, f"source {n}", suffix=suffix) for n, frame in enumerate(frames)]
        size = partition_size or sum(map(len, frames)) // 3
        outcome = model.apply_on(client, *folders, output=tmp_path / "out", partition_size=size)
        named = dict(zip(map(str, folders), frames, strict=True))
        found, expected = pd.read_parquet(tmp_path / "out"), model.apply(named).reset_index(drop=True)
        pd.testing.assert_frame_equal(found, expected, check_dtype=False, check_exact=True)
        sizes = expected["cluster_id"].value_counts()
        assert (outcome.records, outcome.duplicates) == (len(found), (sizes - 1).sum())
        assert outcome.clusters == (sizes > 1).sum()
        assert outcome.pairs == len(start(model.stored, as_sources([named])).context.candidates)
        assert sorted(tmp_path.iterdir()) == sorted([*folders, tmp_path / "out"])
        return outcome

    return compare


def test_one_table_of_csv_files_with_identical_rows(check, model, new):
    copies = pd.concat([new, new[:40], new[:10]]).sample(frac=1, random_state=0)
    assert check(model, copies.assign(id=[f"r{n}" for n in range(len(copies))]), suffix="csv").clusters > 100


def test_linking_by_neighbours_with_identical_rows_in_the_other_order(check, linker, new_catalogues):
    shop, market = (pd.concat([frame, frame[:20].assign(id=frame["id"][:20] + "b")]) for frame in new_catalogues)
    assert linker.stored.blocking.neighbours
    assert check(linker, market, shop).clusters > 80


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


def test_a_skewed_key_is_spread_and_walked_as_on_one_machine(check, client, model, in_parts, tmp_path_factory):
    name, date = column_of(model, "name"), column_of(model, "date")
    crowd = customers(6000, seed=2).drop(columns="person")
    crowd.loc[crowd.index % 10 > 0, name] = "Smith"
    key = Key(parts=(Part(column=name),), sort_by=date)
    skewed = changed(model, blocking=Plan(keys=(key,)))
    assert 290_000 < check(skewed, crowd).pairs < 301_000
    files = list_files([in_parts(crowd, "crowd")], None, None)
    _, job = load(client, skewed.stored, files, None, tmp_path_factory.mktemp("work"), 1500)
    arrange_keys(client, job)
    sizes = [len(job["key 0"].receive(number)) for number in range(job.partitions)]
    assert len(sizes) >= 4
    assert max(sizes) < 1.5 * np.mean(sizes)


def test_a_long_chain_of_matches(check, model, new):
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
    assert check(by_email, filled).clusters == 150 - 12


def test_files_without_rows_and_a_plan_without_keys(check, model, new):
    assert check(changed(model, blocking=Plan()), new[:2], partition_size=1).pairs == 0


def test_a_worker_is_killed_in_the_middle_of_a_run(check, client, model, new, tmp_path_factory):
    from distributed import WorkerPlugin

    marker = tmp_path_factory.mktemp("killed") / "marker"

    class Kill(WorkerPlugin):
        def transition(self, key, start, finish, **_):
            if str(key).startswith("score") and finish == "memory":
                try:
                    marker.touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    before = set(client.run(os.getpid).values())
    client.register_plugin(Kill(), name="kill")
    assert check(model, new).clusters > 100
    client.wait_for_workers(2)
    client.unregister_worker_plugin("kill")
    assert len(before & set(client.run(os.getpid).values())) == 1


def test_a_stray_date(check, model, new, caplog):
    check(model, new.assign(birth_date=["01/02/1985", *new["birth_date"][1:]]))
    (told,) = [record.getMessage() for record in caplog.records if record.module == "tasks"]
    assert "'01/02/1985' may have the day or the month first" in told
