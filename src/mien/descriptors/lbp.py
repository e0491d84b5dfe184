"""Uniform local binary patterns (Ojala, Pietikainen and Maenpaa 2002)."""

import numpy as np

from mien._internal.arrays import Bytes
from mien._internal.jit import kernel
from mien.errors import DataError

LBP_BINS = 59


def _uniform_labels() -> Bytes:
    """The 58 patterns with at most two changes around the ring get a label each; the rest share the last."""
    patterns = np.arange(256, dtype=np.uint8)
    uniform = np.bitwise_count(patterns ^ (patterns << 1 | patterns >> 7)) <= 2
    return np.where(uniform, np.cumsum(uniform) - 1, LBP_BINS - 1).astype(np.uint8)


_LABELS = _uniform_labels()


def lbp_codes(image: Bytes, radius: int = 1) -> Bytes:
    """Each pixel's label, below `LBP_BINS`. Edges are replicated.

    The eight neighbours are the corners and mid-sides of the square `radius` pixels out, so nothing is
    interpolated. They are read clockwise from the top left, and a bit is set where neighbour >= centre.
    """
    if image.ndim != 2 or image.dtype != np.uint8 or not image.size:
        raise DataError(f"expected a uint8 image of shape (height, width), not {image.dtype} {image.shape}")
    if radius < 1:
        raise DataError(f"the radius must be at least 1, not {radius}")
    codes = np.empty(image.shape, np.uint8)
    _label(np.ascontiguousarray(image), radius, _LABELS, codes)
    return codes


@kernel
def _label(image: Bytes, radius: int, labels: Bytes, codes: Bytes) -> None:
    height, width = image.shape
    stride = width + 2 * radius
    pixels = np.zeros((height + 2 * radius + 1) * stride, np.uint8)
    for y in range(height + 2 * radius):
        source, row = image[min(max(y - radius, 0), height - 1)], pixels[y * stride + radius :]
        for x in range(width):
            row[x] = source[x]
        for x in range(radius):
            pixels[y * stride + x] = source[0]
            row[width + x] = source[width - 1]

    patterns = np.zeros(height * stride, np.uint8)
    centre = pixels[radius * (stride + 1) :]
    rows, columns = (0, 0, 0, 1, 2, 2, 2, 1), (0, 1, 2, 2, 2, 1, 0, 0)
    for bit in range(8):
        neighbour, flag = pixels[radius * (rows[bit] * stride + columns[bit]) :], np.uint8(1 << bit)
        for i in range(len(patterns)):
            patterns[i] |= flag if neighbour[i] >= centre[i] else np.uint8(0)
    for y in range(height):
        found = patterns[y * stride :]
        for x in range(width):
            codes[y, x] = labels[found[x]]
