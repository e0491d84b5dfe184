"""Move a decision towards a few people's photos, no further than they justify.

Tens of people can't teach a Gaussian process, nor show the rates that a search needs. So the old process and the shape
of its measured tails stay. The photos give a scale and an offset for the log odds, and a shift for each row of
thresholds. Pairs keep their order.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import optimize
from scipy.special import log_expit

from mien._internal.arrays import Array, Bools, Doubles
from mien.gp.posterior import Posterior
from mien.model.decision import DEFAULT_FRR, Decision, Thresholds
from mien.model.search import default_far
from mien.training.calibration import require_both_kinds
from mien.training.thresholds import CONFIDENCE, judge_trials, with_thresholds
from mien.training.trials import Trials

_PAIRS_PER_PERSON = 5  # what one person's pairs of each kind count as, however many there are
_PRIOR = np.array([0.3, 3.0])  # the deviations of the logarithm of the scale, and of the offset
# The pairs of the same two people, or of one person with themselves, are one independent case.
_ERRORS = 2  # a shift is measured at the rate at which this many cases are in error
_PRIOR_CASES = 40  # what an old threshold counts as, against cases that would lower it
_RESAMPLES = 200
_TAIL_SHARE = 20  # resampling looks only at the pairs within this many times the rate


def refit(base: Decision, trials: Trials, others: Sequence[Trials] = (), *, seed: int = 0) -> Decision:
    """Probabilities from `trials`, and thresholds that also hold on the `others`."""
    collections, rng = [trials, *others], np.random.default_rng(seed)
    judged = [judge_trials(base.inputs, base.posterior, each) for each in collections]
    members, accept, reject = len(set(trials.people)), [], []
    search = default_far(members) / members  # the rate for each member, in a search among all these people
    for each, evidence in zip(collections, judged, strict=True):
        kinds = [evidence.usable & (evidence.pooled == pooled) for pooled in (False, True)]
        accept.append(_shifts(base.accept, evidence.for_same, each, [k & ~each.same for k in kinds], search, rng))
        reject.append(
            _shifts(base.reject, evidence.for_different, each, [k & each.same for k in kinds], DEFAULT_FRR, rng)
        )
    rows = judged[0].usable
    people = len(set(trials.people[trials.pairs[trials.same, 0]]))
    scale, offset = rescaling(judged[0].mean[rows], trials.same[rows], trials.counts[rows], _PAIRS_PER_PERSON * people)
    own = with_thresholds(base.inputs, rescaled(base.posterior, scale, offset), collections)
    return replace(
        own,
        accept=_filled(scale * (base.accept.levels + np.fmax.reduce(accept)[:, None]) + offset, own.accept),
        reject=_filled(scale * (base.reject.levels + np.fmax.reduce(reject)[:, None]) - offset, own.reject),
    )


def rescaling(scores: Doubles, same: Bools, counts: Array, worth: float) -> tuple[float, float]:
    """The most probable scale and offset of `scores`, by logistic regression. Each kind of pair has that `worth`."""
    require_both_kinds(same)
    signs, weights = np.where(same, 1, -1), counts * worth / np.where(same, counts[same].sum(), counts[~same].sum())

    def loss(point: Doubles) -> float:
        likelihood = weights @ log_expit(signs * (np.exp(point[0]) * scores + point[1]))
        return float(np.sum((point / _PRIOR) ** 2) / 2 - likelihood)

    log_scale, offset = optimize.minimize(loss, np.zeros(2)).x
    return float(np.exp(log_scale)), float(offset)


def rescaled(old: Posterior, scale: float, offset: float) -> Posterior:
    """The posterior of `scale` times the latent function, plus `offset`."""
    mixture = old.basis.mixture
    # The kernel grows by the square of the scale, and so do the basis functions at the centres.
    factors = np.where(np.arange(len(old.weights)) < len(old.basis.centres), 1 / scale, scale)
    weights = old.weights * factors
    weights[-1] += offset
    basis = replace(old.basis, mixture=replace(mixture, weights=scale**2 * mixture.weights))
    return replace(
        old, basis=basis, weights=weights, explained=old.explained * factors, remaining=old.remaining * factors
    )


def _shifts(
    table: Thresholds, evidence: Doubles, trials: Trials, kinds: Sequence[Bools], least: float, rng: np.random.Generator
) -> Doubles:
    """How far to move each row of `table`, given the pairs of each of the `kinds`. NaN where that can't be told.

    It is measured as near as the pairs allow to the `least` rate that will be used.
    The old level is the prior. If the pairs exceed it, it rises to their level's upper bound. If that bound is lower,
    it falls part of the way. Otherwise it stays.
    """
    shifts, labels = np.full(len(kinds), np.nan), np.unique(trials.people, return_inverse=True)[1]
    for row, kind in enumerate(kinds):
        people = np.sort(labels[trials.pairs[kind]], axis=1)
        cases = len(np.unique(people @ np.array([len(labels), 1])))
        rate = min(max(_ERRORS / max(cases, 1), least, table.least_rate), table.rates[-1])
        if cases >= _ERRORS and rate >= table.least_rate:
            level, bound = exceeded(evidence[kind], trials.counts[kind], people, rate, rng) - table.at(rate)[row]
            shifts[row] = max(level, bound) if level > 0 else min(bound, 0) * cases / (cases + _PRIOR_CASES)
    return np.where(np.isnan(shifts), shifts[0], shifts)


def exceeded(evidence: Doubles, counts: Array, people: Array, rate: float, rng: np.random.Generator) -> Doubles:
    """The level that a share `rate` of the pairs exceed, and an upper confidence bound on it.

    One person's pairs rise and fall together, so the bound comes from a Bayesian bootstrap of the `people`.
    """
    order = np.argsort(-evidence)
    order = order[: np.searchsorted(np.cumsum(counts[order]), _TAIL_SHARE * rate * counts.sum()) + 1]
    size = people.max() + 1
    totals = np.bincount(people @ np.array([size, 1]), counts, size**2).reshape(size, size)
    (first, second), levels = people[order].T, []
    for weights in np.vstack([np.ones(size), rng.exponential(size=(_RESAMPLES, size))]):
        total = weights @ totals @ weights - np.diag(totals) @ (weights**2 - weights)
        above = np.cumsum(counts[order] * weights[first] * np.where(first == second, 1, weights[second]))
        levels.append(evidence[order[min(np.searchsorted(above, rate * total), len(order) - 1)]])
    return np.array([levels[0], np.quantile(levels[1:], CONFIDENCE)])


def _filled(levels: Doubles, own: Thresholds) -> Thresholds:
    """`levels`, and where the old calibration ran out, those that the new photos support by themselves."""
    filled = np.where(np.isnan(levels), own.levels, levels)
    rising = np.fmax.accumulate(filled[:, ::-1], axis=1)[:, ::-1]
    return replace(own, levels=np.where(np.isnan(filled), np.nan, rising))
