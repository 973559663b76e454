"""Word alignment: finds the words of one value that have a counterpart in the other. Such a word is "explained".

Step 1 matches equal words, joined words ("play station" and "playstation") and acronyms ("play station" and "ps").
Step 2 matches the remaining words if one is a typo, an abbreviation or a nickname of the other. A word with a digit
counts as a number, and is left out of step 2.
"""

from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings, mix, number, places_among, utf8
from evodedup.arrays.parallel import batches
from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.fold import among, as_mask
from evodedup.cleaning.nicknames import known_names, nickname_pairs
from evodedup.evidence import tokens as cuts
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Measure, Sql, capped
from evodedup.evidence.spelling import Spellings, count_typos, in_one_script, shared_start, spellings_of
from evodedup.knowledge.meanings import Meaning
from evodedup.knowledge.rules import VERSION_WORDS
from evodedup.records.children import expand
from evodedup.records.column import Column
from evodedup.records.pairs import Pairs

MOST_WORDS = 40  # only a value's first 40 words are aligned, since the time is quadratic in the word count
WORD_PAIRS_AT_ONCE = 200_000  # few enough to stay in the processor's cache
NEAR = 0.75  # the score of an inexact word match, such as a typo; an exact match scores 1
LETTERS_FOR_A_TYPO = (4, 10)  # one typo is allowed if the longer word has 4 letters or more, and two from 10
SHORTEST_ABBREVIATION = 3  # the fewest letters in an abbreviation, unless the column allows initials
LONGEST_ACRONYM = 6
SMALL_WORDS = ("of", "the", "and", "for", "de", "la", "du", "des", "der", "fur", "on", "in")  # acronyms may skip them
ENOUGH_RARITY = 2  # `rare_words` reaches 1 at this summed rarity, as two very rare words identify an entity


@dataclass(frozen=True)
class Phrases:
    """Runs of words that spell another word of the column, as "play station" spells "playstation" and "ps".

    `first` and `count` give each value's slice of the other arrays, which have an entry per run.
    """

    first: np.ndarray
    count: np.ndarray
    word: np.ndarray
    places: np.ndarray
    """A bit mask of the positions in the value that the run covers."""
    credit: np.ndarray


@dataclass(frozen=True)
class WordIndex:
    """The words of a column's distinct values.

    `first` and `count` give each value's slice of `word` and `place`, which is sorted by word id. `spellings`,
    `rarity`, `is_number` and `is_listed` are indexed by word id.
    """

    first: np.ndarray
    count: np.ndarray
    word: np.ndarray
    place: np.ndarray
    """The word's position in its value."""
    signature: np.ndarray
    """For each value, a 64-bit Bloom filter of its words, which rules out most absent words without a search."""
    phrases: Phrases
    spellings: Spellings
    rarity: np.ndarray
    is_number: np.ndarray
    is_listed: np.ndarray
    """Whether the word is one of `listed_words`."""
    nicknames: np.ndarray
    """A sorted array of `key(name, nickname)` and `key(nickname, name)` for the known nickname pairs."""
    shortest_abbreviation: int

    def key(self, owner: np.ndarray, word: np.ndarray) -> np.ndarray:
        """Packs `owner` (such as a pair index) and a word id into one integer that sorts by owner, then by word."""
        return owner * len(self.rarity) + word


