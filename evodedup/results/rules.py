"""Messages that explain the effect of the user's --must-agree and --same-if rules on a run."""

import numpy as np

from evodedup.matching.binding import chains
from evodedup.records.pairs import Pairs, components
from evodedup.results.run import Run


def conflicts(run: Run) -> list[str]:
    """Returns messages about rows that stayed apart although a --same-if rule or a constraint says they must match."""
    names = [field.name for field in run.stored.columns if field.same_if]
    wanted = {
        f"share their {name}": chains([values], np.arange(len(values)))
        for name, values in zip(names, run.scores.rules.same_if, strict=True)
    }
    sentences = []
    for reason, pairs in (wanted | {"you said must match": run.constraints.must}).items():
        if len(apart := pairs[run.clusters[pairs.left] != run.clusters[pairs.right]]):
            one, other = run.ids.together().take(run.records.rows[[apart.left[0], apart.right[0]]]).to_pylist()
            clusters = len(np.union1d(run.clusters[apart.left], run.clusters[apart.right]))
            sentences.append(
                f"Rules conflict, so rows that {reason} stay apart in {clusters:,} clusters. One case is {one} and "
                f"{other}. {rule_behind(run, apart[:1]) or 'A constraint keeps them apart.'}"
            )
    for name in names:
        if (fillers := run.records.columns[name].fillers) is not None:
            sentences.append(f"Values of {name} that look like placeholders, and so join no rows: {len(fillers):,}.")
    return sentences


def rule_behind(run: Run, pair: Pairs) -> str | None:
    """Returns a sentence naming the user's rule that joined the pair or kept it apart, or None if no rule did."""
    fields, rules = run.stored.columns, run.scores.rules
    one, other = pair.left[0], pair.right[0]
    if run.clusters[one] != run.clusters[other]:
        for field, values in zip((f for f in fields if f.must_agree), rules.must_agree, strict=True):
            ours, theirs = (values[run.clusters == run.clusters[end]].max() for end in (one, other))
            if ours and theirs and ours != theirs:
                who = "they" if values[one] and values[other] else "records of their clusters"
                return f"Apart: your rule says that {field.name} must agree, and {who} differ in it."
        return None
    for field, values in zip((f for f in fields if f.same_if), rules.same_if, strict=True):
        if values[one] == values[other] != 0:
            return f"Together: your rule says that the same {field.name} makes a match."
    group = components(chains(rules.same_if, np.flatnonzero(run.clusters == run.clusters[one])), len(run.records))
    return "Together: your rules join them through other records." if group[one] == group[other] else None
