"""Local histograms around points, at sub-pixel positions, from integral images.

An integral image is `(planes, height + 1, (width + 1) * LANES)`: each plane interleaves eight bins.
"""

import numpy as np

from mien._internal.arrays import Bytes, Floats
from mien._internal.jit import exact_kernel, inlined, kernel
from mien._internal.lanes import filled, joined, load, part, repeated, roots, scratch, store, total, where_less

LANES = 8
NOISE = 0.25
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
_TWO_SHARES = np.tile(_SHARES, 2)


def gradient_integral(image: Bytes) -> Floats:
    """Gradient magnitude, shared between the two nearest of eight directions."""
    height, width = image.shape
    integral = np.empty(((height + 1) * (width + 1) + 1) * LANES, np.float32)
    _sum_gradients(image, _TWO_SHARES, integral)
    return integral[:-LANES].reshape(1, height + 1, -1)


def lbp_integral(image: Bytes) -> Floats:
    """The 16 local binary patterns of four neighbours."""
    votes = np.zeros((2, image.shape[0] + 1, (image.shape[1] + 1) * LANES), np.float32)
    _vote_patterns(image, votes)
    cells = votes.reshape(*votes.shape[:2], -1, LANES)
    return cells.cumsum(axis=1).cumsum(axis=2).reshape(votes.shape)


def pool(integral: Floats, points: Floats, cells: int, cell: float, noise: float = NOISE) -> Floats:
    """For each point, `cells` x `cells` histograms of `cell` pixels: square-rooted, at most unit length.

    `noise` is added, for each pixel, to the sum that divides them, so that a flat patch stays short.
    """
    histograms = np.zeros((len(points), len(integral) * cells * cells * LANES), np.float32)
    add_pooled(integral, points, cells, float(cell), noise, 1.0, histograms)
    return histograms


@exact_kernel
def _sum_gradients(image: Bytes, shares: Floats, integral: Floats) -> None:
    """Two pixels at a time. After an even width, the second runs over into the next row, or into one spare."""
    height, width = image.shape
    stride = (width + 1) * LANES
    a, b, c, d = load(shares, 0, 16), load(shares, 16, 16), load(shares, 32, 16), load(shares, 48, 16)
    dx, dy = scratch(width + 2, np.float32), scratch(width + 2, np.float32)
    for x in range(stride + LANES):
        integral[x] = 0
    for y in range(height):
        inner, above, below = np.float32(0 < y < height - 1), max(y - 1, 0), min(y + 1, height - 1)
        for x in range(width - 2):
            dx[x + 2] = inner * (np.float32(image[y, x + 2]) - np.float32(image[y, x]))
            dy[x + 2] = inner * (np.float32(image[below, x + 1]) - np.float32(image[above, x + 1]))
        sums = filled(np.float32(0), LANES)
        for x in range(0, width + 1, 2):
            across, down = repeated(load(dx, x, 2), LANES), repeated(load(dy, x, 2), LANES)
            one, other = a * across + b * down, c * across + d * down
            share = where_less(one, other, one, other)
            share = where_less(share, 0, 0, share)
            first = sums + part(share, 0, LANES)
            sums, at = first + part(share, LANES, LANES), y * stride + x * LANES
            store(integral, at + stride, load(integral, at, 16) + joined((first, sums)))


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


@exact_kernel
def add_pooled(
    integral: Floats, points: Floats, cells: int, cell: float, noise: float, weight: float, out: Floats
) -> None:
    """Add `weight` times what `pool` gives to the start of `out`. The integral is interpolated at cells' corners."""
    planes, height, width = len(integral), integral.shape[1] - 1, integral.shape[2] // LANES - 1
    row, stride, size = integral.shape[2], (cells + 1) * LANES, planes * cells * cells * LANES
    corners, sums = scratch((cells + 1) * stride, np.float32), scratch(size, np.float32)
    starts, shares = scratch(2 * cells + 2, np.int32), scratch(2 * cells + 2, np.float32)
    floor = np.float32(noise * (cells * cell) * (cells * cell))
    for point in range(len(points)):
        for axis in range(2):
            for i in range(cells + 1):
                place = _within(
                    points[point, axis] + 0.5 + (i - cells / 2) * np.float32(cell), height if axis else width
                )
                starts[2 * i + axis] = whole = np.int32(place)
                shares[2 * i + axis] = place - whole
        mass = filled(np.float32(0), LANES)
        for plane in range(planes):
            for j in range(cells + 1):
                for i in range(cells + 1):
                    at = (plane * (height + 1) + starts[2 * j + 1]) * row + starts[2 * i] * LANES
                    top, bottom = load(integral, at, LANES), load(integral, at + row, LANES)
                    top = top + (load(integral, at + LANES, LANES) - top) * shares[2 * i]
                    bottom = bottom + (load(integral, at + row + LANES, LANES) - bottom) * shares[2 * i]
                    store(corners, j * stride + i * LANES, top + (bottom - top) * shares[2 * j + 1])
            for j in range(cells):
                for i in range(cells):
                    at = j * stride + i * LANES
                    right = load(corners, at + stride + LANES, LANES) - load(corners, at + LANES, LANES)
                    left = load(corners, at + stride, LANES) - load(corners, at, LANES)
                    inside = where_less(right, left, 0, right - left)
                    store(sums, ((plane * cells + j) * cells + i) * LANES, inside)
                    mass = mass + inside
        scale = np.float32(1) / (floor + total(mass))
        for i in range(0, size, LANES):
            at = point * size + i
            store(out, at, load(out, at, LANES) + roots(load(sums, i, LANES) * scale) * weight)
