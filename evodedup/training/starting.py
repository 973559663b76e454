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

from evodedup.formula.nodes import Const, Leaf, Named, Node, joined
from evodedup.formula.simplify import simplify
from evodedup.knowledge import meanings as m
from evodedup.training import subjects
from evodedup.training.agreement import Clue, ramp, total
from evodedup.training.subjects import Subject

FEWEST_ENTITIES = 50  # the prior assumes at least so many: rows are no likelier to match because their table is small
PROOF = 5.0
"""Log-odds of two rows that agree in a defining column and differ in none. No single column proves more."""
UNPROVEN = -1.0  # log-odds if no defining column can be compared, as for two of a household with no given name
DEFINING = 7.0  # the veto of a difference in a defining column; one outweighs PROOF
TELLING = 4.0  # the veto of a difference in a telling column; it takes two to outweigh PROOF
IDENTIFIED = 8.0  # an equal identifier outweighs one defining difference
COPIED = 2.0  # log-odds added for rows that are equal in every column
MISSPELT = 1.5  # taken off the veto of a conflict of rare words, which may be a bad misspelling
NEAR_NAME = 0.7  # the share of an equal name's weight that a near or very common name gets
LEAD = 8.0  # log-odds for a link that is far ahead of its rivals, and against one that is far behind
CODES = 3.0  # log-odds for long titles that share their codes, and against those that share none
RAREST_DUPLICATES = -2.5  # the most that a lack of other duplicates takes off; equal rows must match all the same
SHORT_NAME = 5  # words; a longer value is a title or a description
ELSEWHERE = 3.0  # the veto of each way of contact that differs, where none agrees
CONTACTS = (m.EMAIL, m.PHONE, m.STREET, m.ORGANISATION)
OWN = (m.EMAIL, m.BIRTH_DATE, m.PERSONAL_NUMBER)
"""What a person hardly ever shares with a namesake or a colleague."""
NAME_PARTS = (m.GIVEN_NAME, m.MIDDLE_NAME, m.FAMILY_NAME, m.NAME_AFFIX)
BY_FREQUENCY = (m.GIVEN_NAME, m.FAMILY_NAME, m.FULL_NAME, m.PLACE, m.BIRTHPLACE)


@dataclass(frozen=True)
class ColumnRates:
    chance: float
    """How often two strangers agree: Fellegi and Sunter's u."""
    differs: float
    """How often two duplicates differ: 1 - m."""
    is_full: bool
    """Whether nearly every row has a value."""
    is_shared: bool = False
    """Whether many values are held by several entities each."""
    stray_numbers: float = 0
    stray_words: float = 0
    """How often one of two duplicates holds a number, or a word, that the other lacks."""


@dataclass(frozen=True)
class Rates:
    columns: Mapping[str, ColumnRates]
    records: int
    """The number of records that rarities are counted over."""
    entities: float
    duplicated: float
    """The share of the records that have a duplicate; for links, of the smallest source."""


