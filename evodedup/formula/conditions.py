"""The parts of a formula that run from 0 to 1, worded as statements such as "city clearly differs".

A product or a `min` of such parts reads as "and", and a `max` as "or". A blend of several measures of one column
reads as "street is alike". The words leave out the exact numbers, which the formula's text has.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from evodedup.formula.bounds import bounds
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, columns_of, joined, leaves, walk

CONJUNCTIONS = {"*": "and", "min": "and", "max": "or"}
VERBS = {"agrees": "agrees", "matches": "matches", "differs": "clearly differs", "conflicts": "differs or conflicts"}
SLIGHT = 0.5  # a ramp that counts in full by here asks for little, and one that only starts here for much


@dataclass(frozen=True)
class Glossary:
    """What the leaves of a formula say."""

    describe: Callable[[Leaf], str]
    likeness: Callable[[Leaf], int]
    """1 if a high value says that the two cells are alike, -1 if that they differ, and 0 if it says something else."""


def term_statement(node: Node, glossary: Glossary) -> str | None:
    """What is true of a pair for which the node is 1. None if the node is arithmetic that no statement fits."""
    if isinstance(node, Named):
        return _stated_by_name(node) or (term_statement(node.node, glossary) if _is_flat(node) else None)
    words = _statement(node, glossary)
    match node:
        case Op("ramp", (Leaf(), _, Const(high))) if words and high <= SLIGHT:
            return f"{words} (even slightly)"
        case Op("ramp", (Leaf(), Const(low), _)) if words and low >= SLIGHT:
            return f"{words} (strongly)"
    return words


def _stated_by_name(part: Named) -> str | None:
    """A name such as `city_agrees` or `the_row_is_copied` says enough, so its part is not spelled out."""
    if part.name.startswith("the_"):
        return part.name.replace("_", " ")
    stem, _, verb = part.name.rpartition("_")
    if not stem or verb not in VERBS or not (found := leaves(part)):
        return None
    # The name holds only the plain letters of the header. Other columns that the part reads are read less often.
    [(columns, _)] = Counter(leaf.columns for leaf in found).most_common(1)
    return f"{' and '.join(columns) or 'the whole record'} {VERBS[verb]}"


def _is_flat(part: Named) -> bool:
    """Only a part that uses no other is spelled out where it is used. Parts of parts could double at each level."""
    return not any(isinstance(inner, Named) for inner in walk(part.node))


def _statement(node: Node, glossary: Glossary) -> str | None:
    match node:
        case Leaf():
            return glossary.describe(node)
        case Named() if words := _stated_by_name(node):
            return words
        case Named(_, body):
            return _statement(body, glossary) if _is_flat(node) else None
        case Op("ramp", (inner, Const(low), Const(high))) if 0 <= low < high <= 1:
            return _statement(inner, glossary) or _summary(node, glossary)
        case Op("+", (Const(1), Op("*", (Const(-1), negated)))) if words := _statement(negated, glossary):
            return f"not ({words})"
        case Op(name) if name in CONJUNCTIONS:
            return _enumeration(node, glossary)
    return _summary(node, glossary)


def _enumeration(node: Op, glossary: Glossary) -> str | None:
    """The statements of the arguments, column by column, joined by "and" or "or"."""
    by_columns: dict[frozenset[str], list[Node]] = {}
    for arg in node.args:
        by_columns.setdefault(columns_of(arg), []).append(arg)
    statements: list[str] = []
    for args in by_columns.values():
        own = [_statement(arg, glossary) for arg in args]
        together = joined(node.name, args)
        # A column that differs by each of several measures simply differs.
        differs_by_all = node.name != "max" and all(leaf.view == "unlike" for leaf in leaves(together))
        if len(args) > 1 and (differs_by_all or None in own) and (summary := _summary(together, glossary)):
            own = [summary]
        if None in own:
            return None
        statements += filter(None, own)
    conjunction = CONJUNCTIONS[node.name]
    other = " or " if conjunction == "and" else " and "
    return f" {conjunction} ".join(f"({words})" if other in words else words for words in dict.fromkeys(statements))


def _summary(node: Node, glossary: Glossary) -> str | None:
    """Whether a column is alike or differs, if the node blends several measures that all say this of that column."""
    found = leaves(node)
    subjects = {leaf.columns for leaf in found}
    if len(found) < 2 or len(subjects) > 1 or not (likeness := _likeness(node, glossary)):
        return None
    low, high = bounds(node, {})
    if low != 0 or round(high, 1) != 1:
        return None
    subject = " and ".join(subjects.pop()) or "the whole record"
    return f"{subject} is alike" if likeness > 0 else f"{subject} clearly differs"


def _likeness(node: Node, glossary: Glossary) -> int:
    """As `Glossary.likeness`, for any node. It is 0 unless all the leaves pull in the same direction."""
    match node:
        case Leaf():
            return glossary.likeness(node)
        case Op("*", (Const(weight), term)):
            return _likeness(term, glossary) * (1 if weight > 0 else -1)
        case Op("+" | "*" | "min" | "max" | "ramp", args):
            directions = {_likeness(arg, glossary) for arg in args if not isinstance(arg, Const)}
            return directions.pop() if len(directions) == 1 else 0
    return 0