def _word_index(statistics: Statistics, columns: tuple[str, ...]) -> WordIndex:
    column = statistics.records.column(columns)
    counted = statistics.tokens(columns, cuts.words)
    owner, place, texts = _split(column)
    # Number the words in hash order, so that a value's rarities are summed in the same order in any table.
    hashes = hash_strings(texts)
    word, examples = number(hashes)
    word = word.astype(np.int64)
    vocabulary, hashes = texts.take(examples), hashes[examples]
    count = np.bincount(owner, minlength=len(column.values))
    order = np.argsort(owner * len(vocabulary) + word, kind="stable")
    signature = np.zeros(len(count), np.uint64)
    np.bitwise_or.at(signature, owner, _bit(word))
    return WordIndex(
        first=np.cumsum(count) - count,
        count=count,
        word=word[order],
        place=place[order].astype(np.uint64),
        signature=signature,
        phrases=_phrases(owner, place, word, vocabulary, len(count)),
        spellings=spellings_of(vocabulary),
        rarity=counted.rarities[np.searchsorted(counted.vocabulary, hashes)],
        is_number=as_mask(pc.match_substring_regex(vocabulary, r"\d")),
        is_listed=as_mask(pc.is_in(vocabulary, listed_words(column.meaning))),
        nicknames=_nickname_keys(vocabulary) if column.meaning.nicknames else np.zeros(0, np.int64),
        shortest_abbreviation=shortest_abbreviation(column.meaning),
    )


def listed_words(meaning: Meaning) -> pa.Array:
    """The known given names or version words ("pro"), if any suit the column. No two count as typos of each other."""
    return (
        known_names() if meaning.nicknames else pa.array(VERSION_WORDS.split() if meaning.versions else [], pa.string())
    )


def shortest_abbreviation(meaning: Meaning) -> int:
    return 1 if meaning.initials else SHORTEST_ABBREVIATION


def _split(column: Column) -> tuple[np.ndarray, np.ndarray, pa.Array]:
    """For each word of each distinct value: the value's index, the word's position in it, and its text."""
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
        """Adds to `found` each run of words `first`..`last` whose spelling (hashed in `hashes`) is a known word."""
        spelled = pc.index_in(hashes, known).fill_null(-1).to_numpy()
        first, last, spelled = first[spelled >= 0], last[spelled >= 0], spelled[spelled >= 0]
        places = (2 << place[last]) - (1 << place[first])
        found.append((owner[first], spelled, places.astype(np.uint64), np.full(len(first), credit)))

    # Join adjacent words ("play station" to "playstation"), except digit to digit: "1 2" is not "12".
    first = np.flatnonzero((owner[:-1] == owner[1:]) & ~(cuts.is_digit(final[:-1]) & cuts.is_digit(initial[1:])))
    glued = pc.binary_join_element_wise(vocabulary.take(word[first]), vocabulary.take(word[first + 1]), "")
    add(first, first + 1, hash_strings(glued), 1.0)
    is_letter = (initial >= ord("a")) & (initial <= ord("z"))
    # Build acronyms twice: from all the words, and skipping SMALL_WORDS.
    for spoken in (np.arange(len(word)), np.flatnonzero(~among(vocabulary, SMALL_WORDS)[word])):
        # The hash of a text of up to eight bytes is `mix` of those bytes read as an integer, so no string is built.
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
    """The words on one side of a batch of pairs. `value` has an entry per pair, and the other arrays one per word."""

    value: np.ndarray
    pair: np.ndarray
    word: np.ndarray
    place: np.ndarray
    key: np.ndarray
    """For each word, `WordIndex.key(pair, word)`. The array is sorted."""
    credit: np.ndarray
    """How well the word matches a word on the other side, from 0 to 1. It starts at 0 and is updated in place."""


def _side(index: WordIndex, values: np.ndarray) -> Side:
    pair, rank = expand(index.count[values])
    at = index.first[values][pair] + rank
    word = index.word[at]
    return Side(values, pair, word, index.place[at], index.key(pair, word), np.zeros(len(at)))


def _bit(word: np.ndarray) -> np.ndarray:
    return np.uint64(1) << (word & 63).astype(np.uint64)


def _has_words(index: WordIndex, side: Side, pair: np.ndarray, word: np.ndarray) -> np.ndarray:
    """For each i, whether the value on this `side` of `pair[i]` contains `word[i]`."""
    found = index.signature.take(side.value).take(pair) & _bit(word) != 0
    maybe = np.flatnonzero(found)
    found[maybe] = places_among(index.key(pair[maybe], word[maybe]), side.key) >= 0
    return found


