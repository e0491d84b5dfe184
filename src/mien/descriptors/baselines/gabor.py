"""The magnitudes of Gabor responses on a grid."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien._internal.arrays import Array, Bytes, Floats
from mien.descriptors.baselines.base import PerFace, whole_cells


@dataclass(frozen=True)
class GaborJets(PerFace):
    """`bank` is `(size, size, 2 x kernels)`, real and imaginary parts in turn.

    Each place gives the square roots of the kernels' shares of the magnitude there.
    """

    bank: Floats
    step: int

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        size = len(self.bank)
        padded = np.pad(image.astype(np.float32), size // 2, mode="reflect")
        windows = whole_cells(sliding_window_view(padded, (size, size)).transpose(2, 3, 0, 1), self.step)
        windows = windows.transpose(2, 3, 0, 1)[self.step // 2 :: self.step, self.step // 2 :: self.step]
        jets = np.abs((windows.reshape(-1, size**2) @ self.bank.reshape(size**2, -1)).view(np.complex64))
        roots: Array = np.sqrt(jets / (jets.sum(axis=1, keepdims=True) + 1))
        return roots
