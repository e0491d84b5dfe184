"""The hyperparameters, and the chain rule from a covariance matrix back to them."""

from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Doubles
from mien._internal.jit import kernel
from mien.gp.kernels import Basis, Mixture


@dataclass(frozen=True)
class Prior:
    """The covariance `mixture(x, z) + slope x . z + offset`."""

    mixture: Mixture
    slope: float
    offset: float

    @property
    def trend(self) -> Doubles:
        """The variance of each input's coefficient, then of the constant."""
        return np.append(np.full(self.mixture.scales.shape[1], self.slope), self.offset)


@dataclass(frozen=True)
class Gradient:
    """Derivatives by the logarithms of weights, scales and `Prior.trend`, and by the plain frequencies."""

    weights: Doubles
    scales: Doubles
    frequencies: Doubles
    trend: Doubles


def pull_back(basis: Basis, X: Doubles, by_covariance: Doubles) -> tuple[Doubles, Doubles, Doubles]:
    """Turn derivatives by k(centres, X) into the first three fields of a `Gradient`."""
    mixture = basis.mixture
    weights = np.empty_like(mixture.weights)
    squares, tangents = np.zeros_like(mixture.scales), np.zeros_like(mixture.scales)
    (cos_z, sin_z), (cos_x, sin_x) = basis.waves, Basis(mixture, X).waves
    columns = np.ascontiguousarray(X.T)
    for q in range(len(weights)):
        terms = basis.component(q, X)
        terms *= by_covariance
        weights[q] = terms.sum()
        _add_moments(squares[q], tangents[q], terms, basis.centres, columns, cos_z[q], sin_z[q], cos_x[q], sin_x[q])
    return weights, -squares * mixture.scales**2, -tangents


@kernel
def _add_moments(
    squares: Doubles,
    tangents: Doubles,
    terms: Doubles,
    centres: Doubles,
    columns: Doubles,
    cos_z: Doubles,
    sin_z: Doubles,
    cos_x: Doubles,
    sin_x: Doubles,
) -> None:
    """For each input, with t = x - z, sum `terms` t^2 and `terms` t tan(frequency t)."""
    for j in range(len(centres)):
        for d in range(len(columns)):
            z, c, s = centres[j, d], cos_z[d, j], sin_z[d, j]
            square = tangent = 0.0
            for i in range(columns.shape[1]):
                gap = columns[d, i] - z
                cos, sin = cos_x[d, i] * c + sin_x[d, i] * s, sin_x[d, i] * c - cos_x[d, i] * s
                square += terms[j, i] * gap * gap
                tangent += terms[j, i] * gap * sin / (cos if cos != 0 else 1.0)
            squares[d] += square
            tangents[d] += tangent