def _align_phrases(index: WordIndex, own: Side, other: Side) -> None:
    """Where a run of words in `own` spells a word of `other` ("play station", "ps"), raises the `credit` of both."""
    phrases = index.phrases
    pair, rank = expand(phrases.count[own.value])
    at = phrases.first[own.value][pair] + rank
    is_spelled = _has_words(index, other, pair, phrases.word.take(at))
    pair, at = pair[is_spelled], at[is_spelled]
    for credit in np.unique(phrases.credit[at]):
        hits = phrases.credit[at] == credit
        places = np.zeros(len(own.value), np.uint64)
        np.bitwise_or.at(places, pair[hits], phrases.places[at[hits]])
        np.maximum(own.credit, credit * (places[own.pair] >> own.place & 1), out=own.credit)
        keys = index.key(pair[hits], phrases.word[at[hits]])
        # The word may occur several times in the other value, so credit every occurrence.
        firsts, ends = other.key.searchsorted(keys), other.key.searchsorted(keys, side="right")
        which, rank = expand(ends - firsts)
        np.maximum.at(other.credit, firsts[which] + rank, credit)


def _align_leftovers(index: WordIndex, left: Side, right: Side) -> None:
    """Sets `credit` to NEAR for unmatched words that are a typo, abbreviation or nickname of one on the other side."""
    own, others = (np.flatnonzero((side.credit == 0) & ~index.is_number[side.word]) for side in (left, right))
    count = np.bincount(right.pair[others], minlength=len(right.value))
    row, rank = expand(count[left.pair[own]])
    a, b = own[row], others[(np.cumsum(count) - count)[left.pair[own]][row] + rank]
    near = _are_near(index, left.word[a], right.word[b])
    left.credit[a[near]] = right.credit[b[near]] = NEAR


