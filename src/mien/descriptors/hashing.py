"""Binary codes from the signs of integer filters."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from mien.arrays import Array, Bytes
from mien.errors import DataError
from mien.jit import kernel

Codes = NDArray[np.uint16]
Filters = NDArray[np.int16]

MAX_BITS = 16
# The most that a filter's positive weights may add up to. With as much on the negative side, a response
# lies within 255 * 128 < 2^15 of zero, so 16-bit sums are exact.
_GAIN = 128
# One step of the kernel applies this many filters to this many pixels, with every sum in a register.
_GROUP, _LANES = 4, 64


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


@intrinsic  # type: ignore[untyped-decorator]
def _signs(context: Any, pixels: Any, offsets: Any, weights: Any, codes: Any, start: Any, bit: Any) -> Any:
    """For j < _GROUP and i from `start` for _LANES: set bit `bit + j` of codes[i] where
    sum_t weights[t, bit + j] * pixels[i + offsets[t]] >= 0.

    Written as portable LLVM vectors, because from a plain loop the compiler keeps the sums in memory.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pixels, offsets, weights, codes = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args[:4], arguments[:4], strict=True)
        )
        start, bit = arguments[4:]
        short, word = ir.IntType(16), ir.IntType(32)
        vector = ir.VectorType(short, _LANES)
        zero = vector(None)

        def lanes(array: Any, index: Any) -> Any:
            return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())

        def spread(value: Any) -> Any:
            first = builder.insert_element(zero, value, word(0))
            return builder.shuffle_vector(first, zero, ir.VectorType(word, _LANES)(None))

        sums = [cgutils.alloca_once_value(builder, zero) for _ in range(_GROUP)]
        with cgutils.for_range(builder, offsets.nitems) as tap:
            offset = builder.load(builder.gep(offsets.data, [tap.index]))
            values = builder.load(lanes(pixels, builder.add(start, offset)), align=2)
            row = builder.gep(weights.data, [builder.add(builder.mul(tap.index, bit.type(MAX_BITS)), bit)])
            for j, total in enumerate(sums):
                weight = spread(builder.load(builder.gep(row, [word(j)])))
                builder.store(builder.add(builder.load(total), builder.mul(values, weight)), total)
        code = builder.load(lanes(codes, start), align=2)
        for j, total in enumerate(sums):
            flag = spread(builder.shl(short(1 << j), builder.trunc(bit, short)))
            positive = builder.icmp_signed(">=", builder.load(total), zero)
            code = builder.or_(code, builder.select(positive, flag, zero))
        builder.store(code, lanes(codes, start), align=2)

    return types.void(pixels, offsets, weights, codes, types.intp, types.intp), generate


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

    flat = np.zeros(height * stride + _LANES, np.uint16)
    for start in range(0, height * stride, _LANES):
        for bit in range(0, bits, _GROUP):
            _signs(pixels, offsets, weights, flat, start, bit)
    for y in range(height):
        found = flat[y * stride :]
        for x in range(width):
            codes[y, x] = found[x] & ((1 << bits) - 1)
    return True
