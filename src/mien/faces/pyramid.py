"""A photo at ever smaller sizes."""

import cv2
import numpy as np

from mien._internal.arrays import Bytes
from mien.faces.geometry import Transform
from mien.faces.warp import resample


class Pyramid:
    """Keeps each halving of `grey` that it has made. Halving before resizing is fast and free of aliasing."""

    def __init__(self, grey: Bytes) -> None:
        self.grey = grey
        self._halvings = [grey]

    def _halved(self, reduction: float) -> tuple[Bytes, int]:
        """The smallest copy that is reduced by no more than about `reduction`, and by how much it is."""
        times = 0
        while 1.9 * 2**times < reduction and min(self._halvings[times].shape) > 1:
            if times + 1 == len(self._halvings):
                last = self._halvings[times]
                even = last[: last.shape[0] & ~1, : last.shape[1] & ~1]
                self._halvings.append(np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)))
            times += 1
        return self._halvings[times], 2**times

    def reduced(self, reduction: float) -> tuple[Bytes, complex]:
        """The photo about `reduction` times smaller, and the exact width and height that one of its pixels covers."""
        source, factor = self._halved(reduction)
        rows, columns = self.grey.shape
        height, width = round(rows / reduction) or 1, round(columns / reduction) or 1
        small = np.asarray(cv2.resize(source, (width, height), interpolation=cv2.INTER_LINEAR), np.uint8)
        return small, factor * complex(source.shape[1] / width, source.shape[0] / height)

    def view(self, to_photo: Transform, side: int) -> Bytes:
        """The square picture whose pixel z shows the photo at az + b."""
        a, b = to_photo
        source, factor = self._halved(1.27 * abs(a))  # leaves `resample` a zoom under 1.5, which needs no averaging
        return resample(source, (a / factor, (b - (factor - 1) / 2 * (1 + 1j)) / factor), side, side)
