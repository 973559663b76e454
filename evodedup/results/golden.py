"""One merged record for each cluster."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import combine, hash_strings, number, starts_of_runs
from evodedup.arrays.parallel import spread
from evodedup.cleaning.clean import clean
from evodedup.cleaning.dates import VALID, recognise_dates
from evodedup.cleaning.field import Field
from evodedup.cleaning.fold import among, matches
from evodedup.cleaning.numbers import read_numbers
from evodedup.errors import InputError
from evodedup.io.annotate import annotated
from evodedup.io.source import Source
from evodedup.records.ids import Ids, require

OTHER_COLUMNS = "*"
RULE = re.compile(r"(commonest|longest)|(newest|source):(.+)", re.DOTALL)
ID_SEPARATOR = "; "


def golden(
    ids: Ids, cluster_ids: np.ndarray, fields: Sequence[Field], id_column: str, rules: Mapping[str, str]
) -> pa.Table:
    """In order of `cluster_ids`, which has one for each input row. Every value is one that a row holds."""
    rows, rules = Source("the data", annotated(ids.sources, {})), {str(name): str(rule) for name, rule in rules.items()}
    by_header = {header: field for field in fields if (header := field.header_in(rows))}
    ruled = {require(rows, name, "Check the rule."): rule for name, rule in rules.items() if name != OTHER_COLUMNS}
    default = rules.get(OTHER_COLUMNS, "commonest")
    preferences = {rule: _preference(rule, rows, ids.sources, by_header) for rule in (default, *ruled.values())}
    names, firsts, cluster, sizes = np.unique(cluster_ids, return_index=True, return_inverse=True, return_counts=True)
    shared = np.flatnonzero(sizes[cluster] > 1)

    def merged(header: str) -> pa.ChunkedArray:
        rule, chosen = ruled.get(header, default), firsts.copy()
        cells = rows.text(header).take(shared)
        preference = pc.utf8_length(pc.utf8_trim_whitespace(cells)).to_numpy() if rule == "longest" else None
        preference = preferences[rule][shared] if preference is None else preference
        field = by_header.get(header)
        # How a date is read depends on the rest of its column.
        is_date = field is not None and field.kind == "date"
        cleaned = _cleaned(rows.text(header), field).take(shared) if is_date else _cleaned(cells, field)
        best = shared[_best(cells, hash_strings(cleaned), cluster[shared], preference)]
        chosen[cluster[best]] = best
        return rows.table[header].take(chosen)

    headers = [header for header in rows.columns if header != rows.find(id_column)]
    values = Source("the data", pa.table(dict(zip(headers, spread(merged, headers, "Merging"), strict=True))))
    table = annotated([values], {"cluster_id": names, "records": sizes, "ids": _members(ids, cluster, sizes)})
    return table.select([len(headers), *range(len(headers)), len(headers) + 1, len(headers) + 2])


def _best(cells: pa.Array, cleaned: np.ndarray, cluster: np.ndarray, preference: np.ndarray) -> np.ndarray:
    """One row of each cluster. Any value beats a gap or a placeholder; then the rule decides, and then the
    commonest value once cleaned, its commonest spelling, mixed case and length."""
    typed, length = hash_strings(cells), pc.utf8_length(pc.utf8_trim_whitespace(cells)).to_numpy()
    one_case = pc.or_(pc.utf8_is_upper(cells), pc.utf8_is_lower(cells)).to_numpy(zero_copy_only=False)
    votes = [np.bincount(codes := number(combine(h, cluster.astype(np.uint64)))[0])[codes] for h in (cleaned, typed)]
    order = np.lexsort(
        (typed, -length, one_case, -votes[1], -votes[0], -preference, length == 0, cleaned == 0, cluster)
    )
    return order[starts_of_runs(cluster[order])]


def _cleaned(cells: pa.Array, field: Field | None) -> pa.Array:
    distinct = pc.dictionary_encode(cells)
    field = field or Field(name="", kind="text")
    return clean(distinct.dictionary, field.kind, field.name, field.date_order, field.decimal).take(distinct.indices)


def _preference(rule: str, rows: Source, sources: Sequence[Source], fields: Mapping[str, Field]) -> np.ndarray:
    """For each row, a number that is higher if the rule prefers the row as a whole."""
    if not (parsed := RULE.fullmatch(rule)):
        raise InputError(f"There is no rule {rule!r}. Write commonest, longest, newest:COLUMN or source:NAME,NAME.")
    if parsed[2] == "newest":
        header = require(rows, parsed[3], "Name the column that tells how new a row is.")
        return _recency(rows.text(header), header, fields.get(header))
    if parsed[2] == "source":
        names = [name.strip() for name in parsed[3].split(",")]
        return np.select([_is_from(name, rows, sources) for name in names], range(len(names), 0, -1), 0)
    return np.zeros(len(rows))


def _recency(cells: pa.Array, header: str, field: Field | None) -> np.ndarray:
    """Dates in any spelling, or else numbers. The text, which may hold a time, orders the rows of one day."""
    dated, numbers = recognise_dates(cells)[0], read_numbers(cells)
    if dated.any() and dated.sum() >= np.isfinite(numbers).sum():
        days = _cleaned(cells, Field(name=header, kind="date", date_order=field.date_order if field else None))
        dated = dated & matches(days, VALID)  # a stray date is left unread
        return pc.rank(pc.binary_join_element_wise(days, cells, " "), tiebreaker="dense").to_numpy() * dated * 1.0
    if len(cells) and np.isnan(numbers).all():
        raise InputError(f"{header} holds neither dates nor numbers, so it cannot tell the newest row. Name another.")
    return np.where(np.isnan(numbers), -np.inf, numbers)


def _is_from(name: str, rows: Source, sources: Sequence[Source]) -> np.ndarray:
    """A source is a file, by name or by number from 1, or else a value of the data's own column `source`."""
    files = [name in source.names(n) for n, source in enumerate(sources, 1)]
    if (header := rows.find("source")) and (found := among(rows.text(header), (name,))).any():
        return found
    if not any(files):
        listed = ", ".join(source.name for source in sources)
        raise InputError(f"No source is named {name!r}. Name one of {listed}, or a value of a column `source`.")
    return np.repeat(files, [len(source) for source in sources])


def _members(ids: Ids, cluster: np.ndarray, sizes: np.ndarray) -> pa.Array:
    members = pa.ListArray.from_arrays(
        np.append(0, sizes.cumsum()), _full_ids(ids).take(np.argsort(cluster, kind="stable"))
    )
    return pc.binary_join(members, ID_SEPARATOR)


def _full_ids(ids: Ids) -> pa.Array:
    """For each input row its id or, with several sources, SOURCE:ID."""
    if len(ids.sources) == 1:
        return ids.together()
    named = zip(ids.sources, ids.values, strict=True)
    return pa.concat_arrays([pc.binary_join_element_wise(source.name, values, ":") for source, values in named])
