"""What the baselines share."""

import numpy as np

from mien._internal.arrays import Array, Bytes, Floats
from mien.errors import DataError
from mien.faces import ibug
from mien.faces.aligned import Aligned

_BROWS, _EYES = (17, 19, 21, 22, 24, 26), (36, 37, 39, 41, 42, 44, 45, 46)
_NOSE, _MOUTH = (27, 28, 29, 30, 31, 33, 35), (48, 50, 52, 54, 57, 66)


class PerFace:
    """A descriptor that works on one face at a time."""

    def features(self, image: Bytes, landmarks: Floats) -> Array:
        raise NotImplementedError

    def describe(self, faces: Aligned) -> Floats:
        rows = [self.features(*face).ravel() for face in zip(faces.images, faces.landmarks, strict=True)]
        return np.array(rows, np.float32)


def inner_points(landmarks: Floats) -> Floats:
    """27 of the 68 landmarks."""
    if len(landmarks) != ibug.POINTS:
        raise DataError(f"this descriptor needs {ibug.POINTS} landmarks a face, not {len(landmarks)}")
    return landmarks[[*_BROWS, *_EYES, *_NOSE, *_MOUTH]]


def whole_cells(image: Array, cell: int, least: int = 1) -> Array:
    """The middle of the last two axes, cut to a whole number of cells."""
    height, width = image.shape[-2:]
    if cell < 1 or min(height, width) < least * cell:
        raise DataError(f"an image of {width}x{height} pixels can't hold {least}x{least} cells of {cell}")
    top, left = height % cell // 2, width % cell // 2
    return image[..., top : top + height // cell * cell, left : left + width // cell * cell]


def cell_histograms(labels: Array, bins: int, cell: int) -> Floats:
    """The square roots of the labels' shares in each square cell of the last two axes."""
    labels = whole_cells(labels, cell)
    height, width = labels.shape[-2:]
    cells = labels.reshape(-1, height // cell, cell, width // cell, cell).swapaxes(2, 3).reshape(-1, cell**2)
    counts = np.bincount((cells + bins * np.arange(len(cells))[:, None]).ravel(), minlength=bins * len(cells))
    roots: Floats = np.sqrt(counts.astype(np.float32) * cell**-2, dtype=np.float32)
    return roots


def ring(image: Array, radius: float) -> list[Array]:
    """Eight copies of the image, each showing the pixel nearest to one point of a circle around every pixel.

    They go clockwise from the right. Edges are replicated.
    """
    margin, angles = round(radius), np.arange(8) * np.pi / 4
    padded, (height, width) = np.pad(image, margin, mode="edge"), image.shape
    corners = margin + np.rint(radius * np.column_stack([np.sin(angles), np.cos(angles)])).astype(int)
    return [padded[y : y + height, x : x + width] for y, x in corners]
