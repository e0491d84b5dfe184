"""The scikit-learn face of metrics."""

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mien._internal.arrays import Array, Floats
from mien.metrics.base import Metric


class MetricEstimator(TransformerMixin, BaseEstimator):
    """Subclasses implement `fit`, which leaves the predictor in `metric_`."""

    metric_: Metric

    def transform(self, X: Array) -> Floats:
        check_is_fitted(self)
        return self.metric_.project(np.asarray(X, np.float32))

    def score_pairs(self, A: Array, B: Array) -> Floats:
        """The similarity of each row of `A` with the same row of `B`. Higher is more alike."""
        return self.metric_.similarity.fused.pairs(self.transform(A), self.transform(B))[:, 0]
