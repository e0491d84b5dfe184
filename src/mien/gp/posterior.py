"""A fitted Gaussian process: the latent function's mean and variance, and the probability they imply."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Array, Doubles
from mien._internal.jit import kernel
from mien._internal.parallel import batches
from mien.errors import DataError
from mien.gp.kernels import Basis

_BATCH = 1024  # Enough rows to hide Python's overhead, and few enough to stay in the second cache.


@dataclass(frozen=True)
class Posterior:
    """With b = basis.values((x - centre) / spread), the latent function at x is Gaussian with

        mean = weights . b,    variance = basis.mixture.variance - |explained b|^2 + |remaining b|^2.

    Safe to share between threads.
    """

    centre: Doubles
    spread: Doubles
    basis: Basis
    weights: Doubles
    explained: Doubles
    remaining: Doubles

    def mean(self, X: Array) -> Doubles:
        """The latent mean of each row: log odds, before allowing for the variance."""
        X = self._checked(X)
        mean = np.empty(len(X))
        for batch, values in self._values(X):
            mean[batch] = self.weights @ values
        return mean

    def latent(self, X: Array) -> tuple[Doubles, Doubles]:
        """The latent mean and variance of each row."""
        X = self._checked(X)
        mean, variance = np.empty(len(X)), np.empty(len(X))
        for batch, values in self._values(X):
            mean[batch] = self.weights @ values
            unexplained = self.basis.mixture.variance - squared_lengths(self.explained @ values)
            variance[batch] = unexplained + squared_lengths(self.remaining @ values)
        return mean, np.maximum(variance, 0)

    def _checked(self, X: Array) -> Array:
        X = np.asarray(X)
        if X.ndim != 2 or X.shape[1] != len(self.centre):
            raise DataError(f"the Gaussian process takes shape (n, {len(self.centre)}), not {X.shape}")
        if not np.isfinite(X).all():
            raise DataError("the Gaussian process's input holds NaN or infinity")
        return X

    def _values(self, X: Array) -> Iterator[tuple[slice, Doubles]]:
        for batch in batches(len(X), _BATCH):
            yield batch, self.basis.values(np.ascontiguousarray((X[batch] - self.centre) / self.spread))


def squared_lengths(columns: Doubles) -> Doubles:
    lengths: Doubles = np.einsum("ji,ji->i", columns, columns)
    return lengths


def probability(mean: ArrayLike, variance: ArrayLike) -> Doubles:
    """The logistic function averaged over N(mean, variance), to within 1e-9. The arguments broadcast."""
    means, variances = np.broadcast_arrays(np.asarray(mean, np.float64), np.asarray(variance, np.float64))
    if (variances < 0).any():
        raise DataError(f"a variance can't be negative, as {variances.min()} is")
    out = np.empty(means.shape)
    _average_logistic(out.reshape(-1), means.flatten(), variances.flatten())
    return out


@kernel
def _average_logistic(out: Doubles, means: Doubles, variances: Doubles) -> None:
    """P(Gaussian + logistic noise > 0), by the trapezoid rule over the narrower of the two.

    The rule converges geometrically for such smooth integrands. Summing the smaller tail keeps it in 0-1.
    """
    for i in range(len(out)):
        mean, deviation = -abs(means[i]), math.sqrt(variances[i])
        total = mass = 0.0
        if deviation < 2:
            for node in range(-20, 21):
                t = 0.4 * node
                density = math.exp(-t * t / 2)
                total += density / (1 + math.exp(-mean - deviation * t))
                mass += density
        else:
            for node in range(-40, 41):
                t = 0.7 * node
                density = 1 / (1 + math.cosh(t))
                total += density * math.erfc((t - mean) / (deviation * math.sqrt(2.0))) / 2
                mass += density
        out[i] = 0.5 if mean == 0 else 1 - total / mass if means[i] > 0 else total / mass
