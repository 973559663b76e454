"""The starting formula: the log-odds that two rows are one entity.

It is the model of Fellegi and Sunter (1969) with a third class. A match must beat two other explanations, that the rows
are unrelated (strangers) and that they are related but different (relatives):

    strangers = log(prior) + sum over columns of  agrees * log(m / u)  -  differs * log((1 - u) / (1 - m))
    relatives = SURE_MATCH  -  sum over defining and telling columns of  differs * penalty
    log-odds  = min(strangers, relatives)

Here m is how often duplicates agree in a column, and u how often strangers do. Relatives, such as twins, sizes of one
shirt or two months' invoices, agree in nearly everything. So only the entity's defining columns can separate them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.formula.bounds import bounds
from evodedup.formula.nodes import Leaf, Named, Node, joined, weighted
from evodedup.formula.simplify import simplify
from evodedup.knowledge.kinds import OTHERS, EntityKind
from evodedup.training import constants as c
from evodedup.training.building import ZERO, highest, negated, ramp, total
from evodedup.training.start.comparisons import ColumnComparison

MOST_PRINTED = 4  # above this many unlisted columns, their terms are printed as one named term; scores are unchanged

Terms = list[tuple[float, Node]]


@dataclass(frozen=True)
class ColumnRates:
    chance: float
    """How often two strangers agree: Fellegi and Sunter's u."""
    differs: float
    """How often two duplicates differ: 1 - m."""
    is_full: bool
    """Whether nearly every row has a value."""
    extras: Sequence[float]
    """For each of the column's conflicts, how often one of two duplicates has a word or number that the other lacks."""


