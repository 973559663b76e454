"""Each pair's match probability, given the user's answers. An answer also shifts pairs that compare similarly.

Three hypotheses compete: (1) the formula misreads a column and the table is clean, (2) it misreads one and the table is
noisy, (3) it is about right. Under (1) and (2) its confident matches may be wrong, and so may its vetoes of pairs that
agree more than chance explains. Each hypothesis is a Gaussian process over the pairs' comparison vectors, or patterns
(Rasmussen and Williams, 2006, chapter 3), and is weighted by how well it predicted the answers.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evodedup.learners import probit
from evodedup.training import constants as c
from evodedup.training.answers.patterns import WHOLE_RECORD, Patterns


@dataclass(frozen=True)
class Hypothesis:
    mean: np.ndarray
    """The prior mean of each pair's latent value."""
    scale: float
    """The factor on the kernel."""
    share: float
    """The prior probability of this hypothesis."""


@dataclass(frozen=True)
class Prior:
    points: np.ndarray
    linear: float
    """The weight of the kernel's linear term, which lets an answer affect dissimilar pairs too."""
    hypotheses: tuple[Hypothesis, ...]

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.einsum("ij,ij->i", self.points, self.points)

    @cached_property
    def variance(self) -> np.ndarray:
        return 1 + self.linear * self._squares

    def likeness(self, some: np.ndarray | slice, others: np.ndarray) -> np.ndarray:
        """The kernel's radial (RBF) term: 1 for two pairs with the same pattern, falling to 0 as they differ."""
        return self._likeness(self.points[some] @ self.points[others].T, some, others)

    def kernel(self, some: np.ndarray | slice, others: np.ndarray) -> np.ndarray:
        products = self.points[some] @ self.points[others].T
        return self._likeness(products, some, others) + self.linear * products

    def _likeness(self, products: np.ndarray, some: np.ndarray | slice, others: np.ndarray) -> np.ndarray:
        return np.exp((products - self._squares[some, None] / 2 - self._squares[others] / 2) / c.PATTERN_LENGTH**2)

    def given(self, asked: np.ndarray, match: np.ndarray) -> "Posterior":
        """The posterior, given the answers `match` about the pairs at the pool indices `asked`."""
        agreement = self.hypotheses[-1].mean[asked] * np.where(match, 1, -1)
        kept = np.sort(np.argsort(agreement, kind="stable")[: c.MOST_ANSWERS])
        asked, match = asked[kept], match[kept]
        covariance = self.kernel(asked, asked).astype(float)
        fits = [probit.fit(one.mean[asked], one.scale * covariance, match) for one in self.hypotheses]
        evidence = np.array([fit.log_evidence for fit in fits])
        shares = np.exp(evidence - evidence.max()) * [one.share for one in self.hypotheses]
        return Posterior(self, asked, match, fits, (shares / shares.sum()).tolist())


def prior_of(patterns: Patterns, odds: np.ndarray, trust: float = c.FORMULA_TRUST) -> Prior:
    """The prior from a formula's log-odds `odds`. `trust` is the probability that it reads every column correctly."""
    # Whole-record similarity raises or lowers the prior mean, independently of the formula.
    alike = c.ALIKE_SLOPE * (patterns.pool.score(WHOLE_RECORD) - c.USUALLY_ALIKE)
    joined = np.tanh(odds / c.SURE_ODDS) * np.maximum(c.JOINED_MEAN + alike, c.LEAST_MEAN)
    vetoed = np.minimum(c.VETOED_MEAN + c.SURPLUS_SLOPE * np.minimum(patterns.surplus(), 0) + alike, -c.LEAST_MEAN)
    misread = np.where(odds > 0, joined, np.maximum(odds / 2, vetoed))
    right = np.minimum(odds / 2, c.SURE_MATCH)
    points = patterns.points(odds)
    # Centre the linear kernel on the uncertain pairs, and normalise it so that more columns do not add variance.
    doubt = probit.chance(-abs(misread), np.ones(1)) + 1e-9
    doubt = (doubt / max(doubt.sum(), 1e-9)).astype(np.float32)
    points -= doubt @ points
    linear = 1 / max(float(doubt @ (points**2).sum(axis=1)), c.NARROW_TABLE)
    hypotheses = (
        Hypothesis(c.CLEAN_SCALE * misread.astype(np.float32), c.CLEAN_SCALE**2, (1 - trust) / 2),
        Hypothesis(misread.astype(np.float32), 1, (1 - trust) / 2),
        Hypothesis(right.astype(np.float32), 1, trust),
    )
    return Prior(points, linear, hypotheses)


@dataclass(frozen=True)
class Posterior:
    prior: Prior
    asked: np.ndarray
    match: np.ndarray
    fits: list[probit.Probit]
    shares: list[float]
    """For each hypothesis, its probability given the answers."""

    @cached_property
    def probability(self) -> np.ndarray:
        """The probability of a match, for each pair of the pool."""
        return self.probability_of(slice(None))

    def probability_of(self, indices: np.ndarray | slice) -> np.ndarray:
        chances = (probit.chance(mean, variance) for mean, variance, _ in self._latent(indices))
        return np.sum([share * chance for share, chance in zip(self.shares, chances, strict=True)], axis=0)

    @property
    def held_out(self) -> np.ndarray:
        """The leave-one-out probability of each answer, given all the others."""
        return 1 / np.dot(self.shares, [1 / fit.held_out for fit in self.fits])

    def without(self, index: int) -> "Posterior":
        return self.prior.given(self.asked[self.asked != index], self.match[self.asked != index])

    def outlooks(self, questions: np.ndarray, targets: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yields, for no and then yes: each question's probability of that answer, and the targets' posteriors."""
        kernel, with_answers = self.prior.kernel(questions, targets), self.prior.kernel(targets, self.asked)
        latent = zip(self.prior.hypotheses, self.shares, self._latent(questions), self._latent(targets), strict=True)
        likelihood, after = np.zeros((2, len(questions), 1)), np.zeros((2, len(questions), len(targets)))
        for hypothesis, share, (own_mean, own_variance, explained), (mean, variance, _) in latent:
            covariance = hypothesis.scale * (kernel - explained @ with_answers.T)
            for answer in (False, True):
                chance, step, shrinkage = probit.update(own_mean[:, None], own_variance[:, None], answer)
                moved = probit.chance(mean + covariance * step, variance - covariance**2 * shrinkage)
                likelihood[int(answer)] += share * chance
                after[int(answer)] += share * chance * moved
        return zip(likelihood[..., 0], after / likelihood, strict=True)

    def _latent(self, indices: np.ndarray | slice) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """For each hypothesis: the pairs' latent means and variances, and kernel(pairs, answers) @ precision."""
        kernel = self.prior.kernel(indices, self.asked)
        for hypothesis, fit in zip(self.prior.hypotheses, self.fits, strict=True):
            explained = kernel @ (hypothesis.scale * fit.precision)
            variance = hypothesis.scale * (self.prior.variance[indices] - np.einsum("ij,ij->i", explained, kernel))
            yield hypothesis.mean[indices] + kernel @ (hypothesis.scale * fit.weights), variance, explained
