"""A run: one model applied to some data. Each step is computed when a result first needs it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from evodedup.blocking.plan import blocked
from evodedup.errors import InputError
from evodedup.evidence.context import Context, Statistics
from evodedup.evidence.registry import MEASURES, batches_for, compare
from evodedup.formula.nodes import Leaf, leaves
from evodedup.formula.printing import to_line
from evodedup.io.source import Source, sources_of
from evodedup.matching.assumptions import assumed_values, ceilings, unread_values
from evodedup.matching.constraints import UNCONSTRAINED, Constraints, read_constraints, with_answers
from evodedup.matching.graph import FLOOR, Graph, graph_of, without_parted
from evodedup.matching.matcher import Matcher, calibrated
from evodedup.matching.model_file import ModelFile
from evodedup.matching.rules import Rules, rules_of
from evodedup.matching.threshold import expected_threshold
from evodedup.records.column import MISSING
from evodedup.records.gaps import check_gaps, notice_stray_dates
from evodedup.records.ids import Ids, read_ids, require, without_blank_rows
from evodedup.records.labels import from_file
from evodedup.records.pairs import Pairs, is_among, joined, pack, unpack
from evodedup.records.roles import assign_roles
from evodedup.records.table import Records, build_records
from evodedup.rerun.lasting_ids import changes, cluster_ids
from evodedup.rerun.previous import Previous, read_previous, record_keys

log = logging.getLogger("evodedup")

DECIMALS = 4  # decimal places of a confidence or probability in the output


@dataclass(frozen=True)
class Request:
    """The options of a run that are not stored in the model."""

    constraints: Source | None = None
    previous: Source | None = None
    threshold: float | None = None
    precision: float | None = None
    answers: Source | None = None
    """Labelled pairs that the model was trained on. The run also obeys them as constraints."""

    def __post_init__(self) -> None:
        check_threshold(self.threshold, self.precision)


def check_threshold(threshold: float | None, precision: float | None) -> None:
    if threshold is not None and precision is not None:
        raise InputError("A precision sets the threshold, so give only one of the two.")
    if threshold is not None and not FLOOR < threshold < 1:
        raise InputError(f"The threshold {threshold:g} cannot be used. Give one above {FLOOR} and below 1.")
    if precision is not None and not 0 < precision <= 1:
        raise InputError(f"The precision {precision:g} cannot be used. Give one above 0 and up to 1, such as 0.99.")


@dataclass(frozen=True)
class Scores:
    """The candidate pairs and their probabilities. Runs that differ only in threshold or constraints share them."""

    stored: ModelFile
    records: Records
    trained_on: Statistics | None = None
    """Statistics from training. If they are of the same records, their cached neighbours and comparisons are reused."""

    @cached_property
    def context(self) -> Context:
        statistics = self.trained_on
        if not statistics or not np.array_equal(statistics.records.fingerprint, self.records.fingerprint):
            statistics = Statistics(self.records)
        return blocked(self.stored.blocking, statistics, self.stored.within, announce=True)

    @cached_property
    def matcher(self) -> Matcher:
        if self.stored.is_edited:
            log.info("The formula was edited, so its probabilities are calibrated only for the size of the data.")
        return calibrated(self.stored.tree, self.stored.calibration, self.context)

    @cached_property
    def probability(self) -> np.ndarray:
        return without_parted(self.rules, self.context.candidates, self.matcher.floored())

    @cached_property
    def rules(self) -> Rules:
        return rules_of(self.stored.columns, self.records)


@dataclass(frozen=True)
class Run:
    """A model applied to data. Per-record arrays are in the order of `records`: the cleaned rows, sorted by content."""

    stored: ModelFile
    sources: Sequence[Source]
    roles: Sequence[int]
    """For each of `sources`, the index of the model's source that it corresponds to."""
    ids: Ids
    records: Records
    scores: Scores
    request: Request = Request()
    constraints: Constraints = UNCONSTRAINED

    @cached_property
    def keys(self) -> np.ndarray:
        return record_keys(self.ids, self.records)

    @cached_property
    def previous(self) -> Previous | None:
        if (file := self.request.previous) is None:
            return None
        return read_previous(file, self.ids, self.stored.needed_columns(), self.records, self.keys)

    @property
    def context(self) -> Context:
        return self.scores.context

    @property
    def matcher(self) -> Matcher:
        return self.scores.matcher

    @property
    def probability(self) -> np.ndarray:
        """The probability of each candidate pair."""
        return self.scores.probability

    @cached_property
    def threshold(self) -> float:
        if self.request.precision is None:
            return self.stored.threshold
        return expected_threshold(self.probability, self.stored.threshold, self.request.precision)

    @cached_property
    def graph(self) -> Graph:
        return graph_of(self.records, self.context.candidates, self.probability, self.constraints, self.scores.rules)

    @cached_property
    def clusters(self) -> np.ndarray:
        """For each record, its cluster, given as the index of one record that represents the cluster."""
        return self.graph.clusters(self.threshold, self.stored.unique)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The size of each cluster, indexed by the values of `clusters`. Unused numbers have size 0."""
        return np.bincount(self.clusters, minlength=len(self.clusters))

    @cached_property
    def cluster_ids(self) -> np.ndarray:
        """For each record, the `cluster_id` that the user sees."""
        return cluster_ids(self.clusters, self.records, self.previous)

    @cached_property
    def changes(self) -> pa.Table | None:
        """The clusters that differ from those of the previous result, if there is one."""
        return changes(self.cluster_ids, self.previous) if self.previous else None

    @cached_property
    def confidence(self) -> np.ndarray:
        """For each record, how likely it is to be in the right cluster."""
        by_column = zip(*(unread_values(self.stored, source) for source in self.sources), strict=True)
        unread = [np.concatenate(parts)[self.records.rows] for parts in by_column]
        values = assumed_values(self.stored, self.records, unread)
        highest = ceilings(self.stored, values, self.clusters, self.graph.bound)
        return np.minimum(self.graph.confidence(self.clusters), highest).round(DECIMALS)

    @cached_property
    def lowest_confidence(self) -> np.ndarray:
        """The lowest confidence in each cluster, indexed like `sizes`."""
        lowest = np.ones(len(self.clusters))
        np.minimum.at(lowest, self.clusters, self.confidence)
        return lowest

    def borderline_pairs(self, joined: bool) -> tuple[Pairs, np.ndarray]:
        """Returns the most doubtful pairs and their probabilities, most doubtful first.

        If `joined`, returns the weakest match in each cluster. Otherwise, the likeliest pair between each two clusters.
        """
        likely = np.flatnonzero(self.graph.probability > FLOOR)
        probability, ends = self.graph.probability[likely], self.graph.pairs[likely].renamed(self.clusters)
        is_inside = ends.left == ends.right
        wanted = np.flatnonzero(is_inside & (probability >= self.threshold) if joined else ~is_inside)
        wanted = wanted[np.argsort(probability[wanted] * (1 if joined else -1), kind="stable")]
        wanted = wanted[np.sort(np.unique(ends[wanted].packed(), return_index=True)[1])]
        return self.graph.pairs[likely[wanted]], probability[wanted]

    def is_forbidden(self, pairs: Pairs) -> np.ndarray:
        """For each pair, whether a constraint keeps the clusters of its two records apart."""
        return is_among(pairs.renamed(self.clusters).packed(), self.constraints.never.renamed(self.clusters).packed())

    def at_threshold(self, threshold: float) -> "Run":
        """A run with another threshold, which shares this one's scores."""
        stored = self.stored.model_copy(update={"threshold": threshold})
        return replace(self, stored=stored, request=replace(self.request, precision=None))

    def with_constraints(self, file: Source | None) -> "Run":
        """A run that obeys these constraints and the request's answers, and shares this one's scores."""
        constraints = UNCONSTRAINED if file is None else read_constraints(file, self.ids, self.records)
        if self.request.answers is not None:
            constraints = with_answers(constraints, from_file(self.request.answers, self.ids, self.records))
        return replace(self, request=replace(self.request, constraints=file), constraints=constraints)

    def cluster_columns(self) -> dict[str, np.ndarray | pa.Array]:
        """The columns that the output adds to the input rows."""
        of_row = self.records.of_row
        columns = {"cluster_id": self.cluster_ids[of_row], "confidence": self.confidence[of_row]}
        return columns | ({"source": self._source_names(np.arange(len(of_row)))} if len(self.sources) > 1 else {})

    def likely_pairs(self) -> pa.Table:
        """The candidate pairs with a probability above FLOOR, likeliest first."""
        kept = np.flatnonzero(self.probability > FLOOR)
        further, like = further_copies(pairs := self.context.candidates[kept], self.records.first_like)
        kept, pairs = np.r_[kept, kept[like]], joined([pairs, further])
        order = np.argsort(-self.probability[kept], kind="stable")
        kept, pairs = kept[order], pairs[order]
        rows = unpack(pack(self.records.rows[pairs.left], self.records.rows[pairs.right]))
        ids = [self.ids.together().take(end) for end in (rows.left, rows.right)]
        sources = [self._source_names(end) for end in (rows.left, rows.right) if len(self.sources) > 1]
        return pair_table(ids, self.probability[kept], self.threshold, sources)

    def scored(self, asked: Source) -> pa.Table:
        """The probabilities of the pairs that the user lists in `asked`, in that order."""
        asked = without_blank_rows(asked)
        pairs = unpack(pack(*(self.records.of_row[rows] for rows in self.ids.find_pairs(asked))))
        ids = {name: asked.table[require(asked, name)] for name in ("left_id", "right_id")}
        sources = {name: asked.table[h] for name in ("left_source", "right_source") if (h := asked.find(name))}
        probability = self.scores.rules.overrule(pairs, self.matcher.probabilities(pairs))
        return pa.table(ids | _decisions(probability, self.threshold) | sources)

    def _source_names(self, rows: np.ndarray) -> pa.Array:
        return pa.array([source.name for source in self.sources]).take(sources_of(self.sources, rows))


