"""The Laplace approximation with a weight for every training row: n^3 time and n^2 memory."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.linalg.blas import dger
from scipy.linalg.lapack import dpotri

from mien._internal.arrays import Doubles
from mien.gp.kernels import Basis
from mien.gp.laplace import Laplace, Sample
from mien.gp.prior import Gradient, Prior, pull_back


class Exact(Laplace):
    """f = K weights, and `factor` is that of B = I + W^1/2 K W^1/2."""

    def __init__(self, prior: Prior, sample: Sample, guess: Doubles | None = None) -> None:
        n = len(sample.y)
        self.basis = Basis(prior.mixture, sample.X)
        values = self.basis.values(sample.X)
        self.K, self.inputs = values[:n], values[n:]
        self.K += (self.inputs.T * prior.trend) @ self.inputs
        super().__init__(prior, sample, n, guess)

    def _factorise(self) -> Doubles:
        root = np.sqrt(self.W)
        B = self.K * root
        B *= root[:, None]
        B.flat[:: len(B) + 1] += 1
        # B is symmetric, and its transpose is in the order that LAPACK takes without a copy.
        factor: Doubles = cholesky(B.T, lower=True, overwrite_a=True, check_finite=False)
        return factor

    def _solve(self, b: Doubles) -> Doubles:
        """(I + W K)^-1 b."""
        root = np.sqrt(self.W)
        solved: Doubles = b - root * cho_solve((self.factor, True), root * (self.K @ b), check_finite=False)
        return solved

    def _step(self, residual: Doubles) -> tuple[Doubles, Doubles]:
        step = self._solve(residual - self.weights)
        return step, self.K @ step

    def _penalty(self, weights: Doubles, f: Doubles) -> float:
        return float(weights @ f) / 2

    def gradient(self) -> Gradient:
        by_K = dpotri(self.factor, lower=True)[0].T  # One triangle of B^-1, with zeros in the other.
        # The posterior variance of f times W is 1 - diag(B^-1), which spares algorithm 5.1 its matrix C.
        by_mode = (1 - by_K.diagonal()) * np.tanh(self.f / 2) / 2
        root = np.sqrt(self.W)
        # Every derivative of K is symmetric, so one triangle may stand for both.
        by_K.flat[:: len(by_K) + 1] /= 2
        by_K *= root
        by_K *= -root[:, None]
        by_K = dger(1.0, self.weights / 2 + self._solve(by_mode), self.weights, a=by_K.T, overwrite_a=True).T
        trend = self.prior.trend * (self.inputs @ by_K * self.inputs).sum(axis=1)
        return Gradient(*pull_back(self.basis, self.sample.X, by_K), trend)

    def predictor(self) -> tuple[Doubles, Doubles, Doubles]:
        n, trend, root = len(self.f), self.prior.trend, np.sqrt(self.W)
        linear = self.inputs.T * trend
        explained = solve_triangular(
            self.factor, np.hstack([np.diag(root), root[:, None] * linear]), lower=True, check_finite=False
        )
        remaining = np.hstack([np.zeros((len(trend), n)), np.diag(np.sqrt(trend))])
        return np.append(self.weights, self.weights @ linear), explained, remaining
