"""Constraints: the pairs that the user says must match (must-link), or must never match (cannot-link)."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from evodedup.errors import InputError
from evodedup.io.source import Source
from evodedup.matching.cluster import NO_PAIRS
from evodedup.records.ids import Ids, identifiers, require, without_blank_rows
from evodedup.records.labels import Labels, answers, rows_in_force
from evodedup.records.pairs import Pairs, components, joined, pack, union
from evodedup.records.table import Records

MOST_NAMED = 5  # the most contradictions that one error message lists


@dataclass(frozen=True)
class Constraints:
    must: Pairs = NO_PAIRS
    never: Pairs = NO_PAIRS

    def members(self) -> np.ndarray:
        return np.unique(np.concatenate([self.must.left, self.must.right, self.never.left, self.never.right]))


UNCONSTRAINED = Constraints()


def read_constraints(file: Source, ids: Ids, records: Records) -> Constraints:
    """Reads the columns `left_id,right_id,label`. Contradictions are refused, since no result could obey them."""
    file = without_blank_rows(file)
    yes, no = answers(file)
    named_ids(file)  # called only to raise an error if an id column is missing
    kept = rows_in_force(file, ids, skip_unknown_ids=True)
    present, yes, no = file.only(kept), yes[kept], no[kept]
    left, right = (records.of_row[rows] for rows in ids.find_pairs(present))
    must = union([pack(left, right)[yes & (left != right)]])
    group = components(must, len(records))
    if len(broken := np.flatnonzero(no & (group[left] == group[right]))):
        names = ids.together().take(records.rows)
        chains = {row: names.take(_chain(must, len(records), left[row], right[row])) for row in broken[:MOST_NAMED]}
        raise InputError(
            f"{file.name} contradicts itself in {len(broken):,} of its rows. Change or delete a row of each chain."
            + "".join(
                f"\n{present.place(row)} parts {chain[0]} and {chain[-1]}, but {' = '.join(chain.to_pylist())}"
                + (" must match." if len(chain) > 1 else " is one record.")
                for row, chain in chains.items()
            )
        )
    return Constraints(must, union([pack(left, right)[no]]))


def with_answers(constraints: Constraints, labels: Labels) -> Constraints:
    """Adds the labelled pairs to the constraints, except for labels that contradict a constraint."""
    if labels.pairs is None:
        return constraints
    count, is_match = len(labels.entity), labels.is_match(labels.pairs)
    yes, no, never = labels.pairs[is_match], labels.pairs[~is_match], constraints.never
    group = components(joined([constraints.must, yes]), count)
    disputed = group[never.left][group[never.left] == group[never.right]]
    must = union([constraints.must.packed(), yes[~np.isin(group[yes.left], disputed)].packed()])
    group = components(must, count)
    return Constraints(must, union([never.packed(), no[group[no.left] != group[no.right]].packed()]))


def named_ids(file: Source) -> list[pa.Array]:
    """The left ids and the right ids of the file's rows."""
    remedy = "Constraints need the columns left_id,right_id,label."
    return [identifiers(file, require(file, name, remedy)) for name in ("left_id", "right_id")]


def _chain(must: Pairs, count: int, start: int, end: int) -> list[int]:
    """The records on a shortest path of `must` pairs from `start` to `end`."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order

    graph = csr_array((np.ones(len(must)), (must.left, must.right)), shape=(count, count))
    towards_end, chain = breadth_first_order(graph, end, directed=False)[1], [int(start)]
    while chain[-1] != end:
        chain.append(int(towards_end[chain[-1]]))
    return chain
