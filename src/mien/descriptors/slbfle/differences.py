"""Pixel-difference vectors: a pixel's neighbours within a square, each minus the pixel itself."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from mien._internal.arrays import Array, Bytes, Floats
from mien.errors import DataError


def sample_differences(images: Bytes, radius: int, count: int, rng: np.random.Generator) -> Floats:
    """`(count, (2 radius + 1)^2 - 1)` vectors from random places in `(n, height, width)` images."""
    size = 2 * radius + 1
    if not len(images) or min(images.shape[1:]) < size:
        raise DataError(f"radius {radius} needs images of at least {size}x{size}, not shape {images.shape}")
    windows = sliding_window_view(images, (size, size), axis=(1, 2))
    places = np.sort(rng.integers(np.prod(windows.shape[:3]), size=count))
    patches = windows[np.unravel_index(places, windows.shape[:3])].reshape(count, -1)
    centre = size * size // 2
    differences: Floats = np.subtract(np.delete(patches, centre, 1), patches[:, [centre]], dtype=np.float32)
    return differences


def as_filters(projection: Array) -> Array:
    """The zero-sum filters `(bits, size, size)` that respond as `differences @ projection` does."""
    neighbours, bits = projection.shape
    size = round((neighbours + 1) ** 0.5)
    filters = np.insert(projection, neighbours // 2, -projection.sum(axis=0), axis=0)
    return filters.T.reshape(bits, size, size)
