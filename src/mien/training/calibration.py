"""Fit the decision: one Gaussian process to the cross-fitted scores of all collections, then its thresholds."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mien._internal.arrays import Bools, Doubles, Floats
from mien.errors import DataError
from mien.model.decision import Decision, Inputs
from mien.model.recipes import Calibration
from mien.training.thresholds import with_thresholds
from mien.training.trials import Trials

_POOLED_SHARE = 0.25


class Collection(NamedTuple):
    """Trials with their `share` of the pairs that the Gaussian process learns from. Only `real` ones set thresholds."""

    name: str
    trials: Trials
    share: float
    real: bool = True


def calibrate(settings: Calibration, collections: Sequence[Collection], seed: int = 0) -> Decision:
    """The first of the `collections` holds the training people."""
    rng, total = np.random.default_rng(seed), sum(each.share for each in collections)
    samples = [
        sample_pairs(each.trials, settings.inputs, round(settings.pairs * each.share / total), rng)
        for each in collections
    ]
    for each, (_, same, weights) in zip(collections, samples, strict=True):
        weights[~same] *= settings.margin if each.real else settings.simulated_margin
    X, same, weights = (np.concatenate(column) for column in zip(*samples, strict=True))
    require_both_kinds(same)
    process = settings.process.build(seed).fit(X, same, weights)
    real = [each.trials for each in collections if each.real]
    decision = with_thresholds(settings.inputs, process.posterior_, real, settings.margin)
    return replace(decision, accept=replace(decision.accept, levels=decision.accept.levels + np.log(settings.headroom)))


def require_both_kinds(same: Bools) -> None:
    if same.all() or not same.any():
        raise DataError("calibration needs pairs of one person from different sessions, and pairs of two people")


def sample_pairs(trials: Trials, inputs: Inputs, count: int, rng: np.random.Generator) -> tuple[Floats, Bools, Doubles]:
    """Up to `count` pairs of one person and twice as many of two, with weights that make the odds even."""
    same, pooled, usable = trials.same, trials.pooled, trials.usable
    rows, weights = [np.zeros(0, np.int64)], [np.zeros(0)]
    for kind, share in ((usable & ~pooled, 1 - _POOLED_SHARE), (usable & pooled, _POOLED_SHARE)):
        mates, impostors = np.flatnonzero(kind & same), np.flatnonzero(kind & ~same)
        if size := min(round(count * share), len(mates), len(impostors)):
            # Every person counts alike, however many photos they have.
            _, owners, own = np.unique(trials.people[trials.pairs[mates, 0]], return_inverse=True, return_counts=True)
            drawn = rng.permutation(impostors)[: 2 * size]
            rows += [rng.choice(mates, size, p=1 / own[owners] / len(own)), drawn]
            weights += [np.ones(size), size * trials.counts[drawn] / trials.counts[drawn].sum()]
    chosen = np.concatenate(rows)
    return inputs.of(*trials.evidence(chosen)), same[chosen], np.concatenate(weights)
