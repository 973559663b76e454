"""Escaping control characters in users' text, which a terminal would obey."""


def escape(text: str) -> str:
    """The text on one line, with control characters spelled out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def printable(text: str) -> str:
    """The text with its line breaks kept, and other control characters spelled out."""
    return "\n".join(map(escape, text.split("\n")))
