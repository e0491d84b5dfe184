"""Local histograms around points, at sub-pixel positions, from integral images.

An integral image is `(planes, height + 1, (width + 1) * LANES)`: each plane interleaves eight bins.
"""

import numpy as np

from mien.arrays import Bytes, Floats
from mien.jit import kernel

LANES = 8


def gradient_integral(image: Bytes) -> Floats:
    """Gradient magnitude, shared between the two nearest of eight directions."""
    votes = np.zeros((1, image.shape[0] + 1, (image.shape[1] + 1) * LANES), np.float32)
    _vote_gradients(image, votes[0])
    _integrate(votes)
    return votes


def lbp_integral(image: Bytes) -> Floats:
    """The 16 local binary patterns of four neighbours."""
    votes = np.zeros((2, image.shape[0] + 1, (image.shape[1] + 1) * LANES), np.float32)
    _vote_patterns(image, votes)
    _integrate(votes)
    return votes


def pool(integral: Floats, points: Floats, cells: int, cell: float) -> Floats:
    """For each point, `cells` x `cells` histograms of `cell` pixels: square-rooted, at most unit length."""
    histograms = np.empty((len(points), len(integral) * cells * cells * LANES), np.float32)
    _pool(integral, points, cells, np.float32(cell), histograms)
    return histograms


@kernel
def _vote_gradients(image: Bytes, votes: Floats) -> None:
    # A gradient is the sum of one vector along an axis (bins 0-3) and one along a diagonal (bins 4-7).
    for y in range(1, image.shape[0] - 1):
        above, row, below, out = image[y - 1, 1:], image[y], image[y + 1, 1:], votes[y + 1, 2 * LANES :]
        for x in range(image.shape[1] - 2):
            dx, dy = np.int64(row[x + 2]) - np.int64(row[x]), np.int64(below[x]) - np.int64(above[x])
            left, up, steep = np.int64(dx < 0), np.int64(dy < 0), np.int64(abs(dy) > abs(dx))
            axis = left + steep * (2 + up - left)
            out[np.uint64(x * LANES + axis)] = abs(abs(dx) - abs(dy))
            out[np.uint64(x * LANES + 4 + left + 2 * up)] = np.float32(1.41421356) * np.float32(min(abs(dx), abs(dy)))


@kernel
def _vote_patterns(image: Bytes, votes: Floats) -> None:
    for y in range(1, image.shape[0] - 1):
        for x in range(1, image.shape[1] - 1):
            centre = image[y, x]
            lane = (image[y, x - 1] >= centre) + 2 * (image[y, x + 1] >= centre) + 4 * (image[y - 1, x] >= centre)
            votes[np.int64(image[y + 1, x] >= centre), y + 1, (x + 1) * LANES + lane] = 16


@kernel
def _integrate(votes: Floats) -> None:
    for plane in range(len(votes)):
        for y in range(1, votes.shape[1]):
            row, above = votes[plane, y], votes[plane, y - 1]
            for i in range(len(row) - LANES):
                row[i + LANES] += row[i]
            for i in range(len(row)):
                row[i] += above[i]


@kernel
def _pool(integral: Floats, points: Floats, cells: int, cell: np.float32, histograms: Floats) -> None:
    planes, height, width = len(integral), integral.shape[1] - 1, integral.shape[2] // LANES - 1
    stride = (cells + 1) * LANES
    corners = np.empty((cells + 1) * stride, np.float32)
    # Keeps the noise of a flat patch from being scaled up to unit length.
    floor = np.float32(0.25 * (cells * cell) ** 2)
    for point in range(len(points)):
        out = histograms[point]
        for plane in range(planes):
            for j in range(cells + 1):
                y = min(max(points[point, 1] + 0.5 + (j - cells / 2) * cell, 0.0), height - 1e-3)
                v = np.float32(y - int(y))
                upper, lower = integral[plane, int(y)], integral[plane, int(y) + 1]
                for i in range(cells + 1):
                    x = min(max(points[point, 0] + 0.5 + (i - cells / 2) * cell, 0.0), width - 1e-3)
                    u = np.float32(x - int(x))
                    for lane in range(LANES):
                        at = np.uint64(int(x) * LANES + lane)
                        after = at + np.uint64(LANES)
                        top = upper[at] + u * (upper[after] - upper[at])
                        bottom = lower[at] + u * (lower[after] - lower[at])
                        corners[np.uint64(j * stride + i * LANES + lane)] = top + v * (bottom - top)
            for j in range(cells):
                upper, lower = corners[j * stride :], corners[(j + 1) * stride :]
                cut = out[(plane * cells + j) * cells * LANES :]
                for i in range(cells * LANES):
                    cut[i] = max(lower[i + LANES] - lower[i] - upper[i + LANES] + upper[i], np.float32(0))
        total = floor
        for i in range(len(out)):
            total += out[i]
        for i in range(len(out)):
            out[i] = np.sqrt(out[i] / total)
