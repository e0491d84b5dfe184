"""Fit the decision: one Gaussian process for all collections, and thresholds that hold on the worst of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from mien._internal.arrays import Array, Bools, Doubles, Floats, Indices
from mien._internal.parallel import batches, threaded
from mien.errors import DataError
from mien.faces.quality import FIT, SHADOW, SHARPNESS, SINGLENESS, TURN
from mien.gp.posterior import Posterior
from mien.model.decision import Decision, Inputs, Judgements, Thresholds, judge
from mien.model.recipes import Recipe
from mien.training.trials import Trials

RATES = np.array([float(f"{digit}e{power}") for power in range(-7, 0) for digit in (1, 2, 3, 5)])
_PLAIN = Inputs((SINGLENESS,), (SINGLENESS,))
_WITH_QUALITY = Inputs((SHARPNESS, FIT, SINGLENESS), (SHARPNESS, TURN, SHADOW, SINGLENESS))
_PAIRS = 24_000  # of each class, over all collections, that the Gaussian process is fitted to
_POOLED_SHARE = 0.2
# Strangers are ranked by likeness and cut at these shares. As many are drawn from each group, so the few that set
# thresholds are well covered.
_HARD_SHARES = np.array([0.004, 0.04])
# Odds of 1 / rate would bound false accepts if the probabilities were exact. Collections that calibration has not
# seen need a margin, so however clean the seen ones are, `same` needs this share of those odds.
_LEAST_MARGIN = 0.06
_PHOTOS_PER_MEETING = 20  # more photo pairs of the same two people add no certainty
# A stand-in gathers the pairs of one person who is filed under two names, so its few highest strangers set no level.
_STAND_IN_ERRORS = 5


class Weight(NamedTuple):
    """A collection's `share` in the probabilities, and how many times over each of its pairs of `strangers` counts."""

    share: float
    strangers: float = 1.0


def calibrate(
    recipe: Recipe,
    collections: Sequence[tuple[Trials, Weight]],
    counted: Bools,
    seed: int = 0,
    lessons: Sequence[tuple[Trials, Weight]] = (),
) -> Decision:
    """`counted` marks the parts that tell identity.

    `lessons` shape the probabilities like `collections`, but no error rate is promised on them.
    """
    inputs = _WITH_QUALITY if recipe.robust else _PLAIN
    posterior = fit_posterior(recipe, inputs, [*collections, *lessons], counted, seed)
    shares = [weight.share for _, weight in collections]
    return with_thresholds(inputs, posterior, [trials for trials, _ in collections], shares)


def fit_posterior(
    recipe: Recipe, inputs: Inputs, collections: Sequence[tuple[Trials, Weight]], counted: Bools, seed: int = 0
) -> Posterior:
    rng, total = np.random.default_rng(seed), sum(weight.share for _, weight in collections)
    samples = [
        sample_pairs(trials, inputs, round(_PAIRS * weight.share / total), counted, rng)
        for trials, weight in collections
    ]
    X, same, weights = (np.concatenate(column) for column in zip(*samples, strict=True))
    if same.all() or not same.any():
        raise DataError("calibration needs pairs of one person from different sessions, and pairs of two people")
    strangers = np.repeat([weight.strangers for _, weight in collections], [len(rows) for rows, _, _ in samples])
    weights = weights * np.where(same, weights[~same].sum() / weights[same].sum(), strangers)
    posterior: Posterior = recipe.decision.build(seed).fit(X, same, weights).posterior_
    return posterior


