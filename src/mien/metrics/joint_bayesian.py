"""Joint Bayesian (Chen, Cao, Wang, Wen and Sun 2012), after PCA.

A face is its person's mean plus noise, both Gaussian. In the basis where the noise is white and the
people's variances l are uncorrelated, the log likelihood ratio of one person against two is, but for a constant,

    sum_i  l_i / (2 l_i + 1) a_i b_i  -  l_i^2 / (2 (l_i + 1) (2 l_i + 1)) (a_i^2 + b_i^2).
"""

from typing import Self

import numpy as np
from scipy import linalg, sparse

from mien._internal.arrays import Array, Floats
from mien._internal.linear import Linear
from mien.errors import DataError
from mien.metrics.base import Metric, Similarity
from mien.metrics.estimator import MetricEstimator
from mien.metrics.pca import principal_axes
from mien.metrics.projections import Normalise

# Powers of a person's number of photos, chosen on LFW's View 1: the weight of each photo in the covariance within
# people, where a few people would drown the rest, and of their mean in that between, where few photos are mostly noise.
_WITHIN_POWER, _BETWEEN_POWER = -0.4, 1.2
BOLDNESS = 2.0  # gives back, in the scores, what shrinkage and nuisance took from l
_CONDITION_FLOOR = 5.0  # in mean within-person variances; keeps faint directions out of the conditions


class JointBayesian(MetricEstimator):
    """Reduce to `components` by PCA, and keep the `size` directions that best tell people apart.

    `shrinkage` adds that multiple of the mean within-person variance to every direction.
    `conditions` adds a part of that size: the cosine in the directions in which one person's photos differ most.
    """

    def __init__(
        self,
        components: int = 1000,
        *,
        size: int = 256,
        conditions: int = 0,
        shrinkage: float = 0.3,
        random_state: int = 0,
    ) -> None:
        self.components = components
        self.size = size
        self.conditions = conditions
        self.shrinkage = shrinkage
        self.random_state = random_state

    def fit(self, X: Array, y: Array, *, nuisance: Array | None = None) -> Self:
        """Rows of `nuisance` are changes in `X` that should not matter, such as those that blurring makes.

        The sum of their outer products is added to the covariance within people.
        """
        X = np.asarray(X, np.float32)
        mean, axes, _ = principal_axes(X, self.components, self.random_state)
        centre, within, between = scatter(X @ axes - mean @ axes, y)
        floor = np.trace(within) / len(within) * np.eye(len(within), dtype=np.float32)
        # With few photos the estimate is poor, so it leans harder on the identity.
        noise = within + self.shrinkage * max(1.0, len(within) / (len(y) - len(np.unique(y)))) * floor
        if nuisance is not None:
            moved = np.asarray(nuisance, np.float32) @ axes
            noise += moved.T @ moved
        directions, variances = people_axes(noise, between, self.size)
        if self.conditions:
            _, varying = _leading(within, within + between + _CONDITION_FLOOR * floor, self.conditions)
            directions = np.hstack([directions, varying])
        self.metric_ = bayesian_metric(axes @ directions, mean + axes @ centre, BOLDNESS * variances)
        return self


def scatter(X: Floats, people: Array, *, of_means: bool = False) -> tuple[Floats, Floats, Floats]:
    """The mean, and the covariances within and between people, by the method of moments.

    With `of_means` the last is that of the people's means, noise included, which is never negative.
    """
    _, labels, counts = np.unique(people, return_inverse=True, return_counts=True)
    if len(counts) < 2 or counts.max() < 2:
        raise DataError("a metric needs at least two people, and two photos of one of them")
    shares = (1 / counts[labels]).astype(np.float32)
    means = sparse.csr_array((shares, (labels, np.arange(len(X))))) @ X
    says = (counts**_WITHIN_POWER).astype(np.float32)
    noise = ((X - means[labels]) * np.sqrt(says)[labels, None])[counts[labels] > 1]
    within = noise.T @ noise / np.float32(says @ (counts - 1))
    if not np.trace(within) > 0:
        raise DataError("each person's photos are all the same, so they show nothing of how a face varies")
    weights = (counts**_BETWEEN_POWER / np.sum(counts**_BETWEEN_POWER)).astype(np.float32)
    centre = weights @ means
    spread = (means - centre) * np.sqrt(weights)[:, None]
    return centre, within, spread.T @ spread - within * np.float32(0 if of_means else np.sum(weights / counts))


def people_axes(within: Floats, between: Floats, size: int) -> tuple[Array, Floats]:
    """The directions that best tell people apart, scaled to unit total variance, and l for each."""
    variances, directions = _leading(between, within, size)
    variances = np.maximum(variances, 1e-3)
    return directions / np.sqrt(1 + variances), variances


def bayesian_metric(weights: Floats, centre: Floats, variances: Floats) -> Metric:
    """The metric on (x - centre) weights. Columns beyond those with `variances` are the conditions."""
    size, rest = len(variances), weights.shape[1] - len(variances)
    starts = (0, size) if rest else (0,)
    cross = np.r_[variances * (1 + variances) / (2 * variances + 1), np.full(rest, 1 / size)].astype(np.float32)
    own = np.r_[-0.5 * variances**2 / (2 * variances + 1), np.zeros(rest)].astype(np.float32)
    # At one length, vectors are closer to Gaussian (Garcia-Romero and Espy-Wilson 2011).
    steps = Linear.quantise(weights, centre), Normalise(size**0.5, starts)
    return Metric(steps, Similarity(cross, own, np.array(starts), np.array(starts) == 0))


def _leading(a: Floats, b: Floats, count: int) -> tuple[Floats, Floats]:
    values, vectors = linalg.eigh(a, b, driver="gvd")
    return values[::-1][:count], vectors[:, ::-1][:, :count]
