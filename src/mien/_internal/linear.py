"""Linear maps with 8-bit weights: a quarter of the file size and of the memory traffic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien._internal.arrays import Array, Floats
from mien._internal.jit import kernel
from mien._internal.lanes import filled, floats, load, paired_products, prefetch, total

_STEP, _SUMS = 32, 16  # inputs that are multiplied at once, and the 32-bit sums that they are added to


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
        count = len(vectors)
        result = np.empty((count, blocks, outputs), np.float32)
        vectors = np.ascontiguousarray(vectors, np.float32).reshape(count, blocks, inputs)
        _multiply(vectors, self.weights, self.scales, self.bias, result)
        return result.reshape(count, blocks * outputs)


@kernel
def _multiply(vectors: Floats, weights: Array, scales: Floats, bias: Floats, result: Floats) -> None:
    blocks, outputs, inputs = weights.shape
    whole, rounded = inputs - inputs % _STEP, np.empty(inputs, np.int16)
    room = np.float32(min(2**15, 2**31 // 128 // (whole // _SUMS + 1)) - 1)
    for block in range(blocks):
        for row in range(len(vectors)):
            vector, largest = vectors[row, block], 1
            for bits in vector.view(np.int32):  # floats order as their bits do, and a maximum of integers vectorises
                largest = max(largest, bits & 0x7FFFFFFF)
            unit = max(np.int32(largest).view(np.float32), np.float32(1e-30)) / room
            for i in range(inputs):
                rounded[i] = np.int32(np.rint(vector[i] / unit))
            # Four outputs share each load of the input. The last group repeats its final output.
            for p in range(0, outputs, 4):
                q, r, s = min(p + 1, outputs - 1), min(p + 2, outputs - 1), min(p + 3, outputs - 1)
                first = block * outputs * inputs
                a = b = c = d = filled(np.int32(0), _SUMS)
                for i in range(0, whole, _STEP):
                    for line in (0, 64):  # the next group's weights, which come from beyond the core's own cache
                        prefetch(weights, first + (p + 4) * inputs + 4 * i + line)
                    x = load(rounded, i, _STEP)
                    a = a + paired_products(x, load(weights, first + p * inputs + i, _STEP))
                    b = b + paired_products(x, load(weights, first + q * inputs + i, _STEP))
                    c = c + paired_products(x, load(weights, first + r * inputs + i, _STEP))
                    d = d + paired_products(x, load(weights, first + s * inputs + i, _STEP))
                for output, sums in ((p, a), (q, b), (r, c), (s, d)):
                    value, rest = total(floats(sums)), 0
                    for i in range(whole, inputs):
                        rest += rounded[i] * weights[block, output, i]
                    result[row, block, output] = (value + rest) * unit * scales[block, output] + bias[block, output]
