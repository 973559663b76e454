"""The pairs whose answers matter most, as a table that `--constraints` and `--labels` can read."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.labelling.sheet import source_names
from evodedup.matching.graph import FLOOR
from evodedup.records.pairs import Pairs, components, is_among, pack
from evodedup.results.explanation import Explanation, explain_all, percent
from evodedup.results.run import Run

SIDES = ("left", "right")
FIRST_COLUMNS = ("left_id", "right_id", "label", "why")
MOST_RESCORED = 100_000  # pairs that the run only knows to be unlikely, among which the nearest misses are sought
MOST_REASONS = 3  # on each side of a sentence
NOTABLE = 0.3  # log-odds; a term that adds less is no reason


def questions(run: Run, count: int) -> pa.Table:
    """A row for each of at most `count` pairs: FIRST_COLUMNS, then each column of the two records side by side."""
    pairs = choose_pairs(run, count)
    one, other = run.records.rows[pairs.left], run.records.rows[pairs.right]
    # The left record is that of the earlier file, whatever roles the model gave the files.
    rows = {"left": np.minimum(one, other), "right": np.maximum(one, other)}
    explanations = explain_all(run, Pairs(*(run.records.of_row[rows[side]] for side in SIDES)))
    columns = {f"{side}_id": run.ids.together().take(rows[side]) for side in SIDES}
    columns["label"] = pa.array([""] * len(pairs), pa.string())
    columns["why"] = pa.array(map(sentence, explanations), pa.string())
    for header in _headers(run, explanations):
        for place, side in enumerate(SIDES):
            columns[header_of(header, side)] = pa.array([why.records[header][place] for why in explanations])
    if len(run.sources) > 1:
        columns |= {f"{side}_source": pa.array(source_names(run.ids, rows[side]), pa.string()) for side in SIDES}
    return pa.table(columns)


def header_of(column: str, side: str) -> str:
    """The side comes last, so that a column of the data called `source` is not taken for `left_source`."""
    return f"{column} ({side})"


def choose_pairs(run: Run, count: int) -> Pairs:
    """By turns a pair that the run joined and one that it kept apart, those that matter most first.

    A pair matters by the chance that the run is wrong about it, times the records that would then move. One answer
    settles two clusters, so no two pairs are between the same clusters, or inside the same one.
    """
    pairs, probability = _open_pairs(run)
    one, other = run.clusters[pairs.left], run.clusters[pairs.right]
    is_joined = one == other
    sizes = np.bincount(run.clusters)
    worth = np.where(is_joined, 1 - probability, probability * np.minimum(sizes[one], sizes[other]))
    ranked = np.argsort(-worth, kind="stable")
    ranked = ranked[np.sort(np.unique(pack(one, other)[ranked], return_index=True)[1])]
    turn = np.where(is_joined[ranked], is_joined[ranked].cumsum(), (~is_joined[ranked]).cumsum())
    return pairs[ranked[np.argsort(turn, kind="stable")[:count]]]


def _open_pairs(run: Run) -> tuple[Pairs, np.ndarray]:
    """The scored pairs that can be asked about and that no constraint has settled, with exact probabilities."""
    pairs, probability = run.graph.pairs, run.graph.probability
    clusters, never = run.clusters, run.constraints.never
    has_id = pc.binary_length(run.ids.together()).to_numpy()[run.records.rows] > 0
    bound = components(run.constraints.must, len(clusters))
    is_open = has_id[pairs.left] & has_id[pairs.right] & (bound[pairs.left] != bound[pairs.right])
    is_open &= ~is_among(pairs.renamed(clusters).packed(), never.renamed(clusters).packed())

    is_unlikely = probability <= FLOOR
    is_drawn = pairs.draws(run.records) * is_unlikely.sum() <= MOST_RESCORED
    kept = np.flatnonzero(is_open & (~is_unlikely | is_drawn))
    pairs, probability, is_unlikely = pairs[kept], probability[kept], is_unlikely[kept]
    probability[is_unlikely] = run.matcher.probabilities(pairs[is_unlikely])
    return pairs, probability


def _headers(run: Run, explanations: list[Explanation]) -> list[str]:
    """The columns that hold a value in any of the pairs. Those that the model compares come first."""
    if not explanations:
        return []
    headers = [header for header in explanations[0].records if any(any(why.records[header]) for why in explanations)]
    compared = {field.header_in(source) for field in run.stored.columns for source in run.sources}
    return sorted(headers, key=lambda header: header not in compared)


def sentence(why: Explanation) -> str:
    """What the run did with a pair, and the heaviest evidence for and against it."""
    if why.cause == "score":
        verdict = "Taken for the same" if why.together else "Kept apart"
    else:
        verdict = "Joined through other records" if why.together else "Kept apart because of other records"
    text = f"{verdict}; the chance that they match is {percent(why.probability)}."
    mostly_true = [term for term in (*why.terms, *why.other_terms) if term.value is not None and term.value > 0.5]
    evidence = sorted(mostly_true, key=lambda term: -abs(term.contribution))
    for heading, sign in (("For", 1), ("Against", -1)):
        reasons = list(dict.fromkeys(term.words for term in evidence if sign * term.contribution >= NOTABLE))
        if reasons:
            text += f" {heading}: {'; '.join(reasons[:MOST_REASONS])}."
    return text
