"""Histograms of hand-made binary patterns."""

from dataclasses import dataclass

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes, Floats
from mien.descriptors.baselines.base import PerFace, cell_histograms, inner_points, ring
from mien.descriptors.lbp import LBP_BINS, lbp_codes

_CELLS = 4  # along each side of a landmark's patch


@dataclass(frozen=True)
class UniformPatterns(PerFace):
    radius: int
    cell: int

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        return cell_histograms(lbp_codes(image, self.radius), LBP_BINS, self.cell)


@dataclass(frozen=True)
class CentreSymmetricPatterns(PerFace):
    radius: int
    threshold: float
    cell: int

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        around = ring(image.astype(np.int16), self.radius)
        return _four_bit_histograms([around[i] - around[i + 4] for i in range(4)], self.threshold, self.cell)


@dataclass(frozen=True)
class FourPatchPatterns(PerFace):
    """Bit i compares two distances between 3x3 patches: inner i to outer i + 1, and the pair opposite."""

    inner: int
    outer: int
    cell: int

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        inner, outer = (ring(image.astype(np.float32), radius) for radius in (self.inner, self.outer))
        squares = [np.square(inner[i] - outer[(i + 1) % 8]) for i in range(8)]
        contrasts = [cv2.boxFilter(squares[i] - squares[i + 4], -1, (3, 3), normalize=False) for i in range(4)]
        return _four_bit_histograms(contrasts, 0, self.cell)


@dataclass(frozen=True)
class LandmarkPatterns(PerFace):
    """Uniform patterns in 4x4 cells around 27 landmarks, in the image resized by each of `scales`."""

    scales: tuple[float, ...]
    cell: int

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        points, side = inner_points(landmarks), _CELLS * self.cell
        patches = []
        for scale in self.scales:
            method = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
            labels = lbp_codes(np.asarray(cv2.resize(image, None, fx=scale, fy=scale, interpolation=method)))
            centres = np.clip(np.rint((points + 0.5) * scale).astype(int), 0, labels.shape[::-1])
            padded = np.pad(labels, side // 2, mode="edge")
            patches += [padded[y : y + side, x : x + side] for x, y in centres]
        return cell_histograms(np.array(patches), LBP_BINS, self.cell)


def _four_bit_histograms(contrasts: list[Array], threshold: float, cell: int) -> Floats:
    labels = sum((contrast > threshold).view(np.uint8) << bit for bit, contrast in enumerate(contrasts))
    return cell_histograms(np.asarray(labels), 16, cell)
