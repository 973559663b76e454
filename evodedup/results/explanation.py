"""Why two records ended together or apart."""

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
from evodedup.io.annotate import annotated
from evodedup.io.cells import as_written, cell_text
from evodedup.io.source import Source, first_rows, sources_of
from evodedup.io.terminal import escape
from evodedup.matching.quality import is_candidate
from evodedup.records.ids import DEFAULT_ID
from evodedup.records.pairs import Pairs, components, pack, unpack
from evodedup.records.private import shared_headers, shown_headers
from evodedup.results.rules import rule_behind
from evodedup.results.run import Run

Cause = Literal["score", "blocking", "clustering", "constraint", "rule"]

LINE = 100  # characters
WIDEST_CELL = 38  # so that a header and two cells fit on a line


@dataclass(frozen=True)
class Term:
    """One summand of a pair's log-odds."""

    words: str
    value: float | None
    """The term's value before it is weighted. None for the constant and the calibration, which are no evidence."""
    contribution: float
    """What it adds to the log-odds."""


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why two records ended together or apart. Print it to see all of it."""

    ids: tuple[str, str]
    records: dict[str, tuple[str, str]]
    """The two values of each column, as they were given."""
    terms: tuple[Term, ...]
    evidence: dict[str, float]
    """The value of each piece of evidence that is not a term by itself."""
    probability: float
    threshold: float
    together: bool
    cause: Cause
    """The step that joined or parted them."""
    reason: str
    other_terms: tuple[Term, ...] = ()
    """Where the score is the lowest of several sums, the terms of those that came out higher and so do not count."""

    @property
    def log_odds(self) -> float:
        return sum(term.contribution for term in self.terms)

    def __str__(self) -> str:
        rows = [["", *map(escape, self.ids)]]
        rows += [[escape(header), *map(escape, values)] for header, values in self.records.items()]
        lines = [*_side_by_side(rows), "", "  value     adds  term"]
        lines += map(_term_line, self.terms)
        lines.append(f"{self.log_odds:+16.2f}  log-odds in all")
        if held := [term for term in self.other_terms if term.value]:
            lines += ["", "  value     adds  term of another sum, which came out higher and so does not count"]
            lines += map(_term_line, held)
        if self.evidence:
            lines += ["", "  value  evidence inside the terms"]
            lines += [f"{value:7.3f}  {words}" for words, value in self.evidence.items()]
        verdict = f"Probability {self.probability:.4f}, against a threshold of {self.threshold:g}."
        return "\n".join([*lines, "", verdict, fill(escape(self.reason), LINE)])

    __repr__ = __str__


def _term_line(term: Term) -> str:
    value = "" if term.value is None else f"{term.value:.3f}"
    return f"{value:>7} {term.contribution:+8.2f}  {term.words}"


def explain(run: Run, pair: Sequence[object]) -> Explanation:
    if isinstance(pair, str) or len(pair) != 2:
        raise InputError(f"A pair is two ids, not {pair!r}.")
    one, other = (run.records.of_row[[_row(run, cell_text(name))]] for name in pair)
    if one == other:
        raise InputError(f"{pair[0]} and {pair[1]} are the same record. Name two.")
    return explain_all(run, Pairs(one, other))[0]


def explain_all(run: Run, asked: Pairs) -> list[Explanation]:
    """Explanations of a few pairs. Each shows its records in the order in which they were asked for."""
    if not len(asked):
        return []
    pairs = unpack(asked.packed())
    context, formula = run.context, run.stored.tree
    representatives = pairs.renamed(run.records.first_like)
    evidence = {
        leaf: view(leaf, compare(leaf, context.statistics, representatives), context, representatives)
        for leaf in leaves(formula)
    }

    @cache
    def values_of(node: Node) -> np.ndarray:
        return np.broadcast_to(evaluate(node, evidence.__getitem__), len(pairs))

    score = values_of(formula)
    calibration = run.stored.calibration.log_odds(score) + run.matcher.shift - score
    probability = run.matcher.probabilities(pairs)
    was_candidate = is_candidate(context, pairs)
    names, cells = shown(run, np.concatenate([asked.left, asked.right]))

    def explanation(n: int) -> Explanation:
        def value_of(node: Node) -> float:
            return float(values_of(node)[n])

        def term_of(weight: float, body: Node) -> Term:
            words = term_words(_as_it_holds(body, value_of), GLOSSARY)
            return Term(words, value_of(body), weight * value_of(body) + 0.0)  # adding 0.0 turns -0.0 into 0.0

        parts = _deciding_terms(formula, value_of)
        terms = [term_of(*part) for part in parts]
        others = [part for higher in _higher_sums(formula, value_of) for part in _deciding_terms(higher, value_of)]
        constant = Term("to start with", None, value_of(formula) - sum(term.contribution for term in terms))
        inner = [leaf for _, body in parts if not isinstance(body, Leaf) for leaf in leaves(body)]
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
            other_terms=tuple(term_of(*part) for part in others),
        )

    return [explanation(n) for n in range(len(pairs))]


def _deciding_terms(node: Node, value_of: Callable[[Node], float], weight: float = 1) -> list[tuple[float, Node]]:
    """The weighted terms that, with a constant, add up to one pair's score.

    Of a `min` or `max` of points, they are the terms of the argument that decides for this pair.
    """
    if term_statement(node, GLOSSARY):
        return [(weight, node)]
    match node:
        case Const():
            return []
        case Op("+", summands):
            return [term for summand in summands for term in _deciding_terms(summand, value_of, weight)]
        case Op("*", (Const(factor), term)):
            return _deciding_terms(term, value_of, weight * factor)
        case Op("min" | "max" as name, args):
            choose = min if name == "min" else max
            return _deciding_terms(choose(args, key=value_of), value_of, weight)
        case Named(_, Op("+" | "min" | "max") as body):
            return _deciding_terms(body, value_of, weight)
    return [(weight, node)]


def _higher_sums(formula: Node, value_of: Callable[[Node], float]) -> list[Node]:
    """If the formula is a `min` of sums, all but the one that decides."""
    if isinstance(formula, Op) and formula.name == "min" and not term_statement(formula, GLOSSARY):
        return sorted(formula.args, key=value_of)[1:]
    return []


def _as_it_holds(term: Node, value_of: Callable[[Node], float]) -> Node:
    """A statement such as "same email or same phone", cut down to the column that makes it true of one pair."""
    if not term_statement(term, GLOSSARY) or not value_of(term):
        return term
    match term:
        case Named(_, body):
            return _as_it_holds(body, value_of)
        case Op("ramp", (Named() | Op("max") as inner, *ends)):
            return Op("ramp", (_as_it_holds(inner, value_of), *ends))
        case Op("max", args):
            columns = columns_of(max(args, key=value_of))
            kept = [arg for arg in args if columns_of(arg) == columns]
            return _as_it_holds(kept[0], value_of) if len(kept) == 1 else joined("max", kept)
    return term


def hidden(run: Run) -> list[str]:
    """The id, and the columns that the user left out."""
    return [run.stored.id or DEFAULT_ID, *run.stored.ignored]


def shown(run: Run, members: np.ndarray) -> tuple[list[str], dict[str, list[str]]]:
    """The names of a few records, and their values in each column that may be shown."""
    rows = run.records.rows[members]
    numbers = sources_of(run.sources, rows)
    own_rows = rows - first_rows(run.sources)[numbers]
    parts = [
        Source(source.name, source.table.take(own_rows[numbers == number])).renamed(
            shared_headers(run.stored.columns, source)
        )
        for number, source in enumerate(run.sources)
    ]
    # The parts are stacked source by source, so their rows are put back into the order of `members`.
    stacked_at = np.argsort(np.argsort(numbers, kind="stable"))
    table = Source("", annotated(parts, {}).take(stacked_at))
    headers = shown_headers(table, hidden(run))
    names = [run.ids.values[number][row].as_py() for number, row in zip(numbers, own_rows, strict=True)]
    if len(run.sources) > 1:
        names = [f"{run.sources[number].name}:{name}" for number, name in zip(numbers, names, strict=True)]
    return names, {header: as_written(table.table[header]).to_pylist() for header in headers}


def _row(run: Run, name: str) -> int:
    """The input row that `ID` or `SOURCE:ID` names.

    Ids and paths may hold colons themselves, so the whole name is tried as an id first, then a cut at each colon.
    """
    cuts = [("", name)] + [(name[:at], name[at + 1 :]) for at, char in enumerate(name) if char == ":"]
    for source, wanted in cuts:
        holders = sum(pc.index(values, wanted).as_py() >= 0 for values in run.ids.values)
        if holders > 1 and not source:
            raise InputError(
                f"The id {name!r} is in several sources. Write SOURCE:ID, as in {run.sources[0].name}:{name}."
            )
        if holders:
            break
    else:
        source, wanted = cuts[0]
    asked = Source("The pair", pa.table({"id": [wanted], "source": [source]}), lambda _: f"record {name}")
    return int(run.ids.find(asked, "id", "source")[0])


def outcome(run: Run, pair: Pairs, matches: bool, is_found: bool) -> tuple[bool, Cause, str]:
    """Whether the two share a cluster, the step that decided it, and a sentence that says so.

    `matches` tells whether their probability reaches the threshold, and `is_found` whether blocking paired them.
    """
    clusters = run.clusters
    one, other = pair.left[0], pair.right[0]
    if reason := rule_behind(run, pair):
        return bool(clusters[one] == clusters[other]), "rule", reason
    if clusters[one] == clusters[other]:
        if _must_match(run, one, other):
            return True, "constraint", "Together: the constraints say that they must match."
        if matches and is_found:
            return True, "score", "Together: their score makes them a match."
        alone = "their own score is too low" if is_found else "blocking did not pair them"
        return True, "clustering", f"Together by clustering: {alone}, but they match other records of one cluster."
    never = run.constraints.never
    if pack(clusters[pair.left], clusters[pair.right])[0] in pack(clusters[never.left], clusters[never.right]):
        return False, "constraint", "Apart: the constraints say that they, or records of their clusters, never match."
    if not searched(pair, run.records.source, run.stored.within)[0]:
        return False, "blocking", "Parted by blocking: the model does not search this source for its own duplicates."
    if not matches:
        also = "" if is_found else " Nor did blocking pair them."
        return False, "score", f"Parted by the score, which is too low.{also}"
    if not is_found:
        return False, "blocking", "Parted by blocking: they would match, but no key or search brought them together."
    ours, theirs = (run.records.source[clusters == clusters[end]] for end in (one, other))
    if any(run.stored.unique[source] for source in np.intersect1d(ours, theirs)):
        why = "a cluster takes one record at most from a source, and another record has that place"
    else:
        why = f"their clusters, of {len(ours):,} and {len(theirs):,} records, do not match on average"
    return False, "clustering", f"Parted by clustering: they match as a pair, but {why}."


def _must_match(run: Run, one: int, other: int) -> bool:
    if not len(run.constraints.must):
        return False
    group = components(run.constraints.must, len(run.records))
    return group[one] == group[other]


def percent(probability: float) -> str:
    """Rounded, but never to a certainty."""
    rounded = f"{probability:.0%}"
    return {"0%": "under 1%", "100%": "over 99%"}.get(rounded, rounded)


def clipped(text: str, most: int) -> str:
    """At most `most` characters of a user's text, with control characters spelled out."""
    return escape(text if len(text) <= most else text[: most - 1] + "…")


def _side_by_side(rows: list[list[str]]) -> list[str]:
    """The rows as aligned columns. A long value continues on further lines."""
    widths = [min(max(map(len, column)), WIDEST_CELL) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell[at : at + WIDEST_CELL].ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
        for at in range(0, max(map(len, row)), WIDEST_CELL)
    ]
