"""Whitened PCA, compared by cosine."""

from typing import Self

import numpy as np

from mien._internal.arrays import Array
from mien.metrics.base import Metric, Similarity
from mien.metrics.estimator import MetricEstimator
from mien.metrics.pca import principal_axes
from mien.metrics.projections import Affine, Normalise


class WhitenedPCA(MetricEstimator):
    """Project on the leading `components` axes, divide each by its deviation to the `power`, take the cosine.

    It learns from at most `samples` rows, drawn at random, and ignores labels.
    """

    def __init__(
        self, components: int = 500, *, power: float = 1.0, samples: int | None = 4000, random_state: int = 0
    ) -> None:
        self.components = components
        self.power = power
        self.samples = samples
        self.random_state = random_state

    def fit(self, X: Array, y: Array | None = None, *, pairs: Array | None = None, same: Array | None = None) -> Self:
        X = self._validated(X, fitting=True)
        if self.samples is not None and len(X) > self.samples:
            X = X[np.random.default_rng(self.random_state).choice(len(X), self.samples, replace=False)]
        mean, axes, variances = principal_axes(X, self.components, self.random_state)
        axes *= variances ** (-self.power / 2)
        self.metric_ = Metric((Affine(axes, -mean @ axes), Normalise()), Similarity.uniform(len(variances), 1, 0))
        return self