@dataclass(frozen=True)
class Start:
    """All that the starting formula is built from."""

    subject: Subject
    clues: Sequence[Clue]
    rates: Rates
    unique: Sequence[bool]
    """For each source, whether an entity has one record there at most."""
    is_linking: bool
    """Whether no source is searched for duplicates of its own."""
    balance: float
    """From -1 if the first source is much smaller than the last, to 1 if it is much larger."""

    def formula(self) -> Node:
        both = Named("not_strangers", self.strangers()), Named("not_relatives", self.relatives())
        return simplify(joined("min", both))

    def strangers(self) -> Node:
        """The log-odds that two rows are one thing rather than unrelated."""
        groups: dict[str, list[Clue]] = {}
        for clue in self.clues:
            groups.setdefault(self._group(clue), []).append(clue)
        parts: list[tuple[float, Node]] = []
        for group in groups.values():
            parts.append((1, self._strongest(group, [self._for(clue) for clue in group])))
            parts.append((-1, self._strongest(group, [self._against(clue) for clue in group])))
        return _plus(self._scarcity - self._log_entities, *parts, *self._leads(), *self._codes(), self._copy())

    def relatives(self) -> Node:
        """The log-odds that two rows are one thing rather than two related ones."""
        proofs = [clue.agrees for clue in self.clues if clue.is_defining or clue.meaning is m.EMAIL]
        bias = PROOF
        parts: list[tuple[float, Node]] = []
        if (name := self._linked_by) is not None:
            # A lead over the rivals may prove a link, so no agreement is required. An equal name earns the last 1.5.
            bias = PROOF - 1.5
            parts.append((1.5, name.leaf("same")))
        elif proofs:
            # From UNPROVEN up to PROOF, as the best of these columns comes to agree.
            bias = UNPROVEN
            parts.append((PROOF - UNPROVEN, ramp(joined("max", proofs), 0, 0.7)))
        for clue in self.clues:
            # A car's mileage changes, so it parts only rows that no identifier joins.
            is_reading = clue.meaning is m.MEASUREMENT
            parts.append(
                (
                    -self._veto(clue),
                    self._unless_any_agrees(m.IDENTIFIERS, clue.differs) if is_reading else clue.differs,
                )
            )
            if clue.is_defining and clue.has_words:
                parts.append((-1, self._conflict(clue)))
            if clue.is_list and self.subject == subjects.PUBLICATION:  # such as an album's tracks or a film's cast
                parts.append((TELLING, clue.agrees))
                if not clue.is_telling:  # a telling column has its veto already
                    parts.append((-TELLING, clue.differs))
        if self.subject == subjects.PERSON:
            parts += self._namesakes()
        if self.subject == subjects.ORGANISATION:
            parts += self._branches()
        own = (*m.IDENTIFIERS, m.PERSONAL_NUMBER) if self.subject == subjects.PERSON else m.IDENTIFIERS
        identifiers = [clue.leaf("same") for clue in self.clues if clue.meaning in own or self._is_part_number(clue)]
        # An equal identifier proves nothing where distinct rows share it: an order's lines, or a person's payments.
        if identifiers and not self.subject.has_entries and not self._has_lines:
            parts.append((IDENTIFIED, joined("max", identifiers)))
        return _plus(bias + self._scarcity, *parts)

    def weight(self, clue: Clue) -> float:
        """The match weight of agreement in the column, log(m / u). At most, it lifts the prior to PROOF."""
        most = self._log_entities + PROOF
        rates = self.rates.columns[clue.name]
        # Records that share a firm's name, or the only column, are mostly duplicates. Counting them would overstate u.
        if len(self.clues) == 1 or (clue.meaning is m.ORGANISATION and self.subject == subjects.ORGANISATION):
            return most
        return float(np.clip(np.log((1 - rates.differs) / rates.chance), 0, most))

    @property
    def _log_entities(self) -> float:
        return float(np.log(max(self.rates.entities, FEWEST_ENTITIES)))

    @property
    def _scarcity(self) -> float:
        """The log-odds that a record has a duplicate at all, where those are low."""
        return float(np.clip(np.log(self.rates.duplicated / (1 - self.rates.duplicated)), RAREST_DUPLICATES, 0))

    @property
    def _has_lines(self) -> bool:
        """Whether distinct rows share an identifier, as the lines of an order do."""
        is_shared = any(c.meaning in m.IDENTIFIERS and self.rates.columns[c.name].is_shared for c in self.clues)
        return is_shared and self.subject != subjects.PUBLICATION

    def _is_part_number(self, clue: Clue) -> bool:
        """A model number that distinct things do not share identifies a product, as a barcode does."""
        is_own = clue.meaning is m.MODEL_NUMBER and not self.rates.columns[clue.name].is_shared
        return is_own and clue.is_defining

    def _namesakes(self) -> list[tuple[float, Node]]:
        """Against people who share only a name, and against colleagues, who share a given name and an office."""
        parts = []
        for meaning in CONTACTS:
            if differing := [clue.differs for clue in self.clues if clue.meaning is meaning]:
                parts.append(
                    (-ELSEWHERE, self._unless_any_agrees((*OWN, m.PHONE, m.STREET, m.POSTCODE), _highest(*differing)))
                )
        # A new family name may come with a marriage, but that takes proof.
        for clue in self.clues:
            if clue.meaning is m.FAMILY_NAME:
                parts.append((TELLING - DEFINING, self._unless_any_agrees(OWN, clue.differs)))
        return parts

    def _branches(self) -> list[tuple[float, Node]]:
        """Against firms of one name in two towns, where nothing shows that one has moved."""
        if not (towns := [clue.differs for clue in self.clues if clue.meaning is m.PLACE]):
            return []
        shown_by = (m.EMAIL, m.PHONE, m.STREET, m.POSTCODE, m.PERSONAL_NUMBER, m.COORDINATE)
        return [(-ELSEWHERE, self._unless_any_agrees(shown_by, _highest(*towns)))]

    def _unless_any_agrees(self, meanings: Sequence[m.Meaning], node: Node) -> Node:
        agreeing = [clue.agrees for clue in self.clues if clue.meaning in meanings]
        return joined("min", [node, total((1, Const(1.0)), (-1, ramp(_highest(*agreeing), 0, 0.5)))])

    def _codes(self) -> list[tuple[float, Node]]:
        """A product's long title mostly holds its model number, which counts as if it had a column of its own."""
        titles = [clue for clue in self.clues if clue.is_defining and clue.words > SHORT_NAME]
        if self.subject != subjects.PRODUCT or not titles:
            return []
        title = max(titles, key=self.weight)
        shared, unshared = title.leaf("serial_within"), title.leaf("serial_within", "unlike")
        credit = 0 if self.is_linking else CODES  # a link has its lead over the rivals instead
        return [(credit, ramp(shared, 0.3, 0.9)), (-CODES, ramp(unshared, 0.6, 1))]

    def _copy(self) -> tuple[float, Node]:
        """A bonus for rows that are equal in all the nearly full columns, if most columns are nearly full.

        Whole rows get copied, so this is far more common than the columns' separate rates would predict.
        """
        if len(self.clues) == 1 or self.is_linking:
            return 0, NOTHING
        full = [clue.leaf("same") for clue in self.clues if self.rates.columns[clue.name].is_full]
        if 2 * len(full) <= len(self.clues):
            return 0, NOTHING
        return COPIED - self._scarcity, joined("min", full)

    def _veto(self, clue: Clue) -> float:
        """What a clear difference in the column takes off the log-odds against relatives."""
        if clue.is_defining:
            return DEFINING
        if not clue.is_telling:
            return 0
        if not self.is_linking:
            return TELLING
        # One source may abbreviate what the other spells out. So the veto shrinks where links differ in the column more
        # often than its meaning suggests.
        return TELLING * float(
            min(np.log(self.rates.columns[clue.name].differs) / np.log(clue.meaning.comparison.differs), 1)
        )

    def _for(self, clue: Clue) -> Node:
        """The evidence of agreement in the column, against strangers."""
        weight = self.weight(clue)
        if clue.meaning in BY_FREQUENCY and clue.comparison == "name" and len(self.clues) > 1:
            # Term-frequency adjustment: a value of the usual rarity gets `weight`, and a rarer one more.
            usual = min(-np.log(self.rates.columns[clue.name].chance) / np.log(max(self.rates.records, 3)), 0.95)
            return _highest(total((weight / usual, clue.leaf("rare"))), total((weight * NEAR_NAME, clue.agrees)))
        evidence = total((weight, clue.agrees))
        if clue.meaning is m.TITLE and clue.has_words and len(self.clues) > 1:
            # Many works share a title such as "Editorial", so a title counts only as far as its shared words are rare.
            return joined("min", [evidence, total((2 * self._log_entities, clue.leaf("rare_words")))])
        if clue.meaning is m.MODEL_NUMBER:  # the other record may have it in its title
            return _highest(evidence, total((weight * NEAR_NAME, ramp(clue.leaf("found"), 0.7, 1))))
        return evidence

    def _against(self, clue: Clue) -> Node:
        """The evidence of a difference in the column, with the weight log((1 - u) / (1 - m))."""
        rates = self.rates.columns[clue.name]
        return total((max(np.log((1 - rates.chance) / rates.differs), 0), clue.differs))

    def _group(self, clue: Clue) -> str:
        """Columns that repeat each other, such as a town and its postcode, have the same group."""
        # A product's long title already names its brand and category, so those columns add nothing to it.
        has_long_title = any(other.is_defining and other.words > SHORT_NAME for other in self.clues)
        if (
            self.subject == subjects.PRODUCT
            and has_long_title
            and (clue.meaning in (m.TITLE, m.BRAND) or clue.is_aside)
        ):
            return m.TITLE.name
        stands_alone = clue.meaning in (m.UNKNOWN, m.VARIANT, m.AMOUNT, m.MEASUREMENT)
        stands_alone |= clue.meaning is m.PART_NUMBER and self.subject != subjects.PUBLICATION
        if stands_alone:
            return f"column {clue.name}"
        return clue.meaning.group or clue.meaning.name

    @staticmethod
    def _strongest(group: Sequence[Clue], evidence: Sequence[Node]) -> Node:
        """The strongest of a group's evidence. The parts of a name, position or street address add up first."""
        parts = [*NAME_PARTS, m.HOUSE_NUMBER]
        if sum(clue.meaning is m.STREET for clue in group) == 1:
            parts.append(m.STREET)
        if all(clue.is_defining for clue in group):
            parts.append(m.COORDINATE)
        added = [(1.0, node) for clue, node in zip(group, evidence, strict=True) if clue.meaning in parts]
        others = [node for clue, node in zip(group, evidence, strict=True) if clue.meaning not in parts]
        return _highest(total(*added), *others)

    @property
    def _linked_by(self) -> Clue | None:
        """The name or title by which the sources are linked, if they are linked by one."""
        named = [clue for clue in self.clues if clue.is_defining and clue.has_words]
        if not self.is_linking or self.subject == subjects.PERSON:
            return None
        return max(named, key=self.weight, default=None)

    def _leads(self) -> list[tuple[float, Node]]:
        """Terms that compare a link with its rivals, which are the other candidates of its two records.

        Two descriptions of one product may be less alike than those of two related products, so no fixed similarity
        tells them apart. A link therefore gains by its lead over the next best candidate, and loses if it is behind.
        """
        if (clue := self._linked_by) is None:
            return []
        measures = [("gram_cosine", (clue.name,) if len(self.clues) == 1 else ()), ("aligned", (clue.name,))]
        # One side's rivals count more if its records should each have exactly one partner. That is the "many" side of a
        # one-to-many link, or else the shorter list. `tilt` runs from -1/2 for the left side to 1/2 for the right.
        tilt = self.balance / 2
        if self.unique[0] != self.unique[-1]:
            tilt = 0.5 if self.unique[0] else -0.5
        # A record without a partner has a best candidate too. So a lead counts less if under half of them have one.
        trust = min(2 * self.rates.duplicated, 1) ** 2
        parts: list[tuple[float, Node]] = []
        for measure, columns in measures:
            for side, share in (("left", (1 - tilt) / 2), ("right", (1 + tilt) / 2)):
                lead = ramp(Leaf(measure, columns, f"lead_{side}"), 0, 0.4)
                parts.append((share * LEAD * trust, lead))
                parts.append((-share * LEAD, Leaf(measure, columns, f"rival_{side}")))
        return parts

    def _conflict(self, clue: Clue) -> Node:
        """The veto for values that each hold a word or number that the other lacks: Upper Mill and Lower Mill.

        Where duplicates hold stray words on one side at a rate r, they do so on both sides at about r squared, which
        gives a conflict the weight -2 log(r). That does for the words of a link, whose rivals also speak against a
        sibling. Any other conflict weighs half as much again. Adding 0.01 keeps the weights finite.
        """
        rates = self.rates.columns[clue.name]
        numbers = min(-3 * np.log(rates.stray_numbers + 0.01), 1.5 * DEFINING)
        if clue.meaning is m.STREET:  # a postcode or flat may be left out, but another number is another door
            numbers = max(numbers, DEFINING)
        words = min(-(2 if self.is_linking else 3) * np.log(rates.stray_words + 0.01), DEFINING)
        # In a link, a version may be what one source leaves out. The rivals tell there.
        version = DEFINING if clue.meaning.versions and not self.is_linking else 0
        return _highest(
            total((version, clue.leaf("extra_version"))),
            total((numbers, clue.leaf("number_conflict"))),
            total((words, ramp(clue.leaf("common_conflict"), 0.05, 0.25))),
            total((max(words - MISSPELT, 0), ramp(clue.leaf("word_conflict"), 0, 0.3))),
        )


NOTHING = Const(0.0)


def _highest(*nodes: Node) -> Node:
    """The maximum of nodes that are never negative, so that constant zeros can be left out."""
    return joined("max", [node for node in nodes if node != NOTHING] or [NOTHING])


def _plus(bias: float, *parts: tuple[float, Node]) -> Node:
    held = [(weight, node) for weight, node in parts if node != NOTHING]
    return total((1, Const(round(bias, 2))), *held)
