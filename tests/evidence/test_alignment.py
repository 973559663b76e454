"""Aligned words, on examples and against a plain version that tries everything."""

import os
import random
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from rapidfuzz.distance import DamerauLevenshtein

from evodedup.cleaning.backend import ARROW
from evodedup.cleaning.field import Field
from evodedup.cleaning.nicknames import nickname_pairs
from evodedup.evidence import alignment
from evodedup.evidence.bank import offer
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import LOOSE_AGREEMENT
from evodedup.evidence.registry import compare
from evodedup.evidence.tokens import rarity
from evodedup.formula.nodes import Leaf
from evodedup.knowledge.rules import VERSION_WORDS
from evodedup.records.pairs import Pairs
from evodedup.records.read import read
from evodedup.records.table import build_records

NICKNAMES = set(zip(*(side.to_pylist() for side in nickname_pairs()), strict=True))
VERSIONS = set(VERSION_WORDS.split())
KNOWN = {name for pair in NICKNAMES for name in pair}


def statistics_of(meaning, cells):
    field = Field(name="x", kind="text", meaning=meaning)
    return Statistics(build_records([read(pd.DataFrame({"x": cells}))], [field], [0]))


def measured(meaning, one, other, rest=()):
    statistics = statistics_of(meaning, [one, other, *rest])
    pair = Pairs(*statistics.records.of_row[:2].reshape(2, 1))
    return {name: compare(Leaf(name, ("x",)), statistics, pair)[0] for name in alignment.MEASURES}


@pytest.mark.parametrize(
    ("meaning", "one", "other", "aligned"),
    [
        ("full name", "Smith, William", "William Smith", 1),
        ("full name", "Bill Smith", "William Smith", 0.875),
        ("full name", "W. Smith", "William Smith", 0.875),
        ("full name", "Ana Lopze", "Ana Lopez", 0.875),
        ("full name", "Mary Smith", "William Smith", 0.5),
        ("given name", "Al", "Albert", 0.75),
        ("given name", "Alice", "Albert", 0),  # though both are called Al
        ("given name", "Tim", "Tom", 0),
        ("title", "Bill", "William", 0),
        ("title", "W", "William", 0),
        ("title", "Play Station", "PlayStation", 1),
        ("title", "1 2", "12", 0),
        ("title", "Invoice 1041", "Invoice 1042", 0.5),
        ("organisation", "IBM", "International Business Machines Corp.", 0.75),
        ("organisation", "UCL", "University College of London Ltd", 0.75),
        ("organisation", "Acme Tech", "Acme Technologies", 0.875),
    ],
)
def test_how_far_words_are_explained(meaning, one, other, aligned):
    assert measured(meaning, one, other)["aligned"] == pytest.approx(aligned)


@pytest.mark.parametrize(
    ("meaning", "one", "other", "extra", "conflict"),
    [
        ("organisation", "Harbour Fund II", "Harbour Fund III", 1, 1),
        ("organisation", "Harbour Fund II", "Harbour Fund 2 LP", 0, 0),
        ("full name", "John Smith Jr", "John Smith Sr", 1, 1),
        ("full name", "John Smith Jr", "John Smith II", 0, 0),
        ("full name", "John Smith Jr", "John Smith", 1, 0),
        ("street address", "Flat A, 24 Mill Road", "Flat C, 24 Mill Road", 1, 1),
        ("street address", "Flat 3, 24 Mill Road", "Flat 24, 3 Mill Road", 1, 1),
        ("street address", "Flat 3, 24 Mill Road", "24 Mill Rd #3", 0, 0),
        ("title", "Milk 1 l", "Milk 2 l", 1, 1),
        ("title", "Milk 1 l", "Milk 1000 ml", 0, 0),
    ],
)
def test_only_the_same_number_explains_a_number(meaning, one, other, extra, conflict):
    found = measured(meaning, one, other)
    assert (found["extra_number"], found["number_conflict"]) == (extra, conflict)


def test_two_common_words_conflict_where_a_typing_error_does_not():
    schools = [f"{end} {town} School" for end in ("Upper", "Lower") for town in ("Ford", "Barton", "Lea", "Hope") * 3]
    rivals = measured("organisation", "Upper Mill School", "Lower Mill School", schools)
    assert rivals["common_conflict"] == pytest.approx(1 - rarity(13, 26))
    mistyped = measured("organisation", "Upper Mill School", "Uper Mill School", schools)
    assert (mistyped["common_conflict"], mistyped["extra_word"]) == (0, 0)


