"""What detectors have in common. A detector proposes places; the finder decides which are faces."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes
from mien.faces.geometry import Transform


@dataclass(frozen=True)
class Proposal:
    """`pose` takes the unit face box into the image. `points` are the detector's five points, if any.

    A weak proposal `needs` a landmark confidence above the usual.
    """

    pose: Transform
    score: float
    points: Array | None = None
    needs: float = 0.0


@dataclass(frozen=True)
class Sweep:
    """One search, not yet run, for faces at most `largest` pixels wide.

    `run` takes the narrowest width that still matters.
    A `retry` looks harder at sizes already searched, and is skipped once the wanted face is found.
    """

    largest: float
    retry: bool
    run: Callable[[float], list[Proposal]]


class Detector(Protocol):
    def sweeps(self, grey: Bytes) -> Iterator[Sweep]:
        """Searches from the largest faces down."""


def smallest_face(grey: Bytes) -> float:
    """Narrower faces are not searched for: they can't be recognised, and would cost most of the time."""
    return max(20.0, max(grey.shape) / 64)


def shrink(grey: Bytes, zoom: float) -> Bytes:
    """Resize by about `zoom`. Halving first keeps it fast and free of aliasing."""
    size = max(round(grey.shape[1] * zoom), 1), max(round(grey.shape[0] * zoom), 1)
    while grey.shape[1] > 1.9 * size[0] and grey.shape[0] > 1.9 * size[1]:
        even = grey[: grey.shape[0] & ~1, : grey.shape[1] & ~1]
        grey = np.asarray(cv2.resize(even, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_LINEAR))
