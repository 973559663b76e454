"""A question in the terminal, answered with one key."""

import re
from difflib import SequenceMatcher

from rich.console import Console, Group
from rich.table import Table
from rich.text import Text
from typer import getchar

from evodedup.cleaning.field import Field
from evodedup.evidence.registry import GLOSSARY
from evodedup.formula.printing import to_words
from evodedup.io.terminal import escape
from evodedup.labelling.session import RECENT, Question, Record, Reply

# Backspace sends \x7f on Linux and macOS, and \x08 on Windows.
KEYS: dict[str, Reply] = {"y": True, "n": False, "u": None, "z": "undo", "\x7f": "undo", "\x08": "undo", "q": "quit"}
PROMPT = "The same thing?  [y] yes  [n] no  [u] unsure  [z] undo  [q] quit"
LONGEST_SHOWN = 300  # characters of a value
DIFFERENT = "bold red"


def ask(console: Console, question: Question) -> Reply:
    console.clear()
    console.print(page(question))
    try:
        while (key := getchar().lower()) not in KEYS:
            if not key:  # the terminal has gone
                return "quit"
    except (KeyboardInterrupt, EOFError):
        return "quit"
    return KEYS[key]


def page(question: Question) -> Group:
    """The records come last, so that a low window cuts off the formula instead."""
    lines = to_words(question.formula, GLOSSARY).split("\n")
    formula = [Text(escape(line), "dim", no_wrap=True, overflow="ellipsis") for line in lines]
    return Group(*formula, Text(_progress(question)), _side_by_side(question), Text(PROMPT, "bold"))


def _progress(question: Question) -> str:
    counts = [question.answers.count(answer) for answer in (True, False, None)]
    done = "So far {} yes, {} no, {} unsure.".format(*counts)
    if question.settled is None:
        return f"{done} How settled it is shows after {RECENT} answers."
    return f"{done} The last {RECENT} left {question.settled:.1%} of the matches as they were."


def _side_by_side(question: Question) -> Table:
    table = Table("", "", expand=True)
    records = question.left, question.right
    for record in records:
        table.add_column(Text(escape(record.name)), ratio=1, overflow="fold")
    for field in question.fields:
        one, other = (_shown(record, field) for record in records)
        if (one or other) and not field.parts:
            mark = " "
            if one and other:
                mark = "=" if one.casefold() == other.casefold() else "x"
            table.add_row(Text(escape(field.name)), mark, *highlighted(one, other))
    return table


def _shown(record: Record, field: Field) -> str:
    headers = (field.header_in(record.source), *field.details_in(record.source))
    value = " ".join(record.source.text(header)[record.row].as_py() for header in headers if header is not None).strip()
    if len(value) > LONGEST_SHOWN:
        return escape(value[:LONGEST_SHOWN]) + "..."
    return escape(value)


def highlighted(one: str, other: str) -> tuple[Text, Text]:
    """Marks the words that the other side lacks or, in single words, the characters."""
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
