"""Worse copies of training photos, so that models learn what bad cameras do."""

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes
from mien.faces.geometry import as_points
from mien.faces.ibug import INNER


def blur(image: Bytes, rng: np.random.Generator, most: float) -> Bytes:
    """Lose up to a factor `most` of resolution, and compress."""
    height, width = image.shape
    factor = rng.uniform(1.0, most)
    small = cv2.resize(image, (round(width / factor), round(height / factor)), interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])
    decoded = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return np.asarray(cv2.resize(decoded, (width, height), interpolation=cv2.INTER_LINEAR))


def turn(image: Bytes, shape: Array, rng: np.random.Generator, size: float) -> tuple[Bytes, Array]:
    """Mimic a turn and a nod of the head, by sliding a bulge under the face. Also moves its complex `shape`."""
    centre = shape[INNER].mean()
    slide = size * complex(rng.uniform(-0.2, 0.2), rng.normal(0, 0.05))
    stretch = 1 + abs(slide.real) / size

    def source(z: Array) -> Array:
        depth = np.exp(-((((z - centre - slide).real / 0.42) ** 2 + ((z - centre).imag / 0.8) ** 2) / size**2))
        found: Array = z - slide * depth + (stretch - 1) * (z - centre).real
        return found

    y, x = np.ogrid[: image.shape[0], : image.shape[1]]
    moved = shape.copy()
    for _ in range(25):  # invert `source` by fixed-point iteration
        moved += 0.7 * (shape - source(moved))
    grid = as_points(source(x + 1j * y))
    return np.asarray(cv2.remap(image, grid[..., 0], grid[..., 1], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)), moved


def crop(image: Bytes, left: int, top: int, right: int, bottom: int) -> Bytes:
    """What alignment makes of a photo that lacks these margins."""
    return np.pad(image[top:-bottom, left:-right], ((top, bottom), (left, right)), "edge")
