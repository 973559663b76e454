"""Aligned words: which words of one value the other value explains, as a person would read them.

A word is explained by an equal word, by two words that it runs together, or by the words whose initials it spells.
What is then left on both sides may explain each other as a typing error, an abbreviation or a nickname. A word with a
digit is a number, and is never merely near another.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Prefix
from rapidfuzz.process import cpdist

from evodedup.arrays.hashing import FIRST_BYTES, eight_bytes, hash_strings, mix, number, utf8
from evodedup.arrays.parallel import batches
from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.fold import among, as_mask
from evodedup.cleaning.nicknames import known_names, nickname_pairs
from evodedup.evidence import tokens as cuts
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Measure, Sql, capped
from evodedup.evidence.spelling import Spellings, in_one_script, slips, spellings_of
from evodedup.knowledge.meanings import Meaning
from evodedup.knowledge.rules import VERSION_WORDS
from evodedup.records.children import expand
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs

MOST_WORDS = 40  # of a value are read; time grows with the square of their number
WORD_PAIRS_AT_ONCE = 200_000  # few enough to stay in the processor's cache
NEAR = 0.75  # how far a near word counts, so that an exact partner outranks a look-alike
LETTERS_FOR_A_SLIP = (4, 10)  # of the longer word, for one slip and for two; any two short words are a slip apart
SHORTEST_ABBREVIATION = 3  # letters, unless the column's meaning allows initials
LONGEST_ACRONYM = 6
SMALL_WORDS = ("of", "the", "and", "for", "de", "la", "du", "des", "der", "fur", "on", "in")  # acronyms may skip them
ENOUGH_RARITY = 2  # two words that hardly any other record holds single out an entity


@dataclass(frozen=True)
class Phrases:
    """Runs of words that spell another word of the column, grouped by the value that holds them."""

    first: np.ndarray
    count: np.ndarray
    """Both for each value."""
    word: np.ndarray
    places: np.ndarray
    """A bit for the place of each word in the run."""
    credit: np.ndarray


@dataclass(frozen=True)
class Wording:
    """The words of a column's distinct values. Those of one value stand together, sorted by their number."""

    first: np.ndarray
    count: np.ndarray
    """Both for each value."""
    word: np.ndarray
    place: np.ndarray
    """Where each word stands in its value."""
    signature: np.ndarray
    """For each value, the bits of its words. A word whose bit it lacks needs no search."""
    phrases: Phrases
    spellings: Spellings
    rarity: np.ndarray
    is_number: np.ndarray
    is_listed: np.ndarray
    """These three are for each word."""
    head: np.ndarray
    mask: np.ndarray
    """For each spelling. `head` is its first eight bytes, and `mask` has ones where it has them."""
    nicknames: np.ndarray
    """Sorted keys of the pairs of words that are a name and its nickname, both ways round."""
    shortest_abbreviation: int

    def key(self, owner: np.ndarray, word: np.ndarray) -> np.ndarray:
        return owner * len(self.rarity) + word


def _wording(statistics: Statistics, columns: tuple[str, ...]) -> Wording:
    column = statistics.records.column(columns)
    counted = statistics.tokens(columns, cuts.words)
    owner, place, texts = _split(column)
    # Words are numbered by their hashes, so that a value's rarities add up in one order whatever the other values are.
    hashes = hash_strings(texts)
    word, examples = number(hashes)
    word = word.astype(np.int64)
    vocabulary, hashes = texts.take(examples), hashes[examples]
    count = np.bincount(owner, minlength=len(column.values))
    order = np.argsort(owner * len(vocabulary) + word, kind="stable")
    spellings = spellings_of(vocabulary)
    data, offsets = utf8(spellings.values)
    signature = np.zeros(len(count), np.uint64)
    np.bitwise_or.at(signature, owner, _bit(word))
    return Wording(
        first=np.cumsum(count) - count,
        count=count,
        word=word[order],
        place=place[order].astype(np.uint64),
        signature=signature,
        phrases=_phrases(owner, place, word, vocabulary, len(count)),
        spellings=spellings,
        rarity=counted.rarities[np.searchsorted(counted.vocabulary, hashes)],
        is_number=as_mask(pc.match_substring_regex(vocabulary, r"\d")),
        is_listed=as_mask(pc.is_in(vocabulary, listed_words(column.meaning))),
        head=eight_bytes(data, offsets[:-1], offsets[1:]),
        mask=FIRST_BYTES[np.minimum(np.diff(offsets), 8)],
        nicknames=_nickname_keys(vocabulary) if column.meaning.nicknames else np.zeros(0, np.int64),
        shortest_abbreviation=shortest_abbreviation(column.meaning),
    )


