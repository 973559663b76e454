"""Why two records ended together or apart."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.blocking.plan import searched
from evodedup.errors import InputError
from evodedup.evidence.registry import compare, describe, view
from evodedup.formula.evaluate import evaluate
from evodedup.formula.nodes import Leaf, Named, Node, leaves, terms, weight_and_term
from evodedup.formula.printing import SCORE, to_words
from evodedup.io.annotate import annotated
from evodedup.io.cells import as_written, cell_text
from evodedup.io.source import Source, first_rows, sources_of
from evodedup.io.terminal import escape
from evodedup.matching.quality import is_candidate
from evodedup.records.ids import DEFAULT_ID
from evodedup.records.pairs import Pairs, components, pack, unpack
from evodedup.results.run import Run

Cause = Literal["score", "blocking", "clustering", "constraint"]

LINE = 100  # characters
WIDEST_CELL = 38  # so that a header and two cells fit on a line


@dataclass(frozen=True)
class Term:
    words: str
    value: float | None
    """Before its weight. None for the constant and the calibration, which do not come from evidence."""
    contribution: float
    """To the log-odds."""


@dataclass(frozen=True, repr=False)
class Explanation:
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

    @property
    def log_odds(self) -> float:
        return sum(term.contribution for term in self.terms)

    def __str__(self) -> str:
        rows = [["", *map(escape, self.ids)]] + [[escape(c), *map(escape, two)] for c, two in self.records.items()]
        lines = [*_side_by_side(rows), "", "  value     adds  term"]
        lines += [
            f"{'' if t.value is None else f'{t.value:.3f}':>7} {t.contribution:+8.2f}  {t.words}" for t in self.terms
        ]
        lines.append(f"{self.log_odds:+16.2f}  log-odds in all")
        if self.evidence:
            lines += ["", "  value  evidence inside the terms"]
            lines += [f"{value:7.3f}  {words}" for words, value in self.evidence.items()]
        verdict = f"Probability {self.probability:.4f}, against a threshold of {self.threshold:g}."
        return "\n".join([*lines, "", verdict, fill(escape(self.reason), LINE)])

    __repr__ = __str__


def explain(run: Run, pair: Sequence[object]) -> Explanation:
    if isinstance(pair, str) or len(pair) != 2:
        raise InputError(f"A pair is two ids, not {pair!r}.")
    one, other = (run.records.of_row[[_row(run, cell_text(name))]] for name in pair)
    if one == other:
        raise InputError(f"{pair[0]} and {pair[1]} are the same record. Name two.")
    return explain_all(run, Pairs(one, other))[0]


def explain_all(run: Run, asked: Pairs) -> list[Explanation]:
    """For a few pairs. Each shows its records in the order in which they were asked for."""
    if not len(asked):
        return []
    pairs, tree = unpack(asked.packed()), run.stored.tree
    scored = pairs.renamed(run.records.first_like)
    values = {
        leaf: view(leaf, compare(leaf, run.judge.context.statistics, scored), run.judge.context, scored)
        for leaf in leaves(tree)
    }

    def value_of(node: Node) -> np.ndarray:
        return np.broadcast_to(evaluate(node, values.__getitem__), len(pairs))

    score, parts = value_of(tree), [weight_and_term(term) for term in terms(tree)]
    columns = [(_words(body), value_of(body), weight * value_of(body)) for weight, body in parts]
    constant = score - sum(adds for _, _, adds in columns)
    calibration = run.stored.calibration.log_odds(score) + run.judge.shift - score
    inner = [leaf for leaf in values if leaf not in [body for _, body in parts]]
    probability, found = run.judge.probabilities(pairs), is_candidate(run.judge.context, pairs)
    names, cells = shown(run, np.concatenate([asked.left, asked.right]))
    return [
        Explanation(
            (names[n], names[n + len(pairs)]),
            {header: (column[n], column[n + len(pairs)]) for header, column in cells.items()},
            (
                Term("to start with", None, float(constant[n])),
                *(Term(words, float(value[n]), float(adds[n]) + 0.0) for words, value, adds in columns),
                Term("calibration for this data", None, float(calibration[n])),
            ),
            {escape(describe(leaf)): float(values[leaf][n]) for leaf in inner},
            float(probability[n]),
            run.threshold,
            *_outcome(run, pairs[n : n + 1], bool(probability[n] >= run.threshold), found[n]),
        )
        for n in range(len(pairs))
    ]


def shown(run: Run, members: np.ndarray) -> tuple[list[str], dict[str, list[str]]]:
    """The names of a few records, and their values in each column but the id."""
    rows, starts = run.records.rows[members], first_rows(run.sources)
    places = [(n, row - starts[n]) for row, n in zip(rows, sources_of(run.sources, rows), strict=True)]
    prefixes = [f"{source.name}:" * (len(run.sources) > 1) for source in run.sources]
    own = [
        Source(s.name, s.table.take(pa.array([r for n, r in places if n == k], pa.int64())))
        for k, s in enumerate(run.sources)
    ]
    table = Source("", annotated(own, {}).take(np.argsort(np.argsort([n for n, _ in places], kind="stable"))))
    headers = [header for header in table.columns if header != table.find(run.stored.id or DEFAULT_ID)]
    names = [prefixes[n] + run.ids.values[n][row].as_py() for n, row in places]
    return names, {header: as_written(table.table[header]).to_pylist() for header in headers}


def _row(run: Run, name: str) -> int:
    """An id may hold a colon itself, and so may a path, so the name is taken whole first and then cut at each."""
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


def _words(node: Node) -> str:
    if isinstance(node, Named | Leaf):
        return escape(node.name if isinstance(node, Named) else describe(node))
    return " ".join(f"\n{to_words(node, describe)}".rpartition(f"\n{SCORE} = ")[2].split())


def _outcome(run: Run, pair: Pairs, matches: bool, is_found: bool) -> tuple[bool, Cause, str]:
    clusters, one, other = run.clusters, pair.left[0], pair.right[0]
    if clusters[one] == clusters[other]:
        if len(must := run.constraints.must) and (group := components(must, len(clusters)))[one] == group[other]:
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
        return (
            False,
            "score",
            "Parted by the score, which is too low." + " Nor did blocking pair them." * (not is_found),
        )
    if not is_found:
        return False, "blocking", "Parted by blocking: they would match, but no key or search brought them together."
    ours, theirs = (run.records.source[clusters == clusters[end]] for end in (one, other))
    if any(run.stored.unique[source] for source in np.intersect1d(ours, theirs)):
        why = "a cluster takes one record at most from a source, and another record has that place"
    else:
        why = f"their clusters, of {len(ours):,} and {len(theirs):,} records, do not match on average"
    return False, "clustering", f"Parted by clustering: they match as a pair, but {why}."


def _side_by_side(rows: list[list[str]]) -> list[str]:
    """A long value goes on over several lines."""
    widths = [min(max(map(len, column)), WIDEST_CELL) for column in zip(*rows, strict=True)]
    return [
        "  ".join(cell[at : at + WIDEST_CELL].ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in rows
        for at in range(0, max(map(len, row)), WIDEST_CELL)
    ]
