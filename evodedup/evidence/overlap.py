"""Evidence from the tokens that two texts share, each weighted by its rarity."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evodedup.arrays.parallel import batches
from evodedup.evidence import tokens as cuts
from evodedup.evidence.context import Statistics
from evodedup.evidence.measure import Compare, Measure, Sql, capped, of_values
from evodedup.evidence.tokens import Cut, Tokens
from evodedup.records.pairs import Pairs

TOKENS_AT_ONCE = 500_000  # tokens per batch on each side, which bounds the memory for long texts
Overlap = Callable[[Tokens, np.ndarray, np.ndarray], np.ndarray]


def _per_row(reduce: np.ufunc, data: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Reduces the stored entries of each row of a CSR matrix. An empty row gives 0."""
    result = np.zeros(len(starts) - 1)
    filled = np.flatnonzero(np.diff(starts))
    result[filled] = reduce.reduceat(data, starts[filled])
    return result


def _cosine(tokens: Tokens, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    shared = tokens.weights[one].multiply(tokens.weights[other])
    return _per_row(np.add, shared.data, shared.indptr) / (tokens.length[one] * tokens.length[other])


def _within(tokens: Tokens, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The weighted overlap coefficient: weight of the shared tokens / min(total weight of each text)."""
    shared = tokens.weights[one].multiply(tokens.weights[other])
    return _per_row(np.add, np.sqrt(shared.data), shared.indptr) / np.minimum(tokens.mass[one], tokens.mass[other])


def _clash(tokens: Tokens, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Finds each side's rarest token that the other side lacks, and returns the lower of the two rarities."""
    unshared = tokens.weights[one] - tokens.weights[other]
    only_one, only_other = (_per_row(end, unshared.data, unshared.indptr) for end in (np.maximum, np.minimum))
    return np.minimum(only_one, -only_other)


def _over(cut: Cut, overlap: Overlap) -> Compare:
    def compare(statistics: Statistics, columns: tuple[str, ...], one: np.ndarray, other: np.ndarray) -> np.ndarray:
        tokens = statistics.tokens(columns, cut)
        has_tokens, differ = (tokens.mass[one] > 0) & (tokens.mass[other] > 0), one != other
        result = np.where(has_tokens, float(overlap is not _clash), np.nan)  # equal values: 1, but 0 for a clash
        held = np.flatnonzero(has_tokens & differ)
        each = tokens.weights.nnz // tokens.weights.shape[0] + 1
        for part in batches(len(held), TOKENS_AT_ONCE // each + 1):
            result[held[part]] = overlap(tokens, one[held[part]], other[held[part]]).clip(0, 1)
        if overlap is _clash:
            return result
        return capped(result, differ, statistics.records.column(columns).loose, one, other)

    return of_values(compare)


def _found(statistics: Statistics, columns: tuple[str, ...], pairs: Pairs) -> np.ndarray:
    """The share of a value's trigram weight that occurs anywhere in the other record; the max of both directions."""
    records = statistics.records
    whole = statistics.tokens((), cuts.tight_grams)
    own = statistics.memo.get((columns, _found), lambda: _among(statistics.tokens(columns, cuts.tight_grams), whole))
    codes = records.column(columns).codes
    result = np.full(len(pairs), np.nan)
    for one, other in ((pairs.left, pairs.right), (pairs.right, pairs.left)):
        at = np.flatnonzero(own.mass[codes[one]] > 0)
        shared = own.weights[codes[one[at]]].multiply(whole.weights[records.whole.codes[other[at]]])
        share = _per_row(np.add, np.sqrt(shared.data), shared.indptr) / own.mass[codes[one[at]]]
        result[at] = np.fmax(result[at], share.clip(0, 1))
    return result


def _among(own: Tokens, whole: Tokens) -> Tokens:
    """Re-indexes a column's tokens (`own`) to use the vocabulary and rarities of the whole records (`whole`)."""
    from scipy.sparse import csr_array

    _, here, there = np.intersect1d(own.vocabulary, whole.vocabulary, assume_unique=True, return_indices=True)
    moved = csr_array((np.ones(len(here)), (here, there)), shape=(len(own.vocabulary), len(whole.vocabulary)))
    held = (own.weights @ moved).sorted_indices()
    return replace(whole, indices=held.indices, starts=held.indptr)


OVERLAP_SQL: dict[Overlap, str] = {
    _cosine: "$a.shared_square / sqrt($a.square * $b.square)",
    _within: "($a.shared_mass + $b.shared_mass) / 2 / least($a.mass, $b.mass)",
    _clash: "CASE WHEN $a.mass + $b.mass > 0 THEN least($a.unshared, $b.unshared) END",
}
FOUND_SQL = Sql("greatest($a.shared_mass / $a.mass, $b.shared_mass / $b.mass)", tokens=cuts.CUT_SQL[cuts.tight_grams])


def _measures(name: str, cut: Cut, noun: str, cost: float) -> dict[str, Measure]:
    """Builds the cosine, within and clash measures for one tokeniser. Their descriptions call its tokens `noun`."""
    wordings = {
        _cosine: ("{} has [mostly|partly] the same " + noun, "{} has [mostly|partly] different " + noun),
        _within: ("one {} contains [|some of ]the other's " + noun, f"each {{}} has {noun} that the other lacks"),
        _clash: (f"each {{}} has [distinctive |]{noun} that the other lacks", ""),
    }
    return {
        f"{name}_{how}": Measure(
            _over(cut, overlap),
            ("text",),
            cost,
            *wordings[overlap],
            basis=f"the {'shared ' if overlap is _within else ''}{noun} in {{}}",
            grows_with_length=True,
            sql=Sql(OVERLAP_SQL[overlap], tokens=cuts.CUT_SQL[cut]),
            is_capped=overlap is not _clash,
            counts=(cut,),
        )
        for how, overlap in {"cosine": _cosine, "within": _within, "clash": _clash}.items()
    }


MEASURES = {
    **_measures("word", cuts.words, "words", 400),
    **_measures("gram", cuts.grams, "text", 1000),
    **_measures("digit", cuts.digits, "numbers", 250),
    **_measures("code", cuts.codes, "ID-like codes", 300),
    **_measures("serial", cuts.serials, "pieces of codes", 400),
    "found": Measure(
        _found,
        ("name", "code"),
        3000,
        "{} [appears|partly appears] somewhere in the other record",
        "{} is [|partly ]absent from the other record",
        reads_whole=True,
        sql=FOUND_SQL,
        counts=(cuts.tight_grams,),
    ),
}
