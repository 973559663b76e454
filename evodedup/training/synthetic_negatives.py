"""Generates kinds of non-match that the training sample lacks but new data will contain."""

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
from evodedup.training import constants as c
from evodedup.training.start.model import StartingModel


@dataclass(frozen=True)
class AlteredMatches:
    """Matches in which some columns of one record are taken from an unrelated record, or left empty."""

    context: Context
    originals: Examples
    unrelated: Pairs
    """The left record of each match, paired with an unrelated record."""
    is_taken: dict[str, np.ndarray]
    """For each column, a mask of the pairs that take its value from the unrelated record."""
    is_empty: dict[str, np.ndarray]

    def evidence(self, wanted: Sequence[Leaf], original: np.ndarray) -> np.ndarray:
        """The altered pairs' leaf values, shaped (leaves, pairs). `original` holds the values before alteration."""
        taken, empty = (
            np.array([_share(marks, leaf) for leaf in wanted], np.float32) for marks in (self.is_taken, self.is_empty)
        )
        return (original * (1 - taken) + tabulate(wanted, self.context, self.unrelated) * taken) * (1 - empty)

    def scores(self, formula: Node) -> list[np.ndarray]:
        """The formula's scores for the unaltered matches, and for the altered ones."""
        read = leaves(formula)
        original = tabulate(read, self.context, Pairs(*self.originals.records))
        tables = (dict(zip(read, rows, strict=True)) for rows in (original, self.evidence(read, original)))
        return [np.broadcast_to(evaluate(formula, table.__getitem__), len(self.originals)) for table in tables]

    def ruled_out_by(self, formula: Node) -> np.ndarray:
        """Marks the pairs that the formula accepts before alteration and clearly rejects after it."""
        before, after = self.scores(formula)
        return (before > 0) & (after < c.UNIDENTIFIED)

    def as_non_matches(self, total_weight: float) -> Examples:
        made, each = self.originals, np.full(len(self.originals), total_weight / len(self.originals))
        values, records = self.evidence(made.leaves, made.values), np.full_like(made.records, SYNTHETIC)
        return replace(made, values=values, match=~made.match, count=each, weight=each, records=records)


def _unaltered(examples: Examples, context: Context, rng: np.random.Generator) -> AlteredMatches:
    matches = np.flatnonzero(examples.match)
    originals = examples[rng.choice(matches, c.DRAWN, p=examples.weight[matches] / examples.weight[matches].sum())]
    unrelated = Pairs(originals.records[0], rng.choice(examples.records[1, examples.records[1] != SYNTHETIC], c.DRAWN))
    unmarked = dict.fromkeys(context.records.columns, np.zeros(c.DRAWN, bool))
    return AlteredMatches(context, originals, unrelated, unmarked, unmarked)


def look_alikes(examples: Examples, context: Context, start: StartingModel) -> AlteredMatches:
    """Makes hard non-matches by altering true matches in one of three equally likely ways.

    - Relatives differ in one defining column, and in each other column as often as real relatives do.
    - Blends take half of their columns from an unrelated record.
    - Namesakes keep one column. In half of them the others are empty, and in the rest the others differ.
    """
    rng, columns = np.random.default_rng(0), context.records.columns
    unaltered, names = _unaltered(examples, context, rng), list(columns)
    defining = [column.name for column in start.columns if column.is_defining or column.role == "tells"]
    is_relative, is_blend, is_namesake = rng.choice(3, c.DRAWN) == np.arange(3)[:, None]
    parting, kept = rng.choice(defining or names, c.DRAWN), rng.choice(names, c.DRAWN)
    is_contradicted = is_namesake & (np.arange(c.DRAWN) % 2 == 0)
    is_taken, is_empty = {}, {}
    for name, column in columns.items():
        shared, draw = column.meaning.comparison.shared, rng.random(c.DRAWN)
        # Relatives share each column with probability at least MANY, since some, such as twins, share almost anything.
        is_unshared = (draw > max(shared or 1, c.MANY)) | (parting == name)
        # A namesake keeps a whole group of columns, such as both parts of a name.
        group = [name, *(other for other in names if columns[other].meaning.group == column.meaning.group != "")]
        is_taken[name] = is_relative & is_unshared | is_blend & (draw > 1 / 2) | is_contradicted & ~np.isin(kept, group)
        # Blank half of a relative's other differences, so that a formula learns to rely on the defining column alone.
        is_empty[name] = is_relative & is_unshared & (parting != name) & (rng.random(c.DRAWN) < 1 / 2)
        is_empty[name] |= is_namesake & ~is_contradicted & (kept != name)
        is_empty[name] |= (is_blend | is_contradicted & is_taken[name]) & (draw < c.SOME)
    return replace(unaltered, is_taken=is_taken, is_empty=is_empty)


def ruled_out(examples: Examples, context: Context, start: StartingModel, formula: Node) -> Examples:
    """Returns as non-matches the synthetic look-alikes rejected by `formula`, the starting formula plus exceptions."""
    altered = look_alikes(examples, context, start)
    return altered.as_non_matches(min(c.LOOK_ALIKE_WEIGHT, c.SOME * examples.matches))[altered.ruled_out_by(formula)]


def coincidences(examples: Examples, context: Context) -> Examples:
    """Makes non-matches that agree in two or three columns by chance, such as a given name and a date of birth.

    Such pairs grow quadratically with the data, so a sample has almost none, and a formula would ignore the columns
    that tell them apart. A pair is kept only if it is less similar overall than nearly all true matches. This protects
    tables in which two agreeing columns really do make a match.
    """
    rng, names = np.random.default_rng(0), list(context.records.columns)
    if len(names) <= 3:
        return examples[np.zeros(0, int)]
    unaltered, order = _unaltered(examples, context, rng), rng.random((len(names), c.DRAWN)).argsort(axis=0)
    is_taken = dict(zip(names, order >= rng.choice([2, 3], c.DRAWN), strict=True))
    made = replace(unaltered, is_taken=is_taken).as_non_matches(c.SOME * examples.matches)
    signs = np.array([direction(leaf) for leaf in made.leaves], np.float32)
    return made[signs @ made.values < np.quantile(signs @ examples.values[:, examples.match], c.FEW)]


def orphans(examples: Examples, context: Context, labels: Labels) -> Examples:
    """Simulates records with no match: drops true matches, re-ranks, and returns the non-matches that now come first.

    Where every record of the sample has a partner, a formula would otherwise learn that a best candidate is a match.
    """
    # Weight these examples by the share of records with a partner: if many have none, real examples suffice.
    share = c.MANY * (labels.sizes()[labels.entity != UNLABELLED] > 1).mean() ** 2
    rows = [row for row, leaf in enumerate(examples.leaves) if leaf.view in RIVAL_VIEWS]
    without_partners = Context(context.statistics, context.candidates[~labels.is_match(context.candidates)])
    behind = tabulate([examples.leaves[row] for row in rows], without_partners, Pairs(*examples.records))
    is_promoted = ~examples.match & ((behind < c.SOME) & (examples.values[rows] > behind)).any(axis=0)
    made = examples[is_promoted]
    made.values[rows], made.records[:] = behind[:, is_promoted], SYNTHETIC
    return replace(made, count=made.count * share, weight=made.weight * share)


def _share(marked: dict[str, np.ndarray], leaf: Leaf) -> np.ndarray:
    """For each pair, whether the leaf reads a marked column. For a whole-record leaf, the share of columns marked."""
    if leaf.columns:
        return np.any([marked[name] for name in leaf.columns], axis=0)
    return np.mean([*marked.values()], axis=0)
