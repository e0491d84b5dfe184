"""The grey image that faces are sought in, and the limits of its size."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Bytes, Doubles
from mien.errors import ImageError, MienError

MAX_PIXELS = 200_000_000
MAX_SIDE = 2400  # photos are halved until they fit; 12- and 50-megapixel cameras land near 2,000


@dataclass(frozen=True, eq=False)
class Photo:
    """An upright grey image, and how its pixels lie in the upright original.

    Points are (x, y) with whole numbers at pixel centres. Boxes are (x, y, width, height), measured
    from the image's top left corner.
    """

    grey: Bytes  # C-contiguous and writable
    scale: float = 1.0  # original pixels per grey pixel
    name: str = "image"  # for messages
    origin: tuple[float, float] = (0.0, 0.0)  # grey's corner in the original; under one grey pixel from 0

    @property
    def _corner(self) -> Doubles:
        return np.array([*self.origin, 0.0, 0.0])

    def to_original(self, points: ArrayLike) -> Doubles:
        return (np.asarray(points, np.float64) + 0.5) * self.scale - 0.5 + self._corner[:2]

    def from_original(self, points: ArrayLike) -> Doubles:
        return (np.asarray(points, np.float64) - self._corner[:2] + 0.5) / self.scale - 0.5

    def box_to_original(self, box: ArrayLike) -> Doubles:
        return np.asarray(box, np.float64) * self.scale + self._corner

    def box_from_original(self, box: ArrayLike) -> Doubles:
        return (np.asarray(box, np.float64) - self._corner) / self.scale


def reduction(width: int, height: int, max_side: int = MAX_SIDE) -> int:
    """The smallest power of two that brings the long side within `max_side`."""
    if max_side < 1:
        raise MienError(f"max_side must be at least 1, not {max_side}")
    return 1 << ((max(width, height) - 1) // max_side).bit_length()


def check_size(width: int, height: int, name: str) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(f"{name}: {width} x {height} is over the limit of {MAX_PIXELS // 10**6} megapixels")
    if width * height == 0:
        raise ImageError(f"{name}: the image has no pixels")