@dataclass(frozen=True)
class StartingModel:
    """The columns, rates and priors from which `formula` builds the starting formula."""

    kind: EntityKind
    columns: Sequence[ColumnComparison]
    rates: Mapping[str, ColumnRates]
    entities: float
    """The number of entities that a record could match."""
    duplicated: float
    """The share of the records that have a duplicate. For links, it is counted in the smallest source."""
    unique: Sequence[bool]
    """For each source, whether it holds each entity once at most."""
    is_linking: bool
    """Whether matches are sought only between sources, and never within one."""
    balance: float
    """From -1 if the first source is much smaller than the last, to 1 if it is much larger."""
    has_entries: bool = False
    """Whether a row is one of several entries about its subject, such as one of a patient's visits."""

    def formula(self) -> Node:
        both = Named("not_strangers", self.strangers()), Named("not_relatives", self.relatives())
        return simplify(joined("min", both))

    def strangers(self) -> Node:
        """The log-odds that two rows are one entity rather than unrelated."""
        terms: Terms = []
        agreeing, differing = [], []
        for name in dict.fromkeys(column.group for column in self.columns):
            group = [column for column in self.columns if column.group == name]
            agrees, differs = (_strongest(group, list(map(weigh, group))) for weigh in (self._for, self._against))
            if any(column.is_listed for column in group):
                terms += [(1, agrees), (-1, differs)]
            else:
                agreeing.append(agrees)
                differing.append(differs)
        terms.append((1, _named_if_many("the_other_columns_agree", agreeing, "+")))
        terms.append((-1, _named_if_many("the_other_columns_differ", differing, "+")))
        return total(*terms, *self._leads(), *self._copy(), bias=self._scarcity - self.log_entities)

    def relatives(self) -> Node:
        """The log-odds that two rows are one entity rather than two related ones. Below 0, the pair is vetoed."""
        listed = [column for column in self.columns if column.is_listed or not column.is_defining]
        # Deduplicate the terms, since latitude and longitude produce the same ones.
        terms = list(dict.fromkeys(term for column in listed for term in self._penalties(column)))
        unlisted = [self._contradicts(column) for column in self.columns if column not in listed]
        others = _named_if_many("the_row_differs_in_another_column", unlisted, "max")
        terms.append((-c.DEFINES_PENALTY, others if self.has_entries else self._unless(OTHERS, others)))
        if len(self.distinctive) < len(self.columns):  # with no distinctive value to compare, veto any difference
            blanks = (column.leaf("missing") for column in self.distinctive)
            terms.append((-c.DEFINES_PENALTY, joined("min", [Leaf("same", (), "unlike"), *blanks])))
        keys = [column for column in self.columns if column.meaning in self.kind.proves and not column.is_shared]
        is_key_equal = ZERO if self.has_entries else highest(*(column.equal for column in keys))
        # An equal key offsets a garbled name, but not a difference in another defining column, such as size.
        rest = (column for column in listed if column.is_defining and column not in (*self.identifying, *keys))
        differs_elsewhere = highest(*(self._unless(column.meaning, column.differs) for column in rest))
        terms.append((c.TELLS_PENALTY, _without(is_key_equal, differs_elsewhere)))
        if name := self._linked_by:  # no column has to agree here: beating the other candidates is enough
            is_exact = highest(name.equal, is_key_equal)
            return total((c.INEXACT, is_exact), *terms, bias=c.SURE_MATCH - c.INEXACT + self._scarcity)
        proof = highest(*(column.agrees for column in (*self.identifying, *keys)))
        if proof == ZERO:
            return total(*terms, bias=c.SURE_MATCH + self._scarcity)
        is_proven = ramp(proof, 0, c.ENOUGH_AGREEMENT)
        return total((c.SURE_MATCH - c.UNIDENTIFIED, is_proven), *terms, bias=c.UNIDENTIFIED + self._scarcity)

    def weight(self, column: ColumnComparison) -> float:
        """The match weight of agreement in the column, log(m / u), capped at `log_entities` + SURE_MATCH."""
        most = self.log_entities + c.SURE_MATCH
        # u cannot be estimated for a table's only column or an entity's name, where equal values are mostly duplicates.
        if len(self.columns) == 1 or column.meaning in self.kind.named_by:
            return most
        rates = self.rates[column.name]
        return float(np.clip(np.log((1 - rates.differs) / rates.chance), 0, most))

    def lifting(self, meaning: str) -> Node:
        """A formula that is 1 where equality in other columns cancels this meaning's veto (`unless` in kinds.toml)."""

        def equal(wanted: str) -> Node:
            return highest(*(x.equal for x in self.columns if x.meaning == wanted and not x.is_shared))

        options = (list(map(equal, option.split(" and "))) for option in self.kind.unless.get(meaning, ()))
        return highest(*(joined("min", conditions) for conditions in options if ZERO not in conditions))

    @property
    def identifying(self) -> list[ColumnComparison]:
        """The columns that identify an entity. A match must agree in at least one of them."""
        named = [column for column in self.columns if column.meaning in self.kind.identified_by]
        return named or [column for column in self.columns if column.is_defining]

    @property
    def log_entities(self) -> float:
        """log(number of entities), which is the match weight needed to rule out agreement by chance."""
        return float(np.log(max(self.entities, c.FEWEST_ENTITIES)))

    @property
    def distinctive(self) -> list[ColumnComparison]:
        """The columns whose values can identify a row, unlike columns of common values such as survey answers."""
        if self.is_linking or self.kind.identified_by:
            return list(self.columns)
        return [x for x in self.columns if x.agrees != x.leaf("same") or self.weight(x) >= self.log_entities]

    @property
    def _scarcity(self) -> float:
        """The log-odds that a record has a duplicate at all, or 0 if most records have one."""
        return float(np.clip(np.log(self.duplicated / (1 - self.duplicated)), c.RAREST_DUPLICATES, 0))

    def _for(self, column: ColumnComparison) -> Node:
        return total((self.weight(column), column.evidence if len(self.columns) > 1 else column.agrees))

    def _against(self, column: ColumnComparison) -> Node:
        """The term that counts against a match if the column differs. Its weight is log((1 - u) / (1 - m))."""
        rates = self.rates[column.name]
        return total((max(np.log((1 - rates.chance) / rates.differs), 0), column.differs))

    def _copy(self) -> Terms:
        """A bonus term for exact copies: rows equal in every well-filled column. Most columns must be well filled."""
        full = [column.leaf("same") for column in self.columns if self.rates[column.name].is_full]
        if len(self.columns) == 1 or self.is_linking or 2 * len(full) <= len(self.columns):
            return []
        return [(c.COPIED - self._scarcity, Named("the_rows_are_equal", joined("min", full)))]

    def _penalties(self, column: ColumnComparison) -> Terms:
        """The terms that `relatives` subtracts from its log-odds when the column differs."""
        tells = column.role == "tells" or column.is_defining and column.meaning in self.kind.tells
        telling = c.TELLS_PENALTY if tells else 0
        if column.is_defining:  # if it also has the role "tells", TELLS_PENALTY remains when the veto is lifted
            vetoed = self._unless(column.meaning, self._contradicts(column))
            return [(telling - c.DEFINES_PENALTY, vetoed), (-telling, column.differs)]
        if self.is_linking:
            # One source may abbreviate what the other spells out, so the penalty shrinks where links often differ.
            telling *= min(np.log(self.rates[column.name].differs) / np.log(column.declared.differs), 1)
        return [(-telling, self._unless(column.meaning, column.differs))]

    def _contradicts(self, column: ColumnComparison) -> Node:
        """Scores 1 if a defining column clearly differs. A conflict scores higher the rarer it is among duplicates."""
        conflicts = []
        for conflict, rate in zip(column.conflicts, self.rates[column.name].extras, strict=True):
            weight = -(c.CONFLICT - self.is_linking) * np.log(rate + c.RARE) / c.DEFINES_PENALTY
            conflicts.append(total((min(weight, conflict.most), conflict.both)))
        if not conflicts:
            return column.differs
        return Named(f"{column.identifier}_conflicts", highest(column.differs, *conflicts))

    def _unless(self, meaning: str, veto: Node) -> Node:
        return _without(veto, self.lifting(meaning))

    @property
    def _linked_by(self) -> ColumnComparison | None:
        """The name or title column used to link the sources, or None."""
        if not self.is_linking or not self.kind.has_rivals:
            return None
        names = [column for column in self.columns if column.is_defining and column.conflicts]
        return max(names, key=self.weight, default=None)

    def _leads(self) -> Terms:
        """Terms that compare a link with its rivals, which are the other candidates of its two records.

        Two descriptions of one product may be less alike than those of two related products, so no fixed similarity
        tells them apart. A link therefore gains by its lead over the next best candidate, and loses if it is behind.
        """
        if (column := self._linked_by) is None:
            return []
        measures = [("gram_cosine", (column.name,) if len(self.columns) == 1 else ()), ("aligned", (column.name,))]
        # Give more weight to the side whose records should each have exactly one partner: the "many" side of a
        # one-to-many link, or else the smaller source. `tilt` runs from -1 (favour the left) to 1 (favour the right).
        tilt = self.unique[0] - self.unique[-1] or self.balance
        ahead: Terms = []
        behind: Terms = []
        for measure, columns in measures:
            for side, share in (("left", (2 - tilt) / 4), ("right", (2 + tilt) / 4)):
                ahead.append((share, ramp(Leaf(measure, columns, f"lead_{side}"), 0, c.FAR_AHEAD)))
                behind.append((share, Leaf(measure, columns, f"rival_{side}")))
        # Even an unmatched record has a best candidate, so trust a lead less if most records have no match.
        trust = min(2 * self.duplicated, 1) ** 2
        return [
            (c.LEAD * trust, Named("the_pair_is_ahead_of_its_rivals", total(*ahead))),
            (-c.LEAD, Named("the_pair_is_behind_a_rival", total(*behind))),
        ]


def _strongest(group: Sequence[ColumnComparison], evidence: Sequence[Node]) -> Node:
    """The strongest evidence of a group of columns. Parts, such as a given and a family name, are added up first."""
    parts: dict[str, list[Node]] = {}
    wholes: list[Node] = []
    for column, node in zip(group, evidence, strict=True):
        (parts.setdefault(column.meaning, []) if column.declared.is_part else wholes).append(node)
    return highest(total(*((1, highest(*nodes)) for nodes in parts.values())), *wholes)


def _named_if_many(name: str, nodes: Sequence[Node], operator: str) -> Node:
    """Joins the nodes by the operator. A long result is scaled to at most 1 and named, so that it prints short."""
    held = [node for node in nodes if node != ZERO]
    whole = joined(operator, held or [ZERO])
    if len(held) <= MOST_PRINTED:
        return whole
    most = bounds(whole, {})[1] if operator == "+" else 1
    return weighted(most, Named(name, weighted(1 / most, whole)))


def _without(node: Node, exception: Node) -> Node:
    return node if ZERO in (node, exception) else joined("min", [node, negated(exception)])
