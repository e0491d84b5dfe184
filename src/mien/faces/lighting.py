"""Light a face anew with one hard lamp, whose shadows fall on a rough model of a head."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes, Floats
from mien.faces import ibug

# Bumps on the head: the weights of near eye, far eye, nose and near mouth corner that place one,
# and its width, length and height in eye distances. Each has a twin on the other side.
_BUMPS = (
    ((0, 0, 1, 0), 0.17, 0.17, 0.12),  # tip of the nose
    ((0.25, 0.25, 0.5, 0), 0.12, 0.33, 0.075),  # its bridge
    ((0, 0, 0.65, 0.35), 0.11, 0.1, 0.07),  # its wing
    ((0.94, 0.06, 0, 0), 0.3, 0.2, -0.13),  # eye socket
    ((1, 0, 0, 0), 0.16, 0.1, 0.05),  # eye
    ((1.25, 0.05, 0, -0.3), 0.35, 0.13, 0.04),  # brow
    ((0.65, -0.15, 0, 0.5), 0.3, 0.3, 0.05),  # cheek
    ((-0.2, 0.2, 0.1, 0.9), 0.22, 0.14, 0.06),  # lips
    ((-0.6, 0.1, 0, 1.5), 0.3, 0.22, 0.06),  # chin
)
_HEAD = 1.25, 1.95, 1.1


@dataclass(frozen=True)
class Lamp:
    """Angles in radians, to the right of the camera and above it. `ambient` is the light that is left in shadow."""

    azimuth: float
    elevation: float
    ambient: float
    exposure: float

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Lamp":
        azimuth = rng.choice([-1, 1]) * rng.uniform(0.2, 1.7)
        return cls(azimuth, rng.uniform(-0.6, 1.1), math.exp(rng.uniform(-3.8, -1.2)), rng.uniform(0.7, 1.4))

    def shine(self, image: Bytes, shape: Array, rng: np.random.Generator) -> Bytes:
        """The face with this complex `shape` under Lambert's law, with cast shadows and sensor noise."""
        depth = _depth(ibug.five_points(shape), image.shape)
        x, z = (math.cos(self.elevation) * part(self.azimuth) for part in (math.sin, math.cos))
        y, flat = -math.sin(self.elevation), math.hypot(x, math.sin(self.elevation))
        down, across = np.gradient(depth)
        lit = np.maximum(z - x * across - y * down, 0) / np.sqrt(1 + across**2 + down**2)
        horizon = depth
        for step in (1, 2, 4, 8, 16, 32):  # each pass doubles how far towards the lamp a pixel has looked
            shift = np.array([[1, 0, -step * x / flat], [0, 1, -step * y / flat]])
            nearer = cv2.warpAffine(horizon, shift, depth.shape[::-1], borderValue=(-1e3,))
            horizon = np.maximum(horizon, nearer - np.float32(step * z / flat))
        lit = cv2.GaussianBlur(lit * (horizon - depth < 0.5), (0, 0), 0.8)
        seen = image * self.exposure * (self.ambient + lit) + 1.5 + 0.6 * rng.standard_normal(image.shape, np.float32)
        shaded: Bytes = np.clip(seen, 0, 255).astype(np.uint8)
        return shaded


def _depth(points: Array, size: tuple[int, ...]) -> Floats:
    """How far, in pixels, the head stands out towards the camera."""
    (y, x), eyes = np.mgrid[: size[0], : size[1]], points[1] - points[0]
    places = ((x + 1j * y) / eyes).astype(np.complex64)

    def distance(centre: complex, width: float, length: float) -> Floats:
        offsets = places - np.complex64(centre / eyes)
        squared: Floats = (offsets.real / width) ** 2 + (offsets.imag / length) ** 2
        return squared

    middle = points[:2].mean() + 0.25j * eyes
    depth = _HEAD[2] * np.sqrt(np.maximum(1 - distance(middle, *_HEAD[:2]), 0) + 0.02)
    for weights, width, length, height in _BUMPS:
        for side in ([0, 1, 2, 3], [1, 0, 2, 4]):
            depth += height * np.exp(-np.minimum(distance(complex(np.dot(points[side], weights)), width, length), 20))
    return np.asarray(depth * abs(eyes), np.float32)
