import re

import pytest

import evodedup
from evodedup.evidence.registry import GLOSSARY, vocabulary
from evodedup.formula.nodes import Leaf
from evodedup.formula.parse import Vocabulary, parse
from evodedup.formula.printing import to_text, to_words

VOCABULARY = Vocabulary({"same": 1}, ["unlike"], ["a", "b", "Date of birth", "record", "class"])


@pytest.mark.parametrize(
    "text",
    [
        'h = relu(2 * same(a) - 1)\nscore = -6.1\n  + 3.2 * same(a) * same("Date of birth")\n  - 4 * same(b)\n  - h',
        'score = min(same(record), same("record"), unlike(same("class")))',
        "score = 2 * (same(a) + 1e-09) / (same(b) / 3)",
        "score = (1 if same(a) > 0.5 else 2) if same(b) > 0.1 else 3 if 0.2 > same(a) else 4",
    ],
)
def test_canonical_text_prints_as_it_was_written(text):
    assert to_text(parse(text, VOCABULARY)) == text


def words(text):
    return to_words(parse(text, vocabulary(["name", "city"])), GLOSSARY).split("\n")


@pytest.mark.parametrize(
    ("term", "said"),
    [
        ("ramp(min(unlike(edits(city)), unlike(starts(city))), 0.3, 0.6)", "city clearly differs"),
        ("ramp(unlike(edits(city)), 0.3, 0.6) * unlike(starts(city))", "city clearly differs"),
        ("ramp(unlike(same(city)), 0.8, 0.9)", "different city (strongly)"),
        ("ramp(starts(name), 0.1, 0.4)", "name starts alike (even slightly)"),
        ("max(ramp(jaro(name), 0.7, 1), 0.9 * aligned(name))", "name is alike"),
        ("ramp(0.7 * gram_cosine(name) + 0.3 * aligned(name) - extra_word(name), 0.4, 1)", "name is alike"),
        ("max(unlike(same(city)), missing(city))", "different city or city missing"),
        ("min(same(name), 1 - same(city))", "same name and not (same city)"),
        ("ramp(same(name), 0, 1)", "same name"),
        ("unlike(same(name)) * unlike(same(city))", "different name and different city"),
        ("same(name) * max(same(city), missing(city))", "same name and (same city or city missing)"),
    ],
)
def test_evidence_reads_as_a_statement(term, said):
    assert words(f"-6.123456 - 2 * {term}") == ["score = -6.123", f"  - 2 if {said}"]


def test_words_for_the_lower_of_two_sums():
    assert words("not_kin = 5 - 7 * same(city)\nalike = 3 * same(name) - 2\nscore = min(not_kin, alike)") == [
        "not kin = 5",
        "  - 7 if same city",
        "alike = 3 if same name",
        "  - 2",
        "score = the lower of “not kin” and “alike”",
    ]


def test_a_named_statement_stands_where_it_is_used():
    text = "agrees = max(0.9 * aligned(name), jaro(name), swapped(name, city))\nscore = 3 * agrees - exp(agrees)"
    said = "name is alike or name swapped with city"
    assert words(text) == [f"score = 3 if {said}", f"  - 1 × e to the power (({said}))"]


def test_points_of_which_only_the_highest_count_are_listed():
    assert words("1 - max(3 * same(name) - 2, max(2 * same(city), 4 * rare(city))) - 1 * (2 * jaro(city))") == [
        "score = 1",
        "  - the highest of:",
        "    • 3 if same name",
        "      - 2",
        "    • 2 if same city",
        "    • 4 if same rare city",
        "  - 2 if city looks alike",
    ]


def test_measures_that_pull_both_ways_are_not_summed_up_as_alike():
    said = words("2 * ramp(jaro(name) - edits(name), 0, 1)")
    assert said == ["score = 2 × ((name looks alike - name spelled alike), counted from 0 to 1)"]


def test_words_indent_a_decision_tree():
    assert words("1 if same(city) > 0.5 else 2") == [
        "score = if same city is above 0.5:",
        "    1",
        "  otherwise:",
        "    2",
    ]


def test_the_formula_of_a_small_table_has_no_arithmetic_left(new):
    said = evodedup.run(new[:40]).model.describe()
    assert "- 7 if first_name clearly differs" in said
    assert not re.search("×|counted from|highest of \\(", said)


def test_control_characters_are_spelled_out():
    leaf = Leaf("same", ("a\n\x1b[2J",))
    assert to_text(leaf) == 'score = same("a\\n\\x1b[2J")'
    assert to_words(leaf, GLOSSARY) == "score = same a\\n\\x1b[2J"
