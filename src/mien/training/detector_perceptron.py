"""Train the detector's perceptrons: logistic loss for face or not, Huber loss for the pose, by AdamW."""

import math
from collections.abc import Callable

import numpy as np
from scipy.special import expit

from mien._internal.arrays import Doubles, Floats, Indices
from mien._internal.jit import kernel
from mien._internal.linear import Linear
from mien._internal.parallel import batches
from mien.faces.channels import Channels
from mien.faces.perceptron import Perceptron

_HALF_BATCH = 256  # faces, and as many others
_RATE, _DECAY, _WARM_UP = 1.5e-3, 0.3, 100
_SPREAD = 32  # brings the features to about unit size
_POSE_UNIT, _POSE_WEIGHT = 0.1, 0.3


class PerceptronTrainer:
    """Keeps its weights, so that it can go on learning as harder examples are found."""

    def __init__(self, sample: Channels, hidden: int, dropout: float, rng: np.random.Generator) -> None:
        """`sample` holds typical features, and `dropout` is the share of them that each step hides."""
        self._dropout = dropout
        self._last: Perceptron | None = None
        self._rng, self._centre = rng, sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        shapes = (sample.shape[1], hidden), (hidden, 5)
        layers = [rng.standard_normal(shape, np.float32) / np.float32(math.sqrt(shape[0])) for shape in shapes]
        self._parts = [*layers, np.zeros(hidden, np.float32), np.zeros(5, np.float32)]

    def fit(self, faces: Channels, corrections: Floats, others: Channels, steps: int) -> Perceptron:
        """Learn from `steps` batches. `corrections` holds the error of the pose at which each face was seen."""
        rng, (first, second, first_bias, second_bias) = self._rng, self._parts
        moments = [np.zeros((2, part.size), np.float32) for part in self._parts]
        size = 2 * _HALF_BATCH * faces.shape[1]
        kept = ((rng.random(2 * size) >= self._dropout) / (1 - self._dropout) / _SPREAD).astype(np.float32)
        # Most places in a batch go to the examples that are still hard, but not to faces that are beyond hope.
        face_batches = self._batches(faces, steps, lambda odds: 0.1 + expit(3 - odds) * expit(odds + 1))
        other_batches = self._batches(others, steps, lambda odds: 0.03 + expit(odds))
        for step, (chosen, against) in enumerate(zip(face_batches, other_batches, strict=True), 1):
            x = np.concatenate([faces[chosen], others[against]]) - self._centre
            x *= kept[rng.integers(size) :][:size].reshape(x.shape)
            hidden = np.maximum(x @ first + first_bias, 0)
            errors = hidden @ second + second_bias
            errors[:, 0] = expit(errors[:, 0]) - (np.arange(len(x)) < _HALF_BATCH)
            missed = errors[:_HALF_BATCH, 1:] - corrections[chosen] / _POSE_UNIT
            errors[:_HALF_BATCH, 1:], errors[_HALF_BATCH:, 1:] = _POSE_WEIGHT * missed.clip(-0.5, 0.5), 0
            blame = (errors @ second.T) * (hidden > 0)
            gradients = x.T @ blame, hidden.T @ errors, blame.sum(axis=0), errors.sum(axis=0)
            rate = _RATE * min(step / _WARM_UP, 1 - (step - 1) / steps)
            for part, gradient, moment in zip(self._parts, gradients, moments, strict=True):
                _adam(part.reshape(-1), gradient.reshape(-1), moment, step, rate, _DECAY * (part.ndim > 1))
        units = np.array([1, *[_POSE_UNIT] * 4], np.float32)
        layer = Linear.quantise(first / _SPREAD, self._centre, first_bias)
        self._last = Perceptron(layer, second * units, second_bias * units)
        return self._last

    def _batches(self, examples: Channels, steps: int, weigh: Callable[[Doubles], Doubles]) -> Indices:
        """Rows for each step, drawn in proportion to what `weigh` makes of their log-odds after the last fit."""
        odds = np.zeros(len(examples))
        if self._last is not None:
            for rows in batches(len(examples), 4096):
                odds[rows] = self._last.apply(examples[rows])[:, 0]
        weights = weigh(odds)
        return self._rng.choice(len(examples), (steps, _HALF_BATCH), p=weights / weights.sum())


@kernel
def _adam(weights: Floats, gradient: Floats, moments: Floats, step: int, rate: float, decay: float) -> None:
    """Loshchilov and Hutter (2019), Algorithm 2."""
    mean, square = moments[0], moments[1]
    size, kept = np.float32(rate * math.sqrt(1 - 0.99**step) / (1 - 0.9**step)), np.float32(1 - rate * decay)
    tiny = np.float32(1e-12)  # keeps the moments of a silent unit from becoming denormal, which is slow
    for i in range(len(weights)):
        mean[i] += np.float32(0.1) * (gradient[i] + tiny - mean[i])
        square[i] += np.float32(0.01) * (gradient[i] * gradient[i] + tiny - square[i])
        weights[i] = kept * weights[i] - size * mean[i] / np.sqrt(square[i])
