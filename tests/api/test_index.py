"""Looking single records up. The independent answer is a batch of the master list and the record."""

import datetime
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import evodedup
from evodedup import InputError
from evodedup.evidence.registry import MEASURES, RIVAL_VIEWS

LOWEST = 0.06  # a threshold that lets weak candidates through too
ANNA = {
    "first_name": "Annabel",
    "last_name": "Quillfeather",
    "birth_date": "1961-03-04",
    "email": "a.quill@example.org",
    "phone": "503-555-0188",
    "street": "17 Foundry Lane",
    "city": "Portland",
    "postcode": "97205",
}


@pytest.fixture(scope="module")
def master(new):
    return pd.concat([new[40:], pd.DataFrame([ANNA | {"id": "anna"}])], ignore_index=True)


@pytest.fixture(scope="module")
def arrivals(new):
    return new[:40].to_dict("records")


@pytest.fixture(scope="module")
def index(model, master):
    return model.index(master)


def found(index, record):
    return {match.id: match.probability for match in index.lookup(record, threshold=LOWEST)}


def in_a_batch(model, master, record, ids):
    everyone = pd.concat([master, pd.DataFrame([record | {"id": "asked"}])], ignore_index=True)
    scored = model.score(everyone, candidates=pd.DataFrame({"left_id": list(ids), "right_id": "asked"}))
    return dict(zip(ids, scored["probability"], strict=True))


def assert_as_in_a_batch(model, index, master, records, tolerance=1e-9):
    compared = 0
    for record in records:
        if matches := found(index, record):
            assert matches == pytest.approx(in_a_batch(model, master, record, matches), abs=tolerance)
            compared += len(matches)
    assert compared


def test_a_match_has_its_id_cluster_probability_and_row(model, master, index):
    (match,) = index.lookup(ANNA | {"last_name": "Quilfeather"})
    assert (match.id, match.record) == ("anna", ANNA | {"id": "anna"})
    assert match.cluster_id == model.apply(master).set_index("id").loc["anna", "cluster_id"]
    assert match.probability > 0.9
    assert len(index) == len(master)


def test_it_finds_the_matches_of_a_batch_likeliest_first(model, new, master, index, arrivals):
    pairs = model.pairs(new).query("probability > 0.9")
    expected = {frozenset(pair) for pair in zip(pairs["left_id"], pairs["right_id"], strict=True)}
    expected = {pair for pair in expected if len(pair & set(master["id"])) == 1}
    met = set()
    for record in arrivals:
        matches = index.lookup(record)
        assert matches == sorted(matches, key=lambda match: -match.probability)
        met |= {frozenset((record["id"], match.id)) for match in matches}
    assert len(expected) > 10
    assert expected <= met


def test_a_learned_model_gives_the_probability_of_a_batch(model, master, index, arrivals):
    """One more record moves the batch's estimate of how common duplicates are a little."""
    assert_as_in_a_batch(model, index, master, arrivals[:12], tolerance=0.01)


def test_a_model_learned_without_labels_gives_the_probability_of_a_batch(master, arrivals):
    few = master[:150]
    model = evodedup.run(few).model
    assert_as_in_a_batch(model, model.index(few), few, arrivals[:15], tolerance=0.01)


def test_a_list_without_duplicates_of_its_own_still_matches_new_records(model, unseen):
    clean = unseen.drop_duplicates("person")
    index, again = model.index(clean), unseen.drop(clean.index)[:40]
    people = [[match.record["person"] for match in index.lookup(record)] for record in again.to_dict("records")]
    assert sum(matched == [person] for matched, person in zip(people, again["person"], strict=True)) >= 37


def test_every_measure_gives_the_probability_of_a_batch(model, master, arrivals):
    columns = {"days": "birth_date", "close": "postcode", "found": "last_name", "swapped": "first_name, last_name"}
    columns |= {"near": "postcode, postcode", "within_year": "birth_date"}
    terms = [f"0.1 * {name}({columns.get(name, 'street')})" for name in MEASURES]
    edited = model.with_formula(" + ".join(["score = -1 + gram_cosine(record)", *terms]))
    few = master[:300]  # fewer than the sample, so that the odds are not corrected for size
    assert_as_in_a_batch(edited, edited.index(few), few, [*arrivals[:6], few.iloc[0].to_dict()])


@pytest.fixture(scope="module")
def with_rivals(model):
    terms = [f"{n + 1} * {view}(edits(street))" for n, view in enumerate(("rival", "lead_left", "lead_right"))]
    return model.with_formula(" + ".join(["score = -1", *terms]))


