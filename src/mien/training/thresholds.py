"""The evidence that `same` and `different` need at each error rate: one confidence bound, and one model of the tail."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import stats

from mien._internal.arrays import Doubles, Indices
from mien._internal.parallel import batches, threaded
from mien.gp.posterior import Posterior
from mien.model.decision import Decision, Inputs, Judgements, Thresholds, judge
from mien.training.trials import Trials

RATES = np.array([float(f"{digit}e{power}") for power in range(-7, 0) for digit in (1, 2, 3, 5)])
CONFIDENCE = 0.8
# Any collection but the largest sets a level only where this many of its pairs are in error. Fewer errors could all
# come from one or two couples of look-alikes.
_LEAST_ERRORS = 50
_TAIL = 1e-4  # rates below this one come from the tail model, if the data reach a decade beyond it


def with_thresholds(
    inputs: Inputs, posterior: Posterior, collections: Sequence[Trials], margin: float = 1.0
) -> Decision:
    """Both error rates hold on every one of the `collections`.

    On the first, `same` needs `margin` times the odds that would do there: other cameras' impostors score higher.
    """
    judged = [judge_trials(inputs, posterior, trials) for trials in collections]
    accept, reject = (_each_level(collections, judged, same=same) for same in (False, True))
    accept[0] += math.log(margin)
    deviation = max(np.quantile(each.deviation, 0.99) for each in judged)
    return Decision(inputs, posterior, _worst(accept), _worst(reject), float(deviation))


def judge_trials(inputs: Inputs, posterior: Posterior, trials: Trials) -> Judgements:
    parts = list(
        threaded(lambda batch: judge(inputs, posterior, *trials.evidence(batch)), batches(len(trials.pairs), 16_384))
    )
    return Judgements(*(np.concatenate([getattr(part, name) for part in parts]) for name in Judgements.__annotations__))


def _each_level(collections: Sequence[Trials], judged: Sequence[Judgements], *, same: bool) -> Doubles:
    """`(collection, single or pooled, rate)`: levels against the wrong verdict, from pairs that are `same` or are not.

    The largest collection is the one with the most pairs of this kind, so it may differ for the two verdicts.
    """
    kinds = [each.usable & (trials.same == same) for trials, each in zip(collections, judged, strict=True)]
    largest = np.argmax([trials.worth[kind].sum() for trials, kind in zip(collections, kinds, strict=True)])
    levels = []
    for index, (trials, each, kind) in enumerate(zip(collections, judged, kinds, strict=True)):
        evidence, least = each.for_different if same else each.for_same, 0 if index == largest else _LEAST_ERRORS
        rows = (np.flatnonzero(kind & (each.pooled == pooled)) for pooled in (False, True))
        levels.append([_levels(evidence, trials, part, least) for part in rows])
    return np.array(levels)


def _levels(evidence: Doubles, trials: Trials, rows: Indices, least_errors: int) -> Doubles:
    """For each of `RATES`, evidence that pairs like these exceed at a lower rate. NaN where they are too few to tell.

    A level is an upper confidence bound on the quantile. In the far tail, where a few misfiled photos would decide
    that, the excess over the level for `_TAIL` is taken to be exponential, as it is for exact log odds.
    """
    rows = rows[np.argsort(-evidence[rows])]
    falling, counts, independent = evidence[rows], trials.counts[rows], round(trials.worth[rows].sum())
    errors = stats.binom.ppf(1 - CONFIDENCE, independent, RATES) - 1
    levels, known = np.full(len(RATES), np.nan), errors >= least_errors
    above = np.cumsum(counts)
    levels[known] = falling[np.searchsorted(above, errors[known] / max(independent, 1) * counts.sum(), side="right")]
    if known[RATES <= _TAIL / 10].any():
        start, tail = levels[RATES == _TAIL], known & (RATES < _TAIL)
        beyond = falling > start
        levels[tail] = start + np.average(falling[beyond] - start, weights=counts[beyond]) * np.log(_TAIL / RATES[tail])
    return levels


def _worst(levels: Doubles) -> Thresholds:
    """The highest of `levels`, which are `(collection, single or pooled, rate)`.

    Where a collection's levels end, they continue in step with those of the largest. Without pooled pairs to learn
    from, pools get the levels of single photos.
    """
    tables = levels.reshape(-1, len(RATES))
    largest = tables[np.isnan(tables).sum(axis=1).argmin()].copy()
    for table in tables:
        known = np.isfinite(table)
        last = known.argmax()
        table[~known] = largest[~known] + table[last] - largest[last]
    worst = np.fmax.reduce(tables.reshape(levels.shape))
    return Thresholds(RATES, np.where(np.isnan(worst), worst[0], worst))
