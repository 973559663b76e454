"""A model at work on some data. Each step is done when a result first needs it."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from evodedup.blocking.plan import candidates, searched
from evodedup.errors import InputError
from evodedup.evidence.context import Context, Statistics
from evodedup.formula.nodes import leaves
from evodedup.records.gaps import check_gaps
from evodedup.records.ids import Ids, read_ids, require, without_blank_rows
from evodedup.records.inputs import as_labels
from evodedup.records.pairs import Pairs, pack, unpack
from evodedup.records.roles import assign_roles
from evodedup.records.source import Source
from evodedup.records.table import Records, build_records
from evodedup.resolve.matcher import FLOOR, Matcher, calibrated, clusters_of, confidence, digest
from evodedup.resolve.quality import blocking_recall, quality
from evodedup.stored import Stored

log = logging.getLogger("evodedup")

DECIMALS = 4  # of a confidence


@dataclass(frozen=True)
class Run:
    stored: Stored
    sources: Sequence[Source]
    ids: Ids
    records: Records

    @property
    def within(self) -> list[bool]:
        return [role.within for role in self.stored.sources]

    @cached_property
    def context(self) -> Context:
        statistics = Statistics(self.records)
        return Context(statistics, candidates(self.stored.blocking, statistics, self.within))

    @cached_property
    def matcher(self) -> Matcher:
        stored, sample = self.stored, self.stored.calibration.sample
        if sample and sample.formula != digest(stored.tree):
            log.info("The formula was edited, so its odds are corrected only for the size of the data.")
        return calibrated(stored.tree, stored.calibration, self.context)

    @cached_property
    def probability(self) -> np.ndarray:
        """For each candidate."""
        return self.matcher.floored()

    @cached_property
    def clusters(self) -> np.ndarray:
        """For each record."""
        unique = [role.unique for role in self.stored.sources]
        return clusters_of(self.context, self.probability, self.stored.threshold, unique)

    def cluster_columns(self) -> dict[str, np.ndarray | pa.Array]:
        """What is added to the input rows. Clusters are numbered from 1 as they first appear."""
        of_row = self.records.of_row
        first_row = np.full(len(of_row), len(of_row))
        np.minimum.at(first_row, self.clusters, self.records.rows)
        first_row = first_row[self.clusters[of_row]]
        numbers = np.cumsum(first_row == np.arange(len(of_row)))
        sure = confidence(self.records, self.context.candidates, self.probability, self.clusters)
        columns = {"cluster_id": numbers[first_row], "confidence": sure[of_row].round(DECIMALS)}
        return columns | ({"source": self._source_names(np.arange(len(of_row)))} if len(self.sources) > 1 else {})

    def likely_pairs(self) -> pa.Table:
        """The candidates that are not ruled out, likeliest first."""
        kept = np.flatnonzero(self.probability > FLOOR)
        kept = kept[np.argsort(-self.probability[kept], kind="stable")]
        pairs = self.context.candidates[kept]
        rows = unpack(pack(self.records.rows[pairs.left], self.records.rows[pairs.right]))
        ids, ends = self.ids.together(), {"left": rows.left, "right": rows.right}
        columns = {f"{side}_id": ids.take(end) for side, end in ends.items()} | self._verdicts(self.probability[kept])
        if len(self.sources) > 1:
            columns |= {f"{side}_source": self._source_names(end) for side, end in ends.items()}
        return pa.table(columns)

    def scored(self, asked: Source) -> pa.Table:
        """The pairs that `asked` names, in its order and with its ids."""
        asked = without_blank_rows(asked)
        pairs: Pairs = unpack(pack(*(self.records.of_row[rows] for rows in self.ids.find_pairs(asked))))
        ids = {name: asked.table[require(asked, name)] for name in ("left_id", "right_id")}
        sources = {name: asked.table[h] for name in ("left_source", "right_source") if (h := asked.find(name))}
        return pa.table(ids | self._verdicts(self.matcher.probabilities(pairs)) | sources)

    def evaluation(self, entity: str | None, label_file: Source | None) -> dict[str, float]:
        labels = as_labels(entity, label_file, self.ids, self.records)
        if not labels.count():
            raise InputError("No record has a label, so there is nothing to evaluate. Fill in some entities or pairs.")
        matches = labels.matches()
        matches = matches[searched(matches, self.records.source, self.within)]
        figures = quality(self.clusters, labels, self.records.source, self.within).model_dump()
        return figures | {"blocking_recall": blocking_recall(self.context, matches), "labelled_records": labels.count()}

    def _verdicts(self, probability: np.ndarray) -> dict[str, np.ndarray]:
        return {"probability": probability, "match": (probability >= self.stored.threshold).astype(np.int64)}

    def _source_names(self, rows: np.ndarray) -> pa.Array:
        ends = np.cumsum([len(source) for source in self.sources])
        return pa.array([source.name for source in self.sources]).take(np.searchsorted(ends, rows, side="right"))


def start(stored: Stored, sources: Sequence[Source], id_column: str | None = None) -> Run:
    """Checks and cleans the sources."""
    ids, fields = read_ids(sources, id_column or stored.id), stored.needed_columns()
    order = assign_roles(sources, stored.sources, fields)
    records = build_records(sources, fields, order)
    check_columns(stored, sources, order, records)
    return Run(stored, sources, ids, records)


def check_columns(stored: Stored, sources: Sequence[Source], order: Sequence[int], records: Records) -> None:
    scored = {name for leaf in leaves(stored.tree) for name in leaf.columns or records.columns}
    check_gaps(sources, [stored.sources[number] for number in order], stored.columns, records, scored)
