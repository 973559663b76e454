"""Finds columns whose values another source embeds in a text, as a product title includes brand and size."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import as_mask
from evodedup.columns.anchors import FEWEST_MATCHES
from evodedup.columns.pairing import Unpaired
from evodedup.knowledge.meanings import WORDS, Meaning

SPELLED_OUT = 0.5  # the minimum share of rows in which the other source's text must contain the column's words
OVERLAP = 0.3  # replaces SPELLED_OUT for mostly unique values, such as model numbers, as lists overlap only in part
SHORTEST_ABBREVIATION = 3  # letters, as in "tab" for "tablet"


def is_detail(part: Unpaired, own: Unpaired, other: Unpaired) -> bool:
    """Whether the words of column `part` occur in the other source's text `other`, but not in its own text `own`."""
    if other.profile.kind not in WORDS or part.profile.kind == "date":
        return False
    if part.meaning.name not in other.meaning.spells_out:
        return False
    if part.meaning.short:  # e.g. a house number: only check that `other` mostly has digits and `own` does not
        return own.profile.share(r".*\d.*") < SPELLED_OUT < other.profile.share(r".*\d.*")
    if _is_refuted(part, own, other):
        return False
    wanted, there, here = (_words(column, other.meaning) for column in (part, other, own))
    vocabulary = wanted.flatten().unique()
    vocabulary = vocabulary.filter(pc.match_substring_regex(vocabulary, r"\D.|.\D|\d{4}"))  # no short numbers
    abbreviations = pc.utf8_slice_codeunits(vocabulary.filter(pc.utf8_is_alpha(vocabulary)), 0, SHORTEST_ABBREVIATION)
    spellings = pa.concat_arrays([vocabulary, abbreviations])
    written = there.flatten().unique()
    is_written = as_mask(pc.is_in(vocabulary, written))
    is_written |= as_mask(pc.is_in(pc.utf8_slice_codeunits(vocabulary, 0, SHORTEST_ABBREVIATION), written))
    held_there = _share_with(there, spellings)
    least = OVERLAP if part.profile.variety > 0.5 else SPELLED_OUT
    is_spelled_out = min(held_there, _share_with(wanted, vocabulary.filter(is_written))) >= least
    return is_spelled_out and _share_with(here, spellings) < held_there / 2


def _is_refuted(part: Unpaired, own: Unpaired, other: Unpaired) -> bool:
    """Whether known matches show that the word overlap is chance, like "Power" in both plant and owner names."""
    starts = part.anchored_words.astype(f"U{SHORTEST_ABBREVIATION}")
    in_own, in_other = (np.char.find(column.anchored_words.astype(str), starts) >= 0 for column in (own, other))
    in_other = in_other[(starts != "") & ~in_own]
    return len(in_other) >= FEWEST_MATCHES and in_other.mean() < SPELLED_OUT


def _words(column: Unpaired, meaning: Meaning) -> pa.ListArray:
    """The words of each sampled cell that is not empty."""
    cleaned = clean(column.profile.cells, "text", meaning=meaning)
    return pc.split_pattern(pc.replace_substring(cleaned.filter(pc.not_equal(cleaned, "")), "-", ""), " ")


def _share_with(cells: pa.ListArray, vocabulary: pa.Array) -> float:
    holders = pc.list_parent_indices(cells).filter(pc.is_in(cells.flatten(), vocabulary))
    return len(holders.unique()) / max(len(cells), 1)
