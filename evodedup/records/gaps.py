"""Warnings for a column that holds far fewer values than at training, or dates that cannot be interpreted."""

import logging
from collections.abc import Collection, Sequence
from itertools import product

import numpy as np
import pyarrow.compute as pc

from evodedup.cleaning.dates import DAY_FIRST, stray_dates
from evodedup.cleaning.field import Field
from evodedup.errors import InputError
from evodedup.io.source import Source, first_rows
from evodedup.records.roles import Role, is_usable, summaries
from evodedup.records.table import Records

log = logging.getLogger("evodedup")

# A column is "lost" if it has under MOSTLY_LOST times the values expected from training. To avoid false alarms, it is
# checked only if at least FEWEST_EXPECTED values are expected, in at least the share SPARSE of the rows.
MOSTLY_LOST = 0.5
FEWEST_EXPECTED = 10
SPARSE = 0.05


def check_gaps(
    sources: Sequence[Source], roles: Sequence[Role], fields: Sequence[Field], records: Records, scored: Collection[str]
) -> None:
    """Warns of columns with far fewer values than at training. Raises if a source is blank in all the `scored` ones.

    `roles` has the role of each source, and `scored` names the formula's columns.
    """
    starts = first_rows(sources)
    usable = {name: is_usable(column) for name, column in records.columns.items()}
    for source, role, start, stop in zip(sources, roles, starts, starts[1:], strict=False):
        if source.references:  # bibliographic databases differ in the fields they export, so gaps are normal
            continue
        own = (start <= records.rows) & (records.rows < stop)
        held = {name: np.count_nonzero(own & mask) for name, mask in usable.items()}
        expected = {
            name: summary.usable * len(source)
            for name, summary in role.columns.items()
            if name in held and records.columns[name].fillers is None
        }
        fewest = max(FEWEST_EXPECTED, SPARSE * len(source))
        lost = [name for name, n in expected.items() if n >= fewest and held[name] < MOSTLY_LOST * n]
        is_blind = set(lost) & set(scored) and not any(held[name] for name in scored)
        # Accept a source that is entirely blank, since matching nothing is the right result for it.
        if is_blind and any(summary.usable for summary in summaries(source, fields).values()):
            raise InputError(
                f"{source.name} has no usable value in {', '.join(sorted(scored))}, and the formula reads nothing "
                "else. Check the export, or train on data like this."
            )
        for name in lost:
            log.warning(
                "%s: %s has a usable value in %.0f%% of the rows, against %.0f%% at training, so expect more wrong "
                "and missed matches. Check the export, or train with the column under `ignore`.",
                *(source.name, name, 100 * held[name] / len(source), 100 * role.columns[name].usable),
            )


def notice_stray_dates(sources: Sequence[Source], fields: Sequence[Field]) -> None:
    """Warns of dates with an ambiguous day/month order. This is not done in cleaning, which may run several times."""
    for source, field in product(sources, fields):
        header = field.header_in(source) if field.kind == "date" and not DAY_FIRST[field.date_order] else None
        if header is not None and len(strays := stray_dates(source.cells(header).unique())):
            log.warning(
                "%s, column %s: %r may have the day or the month first, so it is compared as bare digits (%d such in "
                "all). Write it as YYYY-MM-DD, or give the column a date_order.",
                *(source.name, header, pc.min(strays).as_py().strip(), len(strays)),
            )
