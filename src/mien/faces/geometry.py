"""Similarity transforms and resampling. A point is the complex number x + iy, a transform z -> az + b."""

import cv2
import numpy as np

from mien.arrays import Array, Bytes, Floats

Transform = tuple[complex, complex]


def as_complex(points: Array) -> Array:
    return np.ascontiguousarray(points, np.float32).view(np.complex64)[..., 0]


def as_points(shape: Array) -> Floats:
    return np.ascontiguousarray(shape, np.complex64)[..., None].view(np.float32)


def fit_similarity(source: Array, target: Array) -> Transform:
    """The least-squares transform from one complex shape to another."""
    source_centre, target_centre = source.sum() / len(source), target.sum() / len(target)
    centred = source - source_centre
    a = complex(np.vdot(centred, target) / np.vdot(centred, centred))
    return a, complex(target_centre - a * source_centre)


def resample(image: Bytes, to_image: Transform, width: int, height: int) -> Bytes:
    """The picture whose pixel z shows `image` at az + b. Edges are replicated and aliasing is avoided."""
    a, b = to_image
    factor = round(abs(a))
    if factor > 1:
        corners = [b + a * z for z in (0, width, 1j * height, width + 1j * height)]
        left = min(max(int(min(z.real for z in corners)) - factor, 0), max(image.shape[1] - factor, 0))
        top = min(max(int(min(z.imag for z in corners)) - factor, 0), max(image.shape[0] - factor, 0))
        right = max(int(max(z.real for z in corners)), left) + 2 * factor
        bottom = max(int(max(z.imag for z in corners)), top) + 2 * factor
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
