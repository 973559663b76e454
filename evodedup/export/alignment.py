"""Aligned words in SQL, by the rules of `evidence/alignment.py` and with its limits."""

from evodedup.cleaning.nicknames import nickname_pairs
from evodedup.evidence import alignment
from evodedup.evidence.measure import LONGEST
from evodedup.evidence.tokens import CUT_SQL, words
from evodedup.export.dialect import fill, lines, literal, literals, number, table
from evodedup.export.records import tokens, tokens_table
from evodedup.export.scoring import in_one_script
from evodedup.knowledge.meanings import Meaning


def aligned_words(name: str, subject: str, meaning: Meaning, pairs: str) -> list[str]:
    """The statements that make the table `name`, which has the columns of `alignment.Tally` for each of the `pairs`."""
    placed_words = f"dedup_placed_words_of_{subject}"
    phrases = f"dedup_phrases_of_{subject}"
    return [
        tokens(subject, CUT_SQL[words]),
        table(placed_words, "The words of each record, in their order.", _placed_words(subject, meaning)),
        table(
            phrases,
            "What runs of words spell: one word itself, two run together, or an acronym.",
            _phrases(placed_words),
        ),
        *([_nicknames()] if meaning.nicknames else []),
        table(
            name,
            "How far one record's words are explained by the other's, for each pair both ways round.",
            _tallies(placed_words, phrases, meaning, pairs),
        ),
    ]


def _placed_words(subject: str, meaning: Meaning) -> str:
    listed = literal(" ".join(alignment.listed_words(meaning).to_pylist()))
    return lines(
        """
        SELECT record, place, token AS word, weight AS rarity, regexp_matches(token, '[0-9]') AS is_number,
            {is_listed} AS is_listed, dedup_latin(token) AS latin
        FROM (SELECT record, unnest(words) AS token, generate_subscripts(words, 1) AS place
              FROM (SELECT record, {words}[:{most}] AS words FROM dedup_records))
        JOIN {tokens} USING (record, token)
        """,
        words=fill(CUT_SQL[words], text=f"{subject}_loose"),
        is_listed=f"token IN (SELECT unnest(string_split({listed}, ' ')))",
        most=alignment.MOST_WORDS,
        tokens=tokens_table(subject, CUT_SQL[words]),
    )


def _phrases(placed_words: str) -> str:
    return lines(
        """
        WITH glued AS (
            SELECT record, a.place AS first_place, b.place AS last_place, a.word || b.word AS word
            FROM {words} AS a JOIN {words} AS b USING (record)
            WHERE b.place = a.place + 1 AND NOT regexp_matches(right(a.word, 1) || left(b.word, 1), '[0-9][0-9]')),
        -- The initials of each record, once with its small words and once without.
        spoken AS (
            SELECT record, list(place ORDER BY place) AS places, string_agg(left(word, 1), '' ORDER BY place) AS letters
            FROM {words}, (VALUES (FALSE), (TRUE)) AS ways(skips_small_words)
            WHERE NOT (skips_small_words AND word IN ({small_words})) GROUP BY record, skips_small_words),
        acronyms AS (
            SELECT record, places[start], places[start + size - 1], substr(letters, start, size) AS word
            FROM (SELECT *, generate_subscripts(places, 1) AS start FROM spoken),
                generate_series(2, {longest}) AS sizes(size)
            WHERE start + size - 1 <= len(places) AND regexp_full_match(word, '[a-z]+'))
        FROM (SELECT record, place AS first_place, place AS last_place, word, 1e0 AS credit FROM {words}
              UNION SELECT *, 1e0 FROM glued
              UNION SELECT *, {near} FROM acronyms)
        WHERE word IN (SELECT word FROM {words})
        """,
        words=placed_words,
        small_words=literals(alignment.SMALL_WORDS),
        longest=alignment.LONGEST_ACRONYM,
        near=number(alignment.NEAR),
    )


