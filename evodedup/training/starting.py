"""The starting formula, which needs no labels: the log-odds that two rows are one thing.

It is the model of Fellegi and Sunter (1969) with a third class. A pair must beat two other explanations:

    strangers = log(prior) + sum over columns of  agrees * log(m / u)  -  differs * log((1 - u) / (1 - m))
    relatives = PROOF  -  sum over defining and telling columns of  differs * veto
    log-odds  = min(strangers, relatives)

Here m is how often duplicates agree in the column, and u how often strangers do. Relatives, such as twins, sizes of one
shirt or next month's invoice, agree in nearly everything. So only the columns that define a thing speak against them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evodedup.formula.bounds import bounds
from evodedup.formula.nodes import Const, Leaf, Named, Node, joined, weighted
from evodedup.formula.simplify import simplify
from evodedup.knowledge.kinds import OTHERS, EntityKind
from evodedup.training import constants as c
from evodedup.training.agreement import NOTHING, highest, ramp, total
from evodedup.training.subjects import Clue

Terms = list[tuple[float, Node]]


@dataclass(frozen=True)
class ColumnRates:
    chance: float
    """How often two strangers agree: Fellegi and Sunter's u."""
    differs: float
    """How often two duplicates differ: 1 - m."""
    is_full: bool
    """Whether nearly every row has a value."""
    strays: Sequence[float]
    """For each conflict of its method, how often one of two duplicates holds something that the other lacks."""


@dataclass(frozen=True)
class Rates:
    columns: Mapping[str, ColumnRates]
    entities: float
    duplicated: float
    """The share of the records that have a duplicate; for links, of the smallest source."""


