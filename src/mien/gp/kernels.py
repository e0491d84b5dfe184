"""The stationary part of the covariance function."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien._internal.arrays import Doubles
from mien._internal.jit import kernel

_BLOCK = 128  # Rows at a time: with ten inputs, their values, cosines and sines stay in the first cache.
_NEGLIGIBLE = 40.0  # exp(-40) is lost in rounding beside 1.


@dataclass(frozen=True)
class Mixture:
    """The spectral mixture of Wilson and Adams (2013), in its product form.

        k(x, z) = sum_q weights[q] prod_d exp(-(scales[q, d] t_d)^2 / 2) cos(frequencies[q, d] t_d)

    with t = x - z. Scales are inverse lengths, and frequencies are in radians. One component of
    frequency zero is the squared-exponential kernel.
    """

    weights: Doubles
    scales: Doubles
    frequencies: Doubles

    @property
    def variance(self) -> float:
        """k(x, x)."""
        return float(self.weights.sum())


@dataclass(frozen=True)
class Basis:
    """The functions k(z, .) of some centres z. Each method gives a column for each row of `X`."""

    mixture: Mixture
    centres: Doubles

    @cached_property
    def waves(self) -> tuple[Doubles, Doubles]:
        """The cosine and sine of each centre's phase, as `(component, input, centre)`."""
        phases = np.ascontiguousarray(self.mixture.frequencies[:, :, None] * self.centres.T)
        return np.cos(phases), np.sin(phases)

    def component(self, q: int, X: Doubles) -> Doubles:
        """One term of the covariance."""
        out = np.zeros((len(self.centres), len(X)))
        self._add(out, q, X)
        return out

    def values(self, X: Doubles) -> Doubles:
        """A row for each centre's covariance with `X`, then a row for each input, then a row of ones."""
        out = np.zeros((sum(self.centres.shape) + 1, len(X)))
        for q in range(len(self.mixture.weights)):
            self._add(out, q, X)
        out[len(self.centres) : -1] = X.T
        out[-1] = 1
        return out

    def _add(self, out: Doubles, q: int, X: Doubles) -> None:
        mixture, (cosines, sines) = self.mixture, self.waves
        weight, scales, frequencies = mixture.weights[q], mixture.scales[q], mixture.frequencies[q]
        scratch = np.empty((3, X.shape[1] + 1, _BLOCK))
        _add_component(out, X, self.centres, cosines[q], sines[q], weight, scales, frequencies, scratch)


@kernel
def _add_component(
    out: Doubles,
    X: Doubles,
    centres: Doubles,
    cosines: Doubles,
    sines: Doubles,
    weight: float,
    scales: Doubles,
    frequencies: Doubles,
    scratch: Doubles,
) -> None:
    """Rows of `X` run innermost, and exp, cos and sin are series, as calls to libm don't vectorise.

    Each series is taken at a fraction of its argument and doubled back up, to within 1e-13.
    """
    rows, inputs = X.shape
    scaled, cos, sin = scratch[0], scratch[1], scratch[2]
    distance, product = scaled[inputs], cos[inputs]
    for block in range((rows + _BLOCK - 1) // _BLOCK):
        start = block * _BLOCK
        size = rows - start if rows - start < _BLOCK else _BLOCK
        for d in range(inputs):
            scale, turns = scales[d], frequencies[d] / (2 * np.pi)
            for i in range(size):
                scaled[d, i] = X[start + i, d] * scale
                cos[d, i] = X[start + i, d] * turns
            for i in range(size):
                angle = (cos[d, i] - np.rint(cos[d, i])) * (np.pi / 4)  # An eighth of the phase.
                a = angle * angle
                s = angle * (1 - a / 6 * (1 - a / 20 * (1 - a / 42 * (1 - a / 72 * (1 - a / 110)))))
                c = 1 - a / 2 * (1 - a / 12 * (1 - a / 30 * (1 - a / 56 * (1 - a / 90 * (1 - a / 132)))))
                c, s = 1 - 2 * s * s, 2 * s * c
                c, s = 1 - 2 * s * s, 2 * s * c
                cos[d, i], sin[d, i] = 1 - 2 * s * s, 2 * s * c
        for j in range(len(centres)):
            for i in range(size):
                distance[i], product[i] = 0.0, weight
            for d in range(inputs):
                z, c, s = centres[j, d] * scales[d], cosines[d, j], sines[d, j]
                for i in range(size):
                    gap = scaled[d, i] - z
                    distance[i] += gap * gap
                    product[i] *= c * cos[d, i] + s * sin[d, i]
            target = out[j, start:]
            for i in range(size):
                t = distance[i] / 128  # A 64th of the exponent.
                e = 1 - t / 5 * (1 - t / 6 * (1 - t / 7 * (1 - t / 8)))
                e = 1 - t * (1 - t / 2 * (1 - t / 3 * (1 - t / 4 * e)))
                e *= e
                e *= e
                e *= e
                e *= e
                e *= e
                target[i] += product[i] * e * e if t < _NEGLIGIBLE / 64 else 0.0
