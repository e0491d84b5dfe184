"""What detectors have in common: the search from large faces to small, and through the photo's four rotations."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Protocol

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes
from mien._internal.jit import kernel
from mien._internal.lanes import scratch
from mien.faces.geometry import PlaneMap, Transform
from mien.faces.pyramid import Pyramid

RIVAL = 0.5  # a face counts as a rival from this share of the chosen one's width
_SHARED = 0.5  # two boxes are on one face if they share this much of the smaller
_UNDO = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True)
class Detection:
    """`pose` takes the unit face box into the photo. `points` are the detector's five points, if any."""

    pose: Transform
    score: float
    points: Array | None = None

    @property
    def width(self) -> float:
        return abs(self.pose[0])

    def covers(self, point: complex) -> bool:
        return abs(point - self.pose[1]) < 0.5 * self.width


@dataclass(frozen=True)
class Sweep:
    """One search, not yet run, for faces at most `largest` pixels wide.

    `run` takes the narrowest width that still matters, and the poses of the faces that need not be found again.
    """

    largest: float
    run: Callable[[float, Array], list[Detection]]


class Detector(Protocol):
    @property
    def sure(self) -> float:
        """The score of a face that shows which way is up. Every detection scores at least a lower threshold."""

    def sweeps(self, pyramid: Pyramid, turns: int, hasty: bool = False) -> Iterator[Sweep]:
        """Searches from the largest faces down, for faces that lie `turns` quarter turns clockwise from upright.

        A `hasty` search may miss small and doubtful faces.
        """


def search(detector: Detector, grey: Bytes, choice: str | None = None) -> list[Detection]:
    """The faces in a photo, each once. Given a `choice` of face, those too small to be its rivals may be left out."""
    pyramid = Pyramid(grey)

    def look(turns: int, hasty: bool) -> list[Detection]:
        return _search_one_way(detector, pyramid, turns, "largest" if hasty else choice, hasty)

    return best_rotation(look, detector.sure)


def best_rotation(look: Callable[[int, bool], list[Detection]], sure: float) -> list[Detection]:
    """What `look` finds upright or, without a `sure` face there, in the rotation with the best sure face.

    `look` takes the quarter turns, and whether it may be hasty.
    """
    upright = look(0, False)
    if _best(upright) >= sure:
        return upright
    score, turns = max((_best(look(turns, True)), turns) for turns in (1, 2, 3))
    return look(turns, False) if score >= sure else upright


def _best(found: list[Detection]) -> float:
    return max((each.score for each in found), default=-np.inf)


def _search_one_way(
    detector: Detector, pyramid: Pyramid, turns: int, choice: str | None, hasty: bool
) -> list[Detection]:
    found: list[Detection] = []
    for sweep in detector.sweeps(pyramid, turns, hasty):
        sure = [each for each in found if each.score >= detector.sure]
        wanted = [each.width for each in sure if choice != "centre" or each.covers(middle(pyramid.grey))]
        narrowest = RIVAL * max(wanted, default=0.0) if choice else 0.0
        if sweep.largest < narrowest:
            break
        found += sweep.run(narrowest, np.array([each.pose for each in sure], complex).reshape(-1, 2))
        if len(found) > 1:
            poses, scores = np.array([each.pose for each in found]), np.array([each.score for each in found])
            found = [found[index] for index in distinct(poses, scores)]
    return found


def distinct(poses: Array, scores: Array) -> Array:
    """The index of the best pose on each face, best first."""
    return suppress(poses, scores, _SHARED, nested=True)


def apart_from(known: Array, poses: Array) -> Array:
    """Those of `poses` that are not centred on a `known` face."""
    if not len(known):
        return poses
    apart: Array = poses[(np.abs(poses[:, 1:] - known[:, 1]) > 0.5 * np.abs(known[:, 0])).all(axis=1)]
    return apart


def suppress(poses: Array, scores: Array, overlap: float, *, nested: bool = False, least: float = -np.inf) -> Array:
    """Non-maximum suppression: the indices of the poses that no better one overlaps, best first.

    `overlap` is a share of the two squares' union or, if `nested`, of the smaller. Scores under `least` are left out.
    """
    order = np.empty(len(poses), np.int64)
    poses, scores = np.ascontiguousarray(poses, np.complex128), np.ascontiguousarray(scores, np.float64)
    return order[: _keep_unsuppressed(poses, scores, order, overlap, nested, least)]


@kernel
def _keep_unsuppressed(poses: Array, scores: Array, order: Array, overlap: float, nested: bool, floor: float) -> int:
    """Puts them at the front of `order`, and returns their number."""
    sides, waiting, left, count = scratch(len(poses), np.float64), scratch(len(poses), np.int64), 0, 0
    for i in range(len(poses)):
        if scores[i] >= floor:
            sides[i], waiting[left] = abs(poses[i, 0]), i
            left += 1
    while left:
        best, before = waiting[0], left
        for k in range(before):
            best = waiting[k] if scores[waiting[k]] > scores[best] else best
        order[count], side, left = best, sides[best], 0
        count += 1
        for k in range(before):
            i = waiting[k]
            apart, reach, least = poses[i, 1] - poses[best, 1], (side + sides[i]) / 2, min(side, sides[i])
            shared = min(max(reach - abs(apart.real), 0.0), least) * min(max(reach - abs(apart.imag), 0.0), least)
            whole = least * least if nested else side * side + sides[i] * sides[i] - shared
            waiting[left] = i
            left += i != best and not shared > overlap * whole
    return count


def upright_copy(pyramid: Pyramid, reduction: float, turns: int) -> tuple[Bytes, PlaneMap]:
    """A reduced copy in which faces that lay at `turns` are upright, and the map from its points to the photo's."""
    small, pixel = pyramid.reduced(reduction)
    picture = np.asarray(cv2.rotate(small, _UNDO[turns]), np.uint8) if turns else small
    (height, width), (rows, columns), turn = small.shape, picture.shape, 1j**turns
    across = complex(turn.real * pixel.real, turn.imag * pixel.imag)
    down = complex(-turn.imag * pixel.real, turn.real * pixel.imag)
    centre = complex(width * pixel.real - 1, height * pixel.imag - 1) / 2
    return picture, PlaneMap(centre - (columns - 1) / 2 * across - (rows - 1) / 2 * down, across, down)


def middle(grey: Bytes) -> complex:
    return complex(grey.shape[1], grey.shape[0]) / 2


def smallest_face(grey: Bytes) -> float:
    """Narrower faces are not searched for: they can't be recognised, and would cost most of the time."""
    longest = max(grey.shape)
    return max(24.0, min(longest / 25, 28), longest / 64)


def shrink(grey: Bytes, zoom: float) -> Bytes:
    """Resize by about `zoom`."""
    return Pyramid(grey).reduced(1 / zoom)[0]
