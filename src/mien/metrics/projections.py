"""The steps that metrics are built from."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mien._internal.arrays import Array, Floats


@dataclass(frozen=True)
class Affine:
    """x -> x weights + bias."""

    weights: Floats
    bias: Floats

    def apply(self, vectors: Floats) -> Floats:
        return vectors @ self.weights + self.bias


@dataclass(frozen=True)
class Normalise:
    """Scale each vector to one length, or each of its parts, which begin at `starts`."""

    length: float = 1.0
    starts: tuple[int, ...] = (0,)

    def apply(self, vectors: Floats) -> Floats:
        norms = np.sqrt(np.add.reduceat(vectors * vectors, self.starts, axis=1))
        sizes = [end - start for start, end in pairwise((*self.starts, vectors.shape[1]))]
        factors: Array = self.length / np.maximum(norms, np.float32(1e-12))
        scaled: Floats = vectors * factors.repeat(sizes, axis=1)
        return scaled
