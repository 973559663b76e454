"""`unify`: replaces the variant spellings of each value in a column with one standard spelling."""

import logging
from typing import Any, Unpack

import numpy as np
import pyarrow as pa

from evodedup.api import options as o
from evodedup.api.arguments import ColumnName, checked
from evodedup.api.learning import run
from evodedup.config import load_config
from evodedup.io import atomic
from evodedup.io.annotate import annotated, annotated_frame
from evodedup.io.atomic import StrPath
from evodedup.io.source import Source, dialect_of
from evodedup.io.write import write_table
from evodedup.records.frames import DataFrame
from evodedup.records.ids import require
from evodedup.records.inputs import Table, as_source
from evodedup.records.synonyms import read_synonyms
from evodedup.results.rules import conflicts
from evodedup.results.spellings import ID, TARGET, spellings_of

log = logging.getLogger("evodedup")


class UnifyOptions(o.RuleOptions, o.AskingOptions, o.MethodOptions, total=False):
    threshold: o.Threshold
    seed: o.Seed


@checked
def unify(
    data: Table,
    column: ColumnName,
    *,
    output: o.Output = None,
    mapping: StrPath | None = None,
    **options: Unpack[UnifyOptions],
) -> DataFrame:
    """Groups the spellings in a column, and returns every row with its group's best spelling in `COLUMN_unified`.

    Args:
        data: A table or path.
        column: The column to unify. Others count only in `must_agree` and `same_if`. Labels pair its spellings.
        mapping: Where to write each spelling (`from`) with its unified form (`to`) and its `count`. Edit the file and
            pass it as `synonyms`, and each listed spelling gets exactly its `to`.
    """
    source, synonyms = as_source(data, "data"), options.get("synonyms")
    atomic.check_outputs([output, mapping], o.inputs_of(options, source))
    header = require(source, column, "Check --column.")
    rules = load_config(None, must_agree=options.get("must_agree"), same_if=options.get("same_if"))
    agreeing = [require(source, name, "Check --must-agree.") for name in rules.must_agree]
    joining = [require(source, name, "Check --same-if.") for name in rules.same_if]
    stated = {} if synonyms is None else read_synonyms(synonyms, key=str)
    spellings = spellings_of(source, list(dict.fromkeys([header, *agreeing, *joining])), stated)
    records = spellings.records
    clusters = np.arange(len(records))
    if len(records) > 1 and not spellings.is_stated.all():
        # Each distinct spelling is one record. Spellings with different targets in `synonyms` must stay apart.
        arguments: dict[str, Any] = o.given(options, UnifyOptions) | {
            "ignore": [other for other in records.column_names if other not in (header, ID)],
            "must_agree": [*agreeing, TARGET] if stated else agreeing,
            "same_if": [header, *joining],
            "synonyms": {value.casefold(): target for value, target in stated.items()},
        }
        result = run(Source(source.name, records), id=ID, **arguments)
        clusters = spellings.clusters(result._run)
        for sentence in conflicts(result._run):
            log.info("%s", sentence)
    unified = spellings.unified(clusters)
    added, names = {f"{header}_unified": unified.take(spellings.of_row)}, spellings.mapping(unified)
    tables: dict[StrPath, pa.Table] = {mapping: names} if mapping else {}
    tables |= {output: annotated([source], added)} if output else {}
    with atomic.outputs(*tables) as temporaries:
        for table, temporary in zip(tables.values(), temporaries, strict=True):
            write_table(table, temporary, dialect_of([source]))
    log.info("Unified %s spellings into %s.", f"{len(names):,}", f"{len(names['to'].unique()):,}")
    return annotated_frame([source], added)
