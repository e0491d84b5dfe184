"""Joint Bayesian (Chen, Cao, Wang, Wen and Sun 2012): a face is its person's mean plus noise, both Gaussian.

The directions are those in which the noise is white and the people's variances are uncorrelated. The similarity is
the log likelihood ratio of `likelihood`.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy import linalg

from mien._internal import kmeans
from mien._internal.arrays import Array, Floats
from mien._internal.linear import Linear
from mien.errors import DataError
from mien.metrics.appraisal import MEASURES, Appraisal
from mien.metrics.base import Metric, Population, Similarity
from mien.metrics.estimator import MetricEstimator
from mien.metrics.likelihood import ratio_terms
from mien.metrics.pca import leading_eigenpairs, principal_axes
from mien.metrics.projections import Normalise
from mien.metrics.scatter import Scatter

# The next two were chosen on held-out CelebA people. A person's mean keeps some of their photos' noise, and more in
# directions that were picked for a high variance. So this multiple of the expected noise is taken off the variance.
_NOISE_IN_MEANS = 1.75
# Shrinkage and nuisance overstate the noise. Scores make up for it by taking the people's variances this many times.
BOLDNESS = 3.0
_CLUSTERS, _CLUSTER_FACES = 256, 20  # the cohort's centres, each the mean of about this many faces or more
_TEMPERATURE = 4.0  # of the soft maximum over the cohort
_DISCOUNTS = np.array([0.4, 0.08, 0], np.float32)  # the share of each measure that is taken off a face's similarities


class JointBayesian(MetricEstimator):
    """Keep the `size` directions that best tell people apart. `fit` first reduces to `components` by PCA.

    `shrinkage` adds that multiple of the mean within-person variance to every direction.

    `conditions` adds two parts, whose cosines tell how much two faces share apart from identity. The first has that
    many directions, those that nuisance moves most. The second has `sketch` random ones, for what no example showed.
    The measures of `appraisal` then end each vector.
    """

    def __init__(
        self,
        components: int = 1000,
        *,
        size: int = 256,
        conditions: int = 0,
        sketch: int = 1,
        shrinkage: float = 0.3,
        random_state: int = 0,
    ) -> None:
        self.components = components
        self.size = size
        self.conditions = conditions
        self.sketch = sketch
        self.shrinkage = shrinkage
        self.random_state = random_state

    def fit(self, X: Array, y: Array | None, *, nuisance: Array | None = None, weights: Array | float = 1.0) -> Self:
        """Rows of `nuisance` are changes in `X` that should not matter, such as those that a mask makes.

        The mean of their outer products, each times its entry in `weights`, is added to the covariance within people.
        """
        X = self._validated(X, fitting=True)
        if y is None:
            raise DataError("JointBayesian requires y to be passed, but the target y is None")
        axes = principal_axes(X, self.components, self.random_state)[1]
        moved = None if nuisance is None else np.asarray(nuisance, np.float32) @ axes
        return self._solve(Scatter.of(X @ axes, np.asarray(y)), X, moved, weights, axes)

    def fit_scatter(
        self, scatter: Scatter, sample: Floats, *, nuisance: Floats | None = None, weights: Array | float = 1.0
    ) -> Self:
        """Learn from sums over any number of faces, without PCA. `sample` holds a few thousand of those faces."""
        return self._solve(scatter, self._validated(sample, fitting=True), nuisance, weights, None)

    def _solve(
        self, scatter: Scatter, sample: Floats, nuisance: Floats | None, weights: Array | float, axes: Floats | None
    ) -> Self:
        # With few photos the estimate is poor, so it leans harder on the identity.
        noise = scatter.within(self.shrinkage * max(1.0, len(scatter.mean) / max(scatter.photos - scatter.people, 1)))
        between, changes = scatter.between(), noise
        if nuisance is not None and len(nuisance):
            weighted = nuisance * np.sqrt(np.reshape(weights, (-1, 1)) / len(nuisance), dtype=np.float32)
            noise, changes = noise + weighted.T @ weighted, nuisance.T @ nuisance
        values, directions = _leading(between, _root(noise), self.size)
        variances = np.maximum(values - _NOISE_IN_MEANS * scatter.noise / scatter.weight, values.clip(1e-2) / 20)
        parts = [directions / np.sqrt(1 + variances)]
        if self.conditions:
            between += noise  # so the conditions that the metric has best learned to ignore count least
            whole = _root(between)
            random = np.random.default_rng(self.random_state).standard_normal((len(whole), self.sketch), np.float32)
            parts += [_leading(changes, whole, self.conditions)[1], _back(whole, random)]
        columns = np.hstack(parts) if axes is None else axes @ np.hstack(parts)
        linear = Linear.quantise(columns, scatter.mean if axes is None else axes @ scatter.mean)
        sizes = [part.shape[1] for part in parts]
        self.metric_ = bayesian_metric(linear, BOLDNESS * variances, sizes[1:], sample, self.random_state)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def bayesian_metric(linear: Linear, variances: Floats, conditions: list[int], sample: Floats, seed: int = 0) -> Metric:
    """The metric on the output of `linear`: a direction for each of `variances`, then parts of `conditions` more."""
    variances = variances.astype(np.float32)
    cross, own, _, _ = ratio_terms(variances)
    identity = Similarity(cross, own, np.zeros(1, np.int64), np.ones(1, bool))
    # At one length, vectors are closer to Gaussian (Garcia-Romero and Espy-Wilson 2011).
    normalise = Normalise(len(variances) ** 0.5)
    spread = float(np.sum(1 / (1 + variances / BOLDNESS)))
    if not conditions:
        return Metric((linear, normalise), identity, Population(variances, spread, np.zeros(0, np.float32)))
    starts, projected = np.cumsum([0, len(variances), *conditions[:-1]]), linear.apply(sample)
    faces, count = normalise.apply(projected[:, : len(variances)]), min(len(sample) // _CLUSTER_FACES, _CLUSTERS)
    centres = kmeans.centres(faces * np.sqrt(cross), max(count, 1), seed) / np.sqrt(cross)
    cohort = Linear.quantise((centres * cross).T / _TEMPERATURE, 0 * cross, centres**2 @ own / _TEMPERATURE)
    plain = np.zeros(MEASURES, np.float32), np.ones(MEASURES, np.float32)
    appraisal = Appraisal(tuple(starts.tolist()), cohort, own / _TEMPERATURE, *plain).standardised(projected)
    discounts = _TEMPERATURE * _DISCOUNTS * appraisal.spread
    cosines = np.concatenate([*(np.full(size, 1 / size) for size in conditions), np.zeros(MEASURES)], dtype=np.float32)
    similarity = replace(
        identity, cross=np.append(cross, cosines), own=np.append(own, 0 * cosines), starts=starts, counted=starts == 0
    )
    return Metric((linear, appraisal), similarity, Population(variances, spread, discounts))


def _root(covariance: Floats) -> Floats:
    """L with L L' = `covariance`."""
    root: Floats = linalg.cholesky(covariance.T, lower=True, check_finite=False)
    return root


def _back(root: Floats, whitened: Floats) -> Floats:
    """The weights that read these directions of the space that `root` whitens."""
    weights: Floats = linalg.solve_triangular(root, whitened, lower=True, trans="T", check_finite=False)
    return weights


def _leading(covariance: Floats, root: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues of `covariance` relative to L L', and their directions."""
    values, vectors = leading_eigenpairs(linalg.lapack.ssygst(covariance.T, root, lower=True)[0], count)
    return values, _back(root, vectors)
