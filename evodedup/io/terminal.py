"""Escapes control characters in users' text, so that a terminal does not interpret them."""


def escape(text: str) -> str:
    """Replaces control characters, including line breaks, with backslash escapes."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def printable(text: str) -> str:
    """Replaces control characters with backslash escapes, but keeps line breaks."""
    return "\n".join(map(escape, text.split("\n")))
