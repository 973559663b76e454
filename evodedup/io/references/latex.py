"""LaTeX as plain text. A command that stands for no character stays as it is written."""

import re
from functools import cache

from pylatexenc.latex2text import LatexNodes2Text, get_default_latex_context_db

# The text for each command: pylatexenc's table, without the commands that take arguments, and some that it lacks.
SIGNS = {
    macro.macroname: macro.simplify_repl
    for macro in get_default_latex_context_db().iter_macro_specs()
    if isinstance(macro.simplify_repl, str) and "%" not in macro.simplify_repl
}
SIGNS |= {"textless": "<", "lt": "<", "textgreater": ">", "gt": ">", "ne": "≠", "textminus": "−", "textbar": "|"}
SIGNS |= {"textquotedbl": '"', "textunderscore": "_", "textbraceleft": "{", "textbraceright": "}", "%": "%"}
SIGNS |= {"textsuperscript": "^", "~": "~", "^": "^", "TeX": "TeX", "LaTeX": "LaTeX"}
# Commands that change only how their text looks.
STYLE = re.compile(
    "(text|math)?(it|bf|rm|sf|tt|sc|sl|up|normal|bb|cal)|textsubscript|underline|em|emph|text|url"
    "|mbox|ensuremath|relax|protect|/"
)
ACCENT = r"""\\(?:[`'^"~=.]|[bcdHkruv](?![a-zA-Z]))\s*(?:\{(?:\\\W)?[^\W\d]\}|\{\\[ij] ?\}|\\[ij]\b|[^\W\d])"""
ARGUMENTS = r"(?:\{(?:[^{}\\]|\\.|\{[^{}]*\})*+\})*"
MARKUP = re.compile(rf"(?P<accent>{ACCENT})|\\(?P<name>[a-zA-Z]+ ?|.)(?P<arguments>{ARGUMENTS})|[{{}}]")
# Dollar signs around a formula, but not those of two prices.
MATHEMATICS = re.compile(r"(?<!\\)\$(?!\d[^$]*\$\d)(?=[^$]*[\\^_<>=])([^$]*)(?<!\\)\$")


def plain_text(latex: str) -> str:
    """Translates each command by itself. A LaTeX parser would misread the `%`, `&` and `$` that exports leave bare."""
    return " ".join(MARKUP.sub(_translated, MATHEMATICS.sub(r"{\1}", latex)).split())


def _translated(markup: re.Match[str]) -> str:
    if markup["accent"]:
        return _accented(markup[0])
    if not markup["name"]:  # a brace
        return ""
    name = markup["name"].strip() or " "
    if name in SIGNS or STYLE.fullmatch(name):
        return SIGNS.get(name, "") + MARKUP.sub(_translated, markup["arguments"])
    return markup[0]


@cache
def _accented(letter: str) -> str:
    return LatexNodes2Text().latex_to_text(letter)
