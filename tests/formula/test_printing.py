import pytest

from evodedup.formula.nodes import Leaf
from evodedup.formula.parse import Vocabulary, parse
from evodedup.formula.printing import to_text, to_words

VOCABULARY = Vocabulary({"same": 1}, ["unlike"], ["a", "b", "Date of birth", "record", "class"])


def words(text):
    return to_words(parse(text, VOCABULARY), lambda leaf: f"same {leaf.columns[0]}")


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


def test_words_give_one_term_a_line():
    assert words("-6.123456 + 3.2 * same(a) * same(b) - 2 * max(same(a), ramp(same(b), 0.3, 0.8))").split("\n") == [
        "score = -6.123",
        "  + 3.2 × same a × same b",
        "  - 2 × highest of (same a; (same b, counted from 0.3 to 0.8))",
    ]


def test_words_indent_a_decision_tree():
    assert words("1 if same(a) > 0.5 else 2") == "score = if same a is above 0.5:\n    1\n  otherwise:\n    2"


def test_control_characters_are_spelled_out():
    leaf = Leaf("same", ("a\n\x1b[2J",))
    assert to_text(leaf) == 'score = same("a\\n\\x1b[2J")'
    assert to_words(leaf, lambda leaf: leaf.columns[0]) == "score = a\\n\\x1b[2J"