def further_copies(pairs: Pairs, first: np.ndarray) -> tuple[Pairs, np.ndarray]:
    """Builds the pairs (first copy, third or later copy) of identical records. Only (first, second) was scored.

    Returns the new pairs and, for each, the index in `pairs` of that scored pair, whose probability it shares.
    """
    with_copy, is_own = np.full(len(first), -1), first[pairs.right] == pairs.left
    with_copy[pairs.left[is_own]] = np.flatnonzero(is_own)
    further = np.flatnonzero((np.arange(len(first)) > first + 1) & (with_copy[first] >= 0))
    return Pairs(first[further], further), with_copy[first[further]]


def pair_table(
    ids: Sequence[pa.Array], probability: np.ndarray, threshold: float, sources: Sequence[pa.Array]
) -> pa.Table:
    """Builds the output table of pairs. `ids` and `sources` are each (left, right); `sources` is [] for one table."""
    columns = {"left_id": ids[0], "right_id": ids[1]} | _decisions(probability, threshold)
    return pa.table(columns | dict(zip(("left_source", "right_source"), sources, strict=False)))


def _decisions(probability: np.ndarray, threshold: float) -> dict[str, np.ndarray]:
    return {"probability": probability, "match": (probability >= threshold).astype(np.int64)}


def start(
    stored: ModelFile,
    sources: Sequence[Source],
    id_column: str | None = None,
    request: Request | None = None,
    trained_on: Statistics | None = None,
) -> Run:
    """Checks and cleans the sources, and returns a run on them. Nothing is scored yet."""
    request = request or Request()
    stored = stored.model_copy(
        update={"id": id_column or stored.id, "threshold": float(request.threshold or stored.threshold)}
    )
    ids = read_ids(sources, stored.id)
    fields = stored.needed_columns()
    roles = assign_roles(sources, stored.sources, fields)
    records = build_records(sources, fields, roles)
    check_columns(stored, sources, roles, records)
    notice_stray_dates(sources, fields)
    run = Run(stored, sources, roles, ids, records, Scores(stored, records, trained_on), request)
    return run.with_constraints(request.constraints)


