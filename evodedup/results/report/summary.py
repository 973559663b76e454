"""Text descriptions of a model, and of the number of duplicates that it found."""

from textwrap import indent

import numpy as np

from evodedup.evidence.registry import GLOSSARY
from evodedup.formula.printing import to_text, to_words
from evodedup.io.terminal import escape
from evodedup.matching.link import LINKS
from evodedup.matching.model_file import ModelFile, length
from evodedup.results.display import aligned


def summary(stored: ModelFile) -> str:
    """Describes the whole model. The formula in words comes last, so that it does not scroll off the screen."""
    return f"{settings(stored)}\n\n{description(stored)}"


def settings(stored: ModelFile) -> str:
    """The columns, the blocking and the formula's exact text."""
    plan = stored.blocking
    columns = ", ".join(f"{field.name} ({field.kind})" for field in stored.columns)
    searches = [*map(str, plan.keys), *([f"{plan.neighbours} nearest neighbours"] if plan.neighbours else [])]
    lines = map(escape, [f"Columns: {columns}", f"Blocking: {'; '.join(searches) or 'identical rows only'}"])
    return "\n".join([*lines, "", "Formula, as written in the model file:", indent(to_text(stored.tree), "  ")])


def description(stored: ModelFile) -> str:
    """The formula in words, the conditions for a match, and the accuracy in training."""
    threshold = f"Two records match if their probability is at least {stored.threshold:g}."
    lines = map(escape, [*_linking(stored), *_rules(stored), threshold, _accuracy(stored)])
    heading = "Formula (points for a pair of records; a condition that is partly true earns part of its points):"
    return "\n".join([heading, indent(to_words(stored.tree, GLOSSARY), "  "), "", *lines, *_choices(stored)])


def front(stored: ModelFile) -> list[ModelFile]:
    """The models that `--prefer` chooses among, shortest first. Empty if the training gave only one."""
    others = stored.others()
    return sorted([stored, *others], key=length) if others else []


def _choices(stored: ModelFile) -> list[str]:
    rows = [("--prefer", "pieces of evidence", "held-out F1", "estimated speed", "")]
    for model in front(stored):
        training = model.training
        f1 = f"{training.held_out.f1:.3f}" if training.held_out else "unknown"
        mark = "(this model)" if model is stored else ""
        rows.append((", ".join(training.prefer), str(length(model)[0]), f1, f"{training.speed or 1:.1f}x", mark))
    return ["", "The models of this training:", *aligned(rows)] if len(rows) > 1 else []


def tally(clusters: np.ndarray) -> str:
    """A sentence on how many duplicates there are, given each record's cluster."""
    sizes = np.bincount(clusters)
    return tally_of(len(clusters), len(clusters) - (sizes > 0).sum(), (sizes > 1).sum())


def tally_of(records: int, duplicates: int, clusters: int) -> str:
    return f"Found {_many(duplicates, 'duplicate')} among {_many(records, 'record')}, in {_many(clusters, 'cluster')}."


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _rules(stored: ModelFile) -> list[str]:
    rules = [f"Rule: {field.name} must agree." for field in stored.columns if field.must_agree]
    rules += [f"Rule: the same {field.name} makes a match." for field in stored.columns if field.same_if]
    return [*rules, f"It uses your {_many(len(stored.synonyms), 'synonym')}."] if stored.synonyms else rules


def _linking(stored: ModelFile) -> list[str]:
    roles = stored.sources
    if len(roles) == 1:
        return []
    name = next((f" {name}" for name, pattern in LINKS.items() if pattern == stored.unique), "")
    return [f"Linking{name}:"] + [
        f"  {role.name}: {'one record at most' if role.unique else 'any number of records'} in a cluster; "
        f"{'also' if role.within else 'not'} searched for its own duplicates"
        for role in roles
    ]


def _accuracy(stored: ModelFile) -> str:
    held_out = stored.training.held_out
    if stored.is_edited:
        return "The formula was edited after training. Measure it with `evaluate`."
    if not stored.training.labelled_records:
        return "It was trained without labels, so the accuracy is unknown. Measure it with `evaluate`."
    if held_out is None:
        return "There were too few labels to hold any out, so the accuracy is unknown. Measure it with `evaluate`."
    return f"On labelled entities held out from training ({held_out.true_pairs:,} true pairs): {held_out}."