def listed_words(meaning: Meaning) -> pa.Array:
    """Given names, or the words that tell versions apart. None of them is a typing error for another."""
    return (
        known_names() if meaning.nicknames else pa.array(VERSION_WORDS.split() if meaning.versions else [], pa.string())
    )


def shortest_abbreviation(meaning: Meaning) -> int:
    return 1 if meaning.initials else SHORTEST_ABBREVIATION


def _split(column: Column) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """For each word, the value that holds it, its place there and its text."""
    lists = pc.ascii_split_whitespace(ARROW.translate(column.loose, cuts.BETWEEN_WORDS, " " * len(cuts.BETWEEN_WORDS)))
    is_word = pc.binary_length(lists.flatten()).to_numpy() > 0
    owner, place = expand(np.bincount(pc.list_parent_indices(lists).to_numpy()[is_word]))
    kept = place < MOST_WORDS
    return owner[kept], place[kept], lists.flatten().filter(is_word).filter(kept)


def _phrases(owner: np.ndarray, place: np.ndarray, word: np.ndarray, vocabulary: pa.Array, values: int) -> Phrases:
    known = pa.array(hash_strings(vocabulary))
    data, offsets = utf8(vocabulary)
    initial, final = data[offsets[:-1]][word], data[offsets[1:] - 1][word]
    found = []

    def add(first: np.ndarray, last: np.ndarray, hashes: np.ndarray, credit: float) -> None:
        spelled = pc.index_in(hashes, known).fill_null(-1).to_numpy()
        first, last, spelled = first[spelled >= 0], last[spelled >= 0], spelled[spelled >= 0]
        places = (2 << place[last]) - (1 << place[first])
        found.append((owner[first], spelled, places.astype(np.uint64), np.full(len(first), credit)))

    # Two words that are run together, unless a digit meets a digit: "1 2" is not "12".
    first = np.flatnonzero((owner[:-1] == owner[1:]) & ~(cuts.is_digit(final[:-1]) & cuts.is_digit(initial[1:])))
    glued = pc.binary_join_element_wise(vocabulary.take(word[first]), vocabulary.take(word[first + 1]), "")
    add(first, first + 1, hash_strings(glued), 1.0)
    is_letter = (initial >= ord("a")) & (initial <= ord("z"))
    # Acronyms, of all the words and then without the small ones.
    for spoken in (np.arange(len(word)), np.flatnonzero(~among(vocabulary, SMALL_WORDS)[word])):
        # A text of up to eight bytes hashes as the number that its bytes make.
        start = np.flatnonzero(is_letter[spoken])
        letters = initial[spoken[start]].astype(np.uint64)
        for step in range(1, LONGEST_ACRONYM):
            last = spoken[np.minimum(start + step, len(spoken) - 1)]
            goes_on = (start + step < len(spoken)) & (owner[last] == owner[spoken[start]]) & is_letter[last]
            start, last = start[goes_on], last[goes_on]
            letters = letters[goes_on] | initial[last].astype(np.uint64) << np.uint64(8 * step)
            add(spoken[start], last, mix(letters), NEAR)
    owners, *parts = (np.concatenate(part) for part in zip(*found, strict=True))
    order = np.argsort(owners, kind="stable")
    count = np.bincount(owners, minlength=values)
    return Phrases(np.cumsum(count) - count, count, *(part[order] for part in parts))


def _nickname_keys(vocabulary: pa.Array) -> np.ndarray:
    name, short = (pc.index_in(side, vocabulary).fill_null(-1).to_numpy().astype(np.int64) for side in nickname_pairs())
    held = (name >= 0) & (short >= 0)
    name, short = name[held], short[held]
    return np.sort(np.r_[name * len(vocabulary) + short, short * len(vocabulary) + name])


class Side(NamedTuple):
    """The words on one side of some pairs of values."""

    value: np.ndarray
    """For each pair."""
    pair: np.ndarray
    word: np.ndarray
    place: np.ndarray
    key: np.ndarray
    """Of pair and word. These are sorted."""
    credit: np.ndarray
    """How far each word is explained, from 0 to 1. Aligning fills it in."""


def _side(wording: Wording, values: np.ndarray) -> Side:
    pair, rank = expand(wording.count[values])
    at = wording.first[values][pair] + rank
    return Side(
        values, pair, wording.word[at], wording.place[at], wording.key(pair, wording.word[at]), np.zeros(len(at))
    )


