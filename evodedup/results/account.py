"""The account of a run: a short text that says what the run did, and what a person should check."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from evodedup.io.terminal import escape
from evodedup.records.pairs import Pairs
from evodedup.results import display
from evodedup.results.display import LINE, MOST_COLUMNS, Table, headers_of, used_fields
from evodedup.results.explanation import outcome
from evodedup.results.report.summary import tally
from evodedup.results.rules import conflicts
from evodedup.results.run import Run

if TYPE_CHECKING:
    from evodedup.training.answers.patterns import Patterns

PAIRS_SHOWN = 3  # show this many joined pairs as examples, and as many pairs that were kept apart
NARROWEST_CELL = 30  # characters
SUGGESTED_QUESTIONS = 20

Paragraph = list[str | Table]


@dataclass(frozen=True)
class Account:
    """A run's summary, as paragraphs of text and tables, escaped for a terminal. Notebooks use `account.html`."""

    paragraphs: list[Paragraph]

    def __str__(self) -> str:
        def text(item: str | Table) -> str:
            return item if isinstance(item, str) else "\n".join(display.aligned(item))

        return "\n\n".join("\n".join(map(text, paragraph)) for paragraph in self.paragraphs)


def account(run: Run, patterns: "Patterns | None" = None) -> Account:
    """Builds a run's summary. Pass the agreement `patterns` from training, if on this data, to save computing them."""
    subject = run.stored.training.subject  # empty if the model learned from a labelled sample
    findings = [tally(run.clusters), *([f"A row was taken to be {subject}."] if subject else [])]
    findings += [*_columns(run), *_largest_cluster(run), *conflicts(run)]
    paragraphs: list[Paragraph] = [
        list(map(escape, findings)),
        _examples(run, "The least likely pairs that were joined:", *run.borderline_pairs(joined=True)),
        _examples(run, "The likeliest pairs that were kept apart:", *run.borderline_pairs(joined=False)),
        *(_open_questions(run, patterns) if subject else []),
    ]
    return Account([paragraph for paragraph in paragraphs if paragraph])


def _columns(run: Run) -> list[str]:
    fields = used_fields(run)
    used, unused = [], []
    for source in run.sources:
        own, left_out = headers_of(fields, source), {source.find(name) for name in display.hidden(run)}
        used += [header for header in source.headers if header in own - left_out]
        unused += [header for header in source.headers if header not in own | left_out]
    paired = [f"{one} = {other}" for one, other in display.paired_headers(run) if one != other]
    lists = {"Paired columns": paired, "Columns used": used, "Columns not used": unused}
    return [f"{heading}: {_listed(list(dict.fromkeys(names)))}." for heading, names in lists.items() if names]


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_COLUMNS:,} more" if len(names) > MOST_COLUMNS else ""
    return ", ".join(names[:MOST_COLUMNS]) + more


def _largest_cluster(run: Run) -> list[str]:
    if (size := run.sizes.max(initial=0)) < 2:
        return []
    member = np.flatnonzero(run.clusters == run.sizes.argmax())[:1]
    _, (name, *values) = _table(run, member)
    example = f"{name} ({display.clipped(', '.join(filter(None, values)), LINE)})"
    return [f"The largest cluster is number {run.cluster_ids[member[0]]}, with {size:,} rows. One is {example}."]


def _examples(run: Run, heading: str, pairs: Pairs, probability: np.ndarray) -> Paragraph:
    """Returns a heading, a table of the first few pairs, and a note on each that scores as a match but is apart."""
    if not len(pairs):
        return []
    header, *rows = _table(run, np.column_stack([pairs.left, pairs.right])[:PAIRS_SHOWN].ravel())
    table, notes = [["probability", *header]], []
    for n, (one, other) in enumerate(zip(rows[::2], rows[1::2], strict=True)):
        table += [[display.percent(probability[n]), *one], ["", *other]]
        is_together, _, reason = outcome(run, pairs[n : n + 1], is_match=True, was_candidate=True)
        if probability[n] >= run.threshold and not is_together:
            notes.append(escape(f"  {one[0]} and {other[0]}. {reason}"))
    return [heading, table, *notes]


def _open_questions(run: Run, patterns: "Patterns | None") -> list[Paragraph]:
    """Returns a paragraph for each doubtful decision that the user should check, and one on how to give answers."""
    from evodedup.results.open_questions import for_account  # imported late, since it loads the training code

    paragraphs: list[Paragraph] = []
    for number, question in enumerate(for_account(run, patterns), 1):
        decision = "Joined" if question.is_joined else "Kept apart"
        heading = f"Open question {number}. {decision}, but may be wrong: {question.stands_for} For example:"
        table = _table(run, np.r_[question.pair.left, question.pair.right], all_columns=True)
        paragraphs.append([escape(heading), table])
    if patterns is None:
        advice = "write a workbook with `evodedup review`, fill it in, and give it to `train --labels`."
    else:
        advice = f"run the same command again with --ask {SUGGESTED_QUESTIONS}"
        advice += " --labels answers.csv" if run.request.answers is None else ""
    return [*paragraphs, [f"To settle these questions, {advice}"]] if paragraphs else []


def _table(run: Run, members: np.ndarray, all_columns: bool = False) -> Table:
    """Tabulates the records' ids and values in the columns the model uses, or with `all_columns` all non-blank ones."""
    names, cells = display.shown(run, members)
    fields = used_fields(run)
    used = headers_of(fields, *run.sources) | {field.name for field in fields}
    cells = {header: texts for header, texts in cells.items() if (any(texts) if all_columns else header in used)}
    return display.as_table(names, cells, max(LINE // max(len(cells), 1), NARROWEST_CELL))
