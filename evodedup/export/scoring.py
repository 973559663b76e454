"""From a pair's values to its probability, using the SQL templates of the measures and the operators."""

from collections.abc import Iterable

from evodedup.errors import InputError
from evodedup.evidence.measure import LONGEST, LOOSE_AGREEMENT, Sql
from evodedup.evidence.registry import LEADS, MEASURES, RIVAL_VIEWS
from evodedup.export.calibrated_model import CalibratedModel, plain_name
from evodedup.export.dialect import Step, case, fill, number
from evodedup.formula.bounds import bounds
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, leaves, walk
from evodedup.formula.operators import LARGEST_CONSTANT, OPERATORS, Binding, constant
from evodedup.formula.printing import to_line

LARGEST_SCORE = 1e250  # still finite when multiplied by the steepest slope of a calibration


def refuse(target: str, inexpressible: Iterable[Leaf], remedy: str) -> None:
    if names := ", ".join(map(to_line, inexpressible)):
        raise InputError(f"{target} cannot express {names}. {remedy}")


def sql_forms(model: CalibratedModel) -> dict[Leaf, Sql]:
    """The SQL form of each measure that the formula uses. Raises an error if one has none."""
    found = {leaf: form for leaf in model.measured if (form := MEASURES[leaf.measure].sql)}
    refuse("An export", (leaf for leaf in model.measured if leaf not in found), "Edit that out of the formula.")
    return found


def comparison(model: CalibratedModel, leaf: Leaf, template: str, left: str, right: str, **variables: str) -> str:
    """Fills a measure's template for two records, whose column names have the prefixes `left` and `right`.

    `variables` fills the template's other placeholders, and may override `$a` and `$b`.
    """

    def spellings(a: str, b: str) -> tuple[str, str]:
        return in_one_script(f"{a}_loose", f"{a}_latin", f"{b}_loose", f"{b}_latin")

    measure = MEASURES[leaf.measure]
    first, last = model.columns(leaf)[0], model.columns(leaf)[-1]
    a, b = left + first, right + first
    values, compared = {"a": a, "b": b}, (f"{a}_loose", f"{b}_loose")
    if measure.sql and measure.sql.is_spelled:
        # A measure of two columns compares each record's first column with the other record's second.
        compared = spellings(a, right + last)
        values = dict(zip(("a", "b2", "a2", "b"), (*compared, *spellings(left + last, b)), strict=True))
    value = fill(template, **(values | variables))
    if measure.is_capped:
        look_alike = f"{a} <> {b} AND left({compared[0]}, {LONGEST}) = left({compared[1]}, {LONGEST})"
        value = case({f"{look_alike} AND {value} > {LOOSE_AGREEMENT}": number(LOOSE_AGREEMENT)}, value)
    return f"CAST({value} AS FLOAT8)"


def in_one_script(a: str, a_latin: str, b: str, b_latin: str) -> tuple[str, str]:
    """Returns SQL for the two texts to compare. Each is transliterated only if the other is in Latin letters."""
    return case({f"{b} = {b_latin}": a_latin}, a), case({f"{a} = {a_latin}": b_latin}, b)


def scoring(model: CalibratedModel) -> list[Step]:
    """The query steps that compute `probability` from the measures' columns and those added by `with_rivals`."""
    tree, calibration = model.stored.tree, model.stored.calibration
    _refuse_overflow(tree)
    named = [node for node in walk(tree) if isinstance(node, Named)]
    names = {node.name: f"let_{plain_name(node.name, n)}" for n, node in enumerate(named, 1)}

    def write(node: Node, slot: Binding = Binding.CONDITION, line_break: str = "") -> str:
        """The node as SQL, in brackets if its precedence is lower than `slot` requires."""
        if isinstance(node, Const):
            return number(constant(node.value))
        if isinstance(node, Named):
            return names[node.name]
        if isinstance(node, Leaf):
            return f"is_{model.name(node)}"
        notation = OPERATORS[node.name].sql
        last_slot = len(notation.slots) - 1  # the last slot also applies to all further arguments
        parts = [write(arg, notation.slots[min(place, last_slot)]) for place, arg in enumerate(node.args)]
        if notation.joiner:
            parts = [(line_break + notation.joiner).join(parts)]
        text = notation.template.format(*parts)
        return text if notation.binding >= slot else f"({text})"

    log_odds = f"{number(calibration.slope)} * (score - {number(calibration.boundary)}) + {number(model.shift)}"
    steps = [
        {f"is_{model.name(leaf)}": _leaf_value(model, leaf) for leaf in model.leaves},
        *({names[node.name]: write(node.node)} for node in named),
        {"score": write(tree, line_break="\n     ")},
        {"probability": f"CAST({OPERATORS['sigmoid'].sql.template.format(log_odds)} AS FLOAT8)"},
    ]
    return [step for step in steps if step]


def _refuse_overflow(tree: Node) -> None:
    """Refuses a formula that may overflow: the library clamps the value, but SQL would give infinity or an error."""
    for node in walk(tree):
        limit = LARGEST_SCORE if leaves(node) else LARGEST_CONSTANT
        if isinstance(node, Op) and max(map(abs, bounds(node, {}))) >= limit:
            raise InputError(f"An export cannot express {to_line(node)}, which may overflow. Use smaller numbers.")


def _leaf_value(model: CalibratedModel, leaf: Leaf) -> str:
    """SQL for the leaf's value: its measure with its view applied. `greatest` skips NULL, so missing counts as 0."""
    value = model.name(Leaf(leaf.measure, leaf.columns))
    if leaf.view in LEADS:
        value = f"{value} - {leaf.view.removeprefix('lead_')}_second_{value}"
    elif leaf.view in RIVAL_VIEWS:
        left, right = f"left_best_{value}", f"right_best_{value}"
        best = {"rival_left": left, "rival_right": right}.get(leaf.view, f"greatest({left}, {right})")
        value = f"{best} - {value}"
    elif leaf.view:
        value = f"1 - {value}"
    return f"greatest({value}, 0)"
