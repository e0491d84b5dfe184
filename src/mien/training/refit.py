"""Move a decision towards a few people's photos, no further than they justify.

Tens of people can't teach a Gaussian process, nor show the rates that a search needs. So the old process and the shape
of its measured tails stay. The photos give a shift for each row of thresholds, and three numbers for the log odds: a
scale, an offset, and a slope in the similarity of identity. The process distrusts two photos that share a camera,
and the slope undoes that where all of them do.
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
_PRIOR = np.array([0.3, 3.0, 3.0])  # the deviations of the logarithm of the scale, of the offset, and of the slope
# The pairs of the same two people, or of one person with themselves, are one independent case.
_ERRORS = 2  # a shift is measured at the rate at which this many cases are in error
_PRIOR_CASES = 40  # what an old threshold counts as, against cases that would lower it
_RESAMPLES = 200
_TAIL_SHARE = 20  # resampling looks only at the pairs within this many times the rate


def refit(base: Decision, counted: Bools, trials: Trials, others: Sequence[Trials] = (), *, seed: int = 0) -> Decision:
    """Probabilities from `trials`, and thresholds that also hold on the `others`.

    `counted` marks the similarities that tell of identity.
    """
    collections, rng = [each.only(each.usable) for each in (trials, *others)], np.random.default_rng(seed)
    old = [judge_trials(base.inputs, base.posterior, each) for each in collections]
    own, parts = collections[0], np.flatnonzero(counted)
    centre, spread = base.posterior.centre[parts], base.posterior.spread[parts]
    identity = (own.similarities[:, parts] - centre).sum(axis=1) / spread.sum()
    worth = _PAIRS_PER_PERSON * len(set(own.people[own.pairs[own.same, 0]]))
    scale, offset, slope = rescaling(old[0].mean, identity, own.same, own.counts, worth)
    slopes = np.zeros(len(base.posterior.centre))
    slopes[parts] = slope * spread / spread.sum()
    posterior = rescaled(base.posterior, scale, offset, slopes)

    members, accept, reject = len(set(trials.people)), [], []
    search = default_far(members) / members  # the rate for each member, in a search among all these people
    for each, before in zip(collections, old, strict=True):
        after = judge_trials(base.inputs, posterior, each)
        accept.append(_moved(base.accept, before.for_same, after.for_same, each, ~each.same, search, rng))
        reject.append(_moved(base.reject, before.for_different, after.for_different, each, each.same, DEFAULT_FRR, rng))
    alone = with_thresholds(base.inputs, posterior, collections)
    return replace(
        alone,
        accept=_filled(np.fmax.reduce(accept), alone.accept),
        reject=_filled(np.fmax.reduce(reject), alone.reject),
    )


def rescaling(scores: Doubles, identity: Array, same: Bools, counts: Array, worth: float) -> tuple[float, float, float]:
    """The most probable a, b and c >= 0 in log odds of `a scores + b + c identity`. Each class has that `worth`."""
    require_both_kinds(same)
    signs, weights = np.where(same, 1, -1), counts * worth / np.where(same, counts[same].sum(), counts[~same].sum())

    def loss(point: Doubles) -> float:
        likelihood = weights @ log_expit(signs * (np.exp(point[0]) * scores + point[1] + point[2] * identity))
        return float(np.sum((point / _PRIOR) ** 2) / 2 - likelihood)

    log_scale, offset, slope = optimize.minimize(loss, np.zeros(3), bounds=[(None, None), (None, None), (0, None)]).x
    return float(np.exp(log_scale)), float(offset), float(slope)


def rescaled(old: Posterior, scale: float, offset: float, slopes: Doubles | float = 0.0) -> Posterior:
    """The posterior of `scale` times the latent function, plus `offset` and `slopes` times the standardised inputs."""
    mixture, centres = old.basis.mixture, len(old.basis.centres)
    # The kernel grows by the square of the scale, and so do the basis functions at the centres.
    factors = np.where(np.arange(len(old.weights)) < centres, 1 / scale, scale)
    weights = old.weights * factors
    weights[centres:-1] += slopes
    weights[-1] += offset
    basis = replace(old.basis, mixture=replace(mixture, weights=scale**2 * mixture.weights))
    return replace(
        old, basis=basis, weights=weights, explained=old.explained * factors, remaining=old.remaining * factors
    )


def _moved(
    table: Thresholds, old: Doubles, new: Doubles, trials: Trials, wrong: Bools, least: float, rng: np.random.Generator
) -> Doubles:
    """The levels of `table` for the `new` evidence, given the pairs for which its verdict is `wrong`. NaN if unknown.

    The prior is the old level, on the new evidence's scale. It is tested as near as the pairs allow to the `least`
    rate that will be used. If they exceed it, it rises to their level's upper bound. If that bound is lower, it falls
    part of the way. Otherwise it stays.
    """
    levels, labels = np.full(table.levels.shape, np.nan), np.unique(trials.people, return_inverse=True)[1]
    for row, kind in enumerate((wrong & ~trials.pooled, wrong & trials.pooled)):
        people, counts = np.sort(labels[trials.pairs[kind]], axis=1), trials.counts[kind]
        cases = len(np.unique(people @ np.array([len(labels), 1])))
        rate = min(max(_ERRORS / max(cases, 1), least, table.least_rate), table.rates[-1])
        if cases < _ERRORS or rate < table.least_rate:
            levels[row] = levels[0]
            continue
        both = np.array([old[kind], new[kind]])
        means, variances = np.average(both, axis=1, weights=counts), np.diag(np.cov(both, fweights=counts)) + 1e-12
        prior = replace(table, levels=(table.levels - means[0]) * np.sqrt(variances[1] / variances[0]) + means[1])
        level, bound = exceeded(new[kind], counts, people, rate, rng) - prior.at(rate)[row]
        shift = max(level, bound) if level > 0 else min(bound, 0) * cases / (cases + _PRIOR_CASES)
        levels[row] = prior.levels[row] + shift
    return levels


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
