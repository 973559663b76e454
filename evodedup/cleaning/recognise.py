"""Recognises what each column of a table means.

Every meaning that suits a column's values earns points from the header, from the values and from the other columns,
as knowledge/meanings.toml declares. The highest score wins, and a column that earns none is unknown.
"""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import matches
from evodedup.cleaning.profile import LONG_TEXT, Profile
from evodedup.knowledge.meanings import ANY, IDENTIFYING, MEANINGS, UNKNOWN, Clue, Meaning, Trait
from evodedup.knowledge.own import with_own

# Points for a strong or a weak term in the header, and for values that match the meaning's `shows` pattern.
STRONG_TERM, WEAK_TERM, SHOWN = 12, 8, 7
OUTRANKED = 3  # penalty for a term when another fits the header better: "company" loses in "company phone"

NEARLY_ALL, MOST = 0.8, 0.5  # thresholds on the share of matching values; below 1 to allow for typos and stray entries
SOME = 0.3  # a lower threshold, since the lists of given names and company words are far from complete
LIFETIME = 30  # years; dates spread over more than this are likely birth dates, not dates of entry or of events
FEW_VALUES = 12
ROUNDS = 2  # passes over the columns; in the second, a column can use the meanings found for later columns

Neighbours = Sequence[tuple[Profile, Meaning]]


def recognise(
    profiles: Sequence[Profile], stated: Mapping[str, Meaning], added: Mapping[str, Meaning] | None = None
) -> dict[str, Meaning]:
    """Returns each column's meaning, by header. `profiles` are in column order. `stated` maps headers to the meanings
    that the user assigned, and `added` holds the custom meanings that the configuration declares."""
    meanings = with_own(added or {})
    own = {column.header: _own_scores(column, meanings) for column in profiles if column.header not in stated}
    table = [(column, stated.get(column.header) or _best(own[column.header][0])) for column in profiles]
    for _ in range(ROUNDS):
        for place, column in enumerate(profiles):
            if column.header in own:
                scores, table_clues = dict(own[column.header][0]), own[column.header][1]
                for meaning, clue in table_clues:
                    scores[meaning] += clue.points * _holds_in_table(clue, meaning, table, place)
                table[place] = column, _best(scores)
    if not any(meaning.describes for _, meaning in table):  # every column would be ignored, so drop the guesses
        return {column.header: stated.get(column.header, UNKNOWN) for column in profiles}
    return {column.header: MEANINGS.get(meaning.name, meaning) for column, meaning in table}


def _best(scores: Mapping[Meaning, float]) -> Meaning:
    return max((meaning for meaning in scores if scores[meaning] > 0), key=scores.__getitem__, default=UNKNOWN)


def _own_scores(
    column: Profile, meanings: Sequence[Meaning]
) -> tuple[dict[Meaning, float], list[tuple[Meaning, Clue]]]:
    """Scores each meaning from this column alone. Also returns the clues still to be checked against other columns."""
    possible = [meaning for meaning in meanings if column.kind in meaning.kinds]
    fits = {
        meaning: fit for meaning in possible if (fit := column.header_fit(meaning.headers)) and column.suits(meaning)
    }
    scores: dict[Meaning, float] = dict.fromkeys(possible, 0)
    table_clues = []
    for meaning, fit in fits.items():
        scores[meaning] += (STRONG_TERM if fit[0] else WEAK_TERM) - OUTRANKED * (fit < max(fits.values()))
    for meaning in possible:
        if meaning.shows and column.share(meaning.shows) >= NEARLY_ALL:
            scores[meaning] += SHOWN
        for clue in meaning.clues:
            if not (_holds_in_column(clue, column) and column.suits(meaning)):
                continue
            if clue.beside or clue.next_to or clue.beside_all or clue.without or "outnumbered" in clue.traits:
                table_clues.append((meaning, clue))
            else:
                scores[meaning] += clue.points
    return scores, table_clues


def _holds_in_column(clue: Clue, column: Profile) -> bool:
    patterns = (clue.values, NEARLY_ALL), (clue.most_values, MOST), (clue.some_values, SOME)
    return (
        (not clue.kinds or column.kind in clue.kinds)
        and all(map(column.header_fit, clue.header))
        and all(column.share(pattern) >= least for pattern, least in patterns if pattern)
        and all(TRAITS[trait](column) for trait in clue.traits if trait in TRAITS)
        and (not clue.given_names or column.given_names >= clue.given_names)
    )


def _holds_in_table(clue: Clue, meaning: Meaning, table: Neighbours, place: int) -> bool:
    column = table[place][0]

    def has(names: Sequence[str], others: Neighbours, pattern: str = "") -> bool:
        return any(
            other is not column
            and _is_among(held, names)
            # Skip a name column with under half as many values as this one: they cannot be given and family name.
            and not (held.name_part and 0 < 2 * len(other.folded) < len(column.folded))
            and (not pattern or other.share(pattern) >= MOST)
            for other, held in others
        )

    if "outnumbered" in clue.traits:
        varieties = (other.variety for other, held in table if held.group == meaning.group)
        if not any(variety > 2 * column.variety for variety in varieties):
            return False
    return (
        (not clue.beside or has(clue.beside, table, clue.whose_values))
        and (not clue.next_to or has(clue.next_to, table[max(place - 1, 0) : place + 2], clue.whose_values))
        and all(has([name], table) for name in clue.beside_all)
        and not (clue.without and has(clue.without, table))
    )


def _is_among(meaning: Meaning, names: Sequence[str]) -> bool:
    return meaning.name in names or ANY in names or meaning.names_entity and IDENTIFYING in names


def _spans_a_lifetime(column: Profile) -> bool:
    years = pc.utf8_slice_codeunits(clean(column.cells, "date", order="dmy"), 0, 4)  # day/month order is irrelevant
    years = years.filter(matches(years, r"\d{4}")).cast(pa.int64()).to_numpy()
    return bool(len(years) and np.ptp(np.quantile(years, [0.1, 0.9])) > LIFETIME)


TRAITS: dict[Trait, Callable[[Profile], bool]] = {
    "varied": lambda column: len(column.folded.unique()) > FEW_VALUES or column.variety > MOST,
    "few values": lambda column: len(column.folded.unique()) <= FEW_VALUES or column.variety < SOME,
    "sparse": lambda column: len(column.folded) < NEARLY_ALL * len(column.cells),
    "long": lambda column: pc.mean(pc.utf8_length(column.folded)).as_py() > LONG_TEXT,
    "counts rows": lambda column: column.numbers_rows,
    "spans a lifetime": _spans_a_lifetime,
}
"""The test for each trait of a column. "outnumbered" needs the other columns, so `_holds_in_table` tests it."""
