"""OpenCV's histograms of gradients, square-rooted."""

from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes, Floats
from mien.descriptors.baselines.base import PerFace, inner_points, whole_cells

_WINDOW = 6  # OpenCV's SIFT spans this many times a keypoint's size


@dataclass(frozen=True)
class GridSift(PerFace):
    patch: int
    step: int

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        counts = np.array(whole_cells(image, self.step).shape) // self.step
        rows, columns = (
            (size - 1) / 2 + self.step * (np.arange(count) - (count - 1) / 2)
            for size, count in zip(image.shape, counts, strict=True)
        )
        return _root_sift(image, [(x, y, self.patch) for y, x in product(rows, columns)])


@dataclass(frozen=True)
class LandmarkSift(PerFace):
    patches: tuple[int, ...]

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        points = inner_points(landmarks)
        return _root_sift(image, [(x, y, patch) for patch in self.patches for x, y in points])


@dataclass(frozen=True)
class OrientedGradients(PerFace):
    """Blocks of 2x2 cells, one cell apart, with `bins` directions around the full circle."""

    cell: int
    bins: int

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        image, cell = np.ascontiguousarray(whole_cells(image, self.cell, 2)), (self.cell, self.cell)
        block = (2 * self.cell, 2 * self.cell)
        hog = cv2.HOGDescriptor(image.shape[::-1], block, cell, cell, self.bins, _signedGradient=True)
        roots: Array = np.sqrt(hog.compute(image))
        return roots


def _root_sift(image: Bytes, places: list[tuple[float, float, int]]) -> Array:
    """Upright SIFT at each x, y and patch side."""
    keypoints = [cv2.KeyPoint(float(x), float(y), side / _WINDOW, 0) for x, y, side in places]
    rows = np.asarray(cv2.SIFT.create(nOctaveLayers=1, sigma=0.8).compute(image, keypoints)[1])
    roots: Array = np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1))
    return roots
