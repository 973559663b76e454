"""A column's header and a sample of its cells, with the statistics used to recognise and to pair columns."""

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
from evodedup.knowledge.meanings import DATE_TERMS, NAME_PARTS, WORDS, YES_OR_NO, Kind, Meaning

PROFILED_CELLS = 5_000
LONG_TEXT = 600  # a column whose mean length exceeds this is long text; product descriptions must stay below it
# A term shorter than this matches only a whole word of a header, or "city" would match "capacity" and "date" "update".
SHORTEST_INNER_TERM = 5
# These terms also match only whole words, since they are suffixes of "staffname", "teamname" and "hotelname".
WHOLE_WORD_TERMS = ("fname", "mname", "lname", "vname", "nname", "coname")
# These prefixes are split off, so that the short term in "billingzip" becomes a whole word.
QUALIFIER = r"\b(billing|shipping|mailing|delivery|customer|home|work)"
UNSPACED = re.compile("[\u3040-\u9fff]{2}")  # Japanese and Chinese headers have no spaces between their words


@dataclass(frozen=True)
class Profile:
    header: str
    cells: pa.Array
    numbers_rows: bool
    """Whether the whole column just numbers the rows: 1, 2, 3, in any order and with few gaps."""
    _shares: dict[str, float] = field(default_factory=dict)

    @cached_property
    def kind(self) -> Kind | None:
        """The kind that the values suggest, or None if every cell is missing."""
        ending = self.header_fit(DATE_TERMS)
        says_date = ending is not None and ending[1] == len("".join(self.header_words))
        return infer_kind(self.cells, has_day_numbers=says_date)

    @cached_property
    def wording(self) -> pa.Array:
        return clean(self.cells, "text")

    @cached_property
    def folded(self) -> pa.Array:
        """The cells that are not missing, folded."""
        return pc.utf8_trim_whitespace(fold(self.cells.filter(pc.not_equal(self.wording, ""))))

    @cached_property
    def header_words(self) -> list[str]:
        return header_words(self.header)

    @cached_property
    def variety(self) -> float:
        """The number of distinct values divided by the number of values."""
        return len(self.folded.unique()) / max(len(self.folded), 1)

    def share(self, pattern: str) -> float:
        """The share of the values that match the pattern."""
        if pattern not in self._shares:
            self._shares[pattern] = float(matches(self.folded, pattern).sum() / max(len(self.folded), 1))
        return self._shares[pattern]

    def header_fit(self, terms: str) -> tuple[bool, int, int] | None:
        """Returns (is_strong, end, length) for the best match of any of `terms` in the header, or None.

        Larger tuples are better. A strong term (one without `?`) wins, then the one that ends later, since a header's
        last word is usually its subject ("company phone"), then the longer one ("email address" beats "address").
        """
        joined = "".join(self.header_words)
        boundaries = [0, *accumulate(map(len, self.header_words))]
        fits = []
        for term, is_strong, pattern in _parsed(terms):
            for found in re.finditer(pattern, joined) if term in joined else ():
                start, end = found.span()
                is_word = start in boundaries and end in boundaries or UNSPACED.search(term)
                is_suffix = len(term) >= SHORTEST_INNER_TERM and end in boundaries
                is_prefix = len(term) > SHORTEST_INNER_TERM and start in boundaries and is_strong
                # A term must not start inside one word and run on into the next, as "lname" would in "legal name".
                straddles = start not in boundaries and any(start < cut < end for cut in boundaries)
                is_inner = (is_suffix or is_prefix) and term not in WHOLE_WORD_TERMS and not straddles
                if (is_word or is_inner) and (is_strong or end == len(joined) or start == 0 and self.kind == "date"):
                    fits.append((is_strong, end, len(term)))
        return max(fits, default=None)

    def suits(self, meaning: Meaning) -> bool:
        if meaning.names_entity and self.share(YES_OR_NO) == 1:  # a yes/no column ("is company") holds no names
            return False
        return self.kind in meaning.kinds and (not meaning.fits or self.share(meaning.fits) > 0.5)

    def kind_as(self, meaning: Meaning) -> Kind:
        """The kind to clean the column as, given its meaning. A name column with few distinct values stays a name."""
        if self.kind == "category" and meaning.identifying and meaning.keeps:
            return "name"
        # A numeric column keeps its inferred kind, because cleaning it as words would make 1932.0 differ from 1932.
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
    """Parses space-separated header terms into (letters, is_strong, regex). A term ending in `?` is weak."""
    parsed = []
    for term in fold(pa.array([terms]))[0].as_py().split():
        if letters := re.sub(r"[\W\d_]", "", term):
            parsed.append((letters, not term.endswith("?"), f"^{letters}$" if term.startswith("=") else letters))
    return parsed


def header_words(header: str) -> list[str]:
    """The words of a header, folded: `billingAddress_2` has `billing` and `address`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).replace("#", " number ")
    folded = fold(pa.array([spaced]))[0].as_py()
    return re.findall(r"[^\W\d_]+", re.sub(QUALIFIER, r"\1 ", folded))


def profile(header: str, cells: pa.Array) -> Profile:
    """Profiles a column from a sample of its cells, chosen by hash so that row order makes no difference."""
    sample = cells.take(np.argsort(hash_strings(cells))[:: len(cells) // PROFILED_CELLS + 1])
    sample = pc.utf8_slice_codeunits(sample, 0, 2 * LONG_TEXT)  # the start of a text is enough to recognise it
    return Profile(header, sample, bool(matches(sample, r"\d+").all()) and _numbers_rows(cells))


def _numbers_rows(cells: pa.Array) -> bool:
    if not len(cells) or not matches(cells, r"\d{1,9}").all():
        return False
    numbers = cells.cast(pa.int64()).to_numpy()
    return bool(np.ptp(numbers) < 2 * len(numbers) and len(np.unique(numbers)) == len(numbers))
