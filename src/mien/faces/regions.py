"""Divide an aligned face into named regions."""

import cv2
import numpy as np

from mien.arrays import Array, Bools, Bytes, Floats
from mien.faces import ibug
from mien.faces.aligned import CHIP
from mien.faces.geometry import as_complex, as_points

REGIONS = ("brows", "eyes", "nose", "mouth", "cheeks", "chin", "outline")
"""`brows` includes the lower forehead. `outline` is the band around the face: jaw line, ears and hair."""


def region_map(landmarks: Floats, zoom: int = 1) -> Bytes:
    """For each pixel of a chip enlarged by `zoom`, its place in `REGIONS`, or `len(REGIONS)` for the background."""
    shape = (as_complex(landmarks) + 0.5 + 0.5j) * zoom - 0.5 - 0.5j
    left, right, nose, *corners = ibug.five_points(shape).tolist()
    eyes, mouth = (left + right) / 2, sum(corners) / 2
    unit = CHIP.eye_distance * zoom
    y, x = np.mgrid[: CHIP.height * zoom, : CHIP.width * zoom]

    def oval(centre: complex, across: float, down: float) -> Bools:
        inside: Bools = ((x - centre.real) / across) ** 2 + ((y - centre.imag) / down) ** 2 <= unit**2
        return inside

    # Five points don't tell where the jaw is, so an average one stands in.
    arc = np.exp(1j * np.linspace(0, np.pi, 17))
    jaw = shape[:17] if len(shape) == ibug.POINTS else eyes + unit * (1.08 * arc.real + 1.85j * arc.imag)
    temples = jaw[0], jaw[-1]
    forehead = sum(temples) / 2 + (temples[0] - temples[1]) / 2 * arc.real + 1j * (eyes.imag - sum(temples).imag / 2)
    forehead -= 0.95j * unit * np.sqrt(arc.imag.clip(0))
    depth = _depth(np.concatenate([jaw, forehead]), x.shape) / unit
    inner = depth > 0.1
    layers = {  # each is painted over those before it
        "outline": depth > -0.42,
        "cheeks": inner,
        "chin": inner & (y > mouth.imag + 0.12 * unit),
        "brows": inner & (y < eyes.imag - 0.05 * unit),
        "mouth": oval(mouth + 0.03j * unit, abs(corners[1] - corners[0]) / unit / 2 + 0.14, 0.29),
        "eyes": oval(left + 0.04j * unit, 0.37, 0.21) | oval(right + 0.04j * unit, 0.37, 0.21),
        "nose": _depth(_nose(eyes, nose, mouth, unit), x.shape) > -0.1 * unit,
    }
    labels = np.full(x.shape, len(REGIONS), np.uint8)
    for name, layer in layers.items():
        labels[layer] = REGIONS.index(name)
    return labels


def _nose(eyes: complex, tip: complex, mouth: complex, unit: float) -> Array:
    base = complex((tip.real + mouth.real) / 2, tip.imag + 0.09 * unit)
    return np.array([eyes, tip, base - 0.26 * unit, base + 0.26 * unit, base + 0.04j * unit])


def _depth(points: Array, size: tuple[int, ...]) -> Floats:
    """How many pixels inside the convex hull of `points` each pixel lies. Negative outside."""
    hull = np.zeros(size, np.uint8)
    cv2.fillConvexPoly(hull, cv2.convexHull(as_points(points).round().astype(np.int32)), (1,))
    inside, outside = (cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) for mask in (hull, 1 - hull))
    return np.asarray(inside - outside, np.float32)