@pytest.mark.parametrize("added", [0, 1, 20, 100])
def test_rivals_count_as_in_a_batch_among_copies_and_added_records(with_rivals, master, arrivals, added):
    few = pd.concat([master[:3].assign(id=["a", "b", "c"]), master[:300], master[2:5].assign(id=["d", "e", "f"])])
    index = with_rivals.index(few[: len(few) - added])
    for start in range(len(few) - added, len(few), 7):
        index.add(few[start : start + 7])
    copies = few.iloc[[0, 2, -1, 10, -5]].to_dict("records")
    assert_as_in_a_batch(with_rivals, index, few, [*arrivals[:5], *copies])


@pytest.mark.parametrize("role", [0, 1])
def test_a_linking_model_looks_records_of_one_table_up_in_the_other(linker, new_catalogues, role):
    terms = [f"0.5 * {view}(gram_cosine(title))" for view in RIVAL_VIEWS]
    edited = linker.with_formula(" + ".join(["score = -1 + 3 * aligned(title)", *terms]))
    tables = [table.drop(columns="product") for table in new_catalogues]
    index, asking = edited.index(tables[role]), tables[1 - role]
    for row in range(4):
        record = asking[row : row + 1].assign(id="asked")
        matches = found(index, record.iloc[0].to_dict())
        ids = [list(matches), ["asked"] * len(matches)][:: 1 - 2 * role]
        batch = [tables[role], record][:: 1 - 2 * role]
        scored = edited.score(*batch, candidates=pd.DataFrame({"left_id": ids[0], "right_id": ids[1]}))
        assert len(matches)
        assert list(matches.values()) == pytest.approx(scored["probability"].tolist(), abs=1e-9)


