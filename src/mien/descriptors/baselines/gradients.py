"""Histograms of gradients, square-rooted."""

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
    """Blocks of 2x2 cells, one cell apart, with `bins` directions around the full circle.

    The values are those of OpenCV 4's `HOGDescriptor`, which OpenCV 5 lacks.
    """

    cell: int
    bins: int

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        grey = np.pad(whole_cells(image, self.cell, 2).astype(np.float32), 1, "reflect")
        lengths, angles = cv2.cartToPolar(grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1])
        off = (angles[..., None] * (self.bins / (2 * np.pi)) - 0.5 - np.arange(self.bins, dtype=np.float32)) % self.bins
        votes = lengths[..., None] * np.maximum(1 - np.minimum(off, self.bins - off), 0)
        # Each pixel is shared between the nearest cells, under a Gaussian window over the block.
        places = np.arange(2 * self.cell)
        shares = np.maximum(1 - np.abs((places[:, None] + 0.5) / self.cell - [0.5, 1.5]), 0)
        weights = (shares * np.exp(-2 * (places[:, None] / self.cell - 1) ** 2)).astype(np.float32)
        for axis in (1, 0):
            windows = np.lib.stride_tricks.sliding_window_view(votes, len(places), axis)
            votes = np.take(windows, np.arange(0, windows.shape[axis], self.cell), axis) @ weights
        blocks = votes.transpose(1, 0, 3, 4, 2).reshape(-1, 4 * self.bins)  # column by column
        clipped = np.minimum(blocks / (np.linalg.norm(blocks, axis=1, keepdims=True) + 0.4 * self.bins), 0.2)
        roots: Array = np.sqrt(clipped / (np.linalg.norm(clipped, axis=1, keepdims=True) + 1e-3)).ravel()
        return roots


def _root_sift(image: Bytes, places: list[tuple[float, float, int]]) -> Array:
    """Upright SIFT at each x, y and patch side."""
    keypoints = [cv2.KeyPoint(float(x), float(y), side / _WINDOW, 0) for x, y, side in places]
    rows = np.asarray(cv2.SIFT.create(nOctaveLayers=1, sigma=0.8).compute(image, keypoints)[1])
    roots: Array = np.sqrt(rows / np.maximum(rows.sum(axis=1, keepdims=True), 1))
    return roots
