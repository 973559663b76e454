"""Finds the decisions of a run that a person should check: the pairs `label` would ask about, given its clusters."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits

from evodedup.blocking.plan import searched
from evodedup.evidence.context import Statistics
from evodedup.labelling.choose import Chooser, has_ids
from evodedup.labelling.likes import Likes
from evodedup.matching.binding import settled
from evodedup.matching.graph import FLOOR
from evodedup.records.pairs import Pairs, components, is_among, joined, pack, unpack
from evodedup.records.table import build_records, with_cells
from evodedup.results.run import Run
from evodedup.training import constants as c
from evodedup.training.answers.patterns import Patterns
from evodedup.training.answers.posterior import prior_of
from evodedup.training.pool import build_pool
from evodedup.training.start.adapting import adapt
from evodedup.training.subsample import connected_sample, only

CHOSEN_IN_TURN = 20  # rank this many questions by expected gain, and the rest by the pair's own uncertainty
LOOKED_AT, MOST_LISTED = 8, 3  # a run's summary considers the first 8 questions, and lists the best 3
WORTH_LISTING = 0.1  # list a question only if the run is at least this likely to be wrong about its pairs


@dataclass(frozen=True)
class OpenQuestion:
    pair: Pairs
    """One pair of the run's records."""
    is_joined: bool
    stands_for: str
    """A sentence on the pairs that this one represents, such as "212 pairs agree in everything but supplier"."""
    rows: float
    """About how many sampled rows would change cluster if the pairs it represents were decided the other way."""
    doubt: float
    """The mean probability that the run decided those pairs wrongly."""
    is_chance: bool
    """Whether the two records were kept apart, and agree no more than unrelated records might by chance."""


def for_review(run: Run, count: int) -> list[OpenQuestion]:
    """Returns up to `count` questions, at most one for each pair of clusters, since one answer settles that pair."""
    if len(run.records) < 2 or not all(map(len, run.sources)):
        return []
    trust = c.FORMULA_TRUST if run.stored.training.subject else c.LABELLED_TRUST
    with threadpool_limits(1, "blas"):
        return list(islice(_questions(run, _patterns(run, _least_sure(run, 2 * count)), trust), count))


def for_account(run: Run, patterns: Patterns | None) -> list[OpenQuestion]:
    """Returns the few questions likely to change most rows. Pass the training's `patterns` if it was on this data."""
    if len(run.records) < 2 or not all(map(len, run.sources)):
        return []
    with threadpool_limits(1, "blas"):
        found = islice(_questions(run, patterns or _patterns(run, _least_sure(run, 0)), trust=0), LOOKED_AT)
        listed = (one for one in found if one.doubt >= WORTH_LISTING and not one.is_chance)
        distinct = {(one.stands_for, one.is_joined): one for one in listed}
    return sorted(distinct.values(), key=lambda one: -one.rows * one.doubt**2)[:MOST_LISTED]


def _least_sure(run: Run, count: int) -> Pairs:
    notable = np.flatnonzero(run.probability > FLOOR)
    nearest = np.argsort(abs(run.probability[notable] - run.threshold), kind="stable")[:count]
    return run.context.candidates[notable[nearest]]


def _patterns(run: Run, also: Pairs) -> Patterns:
    """Computes column agreement patterns on a sample of the data that includes the pairs `also` and the constraints."""
    stored, sources = run.stored, run.sources
    fields = [field for field in stored.columns if field.parts or any(map(field.header_in, sources))] or stored.columns
    records = with_cells(build_records(sources, fields, run.roles), sources, fields)
    also = joined([also, run.constraints.must, run.constraints.never]).renamed(records.of_row[run.records.rows])
    also = unpack(also.packed())
    members, drawn = connected_sample(records, stored.within, c.MOST_RECORDS)
    members = np.unique(np.r_[members, also.left, also.right])
    also = also[searched(also, records.source, stored.within)].among(members)
    pool = build_pool(Statistics(only(records, members)), stored.within, also, np.searchsorted(members, drawn))
    return Patterns(pool, adapt(pool, len(records), stored.unique))


def _questions(run: Run, patterns: Patterns, trust: float) -> Iterator[OpenQuestion]:
    pool, (must, never) = patterns.pool, (run.constraints.must, run.constraints.never)
    if not len(pool):
        return
    in_run = run.records.of_row[pool.records.rows]
    pairs = unpack(pool.pairs.renamed(in_run).packed())
    clusters = pairs.renamed(run.clusters)
    is_joined = clusters.left == clusters.right
    probability = run.matcher.probabilities(pairs).clip(1e-12, 1 - 1e-12)
    odds = np.log(probability / (1 - probability) * (1 - run.threshold) / run.threshold)
    # Where clustering overruled a pair's score, give the pair weak log-odds that agree with the clustering.
    odds = np.where(is_joined, np.maximum(odds, c.LEAST_MEAN), np.minimum(odds, -c.LEAST_MEAN))
    is_yes, is_no = is_among(pairs.packed(), must.packed()), is_among(pairs.packed(), never.packed())
    asked = np.flatnonzero(is_yes | is_no)
    prior = prior_of(patterns, odds, trust)
    bound = pairs.renamed(components(must, len(run.records)))
    is_settled = (bound.left == bound.right) | run.is_forbidden(pairs)
    is_settled |= settled(run.scores.rules, pairs, len(run.records))
    chooser = Chooser(pool, run.stored.unique, prior.given(asked, is_yes[asked]), has_ids(pool, run.ids) & ~is_settled)
    surplus = patterns.surplus()
    likes, covered = Likes(patterns, len(run.records)), set()
    for place in _ranked(chooser):
        if (both := int(pack(clusters.left[place], clusters.right[place]))) in covered:
            continue
        covered.add(both)
        like = likes.of(place, chooser.is_open & (is_joined == is_joined[place]))
        doubt = float(abs(is_joined[place] - chooser.posterior.probability[like]).mean())
        is_chance = not is_joined[place] and surplus[place] < 0
        sentence, rows = likes.sentence(place, len(like)), float(chooser.weight[like].sum())
        yield OpenQuestion(pairs[place : place + 1], bool(is_joined[place]), sentence, rows, doubt, is_chance)


def _ranked(chooser: Chooser) -> Iterator[int]:
    yield from islice(chooser.in_turn(), CHOSEN_IN_TURN)
    ranked = np.argsort(-chooser.doubt * chooser.weight, kind="stable")
    yield from ranked[chooser.is_open[ranked]].tolist()
