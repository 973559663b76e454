"""The account of a run: in plain words, what it did, and where a person should look."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evodedup.evidence.registry import MEASURES
from evodedup.formula.nodes import leaves
from evodedup.io.source import Source
from evodedup.io.terminal import escape
from evodedup.matching.graph import FLOOR
from evodedup.records.pairs import Pairs, pack
from evodedup.results.explanation import LINE, clipped, hidden, outcome, percent, shown
from evodedup.results.report.summary import tally
from evodedup.results.rules import conflicts
from evodedup.results.run import Run

if TYPE_CHECKING:
    from evodedup.training.answers.patterns import Patterns

PAIRS_SHOWN = 3  # on each side of the line
MOST_NAMED = 20  # columns in a list
CELL = 30  # characters of a value, at the least
ASKED = 20  # questions at most; asking ends sooner where it can


@dataclass(frozen=True)
class Section:
    """Some pairs of records under a heading."""

    heading: str
    headers: list[str]
    rows: list[list[str]]
    """Two for each pair."""
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Account:
    """All its text is safe to print in a terminal."""

    findings: list[str]
    sections: list[Section]
    advice: list[str]

    def __str__(self) -> str:
        tables = ([f"{s.heading}:", *_aligned([s.headers, *s.rows]), *s.notes] for s in self.sections)
        return "\n\n".join(["\n".join(self.findings), *map("\n".join, tables), *self.advice])


def account(run: Run, patterns: "Patterns | None" = None) -> Account:
    """`patterns` are those that the model was learned from, if it was learned on this data."""
    deciding = deciding_columns(run)
    findings = [tally(run.clusters), *_subject(run), *_columns(run, deciding), *_largest_cluster(run), *conflicts(run)]
    sections = [_section(run, heading, *side, deciding) for heading, side in _near_the_line(run).items()]
    questions, advice = _open_questions(run, patterns)
    return Account(list(map(escape, findings)), sections + questions, advice)


def _section(run: Run, heading: str, pairs: Pairs, probability: np.ndarray, deciding: list[str]) -> Section:
    headers, rows = _rows(run, np.column_stack([pairs.left, pairs.right]).ravel(), deciding)
    notes = []
    for n, chance in enumerate(probability):
        is_together, _, reason = outcome(run, pairs[n : n + 1], True, True)
        if chance >= run.threshold and not is_together:
            notes.append(f"  {rows[2 * n][0]} and {rows[2 * n + 1][0]}. {reason}")
    chances = [cell for chance in probability for cell in (percent(chance), "")]
    return Section(heading, ["chance", "id", *headers], [[a, *b] for a, b in zip(chances, rows, strict=True)], notes)


def paired_headers(run: Run) -> list[tuple[str, str]]:
    """The header in the first and in the last source of each column that the model compares."""
    first, last = run.sources[0], run.sources[-1]
    headers = ((field.header_in(first), field.header_in(last)) for field in run.stored.columns if not field.parts)
    return [(one, other) for one, other in headers if one and other]


def _subject(run: Run) -> list[str]:
    subject = run.stored.training.subject
    return [f"A row was taken to be {subject}."] if subject else []


def deciding_columns(run: Run) -> list[str]:
    """The names of the columns that a rule or the formula reads, by themselves or as part of the whole record."""
    found = leaves(run.stored.tree)
    named = {name for leaf in found for name in leaf.columns}
    named |= {field.name for field in run.stored.columns if field.must_agree or field.same_if}
    reads_whole = any(not leaf.columns or MEASURES[leaf.measure].reads_whole for leaf in found)
    groups = tuple(name.removesuffix("*") for name in named if name.endswith("/*"))
    return [
        field.name
        for field in run.stored.columns
        if not field.parts and (field.name in named or field.name.startswith(groups) or reads_whole and field.in_whole)
    ]


def headers_of(run: Run, source: Source, columns: list[str]) -> set[str]:
    fields = (field for field in run.stored.columns if field.name in columns)
    return {header for field in fields for header in (field.header_in(source), *field.details_in(source)) if header}


def _columns(run: Run, deciding: list[str]) -> list[str]:
    decided: dict[str, None] = {}
    passed_over: dict[str, None] = {}
    for source in run.sources:
        used = headers_of(run, source, deciding)
        left_out = {source.find(name) for name in hidden(run)}
        for header in source.headers:
            if header not in left_out:
                (decided if header in used else passed_over)[header] = None
    pairs = [f"{one} = {other}" for one, other in paired_headers(run) if one != other]
    lists = {"Paired columns": pairs, "Decided by": list(decided), "Passed over": list(passed_over)}
    return [f"{heading}: {_listed(names)}." for heading, names in lists.items() if names]


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more


def _largest_cluster(run: Run) -> list[str]:
    sizes = np.bincount(run.clusters, minlength=1)
    if sizes.max() < 2:
        return []
    member = int(np.argmax(run.clusters == sizes.argmax()))
    _, ((name, *values),) = _rows(run, np.array([member]), deciding_columns(run))
    example = clipped(", ".join(filter(None, values)), LINE)
    return [f"The largest cluster, {run.cluster_ids[member]}, has {sizes.max():,} rows, such as {name} ({example})."]


def _near_the_line(run: Run) -> dict[str, tuple[Pairs, np.ndarray]]:
    """The least likely of the matches that were joined, and the likeliest pairs that were not, with probabilities."""
    graph, clusters = run.graph, run.clusters
    notable = np.flatnonzero(graph.probability > FLOOR)
    notable = notable[np.argsort(graph.probability[notable], kind="stable")]
    pairs, probability = graph.pairs[notable], graph.probability[notable]
    one, other = clusters[pairs.left], clusters[pairs.right]
    ranked = {
        "The least sure of the pairs that were joined": np.flatnonzero((one == other) & (probability >= run.threshold)),
        "The closest of the pairs that were kept apart": np.flatnonzero(one != other)[::-1],
    }
    sides = {}
    for heading, order in ranked.items():
        # The same two clusters are shown only once.
        firsts = np.sort(np.unique(pack(one[order], other[order]), return_index=True)[1])
        if len(chosen := order[firsts[:PAIRS_SHOWN]]):
            sides[heading] = pairs[chosen], probability[chosen]
    return sides


def _rows(run: Run, members: np.ndarray, deciding: list[str] | None) -> tuple[list[str], list[list[str]]]:
    """The headers of the deciding columns, or of all that hold a value, and each member's id and values."""
    names, cells = shown(run, members)
    if deciding is None:
        wanted = {header for header, values in cells.items() if any(values)}
    else:
        wanted = set(deciding).union(*(headers_of(run, source, deciding) for source in run.sources))
    headers = [header for header in cells if header in wanted][:MOST_NAMED]
    width = max(LINE // max(len(headers), 1), CELL)
    rows = [[escape(name), *(clipped(cells[header][n], width) for header in headers)] for n, name in enumerate(names)]
    return [clipped(header, width) for header in headers], rows


def _open_questions(run: Run, patterns: "Patterns | None") -> tuple[list[Section], list[str]]:
    """A section for each question, and how to answer them. A labelled sample has settled what a row stands for."""
    from evodedup.results.open_questions import for_account  # late, since applying a model needs no training

    questions = for_account(run, patterns) if run.stored.training.subject else []
    sections = []
    for number, question in enumerate(questions, 1):
        done = "Joined" if question.is_joined else "Kept apart"
        headers, rows = _rows(run, np.r_[question.pair.left, question.pair.right], None)
        heading = f"Open question {number}. {done}, but may be wrong: {question.stands_for} For example"
        sections.append(Section(escape(heading), ["id", *headers], rows))
    if not questions:
        return [], []
    if patterns is None:
        return sections, ["To settle these, fill in a workbook of `evodedup review` for `train --labels`."]
    options = f"--ask {ASKED}" + " --labels answers.csv" * (run.request.answers is None)
    return sections, [f"To settle these, run the same command again with {options}"]


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