def check_columns(stored: ModelFile, sources: Sequence[Source], order: Sequence[int], records: Records) -> None:
    """Warns of columns with too few values that the formula can read, and refuses a source that has none at all."""
    scored = {name for leaf in leaves(stored.tree) for name in leaf.columns or records.columns}
    check_gaps(sources, [stored.sources[number] for number in order], stored.columns, records, scored)
    if stored.is_edited or stored.calibration.sample is None:  # only a hand-edited formula can misuse a measure
        for leaf in dict.fromkeys(replace(leaf, view="") for leaf in leaves(stored.tree)):
            _check_measure(leaf, records)


def _check_measure(leaf: Leaf, records: Records) -> None:
    """Warns if the leaf's measure can read none of its column's values.

    The column's kind is not enough to tell: years and emails are both of kind `code`, but `close` reads only years.
    So the measure is tried on each record paired with itself.
    """
    measure = MEASURES[leaf.measure]
    kind = records.column(leaf.columns).kind
    if not measure.kinds or kind in measure.kinds and not measure.suits:
        return
    columns = [records.columns[name] for name in leaf.columns] or [records.whole]
    held = np.flatnonzero(np.all([column.codes != MISSING for column in columns], axis=0))
    statistics = Statistics(records)
    with_itself = Pairs(held, held)
    measured = (compare(leaf, statistics, with_itself[part]) for part in batches_for([leaf], statistics, len(held)))
    if len(held) and all(np.isnan(values).all() for values in measured):
        log.warning(
            "%s always counts 0: `%s` can read no value of %s, whose kind is %s. Edit it out of the formula, or use "
            "another measure.",
            *(to_line(leaf), leaf.measure, " and ".join(leaf.columns) or "the whole record", kind),
        )
