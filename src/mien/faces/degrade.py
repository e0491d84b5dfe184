"""Worse copies of training photos, so that models learn what bad cameras do."""

from collections.abc import Sequence

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes
from mien.faces.geometry import Transform, as_points, fit_similarity
from mien.faces.ibug import FIVE_POINT_LAYOUT, INNER, five_points


def blur(image: Bytes, rng: np.random.Generator, most: float) -> Bytes:
    """Lose up to a factor `most` of resolution, and compress."""
    height, width = image.shape
    factor = rng.uniform(1.0, most)
    small = cv2.resize(image, (round(width / factor), round(height / factor)), interpolation=cv2.INTER_AREA)
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])
    decoded = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return np.asarray(cv2.resize(decoded, (width, height), interpolation=cv2.INTER_LINEAR))


def crop(image: Bytes, left: int, top: int, right: int, bottom: int) -> Bytes:
    """What alignment makes of a photo that lacks these margins."""
    return np.pad(image[top:-bottom, left:-right], ((top, bottom), (left, right)), "edge")


def occlude(image: Bytes, rng: np.random.Generator, pose: Transform) -> Bytes:
    """Hide part of a face behind a mask, sunglasses or any object. `pose` places the box from brows to chin."""
    outlines = (_mask, _sunglasses, _blob, _blob)[rng.integers(4)](rng)
    return paint(image, rng, [pose[0] * outline + pose[1] for outline in outlines])


def cover(image: Bytes, shape: Array, rng: np.random.Generator) -> Bytes:
    """Like `occlude`, but what is worn follows the 68 points of a complex `shape`, as it does on a turned head."""
    a, b = fit_similarity(FIVE_POINT_LAYOUT, five_points(shape))
    kind = rng.integers(4)
    if kind == 0:
        edge = rng.integers(1, 4)
        jaw = shape[edge : 17 - edge]
        outlines = [np.append(jaw + rng.uniform(0, 0.12) * (jaw - shape[INNER].mean()), shape[rng.integers(28, 31)])]
    elif kind == 1:
        outlines = [a * outline + b for outline in _sunglasses(rng, (five_points(shape)[:2] - b) / a)]
    else:
        outlines = [a * outline + b for outline in _blob(rng)]
    return paint(image, rng, outlines, lightest=110 if kind == 1 else 255)


def paint(image: Bytes, rng: np.random.Generator, outlines: Sequence[Array], lightest: float = 255) -> Bytes:
    """Fill complex polygons with one random material, from flat to finely textured."""
    alpha = np.zeros_like(image)
    for outline in outlines:
        cv2.fillPoly(alpha, [np.rint(16 * as_points(outline)).astype(np.int32)], (255,), cv2.LINE_AA, 4)
    grain = rng.standard_normal(np.rint(np.exp(rng.uniform(0.7, 3.7, 2))).astype(int), np.float32)
    texture = cv2.resize(grain, image.shape[::-1], interpolation=cv2.INTER_CUBIC)
    material = (rng.random() + rng.exponential(0.05) * texture).clip(0, 1) * lightest
    painted: Bytes = (image + (material - image) * (alpha / np.float32(255)) + 0.5).astype(np.uint8)
    return painted


def oval(width: float, height: float, squareness: float) -> Array:
    """A superellipse: an ellipse at a `squareness` of 2, and nearly a rectangle at 8."""
    circle = np.exp(2j * np.pi * np.arange(24) / 24)
    unit = circle / (np.abs(circle.real) ** squareness + np.abs(circle.imag) ** squareness) ** (1 / squareness)
    outline: Array = (width * unit.real + 1j * height * unit.imag) / 2
    return outline


def _mask(rng: np.random.Generator) -> list[Array]:
    top = rng.uniform(-0.22, 0.0)
    return [oval(rng.uniform(0.85, 1.05), 0.55 - top, rng.uniform(2, 4)) + 0.5j * (0.55 + top)]


def _sunglasses(rng: np.random.Generator, eyes: Array = FIVE_POINT_LAYOUT[:2]) -> list[Array]:
    lens = oval(rng.uniform(0.32, 0.44), rng.uniform(0.2, 0.36), rng.uniform(2, 4)) + 1j * rng.uniform(0, 0.05)
    frame = oval(0.9, rng.uniform(0.02, 0.06), 8) + eyes.mean() - 0.04j
    return [eyes[0] + lens, eyes[1] + lens, frame]


def _blob(rng: np.random.Generator) -> list[Array]:
    """A hand, hair, a hat or a microphone: it reaches in from the edge of the face."""
    tilt, side = np.exp(2j * np.pi * rng.random(2))
    outline = oval(rng.uniform(0.2, 0.55), rng.uniform(0.3, 1.2), rng.uniform(1.5, 6)) * rng.uniform(0.9, 1.1, 24)
    return [tilt * outline + side * rng.uniform(0.2, 0.6)]
