"""Reads the inputs of training: the columns to compare, the records and the labels."""

import logging
from collections.abc import Sequence

from evodedup.cleaning.field import Field
from evodedup.columns.fields import choose_fields, giveaways, learned_sources
from evodedup.config import Config
from evodedup.errors import InputError
from evodedup.io.source import Source
from evodedup.records.gaps import notice_stray_dates
from evodedup.records.ids import read_ids
from evodedup.records.inputs import as_labels
from evodedup.records.labels import Labels, no_labels
from evodedup.records.table import Records, build_records, with_cells

log = logging.getLogger("evodedup")


def read_records(
    sources: Sequence[Source], entity: str | None, label_file: Source | None, config: Config
) -> tuple[list[Field], Records, Labels]:
    """Returns the columns to compare, the cleaned records and any labels. Drops columns that leak the labels."""
    for source in sources:
        if not len(source):
            raise InputError(f"{source.name} has no rows to learn from.")
    ids, fields = read_ids(sources, config.id), choose_fields(sources, config, entity, label_file)
    learned, has_labels = learned_sources(sources, config), entity is not None or label_file is not None
    while True:
        records = with_cells(build_records(learned, fields, range(len(learned))), learned, fields)
        labels = as_labels(entity, label_file, ids, records) if has_labels else no_labels(records)
        reasons = {name: reason for name, reason in giveaways(records, labels).items() if name not in config.columns}
        if not reasons:
            break
        for name, reason in reasons.items():
            log.warning("Left out %s, which %s. To keep it, name it under [columns] in a configuration.", name, reason)
        fields = [field for field in fields if field.name not in reasons]
    log.info("Columns: %s.", ", ".join(f"{field.name} ({field.meaning or field.kind})" for field in fields))
    if has_labels:  # without labels, the run that follows training gives this warning
        notice_stray_dates(sources, fields)
    return fields, records, labels
