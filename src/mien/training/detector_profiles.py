"""Turn portraits towards profile on a rough model of a head (after Zhu et al. 2016): real profiles are scarce.

Lengths are in face widths, with the origin between the ears, x to the right, y down and z towards the camera.
"""

import cmath
import math
from functools import cache

import cv2
import numpy as np

from mien._internal.arrays import Array, Floats
from mien.faces import ibug
from mien.faces.geometry import as_points, fit_similarity
from mien.faces.warp import resample
from mien.training.detector_scenes import Portrait, Scene

_SIDE, _FACE = 128, 64  # pixels
_CENTRE = complex(0.35 * _SIDE, 0.55 * _SIDE)
_YAW_STEP = math.radians(8)
# At each height from the crown to the neck: half the head's width, how far it stands out, and the nose on top of that.
_OUTLINE = np.array(
    [
        (-1.15, 0.10, 0.10, 0.0),
        (-1.00, 0.38, 0.44, 0.0),
        (-0.80, 0.50, 0.61, 0.0),
        (-0.48, 0.54, 0.69, 0.0),
        (-0.35, 0.54, 0.63, 0.03),
        (-0.07, 0.51, 0.68, 0.18),
        (0.02, 0.50, 0.72, 0.02),
        (0.12, 0.48, 0.74, 0.03),
        (0.17, 0.46, 0.72, 0.0),
        (0.22, 0.45, 0.72, 0.03),
        (0.31, 0.42, 0.68, 0.0),
        (0.43, 0.37, 0.70, 0.0),
        (0.50, 0.34, 0.62, 0.0),
        (0.58, 0.33, 0.28, 0.0),
        (1.00, 0.36, 0.22, 0.0),
    ]
)
LEAST_TURN = 0.04  # a portrait that faces the camera more squarely shows too little of the side of the head
_NOSE_WIDTH = 0.1
_POINT_DEPTHS = np.array([0.58, 0.58, 0.86, 0.65, 0.65])  # of the eyes, the nose and the mouth's corners
_LEAST_STRETCH = 0.45  # of the texture on the side of the head, which the portrait shows edge-on


def towards_profile(portrait: Portrait, scene: Scene, rng: np.random.Generator) -> Portrait:
    """The head turned to the right, by 55 to 90 degrees, before a part of the `scene`."""
    grey, points = portrait.grey, portrait.points
    if ((points[2] - points.mean()) / portrait.pose[0]).real < 0:
        grey, points = np.ascontiguousarray(grey[:, ::-1]), ibug.mirrored(points, grey.shape[1])
    sine = min(portrait.turn / (_POINT_DEPTHS[2] - _POINT_DEPTHS[[0, 1, 3, 4]].mean()), 1)
    before = round(math.asin(sine) / _YAW_STEP)
    after = max(int(rng.integers(7, 12)), before)
    places, cover = _turning(before, after, int(rng.integers(3)))
    a, b = fit_similarity(_points(before * _YAW_STEP), points)
    head = cv2.remap(grey, as_points(a * places + b), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
    zoom, spot = rng.uniform(0.15, 1) * rng.choice([-1, 1]), complex(*rng.uniform(0, scene.grey.shape[::-1]))
    backdrop = resample(scene.grey, (zoom, spot - zoom * _CENTRE), _SIDE, _SIDE).astype(np.float32)
    yaw = after * _YAW_STEP
    points = _CENTRE + _FACE * _points(yaw)
    # The box narrows and moves with the yaw as YuNet's does on these pictures.
    tilt = cmath.phase(fit_similarity(ibug.FIVE_POINT_LAYOUT, points)[0])
    pose = cmath.rect(_FACE * (1.25 - 0.25 * yaw), tilt), _CENTRE + _FACE * 0.33 * yaw
    return Portrait.cut((backdrop + cover * (head - backdrop)).astype(np.uint8), pose, points, rng)


def _points(yaw: float) -> Array:
    seen: Array = _seen(ibug.FIVE_POINT_LAYOUT.real, _POINT_DEPTHS, yaw) + 1j * ibug.FIVE_POINT_LAYOUT.imag
    return seen


def _seen(x: Array, z: Array, yaw: float) -> Array:
    """Where a point lies across the picture when the head is turned by `yaw`."""
    across: Array = x * math.cos(yaw) + z * math.sin(yaw)
    return across


@cache
def _turning(before: int, after: int, nose: int) -> tuple[Array, Floats]:
    """For each pixel of the head turned `after` steps: its place at `before` steps, and whether the head covers it."""
    across, heights = ((np.arange(_SIDE) - centre) / _FACE for centre in (_CENTRE.real, _CENTRE.imag))
    around = np.linspace(-math.pi / 2, math.pi / 2, 200)
    places, cover = np.empty((_SIDE, _SIDE), np.complex64), np.empty((_SIDE, _SIDE), np.float32)
    for row, y in enumerate(heights):
        width, depth, bridge = (np.interp(y, _OUTLINE[:, 0], column) for column in _OUTLINE.T[1:])
        x = width * np.sin(around)
        z = depth * np.cos(around) ** 0.8 + (0.6 + 0.25 * nose) * bridge * np.exp(-((x / _NOSE_WIDTH) ** 2))
        old, new = _seen(x, z, before * _YAW_STEP), _seen(x, z, after * _YAW_STEP)
        visible = new >= np.maximum.accumulate(new)
        source = np.interp(across, new[visible], old[visible]) - _LEAST_STRETCH * across
        behind = across < _seen(np.array(-0.4 * width), np.array(0.9 * depth), after * _YAW_STEP)
        source[behind] = np.minimum.accumulate(source[behind][::-1])[::-1]
        places[row], cover[row] = source + _LEAST_STRETCH * across + 1j * y, ((new.max() - across) * _FACE).clip(0, 1)
    return places, cover
