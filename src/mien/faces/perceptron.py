"""The small classifier with which the detector and the landmarks tell faces from other things."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien._internal.arrays import Array, Doubles, Floats
from mien._internal.linear import Linear


@dataclass(frozen=True, eq=False)
class Perceptron:
    """One `hidden` layer of rectified linear units. Its first output is the log-odds of a face."""

    hidden: Linear
    weights: Floats
    bias: Floats | float

    @cached_property
    def _doubles(self) -> Doubles:
        """Processors sum a product in different orders. In double precision the difference is too small to grow."""
        return self.weights.astype(np.float64)

    def apply(self, features: Array) -> Doubles:
        outputs: Doubles = np.maximum(self.hidden.apply(features), 0).dot(self._doubles) + self.bias
        return outputs
