"""The network of discriminative deep metric learning."""

from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Floats
from mien.metrics.projections import Affine


@dataclass(frozen=True)
class Network:
    """Affine layers, each followed by tanh."""

    layers: tuple[Affine, ...]

    def activations(self, vectors: Floats) -> list[Floats]:
        """The input, then each layer's output."""
        outputs = [vectors]
        for layer in self.layers:
            outputs.append(np.tanh(layer.apply(outputs[-1])))
        return outputs

    def apply(self, vectors: Floats) -> Floats:
        return self.activations(vectors)[-1]
