import pandas as pd
import pytest

import evodedup


@pytest.fixture(scope="module")
def labelled_pairs(sample, together):
    matches = together(sample["id"], sample["person"])
    alike = together(sample["id"], sample["last_name"]) | together(sample["id"], sample["first_name"])
    rows = [(*pair, 1) for pair in sorted(matches)] + [(*pair, 0) for pair in sorted(alike - matches)[::3]]
    return pd.DataFrame(rows, columns=["left_id", "right_id", "label"])


def test_an_entity_file_teaches_what_the_column_does(model, sample):
    labels = sample[["id"]].assign(entity="other " + sample["person"])[::-1]
    assert evodedup.train(sample.drop(columns="person"), labels=labels).formula == model.formula


def test_records_without_a_label_are_not_non_matches(sample, unseen, brief):
    known = sample.index % 3 > 0
    by_file = evodedup.train(
        sample.drop(columns="person"), labels=sample.loc[known, ["id"]].assign(entity=sample["person"])
    )
    by_blanks = evodedup.train(sample.assign(person=sample["person"].where(known, " ")), entity="person", config=brief)
    assert by_file.stored.training.labelled_records == by_blanks.stored.training.labelled_records == known.sum()
    assert by_file.evaluate(unseen, entity="person")["f1"] > 0.9


def test_labelled_pairs_teach_too(files, cli, sample, unseen, labelled_pairs):
    sample.drop(columns="person").to_parquet("plain.parquet")
    labelled_pairs.to_csv("pairs.csv", index=False)
    assert cli("train plain.parquet --labels pairs.csv -o model.json").code == 0
    assert evodedup.load("model.json").evaluate(unseen, entity="person")["f1"] > 0.9


@pytest.mark.parametrize(
    ("yes", "no"), [("yes", "No"), ("TRUE", "FALSE"), (True, False), ("1.0", "0.0"), ("1,0", "0,00"), ("1e+00", "０")]
)
def test_spellings_of_a_label(model, sample, labelled_pairs, yes, no):
    spelled = labelled_pairs.assign(label=labelled_pairs["label"].map({1: yes, 0: no}))
    assert model.evaluate(sample, labels=spelled) == model.evaluate(sample, labels=labelled_pairs)


@pytest.mark.parametrize("gap", ["n/a", "unknown", "-", "NULL", "NA", "#N/A"])
def test_a_placeholder_is_no_entity(model, sample, gap):
    def figures(filler):
        return model.evaluate(
            sample.assign(person=sample["person"].where(sample.index % 3 > 0, filler)), entity="person"
        )

    assert figures(gap) == figures("")


def test_contradictory_pairs_are_set_aside(model, sample, caplog):
    a, b, c, d, e, f, g = sample["id"][:7]
    rows = [(a, b, 1), (b, c, 1), (a, c, 0), (d, e, 1), (e, d, 0), (f, g, "unsure")]
    figures = model.evaluate(sample, labels=pd.DataFrame(rows, columns=["left_id", "right_id", "label"]))
    assert (figures["true_pairs"], figures["labelled_records"]) == (2, 3)
    assert "Set aside 3 labels that contradict other labels, the first at labels, row 3" in caplog.text


def test_a_record_with_two_entities_is_set_aside(model, sample, caplog):
    a, b, c = sample["id"][:3]
    figures = model.evaluate(sample, labels=pd.DataFrame({"id": [a, b, b, c, c], "entity": [1, 1, 1, 1, 2]}))
    assert (figures["true_pairs"], figures["labelled_records"]) == (1, 2)
    assert "Set aside 2 labels" in caplog.text


def test_without_an_id_column_rows_count_from_1(model, sample):
    labels = pd.DataFrame({"id": (sample.index + 1).astype(float), "entity": sample["person"]})
    assert model.evaluate(sample.drop(columns="id"), labels=labels) == model.evaluate(sample, entity="person")


def test_blank_rows_of_label_and_candidate_files_are_skipped(files, cli, sample):
    a, b = sample["id"][:2]
    (files / "pairs.csv").write_text(f"left_id,right_id,label\n,,\n{a},{b},1\n,,\n")
    assert len(cli("score model.json sample.csv --candidates pairs.csv").out.splitlines()) == 2
    assert '"labelled_records": 2' in cli("evaluate model.json sample.csv --labels pairs.csv --json").out
    (files / "labels.csv").write_text(f"id,entity\n{a},1\n,\nnobody,1\n")
    assert "labels.csv, line 4: id 'nobody'" in cli("evaluate model.json sample.csv --labels labels.csv").err


def test_many_matches_with_random_non_matches_need_no_guess(sample, together, caplog):
    ids, person = sample["id"].tolist(), sample.set_index("id")["person"]
    rows = [(*pair, 1) for pair in sorted(together(ids, sample["person"]))[:150]]
    rows += [(a, b, 0) for a, b in zip(ids[:300], ids[300:], strict=False) if person[a] != person[b]]
    with caplog.at_level("INFO", "evodedup"):
        model = evodedup.train(
            sample.drop(columns="person"), labels=pd.DataFrame(rows, columns=["left_id", "right_id", "label"])
        )
    assert model.validation["f1"] > 0.9
    assert "overstate precision" in caplog.text
