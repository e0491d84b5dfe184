"""Leave out trials whose labels are plainly wrong. Large collections have some, and they would set the thresholds."""

import numpy as np

from mien._internal.arrays import Bools, Floats, Indices
from mien.faces.quality import SINGLENESS
from mien.training.trials import Trials

_LEAST_PEOPLE = 500  # with fewer, a hard case and a wrong label can't be told apart
_LEAST_MATES = 3  # other photos that a photo must be compared with before it can be called a stray
# A photo is a stray if its best match among its person's other photos is below this quantile of impostor pairs.
_ORDINARY = 0.9


def without_misfiled(trials: Trials, counted: Bools) -> Trials:
    """Drop photos that resemble none of their person's others, and the pairs of one person under two names."""
    names, labels = np.unique(trials.people, return_inverse=True)
    if len(names) < _LEAST_PEOPLE:
        return trials
    likeness = trials.similarities[:, counted].sum(axis=1)
    return trials.only(~(_of_strays(trials, likeness) | _of_aliases(trials, likeness, labels)))


def _of_strays(trials: Trials, likeness: Floats) -> Bools:
    """The same-person pairs of each stray photo. Its person's pools may hold it, so their pairs go too."""
    mates, impostors = trials.same & ~trials.pooled, ~trials.same & ~trials.pooled
    ordinary = np.quantile(likeness[impostors], _ORDINARY, weights=trials.counts[impostors], method="inverted_cdf")
    best = np.full(len(trials.people), -np.inf)
    np.maximum.at(best, trials.pairs[mates], likeness[mates, None])
    stray = (best < ordinary) & (np.bincount(trials.pairs[mates].ravel(), minlength=len(best)) >= _LEAST_MATES)
    spoilt = np.isin(trials.people, trials.people[stray])[trials.pairs[:, 0]] & trials.pooled
    return np.asarray(trials.same & (stray[trials.pairs].any(axis=1) | spoilt))


def _of_aliases(trials: Trials, likeness: Floats, labels: Indices) -> Bools:
    """All pairs of two names whose pools are as alike as two pools of one person typically are."""
    pools = np.asarray((trials.quality[:, SINGLENESS] < 1)[trials.pairs].all(axis=1))
    if not (pools & trials.same).any():
        return np.zeros(len(pools), bool)
    couples = np.sort(labels[trials.pairs], axis=1) @ np.array([len(labels), 1])
    alike = likeness > np.quantile(likeness[pools & trials.same], 0.5)
    return np.isin(couples, couples[pools & ~trials.same & alike])
