"""Describes subexpressions with values from 0 to 1 as English phrases, such as "city clearly differs".

A phrase says what is true of a pair for which the subexpression is 1. A product or `min` reads as "and", a `max` as
"or", and a factor `1 - x` as "unless x". The words leave out the exact numbers, which the formula's text has.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from evodedup.formula.bounds import bounds
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, columns_of, joined, leaves, walk

NOT = "it is not true that "
SLIGHT = 0.5  # a ramp that saturates at or below this value accepts weak evidence, so it gets the weaker wording
DIFFERS = "{} [clearly differs|differs at least slightly]"
AGREES = "{} agrees[| at least in part]"
CONFLICTS = "{} has conflicting words or numbers"
SUFFIXES = {"_agrees": AGREES, "_matches": AGREES, "_differs": DIFFERS, "_conflicts": CONFLICTS}
"""The phrase for each name suffix: a subexpression named `city_agrees` prints as "city agrees", hiding its body."""
NAMES = {
    "the_pair_is_ahead_of_its_rivals": "the two records are clearly each other's best match",
    "the_pair_is_behind_a_rival": "the records have much better matches elsewhere",
}
"""Phrases for special names. Any other name that starts with `the_` is printed with spaces for its underscores."""


@dataclass(frozen=True)
class Glossary:
    """Supplies the English wording and the meaning of a formula's leaves."""

    describe: Callable[[Leaf, bool], str]
    """Returns a leaf's English phrase. True as the second argument selects the weaker wording, such as "partly"."""
    likeness: Callable[[Leaf], int]
    """Returns 1 if a high value of the leaf means that the two cells are alike, -1 if it means they differ, else 0."""


def phrase(template: str, subjects: Sequence[str], is_slight: bool = False) -> str:
    """Fills in a template such as "{} has [mostly|partly] the same words". `is_slight` picks the second wording."""
    return re.sub(r"\[(.*?)\|(.*?)\]", r"\2" if is_slight else r"\1", template).format(*subjects)


def term_statement(node: Node, glossary: Glossary, is_slight: bool = False) -> str | None:
    """Returns an English phrase for when the node is 1, such as "city clearly differs", or None if no phrase fits."""
    match node:
        case Leaf():
            return glossary.describe(node, is_slight)
        case Named(name) if name.startswith("the_"):
            return NAMES.get(name, name.replace("_", " "))
        case Named(name) if (suffix := name[name.rfind("_") :]) in SUFFIXES and leaves(node):
            return phrase(SUFFIXES[suffix], [_subject(node)], is_slight)
        case Named(_, body):
            # Do not expand nested names, since the text could double in length at each level.
            has_names = any(isinstance(inner, Named) for inner in walk(body))
            return None if has_names else term_statement(body, glossary, is_slight)
        case Op("ramp", (inner, Const(low), Const(high))) if 0 <= low < high <= 1:
            if words := term_statement(inner, glossary, is_slight or high <= SLIGHT):
                return words
        case Op("max"):
            return _enumeration("max", _operands(node, "max"), glossary, is_slight)
        case Op(name) if name in ("*", "min") or _negated(node):
            return _conjunction(_operands(node, "*", "min"), glossary, is_slight)
    return _summary(node, glossary, is_slight)


def _subject(node: Node) -> str:
    """Returns the column that most leaves use. The node's name, such as `city_agrees`, may not spell it exactly."""
    [(columns, _)] = Counter(leaf.columns for leaf in leaves(node)).most_common(1)
    return "/".join(columns) or "the whole record"


def _negated(node: Node) -> Node | None:
    """`x` if the node is `1 - x`."""
    match node:
        case Op("+", (Const(1), Op("*", (Const(-1), negated)))):
            return negated
    return None


def _operands(node: Node, *operators: str) -> list[Node]:
    """Flattens nested `operators` to a list: max(a, max(b, c)) gives [a, b, c]. A term like `3 * a` stays whole."""
    if not isinstance(node, Op) or node.name not in operators:
        return [node]
    return [x for arg in node.args for x in ([arg] if _has_constant(arg) else _operands(arg, *operators))]


def _has_constant(node: Node) -> bool:
    return isinstance(node, Op) and any(isinstance(arg, Const) for arg in node.args)


