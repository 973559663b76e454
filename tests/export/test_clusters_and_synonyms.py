import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import evodedup
from evodedup.cleaning.backend import ARROW
from evodedup.export.backend import MOST_PHRASE_LETTERS, Expression, SqlBackend
from evodedup.export.dialect import DUCKDB, POSTGRESQL, literal


def test_the_clusters_are_the_connected_components_of_the_matches(run_script, duck, model, new, together):
    blank = pd.DataFrame({"id": ["blank 1", "blank 2"]})
    data = pd.concat([new, new[:20].assign(id=new["id"] + "b"), blank], ignore_index=True).fillna("")
    matches = run_script(model, data).query("match")
    ends = [pd.Index(data["id"]).get_indexer(matches[side]) for side in ("left_id", "right_id")]
    _, expected = connected_components(coo_array((np.ones(len(matches)), ends), shape=(len(data), len(data))))
    found = duck.table("record_clusters").df()
    assert sorted(found["id"]) == sorted(data["id"])
    assert together(found["id"], found["cluster_id"]) == together(data["id"], expected)


def test_the_script_applies_synonyms(run_script, difference, model, new):
    synonyms = {"Smith": "O'Neil Jr", "New York": "NYC", "Maria": "Mary", "Street": "Road"}
    stored = model.stored.model_validate(model.stored.model_dump() | {"synonyms": synonyms})
    pairs = run_script(evodedup.Model(stored), new)
    assert difference(evodedup.Model(stored), [new], pairs) < 1e-6 < difference(model, [new], pairs)


@pytest.mark.parametrize("engine", ["duck", "postgres"])
def test_phrases_are_replaced_as_in_the_library(request, engine):
    rng, words = np.random.default_rng(0), ["a", "b", "ab", "c+", "1.5", "105", "$", "é", "a-b", "a|b"]

    def phrases(count, longest):
        return [" ".join(rng.choice(words, rng.integers(1, longest + 1))) for _ in range(count)]

    table, texts = dict(zip(phrases(25, 3), phrases(25, 2), strict=True)), ["", *phrases(200, 7)]
    dialect = DUCKDB if engine == "duck" else POSTGRESQL
    ops = SqlBackend(dialect, sees_column=False)
    result = ops.replace_words(Expression("cell"), table)
    rows = f"SELECT * FROM (VALUES {', '.join(f'({literal(text)})' for text in texts)}) AS t(cell)"
    found = request.getfixturevalue(engine).execute(dialect.chain(rows, ops.steps, f"cell, {result}")).fetchall()
    assert dict(found) == dict(zip(texts, ARROW.replace_words(pa.array(texts), table).to_pylist(), strict=True))


def test_synonyms_are_exported_up_to_a_limit(duck):
    table = {f"{number * 7919:010x}": "x" for number in range(MOST_PHRASE_LETTERS // 10)}
    ops = SqlBackend(DUCKDB, sees_column=False)
    result = ops.replace_words(Expression("cell"), table)
    assert duck.execute(DUCKDB.chain(f"SELECT 'a {max(table)}' AS cell", ops.steps, result)).fetchall() == [("a x",)]
    with pytest.raises(evodedup.InputError, match="Train with fewer"):
        ops.replace_words(Expression("cell"), table | {"more": "x"})
