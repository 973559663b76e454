"""The script's second part: the pairs that the blocking plan gives."""

from itertools import product

from evodedup.blocking.keys import (
    ALL_BUT_INITIALS,
    CHEAP_PAIRS,
    LARGE_DATA,
    NARROWEST_WINDOW,
    SMALL_DATA,
    SMALL_WORD,
    WIDEST_WINDOW,
    Key,
)
from evodedup.blocking.neighbours import LOOKUPS_EACH, LOOKUPS_IN_ALL
from evodedup.blocking.sorting import KEYWORDS, NO_KEYWORD, Pass
from evodedup.errors import InputError
from evodedup.evidence.tokens import CUT_SQL, digits, grams, word_pairs, words
from evodedup.export.calibrated_model import WHOLE, CalibratedModel
from evodedup.export.dialect import DUCKDB, case, comment, fill, lines, number, table
from evodedup.export.records import tokens, tokens_table

_SPOKEN = DUCKDB.rewrite("$text", [SMALL_WORD])
# The part of `$text` that a key takes, as in `blocking/keys.py`.
TAKES = {
    "all": "$text",
    **{f"first {count}": f"left($text, {count})" for count in (2, 4, 5, 8)},
    "last 4": "right($text, 4)",
    "first word": f"{CUT_SQL[words]}[1]",
    "last word": f"{CUT_SQL[words]}[-1]",
    "first number": f"{CUT_SQL[digits]}[1]",
    "initials": case({f"contains({_SPOKEN}, ' ')": DUCKDB.rewrite(_SPOKEN, [ALL_BUT_INITIALS])}, "$text"),
}


def candidates(model: CalibratedModel) -> list[str]:
    """The statements from `dedup_records` to `dedup_candidates`."""
    plan = model.stored.blocking
    statements = []
    found = ["SELECT record AS one, record AS other FROM dedup_records WHERE copies > 1"]
    if keys := [key for key in plan.keys if isinstance(key, Key)]:
        statements += _keys(model, keys)
        found.append("FROM dedup_key_pairs")
    passes = [key for key in plan.keys if isinstance(key, Pass)]
    for n, sorting in enumerate(passes, 1):
        statements += _pass(model, sorting, f"dedup_pass_{n}")
        found.append(f"FROM dedup_pass_{n}")
    if plan.neighbours:
        statements += _neighbours(model)
        found.append("FROM dedup_neighbours")
    query = lines(
        """
        SELECT DISTINCT a.record AS left_record, b.record AS right_record,
            a.source AS left_source, b.source AS right_source
        FROM ({found})
        JOIN dedup_records AS a ON a.record = least(one, other)
        JOIN dedup_records AS b ON b.record = greatest(one, other)
        WHERE a.source <> b.source OR list_contains({within}, a.source)
        """,
        found="\n      UNION ALL ".join(found),
        within=[n for n, role in enumerate(model.stored.sources, 1) if role.within],
    )
    about = "The pairs to score. A record that stands for several rows is paired with itself too."
    return [*statements, table("dedup_candidates", about, query)]


def _keys(model: CalibratedModel, keys: list[Key]) -> list[str]:
    """As `blocking.keys.arrange`: each key gets the widest window whose pairs stay within its budget."""
    keyed = "\n    UNION ALL\n    ".join(_keyed(model, key, n) for n, key in enumerate(keys, 1))
    blocks = lines(
        """
        SELECT rule, optional, block, record, count(*) OVER (PARTITION BY rule, block) AS size,
            row_number() OVER (
                PARTITION BY rule, block ORDER BY left(hex(spelling), 16) NULLS FIRST, fingerprint) AS place
        FROM (
            {keyed})
        WHERE block IS NOT NULL
        QUALIFY size > 1
        """,
        keyed=keyed,
    )
    pairs = lines(
        """
        WITH sizes AS (SELECT rule, optional, size, count(*) AS blocks FROM dedup_blocks WHERE place = 1 GROUP BY ALL),
        -- The pairs that each key makes with each width of window. A block has size - step pairs that far apart.
        costs AS (
            SELECT rule, optional,
                sum(sum(blocks * greatest(size - step, 0))) OVER (PARTITION BY rule ORDER BY step) AS pairs
            FROM sizes, generate_series(1, {widest}) AS steps(step) GROUP BY rule, optional, step),
        -- The widest window within the budget, which is the number of widths that fit it.
        windows AS (
            SELECT rule, optional, count(*) FILTER (
                pairs <= {cheap} OR NOT optional AND pairs <= {each} * (
                    SELECT least(count(*), sqrt(count(*) * {large})) FROM dedup_records)) AS width
            FROM costs GROUP BY ALL),
        partners AS (
            SELECT rule, block, record,
                place + unnest(generate_series(1, least(greatest(width, {narrowest}), size - place))) AS place
            FROM dedup_blocks JOIN windows USING (rule, optional)
            WHERE NOT optional OR (width >= {narrowest} AND (SELECT count(*) FROM dedup_records) <= {small}))
        SELECT a.record AS one, b.record AS other FROM partners AS a JOIN dedup_blocks AS b USING (rule, block, place)
        """,
        widest=WIDEST_WINDOW,
        narrowest=NARROWEST_WINDOW,
        cheap=CHEAP_PAIRS,
        small=SMALL_DATA,
        large=LARGE_DATA,
        each=number(model.stored.blocking.pairs_per_record),
    )
    return [
        table("dedup_blocks", "Records that share a key, in alphabetical order.", blocks),
        table("dedup_key_pairs", "Each record with the next few of its block, as many as the budget allows.", pairs),
    ]


