"""The Laplace approximation for the logistic likelihood: what its exact and sparse forms share.

Symbols follow Rasmussen and Williams, Gaussian Processes for Machine Learning (2006): f is the latent
function at the training rows, and W is minus the second derivative of the log likelihood by f.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from mien._internal.arrays import Doubles, Indices
from mien.errors import DataError
from mien.gp.kernels import Basis
from mien.gp.prior import Gradient, Prior

_TOLERANCE = 1e-8  # On the largest change of f in a step, relative to the largest f.
_MOST_STEPS = 500


@dataclass(frozen=True)
class Sample:
    """Training rows, their labels as 0 or 1, and how many times each counts."""

    X: Doubles
    y: Doubles
    counts: Doubles

    def take(self, rows: Indices) -> "Sample":
        return Sample(self.X[rows], self.y[rows], self.counts[rows])

    def log_likelihood(self, f: Doubles) -> float:
        margin = (2 * self.y - 1) * f
        return float(self.counts @ (np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin)))))

    def residual(self, f: Doubles) -> Doubles:
        """The derivative of the log likelihood."""
        residual: Doubles = self.counts * (self.y - expit(f))
        return residual

    def curvature(self, f: Doubles) -> Doubles:
        """W. Its own derivative is -W tanh(f / 2)."""
        curvature: Doubles = self.counts * expit(f) * expit(-f)
        return curvature


class Laplace(ABC):
    """The Gaussian at the posterior's mode. Subclasses write f as a linear map of some `weights`."""

    basis: Basis
    weights: Doubles
    f: Doubles
    W: Doubles
    factor: Doubles
    log_evidence: float

    def __init__(self, prior: Prior, sample: Sample, size: int, guess: Doubles | None) -> None:
        """Find the mode (algorithm 3.1), starting near the latent values `guess`.

        Factoring costs far more than a step, so a factor serves for as long as the steps shrink quickly.
        """
        self.prior, self.sample = prior, sample
        self.weights, self.f = np.zeros(size), np.zeros(len(sample.y))
        self._objective = sample.log_likelihood(self.f)
        start = self.f if guess is None else guess
        self._linearise(start)
        previous = self._climb(sample.residual(start) + self.W * start)
        for _ in range(_MOST_STEPS):
            change = self._climb(sample.residual(self.f))
            if change < _TOLERANCE:
                break
            if change > previous / 3:
                self._linearise(self.f)
            previous = change
        else:
            raise DataError("the Gaussian process did not converge: check the scale of inputs and weights")
        self._linearise(self.f)
        self.log_evidence = self._objective - float(np.log(self.factor.diagonal()).sum())

    def _linearise(self, f: Doubles) -> None:
        self.W = self.sample.curvature(f)
        self.factor = self._factorise()

    def _climb(self, residual: Doubles) -> float:
        """Take Newton's step, halved until it does no harm. Returns the relative size of the full step."""
        step, change = self._step(residual)
        size = float(np.abs(change).max() / (1 + np.abs(self.f).max()))
        rounding = 1e-11 * (1 + abs(self._objective))
        for halvings in range(40):
            weights, f = self.weights + step / 2**halvings, self.f + change / 2**halvings
            objective = self.sample.log_likelihood(f) - self._penalty(weights, f)
            if objective >= self._objective - rounding:
                self.weights, self.f, self._objective = weights, f, objective
                break
        return size

    @abstractmethod
    def _factorise(self) -> Doubles:
        """The lower Cholesky factor of a matrix with the determinant of I + W K."""

    @abstractmethod
    def _step(self, residual: Doubles) -> tuple[Doubles, Doubles]:
        """Newton's step in the weights, and the change that it makes in f."""

    @abstractmethod
    def _penalty(self, weights: Doubles, f: Doubles) -> float:
        """f' K^-1 f / 2."""

    @abstractmethod
    def gradient(self) -> Gradient:
        """The derivatives of `log_evidence`, allowing for the movement of the mode (algorithm 5.1)."""

    @abstractmethod
    def predictor(self) -> tuple[Doubles, Doubles, Doubles]:
        """The `weights`, `explained` and `remaining` of a `Posterior` (algorithm 3.2)."""
