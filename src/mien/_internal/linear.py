"""Linear maps with 8-bit weights: a quarter of the file size and of the memory traffic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien._internal.arrays import Array, Floats
from mien._internal.jit import exact_kernel
from mien._internal.lanes import converted, filled, gathered, load, paired_products, prefetch, scratch, store, totals

_STEP, _SUMS = 32, 16  # inputs that are multiplied at once, and the 32-bit sums that they are added to
_FOUR_SUMS = 4 * _SUMS
_ROWS = 8  # vectors that share one reading of the weights


@dataclass(frozen=True)
class Linear:
    """A block-diagonal affine map. `weights` is `(blocks, outputs, inputs)`, with one scale per output."""

    weights: NDArray[np.int8]
    scales: Floats
    bias: Floats

    @classmethod
    def quantise(cls, weights: Array, centre: Array, offset: Array | float = 0.0) -> "Linear":
        """x -> (x - centre) weights + offset, for `weights` of `([blocks,] inputs, outputs)`."""
        rows = weights.reshape(-1, *weights.shape[-2:]).transpose(0, 2, 1)
        scales = np.maximum(np.abs(rows).max(axis=2), 1e-30) / 127
        rounded = np.ascontiguousarray(np.rint(rows / scales[..., None]), np.int8)
        bias = offset - scales * np.einsum("boi,bi->bo", rounded, centre.reshape(len(rows), -1))
        return cls(rounded, np.ascontiguousarray(scales, np.float32), np.ascontiguousarray(bias, np.float32))

    def apply(self, vectors: Floats) -> Floats:
        """Each block of each vector is rounded to 16 bits, or as many as its sums have room for."""
        blocks, outputs, inputs = self.weights.shape
        result = np.empty((len(vectors), blocks * outputs), np.float32)
        vectors = np.ascontiguousarray(vectors, np.float32).reshape(len(vectors), blocks * inputs)
        _multiply(vectors, self.weights, self.scales, self.bias, result)
        return result


@exact_kernel
def _multiply(vectors: Floats, weights: Array, scales: Floats, bias: Floats, result: Floats) -> None:
    """Four outputs share each load of an input, and two rows share each load of the weights."""
    blocks, outputs, inputs = weights.shape
    whole = inputs - inputs % _STEP
    finest = np.float32(1) / np.float32(min(2**15, 2**31 // 128 // (whole // _SUMS + 1)) - 1)
    # The inputs that are left over go at the end of one more step, which reads the last weights again.
    stride, left_over = whole + _STEP, inputs - whole
    most, room = min(_ROWS, len(vectors)), outputs + 4
    rounded, units = scratch(most * stride + _STEP, np.int16), scratch(most, np.float32)
    sums, rests = scratch(most * room, np.float32), scratch(most * room, np.int32)
    for start in range(0, len(vectors), _ROWS):
        rows = min(_ROWS, len(vectors) - start)
        for block in range(blocks):
            for row in range(rows):
                largest, at = np.int32(1), block * inputs
                for i in range(inputs):  # floats order as their bits do, and a maximum of integers vectorises
                    bits = np.float32(vectors[start + row, np.uint64(at + i)]).view(np.int32) & 0x7FFFFFFF
                    largest = bits if bits > largest else largest
                units[row] = unit = max(np.int32(largest).view(np.float32), np.float32(1e-30)) * finest
                factor = np.float32(1) / unit
                for i in range(inputs):
                    value = vectors[start + row, np.uint64(at + i)] * factor
                    rounded[np.uint64(row * stride + i)] = np.int32(np.rint(value))
                last = row * stride + whole
                remaining = load(rounded, last, _STEP)
                store(rounded, last, filled(np.int16(0), _STEP))
                store(rounded, last + _STEP - left_over, remaining)
            for p in range(0, outputs, 4):
                first, group = (block * outputs + p) * inputs, min(4, outputs - p)
                starts = (
                    first,
                    first + inputs * (group > 1),
                    first + 2 * inputs * (group > 2),
                    first + inputs * (group - 1),
                )
                for row in range(0, rows, 2):
                    a = b = filled(np.int32(0), _FOUR_SUMS)
                    pair, here = row + 1 < rows, row * stride
                    for i in range(0, whole if pair else 0, _STEP):
                        prefetch(weights, first + 4 * (inputs + i), 2)  # the next group's, from beyond the core's cache
                        four = gathered(weights, starts, i, _STEP)
                        a = a + paired_products(load(rounded, here + i, _STEP), four)
                        b = b + paired_products(load(rounded, here + stride + i, _STEP), four)
                    for i in range(0, 0 if pair else whole, _STEP):
                        prefetch(weights, first + 4 * (inputs + i), 2)
                        a = a + paired_products(load(rounded, here + i, _STEP), gathered(weights, starts, i, _STEP))
                    for k in range(row, row + 1 + pair):
                        store(sums, k * room + p, totals(converted(a, np.float32), 4))
                        if whole and left_over:
                            four = gathered(weights, starts, inputs - _STEP, _STEP)
                            rest = paired_products(load(rounded, k * stride + whole, _STEP), four)
                            store(rests, k * room + p, totals(rest, 4))
                        a = b
            for row in range(rows):
                for p in range(0 if whole else outputs):  # too few inputs for one step
                    rests[row * room + p] = 0
                    for i in range(inputs):
                        rests[row * room + p] += rounded[(row + 1) * stride - inputs + i] * weights[block, p, i]
                for p in range(outputs):
                    product = np.float64(sums[np.uint64(row * room + p)]) + rests[np.uint64(row * room + p)]
                    scaled = product * units[row] * scales[block, p] + bias[block, p]
                    result[start + row, np.uint64(block * outputs + p)] = scaled
