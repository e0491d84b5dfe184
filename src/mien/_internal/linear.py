"""Linear maps with 8-bit weights: a quarter of the file size and of the memory traffic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien._internal.arrays import Array, Floats
from mien._internal.jit import exact_kernel
from mien._internal.lanes import filled, floats, load, paired_products, prefetch, store, total

_STEP, _SUMS = 32, 16  # inputs that are multiplied at once, and the 32-bit sums that they are added to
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
        _multiply(vectors, vectors.view(np.int32), self.weights, self.scales, self.bias, result)
        return result


@exact_kernel
def _multiply(vectors: Floats, bits: Array, weights: Array, scales: Floats, bias: Floats, result: Floats) -> None:
    """`bits` are those of `vectors`: floats order as their bits do, and a maximum of integers vectorises."""
    blocks, outputs, inputs = weights.shape
    whole = inputs - inputs % _STEP
    finest = np.float32(1) / np.float32(min(2**15, 2**31 // 128 // (whole // _SUMS + 1)) - 1)
    # The inputs that are left over go at the end of one more step, which reads the last weights again.
    stride, left_over = whole + _STEP, inputs - whole
    rounded, units = np.empty(_ROWS * stride + _STEP, np.int16), np.empty(_ROWS, np.float32)
    for start in range(0, len(vectors), _ROWS):
        rows = min(_ROWS, len(vectors) - start)
        for block in range(blocks):
            for row in range(rows):
                largest, at = 1, block * inputs
                for i in range(inputs):
                    largest = max(largest, bits[start + row, np.uint64(at + i)] & 0x7FFFFFFF)
                units[row] = unit = max(np.int32(largest).view(np.float32), np.float32(1e-30)) * finest
                factor = np.float32(1) / unit
                for i in range(inputs):
                    value = vectors[start + row, np.uint64(at + i)] * factor
                    rounded[np.uint64(row * stride + i)] = np.int32(np.rint(value))
                last = row * stride + whole
                remaining = load(rounded, last, _STEP)
                store(rounded, last, filled(np.int16(0), _STEP))
                store(rounded, last + _STEP - left_over, remaining)
            # Four outputs share each load of the input. The last group repeats its final output.
            for p in range(0, outputs, 4):
                q, r, s = min(p + 1, outputs - 1), min(p + 2, outputs - 1), min(p + 3, outputs - 1)
                first = block * outputs * inputs
                for row in range(rows):
                    a = b = c = d = filled(np.int32(0), _SUMS)
                    for i in range(0, whole, _STEP):
                        for line in (0, 64):  # the next group's weights, which come from beyond the core's own cache
                            prefetch(weights, first + (p + 4) * inputs + 4 * i + line)
                        x = load(rounded, row * stride + i, _STEP)
                        a = a + paired_products(x, load(weights, first + p * inputs + i, _STEP))
                        b = b + paired_products(x, load(weights, first + q * inputs + i, _STEP))
                        c = c + paired_products(x, load(weights, first + r * inputs + i, _STEP))
                        d = d + paired_products(x, load(weights, first + s * inputs + i, _STEP))
                    x = load(rounded, row * stride + whole, _STEP)
                    for output, sums in ((p, a), (q, b), (r, c), (s, d)):
                        end, rest = first + (output + 1) * inputs, 0
                        if whole and left_over:
                            rest = total(paired_products(x, load(weights, end - _STEP, _STEP)))
                        elif left_over:
                            for i in range(inputs):
                                rest += rounded[(row + 1) * stride - inputs + i] * weights[block, output, i]
                        scaled = (total(floats(sums)) + rest) * units[row] * scales[block, output]
                        result[start + row, block * outputs + output] = scaled + bias[block, output]
