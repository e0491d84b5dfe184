"""A fitted metric: a projection, and a similarity between projected vectors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from mien._internal.arrays import Bools, Floats, Indices


class Projection(Protocol):
    """A frozen dataclass of arrays and plain values. Safe to share between threads."""

    def apply(self, vectors: Floats) -> Floats:
        """Map each row on its own."""


@dataclass(frozen=True)
class Similarity:
    """s(a, b) = sum_i cross_i a_i b_i + own_i (a_i^2 + b_i^2), summed apart for each part.

    Cosine, negative squared distance and the Joint Bayesian ratio all have this form, so that
    one search and one decision serve them all. `starts` holds the first dimension of each part.
    The parts that are not `counted` tell how alike the two photos' conditions are, not their people.
    """

    cross: Floats
    own: Floats
    starts: Indices
    counted: Bools

    @classmethod
    def uniform(cls, size: int, cross: float, own: float) -> "Similarity":
        """One part: (1, 0) is the inner product and (2, -1) the negative squared distance."""
        return cls(
            np.full(size, cross, np.float32),
            np.full(size, own, np.float32),
            np.zeros(1, np.int64),
            np.ones(1, bool),
        )

    @property
    def counts(self) -> Bools:
        """Whether each dimension is in a counted part."""
        return np.repeat(self.counted, np.diff([*self.starts, len(self.cross)]))

    @cached_property
    def fused(self) -> "Similarity":
        """The sum of the counted parts, as one part."""
        return Similarity(self.cross * self.counts, self.own * self.counts, self.starts[:1], np.ones(1, bool))

    def pairs(self, a: Floats, b: Floats) -> Floats:
        """`(n, parts)` for rows of `a` and `b` taken in step. Exactly symmetric."""
        return np.add.reduceat(self.cross * (a * b) + self.own * (a * a + b * b), self.starts, axis=1)

    def matrix(self, a: Floats, b: Floats) -> Floats:
        """`(len(a), len(b), parts)` for every row of `a` with every row of `b`."""
        scores = np.empty((len(a), len(b), len(self.starts)), np.float32)
        for part, (start, end) in enumerate(zip(self.starts, [*self.starts[1:], None], strict=True)):
            x, y, cross, own = a[:, start:end], b[:, start:end], self.cross[start:end], self.own[start:end]
            scores[..., part] = (x * cross) @ y.T + ((x * x) @ own)[:, None] + (y * y) @ own
        return scores


@dataclass(frozen=True)
class Population:
    """What an exact likelihood ratio for pooled photos needs, in the first part of a vector.

    variances: of people along each direction, against 1 for the noise of a photo.
    spread: the expected squared distance of a photo from its person's mean.
    discounts: a vector ends with measures of the face. These are their factors in what is taken off its similarities.
    """

    variances: Floats
    spread: float
    discounts: Floats


@dataclass(frozen=True)
class Metric:
    steps: tuple[Projection, ...]
    similarity: Similarity
    population: Population | None = None

    def project(self, descriptors: Floats) -> Floats:
        for step in self.steps:
            descriptors = step.apply(descriptors)
        return descriptors
