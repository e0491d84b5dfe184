"""The steps that metrics are built from."""

from dataclasses import dataclass

import numpy as np

from mien.arrays import Floats


@dataclass(frozen=True)
class Affine:
    """x -> x weights + bias."""

    weights: Floats
    bias: Floats

    def apply(self, vectors: Floats) -> Floats:
        return vectors @ self.weights + self.bias


@dataclass(frozen=True)
class Normalise:
    """Scale each vector to one length."""

    length: float = 1.0

    def apply(self, vectors: Floats) -> Floats:
        norms = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
        scaled: Floats = vectors * (self.length / np.maximum(norms, np.float32(1e-12)))
        return scaled
