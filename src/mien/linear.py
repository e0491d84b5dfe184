"""Linear maps with 8-bit weights: a quarter of the file size and of the memory traffic."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien.arrays import Array, Floats
from mien.jit import kernel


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
        blocks, outputs, inputs = self.weights.shape
        count = len(vectors)
        result = np.empty((count, blocks, outputs), np.float32)
        _multiply(vectors.reshape(count, blocks, inputs), self.weights, self.scales, self.bias, result)
        return result.reshape(count, blocks * outputs)


@kernel
def _multiply(vectors: Floats, weights: Array, scales: Floats, bias: Floats, result: Floats) -> None:
    blocks, outputs, inputs = weights.shape
    for block in range(blocks):
        for row in range(len(vectors)):
            # Four outputs share each load of the input. The last group repeats its final output.
            for p in range(0, outputs, 4):
                q, r, s = min(p + 1, outputs - 1), min(p + 2, outputs - 1), min(p + 3, outputs - 1)
                x, wp, wq, wr, ws = (
                    vectors[row, block],
                    weights[block, p],
                    weights[block, q],
                    weights[block, r],
                    weights[block, s],
                )
                a = b = c = d = np.float32(0)
                for i in range(inputs):
                    a += x[i] * np.float32(wp[i])
                    b += x[i] * np.float32(wq[i])
                    c += x[i] * np.float32(wr[i])
                    d += x[i] * np.float32(ws[i])
                for output, total in ((p, a), (q, b), (r, c), (s, d)):
                    result[row, block, output] = total * scales[block, output] + bias[block, output]
