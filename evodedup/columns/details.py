"""Finding the columns of one source that another spells out inside a text, as a shop's title holds brand and size."""

import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import as_mask
from evodedup.columns.pairing import Unpaired
from evodedup.knowledge import meanings as m
from evodedup.knowledge.meanings import Meaning

SPELLED_OUT = 0.5  # of the rows
OVERLAP = 0.3  # the same for values that seldom recur, such as model numbers, as two lists never overlap fully
SHORTEST_ABBREVIATION = 3  # letters, as in "tab" for "tablet"
_OF_THINGS = (
    m.UNKNOWN,
    m.BRAND,
    m.VARIANT,
    m.MODEL_NUMBER,
    m.TITLE,
    m.YEAR,
    m.ORGANISATION,
    m.AUTHORS,
    m.VENUE,
    m.PART_NUMBER,
)
DETAILS: dict[Meaning, tuple[Meaning, ...]] = {
    **dict.fromkeys((m.TITLE, m.DESCRIPTION, m.UNKNOWN), _OF_THINGS),
    m.STREET: (m.HOUSE_NUMBER, m.POSTCODE, m.PLACE),
}
"""For the meaning of a text, those of the columns that it may spell out."""


def is_detail(part: Unpaired, own: Unpaired, other: Unpaired) -> bool:
    """Whether `other` holds the words of `part` and `own` lacks them. `own` is the partner of `other`, in the source of
    `part`."""
    if other.profile.kind not in m.WORDS or part.profile.kind == "date":
        return False
    if part.meaning not in DETAILS.get(other.meaning, ()):
        return False
    if part.meaning is m.HOUSE_NUMBER:  # also one that few rows have, such as the letter of 12a
        return own.profile.share(r".*\d.*") < SPELLED_OUT < other.profile.share(r".*\d.*")
    wanted, there, here = (_words(column, other.meaning) for column in (part, other, own))
    vocabulary = wanted.flatten().unique()
    if part.meaning not in (m.POSTCODE, m.YEAR):  # any two columns share some counts
        vocabulary = vocabulary.filter(pc.match_substring_regex(vocabulary, r"\D.|.\D"))
    abbreviations = pc.utf8_slice_codeunits(vocabulary.filter(pc.utf8_is_alpha(vocabulary)), 0, SHORTEST_ABBREVIATION)
    spellings = pa.concat_arrays([vocabulary, abbreviations])
    written = there.flatten().unique()
    is_written = as_mask(pc.is_in(vocabulary, written))
    is_written |= as_mask(pc.is_in(pc.utf8_slice_codeunits(vocabulary, 0, SHORTEST_ABBREVIATION), written))
    held_there = _share_with(there, spellings)
    least = OVERLAP if part.profile.variety > 0.5 else SPELLED_OUT
    is_spelled_out = min(held_there, _share_with(wanted, vocabulary.filter(is_written))) >= least
    return is_spelled_out and _share_with(here, spellings) < held_there / 2


def _words(column: Unpaired, meaning: Meaning) -> pa.ListArray:
    """Of each sampled cell that holds any."""
    cleaned = clean(column.profile.cells, "text", meaning=meaning)
    return pc.split_pattern(pc.replace_substring(cleaned.filter(pc.not_equal(cleaned, "")), "-", ""), " ")


def _share_with(cells: pa.ListArray, vocabulary: pa.Array) -> float:
    holders = pc.list_parent_indices(cells).filter(pc.is_in(cells.flatten(), vocabulary))
    return len(holders.unique()) / max(len(cells), 1)
