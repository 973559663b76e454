"""A model and its results in plain words."""

from textwrap import indent

import numpy as np

from evodedup.evidence.registry import GLOSSARY
from evodedup.formula.printing import to_text, to_words
from evodedup.io.terminal import escape
from evodedup.matching.link import LINKS
from evodedup.matching.model_file import ModelFile, length


def summary(stored: ModelFile) -> str:
    """All of the model, ending on what matters most."""
    return f"{settings(stored)}\n\n{verdict(stored)}"


def settings(stored: ModelFile) -> str:
    """The columns, the blocking and the formula's exact text."""
    plan = stored.blocking
    searches = [str(key) for key in plan.keys]
    if plan.neighbours:
        searches.append(f"{plan.neighbours} nearest neighbours")
    lines = [
        "Columns: " + ", ".join(f"{field.name} ({field.kind})" for field in stored.columns),
        "Blocking: " + ("; ".join(searches) or "identical rows only"),
    ]
    text = indent(to_text(stored.tree), "  ")
    return "\n".join(map(escape, lines)) + f"\n\nFormula, as the model file has it:\n{text}"


def verdict(stored: ModelFile) -> str:
    """The formula, the rule for a match, and how well they did."""
    lines = [
        *_linking(stored),
        *_rules(stored),
        f"Records match from a probability of {stored.threshold:g}.",
        _figures(stored),
    ]
    words = indent(to_words(stored.tree, GLOSSARY), "  ")
    heading = "Formula (points for two records; what is partly true earns part of its points):"
    return "\n".join([heading, words, "", *map(escape, lines), *_choices(stored)])


def front(stored: ModelFile) -> list[ModelFile]:
    """All the models of the training, shortest first. Empty if there is nothing to choose."""
    others = stored.others()
    return sorted([stored, *others], key=length) if others else []


def _choices(stored: ModelFile) -> list[str]:
    rows = [("--prefer", "pieces of evidence", "held-out F1", "estimated speed", "")]
    for model in front(stored):
        training = model.training
        f1 = f"{training.held_out.f1:.3f}" if training.held_out else "unknown"
        mark = "(this model)" if model is stored else ""
        rows.append((", ".join(training.prefer), str(length(model)[0]), f1, f"{training.speed or 1:.1f}x", mark))
    if len(rows) == 1:
        return []
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    return ["", "The models of this training:", *table]


def tally(clusters: np.ndarray) -> str:
    """A sentence on how many duplicates there are, given each record's cluster."""
    sizes = np.bincount(clusters)
    repeated = sizes[sizes > 1]
    return tally_of(len(clusters), (repeated - 1).sum(), len(repeated))


def tally_of(records: int, duplicates: int, clusters: int) -> str:
    return f"Found {_many(duplicates, 'duplicate')} among {_many(records, 'record')}, in {_many(clusters, 'cluster')}."


def _many(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _rules(stored: ModelFile) -> list[str]:
    rules = [f"Rule: {field.name} must agree." for field in stored.columns if field.must_agree]
    rules += [f"Rule: the same {field.name} makes a match." for field in stored.columns if field.same_if]
    return [*rules, f"It has {_many(len(stored.synonyms), 'synonym')} of yours."] if stored.synonyms else rules


def _linking(stored: ModelFile) -> list[str]:
    roles = stored.sources
    if len(roles) == 1:
        return []
    name = next((f" {name}" for name, pattern in LINKS.items() if pattern == stored.unique), "")
    return [f"Linking{name}:"] + [
        f"  {role.name}: {'one record at most' if role.unique else 'any number of records'} in a cluster, "
        f"{'and' if role.within else 'not'} searched for duplicates of its own"
        for role in roles
    ]


def _figures(stored: ModelFile) -> str:
    held_out = stored.training.held_out
    if stored.is_edited:
        return "The formula was edited after training. Measure it with `evaluate`."
    if not stored.training.labelled_records:
        return "It was trained without labels, so the accuracy is unknown. Measure it with `evaluate`."
    if held_out is None:
        return "The labels were too few to hold any out, so the accuracy is unknown. Measure it with `evaluate`."
    return f"On held-out entities ({held_out.true_pairs:,} true pairs): {held_out}."
