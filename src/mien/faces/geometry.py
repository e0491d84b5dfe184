"""Similarity transforms and resampling. A point is the complex number x + iy, a transform z -> az + b."""

import cv2
import numpy as np

from mien.arrays import Array, Bytes, Floats
from mien.jit import kernel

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


def resample(image: Bytes, to_image: Transform, width: int, height: int) -> Bytes:
    """The picture whose pixel z shows `image` at az + b. Edges are replicated and aliasing is avoided."""
    a, b = to_image
    factor = round(abs(a))
    if factor > 1:
        across, down = a * width, a * height * 1j
        middle = b + (across + down) / 2
        reach_x, reach_y = (abs(across.real) + abs(down.real)) / 2, (abs(across.imag) + abs(down.imag)) / 2
        left = min(max(int(middle.real - reach_x) - factor, 0), max(image.shape[1] - factor, 0))
        top = min(max(int(middle.imag - reach_y) - factor, 0), max(image.shape[0] - factor, 0))
        right = max(int(middle.real + reach_x), left) + 2 * factor
        bottom = max(int(middle.imag + reach_y), top) + 2 * factor
        region = image[top:bottom, left:right]
        rows, columns = region.shape[0] // factor, region.shape[1] // factor
        if rows and columns:
            region = region[: rows * factor, : columns * factor]
            image = np.asarray(cv2.resize(region, (columns, rows), interpolation=cv2.INTER_AREA))
            a, b = a / factor, (b - complex(left, top) - (factor - 1) / 2 * (1 + 1j)) / factor
    matrix = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(image, matrix, (width, height), None, flags, cv2.BORDER_REPLICATE))


def bounds(shape: Array) -> tuple[complex, complex]:
    """The top left and bottom right corners of the box around a complex shape."""
    return complex(shape.real.min(), shape.imag.min()), complex(shape.real.max(), shape.imag.max())


def fill_box(low: complex, high: complex) -> Transform:
    """The upright transform that takes a box 1 wide and centred on 0 to the box with these corners."""
    return complex((high - low).real + (high - low).imag) / 2, (low + high) / 2
