"""mien's own detector. Each of its three stages is slower than the last, and sees only what that one passed.

Boosted trees scan every window of channel features. A small perceptron screens their windows and corrects each one's
place, size and tilt. The face check then looks closely at the best of each cluster, and decides.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mien._internal.arrays import Array, Bytes, Doubles, Floats
from mien.faces.channels import CELL, channels
from mien.faces.check import MIDDLE, FaceCheck, corrected
from mien.faces.detection import Detection, Sweep, apart_from, best_rotation, smallest_face, suppress, upright_copy
from mien.faces.geometry import PlaneMap, Transform, fill_box
from mien.faces.perceptron import Perceptron
from mien.faces.pyramid import Pyramid
from mien.faces.trees import FEATURES, WINDOW, Trees

FACE = 24  # pixels across the face in a window
STEP = 2 ** (1 / 3)  # between the face widths that are scanned
_MARGIN = 3 * CELL  # lets a window hang over the photo's edge
_CLOSEST = 1.1  # the widest face, against the photo's short side
_HASTY = 2, 1.5  # a hasty search skips this number of the narrowest widths, and raises the screen's cutoff by this much
_WIDTHS_PER_SWEEP = 3
_PRIOR = 0.5  # log-odds for each factor of e in a face's share of the photo's width
# Boxes come loose or tight. These starts, as size and drop, span from eyes and mouth only to a whole head.
_BOX_STARTS = ((1.15, 0.12), (1.15, 0.0), (0.9, 0.1), (1.0, 0.0), (0.75, 0.12), (0.55, 0.05), (0.4, 0.03))
_TIGHT = 3  # the first three starts are for faces that fill the photo too closely for the scan to find
_BOX_CREDIT = 1.5  # log-odds: someone's word that there is a face in a box is evidence too
_CLUSTER = 0.5  # windows that overlap this much are one candidate


@dataclass(frozen=True)
class Cutoffs:
    """The log-odds that pass the `screen` and the check's first `glance`, make a `face`, and make a `sure` one."""

    screen: float
    glance: float
    face: float
    sure: float


@dataclass(frozen=True, eq=False)
class Cascade:
    """Safe to share between threads."""

    trees: Trees
    screen: Perceptron
    check: FaceCheck
    cutoffs: Cutoffs

    @property
    def sure(self) -> float:
        return self.cutoffs.sure

    def sweeps(self, pyramid: Pyramid, turns: int, hasty: bool = False) -> Iterator[Sweep]:
        skipped, stricter = _HASTY if hasty else (0, 0)
        widths, least = face_widths(pyramid.grey)[: -skipped or None], self.cutoffs.screen + stricter
        # The largest widths cost next to nothing, so the first sweep takes twice as many.
        starts = [0, *range(2 * _WIDTHS_PER_SWEEP, len(widths), _WIDTHS_PER_SWEEP)] if widths else []
        for start, end in zip(starts, [*starts[1:], len(widths)], strict=False):
            yield Sweep(widths[start] * math.sqrt(STEP), partial(self._sweep, pyramid, turns, widths[start:end], least))
        if widths:
            yield Sweep(math.inf, partial(self._close_up, pyramid, turns))

    def _sweep(
        self, pyramid: Pyramid, turns: int, widths: Sequence[float], least: float, narrowest: float, known: Array
    ) -> list[Detection]:
        widths = [width for width in widths if width * math.sqrt(STEP) >= narrowest]
        poses = candidates(self.screen, least, *scan(self.trees, pyramid, widths, turns))
        return _detections(*self.examine(pyramid, apart_from(known, poses)), self.cutoffs.face)

    def _close_up(self, pyramid: Pyramid, turns: int, narrowest: float, known: Array) -> list[Detection]:
        """A face that fills the photo shows the scan too little, so the check looks for one if none is known."""
        height, width = pyramid.grey.shape
        if len(known) or max(width, height) > 2 * min(width, height):
            return []
        return self._in_box(pyramid, fill_box(0, complex(width, height)), turns, _BOX_STARTS[:_TIGHT])

    def in_box(self, pyramid: Pyramid, box: Transform) -> Detection | None:
        """The likely face in a box found elsewhere."""
        found = best_rotation(lambda turns, _: self._in_box(pyramid, box, turns, _BOX_STARTS), self.sure)
        return found[0] if found else None

    def _in_box(
        self, pyramid: Pyramid, box: Transform, turns: int, starts: Sequence[tuple[float, float]]
    ) -> list[Detection]:
        a = box[0] * 1j**turns
        poses, odds = self.examine(pyramid, np.array([(a * size, box[1] + 1j * a * drop) for size, drop in starts]))
        return _detections(poses[:1], odds[:1], self.cutoffs.face - _BOX_CREDIT)

    def examine(self, pyramid: Pyramid, poses: Array) -> tuple[Array, Doubles]:
        """The places near `poses` that may be faces, and the log-odds that they are."""
        odds: Doubles = np.empty(0)
        for look in (self.check.glance, self.check.study):
            if not len(poses):
                break
            poses, odds = look(pyramid, poses)
            odds = odds + _size_prior(poses, pyramid.grey)
            best = suppress(poses, odds, _CLUSTER, least=self.cutoffs.glance)
            poses, odds = poses.take(best, axis=0), odds.take(best)
        return poses, odds


def _detections(poses: Array, odds: Doubles, least: float) -> list[Detection]:
    found = zip(poses.tolist(), odds.tolist(), strict=True)
    return [Detection((a, b), score) for (a, b), score in found if score >= least]


def _size_prior(poses: Array, grey: Bytes) -> Doubles:
    """A photo has far more small windows than large ones, so a small one needs more evidence."""
    return np.array([_PRIOR * math.log(abs(a) / math.sqrt(grey.size)) for a in poses[:, 0].tolist()])


def face_widths(grey: Bytes) -> list[float]:
    """The widths to scan for, largest first. Each also finds faces half a `STEP` wider and narrower."""
    least = smallest_face(grey) * math.sqrt(STEP)
    steps = math.log(_CLOSEST * min(grey.shape) / least, STEP)
    return [least * STEP**step for step in range(round(steps), -1, -1)]


def scan(trees: Trees, pyramid: Pyramid, widths: Sequence[float], turns: int = 0) -> tuple[Array, Floats]:
    """The poses and features of the windows that pass the trees."""
    poses, windows = [np.empty((0, 2), np.complex128)], [np.empty((0, FEATURES), np.float32)]
    for width in widths:
        picture, to_photo = upright_copy(pyramid, width / FACE, turns)
        grid = PlaneMap(to_photo(_FIRST_FACE), CELL * to_photo.across, CELL * to_photo.down)
        passed, features = trees.scan(channels(picture[None], _MARGIN)[0], width * 1j**turns, grid)
        poses.append(passed)
        windows.append(features)
    return np.concatenate(poses), np.concatenate(windows)


def candidates(screen: Perceptron, least: float, poses: Array, windows: Floats) -> Array:
    """The corrected pose of the best in each cluster of the windows that the `screen` scores at `least`."""
    outputs = screen.apply(windows)
    poses = corrected(poses, outputs)
    best: Array = poses.take(suppress(poses, outputs[:, 0], _CLUSTER, least=least), axis=0)
    return best


_FIRST_FACE = ((CELL * (WINDOW + 1) - 1) / 2 - _MARGIN) * (1 + 1j) - FACE * MIDDLE
