"""The 68-point iBUG scheme. Left and right are as seen in the image."""

import numpy as np

from mien._internal.arrays import Array

POINTS = 68
INNER = slice(17, 68)
LEFT_EYE, RIGHT_EYE = slice(36, 42), slice(42, 48)
OUTER_EYE_CORNERS = (36, 45)
NOSE_TIP, LEFT_MOUTH_CORNER, RIGHT_MOUTH_CORNER = 30, 48, 54

MIRROR = np.r_[
    16:-1:-1, 26:16:-1, 27:31, 35:30:-1, 45:41:-1, 47, 46, 39:35:-1, 41, 40, 54:47:-1, 59:54:-1, 64:59:-1, 67:64:-1
]  # fmt: skip
"""For each point, its twin on the other side of the face."""


def five_points(shape: Array) -> Array:
    """Eye centres, nose tip and mouth corners of a complex shape: the points that YuNet reports."""
    if len(shape) == 5:
        return shape
    eyes = shape[LEFT_EYE].sum() / 6, shape[RIGHT_EYE].sum() / 6
    return np.array([*eyes, shape[NOSE_TIP], shape[LEFT_MOUTH_CORNER], shape[RIGHT_MOUTH_CORNER]])


FIVE_POINT_LAYOUT = np.array([-0.22 - 0.32j, 0.22 - 0.32j, -0.07j, -0.19 + 0.15j, 0.19 + 0.15j], np.complex64)
"""Where those five points lie on an upright face whose box, from brows to chin, is 1 wide and centred on 0."""


def mirrored(shape: Array, width: int) -> Array:
    """The complex shape, of 68 or five points, in the mirror image of a picture `width` pixels wide."""
    flipped: Array = (width - 1 - shape.conj())[..., MIRROR if shape.shape[-1] == POINTS else [1, 0, 2, 4, 3]]
    return flipped


def turn_of(shape: Array) -> float:
    """How far the nose is right of the midline, in eye distances of an upright face."""
    left, right, nose, *mouth = five_points(shape).tolist()
    return float((nose - (left + right + sum(mouth)) / 4).real / max(abs(right - left), 1e-6))
