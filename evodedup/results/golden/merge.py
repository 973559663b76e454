"""Merging the rows of each cluster. Every value is taken untouched from one of them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, hash_strings, number, starts_of_runs
from evodedup.arrays.parallel import spread
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import as_mask
from evodedup.cleaning.garbled import is_garbled
from evodedup.io.annotate import annotated
from evodedup.io.source import Source, find_header
from evodedup.records.ids import DEFAULT_ID, Ids, require
from evodedup.results.golden.chosen import read_chosen
from evodedup.results.golden.groups import column_groups
from evodedup.results.golden.rules import CHOSEN, COMMONEST, LONGEST, row_preferences
from evodedup.results.real_values import NO_VALUE, Fillers, describe_columns, fillers_of, modelled_fields, value_hashes
from evodedup.results.run import Run

OTHER_COLUMNS = "*"
ID_SEPARATOR = "; "


@dataclass(frozen=True)
class Choice:
    """Columns that come from one row, and the rule that chooses the row."""

    headers: list[str]
    rule: str
    judged: list[str]
    """The columns that the rule was given for. The others follow them."""


def golden_records(run: Run, rules: Mapping[str, str]) -> pa.Table:
    """One record for each cluster of `run`. `rules` are by column, with `*` for all others."""
    of_row = run.cluster_ids[run.records.of_row]
    return merge(run.ids, of_row, run.stored.columns, run.stored.id or DEFAULT_ID, rules, fillers_of(run.records))


def merge(
    ids: Ids,
    of_row: np.ndarray,
    modelled: Sequence[Field],
    id_column: str,
    rules: Mapping[str, str],
    fillers: Fillers,
    fields: Mapping[str, Field] | None = None,
) -> pa.Table:
    """The merged records in order of cluster id. `of_row` has the cluster id of each row of `ids.sources`.

    Where these are only some of the rows, `fields` from `describe_sources` makes all parts agree.
    """
    sources, renamed = _with_paired_headers(ids.sources, modelled)
    rows = Source("the data", annotated(sources, {}))
    fields = fields or describe_columns(rows, modelled)
    headers = [header for header in rows.columns if header != rows.find(id_column)]
    groups = column_groups({header: fields[header] for header in headers})

    by_header = {}
    for name, rule in rules.items():
        if name != OTHER_COLUMNS:
            paired = find_header(str(name), list(renamed))
            by_header[require(rows, renamed[paired] if paired else str(name), "Check the rule.")] = str(rule)
    default = str(rules.get(OTHER_COLUMNS, COMMONEST))
    choices = [choice for group in groups for choice in _choices(group, by_header, default)]
    preferences = {rule: row_preferences(rule, rows, sources, fields) for rule in {default, *by_header.values()}}
    by_hand = {rule: read_chosen(rule.removeprefix(CHOSEN), ids) for rule in preferences if rule.startswith(CHOSEN)}

    cluster_ids, first_rows, cluster, sizes = np.unique(
        of_row, return_index=True, return_inverse=True, return_counts=True
    )
    contested = np.flatnonzero(sizes[cluster] > 1)  # a row that is alone is its own golden record

    def merged(choice: Choice) -> dict[str, pa.ChunkedArray]:
        cells = {header: rows.text(header).take(contested) for header in choice.headers}
        values = {header: value_hashes(cells[header], fields[header], fillers) for header in cells}
        best = _best_rows(choice, cells, values, cluster[contested], preferences[choice.rule][contested])
        columns = {}
        for header, places in best.items():
            chosen = first_rows.copy()
            chosen[sizes > 1] = contested[places]
            named = [row for column, row in by_hand.get(choice.rule, ()) if column == header]
            chosen[cluster[named]] = named
            columns[header] = rows.table[header].take(chosen)
        return columns

    columns = {header: column for part in spread(merged, choices, "Merging") for header, column in part.items()}
    records = Source("the data", pa.table({header: columns[header] for header in headers}))
    added = {"cluster_id": cluster_ids, "records": sizes, "ids": _members(ids, cluster, sizes)}
    table = annotated([records], added)
    cluster_id, *counts = table.column_names[len(headers) :]  # which have a prefix if the data has such columns
    return table.select([cluster_id, *headers, *counts])


def describe_sources(sources: Sequence[Source], modelled: Sequence[Field]) -> dict[str, Field]:
    """A field for each column of the merged records."""
    return describe_columns(stacked(sources, modelled), modelled)


def stacked(sources: Sequence[Source], modelled: Sequence[Field]) -> Source:
    """The rows of all the sources, under the headers of the merged records."""
    return Source("the data", annotated(_with_paired_headers(sources, modelled)[0], {}))


def _with_paired_headers(sources: Sequence[Source], fields: Sequence[Field]) -> tuple[list[Source], dict[str, str]]:
    """The sources with each paired column headed as in the first that has it, and the new name of each such header."""
    first_header: dict[str, str] = {}
    result = []
    renamed: dict[str, str] = {}
    for source in sources:
        names = {}
        for header, field in modelled_fields(source, fields).items():
            name = first_header.setdefault(field.name, header)
            if source.find(name) is None:
                names[header] = name
        result.append(source.renamed(names))
        renamed |= names
    return result, renamed


def _choices(group: list[str], rules: Mapping[str, str], default: str) -> list[Choice]:
    """A rule for one column of a group holds for the whole group. Only differing rules part it."""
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
    """For each column, one row of each cluster. `cells` has the columns as typed, and `values` as `value_hashes`."""
    typed = {header: hash_strings(column) for header, column in cells.items()}
    length = {header: pc.utf8_length(pc.utf8_trim_whitespace(column)).to_numpy() for header, column in cells.items()}
    is_real = {header: hashes != NO_VALUE for header, hashes in values.items()}
    if choice.rule == LONGEST:
        preference = np.sum([length[header] * is_real[header] for header in choice.judged], axis=0)
    # The most important comes first, and higher is better.
    merits = [
        np.any([is_real[header] for header in choice.judged], axis=0),
        np.any(list(is_real.values()), axis=0),
        np.any(list(length.values()), axis=0),
        preference,
        np.sum([_votes(values[header], cluster) * is_real[header] for header in cells], axis=0),
        -np.sum([is_garbled(column) for column in cells.values()], axis=0),
        np.sum([_votes(typed[header], cluster) * (length[header] > 0) for header in cells], axis=0),
        np.sum([has_mixed_case(column) for column in cells.values()], axis=0),
        np.sum(list(length.values()), axis=0),
        reduce(combine, typed.values()),  # so that the order of the rows never decides
    ]
    best = _highest(merits, cluster)
    if len(cells) == 1:
        return dict.fromkeys(cells, best)
    # A gap is filled only from a row that has all the values of the best one, so the result is still one row's.
    own_best = best[np.searchsorted(cluster[best], cluster)]
    agrees = np.all([(values[h] == values[h][own_best]) | ~is_real[h][own_best] for h in cells], axis=0)
    fullest = _highest([agrees, np.sum(list(is_real.values()), axis=0), *merits], cluster)
    return {header: np.where(is_real[header][fullest] & ~is_real[header][best], fullest, best) for header in cells}


def _highest(merits: Sequence[np.ndarray], cluster: np.ndarray) -> np.ndarray:
    """For each cluster in ascending order, its row with the highest first merit, then the highest second, and so on."""
    order = np.lexsort((*reversed(merits), cluster))[::-1]
    return order[starts_of_runs(cluster[order])][::-1]


def _votes(hashes: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """For each row, how many rows of its cluster have its hash."""
    codes = number(combine(hashes, cluster.astype(np.uint64)))[0]
    return np.bincount(codes)[codes]


def has_mixed_case(cells: pa.Array) -> np.ndarray:
    return as_mask(pc.and_(pc.not_equal(pc.utf8_upper(cells), cells), pc.not_equal(pc.utf8_lower(cells), cells)))


def _members(ids: Ids, cluster: np.ndarray, sizes: np.ndarray) -> pa.Array:
    """For each cluster, the ids of its rows as one text."""
    in_order = _full_ids(ids).take(np.argsort(cluster, kind="stable"))
    return pc.binary_join(pa.ListArray.from_arrays(np.append(0, sizes.cumsum()), in_order), ID_SEPARATOR)


def _full_ids(ids: Ids) -> pa.Array:
    """For each input row its id or, with several sources, SOURCE:ID."""
    if len(ids.sources) == 1:
        return ids.together()
    named = zip(ids.sources, ids.values, strict=True)
    return pa.concat_arrays([pc.binary_join_element_wise(source.name, values, ":") for source, values in named])