def phrases(words):
    """What each run of words spells, the places that it covers, and its credit."""
    for place, word in enumerate(words):
        yield word, [place], 1
        if place and not (words[place - 1][-1] + word[0]).isdigit():
            yield words[place - 1] + word, [place - 1, place], 1
    everywhere = list(range(len(words)))
    for spoken in (everywhere, [place for place in everywhere if words[place] not in alignment.SMALL_WORDS]):
        for start in range(len(spoken)):
            for stop in range(start + 2, min(start + alignment.LONGEST_ACRONYM, len(spoken)) + 1):
                acronym = "".join(words[place][0] for place in spoken[start:stop])
                if re.fullmatch("[a-z]+", acronym):
                    yield acronym, range(spoken[start], spoken[stop - 1] + 1), alignment.NEAR


def has_digit(word):
    return bool(re.search(r"\d", word))


def are_near(a, b, is_person):
    allowed = sum(max(len(a), len(b)) >= letters for letters in alignment.LETTERS_FOR_A_TYPO)
    start = os.path.commonprefix([a, b])
    is_abbreviation = start in (a, b) and (is_person or len(start) >= alignment.SHORTEST_ABBREVIATION)
    is_nickname = is_person and bool({(a, b), (b, a)} & NICKNAMES)
    if {a, b} <= (KNOWN if is_person else VERSIONS):
        return is_nickname
    return DamerauLevenshtein.distance(a, b) <= allowed or is_abbreviation


def credits(sides, is_person):
    found = [[0] * len(words) for words in sides]
    for own, other in ((0, 1), (1, 0)):
        for spelled, places, credit in phrases(sides[own]):
            partners = [(other, place) for place, word in enumerate(sides[other]) if word == spelled]
            for side, place in [*partners, *((own, place) for place in places if partners)]:
                found[side][place] = max(found[side][place], credit)
    left, right = (
        [(place, word) for place, word in enumerate(words) if not given[place] and not has_digit(word)]
        for words, given in zip(sides, found, strict=True)
    )
    for one, a in left:
        for other, b in right:
            if are_near(a, b, is_person):
                found[0][one] = found[1][other] = alignment.NEAR
    return found


def by_brute_force(sides, weights, is_person):
    mass, explained, rarest, commonest, numbers, listed = [], [], [], [], [], []
    for words, given in zip(sides, credits(sides, is_person), strict=True):
        unexplained = [word for word, credit in zip(words, given, strict=True) if not credit]
        mass.append(sum(weights[word] for word in words))
        explained.append(sum(weights[word] * credit for word, credit in zip(words, given, strict=True)))
        rarest.append(max((weights[word] for word in unexplained), default=0))
        commonest.append(max((1 - weights[word] for word in unexplained), default=0))
        numbers.append(any(map(has_digit, unexplained)))
        listed.append(not (KNOWN if is_person else VERSIONS).isdisjoint(unexplained))
    return {
        "aligned": sum(explained) / sum(mass),
        "aligned_within": max(np.divide(explained, mass)),
        "rare_words": min(min(explained) / alignment.ENOUGH_RARITY, 1),
        "extra_word": max(rarest),
        "word_conflict": min(rarest),
        "common_conflict": min(commonest),
        "extra_number": max(numbers),
        "number_conflict": min(numbers),
        "name_conflict": min(listed),
        "extra_version": max(listed),
    }


@pytest.mark.parametrize("meaning", ["title", "full name"])
def test_every_measure_equals_a_search_by_brute_force(meaning):
    text = """bank of the north west northwest north-west northeast bnw bonw nw b n w bill william wiliam int
        international internatoinal internetionel 12 1 2 a a1 12b мир миръ"""
    vocabulary, rng = text.split(), random.Random(0)
    statistics = statistics_of(meaning, [" ".join(rng.choices(vocabulary, k=rng.randint(1, 7))) for _ in range(60)])
    column = statistics.records.columns["x"]
    values = [re.split("[ -]", value) for value in column.loose.take(column.codes).to_pylist()]
    holders = Counter(word for words in values for word in set(words))
    weights = {word: rarity(count, len(values)) for word, count in holders.items()}
    left, right = np.triu_indices(len(values))
    expected = pd.DataFrame(
        by_brute_force((values[a], values[b]), weights, meaning == "full name")
        for a, b in zip(left, right, strict=True)
    )
    codes = column.codes
    looks_the_same = (codes[left] != codes[right]) & ARROW.equal(
        *(column.loose.take(codes[end]) for end in (left, right))
    )
    expected.loc[looks_the_same, ["aligned", "aligned_within"]] = LOOSE_AGREEMENT
    for name, column in expected.items():
        found = compare(Leaf(name, ("x",)), statistics, Pairs(left, right))
        np.testing.assert_allclose(found, column.astype(float), atol=1e-9, err_msg=name)


def test_short_names_are_offered_rivals_and_common_values_are_not():
    rival = Leaf("aligned", ("x",), "rival")
    assert rival in offer(statistics_of("organisation", [f"Acme {n}" for n in range(30)]), rivals=True)
    assert rival not in offer(statistics_of("place", ["Leeds", "York"] * 15), rivals=True)
