"""Finding and scoring the candidates of some records in the segments of a master list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.evidence.context import Context, Memo, Statistics, census_of
from evodedup.evidence.registry import best_of_each
from evodedup.formula.nodes import Leaf
from evodedup.matching.lookup.finders import Segment
from evodedup.matching.lookup.gather import gather
from evodedup.matching.model_file import ModelFile
from evodedup.matching.rules import rules_of
from evodedup.matching.scoring import score_pairs
from evodedup.records.pairs import Pairs, pack, union, unpack
from evodedup.records.table import Records


@dataclass(frozen=True)
class Found:
    """The results of a search, as parallel arrays with one entry for each (query, candidate) pair."""

    query: np.ndarray
    row: np.ndarray
    """The candidate's row in the whole list. Of identical rows in a segment, only one is found."""
    fingerprint: np.ndarray  # of the candidate
    probability: np.ndarray
    is_ruled: np.ndarray  # whether a `same_if` rule joins the pair
    best: dict[Leaf, tuple[np.ndarray, np.ndarray]]
    """For each measure, the query's and the candidate's two best values (`best_of_each`), including the new pairs."""


def search(
    stored: ModelFile, segments: Sequence[Segment], rivals: Mapping[Leaf, np.ndarray], shift: float, queries: Records
) -> Found:
    """Finds and scores the queries' candidates, as a batch run on the list plus the queries would score them.

    `rivals` is `Master.rivals`. Pass records being added as both `queries` and the last segment, to match each other.
    """
    is_adding = queries is segments[-1].records
    earlier = segments[:-1] if is_adding else segments
    census = census_of([*(segment.statistics for segment in earlier), Statistics(queries)])
    asking = Statistics(queries, census=census)
    found = [union(find(asking) for find in segment.finders) for segment in segments]
    if is_adding:
        found[-1] = found[-1][found[-1].left != found[-1].right]
    query = np.concatenate([pairs.left for pairs in found])
    row = np.concatenate([s.records.rows[pairs.right] for s, pairs in zip(segments, found, strict=True)])
    if not len(query):
        return Found(query, row, np.zeros(0, np.uint64), np.zeros(0), np.zeros(0, bool), {})

    # Build a small table for scoring: each candidate once, segment by segment, and then the queries.
    chosen = [np.unique(pairs.right) for pairs in found]
    starts = np.cumsum([0, *map(len, chosen)])
    records = gather([*(segment.records for segment in segments), queries], [*chosen, np.arange(len(queries))])
    positions = np.concatenate([starts[n] + chosen[n].searchsorted(pairs.right) for n, pairs in enumerate(found)])
    representative = records.first_like[records.of_row]
    at_candidate, at_query = representative[positions], representative[starts[-1] + query]
    pairs = unpack(pack(at_query, at_candidate))

    statistics = Statistics(records, census=census)
    best = {}
    if rivals:  # for rival views, merge each record's stored top two values with those of the new pairs
        new_pairs = Context(statistics, _new_pairs(pairs, records, records.rows < starts[len(earlier)], earlier))
        for leaf, of_rows in rivals.items():
            before = np.zeros_like(now := best_of_each(leaf, new_pairs))
            before[:, records.of_row[positions]] = of_rows[:, row]
            best[leaf] = np.sort(np.concatenate([before, now]), axis=0)[[-1, -2]]
    context = Context(statistics, pairs, Memo({(leaf.measure, leaf.columns): best[leaf] for leaf in best}))
    rules = rules_of(stored.columns, records)
    probability = rules.overrule(pairs, stored.calibration.probability(score_pairs(stored.tree, context, pairs), shift))
    of_both = {leaf: (top_two[:, at_query], top_two[:, at_candidate]) for leaf, top_two in best.items()}
    return Found(query, row, records.fingerprint[at_candidate], probability, rules.join(pairs), of_both)


def _new_pairs(pairs: Pairs, records: Records, is_earlier: np.ndarray, earlier: Sequence[Segment]) -> Pairs:
    """Selects the pairs that are not yet among the master list's own candidate pairs.

    A query identical to an existing record adds no pair with other existing records. A set of identical records is
    scored through one pair inside it, which is new only if the list held fewer than two of them.
    """
    is_copy = pairs.left == pairs.right
    others = pairs[~is_copy & ~(is_earlier[pairs.left] & is_earlier[pairs.right])]
    copied = np.unique(pairs.left[is_copy])
    held = np.array([sum(len(segment.rows_with(one)) for segment in earlier) for one in records.fingerprint[copied]])
    return union([others.packed(), pack(copied, copied + 1)[held < 2]])
