"""The script's third part: each measure for each candidate, and the best that its rivals reach."""

from evodedup.evidence.registry import MEASURES, rivalled
from evodedup.evidence.tokens import rarity_sql
from evodedup.export.dialect import lines, selection, table
from evodedup.export.frozen import WHOLE, Frozen
from evodedup.export.records import RECORD_COUNT, tokens, tokens_table
from evodedup.export.scoring import comparison, forms

BOTH_WAYS = """(SELECT left_record AS one, right_record AS other FROM dedup_candidates
      UNION SELECT right_record, left_record FROM dedup_candidates)"""


def evidence(frozen: Frozen) -> list[str]:
    statements, joins, columns, rarities = [], [], {}, {}
    for leaf, form in forms(frozen).items():
        subjects, left, right = frozen.subjects(leaf), "a.{}", "b.{}"
        subject = subjects[0]
        if form.counts_values:
            rarities[f"rarity_{subject}"] = rarity_sql(f"sum(copies) OVER (PARTITION BY {subject})", RECORD_COUNT)
        if form.tokens:
            searched = WHOLE if MEASURES[leaf.measure].reads_whole else subject
            name = f"{tokens_table(subject, form.tokens)}_in_{searched}"
            statements += _overlap(name, subject, searched, form.tokens)
            left, right = (name.replace("dedup", side, 1) for side in "ab")
            joins += [
                f"LEFT JOIN {name} AS {side}\n    ON {side}.one = {one}_record AND {side}.other = {other}_record"
                for side, one, other in ((left, "left", "right"), (right, "right", "left"))
            ]
        columns[frozen.name(leaf)] = comparison(form.duckdb, subjects, left, right, rarity=f"a.rarity_{subject}")
    counted = f"(SELECT *,{selection(rarities)}\n    FROM dedup_records)" if rarities else "dedup_records"
    query = [
        f"SELECT dedup_candidates.*,{selection(columns)}\nFROM dedup_candidates",
        f"JOIN {counted} AS a ON a.record = left_record",
        "JOIN dedup_records AS b ON b.record = right_record",
        *dict.fromkeys(joins),
    ]
    about = "How alike each pair is, from 0 to 1. NULL where there is nothing to compare."
    return [*statements, table("dedup_evidence", about, "\n".join(query))]


def _overlap(name: str, subject: str, searched: str, cut: str) -> list[str]:
    own, others = tokens_table(subject, cut), tokens_table(searched, cut)
    weights = f"SELECT DISTINCT token, weight FROM {others}"
    weighted = f"(SELECT record, token, w.weight FROM {own}\n    JOIN ({weights}) AS w USING (token))"
    query = lines(
        """
        SELECT one, other, sum(a.weight) AS mass, sum(a.weight * a.weight) AS square,
            coalesce(sum(b.weight), 0) AS shared_mass, coalesce(sum(b.weight * b.weight), 0) AS shared_square,
            max(a.weight - coalesce(b.weight, 0)) AS unshared
        FROM {pairs}
        JOIN {own} AS a ON a.record = one
        LEFT JOIN {others} AS b ON b.record = other AND b.token = a.token
        GROUP BY ALL
        """,
        pairs=BOTH_WAYS,
        own=own if own == others else weighted,
        others=others,
    )
    about = "How much of one record's tokens the other holds, for each pair both ways round."
    return [tokens(subject, cut), tokens(searched, cut), table(name, about, query)]


def with_rivals(frozen: Frozen) -> tuple[list[str], str]:
    """The statements that find the rivals, and a query for the evidence together with theirs."""
    names = [frozen.name(leaf) for leaf in rivalled(frozen.stored.tree)]
    if not names:
        return [], "FROM dedup_evidence"
    ends = (("left", "right"), ("right", "left"))
    both = "\n      UNION ALL ".join(
        f"SELECT {a}_record AS record, {b}_source AS source, * FROM dedup_evidence" for a, b in ends
    )
    best = f"SELECT record, source,{selection({name: f'max({name})' for name in names})}\nFROM ({both})\nGROUP BY ALL"
    columns = {f"{a}_best_{name}": f"{a}_best.{name}" for name in names for a, _ in ends}
    joins = (
        f"\n  JOIN dedup_best AS {a}_best ON {a}_best.record = {a}_record AND {a}_best.source = {b}_source"
        for a, b in ends
    )
    about = "Rivals: the most that each record reaches among its candidates in each source."
    return [
        table("dedup_best", about, best)
    ], f"SELECT e.*,{selection(columns)}\n  FROM dedup_evidence AS e{''.join(joins)}"
