"""The Laplace approximation with a weight for each of m inducing points: n m^2 time and n m memory."""

import numpy as np
from scipy.linalg import block_diag, cho_solve, cholesky, solve_triangular

from mien._internal.arrays import Doubles
from mien.gp.kernels import Basis
from mien.gp.laplace import Laplace, Sample
from mien.gp.posterior import squared_lengths
from mien.gp.prior import Gradient, Prior, pull_back

_JITTER = 1e-6  # The share of the variance added to the inducing points' own, so that they may coincide.


def _inverse(factor: Doubles) -> Doubles:
    inverse: Doubles = solve_triangular(factor, np.eye(len(factor)), lower=True)
    return inverse


class Sparse(Laplace):
    """f = F' weights under a standard normal prior, and `factor` is that of A = I + F W F'.

    The features F are the whitened covariances with the inducing points, then the scaled inputs and a
    constant, so the linear term is exact. The evidence is charged W / 2 for each unit of variance that
    the features leave out: without that, the search could raise the prior variance at no cost.
    """

    def __init__(self, prior: Prior, sample: Sample, points: Doubles, guess: Doubles | None = None) -> None:
        m, variance = len(points), prior.mixture.variance
        self.basis = Basis(prior.mixture, points)
        covariance = self.basis.values(points)[:m] + _JITTER * variance * np.eye(m)
        self.whiten = _inverse(cholesky(covariance, lower=True))
        self.to_features = block_diag(self.whiten, np.diag(np.sqrt(prior.trend)))
        self.F = self.to_features @ self.basis.values(sample.X)
        self.left_out = variance - squared_lengths(self.F[:m])
        super().__init__(prior, sample, len(self.F), guess)
        self.log_evidence -= float(self.W @ self.left_out) / 2

    def _factorise(self) -> Doubles:
        scaled = self.F * np.sqrt(self.W)
        factor: Doubles = cholesky(np.eye(len(scaled)) + scaled @ scaled.T, lower=True)
        return factor

    def _solve(self, b: Doubles) -> Doubles:
        """A^-1 b."""
        solved: Doubles = cho_solve((self.factor, True), b, check_finite=False)
        return solved

    def _step(self, residual: Doubles) -> tuple[Doubles, Doubles]:
        step = self._solve(self.F @ residual - self.weights)
        return step, step @ self.F

    def _penalty(self, weights: Doubles, f: Doubles) -> float:
        return float(weights @ weights) / 2

    def gradient(self) -> Gradient:
        F, W, m = self.F, self.W, len(self.whiten)
        by_F = self._solve(np.eye(len(F))) @ F
        by_mode = (np.einsum("ji,ji->i", F, by_F) + self.left_out) * W * np.tanh(self.f / 2) / 2
        shift = by_F @ by_mode
        residual = self.sample.residual(self.f)
        by_F[:m] -= F[:m]
        by_F *= -W
        by_F += np.stack([self.weights, shift], 1) @ np.stack([residual + by_mode - W * (shift @ F), residual])
        trend = np.einsum("ji,ji->j", by_F[m:], F[m:]) / 2

        by_cross = self.whiten.T @ by_F[:m]
        by_own = by_cross @ F[:m].T @ self.whiten / -2
        weights, scales, frequencies = pull_back(
            self.basis, np.vstack([self.sample.X, self.basis.centres]), np.hstack([by_cross, by_own])
        )
        weights += self.prior.mixture.weights * (_JITTER * np.trace(by_own) - W.sum() / 2)
        return Gradient(weights, scales, frequencies, trend)

    def predictor(self) -> tuple[Doubles, Doubles, Doubles]:
        explained = self.to_features[: len(self.whiten)]
        return self.weights @ self.to_features, explained, _inverse(self.factor) @ self.to_features
