"""What about a photo, apart from who is in it, moves the scores."""

import math

import cv2
import numpy as np

from mien._internal.arrays import Bytes, Floats
from mien.faces import ibug
from mien.faces.aligned import CHIP, Aligned
from mien.faces.geometry import as_complex

MEASURES = 6
SHARPNESS, TURN, FIT, SHADOW, WIDTH, SINGLENESS = range(MEASURES)
"""Columns of a quality vector. `SINGLENESS` is 1 / the number of photos pooled."""

_TOP, _LEFT = int(CHIP.eye_row) - 16, CHIP.width // 2 - 36
_INNER = slice(_TOP, _TOP + 80), slice(_LEFT, _LEFT + 72)


def light_balance(chip: Bytes) -> float:
    """The log of the brightness of the face's left half over that of its right half."""
    inner = chip[_INNER]
    return math.log((cv2.mean(inner[:, :36])[0] + 4) / (cv2.mean(inner[:, 36:])[0] + 4))


def quality_of(chip: Aligned, confidence: float, width: float) -> Floats:
    """The quality of one aligned face that was `width` pixels wide in its photo."""
    inner = chip.images[0][_INNER]
    # Fine detail against coarse detail, so that contrast cancels. Smoothing keeps noise from passing for detail.
    smooth = cv2.GaussianBlur(inner.astype(np.float32), (3, 3), 0)
    levels = smooth, cv2.pyrDown(cv2.pyrDown(smooth))
    fine, coarse = (cv2.norm(cv2.Laplacian(level, cv2.CV_32F)[1:-1, 1:-1], cv2.NORM_L2) for level in levels)
    odds = min(max(confidence, 1e-4), 1 - 1e-4)
    return np.array(
        [
            math.log((fine + 0.1) / (coarse + 0.1)),
            abs(ibug.turn_of(as_complex(chip.landmarks[0]))),
            math.log(odds / (1 - odds)),
            abs(light_balance(chip.images[0])),
            width,
            1.0,
        ],
        np.float32,
    )
