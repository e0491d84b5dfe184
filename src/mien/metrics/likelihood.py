"""The log likelihood ratio of one person against two, in the model of Joint Bayesian and of PLDA.

Along each direction a face is its person's mean, of variance l, plus noise of variance 1. The mean of n photos keeps
only v = 1 / n of the noise. For two such means a and b, with d = l (v_a + v_b) + v_a v_b, the ratio is the sum of

    l / d  a b  -  l^2 / (2 d (l + v_a))  a^2  -  l^2 / (2 d (l + v_b))  b^2  +  log((l + v_a) (l + v_b) / d) / 2.
"""

from typing import NamedTuple

import numpy as np

from mien._internal.arrays import Array, Floats


class Terms(NamedTuple):
    """The factors of a b, a^2 and b^2 in each direction, and the constant less its value for two single photos."""

    cross: Floats
    own_a: Floats
    own_b: Floats
    constant: Floats


def ratio_terms(variances: Floats, noise_a: Array | float = 1.0, noise_b: Array | float = 1.0) -> Terms:
    """For vectors scaled so that a single photo has variance 1. The noises broadcast against each other."""
    a, b = (np.asarray(noise, np.float32)[..., None] for noise in (noise_a, noise_b))
    determinant = variances * (a + b) + a * b
    cross = variances * (1 + variances) / determinant
    gain = (variances + a) * (variances + b) / determinant * (2 * variances + 1) / (variances + 1) ** 2
    own_a, own_b = (-cross * variances / (2 * (variances + noise)) for noise in (a, b))
    return Terms(cross, own_a, own_b, np.log(gain).sum(axis=-1) / 2)
