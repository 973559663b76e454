"""The script's third part: each measure for each candidate, and the best that its rivals reach."""

from evodedup.evidence.measure import Sql
from evodedup.evidence.registry import MEASURES, rivalled
from evodedup.evidence.tokens import rarity_sql
from evodedup.export.alignment import aligned_words
from evodedup.export.calibrated_model import WHOLE, CalibratedModel
from evodedup.export.dialect import lines, selection, table
from evodedup.export.records import RECORD_COUNT, tokens, tokens_table
from evodedup.export.scoring import comparison, forms
from evodedup.formula.nodes import Leaf

BOTH_WAYS = """(SELECT left_record AS one, right_record AS other FROM dedup_candidates
      UNION SELECT right_record, left_record FROM dedup_candidates)"""


def evidence(model: CalibratedModel) -> list[str]:
    """The statements from `dedup_candidates` to `dedup_evidence`."""
    statements: list[str] = []
    joins: list[str] = []
    measures: dict[str, str] = {}
    rarities: dict[str, str] = {}
    for leaf, form in forms(model).items():
        subjects = model.subjects(leaf)
        rarity = f"rarity_{subjects[0]}"
        places = {"rarity": f"a.{rarity}"}
        if form.counts_values:
            rarities[rarity] = rarity_sql(f"sum(copies) OVER (PARTITION BY {subjects[0]})", RECORD_COUNT)
        if form.tokens or form.aligns_words:
            sums, making_sums = _sums(model, leaf, form)
            statements += making_sums
            left, right = f"a_{sums}", f"b_{sums}"
            joins.append(f"LEFT JOIN {sums} AS {left}\n    ON {left}.one = left_record AND {left}.other = right_record")
            joins.append(
                f"LEFT JOIN {sums} AS {right}\n    ON {right}.one = right_record AND {right}.other = left_record"
            )
            places |= {"a": left, "b": right}
        measures[model.name(leaf)] = comparison(model, leaf, form.duckdb, "a.{}", "b.{}", **places)
    left_records = f"(SELECT *,{selection(rarities)}\n    FROM dedup_records)" if rarities else "dedup_records"
    query = [
        f"SELECT dedup_candidates.*,{selection(measures)}\nFROM dedup_candidates",
        f"JOIN {left_records} AS a ON a.record = left_record",
        "JOIN dedup_records AS b ON b.record = right_record",
        *dict.fromkeys(joins),  # several measures may read the same sums
    ]
    about = "How alike each pair is, from 0 to 1. NULL where there is nothing to compare."
    return [*statements, table("dedup_evidence", about, "\n".join(query))]


def _sums(model: CalibratedModel, leaf: Leaf, form: Sql) -> tuple[str, list[str]]:
    """The table of the sums over tokens that the measure reads, and the statements that make it."""
    subject = model.subjects(leaf)[0]
    if form.aligns_words:
        name = f"dedup_aligned_{subject}"
        return name, aligned_words(name, subject, model.meaning(leaf), BOTH_WAYS)
    searched = WHOLE if MEASURES[leaf.measure].reads_whole else subject
    name = f"{tokens_table(subject, form.tokens)}_in_{searched}"
    return name, _overlap(name, subject, searched, form.tokens)


def _overlap(name: str, subject: str, searched: str, cut: str) -> list[str]:
    """Looks for the tokens of one record's `subject` among those of the other record's `searched`."""
    own_tokens = tokens_table(subject, cut)
    searched_tokens = tokens_table(searched, cut)
    if subject != searched:  # a token weighs what it does in the text that is searched
        weights = f"SELECT DISTINCT token, weight FROM {searched_tokens}"
        own_tokens = f"(SELECT record, token, w.weight FROM {own_tokens}\n    JOIN ({weights}) AS w USING (token))"
    query = lines(
        """
        SELECT one, other, sum(a.weight) AS mass, sum(a.weight * a.weight) AS square,
            coalesce(sum(b.weight), 0) AS shared_mass, coalesce(sum(b.weight * b.weight), 0) AS shared_square,
            max(a.weight - coalesce(b.weight, 0)) AS unshared
        FROM {pairs}
        JOIN {own} AS a ON a.record = one
        LEFT JOIN {searched} AS b ON b.record = other AND b.token = a.token
        GROUP BY ALL
        """,
        pairs=BOTH_WAYS,
        own=own_tokens,
        searched=searched_tokens,
    )
    about = "How much of one record's tokens the other holds, for each pair both ways round."
    return [tokens(subject, cut), tokens(searched, cut), table(name, about, query)]


def with_rivals(model: CalibratedModel) -> tuple[list[str], str]:
    """The statements that find the rivals, and a query for the evidence together with theirs."""
    names = [model.name(leaf) for leaf in rivalled(model.stored.tree)]
    if not names:
        return [], "FROM dedup_evidence"
    ranks = {}
    for name in names:
        ranks[f"best_{name}"] = f"max({name})"
        ranks[f"second_{name}"] = f"coalesce(max({name}, 2)[2], 0)"
    best = lines(
        """
        SELECT record, source,{ranks}
        FROM (SELECT left_record AS record, right_source AS source, * FROM dedup_evidence
              UNION ALL SELECT right_record, left_source, * FROM dedup_evidence WHERE left_record <> right_record)
        GROUP BY ALL
        """,
        ranks=selection(ranks),
    )
    query = lines(
        """
        SELECT e.*,{ranks}
          FROM dedup_evidence AS e
          JOIN dedup_best AS of_left ON of_left.record = left_record AND of_left.source = right_source
          JOIN dedup_best AS of_right ON of_right.record = right_record AND of_right.source = left_source
        """,
        ranks=selection({f"{side}_{rank}": f"of_{side}.{rank}" for rank in ranks for side in ("left", "right")}),
    )
    about = "Rivals: the highest and second highest that each record reaches among its candidates in each source."
    return [table("dedup_best", about, best)], query
