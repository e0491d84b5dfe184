"""The evidence that a search among many people needs before it gives a name."""

import math

import numpy as np

from mien._internal.arrays import Bools, Doubles
from mien.model.decision import DEFAULT_FAR, Thresholds

SEARCH_FAR = 0.01
"""The default share of strangers who may get a name."""

MARGIN = math.log(20)  # where two members pass, the first must be 20 times as likely as the second


def levels(accept: Thresholds, rate: float) -> Doubles:
    """`accept.at(rate)`, continued below the least rate that calibration measured.

    If s is a log likelihood ratio, strangers' scores have e^-s times the density of true pairs' scores, so their
    tail thins about e-fold for each unit of s. The level rises at that pace, or faster if it was rising
    faster over the last two measured decades. A calibration too small for verification's default is not continued.
    """
    least = accept.least_rate
    if rate >= least or least > DEFAULT_FAR:
        return accept.at(rate)
    upper = min(100 * least, accept.rates[-1])
    slope = np.maximum((accept.at(least) - accept.at(upper)) / math.log(upper / least), 1)
    extended: Doubles = accept.at(least) + slope * math.log(least / rate)
    return extended


def default_far(members: int) -> float:
    """Never more lenient with one member than verification is."""
    return min(SEARCH_FAR, DEFAULT_FAR * members)


def contenders(scores: Doubles, passes: Bools, best: Doubles | float) -> Bools:
    """The members who pass with a score close to the `best`. The best is named only if it is the one contender."""
    return passes & (best - scores < MARGIN)
