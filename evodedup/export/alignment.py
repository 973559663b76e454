"""The SQL counterpart of `evidence/alignment.py`: which words of one value have a partner in the other."""

from evodedup.cleaning.nicknames import nickname_pairs
from evodedup.evidence import alignment
from evodedup.evidence.measure import LONGEST
from evodedup.evidence.tokens import CUT_SQL, words
from evodedup.export.dialect import fill, literal, literals, number
from evodedup.export.records import tokens, tokens_table
from evodedup.export.scoring import in_one_script
from evodedup.knowledge.meanings import Meaning


def aligned_words(table: str, column: str, meaning: Meaning) -> list[str]:
    """The SQL statements that create `table`, with the word-alignment sums (`alignment.Tally`) of each pair."""
    listed = literal(" ".join(alignment.listed_words(meaning).to_pylist()))
    x, y = in_one_script("a.word", "a.latin", "b.word", "b.latin")
    max_edits = " + ".join(f"CAST(longer >= {letters} AS INTEGER)" for letters in alignment.LETTERS_FOR_A_TYPO)
    # These are tables, not CTEs, because DuckDB needs their statistics to find a join order that is not quadratic.
    placed, phrases = f"dedup_placed_words_of_{column}", f"dedup_phrases_of_{column}"
    statement = f"""
-- The words of {column}, in order. Listed words (known names, or words such as "live") are not typos of each other.
CREATE OR REPLACE TEMP TABLE {placed} AS
SELECT record, place, token AS word, weight AS rarity, regexp_matches(token, '[0-9]') AS is_number,
    token IN (SELECT unnest(string_split({listed}, ' '))) AS is_listed, dedup_latin(token) AS latin
FROM (SELECT record, unnest(words) AS token, generate_subscripts(words, 1) AS place
      FROM (SELECT record, {fill(CUT_SQL[words], text=f"{column}_loose")}[:{alignment.MOST_WORDS}] AS words
            FROM dedup_records))
JOIN {tokens_table(column, CUT_SQL[words])} USING (record, token);

-- A phrase is a run of words that spells one word: the word itself, two words written as one, or an acronym.
CREATE OR REPLACE TEMP TABLE {phrases} AS
WITH compounds AS (
    SELECT record, a.place AS first_place, b.place AS last_place, a.word || b.word AS word
    FROM {placed} AS a JOIN {placed} AS b USING (record)
    WHERE b.place = a.place + 1 AND NOT regexp_matches(right(a.word, 1) || left(b.word, 1), '[0-9][0-9]')),
-- Each record's initials, once with and once without stop words.
initials AS (
    SELECT record, list(place ORDER BY place) AS places, string_agg(left(word, 1), '' ORDER BY place) AS letters
    FROM {placed}, (VALUES (FALSE), (TRUE)) AS ways(skips_stop_words)
    WHERE NOT (skips_stop_words AND word IN ({literals(alignment.SMALL_WORDS)})) GROUP BY record, skips_stop_words),
acronyms AS (
    SELECT record, places[start], places[start + size - 1], substr(letters, start, size) AS word
    FROM (SELECT *, generate_subscripts(places, 1) AS start FROM initials),
        generate_series(2, {alignment.LONGEST_ACRONYM}) AS sizes(size)
    WHERE start + size - 1 <= len(places) AND regexp_full_match(word, '[a-z]+'))
FROM (SELECT record, place AS first_place, place AS last_place, word, 1e0 AS credit FROM {placed}
      UNION SELECT *, 1e0 FROM compounds
      UNION SELECT *, {number(alignment.NEAR)} FROM acronyms)
WHERE word IN (SELECT word FROM {placed});

-- Word alignment for {column}: how much of one record's value is explained by the words of the other's.
CREATE OR REPLACE TEMP TABLE {table} AS
-- Where a phrase of one record spells a word of the other, the phrase's words and that word get the credit.
WITH spelled AS (
    SELECT one, other, first_place, last_place, b.place AS other_place, credit
    FROM dedup_pairs JOIN {phrases} AS a ON a.record = one
    JOIN {placed} AS b ON b.record = other AND b.word = a.word),
credits AS (
    SELECT one, other, place, max(credit) AS credit
    FROM (SELECT one, other, unnest(generate_series(first_place, last_place)) AS place, credit FROM spelled
          UNION ALL SELECT other, one, other_place, credit FROM spelled)
    GROUP BY ALL),
credited AS (FROM dedup_pairs JOIN {placed} ON record = one LEFT JOIN credits USING (one, other, place)),
-- Two leftover words get partial credit if one is a typing error, abbreviation or nickname of the other.
leftovers AS (SELECT one, other, place, word, latin, is_listed FROM credited WHERE credit IS NULL AND NOT is_number),
near AS (
    SELECT DISTINCT a.one, a.other, a.place, {number(alignment.NEAR)} AS near_credit
    FROM (SELECT a, b, left({x}, {LONGEST}) AS x, left({y}, {LONGEST}) AS y,
              greatest(length(x), length(y)) AS longer, least(length(x), length(y)) AS shorter
          FROM leftovers AS a JOIN leftovers AS b ON b.one = a.other AND b.other = a.one)
    WHERE NOT (a.is_listed AND b.is_listed) AND (
            damerau_levenshtein(x, y) <= {max_edits}
            OR (starts_with(x, y) OR starts_with(y, x)) AND shorter >= {alignment.shortest_abbreviation(meaning)})
        {"OR a.word || ' ' || b.word IN (FROM dedup_nicknames)" if meaning.nicknames else ""})
SELECT one, other, sum(rarity) AS mass, sum(rarity * credit) AS explained,
    max(CASE WHEN credit = 0 THEN rarity ELSE 0 END) AS rarest_left,
    max(CASE WHEN credit = 0 THEN 1 - rarity ELSE 0 END) AS commonest_left,
    max(CAST(credit = 0 AND is_number AS INTEGER)) AS number_left,
    max(CAST(credit = 0 AND is_listed AS INTEGER)) AS listed_left
FROM (SELECT one, other, rarity, is_number, is_listed, coalesce(credit, near_credit, 0) AS credit
      FROM credited LEFT JOIN near USING (one, other, place))
GROUP BY ALL;"""
    return [tokens(column, CUT_SQL[words]), _nicknames() if meaning.nicknames else "", statement]


def _nicknames() -> str:
    pairs = ",".join(f"{name} {nickname}" for name, nickname in zip(*nickname_pairs(), strict=True))
    return f"""
-- Pairs of a given name and its nickname, in both orders.
CREATE OR REPLACE TEMP TABLE dedup_nicknames AS
SELECT unnest([two[1] || ' ' || two[2], two[2] || ' ' || two[1]]) AS both_names
FROM (SELECT string_split(unnest(string_split({literal(pairs)}, ',')), ' ') AS two);"""
