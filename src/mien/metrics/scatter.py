"""The covariances within and between people, as sums that can be gathered batch by batch and added up."""

import operator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mien._internal.arrays import Array, Floats
from mien.errors import DataError

# Weights are powers of a person's number of photos, chosen on LFW's View 1. Within people, each photo counts less if
# its person has many, or a few people would drown the rest. Between people, the mean of many photos counts more,
# because that of a few is mostly noise.
_WITHIN_POWER, _BETWEEN_POWER = -0.4, 1.2


@dataclass(frozen=True, eq=False)
class Scatter:
    """Weighted sums over people. Their size depends on the number of dimensions alone.

    deviations: of the outer products of each photo less its person's mean, with `freedom` degrees of freedom.
    means, products: of the people's means and of their outer products, with weights that sum to `weight`.
    noise: of the share of a photo's noise that each of those means keeps.
    """

    deviations: Floats
    freedom: float
    means: Floats
    products: Floats
    weight: float
    noise: float
    people: int
    photos: int

    @classmethod
    def of(cls, X: Floats, people: Array) -> "Scatter":
        """All of a person's rows must come in one call."""
        _, labels, counts = np.unique(people, return_inverse=True, return_counts=True)
        means = sparse.csr_array(((1 / counts[labels]).astype(np.float32), (labels, np.arange(len(X))))) @ X
        photo_weights, weights = (counts ** np.array([[_WITHIN_POWER], [_BETWEEN_POWER]])).astype(np.float32)
        deviations = (X - means[labels]) * np.sqrt(photo_weights)[labels, None]
        weighted = means * np.sqrt(weights)[:, None]
        return cls(
            deviations.T @ deviations,
            float(photo_weights @ (counts - 1)),
            weights @ means,
            weighted.T @ weighted,
            float(weights.sum()),
            float(np.sum(weights / counts)),
            len(counts),
            len(X),
        )

    def __add__(self, other: "Scatter") -> "Scatter":
        return Scatter(*map(operator.add, vars(self).values(), vars(other).values()))

    def __sub__(self, other: "Scatter") -> "Scatter":
        return Scatter(*map(operator.sub, vars(self).values(), vars(other).values()))

    @property
    def mean(self) -> Floats:
        return self.means / np.float32(self.weight)

    def within(self, shrinkage: float = 0.0) -> Floats:
        """`shrinkage` adds that multiple of the mean variance to every direction."""
        if self.people < 2 or not self.freedom:
            raise DataError("a metric needs at least two people, and two photos of one of them")
        within = self.deviations / np.float32(self.freedom)
        if not np.trace(within) > 0:
            raise DataError("each person's photos are all the same, so they show nothing of how a face varies")
        within[np.diag_indices_from(within)] += shrinkage * np.trace(within) / len(within)
        return within

    def between(self) -> Floats:
        """The covariance of the people's means. It includes their noise, so it is never negative."""
        between = self.products / np.float32(self.weight)
        between -= np.outer(self.mean, self.mean)
        return between
