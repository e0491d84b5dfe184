"""Divide an aligned face into named regions."""

import cv2
import numpy as np

from mien._internal.arrays import Array, Bools, Bytes, Floats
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
    size = CHIP.height * zoom, CHIP.width * zoom
    y = np.arange(size[0])[:, None]

    def oval(centre: complex, across: float, down: float) -> Bools:
        mask = np.zeros(size, np.uint8)
        cv2.ellipse(mask, ((centre.real, centre.imag), (2 * across * unit, 2 * down * unit), 0), (1,), cv2.FILLED)
        return mask.view(bool)

    # Five points don't tell where the jaw is, so an average one stands in.
    arc = np.exp(1j * np.linspace(0, np.pi, 17))
    jaw = shape[:17] if len(shape) == ibug.POINTS else eyes + unit * (1.08 * arc.real + 1.85j * arc.imag)
    temples = jaw[0], jaw[-1]
    forehead = sum(temples) / 2 + (temples[0] - temples[1]) / 2 * arc.real + 1j * (eyes.imag - sum(temples).imag / 2)
    forehead -= 0.95j * unit * np.sqrt(arc.imag.clip(0))
    face = np.concatenate([jaw, forehead])
    inner = _hull(face, -0.1 * unit, size)
    layers = {  # each is painted over those before it
        "outline": _hull(face, 0.42 * unit, size),
        "cheeks": inner,
        "chin": inner & (y > mouth.imag + 0.12 * unit),
        "brows": inner & (y < eyes.imag - 0.05 * unit),
        "mouth": oval(mouth + 0.03j * unit, abs(corners[1] - corners[0]) / unit / 2 + 0.14, 0.29),
        "eyes": oval(left + 0.04j * unit, 0.37, 0.21) | oval(right + 0.04j * unit, 0.37, 0.21),
        "nose": _hull(_nose(eyes, nose, mouth, unit), 0.1 * unit, size),
    }
    labels = np.full(size, len(REGIONS), np.uint8)
    for name, layer in layers.items():
        labels[layer] = REGIONS.index(name)
    return labels


def _nose(eyes: complex, tip: complex, mouth: complex, unit: float) -> Array:
    base = complex((tip.real + mouth.real) / 2, tip.imag + 0.09 * unit)
    return np.array([eyes, tip, base - 0.26 * unit, base + 0.26 * unit, base + 0.04j * unit])


def _hull(points: Array, margin: float, size: tuple[int, int]) -> Bools:
    """The convex hull of `points`, grown by `margin` pixels, or shrunk if that is negative."""
    mask, corners = np.zeros(size, np.uint8), cv2.convexHull(as_points(points).round().astype(np.int32))
    cv2.fillConvexPoly(mask, corners, (1,))
    cv2.polylines(mask, [corners], True, (int(margin > 0),), round(2 * abs(margin)))
    return mask.view(bool)
