"""Merging the rows of each cluster into one record. Every value is copied unchanged from one of the rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, hash_strings
from evodedup.arrays.parallel import spread
from evodedup.cleaning.field import Field
from evodedup.cleaning.garbled import is_garbled
from evodedup.io.annotate import annotated
from evodedup.io.source import Source, find_header
from evodedup.records.fillers import Fillers
from evodedup.records.ids import Ids, require
from evodedup.results.display import full_ids
from evodedup.results.golden.chosen import read_chosen
from evodedup.results.golden.groups import column_groups
from evodedup.results.golden.ranking import best_in_cluster, has_mixed_case, votes
from evodedup.results.golden.rules import CHOSEN, COMMONEST, LONGEST, row_preferences
from evodedup.results.real_values import NO_VALUE, describe_columns, modelled_fields, value_hashes
from evodedup.results.run import Run

OTHER_COLUMNS = "*"


@dataclass(frozen=True)
class Choice:
    """A group of columns whose merged values all come from one row, and the merge rule that picks that row."""

    headers: list[str]
    rule: str
    judged: list[str]
    """The subset of `headers` on which the rule ranks the rows. The other columns are copied from the winning row."""


def golden_records(run: Run, rules: Mapping[str, str]) -> pa.Table:
    """Returns one merged record for each cluster. `rules` maps a column, or `*` for all others, to its merge rule."""
    of_row = run.cluster_ids[run.records.of_row]
    return merge(run.ids, of_row, run.stored.columns, rules, run.records.fillers)


def merge(
    ids: Ids,
    of_row: np.ndarray,
    modelled: Sequence[Field],
    rules: Mapping[str, str],
    fillers: Fillers,
    fields: Mapping[str, Field] | None = None,
) -> pa.Table:
    """Returns one merged record per cluster, by cluster id. `of_row` has the cluster id of each row of `ids.sources`.

    To merge a table in partitions, compute `fields` once (`describe_columns` on the `stacked` rows) for all the calls.
    """
    rows, renamed = stacked(ids.sources, modelled)
    fields = fields or describe_columns(rows, modelled)
    headers = [header for header in rows.columns if header != rows.find(ids.column)]
    groups = column_groups({header: fields[header] for header in headers})

    by_header = {}
    for name, rule in rules.items():
        if name != OTHER_COLUMNS:
            paired = find_header(str(name), list(renamed))
            by_header[require(rows, renamed[paired] if paired else str(name), "Check the rule.")] = str(rule)
    default = str(rules.get(OTHER_COLUMNS, COMMONEST))
    choices = [choice for group in groups for choice in _choices(group, by_header, default)]
    preferences = {rule: row_preferences(rule, rows, ids.sources, fields) for rule in {default, *by_header.values()}}
    by_hand = {rule: read_chosen(rule.removeprefix(CHOSEN), ids) for rule in preferences if rule.startswith(CHOSEN)}

    cluster_ids, first, cluster, sizes = np.unique(of_row, return_index=True, return_inverse=True, return_counts=True)
    contested = np.flatnonzero(sizes[cluster] > 1)  # only rows in clusters of two or more need merging

    def merged(choice: Choice) -> dict[str, pa.ChunkedArray]:
        cells = {header: rows.text(header).take(contested) for header in choice.headers}
        values = {header: value_hashes(cells[header], fields[header], fillers) for header in cells}
        best = _best_rows(choice, cells, values, cluster[contested], preferences[choice.rule][contested])
        columns = {}
        for header, places in best.items():
            chosen = first.copy()
            chosen[cluster[contested]] = contested[places]
            named = [row for column, row in by_hand.get(choice.rule, ()) if column == header]
            chosen[cluster[named]] = named
            columns[header] = rows.table[header].take(chosen)
        return columns

    columns = {header: column for part in spread(merged, choices, "Merging") for header, column in part.items()}
    records = Source("the data", pa.table({header: columns[header] for header in headers}))
    members = pa.ListArray.from_arrays(np.r_[0, sizes.cumsum()], full_ids(ids).take(np.argsort(cluster, kind="stable")))
    table = annotated([records], {"cluster_id": cluster_ids, "records": sizes, "ids": pc.binary_join(members, "; ")})
    cluster_id, *counts = table.column_names[len(headers) :]  # `annotated` renames them if the data has these names
    return table.select([cluster_id, *headers, *counts])


def stacked(sources: Sequence[Source], modelled: Sequence[Field]) -> tuple[Source, dict[str, str]]:
    """Concatenates the sources, renaming paired columns to the first source's header. Also returns {old: new} names."""
    first_header: dict[str, str] = {}
    renamed: dict[str, str] = {}
    parts = []
    for source in sources:
        names = {h: first_header.setdefault(field.name, h) for h, field in modelled_fields(source, modelled).items()}
        names = {old: new for old, new in names.items() if source.find(new) is None}
        parts.append(source.renamed(names))
        renamed |= names
    return Source("the data", annotated(parts, {})), renamed


def _choices(group: list[str], rules: Mapping[str, str], default: str) -> list[Choice]:
    """Splits a group of columns by merge rule. Columns without a rule go with the first column that has one."""
    ruled: dict[str, list[str]] = {}
    for header in group:
        if header in rules:
            ruled.setdefault(rules[header], []).append(header)
    if not ruled:
        return [Choice(group, default, group)]
    (first_rule, first), *others = ruled.items()
    followers = [header for header in group if header not in rules]
    return [Choice(first + followers, first_rule, first), *(Choice(own, rule, own) for rule, own in others)]


def _best_rows(
    choice: Choice,
    cells: Mapping[str, pa.Array],
    values: Mapping[str, np.ndarray],
    cluster: np.ndarray,
    preference: np.ndarray,
) -> dict[str, np.ndarray]:
    """Returns, by header, the row whose value wins in each row's cluster. `values` are the cells' `value_hashes`."""
    typed = {header: hash_strings(column) for header, column in cells.items()}
    length = {header: pc.utf8_length(pc.utf8_trim_whitespace(column)).to_numpy() for header, column in cells.items()}
    is_real = {header: hashes != NO_VALUE for header, hashes in values.items()}
    if choice.rule == LONGEST:
        preference = np.sum([length[header] * is_real[header] for header in choice.judged], axis=0)
    merits = [
        np.any([is_real[header] for header in choice.judged], axis=0),
        np.any(list(is_real.values()), axis=0),
        np.any(list(length.values()), axis=0),
        preference,
        np.sum([votes(values[header], cluster) * is_real[header] for header in cells], axis=0),
        -np.sum([is_garbled(column) for column in cells.values()], axis=0),
        np.sum([votes(typed[header], cluster) * (length[header] > 0) for header in cells], axis=0),
        np.sum([has_mixed_case(column) for column in cells.values()], axis=0),
        np.sum(list(length.values()), axis=0),
        reduce(combine, typed.values()),  # a hash of the content breaks ties, so that row order does not matter
    ]
    best = best_in_cluster(merits, cluster)
    if len(cells) == 1:
        return dict.fromkeys(cells, best)
    # Gaps in the best row are filled only from a row that agrees with all its values, so two addresses never mix.
    agrees = np.all([(values[h] == values[h][best]) | ~is_real[h][best] for h in cells], axis=0)
    fullest = best_in_cluster([agrees, np.sum(list(is_real.values()), axis=0), *merits], cluster)
    return {header: np.where(is_real[header][fullest] & ~is_real[header][best], fullest, best) for header in cells}
