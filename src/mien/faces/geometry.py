"""Similarity transforms. A point is the complex number x + iy, a transform z -> az + b."""

import numpy as np

from mien._internal.arrays import Array, Floats
from mien._internal.jit import kernel

Transform = tuple[complex, complex]


def as_complex(points: Array) -> Array:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def as_points(shape: Array) -> Floats:
    return np.ascontiguousarray(shape, np.complex64)[..., None].view(np.float32)


def fit_similarity(source: Array, target: Array) -> Transform:
    """The least-squares transform from one complex shape to another."""
    return _fit_similarity(np.ascontiguousarray(source, np.complex64), np.ascontiguousarray(target, np.complex64))


@kernel
def _fit_similarity(source: Array, target: Array) -> Transform:
    source_centre = target_centre = product = 0j
    for i in range(len(source)):
        source_centre += source[i] / len(source)
        target_centre += target[i] / len(source)
    spread = 0.0
    for i in range(len(source)):
        centred = source[i] - source_centre
        product += centred.conjugate() * target[i]
        spread += centred.real**2 + centred.imag**2
    a = product * (1 / spread)
    return a, target_centre - a * source_centre


def bounds(shape: Array) -> tuple[complex, complex]:
    """The top left and bottom right corners of the box around a complex shape."""
    return complex(shape.real.min(), shape.imag.min()), complex(shape.real.max(), shape.imag.max())


def fill_box(low: complex, high: complex) -> Transform:
    """The upright transform that takes a box 1 wide and centred on 0 to the box with these corners."""
    return complex((high - low).real + (high - low).imag) / 2, (low + high) / 2