def _keyed(model: CalibratedModel, key: Key, rule: int) -> str:
    if any(part.take not in TAKES for part in key.parts):
        raise InputError(f"An export cannot express the blocking key {key}. Take it out of the model.")
    block = " || '|' || ".join(fill(TAKES[part.take], text=f"{model.names[part.column]}_loose") for part in key.parts)
    return (
        f"{comment(str(key))}\n    SELECT {rule} AS rule, {key.optional} AS optional, {block} AS block,\n"
        f"        {model.names[key.sort_by]}_loose AS spelling, record, fingerprint FROM dedup_records"
    )


def _pass(model: CalibratedModel, sorting: Pass, name: str) -> list[str]:
    """Sorted neighbourhood: records are sorted by the keywords of one column (`a`), and then of another (`b`)."""
    subjects = model.names[sorting.column], model.names[sorting.sort_by]
    ranks = [f"a.keywords[{(sorting.keyword - 1 + n) % KEYWORDS + 1}]" for n in range(KEYWORDS)]
    ranks += [f"b.keywords[{n + 1}]" for n in range(KEYWORDS)]
    query = lines(
        """
        WITH a AS ({keywords}),
        b AS ({tie_breakers}),
        sorted AS (
            SELECT record, row_number() OVER (ORDER BY {ranks}, fingerprint) AS place
            FROM dedup_records JOIN a USING (record) LEFT JOIN b USING (record) WHERE {first} IS NOT NULL)
        SELECT a.record AS one, b.record AS other
        FROM (SELECT record, place + unnest(range(1, {window})) AS place FROM sorted) AS a
        JOIN sorted AS b USING (place)
        """,
        keywords=_keywords(subjects[0]),
        tie_breakers=_keywords(subjects[1]),
        ranks=", ".join(f"coalesce({rank}, {NO_KEYWORD})" for rank in ranks),
        first=ranks[0],
        window=sorting.window,
    )
    return [*(tokens(subject, CUT_SQL[words]) for subject in subjects), table(name, f"A {sorting}.", query)]


def _keywords(subject: str) -> str:
    """For each record, the words that it shares with another, the rarest first."""
    return (
        "SELECT record, list(CAST(dedup_hash(token) AS HUGEINT) ORDER BY holders, dedup_hash(token)) AS keywords\n"
        f"    FROM {tokens_table(subject, CUT_SQL[words])} WHERE holders > 1 GROUP BY record"
    )


def _neighbours(model: CalibratedModel) -> list[str]:
    """As `blocking.neighbours`: nearest neighbours by TF-IDF cosine over the whole record."""
    within = {n: role.within for n, role in enumerate(model.stored.sources, 1)}
    searches = [(source, target) for source, target in product(within, repeat=2) if source != target or within[source]]
    vectors = lines(
        """
        SELECT record, source, CAST(dense_rank() OVER (ORDER BY word NULLS FIRST, token) AS INTEGER) AS token,
            weight / sqrt(sum(weight * weight) OVER (PARTITION BY record, word IS NULL)) AS weight
        FROM (SELECT *, NULL AS word FROM {grams} UNION ALL SELECT *, dedup_hash(token) FROM {words})
        JOIN dedup_records USING (record)
        """,
        grams=tokens_table(WHOLE, CUT_SQL[grams]),
        words=tokens_table(WHOLE, CUT_SQL[word_pairs]),
    )
    nearest = lines(
        """
        WITH searches(source, target) AS (VALUES {searches}),
        budgets AS (SELECT source, greatest({each}, {in_all} // count(*)) AS lookups FROM dedup_records GROUP BY ALL),
        postings AS (SELECT source AS target, token, count(*) AS holders FROM dedup_vectors GROUP BY ALL),
        -- A record searches with its rarest tokens, until their holders use up its budget.
        queries AS (
            SELECT record, source, target, token, weight
            FROM dedup_vectors JOIN searches USING (source)
            JOIN postings USING (target, token) JOIN budgets USING (source)
            QUALIFY sum(holders) OVER (PARTITION BY record, target ORDER BY holders, token) <= lookups),
        cosines AS (
            SELECT q.record AS one, v.record AS other, q.source, target, round(sum(q.weight * v.weight), 9) AS cosine
            FROM queries AS q JOIN dedup_vectors AS v ON v.source = target AND v.token = q.token GROUP BY ALL),
        -- One more than is wanted, since in its own source a record is nearest to itself.
        nearest AS (
            SELECT one, source = target AS finds_itself, min_by(other, (-cosine, other), {count} + 1) AS others
            FROM cosines GROUP BY one, source, target)
        FROM (SELECT one, unnest(others[:{count} + CAST(finds_itself AS INTEGER)]) AS other FROM nearest)
        WHERE one <> other
        """,
        searches=", ".join(map(str, searches)) or "(0, 0)",  # VALUES needs a row, and no source has the number 0
        each=LOOKUPS_EACH,
        in_all=LOOKUPS_IN_ALL,
        count=model.stored.blocking.neighbours,
    )
    return [
        *(tokens(WHOLE, CUT_SQL[cut]) for cut in (grams, word_pairs)),
        table("dedup_vectors", "Each record's letter triples and pairs of words, as two vectors of length 1.", vectors),
        table("dedup_neighbours", "Each record's nearest neighbours, searched with its rarest tokens.", nearest),
    ]
