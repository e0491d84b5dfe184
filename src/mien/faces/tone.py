"""Lift the shadows, so that an edge in the dark counts like one in the light."""

from functools import cache

import cv2
import numpy as np

from mien._internal.arrays import Bytes


def lifted(image: Bytes, black: int) -> Bytes:
    """log(grey + `black`), spread over 0-255. Shades well below `black` are taken for noise."""
    return np.asarray(cv2.LUT(image, _curve(black)))


@cache
def _curve(black: int) -> Bytes:
    levels = np.log1p(np.arange(256) / black)
    curve: Bytes = np.rint(255 * levels / levels[-1]).astype(np.uint8)
    return curve
