"""Why two records are in one cluster, or are not."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from textwrap import fill
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.blocking.plan import searched
from evodedup.errors import InputError
from evodedup.evidence.registry import GLOSSARY, compare, describe, view
from evodedup.formula.conditions import term_statement
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Const, Leaf, Named, Node, Op, columns_of, joined, leaves
from evodedup.formula.printing import term_words
from evodedup.io.cells import cell_text
from evodedup.io.source import Source
from evodedup.io.terminal import escape
from evodedup.matching.quality import is_candidate
from evodedup.records.pairs import Pairs, components, unpack
from evodedup.results.display import LINE, aligned, percent, shown
from evodedup.results.rules import rule_behind
from evodedup.results.run import Run

Cause = Literal["score", "blocking", "clustering", "constraint", "rule"]

WIDEST_CELL = 38  # characters, so that a header and two values fit on a line
MOST_REASONS = 3  # `in_short` lists up to this many reasons for a match, and as many against
WEAKEST_REASON = 0.3  # `in_short` omits terms that contribute less than this to the log-odds


@dataclass(frozen=True)
class Term:
    """One summand of a pair's log-odds."""

    words: str
    value: float | None
    """The term's value before it is weighted. None for the constant and the calibration."""
    contribution: float
    """What the term adds to the log-odds."""

    def __str__(self) -> str:
        value = "" if self.value is None else f"{self.value:.3f}"
        return f"{value:>7} {self.contribution:+8.2f}  {self.words}"


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why two records are in one cluster, or are not. Print it to see all of it."""

    ids: tuple[str, str]
    records: dict[str, tuple[str, str]]
    """The two original values of each column."""
    terms: tuple[Term, ...]
    evidence: dict[str, float]
    """The value of each comparison that is used inside a larger term, by its description."""
    probability: float
    threshold: float
    together: bool
    cause: Cause
    """The step that joined the records or kept them apart."""
    reason: str
    other_terms: tuple[Term, ...] = ()
    """If the formula is a `min` of several sums, the terms of the higher sums, which do not affect the score."""

    @property
    def log_odds(self) -> float:
        return sum(term.contribution for term in self.terms)

    def __str__(self) -> str:
        rows = [("", *self.ids), *((header, *values) for header, values in self.records.items())]
        lines = aligned([list(map(escape, row)) for row in rows], WIDEST_CELL)
        lines += ["", "  value   points  term", *map(str, self.terms), f"{self.log_odds:+16.2f}  total, in log-odds"]
        if others := [str(term) for term in self.other_terms if term.value]:
            lines += ["", "  value   points  term of a higher sum (only the lowest sum counts)", *others]
        if self.evidence:
            lines += ["", "  value  evidence that these terms are made of"]
            lines += [f"{value:7.3f}  {words}" for words, value in self.evidence.items()]
        lines += ["", f"The probability of a match is {self.probability:.4f}, and the threshold is {self.threshold:g}."]
        return "\n".join([*lines, fill(escape(self.reason), LINE)])

    __repr__ = __str__


def in_short(why: Explanation) -> str:
    """Summarises an explanation in one line: the reason, the probability, and the strongest terms for and against."""
    if why.cause in ("constraint", "rule"):
        return why.reason
    text = f"{why.reason} The probability of a match is {percent(why.probability)}."
    mostly_true = [term for term in (*why.terms, *why.other_terms) if (term.value or 0) > 0.5]
    mostly_true.sort(key=lambda term: -abs(term.contribution))
    for heading, sign in (("For", 1), ("Against", -1)):
        if words := list(dict.fromkeys(t.words for t in mostly_true if sign * t.contribution >= WEAKEST_REASON)):
            text += f" {heading}: {'; '.join(words[:MOST_REASONS])}."
    return text


def explain(run: Run, pair: Sequence[object]) -> Explanation:
    if isinstance(pair, str) or len(pair) != 2:
        raise InputError(f"A pair is two ids, not {pair!r}.")
    one, other = (run.records.of_row[_row_named(run, cell_text(name))] for name in pair)
    if one == other:
        raise InputError(f"{pair[0]} and {pair[1]} are the same record. Name two.")
    return explain_all(run, Pairs(one, other))[0]


def _row_named(run: Run, name: str) -> np.ndarray:
    """Returns the index of the input row that `ID` or `SOURCE:ID` names, as a one-element array."""

    def sources_with(wanted: str) -> int:
        return sum(pc.index(values, wanted).as_py() >= 0 for values in run.ids.values)

    if sources_with(name) > 1:
        raise InputError(f"The id {name!r} is in several sources. Write SOURCE:ID, as in {run.sources[0].name}:{name}.")
    # Ids and paths may contain colons, so the whole name is tried as an id first, and then a split at each colon.
    splits = [("", name)] + [(name[:at], name[at + 1 :]) for at, char in enumerate(name) if char == ":"]
    source, wanted = next((split for split in splits if sources_with(split[1])), splits[0])
    asked = Source("The pair", pa.table({"id": [wanted], "source": [source]}), lambda _: f"record {name}")
    return run.ids.find(asked, "id", "source")


def explain_all(run: Run, asked: Pairs) -> list[Explanation]:
    """An explanation of each pair. The two records may be given in either order, and are shown in that order."""
    if not len(asked):
        return []
    pairs, context, formula = unpack(asked.packed()), run.context, run.stored.tree
    representatives = pairs.renamed(run.records.first_like)
    evidence = {
        leaf: view(leaf, compare(leaf, context.statistics, representatives), context, representatives)
        for leaf in leaves(formula)
    }

    @cache
    def values_of(node: Node) -> np.ndarray:
        return np.broadcast_to(evaluate(node, evidence.__getitem__), len(pairs))

    calibration = run.stored.calibration.log_odds(values_of(formula)) + run.matcher.shift - values_of(formula)
    probability, was_candidate = run.matcher.probabilities(pairs), is_candidate(context, pairs)
    names, cells = shown(run, np.concatenate([asked.left, asked.right]))
    sums: Sequence[Node] = [formula]
    if isinstance(formula, Op) and formula.name == "min" and not term_statement(formula, GLOSSARY):
        sums = formula.args

    def explanation(n: int) -> Explanation:
        def value_of(node: Node) -> float:
            return float(values_of(node)[n])

        def term_of(weight: float, body: Node) -> Term:
            words = term_words(_true_alternative(body, value_of), GLOSSARY)
            return Term(words, value_of(body), weight * value_of(body) + 0.0)  # adding 0.0 turns -0.0 into 0.0

        lowest, *higher = (_weighted_terms(node, value_of) for node in sorted(sums, key=value_of))
        terms = [term_of(*term) for term in lowest]
        constant = Term("constant", None, value_of(formula) - sum(term.contribution for term in terms))
        inner = [leaf for _, body in lowest if not isinstance(body, Leaf) for leaf in leaves(body)]
        together, cause, reason = outcome(run, pairs[n : n + 1], probability[n] >= run.threshold, was_candidate[n])
        return Explanation(
            ids=(names[n], names[n + len(pairs)]),
            records={header: (column[n], column[n + len(pairs)]) for header, column in cells.items()},
            terms=(constant, *terms, Term("calibration for this data", None, float(calibration[n]))),
            evidence={escape(describe(leaf)): value_of(leaf) for leaf in inner},
            probability=float(probability[n]),
            threshold=run.threshold,
            together=together,
            cause=cause,
            reason=reason,
            other_terms=tuple(term_of(*term) for other in higher for term in other),
        )

    return [explanation(n) for n in range(len(pairs))]


def _weighted_terms(node: Node, value_of: Callable[[Node], float], weight: float = 1) -> list[tuple[float, Node]]:
    """Splits `node` into (weight, term) pairs whose weighted sum is its value for one record pair, up to a constant.

    For a `min` or `max` of sums, only the sum that it selects for this record pair is split.
    """
    if term_statement(node, GLOSSARY):
        return [(weight, node)]
    match node:
        case Const():
            return []
        case Op("+", summands):
            return [term for summand in summands for term in _weighted_terms(summand, value_of, weight)]
        case Op("*", (Const(factor), term)):
            return _weighted_terms(term, value_of, weight * factor)
        case Op("min" | "max" as name, args):
            return _weighted_terms((min if name == "min" else max)(args, key=value_of), value_of, weight)
        case Named(_, Op("+" | "min" | "max") as body):
            return _weighted_terms(body, value_of, weight)
    return [(weight, node)]


def _true_alternative(term: Node, value_of: Callable[[Node], float]) -> Node:
    """Reduces a term such as "same email or same phone" to the column that makes it true for one pair."""
    if not term_statement(term, GLOSSARY) or not value_of(term):
        return term
    match term:
        case Named(_, body):
            return _true_alternative(body, value_of)
        case Op("ramp", (Named() | Op("max") as inner, *ends)):
            return Op("ramp", (_true_alternative(inner, value_of), *ends))
        case Op("max", args):
            columns = columns_of(max(args, key=value_of))
            kept = [arg for arg in args if columns_of(arg) == columns]
            return _true_alternative(kept[0], value_of) if len(kept) == 1 else joined("max", kept)
    return term


def outcome(run: Run, pair: Pairs, is_match: bool, was_candidate: bool) -> tuple[bool, Cause, str]:
    """Returns whether the pair shares a cluster, the step that decided this, and a sentence that gives the reason.

    `is_match` says whether its probability reaches the threshold, and `was_candidate` whether blocking found it.
    """
    clusters, one, other = run.clusters, pair.left[0], pair.right[0]
    if reason := rule_behind(run, pair):
        return bool(clusters[one] == clusters[other]), "rule", reason
    if clusters[one] == clusters[other]:
        if len(must := run.constraints.must) and (group := components(must, len(clusters)))[one] == group[other]:
            return True, "constraint", "Together: the constraints say that they must match."
        if is_match and was_candidate:
            return True, "score", "Together: their score makes them a match."
        obstacle = "their own score is too low" if was_candidate else "blocking did not pair them"
        return True, "clustering", f"Together: {obstacle}, but they match other records of their cluster."
    if run.is_forbidden(pair)[0]:
        return False, "constraint", "Apart: the constraints say that they, or records of their clusters, never match."
    if not searched(pair, run.records.source, run.stored.within)[0]:
        return False, "blocking", "Apart: they are from one source, which the model does not search for duplicates."
    if not is_match:
        also = "" if was_candidate else " Blocking did not pair them either."
        return False, "score", f"Apart: their score is too low for a match.{also}"
    if not was_candidate:
        return False, "blocking", "Apart: they would match, but blocking did not pair them, so they were not compared."
    ours, theirs = (run.records.source[clusters == clusters[end]] for end in (one, other))
    if any(run.stored.unique[source] for source in np.intersect1d(ours, theirs)):
        obstacle = "a cluster takes one record at most from a source, and another record has that place"
    else:
        obstacle = f"their two clusters, of sizes {len(ours):,} and {len(theirs):,}, do not match on average"
    return False, "clustering", f"Apart: they match as a pair, but {obstacle}."
