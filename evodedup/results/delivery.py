"""The files that a run leaves. They are written together or not at all."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.annotate import annotated, annotated_frame
from evodedup.io.atomic import StrPath, check_outputs, is_stream, outputs
from evodedup.io.write import write_table
from evodedup.records.ids import DEFAULT_ID
from evodedup.rerun import lasting_ids as carry
from evodedup.rerun import state
from evodedup.rerun.previous import HIGHEST_ID_ATTRIBUTE, has_real_ids, membership, roles_by_name
from evodedup.rerun.update import seals
from evodedup.results.golden import golden
from evodedup.results.run import Run

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger("evodedup")


@dataclass(frozen=True)
class Files:
    clusters: StrPath | None = None
    pairs: StrPath | None = None
    golden: StrPath | None = None
    rules: Mapping[str, str] = field(default_factory=dict)
    changes: StrPath | None = None
    report: StrPath | None = None

    @property
    def state(self) -> str | None:
        return None if self.clusters is None or is_stream(self.clusters) else state.beside(self.clusters)

    def check(self, inputs: Sequence[object], previous: object = None) -> None:
        """Before any work is done."""
        if self.changes and previous is None:
            raise InputError("Changes are counted from an earlier result. Name it with --previous.")
        kept = [previous, state.beside(previous)] if isinstance(previous, str | os.PathLike) else []
        check_outputs([self.clusters, self.state, self.pairs, self.golden, self.changes, self.report], [*inputs, *kept])


def deliver(run: Run, files: Files) -> None:
    """Data without lasting ids cannot be rerun, so it gets no state."""
    makers: list[tuple[StrPath | None, Callable[[], pa.Table]]] = [
        (files.clusters, lambda: annotated(run.sources, run.cluster_columns())),
        (files.pairs, run.likely_pairs),
        (files.golden, lambda: merged(run, files.rules)),
        (files.changes, lambda: run.changes),
    ]
    tables = {path: make() for path, make in makers if path}
    state_file = files.state if has_real_ids(run.ids, run.stored.id) else None
    paths = [path for path in (*tables, files.report, state_file) if path]
    with outputs(*paths) as temporary:
        places = dict(zip(paths, temporary, strict=True))

        def write_state() -> None:
            if state_file:
                state.save(_state(run), places[state_file])

        # On another core, so that it adds nothing to the time of a run that is never repeated.
        with ThreadPoolExecutor(1) as pool:
            saving = pool.submit(write_state)
            if files.report:
                from evodedup.results.report.run import write_report

                write_report(run, places[files.report])
            for path, table in tables.items():
                write_table(table, places[path])
            saving.result()
    if run.changes is not None:
        counts = ", ".join(f"{count:,} {change}" for change, count in carry.counted(run.changes).items())
        log.info("Clusters since the last run: %s.", counts)


def merged(run: Run, rules: Mapping[str, str]) -> pa.Table:
    return golden(run.ids, run.cluster_ids[run.records.of_row], run.stored.columns, run.stored.id or DEFAULT_ID, rules)


def result_frame(run: Run) -> "pd.DataFrame":
    """A DataFrame has no file beside it, so its `attrs` remember which ids are used up."""
    frame = annotated_frame(run.sources, run.cluster_columns())
    if run.changes is not None:
        frame.attrs = frame.attrs | {HIGHEST_ID_ATTRIBUTE: _highest_id(run), "changes": carry.counted(run.changes)}
    return frame


def _highest_id(run: Run) -> int:
    return max(int(run.cluster_ids.max(initial=0)), run.previous.highest_id if run.previous else 0)


def _state(run: Run) -> state.State:
    header = state.Header(
        settings=run.settings,
        clusters=membership(run.keys, run.cluster_ids),
        highest_id=_highest_id(run),
        shift=run.matcher.shift,
        threshold=run.threshold,
        turnover=run.update.turnover if run.update else 0,
        roles=roles_by_name(run.ids, run.records),
    )
    return state.State(
        header, seals(run.records, run.keys, run.constraints, run.clusters, run.cluster_ids), run.confidence
    )
