"""Plain Euclidean distances, patch by patch: the input of Zhou and Cao's Gaussian process."""

from dataclasses import replace
from typing import Self

import numpy as np

from mien._internal.arrays import Array
from mien.metrics.base import Metric, Similarity
from mien.metrics.estimator import MetricEstimator


class Euclidean(MetricEstimator):
    """The negative squared distance within each run of `part` dimensions. Nothing is learned."""

    def __init__(self, part: int | None = None, *, random_state: int = 0) -> None:
        self.part = part
        self.random_state = random_state

    def fit(self, X: Array, y: Array | None = None) -> Self:
        size = self._validated(X, fitting=True).shape[1]
        starts = np.arange(0, size, self.part or size)
        similarity = replace(Similarity.uniform(size, 2, -1), starts=starts, counted=np.ones(len(starts), bool))
        self.metric_ = Metric((), similarity)
        return self
