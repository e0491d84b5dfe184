"""Binary codes from the signs of integer filters."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mien._internal.arrays import Array, Bytes, Indices
from mien._internal.jit import inlined, kernel
from mien._internal.lanes import converted, filled, load, paired_byte_products, repeated, scratch, store
from mien.errors import DataError

Codes = NDArray[np.uint16]
Filters = NDArray[np.int16]

MAX_BITS = 16
# The most that a filter's positive weights may add up to. With as much on the negative side, a response
# lies within 255 * 128 < 2^15 of zero, so 16-bit sums are exact.
_GAIN = 128
_LANES = 64  # one step of the kernel applies four filters to this many pixels, with every sum in a register
_HALF = _LANES // 2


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


@dataclass(frozen=True, eq=False)
class Hasher:
    """Filters as the kernel reads them: in taps of two neighbouring pixels, each at a row and column in `places`.

    `weights` has a row for each tap and a word for each filter, which holds the tap's two bytes twice.
    """

    bits: int
    radius: int
    places: Indices
    weights: NDArray[np.int32]

    @classmethod
    def of(cls, filters: Filters) -> "Hasher":
        """`filters` come from `integer_filters`: at most 16, square and of odd size."""
        shape = filters.shape
        square = len(shape) == 3 and shape[1] == shape[2] and shape[1] % 2 == 1
        if not square or filters.dtype != np.int16 or shape[0] > MAX_BITS:
            raise DataError(f"expected up to 16 square int16 filters of odd size, not {filters.dtype} {shape}")
        bits, size, _ = shape
        if max(np.maximum(sign * filters.astype(int), 0).sum(axis=(1, 2)).max() for sign in (1, -1)) > _GAIN:
            raise DataError("the filters' weights could overflow 16 bits; round them with integer_filters")
        layers = np.zeros((2, MAX_BITS, size, size + 1), np.int8)
        layers[:, :bits, :, :size] = np.minimum(filters, 127), filters > 127  # a weight of 128 takes two taps
        taps = np.moveaxis(layers.reshape(2, MAX_BITS, size, -1, 2), 1, 3)
        used = taps.any(axis=(3, 4))
        weights = np.ascontiguousarray(np.tile(taps[used], 2)).view(np.int32)[..., 0].copy()
        return cls(bits, size // 2, np.ascontiguousarray(np.argwhere(used)[:, 1:] * (1, 2)), weights)

    def codes(self, images: Bytes) -> Codes:
        """Bit k of a pixel's code is set where filter k, centred on it, responds >= 0. Edges are replicated."""
        if images.ndim != 3 or images.dtype != np.uint8 or not images.size:
            raise DataError(f"expected uint8 images of shape (n, height, width), not {images.dtype} {images.shape}")
        codes = np.empty(images.shape, np.uint16)
        _hash(np.ascontiguousarray(images), self.bits, self.radius, self.places, self.weights, codes)
        return codes


@kernel
def _hash(images: Bytes, bits: int, radius: int, places: Indices, weights: Array, codes: Codes) -> None:
    """The padded image is walked as one long row, so that narrow images fill the vectors too."""
    count, height, width = images.shape
    stride = width + 2 * radius
    pixels = scratch((height + 2 * radius + 1) * stride + 2 * _LANES, np.uint8)
    negative = scratch(height * stride + _LANES, np.int16)
    for index in range(count):
        for y in range(height + 2 * radius):
            source = min(max(y - radius, 0), height - 1)
            for x in range(width):
                pixels[np.uint64(y * stride + radius + x)] = images[index, source, x]
            for x in range(radius):
                pixels[y * stride + x] = images[index, source, 0]
                pixels[(y + 1) * stride - 1 - x] = images[index, source, width - 1]
        for start in range(0, height * stride, _LANES):
            even = odd = filled(np.uint16(0), _HALF)
            for k in range(0, bits, 4):
                # Taps span two pixels, so a to d are the four responses at even pixels, and e to h at odd ones.
                a = b = c = d = e = f = g = h = filled(np.int16(0), _HALF)
                for tap in range(len(places)):
                    at, first = start + places[tap, 0] * stride + places[tap, 1], tap * MAX_BITS + k
                    here, beside = load(pixels, at, _LANES), load(pixels, at + 1, _LANES)
                    p, q = repeated(load(weights, first, 1), 16), repeated(load(weights, first + 1, 1), 16)
                    r, s = repeated(load(weights, first + 2, 1), 16), repeated(load(weights, first + 3, 1), 16)
                    a, e = a + paired_byte_products(here, p), e + paired_byte_products(beside, p)
                    b, f = b + paired_byte_products(here, q), f + paired_byte_products(beside, q)
                    c, g = c + paired_byte_products(here, r), g + paired_byte_products(beside, r)
                    d, h = d + paired_byte_products(here, s), h + paired_byte_products(beside, s)
                even, odd = even + (_signs(a, b, c, d) << k), odd + (_signs(e, f, g, h) << k)
            store(negative, start, converted(even, np.int32) + (converted(odd, np.int32) << 16))
        for y in range(height):
            for x in range(width):
                codes[index, y, x] = ~negative[np.uint64(y * stride + x)] & ((1 << bits) - 1)


@inlined
def _signs(a: Any, b: Any, c: Any, d: Any) -> Any:
    """Four bits in each lane, which tell the negative responses."""
    return converted((a >> 15) + (b >> 15) * 2 + (c >> 15) * 4 + (d >> 15) * 8, np.uint16)
