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
    return to_words(parse(text, vocabulary(["name", "city", "zip"])), GLOSSARY).split("\n")


@pytest.mark.parametrize(
    ("term", "said"),
    [
        ("ramp(min(unlike(edits(city)), unlike(starts(city))), 0.3, 0.6)", "city clearly differs"),
        ("ramp(unlike(edits(city)), 0.3, 0.6) * unlike(starts(city))", "city clearly differs"),
        ("ramp(unlike(same(city)), 0.8, 0.9)", "city is different"),
        ("starts(name)", "name starts the same way"),
        ("ramp(starts(name), 0.1, 0.4)", "name starts similarly"),
        ("max(ramp(jaro(name), 0.7, 1), 0.9 * aligned(name))", "name is similar"),
        ("ramp(0.7 * gram_cosine(name) + 0.3 * aligned(name) - extra_word(name), 0.4, 1)", "name is similar"),
        ("ramp(same(name), 0, 1)", "name is the same"),
        ("word_within(record)", "one record contains the other's words"),
        ("word_cosine(record)", "the whole record has mostly the same words"),
        (
            "lead_left(word_cosine(name))",
            "this is by far the left-hand record's best match, judging by the words in name",
        ),
        (
            "ramp(rival_right(jaro(name)), 0, 0.1)",
            "the right-hand record has a better match elsewhere, judging by name",
        ),
        ("max(unlike(same(city)), missing(city))", "city is different or city is missing from either record"),
        ("max(same(name), max(same(city), same(zip)))", "name, city or zip is the same"),
        ("unlike(same(name)) * unlike(same(city))", "name is different and city is different"),
        ("max(same(city), jaro(zip)) * same(name)", "name is the same, and city is the same or zip looks similar"),
        ("max(same(city) * jaro(zip), same(name))", "name is the same, or city is the same and zip looks similar"),
        ("min(same(name), 1 - same(city))", "name is the same, unless city is the same"),
        ("(1 - unlike(same(zip))) * same(name)", "name is the same, unless zip is different"),
        ("(1 - same(zip)) * min(jaro(name), 1 - same(city))", "name looks similar, unless zip or city is the same"),
        (
            "(1 - unlike(rare_words(name))) * same(zip)",
            "zip is the same, and name has rare words in common or is missing",
        ),
        (
            "max(same(zip), same(name) * (1 - same(city)))",
            "zip is the same, or (name is the same, unless city is the same)",
        ),
    ],
)
def test_evidence_reads_as_a_statement(term, said):
    assert words(f"-6.123456 - 2 * {term}") == ["score = -6.123", f"  - 2 if {said}"]


def test_a_term_of_exceptions_alone_starts_with_unless():
    assert words("9 - 12 * min(1 - same(name), 1 - same(zip))")[1] == "  - 12 unless name or zip is the same"


def test_an_exception_that_cannot_apply_is_left_out():
    text = "zip_differs = unlike(typos(zip))\nscore = 5 - 4 * min(zip_differs, 1 - max(same(zip), same(city)))"
    assert words(text)[1] == "  - 4 if zip clearly differs, unless city is the same"


def test_deeply_nested_statements_print_promptly():
    assert words("min(same(zip), 1 - max(same(city), " * 20 + "same(name)" + "))" * 20)[0].count("unless") == 20


def test_words_for_the_lower_of_two_sums():
    text = "not_relatives = 5 - 7 * same(city)\nall_alike = 3 * same(name) - 2\nscore = min(not_relatives, all_alike)"
    assert words(text) == [
        "score = the lower of “points from the decisive columns” and “all alike”",
        "points from the decisive columns = 5",
        "  - 7 if city is the same",
        "all alike = 3 if name is the same",
        "  - 2",
    ]


def test_a_named_statement_stands_where_it_is_used():
    text = "agrees = max(0.9 * aligned(name), jaro(name), swapped(name, city))\nscore = 3 * agrees - exp(agrees)"
    said = "name is similar or name is swapped with city"
    assert words(text) == [f"score = 3 if {said}", f"  - exp(“{said}”)"]


def test_points_of_which_only_the_highest_count_are_listed():
    assert words("1 - max(3 * same(name) - 2, max(2 * same(city), 4 * rare(city))) - 1 * (2 * jaro(city))") == [
        "score = 1",
        "  - the highest of these sums:",
        "    • 3 if name is the same",
        "      - 2",
        "    • 2 if city is the same",
        "    • 4 if city has the same rare value",
        "  - 2 if city looks similar",
    ]


def test_options_of_equal_weight_share_a_statement():
    assert words("1 + max(3 * same(name), 3 * same(zip))")[1] == "  + 3 if name or zip is the same"


def test_measures_that_pull_both_ways_are_not_summed_up_as_alike():
    said = words("2 * ramp(jaro(name) - edits(name), 0, 1)")
    assert said == ["score = 2 * ramp(“name looks similar” - “name is spelled similarly”, 0, 1)"]


def test_words_indent_a_decision_tree():
    assert words("1 if same(city) > 0.5 else 2") == [
        "score = if “city is the same” is above 0.5:",
        "    1",
        "  otherwise:",
        "    2",
    ]


def test_a_column_name_is_never_read_as_a_template():
    assert to_words(Leaf("jaro", ("[a|b] {}",)), GLOSSARY) == "score = [a|b] {} looks similar"


def test_the_formula_of_a_small_table_has_no_arithmetic_left(new):
    said = evodedup.run(new[:40]).model.describe()
    assert "- 7 if first_name clearly differs" in said
    assert not re.search(r"\*|(ramp|min|max)\(", said)


def test_control_characters_are_spelled_out():
    leaf = Leaf("same", ("a\n\x1b[2J",))
    assert to_text(leaf) == 'score = same("a\\n\\x1b[2J")'
    assert to_words(leaf, GLOSSARY) == "score = a\\n\\x1b[2J is the same"