def _conjunction(factors: list[Node], glossary: Glossary, is_slight: bool) -> str | None:
    """Describes `a * b * (1 - c) * (1 - d)` as "a and b, unless c or d". A missing c counts as false."""
    required = [factor for factor in factors if not _negated(factor)]
    exceptions = [option for factor in factors if (negated := _negated(factor)) for option in _operands(negated, "max")]
    said = [term_statement(factor, glossary) for factor in required if isinstance(factor, Named)]
    positive = []
    for exception in tuple(exceptions):
        match exception:
            case Leaf("same", (column,), "") if phrase(DIFFERS, [column]) in said:
                exceptions.remove(exception)  # redundant: "email clearly differs, unless email is the same"
            case (Leaf() as leaf) | Op("ramp", (Leaf() as leaf, *_)) if leaf.view == "unlike":
                if " has no " in glossary.describe(leaf, False):
                    exceptions.remove(exception)  # avoid the double negative "unless name has no rare words in common"
                    positive.append(f"{glossary.describe(replace(leaf, view=''), False)} or is missing")
    rule = _enumeration("min", required, glossary, is_slight, positive)
    unless = _enumeration("max", exceptions, glossary, False)
    if rule is None or unless is None:
        return None
    return f"{rule}, unless {unless}" if rule and unless else rule or NOT + unless


def _enumeration(
    operator: str, args: list[Node], glossary: Glossary, is_slight: bool, more: Sequence[str] = ()
) -> str | None:
    """Joins the English phrases for `args`, and those in `more`, with "and" for a `min` or "or" for a `max`."""
    by_columns: dict[frozenset[str], list[Node]] = {}
    for arg in args:
        by_columns.setdefault(columns_of(arg), []).append(arg)
    clauses: list[str] = []
    for group in by_columns.values():
        own = [term_statement(arg, glossary, is_slight) for arg in group]
        together = joined(operator, group)
        # If several measures all say that a column differs, summarise them in one phrase.
        differs_by_all = operator == "min" and all(leaf.view == "unlike" for leaf in leaves(together))
        if len(group) > 1 and (differs_by_all or None in own) and (summary := _summary(together, glossary, is_slight)):
            own = [summary]
        if None in own:
            return None
        clauses += filter(None, own)
    clauses = list(dict.fromkeys([*clauses, *more]))
    if operator == "min":
        return _join(clauses, "and")
    return _join(_merged(clauses, frozenset().union(*by_columns)), "or")


def _merged(options: list[str], columns: frozenset[str]) -> list[str]:
    """Merges phrases that differ only in their column, giving for example "email, phone or zip is the same"."""
    subjects: dict[str, list[str]] = {}
    for words in options:
        subject = max((column for column in columns if words.startswith(f"{column} ")), key=len, default="")
        subjects.setdefault(words.removeprefix(subject), []).append(subject)
    return [f"{', '.join(some)} or {last}{rest}" if some else last + rest for rest, (*some, last) in subjects.items()]


def _join(clauses: list[str], conjunction: str) -> str:
    """Joins clauses. A comma shows the grouping, as in "a, and b or c"; only a third nesting level gets brackets."""
    if len(clauses) < 2:
        return "".join(clauses)
    clauses = [f"({words})" if re.search(f", (and|or|unless) |^{NOT}", words) else words for words in clauses]
    compound = [words for words in clauses if re.search(", | and | or ", words)]
    simple = [words for words in clauses if words not in compound]
    return (f", {conjunction} " if compound else f" {conjunction} ").join(simple + compound)


def _summary(node: Node, glossary: Glossary, is_slight: bool) -> str | None:
    """Summarises several measures of one column as "x is similar" or "x clearly differs". None if neither fits."""
    found = leaves(node)
    if len(found) < 2 or len({leaf.columns for leaf in found}) > 1 or not (likeness := _likeness(node, glossary)):
        return None
    low, high = bounds(node, {})
    if low != 0 or round(high, 1) != 1:
        return None
    return phrase("{} is [|at least somewhat ]similar" if likeness > 0 else DIFFERS, [_subject(node)], is_slight)


def _likeness(node: Node, glossary: Glossary) -> int:
    """Returns 1 if a high value of the node means alike, -1 if it means different, and 0 if mixed or neither."""
    match node:
        case Leaf():
            return glossary.likeness(node)
        case Op("*", (Const(weight), term)):
            return _likeness(term, glossary) * (1 if weight > 0 else -1)
        case Op("+" | "*" | "min" | "max" | "ramp", args):
            directions = {_likeness(arg, glossary) for arg in args if not isinstance(arg, Const)}
            return directions.pop() if len(directions) == 1 else 0
    return 0