def _are_near(index: WordIndex, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Whether one word is a typo, an abbreviation or a nickname of the other."""
    spellings = index.spellings
    a, b = in_one_script(spellings, one, spellings, other)
    lengths = spellings.length[a], spellings.length[b]
    allowed = np.searchsorted(LETTERS_FOR_A_TYPO, np.maximum(*lengths), side="right")
    near = count_typos(spellings, a, spellings, b, allowed) <= allowed
    near |= (shared_start(spellings, a, spellings, b) == 1) & (np.minimum(*lengths) >= index.shortest_abbreviation)
    near &= ~(index.is_listed[one] & index.is_listed[other])
    return near | (places_among(index.key(one, other), index.nicknames) >= 0)


class Tally(NamedTuple):
    """Word statistics for one side of each pair. "Left" means left over: unexplained by any word of the other side."""

    mass: np.ndarray
    """The summed rarity of all the words."""
    explained: np.ndarray
    """The sum of each word's rarity times its credit."""
    rarest_left: np.ndarray
    """The rarity of the rarest unexplained word."""
    commonest_left: np.ndarray
    """1 minus the rarity of the commonest unexplained word."""
    number_left: np.ndarray
    listed_left: np.ndarray


def _tally(index: WordIndex, side: Side) -> Tally:
    rarity = index.rarity[side.word]
    is_left = side.credit == 0
    count = index.count[side.value]
    starts = np.cumsum(count) - count
    sums = (np.add.reduceat(part, starts) for part in (rarity, rarity * side.credit))
    parts = (rarity, 1 - rarity, index.is_number[side.word], index.is_listed[side.word])
    return Tally(*sums, *(np.maximum.reduceat(part * is_left, starts) for part in parts))


def _aligned(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    """A matrix with a row for each of MEASURES and a column for each pair."""
    index = statistics.memo.get((columns, _word_index), lambda: _word_index(statistics, columns))
    column = statistics.records.column(columns)
    result = np.full((len(MEASURES), len(pairs)), np.nan)
    one, other = column.codes.take(pairs.left), column.codes.take(pairs.right)
    held = np.flatnonzero((index.count[one] > 0) & (index.count[other] > 0))
    if not len(held):
        return result
    # Align each distinct pair of values only once. In a column of towns or journals, most pairs repeat.
    again, firsts = number(mix(one[held].astype(np.int64) << 32 | other[held]))
    one, other = one[held[firsts]], other[held[firsts]]
    parts = batches(len(one), WORD_PAIRS_AT_ONCE // int((index.count[one] * index.count[other]).mean()) + 1)
    measured = np.hstack([_measured(index, one[part], other[part]) for part in parts])
    for row, measure in enumerate(MEASURES.values()):
        if measure.is_capped:
            measured[row] = capped(measured[row], one != other, column.loose, one, other)
    result[:, held] = measured[:, again]
    return result


def _measured(index: WordIndex, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    left, right = _side(index, one), _side(index, other)
    for own, opposite in ((left, right), (right, left)):
        np.maximum(own.credit, _has_words(index, opposite, own.pair, own.word), out=own.credit)
        _align_phrases(index, own, opposite)
    _align_leftovers(index, left, right)
    a, b = _tally(index, left), _tally(index, right)
    explained = (
        (a.explained + b.explained) / (a.mass + b.mass),
        np.maximum(a.explained / a.mass, b.explained / b.mass),
        np.minimum(np.minimum(a.explained, b.explained) / ENOUGH_RARITY, 1),
    )
    unexplained = (_SIDES[sides](getattr(a, field), getattr(b, field)) for sides, field, _ in _UNEXPLAINED.values())
    return np.array([*explained, *unexplained])


_EXPLAINED = {
    "aligned": (
        "($a.explained + $b.explained) / ($a.mass + $b.mass)",
        ("{} has [mostly|some] matching words", "{} has [mostly|some] mismatched words"),
    ),
    "aligned_within": (
        "greatest($a.explained / $a.mass, $b.explained / $b.mass)",
        ("one {} is [|partly ]contained in the other", "each {} has words that the other lacks"),
    ),
    "rare_words": (
        f"least($a.explained, $b.explained, {ENOUGH_RARITY}) / {ENOUGH_RARITY}",
        ("{} has [rare|some] words in common", "{} has [no|few] rare words in common"),
    ),
}
"""The SQL and descriptions of the measures of matched words, in the order in which `_measured` returns them."""
_SIDES = {"greatest": np.maximum, "least": np.minimum}
_UNEXPLAINED = {
    "extra_word": ("greatest", "rarest_left", "one {} has a [rare |]word that the other lacks"),
    "word_conflict": ("least", "rarest_left", "each {} has a [rare |]word that the other lacks"),
    "common_conflict": ("least", "commonest_left", "each {} has a [|fairly ]frequent word that the other lacks"),
    "extra_number": ("greatest", "number_left", "one {} has a number that the other lacks"),
    "number_conflict": ("least", "number_left", "each {} has a number that the other lacks"),
    "name_conflict": ("least", "listed_left", "{} has different given names, such as Mark and Mary"),
    "extra_version": ("greatest", "listed_left", "one {} has a version word, such as “pro”, that the other lacks"),
}
"""The measures of unmatched words. Each takes the max or min of one `Tally` field over the two sides of a pair."""
_DECLARED = _EXPLAINED | {
    name: (f"{sides}($a.{field}, $b.{field})", (words, "")) for name, (sides, field, words) in _UNEXPLAINED.items()
}
_SUITS = {"name_conflict": attrgetter("meaning.nicknames"), "extra_version": attrgetter("meaning.versions")}
MEASURES: dict[str, Measure] = {
    name: Measure(
        _aligned,
        ("name", "text"),
        800,
        *words,
        basis="the matching words in {}",
        grows_with_length=True,
        sql=Sql(f"CASE WHEN $a.mass + $b.mass > 0 THEN {sql} END", aligns_words=True),
        suits=_SUITS.get(name),
        is_capped=name in ("aligned", "aligned_within"),
        row=row,
        counts=(cuts.words,),
    )
    for row, (name, (sql, words)) in enumerate(_DECLARED.items())
}
