"""Histograms of the nearest word to each pixel's ring of samples."""

from dataclasses import dataclass

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes, Floats
from mien.descriptors.baselines.base import PerFace, cell_histograms, ring

_BAND = (1.0, 3.0)  # the deviations of the difference of Gaussians, in pixels
_RADII = (2, 4)


def ring_samples(image: Bytes) -> Floats:
    """`(pixels, 17)`: each pixel of the band-passed image and two rings around it."""
    fine, coarse = (cv2.GaussianBlur(image.astype(np.float32), (0, 0), sigma) for sigma in _BAND)
    band = np.subtract(fine, coarse)
    planes = np.array([band, *(plane for radius in _RADII for plane in ring(band, radius))], np.float32)
    return planes.reshape(len(planes), -1).T


@dataclass(frozen=True)
class Codebook(PerFace):
    """`words` are rows of unit length, so the nearest by angle has the largest inner product."""

    words: Floats
    cell: int

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        rows = ring_samples(image).reshape(*image.shape, -1)
        labels = np.array([np.argmax(row @ self.words.T, axis=1) for row in rows])  # a row stays in cache
        return cell_histograms(labels, len(self.words), self.cell)
