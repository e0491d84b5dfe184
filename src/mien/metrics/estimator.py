"""The scikit-learn face of metrics."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from mien._internal.arrays import Array, Floats
from mien.errors import DataError
from mien.metrics.base import Metric


class MetricEstimator(TransformerMixin, BaseEstimator):
    """Subclasses implement `fit`, which leaves the predictor in `metric_`."""

    metric_: Metric

    def transform(self, X: Array) -> Floats:
        check_is_fitted(self, "metric_")
        return self.metric_.project(self._validated(X, fitting=False))

    def score_pairs(self, A: Array, B: Array) -> Floats:
        """The similarity of each row of `A` with the same row of `B`. Higher is more alike."""
        return self.metric_.similarity.fused.pairs(self.transform(A), self.transform(B))[:, 0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _validated(self, X: Array, *, fitting: bool) -> Floats:
        """Finite float32 rows. Fitting needs two, and records their width, which later rows must have."""
        try:
            rows: Floats = validate_data(self, X, reset=fitting, dtype=np.float32, ensure_min_samples=1 + fitting)
        except ValueError as error:
            raise DataError(f"{type(self).__name__} can't take this input: {' '.join(str(error).split())}") from error
        return rows
