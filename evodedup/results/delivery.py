"""The files that a run writes. Either all of them are written or none."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io import atomic
from evodedup.io.annotate import annotated, annotated_frame
from evodedup.io.atomic import StrPath
from evodedup.io.frames import is_frame_of
from evodedup.io.source import Source, dialect_of
from evodedup.io.split import check_formats, write_split
from evodedup.io.write import check_suffix, write_table
from evodedup.matching import model_file
from evodedup.records.frames import DataFrame
from evodedup.rerun import lasting_ids, state
from evodedup.rerun.previous import HIGHEST_ID_ATTRIBUTE, has_real_ids, membership, roles_by_name
from evodedup.results.filtering import counts_by_source, kept_rows_with_warning
from evodedup.results.golden.merge import golden_records
from evodedup.results.golden.rules import chosen_files
from evodedup.results.report.run import write_report
from evodedup.results.run import Run

log = logging.getLogger("evodedup")


@dataclass(frozen=True)
class Outputs:
    """The files to write for a run. A suffix names the format, and `-` is standard output.

    Args:
        clusters: Every input row with its `cluster_id` and `confidence`. If the rows have ids, a `.state` file
            for the next rerun is written beside it.
        pairs: The pairs that were not ruled out, likeliest first.
        golden: One merged record for each cluster.
        rules: How the values of `golden` are chosen, as in `Result.golden`.
        changes: The clusters that differ from the run's `previous` ones.
        report: One HTML page about the run.
        clean: The fullest record of each cluster, in the input's format.
        removed: The records that `clean` leaves out, in the input's format.
        model: The model, as JSON.
    """

    clusters: StrPath | None = None
    pairs: StrPath | None = None
    golden: StrPath | None = None
    rules: Mapping[str, str] | None = None
    changes: StrPath | None = None
    report: StrPath | None = None
    clean: StrPath | None = None
    removed: StrPath | None = None
    model: StrPath | None = None

    @property
    def paths(self) -> list[StrPath]:
        """The files that were asked for."""
        return [path for name, path in vars(self).items() if path and name != "rules"]

    @property
    def state(self) -> str | None:
        """The path of the state file. Clusters that go to a stream have none."""
        return None if self.clusters is None or atomic.is_stream(self.clusters) else state.beside(self.clusters)

    def check(self, sources: Sequence[Source], inputs: Sequence[str], previous: Source | None) -> None:
        """Refuses files that could not be written, or that would replace an input.

        Args:
            sources: The data of the run.
            inputs: The paths of the files that the run reads.
            previous: The earlier clusters, if the run has any.
        """
        if self.changes and previous is None:
            raise InputError("Changes are counted from an earlier result. Name it with --previous.")
        check_rules(self.rules, self.golden)
        for path in filter(None, (self.clusters, self.pairs, self.golden, self.changes)):
            check_suffix(path)
        earlier = input_paths(previous)
        atomic.check_outputs(
            [*self.paths, self.state], [*inputs, *chosen_files(self.rules), *earlier, *map(state.beside, earlier)]
        )
        if self.clean or self.removed:
            check_formats(sources, [path for path in (self.clean, self.removed) if path])


def check_rules(rules: Mapping[str, str] | None, golden: StrPath | None) -> None:
    if rules and not golden:
        raise InputError("Rules are for merged records. Write --golden FILE --rule COLUMN=RULE.")


def input_paths(*inputs: object) -> list[str]:
    """Returns the paths of the inputs that are files, given as a path or a `Source`. Other inputs are skipped."""
    named = (item.name if isinstance(item, Source) and item.frame is None else item for item in inputs)
    return [os.fspath(item) for item in named if isinstance(item, str | os.PathLike)]


def deliver(run: Run, model: model_file.ModelFile, outputs: Outputs) -> None:
    """Writes the outputs, which must have passed `check`. `model` is saved: `run.stored` has this run's overrides."""
    makers: list[tuple[StrPath | None, Callable[[], pa.Table]]] = [
        (outputs.clusters, lambda: annotated(run.sources, run.cluster_columns())),
        (outputs.pairs, run.likely_pairs),
        (outputs.golden, lambda: golden_records(run, outputs.rules or {})),
        (outputs.changes, lambda: run.changes),
    ]
    # Build all tables before writing any, since a failure cannot undo what went to standard output.
    tables = {path: make() for path, make in makers if path}
    # A rerun finds rows by their ids, so write no `.state` file for data without ids.
    state_file = outputs.state if has_real_ids(run.ids) else None
    paths = [*outputs.paths, state_file] if state_file else outputs.paths
    with atomic.outputs(*paths) as temporaries:
        temporary: dict[StrPath | None, Path] = dict(zip(paths, temporaries, strict=True))
        if state_file:
            clusters, roles = membership(run.keys, run.cluster_ids), roles_by_name(run.ids, run.records)
            state.save(state.State(clusters=clusters, highest_id=_highest_id(run), roles=roles), temporary[state_file])
        if outputs.report:
            write_report(run, temporary[outputs.report])
        if outputs.clean or outputs.removed:
            kept = kept_rows_with_warning(run)
            write_split(run.sources, kept, temporary.get(outputs.clean), temporary.get(outputs.removed))
        if outputs.model:
            model_file.save(model, temporary[outputs.model])
        for path, table in tables.items():
            write_table(table, temporary[path], dialect_of(run.sources))
    if outputs.clean or outputs.removed:
        log.info("Kept %s records and removed %s.", f"{kept.sum():,}", f"{(~kept).sum():,}")
        if len(run.sources) > 1:
            for counts in counts_by_source(run.sources, kept).to_pylist():
                log.info("%s", "  {source}: {records:,} records, {removed:,} removed, {kept:,} kept".format(**counts))
    if run.changes is not None:
        changes = ", ".join(f"{count:,} {change}" for change, count in lasting_ids.counted(run.changes).items())
        log.info("Clusters since the last run: %s.", changes)


def clusters_frame(run: Run) -> DataFrame:
    """Returns the input rows with their clusters. After a rerun, pandas' `attrs` hold the highest cluster id used."""
    frame = annotated_frame(run.sources, run.cluster_columns())
    if run.changes is not None and is_frame_of("pandas", frame):
        changes = lasting_ids.counted(run.changes)
        frame.attrs = frame.attrs | {HIGHEST_ID_ATTRIBUTE: _highest_id(run), "changes": changes}
    return frame


def _highest_id(run: Run) -> int:
    return max(int(run.cluster_ids.max(initial=0)), run.previous.highest_id if run.previous else 0)
