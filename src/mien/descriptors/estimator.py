"""The scikit-learn face of descriptors."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from mien._internal.arrays import Array, Floats
from mien._internal.parallel import batches, threaded
from mien.descriptors.base import Descriptor
from mien.errors import DataError
from mien.faces.aligned import Aligned


def as_aligned(X: Aligned | Array) -> Aligned:
    """Accept plain 8-bit images `(n, height, width)` where no landmarks are needed."""
    if isinstance(X, Aligned):
        return X
    images = np.ascontiguousarray(X)
    if images.ndim != 3 or images.dtype != np.uint8:
        raise DataError(f"expected uint8 images of shape (n, height, width), not {images.dtype} {images.shape}")
    return Aligned(images, np.empty((len(images), 0, 2), np.float32))


def describe_all(descriptor: Descriptor, faces: Aligned, jobs: int | None = None) -> Floats:
    """Describe many faces on all cores, into one array."""
    rows = np.empty((len(faces), descriptor.describe(faces[:1]).shape[1]), np.float32)

    def fill(batch: slice) -> None:
        rows[batch] = descriptor.describe(faces[batch])

    list(threaded(fill, batches(len(faces), 32), jobs))
    return rows


class DescriptorEstimator(TransformerMixin, BaseEstimator):
    """Subclasses implement `learn`. After `fit`, `descriptor_` holds the predictor."""

    descriptor_: Descriptor

    def learn(self, faces: Aligned, people: Array | None) -> Descriptor:
        raise NotImplementedError

    def fit(self, X: Aligned | Array, y: Array | None = None) -> Any:
        self.descriptor_ = self.learn(as_aligned(X), y)
        return self

    def transform(self, X: Aligned | Array) -> Floats:
        check_is_fitted(self)
        return describe_all(self.descriptor_, as_aligned(X))
