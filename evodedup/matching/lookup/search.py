"""Finding and scoring the candidates of some records in the segments of a master list."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.evidence.context import Context, Memo, Statistics, census_of
from evodedup.evidence.registry import best_of_each
from evodedup.formula.nodes import Leaf
from evodedup.matching.lookup.gather import gather
from evodedup.matching.lookup.segments import Segment
from evodedup.matching.matcher import shifted
from evodedup.matching.model_file import ModelFile
from evodedup.matching.rules import rules_of
from evodedup.records.pairs import Pairs, pack, union, unpack
from evodedup.records.table import Records


@dataclass(frozen=True)
class Found:
    """For each pair of a query and a candidate."""

    query: np.ndarray
    row: np.ndarray
    """The candidate's, counting through the whole list. Of identical rows in a segment, only one is found."""
    fingerprint: np.ndarray
    """The candidate's."""
    probability: np.ndarray
    is_ruled: np.ndarray
    """Whether they share a value that makes a match."""
    best: dict[Leaf, tuple[np.ndarray, np.ndarray]]
    """What `best_of_each` gives for the query and for the candidate, now that they have met."""


def search(
    stored: ModelFile, segments: Sequence[Segment], rivals: Mapping[Leaf, np.ndarray], shift: float, queries: Records
) -> Found:
    """Scores as a batch of the master list and the queries would. `rivals` is `Master.rivals`.

    Records that are being added are the last segment as well as the queries, so that they find each other too.
    """
    is_adding = queries is segments[-1].records
    earlier = segments[:-1] if is_adding else segments
    census = census_of([*(segment.statistics for segment in earlier), Statistics(queries)])
    asking = Statistics(queries, census=census)
    found = [union(finder.find(asking) for finder in segment.finders) for segment in segments]
    if is_adding:
        found[-1] = found[-1][found[-1].left != found[-1].right]
    query = np.concatenate([pairs.left for pairs in found])
    row = np.concatenate([s.records.rows[pairs.right] for s, pairs in zip(segments, found, strict=True)])
    if not len(query):
        return Found(query, row, np.zeros(0, np.uint64), np.zeros(0), np.zeros(0, bool), {})

    # The small table holds each candidate once, segment by segment, and then the queries.
    chosen = [np.unique(pairs.right) for pairs in found]
    starts = np.cumsum([0, *map(len, chosen)])
    records = gather([*(segment.records for segment in segments), queries], [*chosen, np.arange(len(queries))])
    places = [starts[n] + chosen[n].searchsorted(pairs.right) for n, pairs in enumerate(found)]
    representative = records.first_like[records.of_row]
    at_candidate = representative[np.concatenate(places)]
    at_query = representative[starts[-1] + query]
    pairs = unpack(pack(at_query, at_candidate))

    statistics = Statistics(records, census=census)
    best = {}
    if rivals:
        meetings = Context(statistics, _new_meetings(pairs, records, records.rows < starts[len(earlier)], earlier))
        for leaf, of_rows in rivals.items():
            before = np.zeros_like(now := best_of_each(leaf, meetings))
            before[:, records.of_row[np.concatenate(places)]] = of_rows[:, row]
            best[leaf] = np.sort(np.concatenate([before, now]), axis=0)[[-1, -2]]
    context = Context(statistics, pairs, Memo({(leaf.measure, leaf.columns): best[leaf] for leaf in best}))
    probability = shifted(stored.tree, stored.calibration, context, shift).probabilities(pairs)
    rules = rules_of(stored.columns, records)
    of_both = {leaf: (top_two[:, at_query], top_two[:, at_candidate]) for leaf, top_two in best.items()}
    return Found(
        query, row, records.fingerprint[at_candidate], rules.overrule(pairs, probability), rules.join(pairs), of_both
    )


def _new_meetings(pairs: Pairs, records: Records, is_earlier: np.ndarray, earlier: Sequence[Segment]) -> Pairs:
    """Which of the pairs of representatives a batch would have only once the queries join it.

    A query that is identical to an earlier record brings no new rival to the others. Identical records are
    themselves one pair in a batch, however many they are.
    """
    is_copy = pairs.left == pairs.right
    others = pairs[~is_copy & ~(is_earlier[pairs.left] & is_earlier[pairs.right])]
    copied = pairs.left[is_copy]
    held_before = sum(segment.copies(records.fingerprint[copied]) for segment in earlier)
    newly_copied = copied[held_before < 2]
    return union([others.packed(), pack(newly_copied, newly_copied + 1)])
