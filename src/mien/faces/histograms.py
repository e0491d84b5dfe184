"""Local histograms around points, at sub-pixel positions, from integral images.

An integral image is `(planes, height + 1, (width + 1) * LANES)`: each plane interleaves eight bins.
"""

import numpy as np

from mien._internal.arrays import Bytes, Floats
from mien._internal.jit import exact_kernel, inlined, kernel
from mien._internal.lanes import filled, load, store, where_less

LANES = 8
# A gradient is the sum of one vector along an axis (bins 0-3) and one along a diagonal (bins 4-7). Each bin's share
# is the lesser of two linear functions of it, if that is positive. The rows are their weights of dx, dy, dx and dy.
_SHARES = np.array(
    [
        [1, -1, 1, 1, 1, -1, 1, -1],
        [1, 1, 1, -1, 0, 0, 0, 0],
        [1, -1, -1, -1, 0, 0, 0, 0],
        [-1, -1, 1, -1, 1, 1, -1, -1],
    ],
    np.float32,
) * np.repeat(np.sqrt([1, 2], dtype=np.float32), 4)


def gradient_integral(image: Bytes) -> Floats:
    """Gradient magnitude, shared between the two nearest of eight directions."""
    integral = np.empty((1, image.shape[0] + 1, (image.shape[1] + 1) * LANES), np.float32)
    _sum_gradients(image, _SHARES, integral[0])
    return integral


def lbp_integral(image: Bytes) -> Floats:
    """The 16 local binary patterns of four neighbours."""
    votes = np.zeros((2, image.shape[0] + 1, (image.shape[1] + 1) * LANES), np.float32)
    _vote_patterns(image, votes)
    cells = votes.reshape(*votes.shape[:2], -1, LANES)
    return cells.cumsum(axis=1).cumsum(axis=2).reshape(votes.shape)


def pool(integral: Floats, points: Floats, cells: int, cell: float, noise: float = 0.25) -> Floats:
    """For each point, `cells` x `cells` histograms of `cell` pixels: square-rooted, at most unit length.

    `noise` is added, for each pixel, to the sum that divides them, so that a flat patch stays short.
    """
    histograms = np.empty((len(points), len(integral) * cells * cells * LANES), np.float32)
    _pool(integral, points, cells, np.float32(cell), noise, histograms)
    return histograms


@exact_kernel
def _sum_gradients(image: Bytes, shares: Floats, integral: Floats) -> None:
    (height, width), stride = image.shape, integral.shape[1]
    a, b, c, d = load(shares, 0, LANES), load(shares, 8, LANES), load(shares, 16, LANES), load(shares, 24, LANES)
    dx, dy = np.zeros(width + 1, np.float32), np.zeros(width + 1, np.float32)
    for x in range(stride):
        integral[0, x] = 0
    for y in range(height):
        inner = np.float32(0 < y < height - 1)
        above, row, below = image[max(y - 1, 0)], image[y], image[min(y + 1, height - 1)]
        for x in range(width - 2):
            dx[x + 2] = inner * (np.float32(row[x + 2]) - np.float32(row[x]))
            dy[x + 2] = inner * (np.float32(below[x + 1]) - np.float32(above[x + 1]))
        sums = filled(np.float32(0), LANES)
        for x in range(width + 1):
            one, other = a * dx[x] + b * dy[x], c * dx[x] + d * dy[x]
            share = where_less(one, other, one, other)
            sums = sums + where_less(share, 0, 0, share)
            store(integral, (y + 1) * stride + x * LANES, load(integral, y * stride + x * LANES, LANES) + sums)


@kernel
def _vote_patterns(image: Bytes, votes: Floats) -> None:
    for y in range(1, image.shape[0] - 1):
        for x in range(1, image.shape[1] - 1):
            centre = image[y, x]
            lane = (image[y, x - 1] >= centre) + 2 * (image[y, x + 1] >= centre) + 4 * (image[y - 1, x] >= centre)
            votes[np.int64(image[y + 1, x] >= centre), y + 1, (x + 1) * LANES + lane] = 16


@inlined
def _within(place: float | np.float32, size: int) -> float:
    """NaN becomes 0."""
    return min(float(place), size - 1e-3) if place > 0 else 0.0


@kernel
def _pool(integral: Floats, points: Floats, cells: int, cell: np.float32, noise: float, histograms: Floats) -> None:
    corners = np.empty((cells + 1) * (cells + 1) * LANES, np.float32)
    floor, width = np.float32(noise * (cells * cell) ** 2), histograms.shape[1]
    for point in range(len(points)):
        sum_cells(integral, points[point, 0], points[point, 1], cells, cell, corners, histograms, point * width)
        total = floor
        for i in range(width):
            total += histograms[point, i]
        for i in range(width):
            histograms[point, i] = np.sqrt(histograms[point, i] / total)


@inlined
def sum_cells(
    integral: Floats, across: float, down: float, cells: int, cell: np.float32, corners: Floats, out: Floats, to: int
) -> None:
    """Store the histograms around one point in `out`, from `to` on. `corners` is room for the cells' corners."""
    planes, height, width = len(integral), integral.shape[1] - 1, integral.shape[2] // LANES - 1
    row, stride = integral.shape[2], (cells + 1) * LANES
    for plane in range(planes):
        for j in range(cells + 1):
            y = _within(down + 0.5 + (j - cells / 2) * cell, height)
            v = np.float32(y - int(y))
            for i in range(cells + 1):
                x = _within(across + 0.5 + (i - cells / 2) * cell, width)
                u, at = np.float32(x - int(x)), (plane * (height + 1) + int(y)) * row + int(x) * LANES
                top, bottom = load(integral, at, LANES), load(integral, at + row, LANES)
                top = top + (load(integral, at + LANES, LANES) - top) * u
                bottom = bottom + (load(integral, at + row + LANES, LANES) - bottom) * u
                store(corners, j * stride + i * LANES, top + (bottom - top) * v)
        for j in range(cells):
            for i in range(cells):
                at = j * stride + i * LANES
                right = load(corners, at + stride + LANES, LANES) - load(corners, at + LANES, LANES)
                left = load(corners, at + stride, LANES) - load(corners, at, LANES)
                store(out, to + ((plane * cells + j) * cells + i) * LANES, where_less(right, left, 0, right - left))
