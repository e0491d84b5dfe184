"""Binary codes from the signs of integer filters."""

import numpy as np
from numpy.typing import NDArray

from mien._internal.arrays import Array, Bytes
from mien._internal.jit import kernel
from mien._internal.lanes import filled, load, store, where_less
from mien.errors import DataError

Codes = NDArray[np.uint16]
Filters = NDArray[np.int16]

MAX_BITS = 16
# The most that a filter's positive weights may add up to. With as much on the negative side, a response
# lies within 255 * 128 < 2^15 of zero, so 16-bit sums are exact.
_GAIN = 128
_LANES = 64  # one step of the kernel applies four filters to this many pixels, with every sum in a register


def integer_filters(filters: Array) -> Filters:
    """Centre and scale each of `(bits, size, size)` filters, and round it so that it sums to exactly zero."""
    weights = np.asarray(filters, np.float64).reshape(len(filters), -1)
    weights = weights - weights.mean(axis=1, keepdims=True)
    mass = np.maximum(weights, 0).sum(axis=1, keepdims=True)
    if not np.all(mass > 0):
        raise DataError("a filter is flat or not finite, so its sign says nothing")
    weights *= _GAIN / mass
    rounded = _apportion(np.maximum(weights, 0)) - _apportion(np.maximum(-weights, 0))
    return rounded.astype(np.int16).reshape(np.shape(filters))


def _apportion(shares: Array) -> Array:
    """Round rows that sum to `_GAIN` by largest remainder, which keeps their sums."""
    whole = np.floor(shares)
    ranks = np.argsort(np.argsort(whole - shares, axis=1, kind="stable"), axis=1)
    rounded: Array = whole + (ranks < _GAIN - whole.sum(axis=1, keepdims=True))
    return rounded


def hash_codes(image: Bytes, filters: Filters) -> Codes:
    """Bit k of a pixel's code is set where filter k, centred on it, responds >= 0. Edges are replicated.

    `filters` come from `integer_filters`: at most 16, square and of odd size.
    """
    if image.ndim != 2 or image.dtype != np.uint8 or not image.size:
        raise DataError(f"expected a uint8 image of shape (height, width), not {image.dtype} {image.shape}")
    shape = filters.shape
    square = len(shape) == 3 and shape[1] == shape[2] and shape[1] % 2 == 1
    if not square or filters.dtype != np.int16 or shape[0] > MAX_BITS:
        raise DataError(f"expected up to 16 square int16 filters of odd size, not {filters.dtype} {shape}")
    codes = np.empty(image.shape, np.uint16)
    if not _hash(np.ascontiguousarray(image), np.ascontiguousarray(filters), codes):
        raise DataError("the filters' weights could overflow 16 bits; round them with integer_filters")
    return codes


@kernel
def _hash(image: Bytes, filters: Filters, codes: Codes) -> bool:
    """The padded image is walked as one long row, so that narrow images fill the vectors too."""
    height, width = image.shape
    bits, size, _ = filters.shape
    radius, stride = size // 2, width + size - 1
    offsets = np.empty(size * size, np.intp)
    weights = np.zeros((size * size, MAX_BITS), np.int16)
    for k in range(bits):
        above = below = 0
        for y in range(size):
            for x in range(size):
                offsets[y * size + x] = y * stride + x
                weights[y * size + x, k] = filters[k, y, x]
                above += max(filters[k, y, x], 0)
                below -= min(filters[k, y, x], 0)
        if max(above, below) > _GAIN:
            return False

    pixels = np.zeros((height + size) * stride + _LANES, np.int16)
    for y in range(height + size - 1):
        source, row = image[min(max(y - radius, 0), height - 1)], pixels[y * stride + radius :]
        for x in range(width):
            row[x] = source[x]
        for x in range(radius):
            pixels[y * stride + x] = source[0]
            row[width + x] = source[width - 1]

    flat = np.empty(height * stride + _LANES, np.int16)
    for start in range(0, height * stride, _LANES):
        code = filled(np.int16(0), _LANES)
        for k in range(0, bits, 4):
            a = b = c = d = filled(np.int16(0), _LANES)
            for tap in range(len(offsets)):
                seen, weight = load(pixels, start + offsets[tap], _LANES), weights[tap, k:]
                a, b, c, d = a + seen * weight[0], b + seen * weight[1], c + seen * weight[2], d + seen * weight[3]
            for j, response in enumerate((a, b, c, d)):
                code = code + where_less(response, 0, 0, 1 << (k + j))
        store(flat, start, code)
    for y in range(height):
        found = flat[y * stride :]
        for x in range(width):
            codes[y, x] = found[x] & ((1 << bits) - 1)
    return True
