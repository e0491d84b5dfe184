"""Similarity transforms. A point is the complex number x + iy, a transform z -> az + b."""

from typing import Any, NamedTuple

import numpy as np

from mien._internal.arrays import Array, Floats
from mien._internal.jit import kernel

Transform = tuple[complex, complex]


class PlaneMap(NamedTuple):
    """x + iy -> origin + x across + y down."""

    origin: complex
    across: complex
    down: complex

    def __call__(self, points: Any) -> Any:
        return self.origin + points.real * self.across + points.imag * self.down


def as_complex(points: Array) -> Array:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def as_points(shape: Array) -> Floats:
    return np.ascontiguousarray(shape, np.complex64)[..., None].view(np.float32)


def fit_similarity(source: Array, target: Array) -> Transform:
    """The least-squares transform from one complex shape to another."""
    return _fit_similarity(np.ascontiguousarray(source, np.complex64), np.ascontiguousarray(target, np.complex64))


@kernel
def _fit_similarity(source: Array, target: Array) -> Transform:
    count = len(source)
    source_sum = target_sum = product = 0j
    for i in range(count):
        source_sum, target_sum = source_sum + source[i], target_sum + target[i]
    centre, spread = source_sum * (1 / count), 0.0
    for i in range(count):
        centred = source[i] - centre
        product += centred.conjugate() * target[i]
        spread += centred.real * centred.real + centred.imag * centred.imag
    a = product * (1 / spread)
    return a, target_sum * (1 / count) - a * centre


def bounds(shape: Array) -> tuple[complex, complex]:
    """The top left and bottom right corners of the box around a complex shape."""
    return complex(shape.real.min(), shape.imag.min()), complex(shape.real.max(), shape.imag.max())


def fill_box(low: complex, high: complex) -> Transform:
    """The upright transform that takes a box 1 wide and centred on 0 to the box with these corners."""
    return complex((high - low).real + (high - low).imag) / 2, (low + high) / 2
