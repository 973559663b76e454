"""Converts LaTeX to plain text. Unknown commands are left as they are written."""

import re
from functools import cache

from pylatexenc.latex2text import LatexNodes2Text, get_default_latex_context_db

# Maps each command to its text: pylatexenc's commands that take no arguments, plus some that pylatexenc lacks.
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
# Matches a formula between dollar signs, such as $x^2$, but not the text between two prices, as in "$5 to $10".
MATHEMATICS = re.compile(r"(?<!\\)\$(?!\d[^$]*\$\d)(?=[^$]*[\\^_<>=])([^$]*)(?<!\\)\$")


def plain_text(latex: str) -> str:
    """Converts commands one by one. A full LaTeX parser would misread the unescaped `%`, `&` and `$` in exports."""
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
