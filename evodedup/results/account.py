"""The account of a run: in plain words, what it did, and where a person should look."""

import shlex
from dataclasses import dataclass

import numpy as np

from evodedup.evidence.registry import MEASURES
from evodedup.formula.nodes import leaves
from evodedup.io.source import Source
from evodedup.io.terminal import escape
from evodedup.matching.graph import FLOOR
from evodedup.records.ids import DEFAULT_ID
from evodedup.records.pairs import Pairs, pack
from evodedup.results.explanation import LINE, clipped, percent, shown
from evodedup.results.open_meaning import open_meaning
from evodedup.results.report.summary import tally
from evodedup.results.run import Run

PAIRS_SHOWN = 3  # on each side of the line
MOST_NAMED = 20  # columns in a list
CELL = 30  # characters of a value, at the least
SURE = 0.8  # a row with a lower confidence is in doubt
MUCH_DOUBT = 0.2  # of the rows that are joined or in doubt


@dataclass(frozen=True)
class Example:
    """A pair near the line between match and no match."""

    probability: str
    rows: list[list[str]]
    """For each of the two records, its id and its values under `Account.headers`."""


@dataclass(frozen=True)
class Account:
    """All its text is safe to print in a terminal."""

    findings: list[str]
    headers: list[str]
    examples: dict[str, list[Example]]
    """Under a heading for each side of the line that has any."""
    advice: list[str]

    def __str__(self) -> str:
        paragraphs = ["\n".join(self.findings)]
        for heading, examples in self.examples.items():
            rows = [["chance", "id", *self.headers]]
            for example in examples:
                rows += [[example.probability, *example.rows[0]], ["", *example.rows[1]]]
            paragraphs.append("\n".join([f"{heading}:", *_aligned(rows)]))
        return "\n\n".join(paragraphs + self.advice)


def account(run: Run) -> Account:
    deciding = _deciding_columns(run)
    findings = [tally(run.clusters), *_subject(run), *_columns(run, deciding), *_largest_cluster(run)]
    sides = _near_the_line(run)
    headers: list[str] = []
    examples = {}
    for heading, (pairs, probabilities) in sides.items():
        headers, rows = _rows(run, np.column_stack([pairs.left, pairs.right]).ravel(), deciding)
        examples[heading] = [Example(percent(p), rows[2 * n : 2 * n + 2]) for n, p in enumerate(probabilities)]
    advice = [*_open_meaning(run), *_doubt(run)]
    return Account(list(map(escape, findings)), headers, examples, list(map(escape, advice)))


def paired_headers(run: Run) -> list[tuple[str, str]]:
    """The header in the first and in the last source of each column that the model compares."""
    first, last = run.sources[0], run.sources[-1]
    headers = ((field.header_in(first), field.header_in(last)) for field in run.stored.columns if not field.parts)
    return [(one, other) for one, other in headers if one and other]


def _subject(run: Run) -> list[str]:
    subject = run.stored.training.subject
    return [f"A row was taken to be {subject}."] if subject else []


def _deciding_columns(run: Run) -> list[str]:
    """The names of the columns that the formula reads, by themselves or as part of the whole record."""
    found = leaves(run.stored.tree)
    named = {name for leaf in found for name in leaf.columns}
    reads_whole = any(not leaf.columns or MEASURES[leaf.measure].reads_whole for leaf in found)
    groups = tuple(name.removesuffix("*") for name in named if name.endswith("/*"))
    return [
        field.name
        for field in run.stored.columns
        if not field.parts and (field.name in named or field.name.startswith(groups) or reads_whole and field.in_whole)
    ]


def _headers_of(run: Run, source: Source, columns: list[str]) -> set[str | None]:
    fields = (field for field in run.stored.columns if field.name in columns)
    return {header for field in fields for header in (field.header_in(source), *field.details_in(source))}


def _columns(run: Run, deciding: list[str]) -> list[str]:
    decided: dict[str, None] = {}
    passed_over: dict[str, None] = {}
    for source in run.sources:
        used = _headers_of(run, source, deciding)
        for header in source.headers:
            if header != source.find(run.stored.id or DEFAULT_ID):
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
    _, ((name, *values),) = _rows(run, np.array([member]), _deciding_columns(run))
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


def _rows(run: Run, members: np.ndarray, deciding: list[str]) -> tuple[list[str], list[list[str]]]:
    """The headers of the deciding columns, and for each member its id and its values under them."""
    names, cells = shown(run, members)
    wanted = set(deciding).union(*(_headers_of(run, source, deciding) for source in run.sources))
    headers = [header for header in cells if header in wanted][:MOST_NAMED]
    width = max(LINE // max(len(headers), 1), CELL)
    rows = [[escape(name), *(clipped(cells[header][n], width) for header in headers)] for n, name in enumerate(names)]
    return [clipped(header, width) for header in headers], rows


def _open_meaning(run: Run) -> list[str]:
    """Labels have settled what a row stands for, so a model that they taught raises no such question."""
    if run.stored.training.labelled_records or (found := open_meaning(run)) is None:
        return []
    options = " ".join(f"--ignore {shlex.quote(name)}" for name in found.columns)
    return [
        f"{found.rows:,} rows were kept apart from another that, in the columns compared, differs only in "
        f"{_listed(list(found.columns))}. If you count such rows as one, run again with {options}"
    ]


def _doubt(run: Run) -> list[str]:
    in_doubt = run.confidence < SURE
    concerned = in_doubt | (np.bincount(run.clusters)[run.clusters] > 1)
    if in_doubt.sum() <= MUCH_DOUBT * concerned.sum():
        return []
    return [
        f"Much is in doubt: the confidence is below {SURE} for {in_doubt.sum():,} of the rows. Answer a few questions "
        "with `evodedup label`, and give the answers to `evodedup train --labels`."
    ]


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
