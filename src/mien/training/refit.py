"""Move a decision towards a few people's photos, no further than they justify.

The new latent function is a f(x) + w . x + c, where f is the old one and x its standardised input. It is fitted by
logistic regression with a Gaussian prior on "no change", and is again a `Posterior`, with the same centres.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg, optimize
from scipy.special import expit, log_expit

from mien._internal.arrays import Bools, Doubles
from mien.gp.posterior import Posterior
from mien.model.decision import Decision
from mien.training.calibration import require_both_kinds, sample_pairs
from mien.training.thresholds import with_thresholds
from mien.training.trials import Trials

_PAIRS = 6000  # of each class
_PAIRS_PER_PERSON = 20  # what one person's pairs count as, however many there are
# The prior's deviations: of a, of w for a measure of quality at most, and of c.
_SCALE, _QUALITY, _SHIFT = 0.5, 0.3, 10.0


def refit(base: Decision, trials: Trials, others: Sequence[Trials] = (), *, seed: int = 0, freedom: float) -> Decision:
    """Probabilities from `trials`, and thresholds that also hold on the `others`.

    `freedom` is the prior's deviation of w for a similarity. At 0, w is 0, and pairs keep their order.
    """
    X, same, weights = sample_pairs(trials, base.inputs, _PAIRS, np.random.default_rng(seed))
    require_both_kinds(same)
    people = len(set(trials.people[trials.pairs[trials.same, 0]]))
    weights = weights * _PAIRS_PER_PERSON * people / np.where(same, weights[same].sum(), weights[~same].sum())
    old = base.posterior
    features = np.column_stack([old.mean(X), (X - old.centre) / old.spread, np.ones(len(X))])
    tilts = np.where(np.arange(X.shape[1]) < trials.similarities.shape[1], freedom, min(freedom, _QUALITY))
    prior = np.r_[1.0, np.zeros(X.shape[1] + 1)], np.r_[_SCALE, tilts, _SHIFT]
    return with_thresholds(base.inputs, moved(old, *regress(features, same, weights, *prior)), [trials, *others])


def regress(X: Doubles, y: Bools, weights: Doubles, mean: Doubles, deviation: Doubles) -> tuple[Doubles, Doubles]:
    """Bayesian logistic regression by the Laplace approximation: the mode, and R with covariance R'R."""
    signs = np.where(y, 1.0, -1.0)
    start, scaled = signs * (X @ mean), signs[:, None] * X * deviation

    def loss(u: Doubles) -> tuple[float, Doubles]:
        margins = start + scaled @ u
        return u @ u / 2 - weights @ log_expit(margins), u - (weights * expit(-margins)) @ scaled

    def curvature(u: Doubles) -> Doubles:
        right = expit(start + scaled @ u)
        hessian: Doubles = np.eye(len(u)) + (scaled.T * (weights * right * (1 - right))) @ scaled
        return hessian

    u = optimize.minimize(loss, np.zeros(len(mean)), method="trust-exact", jac=True, hess=curvature).x
    factor = linalg.cholesky(curvature(u), lower=True)
    return mean + deviation * u, linalg.solve_triangular(factor, np.diag(deviation), lower=True)


def moved(old: Posterior, coefficients: Doubles, root: Doubles) -> Posterior:
    """The posterior for `coefficients` (a, w, c). Its variance is a^2 times the old, plus that of the coefficients."""
    a, centres, mixture = coefficients[0], len(old.basis.centres), old.basis.mixture
    features = np.vstack([old.weights, np.eye(len(old.weights))[centres:]])
    # The kernel grows by a^2, and so do the basis functions at the centres.
    undo = np.where(np.arange(len(old.weights)) < centres, 1 / a**2, 1.0)
    return replace(
        old,
        basis=replace(old.basis, mixture=replace(mixture, weights=a**2 * mixture.weights)),
        weights=coefficients @ features * undo,
        explained=a * old.explained * undo,
        remaining=np.vstack([a * old.remaining, root @ features]) * undo,
    )
