"""Shows a question in the terminal, and reads the answer as one key press."""

import re
from difflib import SequenceMatcher
from itertools import pairwise

from rich.console import Console, Group
from rich.table import Table
from rich.text import Text
from typer import getchar

from evodedup.io.terminal import escape
from evodedup.labelling.session import Question
from evodedup.records.inputs import Reply

# Backspace sends \x7f on Linux and macOS, and \x08 on Windows.
KEYS: dict[str, Reply] = {"y": True, "n": False, "u": None, "z": "undo", "\x7f": "undo", "\x08": "undo", "q": "quit"}
PROMPT = "The same thing?  [y] yes  [n] no  [u] unsure  [z] undo  [q] quit"
PURPOSES = {
    "confirm": "Your last yes would merge many rows. This is a second pair like it, to be sure.",
    "again": "Once more, in case of a mistake: your answer about this pair goes against the rest.",
}
LONGEST_SHOWN = 300  # characters of a value
DIFFERENT = "bold red"


def ask(console: Console, question: Question) -> Reply:
    console.clear()
    console.print(page(question))
    try:
        while (key := getchar().lower()) not in KEYS:
            if not key:  # end of input: the terminal was closed
                return "quit"
    except (KeyboardInterrupt, EOFError):
        return "quit"
    return KEYS[key]


def page(question: Question) -> Group:
    counts = [question.answers.count(answer) for answer in (True, False, None)]
    lines = [Text("So far {} yes, {} no, {} unsure.".format(*counts), "dim")]
    if question.purpose in PURPOSES:
        lines.append(Text(PURPOSES[question.purpose]))
    return Group(*lines, _side_by_side(question), Text(escape(question.stands_for)), Text(PROMPT, "bold"))


def _side_by_side(question: Question) -> Table:
    table = Table("", "", expand=True)
    for record in (question.left, question.right):
        table.add_column(Text(escape(record.name)), ratio=1, overflow="fold")
    for header, values in question.rows().items():
        one, other = (escape(_shortened(value)) for value in values)
        mark = " " if not (one and other) else "=" if one.casefold() == other.casefold() else "x"
        table.add_row(Text(escape(header)), mark, *highlighted(one, other))
    return table


def compared(one: str, other: str) -> list[list[tuple[str, bool]]]:
    """Splits each value into (text, is_different) runs, following the marks of `highlighted`."""
    sides = []
    for text in highlighted(_shortened(one), _shortened(other)):
        marked = {span.start for span in text.spans if span.end > span.start}
        cuts = sorted({0, len(text), *(end for span in text.spans for end in (span.start, span.end))})
        sides.append([(text.plain[start:end], start in marked) for start, end in pairwise(cuts)])
    return sides


def _shortened(value: str) -> str:
    return value[:LONGEST_SHOWN] + "..." * (len(value) > LONGEST_SHOWN)


def highlighted(one: str, other: str) -> tuple[Text, Text]:
    """Highlights the words that the other value lacks. If both are single words, highlights differing characters."""
    texts = Text(one), Text(other)
    if not (one and other):
        return texts
    if " " in one + other:
        words = [list(re.finditer(r"\w+", value)) for value in (one, other)]
        for text, own, theirs in zip(texts, words, words[::-1], strict=True):
            held = {word[0].casefold() for word in theirs}
            for word in (word for word in own if word[0].casefold() not in held):
                text.stylize(DIFFERENT, *word.span())
        return texts
    folded = ([char.casefold() for char in value] for value in (one, other))
    for change, *ends in SequenceMatcher(None, next(folded), next(folded), autojunk=False).get_opcodes():
        if change != "equal":
            texts[0].stylize(DIFFERENT, ends[0], ends[1])
            texts[1].stylize(DIFFERENT, ends[2], ends[3])
    return texts