def _holds(keys: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Whether each of `wanted` is among the sorted `keys`."""
    return np.append(keys, -1)[np.searchsorted(keys, wanted)] == wanted


def _bit(word: np.ndarray) -> np.ndarray:
    return np.uint64(1) << (word & 63).view(np.uint64)


def _has_words(wording: Wording, side: Side, pair: np.ndarray, word: np.ndarray) -> np.ndarray:
    """Whether the side of each pair holds the word."""
    found = wording.signature.take(side.value).take(pair) & _bit(word) != 0
    maybe = np.flatnonzero(found)
    found[maybe] = _holds(side.key, wording.key(pair[maybe], word[maybe]))
    return found


def _align_phrases(wording: Wording, own: Side, other: Side) -> None:
    """Credits the runs of words in `own` that spell a word of `other`, and that word."""
    phrases = wording.phrases
    pair, rank = expand(phrases.count[own.value])
    at = phrases.first[own.value][pair] + rank
    is_spelled = _has_words(wording, other, pair, phrases.word.take(at).astype(np.int64))
    pair, at = pair[is_spelled], at[is_spelled]
    for credit in np.unique(phrases.credit[at]):
        hits = phrases.credit[at] == credit
        places = np.zeros(len(own.value), np.uint64)
        np.bitwise_or.at(places, pair[hits], phrases.places[at[hits]])
        np.maximum(own.credit, credit * (places[own.pair] >> own.place & 1), out=own.credit)
        keys = wording.key(pair[hits], phrases.word[at[hits]])
        # A value may hold the word more than once.
        firsts, ends = other.key.searchsorted(keys), other.key.searchsorted(keys, side="right")
        which, rank = expand(ends - firsts)
        np.maximum.at(other.credit, firsts[which] + rank, credit)


def _align_leftovers(wording: Wording, left: Side, right: Side) -> None:
    """Credits the words that nothing has explained yet and that are near such a word of the other side."""
    own, others = (np.flatnonzero((side.credit == 0) & ~wording.is_number[side.word]) for side in (left, right))
    count = np.bincount(right.pair[others], minlength=len(right.value))
    row, rank = expand(count[left.pair[own]])
    a, b = own[row], others[(np.cumsum(count) - count)[left.pair[own]][row] + rank]
    near = _are_near(wording, left.word[a], right.word[b])
    left.credit[a[near]] = right.credit[b[near]] = NEAR


def _are_near(wording: Wording, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    spellings = wording.spellings
    a, b = in_one_script(spellings, one, spellings, other)
    lengths = spellings.length[a], spellings.length[b]
    shorter = np.minimum(*lengths)
    allowed = np.searchsorted(LETTERS_FOR_A_SLIP, np.maximum(*lengths), side="right")
    near = slips(spellings, a, spellings, b, allowed) <= allowed
    # One word starts the other only if their first bytes agree, which settles it for a word of up to eight.
    start = np.minimum(wording.mask[a], wording.mask[b])
    starts_alike = ((wording.head[a] ^ wording.head[b]) & start == 0) & (shorter >= wording.shortest_abbreviation)
    at = np.flatnonzero(starts_alike & (start == FIRST_BYTES[-1]))
    starts_alike[at] = (
        cpdist(spellings.strings(a[at]), spellings.strings(b[at]), scorer=Prefix.similarity) == shorter[at]
    )
    near |= starts_alike
    near &= ~(wording.is_listed[one] & wording.is_listed[other])
    return near | _holds(wording.nicknames, wording.key(one, other)) if len(wording.nicknames) else near


class Tally(NamedTuple):
    """One side of each pair, with words weighed by their rarity."""

    mass: np.ndarray
    explained: np.ndarray
    rarest_left: np.ndarray
    """The rarity of the rarest unexplained word."""
    commonest_left: np.ndarray
    """1 minus the rarity of the commonest unexplained word."""
    number_left: np.ndarray
    listed_left: np.ndarray


def _tally(wording: Wording, side: Side) -> Tally:
    rarity = wording.rarity[side.word]
    is_left = side.credit == 0
    count = wording.count[side.value]
    starts = np.cumsum(count) - count
    sums = (np.add.reduceat(part, starts) for part in (rarity, rarity * side.credit))
    parts = (rarity, 1 - rarity, wording.is_number[side.word], wording.is_listed[side.word])
    return Tally(*sums, *(np.maximum.reduceat(part * is_left, starts) for part in parts))


def _aligned(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    """A row for each of the measures below, in their order."""
    wording = statistics.memo.get((columns, _wording), lambda: _wording(statistics, columns))
    column = statistics.records.column(columns)
    codes = column.codes
    result = np.full((len(_WORDS), len(pairs)), np.nan)
    one, other = codes.take(pairs.left), codes.take(pairs.right)
    held = np.flatnonzero((wording.count[one] > 0) & (wording.count[other] > 0))
    if not len(held):
        return result
    # In a column of towns or journals, the same two values meet again and again.
    again, firsts = number(mix(one[held].astype(np.int64) << 32 | other[held]))
    one, other = one[held[firsts]], other[held[firsts]]
    parts = batches(len(one), WORD_PAIRS_AT_ONCE // int((wording.count[one] * wording.count[other]).mean()) + 1)
    measured = np.hstack([_measured(wording, one[part], other[part]) for part in parts])
    for row, name in enumerate(_WORDS):
        if name in _CAPPED:
            measured[row] = capped(measured[row], one != other, column.loose, one, other)
    result[:, held] = measured[:, again]
    return result


def _measured(wording: Wording, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    left, right = _side(wording, one), _side(wording, other)
    for own, opposite in ((left, right), (right, left)):
        np.maximum(own.credit, _has_words(wording, opposite, own.pair, own.word), out=own.credit)
        _align_phrases(wording, own, opposite)
    _align_leftovers(wording, left, right)
    a, b = _tally(wording, left), _tally(wording, right)
    measured = (
        (a.explained + b.explained) / (a.mass + b.mass),
        np.maximum(a.explained / a.mass, b.explained / b.mass),
        np.minimum(np.minimum(a.explained, b.explained) / ENOUGH_RARITY, 1),
        np.maximum(a.rarest_left, b.rarest_left),
        np.minimum(a.rarest_left, b.rarest_left),
        np.minimum(a.commonest_left, b.commonest_left),
        np.maximum(a.number_left, b.number_left),
        np.minimum(a.number_left, b.number_left),
        np.minimum(a.listed_left, b.listed_left),
        np.maximum(a.listed_left, b.listed_left),
    )
    return np.array(measured)


def _holds_given_names(column: Column) -> bool:
    return column.meaning.nicknames


def _holds_versions(column: Column) -> bool:
    return column.meaning.versions


_WORDS = {
    "aligned": ("the words of {} agree", "the words of {} differ"),
    "aligned_within": ("one {} says nothing that the other does not", "each {} says more than the other"),
    "rare_words": ("{} shares rare words", "{} shares no rare word"),
    "extra_word": ("one {} has a rare word that the other lacks", ""),
    "word_conflict": ("each {} has a rare word that the other lacks", ""),
    "common_conflict": ("each {} has a common word that the other lacks", ""),
    "extra_number": ("one {} has a number that the other lacks", ""),
    "number_conflict": ("the numbers in {} conflict", ""),
    "name_conflict": ("each {} has a given name that the other lacks", ""),
    "extra_version": ("one {} names a version that the other does not", ""),
}
_SQL = {
    "aligned": "($a.explained + $b.explained) / ($a.mass + $b.mass)",
    "aligned_within": "greatest($a.explained / $a.mass, $b.explained / $b.mass)",
    "rare_words": f"least($a.explained, $b.explained, {ENOUGH_RARITY}) / {ENOUGH_RARITY}",
    "extra_word": "greatest($a.rarest_left, $b.rarest_left)",
    "word_conflict": "least($a.rarest_left, $b.rarest_left)",
    "common_conflict": "least($a.commonest_left, $b.commonest_left)",
    "extra_number": "greatest($a.number_left, $b.number_left)",
    "number_conflict": "least($a.number_left, $b.number_left)",
    "name_conflict": "least($a.listed_left, $b.listed_left)",
    "extra_version": "greatest($a.listed_left, $b.listed_left)",
}
_CAPPED = ("aligned", "aligned_within")
_SUITS = {"name_conflict": _holds_given_names, "extra_version": _holds_versions}
MEASURES = {
    name: Measure(
        _aligned,
        ("name", "text"),
        800,
        *words,
        grows_with_length=True,
        sql=Sql(f"CASE WHEN $a.mass + $b.mass > 0 THEN {_SQL[name]} END", aligns_words=True),
        suits=_SUITS.get(name),
        is_capped=name in _CAPPED,
        row=row,
        counts=(cuts.words,),
    )
    for row, (name, words) in enumerate(_WORDS.items())
}