def _nicknames() -> str:
    names, nicknames = (side.to_pylist() for side in nickname_pairs())
    listed = ",".join(f"{name} {nickname}" for name, nickname in zip(names, nicknames, strict=True))
    query = lines(
        """
        SELECT unnest([two[1] || ' ' || two[2], two[2] || ' ' || two[1]]) AS both_names
        FROM (SELECT string_split(unnest(string_split(
        {listed}, ',')), ' ') AS two)
        """,
        listed=literal(listed),
    )
    return table("dedup_nicknames", "Given names with their nicknames, both ways round.", query)


def _tallies(placed_words: str, phrases: str, meaning: Meaning, pairs: str) -> str:
    return lines(
        """
        WITH pairs AS {pairs},
        -- The runs of words in one record that spell a word of the other. Both ends get the credit.
        spelled AS (
            SELECT one, other, first_place, last_place, b.place AS other_place, credit
            FROM pairs JOIN {phrases} AS a ON a.record = one JOIN {words} AS b ON b.record = other AND b.word = a.word),
        credits AS (
            SELECT one, other, place, max(credit) AS credit
            FROM (SELECT one, other, unnest(generate_series(first_place, last_place)) AS place, credit FROM spelled
                  UNION ALL SELECT other, one, other_place, credit FROM spelled)
            GROUP BY ALL),
        credited AS (FROM pairs JOIN {words} ON record = one LEFT JOIN credits USING (one, other, place)),
        -- What is left on both sides may be a typing error, an abbreviation or a nickname. Numbers never are.
        leftovers AS (
            SELECT one, other, place, word, latin, is_listed
            FROM credited WHERE credit IS NULL AND NOT is_number),
        near AS (
            SELECT DISTINCT a.one, a.other, a.place, {near} AS near_credit
            FROM (SELECT a, b, left({spellings[0]}, {longest}) AS x, left({spellings[1]}, {longest}) AS y
                  FROM leftovers AS a JOIN leftovers AS b ON b.one = a.other AND b.other = a.one)
            WHERE {are_near})
        SELECT one, other, sum(rarity) AS mass, sum(rarity * credit) AS explained,
            max(CASE WHEN credit = 0 THEN rarity ELSE 0 END) AS rarest_left,
            max(CASE WHEN credit = 0 THEN 1 - rarity ELSE 0 END) AS commonest_left,
            max(CAST(credit = 0 AND is_number AS INTEGER)) AS number_left,
            max(CAST(credit = 0 AND is_listed AS INTEGER)) AS listed_left
        FROM (SELECT one, other, rarity, is_number, is_listed, coalesce(credit, near_credit, 0) AS credit
              FROM credited LEFT JOIN near USING (one, other, place))
        GROUP BY ALL
        """,
        pairs=pairs,
        words=placed_words,
        phrases=phrases,
        longest=LONGEST,
        spellings=in_one_script("a.word", "a.latin", "b.word", "b.latin"),
        near=number(alignment.NEAR),
        are_near="\n        OR ".join(_ways_to_be_near(meaning)),
    )


def _ways_to_be_near(meaning: Meaning) -> list[str]:
    """Conditions on the words `a` and `b`, spelled `x` and `y`: a typing error, an abbreviation or a nickname."""
    longer = "greatest(length(x), length(y))"
    shorter = "least(length(x), length(y))"
    slips = " + ".join(f"CAST({longer} >= {letters} AS INTEGER)" for letters in alignment.LETTERS_FOR_A_SLIP)
    is_start = "(starts_with(x, y) OR starts_with(y, x))"
    ways = [
        f"damerau_levenshtein(x, y) <= {slips}",
        f"{is_start} AND {shorter} >= {alignment.shortest_abbreviation(meaning)}",
    ]
    ways = [f"({' OR '.join(ways)}) AND NOT (a.is_listed AND b.is_listed)"]
    if meaning.nicknames:
        ways.append("a.word || ' ' || b.word IN (FROM dedup_nicknames)")
    return ways