def with_thresholds(
    inputs: Inputs, posterior: Posterior, collections: Sequence[Trials], weights: Sequence[float] | None = None
) -> Decision:
    """False accepts are held on the worst collection, and false rejects on their weighted mean."""
    accept: dict[bool, list[Doubles]] = {False: [], True: []}
    reject: dict[bool, list[Doubles]] = {False: [], True: []}
    deviations = []
    for trials in collections:
        judged, same = judge_trials(inputs, posterior, trials), trials.same
        labels = np.unique(trials.people, return_inverse=True)[1][trials.pairs]
        meetings = labels.min(axis=1) * len(trials.people) + labels.max(axis=1)
        least = _STAND_IN_ERRORS if trials.stand_in else 0
        for pooled in (False, True):
            rows = (judged.pooled == pooled) & judged.usable
            accept[pooled].append(_levels(judged.for_same[rows & ~same], meetings[rows & ~same], least))
            reject[pooled].append(_levels(judged.for_different[rows & same], meetings[rows & same]))
        deviations.append(np.quantile(judged.deviation, 0.99))
    worst = np.maximum(np.fmax.reduce(_extended(accept), axis=1), np.log(_LEAST_MARGIN / RATES))
    tables = np.ma.masked_invalid(_extended(reject))
    usual = np.ma.filled(np.ma.average(tables, axis=1, weights=weights), np.nan)
    return Decision(inputs, posterior, _thresholds(worst), _thresholds(usual), float(max(deviations)))


def judge_trials(inputs: Inputs, posterior: Posterior, trials: Trials) -> Judgements:
    parts = list(
        threaded(
            lambda batch: judge(inputs, posterior, *trials.evidence(batch)),
            batches(len(trials.pairs), 65_536),
        )
    )
    return Judgements(*(np.concatenate([getattr(part, name) for part in parts]) for name in Judgements.__annotations__))


def sample_pairs(
    trials: Trials, inputs: Inputs, count: int, counted: Bools, rng: np.random.Generator
) -> tuple[Floats, Bools, Doubles]:
    """Up to `count` pairs of each class, with weights that restore the true mix."""
    same, pooled = trials.same, trials.pooled
    rows: list[Indices] = []
    weights: list[Array] = []
    for kind, share in ((~pooled, 1 - _POOLED_SHARE), (pooled, _POOLED_SHARE)):
        mates, strangers = np.flatnonzero(kind & same), np.flatnonzero(kind & ~same)
        size = min(round(count * share), len(mates), len(strangers))
        if not size:
            continue
        # Every person counts alike, however many photos they have.
        _, owners, pairs = np.unique(trials.people[trials.pairs[mates, 0]], return_inverse=True, return_counts=True)
        rows.append(rng.choice(mates, size, p=1 / pairs[owners] / len(pairs)))
        weights.append(np.ones(size))
        cuts = (_HARD_SHARES * len(strangers)).astype(int)
        order = strangers[np.argpartition(-trials.similarities[strangers][:, counted].sum(axis=1), cuts)]
        for group in np.split(order, cuts):
            drawn = min(size // 2 + 1, len(group))
            rows.append(rng.choice(group, drawn, replace=False))
            weights.append(np.full(drawn, size * len(group) / len(strangers) / max(drawn, 1)))
    chosen = np.concatenate([np.zeros(0, np.int64), *rows])
    return inputs.of(*trials.evidence(chosen)), same[chosen], np.concatenate([np.zeros(0), *weights])


def _levels(evidence: Doubles, meetings: Indices, least_errors: int = 0) -> Doubles:
    """For each of `RATES`, evidence that these pairs exceed at a lower rate, with 80% confidence."""
    trials = min(len(evidence), _PHOTOS_PER_MEETING * len(np.unique(meetings)))
    errors = stats.binom.ppf(0.2, trials, RATES) - 1
    levels = np.full(len(RATES), np.nan)
    if (known := errors >= least_errors).any():
        levels[known] = np.quantile(evidence, 1 - errors[known] / trials, method="higher")
    return levels


def _extended(levels: Mapping[bool, Sequence[Doubles]]) -> Doubles:
    """`(single or pooled, collection, rate)`. Past its data, a table keeps its lead over the one that goes furthest."""
    longest = min([*levels[False], *levels[True]], key=lambda table: np.isnan(table).sum())

    def extended(table: Doubles) -> Doubles:
        last = np.isfinite(table).argmax()
        return np.where(np.isnan(table), longest + table[last] - longest[last], table)

    return np.array([[extended(table) for table in levels[pooled]] for pooled in (False, True)])


def _thresholds(levels: Doubles) -> Thresholds:
    """Without pooled pairs to learn from, they get the levels of single photos."""
    return Thresholds(RATES, np.where(np.isnan(levels), levels[0], levels))
