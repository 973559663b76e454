"""A column's header and a sample of its cells, with the questions that recognising and pairing ask of them."""

import re
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evodedup.arrays.hashing import hash_strings
from evodedup.cleaning.clean import clean
from evodedup.cleaning.fold import as_mask, fold, matches
from evodedup.cleaning.kinds import infer_kind
from evodedup.cleaning.nicknames import known_names
from evodedup.knowledge.meanings import DATE_TERMS, NAME_PARTS, WORDS, Kind, Meaning

PROFILED_CELLS = 5_000
SHORTEST_GLUED_TERM = 5  # letters; "capacity" ends in "city", and "update" in "date"
LONG_TEXT = 600  # characters; a shop's description of a product is shorter, and holds its model number
INITIALLED = ("fname", "mname", "lname", "vname", "nname", "coname")
"""These count only as whole words, since they also end "staffname", "teamname" and "hotelname"."""
GLUED_QUALIFIER = r"\b(billing|shipping|mailing|delivery|customer|home|work)"
"""These are cut off the start of a word, since `city` or `zip` is too short to be looked for inside one."""
UNSPACED = re.compile("[\u3040-\u9fff]{2}")  # Japanese and Chinese headers have no spaces between their words


@dataclass(frozen=True)
class Profile:
    """A column's header and a sample of its cells."""

    header: str
    cells: pa.Array
    numbers_rows: bool
    """Whether the whole column counts the rows off: 1, 2, 3, in any order and with few gaps."""
    _shares: dict[str, float] = field(default_factory=dict)

    @cached_property
    def kind(self) -> Kind | None:
        """None if every cell is missing."""
        ending = self.header_fit(DATE_TERMS)
        says_date = ending is not None and ending[1] == len("".join(self.header_words))
        return infer_kind(self.cells, has_day_numbers=says_date)

    @cached_property
    def wording(self) -> pa.Array:
        return clean(self.cells, "text")

    @cached_property
    def folded(self) -> pa.Array:
        """The cells that hold a value."""
        return pc.utf8_trim_whitespace(fold(self.cells.filter(pc.not_equal(self.wording, ""))))

    @cached_property
    def header_words(self) -> list[str]:
        return header_words(self.header)

    @cached_property
    def variety(self) -> float:
        """Distinct values per value."""
        return len(self.folded.unique()) / max(len(self.folded), 1)

    def share(self, pattern: str) -> float:
        if pattern not in self._shares:
            self._shares[pattern] = float(matches(self.folded, pattern).sum() / max(len(self.folded), 1))
        return self._shares[pattern]

    def header_fit(self, terms: str) -> tuple[bool, int, int] | None:
        """How well the best of `terms` fits the header, or None. The last word of a header is usually its subject
        ("company phone"), and a longer term says more ("email address" than "address"). So a fit is whether the term
        is firm (has no `?`), where it ends and how long it is, and the highest fit is the best."""
        glued = "".join(self.header_words)
        ends = [0, *accumulate(map(len, self.header_words))]
        fits = []
        held = (term for term in _parsed(terms) if term[0] in glued)
        for term, is_firm, found in ((t, firm, f) for t, firm, pattern in held for f in re.finditer(pattern, glued)):
            start, end = found.span()
            is_word = start in ends and end in ends or UNSPACED.search(term)
            is_glued = len(term) >= SHORTEST_GLUED_TERM and end in ends
            is_glued |= len(term) > SHORTEST_GLUED_TERM and start in ends and is_firm
            # A term must not take only the end of one word with the next, as "lname" would of "legal name".
            is_glued &= term not in INITIALLED and (start in ends or not any(start < cut < end for cut in ends))
            if (is_word or is_glued) and (is_firm or end == len(glued) or start == 0 and self.kind == "date"):
                fits.append((is_firm, end, len(term)))
        return max(fits, default=None)

    def suits(self, meaning: Meaning) -> bool:
        return self.kind in meaning.kinds and (not meaning.fits or self.share(meaning.fits) > 0.5)

    def kind_as(self, meaning: Meaning) -> Kind:
        """The meaning decides how a column is cleaned, so that a short list of names is not taken for categories."""
        if self.kind == "category" and meaning.identifying and meaning.keeps:
            return "name"
        # As words, 1932.0 would not be 1932.
        is_numeric = meaning.kinds[0] in WORDS and self.share(r"-?\d+\.0+") > 0 and self.share(r"-?[\d.]+") > 0.5
        return self.kind if self.kind and (self.kind in meaning.keeps or is_numeric) else meaning.kinds[0]

    @cached_property
    def given_names(self) -> float:
        """The share of the distinct values that start with a known given name, or have one after a comma."""
        firsts = pc.replace_substring_regex(self.folded.unique(), r"^(?:[^,]*,\s*)?(?:mrs?\W+|ms\W+)?(\w*).*", r"\1")
        known = pc.is_in(clean(firsts, "name", meaning=NAME_PARTS["given"]), known_names())
        return float(as_mask(known).mean()) if len(firsts) else 0


@cache
def _parsed(terms: str) -> list[tuple[str, bool, str]]:
    """Each term's letters, whether it is firm, and the pattern that finds it."""
    parsed = []
    for term in fold(pa.array([terms]))[0].as_py().split():
        if letters := re.sub(r"[\W\d_]", "", term):
            parsed.append((letters, not term.endswith("?"), f"^{letters}$" if term.startswith("=") else letters))
    return parsed


def header_words(header: str) -> list[str]:
    """The words of a header, folded: `billingAddress_2` has `billing` and `address`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).replace("#", " number ")
    folded = fold(pa.array([spaced]))[0].as_py()
    return re.findall(r"[^\W\d_]+", re.sub(GLUED_QUALIFIER, r"\1 ", folded))


def profile(header: str, cells: pa.Array) -> Profile:
    """The sample keeps the values' shares, whatever the order of the rows."""
    sample = cells.take(np.argsort(hash_strings(cells))[:: len(cells) // PROFILED_CELLS + 1])
    sample = pc.utf8_slice_codeunits(sample, 0, 2 * LONG_TEXT)  # the start of a text tells what it is
    return Profile(header, sample, bool(matches(sample, r"\d+").all()) and _numbers_rows(cells))


def _numbers_rows(cells: pa.Array) -> bool:
    if not len(cells) or not matches(cells, r"\d{1,9}").all():
        return False
    numbers = cells.cast(pa.int64()).to_numpy()
    return bool(np.ptp(numbers) < 2 * len(numbers) and len(np.unique(numbers)) == len(numbers))
