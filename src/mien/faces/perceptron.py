"""The small classifier with which the detector and the landmarks tell faces from other things."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien._internal.arrays import Array, Doubles, Floats
from mien._internal.jit import kernel
from mien._internal.linear import Linear


@dataclass(frozen=True, eq=False)
class Perceptron:
    """One `hidden` layer of rectified linear units. Its first output is the log-odds of a face."""

    hidden: Linear
    weights: Floats
    bias: Floats | float

    @cached_property
    def _doubles(self) -> tuple[Doubles, Doubles]:
        """Processors sum a product in different orders. In double precision the difference is too small to grow."""
        return np.ascontiguousarray(self.weights.T, np.float64), np.zeros(self.weights.shape[1]) + self.bias

    def apply(self, features: Array) -> Doubles:
        outputs = np.empty((len(features), self.weights.shape[1]))
        _weigh_rectified(self.hidden.apply(features), *self._doubles, outputs)
        return outputs


@kernel
def _weigh_rectified(units: Floats, weights: Doubles, bias: Doubles, outputs: Doubles) -> None:
    for row in range(len(units)):
        for output in range(len(weights)):
            total = bias[output]
            for i in range(units.shape[1]):
                total += (units[row, i] if units[row, i] > 0 else np.float32(0)) * weights[output, i]
            outputs[row, output] = total