@dataclass(frozen=True)
class StartingModel:
    """All that the starting formula is built from."""

    subject: EntityKind
    clues: Sequence[Clue]
    rates: Rates
    unique: Sequence[bool]
    """For each source, whether an entity has one record there at most."""
    is_linking: bool
    """Whether no source is searched for duplicates of its own."""
    balance: float
    """From -1 if the first source is much smaller than the last, to 1 if it is much larger."""
    has_entries: bool = False
    """Whether a row is one of several about its subject, such as a person's visit."""

    def formula(self) -> Node:
        both = Named("not_strangers", self.strangers()), Named("not_relatives", self.relatives())
        return simplify(joined("min", both))

    def strangers(self) -> Node:
        """The log-odds that two rows are one thing rather than unrelated."""
        terms: Terms = []
        agreeing, differing = [], []
        for name in dict.fromkeys(clue.group for clue in self.clues):
            group = [clue for clue in self.clues if clue.group == name]
            agrees, differs = (_strongest(group, list(map(weigh, group))) for weigh in (self._for, self._against))
            if any(clue.is_listed for clue in group):
                terms += [(1, agrees), (-1, differs)]
            else:
                agreeing.append(agrees)
                differing.append(differs)
        terms += [
            (1, _summed_up("the_other_columns_agree", agreeing, "+")),
            (-1, _summed_up("the_other_columns_differ", differing, "+")),
        ]
        return _plus(self._scarcity - self._log_entities, [*terms, *self._leads(), *self._copy()])

    def relatives(self) -> Node:
        """The log-odds that two rows are one thing rather than two related ones. Below 0, the pair is vetoed."""
        listed = [clue for clue in self.clues if clue.is_listed or not clue.is_defining]
        # The two columns of a position have the same terms, which count once.
        terms = list(dict.fromkeys(term for clue in listed for term in self._vetoes(clue)))
        contradictions = [self._contradicts(clue) for clue in self.clues if clue not in listed]
        others = _summed_up("the_row_differs_in_another_column", contradictions, "max")
        terms.append((-c.DEFINING, others if self.has_entries else self._unless(OTHERS, others)))
        if self._is_combination:
            terms.append((-c.DEFINING, Leaf("same", (), "unlike")))
        keys = [clue for clue in self.clues if clue.label in self.subject.proves and not clue.is_shared]
        is_key_equal = NOTHING if self.has_entries else highest(*(clue.equal for clue in keys))
        # An equal key makes up for a garbled name, but not for another volume or size.
        final = (clue for clue in listed if clue.is_defining and clue not in (*self.identifying, *keys))
        terms.append((c.TELLING, _without(is_key_equal, highest(*(self._unless(x.label, x.differs) for x in final)))))
        proof = highest(*(clue.agrees for clue in (*self.identifying, *keys)))
        if name := self._linked_by:  # a lead over the rivals may prove a link, though less than an equal name does
            return _plus(c.PROOF - c.INEXACT + self._scarcity, [(c.INEXACT, highest(name.equal, is_key_equal)), *terms])
        if proof == NOTHING:
            return _plus(c.PROOF + self._scarcity, terms)
        return _plus(c.UNPROVEN + self._scarcity, [(c.PROOF - c.UNPROVEN, ramp(proof, 0, c.ENOUGH_AGREEMENT)), *terms])

    def weight(self, clue: Clue) -> float:
        """The match weight of agreement in the column, log(m / u). At most, it lifts the prior to PROOF."""
        most = self._log_entities + c.PROOF
        # Records that share the only column, or the name of their kind, are mostly duplicates, so u cannot be counted.
        if len(self.clues) == 1 or clue.label in self.subject.named_by:
            return most
        rates = self.rates.columns[clue.name]
        return float(np.clip(np.log((1 - rates.differs) / rates.chance), 0, most))

    @property
    def identifying(self) -> list[Clue]:
        """The columns of which one must agree."""
        named = [clue for clue in self.clues if clue.label in self.subject.identified_by]
        return named or [clue for clue in self.clues if clue.is_defining]

    @property
    def _is_combination(self) -> bool:
        """Whether a row is only a combination of common values, as in a survey.

        Nothing then singles it out, so a row with a blank may as well be another one, and only copies match.
        """
        if self.is_linking or self.subject.identified_by:
            return False
        return all(clue.agrees == clue.leaf("same") and self.weight(clue) < self._log_entities for clue in self.clues)

    @property
    def _log_entities(self) -> float:
        return float(np.log(max(self.rates.entities, c.FEWEST_ENTITIES)))

    @property
    def _scarcity(self) -> float:
        """The log-odds that a record has a duplicate at all, where those are low."""
        return float(np.clip(np.log(self.rates.duplicated / (1 - self.rates.duplicated)), c.RAREST_DUPLICATES, 0))

    def _for(self, clue: Clue) -> Node:
        return total((self.weight(clue), clue.agreement.evidence if len(self.clues) > 1 else clue.agrees))

    def _against(self, clue: Clue) -> Node:
        """The evidence of a difference in the column, with the weight log((1 - u) / (1 - m))."""
        rates = self.rates.columns[clue.name]
        return total((max(np.log((1 - rates.chance) / rates.differs), 0), clue.differs))

    def _copy(self) -> Terms:
        """A bonus for rows that are equal in all the nearly full columns, if most columns are nearly full."""
        full = [clue.leaf("same") for clue in self.clues if self.rates.columns[clue.name].is_full]
        if len(self.clues) == 1 or self.is_linking or 2 * len(full) <= len(self.clues):
            return []
        return [(c.COPIED - self._scarcity, Named("the_rows_are_equal", joined("min", full)))]

    def _vetoes(self, clue: Clue) -> Terms:
        """What a difference in the column takes off the log-odds against relatives."""
        telling = c.TELLING if clue.is_telling or clue.is_defining and clue.label in self.subject.tells else 0
        if clue.is_defining:
            vetoed = self._unless(clue.label, self._contradicts(clue))
            return [(telling - c.DEFINING, vetoed), (-telling, clue.differs)]
        if self.is_linking:
            # One source may abbreviate what the other spells out, so the veto shrinks where links often differ.
            telling *= min(np.log(self.rates.columns[clue.name].differs) / np.log(clue.comparison.differs), 1)
        return [(-telling, self._unless(clue.label, clue.differs))]

    def _contradicts(self, clue: Clue) -> Node:
        """1 for a clear difference in a defining column. A conflict counts the more, the rarer it is in duplicates."""
        conflicts = []
        for conflict, stray in zip(clue.agreement.conflicts, self.rates.columns[clue.name].strays, strict=True):
            weight = -(c.CONFLICT - self.is_linking) * np.log(stray + c.RAREST_STRAY) / c.DEFINING
            conflicts.append(total((min(weight, conflict.most), conflict.both)))
        return (
            Named(f"{clue.agreement.stem}_conflicts", highest(clue.differs, *conflicts)) if conflicts else clue.differs
        )

    def _unless(self, label: str, veto: Node) -> Node:
        return _without(veto, self.lifting(label))

    def lifting(self, label: str) -> Node:
        """1 for a pair whose other columns lift the veto of the meaning."""

        def equal(wanted: str) -> Node:
            return highest(*(clue.equal for clue in self.clues if clue.label == wanted and not clue.is_shared))

        options = (list(map(equal, option.split(" and "))) for option in self.subject.unless.get(label, ()))
        return highest(*(joined("min", parts) for parts in options if NOTHING not in parts))

    @property
    def _linked_by(self) -> Clue | None:
        """The name or title by which the sources are linked, if they are linked by one."""
        if not self.is_linking or not self.subject.has_rivals:
            return None
        named = [clue for clue in self.clues if clue.is_defining and clue.agreement.conflicts]
        return max(named, key=self.weight, default=None)

    def _leads(self) -> Terms:
        """Terms that compare a link with its rivals, which are the other candidates of its two records.

        Two descriptions of one product may be less alike than those of two related products, so no fixed similarity
        tells them apart. A link therefore gains by its lead over the next best candidate, and loses if it is behind.
        """
        if (clue := self._linked_by) is None:
            return []
        measures = [("gram_cosine", (clue.name,) if len(self.clues) == 1 else ()), ("aligned", (clue.name,))]
        # One side's rivals count more if its records should each have exactly one partner. That is the "many" side of a
        # one-to-many link, or else the shorter list. `tilt` runs from -1 for the left side to 1 for the right.
        tilt = self.unique[0] - self.unique[-1] or self.balance
        ahead: Terms = []
        behind: Terms = []
        for measure, columns in measures:
            for side, share in (("left", (2 - tilt) / 4), ("right", (2 + tilt) / 4)):
                ahead.append((share, ramp(Leaf(measure, columns, f"lead_{side}"), 0, c.FAR_AHEAD)))
                behind.append((share, Leaf(measure, columns, f"rival_{side}")))
        # A record without a partner has a best candidate too. So a lead counts less if under half of them have one.
        trust = min(2 * self.rates.duplicated, 1) ** 2
        return [
            (c.LEAD * trust, Named("the_pair_is_ahead_of_its_rivals", total(*ahead))),
            (-c.LEAD, Named("the_pair_is_behind_a_rival", total(*behind))),
        ]


def _strongest(group: Sequence[Clue], evidence: Sequence[Node]) -> Node:
    """The strongest of a group's evidence. Its parts, such as a given and a family name, add up first."""
    parts: dict[str, list[Node]] = {}
    wholes: list[Node] = []
    for clue, node in zip(group, evidence, strict=True):
        (parts.setdefault(clue.label, []) if clue.comparison.is_part else wholes).append(node)
    return highest(total(*((1, highest(*nodes)) for nodes in parts.values())), *wholes)


def _summed_up(name: str, nodes: Sequence[Node], operator: str) -> Node:
    """The nodes joined. If they are many, under a name that stands for them all, so that the formula prints short."""
    held = [node for node in nodes if node != NOTHING]
    whole = joined(operator, held or [NOTHING])
    if len(held) <= c.MOST_SHOWN:
        return whole
    most = bounds(whole, {})[1] if operator == "+" else 1
    return weighted(most, Named(name, weighted(1 / most, whole)))


def _without(node: Node, exception: Node) -> Node:
    if NOTHING in (node, exception):
        return node
    return joined("min", [node, total((1, Const(1.0)), (-1, exception))])


def _plus(bias: float, terms: Terms) -> Node:
    return total((1, Const(round(bias, 2))), *terms)