def test_nested_records_are_looked_up_as_in_a_batch():
    names = [
        f"{first} {last}" for first in ("ada", "bruno", "carla", "dev", "elif") for last in ("moss", "ng", "okafor")
    ]
    films = [
        {"id": str(n), "title": f"film {n // 4}", "cast": [{"name": names[(n // 2 * step) % 15]} for step in (1, 2, 7)]}
        for n in range(40)
    ]
    labelled = pd.DataFrame(films).assign(entity=[n // 2 for n in range(40)])
    model = evodedup.train(labelled, entity="entity", config={"settings": {"generations": 1}})
    measures = [name for name, measure in MEASURES.items() if measure.compare.__module__.endswith("children")]
    model = model.with_formula("score = -1 + " + " + ".join(f'0.3 * {name}("cast/name")' for name in measures))
    index = model.index(pd.DataFrame(films[:30]))
    index.add(films[30:32])
    asked = [films[3] | {"cast": films[3]["cast"][:2]}, films[30]]
    assert_as_in_a_batch(model, index, pd.DataFrame(films[:32]), asked)


@pytest.mark.parametrize("indexed", [5, 400])
def test_a_filler_of_the_master_list_is_no_evidence(model, master, indexed):
    edited = model.with_formula("score = -2 + 5 * same(email) + same(last_name) + same(first_name) + same(phone)")
    filled = master[:400].copy()
    filled.loc[::8, "email"] = "front.desk@clinic.org"
    index = edited.index(filled[:indexed])
    index.add(filled[indexed:])
    assert index.lookup(ANNA | {"email": "front.desk@clinic.org"}) == []
    assert_as_in_a_batch(edited, index, filled, [filled.iloc[8].to_dict() | {"phone": ""}])


@pytest.mark.parametrize(
    "change",
    [
        {"postcode": 97205, "birth_date": datetime.date(1961, 3, 4)},
        {"postcode": 97205.0, "birth_date": pd.Timestamp("1961-03-04")},
        {"photo": "x" * 2_000_000, "tags": {"a", "b"}, "form": {"step": [1, {}]}, 7: object(), None: None},
    ],
    ids=["int and date", "float and timestamp", "extra keys"],
)
def test_types_and_extra_keys_change_nothing(index, change):
    assert index.lookup(ANNA | change) == index.lookup(ANNA) != []


def test_keys_are_spelled_as_freely_as_headers_and_may_be_missing(index):
    assert index.lookup({key.replace("_", " ").title(): value for key, value in ANNA.items()}) == index.lookup(ANNA)
    without = {key: value for key, value in ANNA.items() if key != "phone"}
    for blank in ("", None, float("nan"), pd.NA):
        assert index.lookup(ANNA | {"phone": blank}) == index.lookup(without) != []


def test_a_record_with_nothing_to_compare_matches_nothing(index, caplog):
    assert index.lookup({}) == index.lookup({"surname_typo": "Quillfeather"}) == []
    assert "none of the columns" in caplog.text


def test_a_date_is_read_as_the_master_list_writes_them(model, master):
    edited = model.with_formula("score = -3 + 6 * same(birth_date)")
    american = master.assign(birth_date=pd.to_datetime(master["birth_date"], format="ISO8601", errors="coerce"))
    american["birth_date"] = american["birth_date"].dt.strftime("%m/%d/%Y")
    assert [match.id for match in edited.index(american).lookup(ANNA | {"birth_date": "03/04/1961"})] == ["anna"]


def test_a_date_that_the_master_list_does_not_settle_is_refused(model, master):
    columns = [field.model_copy(update={"date_order": None}) for field in model.stored.columns]
    undecided = evodedup.Model(model.stored.model_copy(update={"columns": tuple(columns)}))
    with pytest.raises(InputError, match="day or the month first"):
        undecided.index(master[-1:]).lookup(ANNA | {"birth_date": "03/04/1961"})


def test_an_added_record_is_found_and_joins_its_best_match(model, master):
    index = model.index(master[:-1])
    before = model.apply(master[:-1])["cluster_id"]
    assert index.lookup(ANNA) == []
    assert index.add(ANNA | {"id": "anna"}) == [before.max() + 1]
    again = [ANNA | {"id": "ann", "phone": ""}, master.iloc[0].to_dict() | {"id": "copy"}]
    assert index.add(again) == [before.max() + 1, before[0]]
    assert {match.id: match.cluster_id for match in index.lookup(ANNA)} == dict.fromkeys(
        ("anna", "ann"), before.max() + 1
    )
    assert len(index) == len(master) + 2


def test_an_empty_list_without_ids_numbers_what_is_added(model, master):
    index = model.index(master[:0].drop(columns="id"))
    assert index.lookup(ANNA) == []
    assert index.add([ANNA, master.iloc[0].drop("id").to_dict(), ANNA]) == [1, 2, 1]
    assert [match.id for match in index.lookup(ANNA)] == ["1", "3"]


@pytest.mark.parametrize("ids", [["fresh", "anna"], ["fresh", "fresh"], ["fresh", None]])
def test_records_with_a_taken_or_blank_id_are_refused_together(index, ids):
    size, matches = len(index), index.lookup(ANNA)
    with pytest.raises(InputError, match="id"):
        index.add([ANNA | {"id": id} for id in ids])
    assert (len(index), index.lookup(ANNA)) == (size, matches)


def test_threads_look_up_while_others_add(model, master, arrivals):
    index = model.index(master[-150:])

    def add_and_find(record):
        index.add(record)
        return record["id"] in found(index, record), [match.id for match in index.lookup(ANNA)]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(add_and_find, arrivals)) == [(True, ["anna"])] * len(arrivals)
    assert len(index) == 150 + len(arrivals)


def test_wrong_arguments_are_named(model, linker, master, index, new_catalogues):
    for call, words in [
        (lambda: index.lookup([ANNA]), "record takes a dict"),
        (lambda: index.lookup(ANNA, threshold=2), "threshold 2"),
        (lambda: index.add(7), "added"),
        (lambda: model.index(master, source=2), "source takes a number from 1 to 1"),
        (lambda: linker.index(*new_catalogues), "Index one of them"),
    ]:
        with pytest.raises(InputError, match=words):
            call()


@pytest.fixture(scope="module")
def vendors():
    rng = np.random.default_rng(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    others = [f"{''.join(rng.choice(syllables, 4))} {rng.choice(['Systems', 'Networks', 'Foods'])}" for _ in range(300)]
    table = pd.DataFrame({"vendor": ["Cisco Systems"] * 1000 + ["Studio 12345"] * 5 + others})
    return evodedup.run(table).model.index(table)


@pytest.mark.parametrize("typed", ["Cisco Sytems", "Csico Systems", "Cisco Systens", "Ciscoo Systems", "isco Systems"])
def test_a_typing_error_in_a_common_name_is_forgiven(vendors, typed):
    (match,) = vendors.lookup({"vendor": typed}, one_per_cluster=True)
    assert match.record == {"vendor": "Cisco Systems"}
    assert match.probability < vendors.lookup({"vendor": "Cisco Systems"})[0].probability


@pytest.mark.parametrize("typed", ["Zebra Systems", "Studio 12346"])
def test_another_name_is_no_typing_error(vendors, typed):
    assert vendors.lookup({"vendor": typed}) == []


def test_one_match_for_each_cluster(vendors):
    every_row = vendors.lookup({"vendor": "Cisco Systems"})
    assert len(every_row) == 1000
    assert vendors.lookup({"vendor": "Cisco Systems"}, one_per_cluster=True) == every_row[:1]
