"""Second opinions on a fit. The descent bends a shape to whatever looks most like a face, which flatters its judge.

The limits were chosen on noise, LFW's View 1 training people (upright and inverted), YouTube Faces, ORL and Yale B.
"""

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes
from mien.faces import ibug
from mien.faces.landmarks import LandmarkLocator
from mien.faces.warp import resample

# Other starts, as size and shift in face widths.
_NUDGES = ((1.1, 0.08 + 0.08j), (1 / 1.1, -0.08 + 0.08j), (1.1, -0.08 - 0.08j), (1 / 1.1, 0.08 - 0.08j))
_INVERTED_SHIFTS = (0j, -0.2j, -0.4j)
_LEAST_STRUCTURE = 0.25


def holds_up(locator: LandmarkLocator, grey: Bytes, shape: Array, confidence: float, spread: float) -> bool:
    """Whether `shape` is on more than grain, is reached from other starts too, and is not better upside down.

    `spread` is how far, in face widths, those other fits may typically end from it.
    """
    a, b = locator.pose(shape)
    view = resample(grey, (a / 64, b - a * (0.5 + 0.5j)), 64, 64)
    if cv2.resize(view, (8, 8), interpolation=cv2.INTER_AREA).var() <= _LEAST_STRUCTURE * view.var():
        return False
    others = np.array([locator.locate(grey, (a * size, b + a * shift))[0] for size, shift in _NUDGES])
    if np.median(np.abs(others - shape)[:, ibug.INNER].mean(axis=1)) > spread * abs(a):
        return False
    return all(locator.locate(grey, (-a, b + a * shift))[1] <= confidence for shift in _INVERTED_SHIFTS)
