"""Non-matches of the sorts that new data will hold although the sample does not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from evodedup.evidence.bank import tabulate
from evodedup.evidence.context import Context
from evodedup.evidence.registry import RIVAL_VIEWS, direction
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Node, leaves
from evodedup.learners.examples import SYNTHETIC, Examples
from evodedup.records.labels import UNLABELLED, Labels
from evodedup.records.pairs import Pairs
from evodedup.training.pseudo_labels import RULED_OUT
from evodedup.training.starting import StartingModel

ORPHAN_SHARE = 0.3
NEARLY_BEST = 0.1
LEAST_SHARED = 0.3  # so that some relatives, like twins, share even what few do
DRAWN = 1_500  # pairs
LOOK_ALIKE_WEIGHT = 30  # of all together, in pairs
LOOK_ALIKE_SHARE = 0.1  # of the matches, if that is less
COINCIDENCES, COINCIDENCE_SHARE = 700, 0.1  # pairs, and the weight of all together as a share of the matches
COINCIDING = (2, 3)  # columns
LEAST_ALIKE = 0.02  # of the matches


def synthetic_negatives(
    examples: Examples, context: Context, labels: Labels, start: StartingModel, formula: Node
) -> Examples:
    """`formula` is the starting formula, with what any answers taught."""
    made = _orphans(examples, context, labels) + _ruled_out(examples, look_alikes(examples, context, start), formula)
    return replace(made, records=np.full((2, len(made)), SYNTHETIC))


def _orphans(examples: Examples, context: Context, labels: Labels) -> Examples:
    """The non-matches that would be a record's best if its partner were absent, as they would look then.

    Where every record of the sample has a partner, a formula would else learn that the best of any lot is a match.
    """
    if labels.pairs is not None:  # chosen pairs leave most partners unknown
        return examples[np.zeros(0, int)]
    # The more records of the sample lack a partner anyway, the less is there to make up.
    share = ORPHAN_SHARE * (labels.sizes()[labels.entity != UNLABELLED] > 1).mean() ** 2
    rows = [row for row, leaf in enumerate(examples.leaves) if leaf.view in RIVAL_VIEWS]
    bereft = Context(context.statistics, context.candidates[~labels.is_match(context.candidates)])
    rivals = tabulate([examples.leaves[row] for row in rows], bereft, Pairs(*examples.records))
    promoted = ~examples.match & ((rivals < NEARLY_BEST) & (examples.values[rows] > rivals)).any(axis=0)
    orphans = examples[promoted]
    orphans.values[rows] = rivals[:, promoted]
    return replace(orphans, count=orphans.count * share, weight=orphans.weight * share)


@dataclass(frozen=True)
class LookAlikes:
    """Matches with some columns taken from a stranger, or left empty."""

    context: Context
    originals: np.ndarray
    """For each, the place among the examples of the match that it was made from."""
    pairs: Pairs
    strangers: Pairs
    is_taken: dict[str, np.ndarray]
    is_empty: dict[str, np.ndarray]

    def evidence(self, wanted: Sequence[Leaf], own: np.ndarray) -> np.ndarray:
        """A row for each leaf. `own` is the same for the matches as they were."""
        taken, empty = (
            np.array([_share(marks, leaf) for leaf in wanted], np.float32) for marks in (self.is_taken, self.is_empty)
        )
        return (own * (1 - taken) + tabulate(wanted, self.context, self.strangers) * taken) * (1 - empty)

    def scores(self, formula: Node) -> tuple[np.ndarray, np.ndarray]:
        """Of the matches as they were, and of the look-alikes."""
        read = leaves(formula)
        own = tabulate(read, self.context, self.pairs)
        before, after = (
            np.broadcast_to(evaluate(formula, dict(zip(read, rows, strict=True)).__getitem__), DRAWN)
            for rows in (own, self.evidence(read, own))
        )
        return before, after

    def ruled_out_by(self, formula: Node) -> np.ndarray:
        """Where the formula refuses the match itself, it is the formula that is wrong."""
        before, after = self.scores(formula)
        return (before > 0) & (after < RULED_OUT)


def look_alikes(examples: Examples, context: Context, start: StartingModel) -> LookAlikes:
    """A third are relatives: one defining column differs, and each other one as often as it does between relatives. A
    third are random blends, and the rest are namesakes that hold one column alone."""
    rng, matches = np.random.default_rng(0), np.flatnonzero(examples.match)
    weight = examples.weight[matches]
    originals = rng.choice(matches, DRAWN, p=weight / weight.sum())
    pairs = Pairs(*examples.records[:, originals])
    strangers = Pairs(pairs.left, rng.choice(examples.records[1, examples.records[1] != SYNTHETIC], DRAWN))
    defining = [clue.name for clue in start.clues if clue.is_defining or clue.is_telling]
    sort, names = rng.choice(["relative", "blend", "namesake"], DRAWN), list(context.records.columns)
    parting, held = rng.choice(defining or names, DRAWN), rng.choice(names, DRAWN)
    is_taken, is_empty = {}, {}
    columns = context.records.columns
    for name, column in columns.items():
        shared = 1 if column.meaning.comparison.shared is None else max(column.meaning.comparison.shared, LEAST_SHARED)
        draw = rng.random(DRAWN)
        is_taken[name] = (sort == "relative") & ((draw > shared) | (parting == name)) | (sort == "blend") & (draw > 0.5)
        is_empty[name] = (sort == "namesake") & (held != name) | (sort == "blend") & (draw < 0.1)
        # What else differs between relatives may be left blank, and the formula must part them all the same.
        is_empty[name] |= (sort == "relative") & (parting != name) & is_taken[name] & (rng.random(DRAWN) < 0.5)
        # Half the namesakes share a whole group, such as both parts of a name, and the other columns contradict it.
        is_contradicted = (sort == "namesake") & (np.arange(DRAWN) % 2 == 0)
        group = [other for other in names if columns[other].meaning.group == column.meaning.group != ""]
        is_taken[name] |= is_contradicted & ~np.isin(held, [name, *group])
        is_empty[name] &= ~is_contradicted | is_taken[name] & (draw < 0.1)
    return LookAlikes(context, originals, pairs, strangers, is_taken, is_empty)


def _ruled_out(examples: Examples, made_up: LookAlikes, formula: Node) -> Examples:
    """The look-alikes that the formula rules out, as examples. They weigh little, so that real labels overrule them."""
    made, matches = examples[made_up.originals], examples.weight @ examples.match
    each = np.full(DRAWN, min(LOOK_ALIKE_WEIGHT, LOOK_ALIKE_SHARE * matches) / DRAWN)
    made = replace(made, values=made_up.evidence(made.leaves, made.values), match=~made.match, count=each, weight=each)
    return made[made_up.ruled_out_by(formula)]


def coincidences(examples: Examples, context: Context) -> Examples:
    """Strangers who agree in two or three columns by chance, such as a given name and a date of birth.

    Such pairs grow with the square of the records. A sample holds next to none, so a formula would see no need to read
    the columns that tell them apart. Only those count that are less alike overall than nearly all the matches, which
    spares a table in which two columns do decide.
    """
    names = list(context.records.columns)
    if len(names) <= max(COINCIDING):
        return examples[np.zeros(0, int)]
    rng, matches = np.random.default_rng(0), np.flatnonzero(examples.match)
    weight = examples.weight[matches]
    made = examples[rng.choice(matches, COINCIDENCES, p=weight / weight.sum())]
    strangers = Pairs(made.records[0], rng.choice(examples.records[1], COINCIDENCES))
    places = rng.random((len(names), COINCIDENCES)).argsort(axis=0)
    is_taken = dict(zip(names, places >= rng.choice(COINCIDING, COINCIDENCES), strict=True))
    taken = np.array([_share(is_taken, leaf) for leaf in made.leaves], np.float32)
    values = made.values * (1 - taken) + tabulate(made.leaves, context, strangers) * taken
    each = np.full(COINCIDENCES, COINCIDENCE_SHARE * weight.sum() / COINCIDENCES)
    made = replace(
        made, values=values, match=~made.match, count=each, weight=each, records=np.full_like(made.records, SYNTHETIC)
    )
    signs = np.array([direction(leaf) for leaf in made.leaves], np.float32)
    return made[signs @ values < np.quantile(signs @ examples.values[:, matches], LEAST_ALIKE)]


def _share(marked: dict[str, np.ndarray], leaf: Leaf) -> np.ndarray:
    """For each pair, how much of what the leaf reads lies in marked columns."""
    if leaf.columns:
        return np.any([marked[name] for name in leaf.columns], axis=0)
    return np.mean([*marked.values()], axis=0)
