"""The fitted patch descriptor."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mien.arrays import Bytes, Floats
from mien.descriptors.patches.canvases import Frontal, Rigid, smooth
from mien.descriptors.patches.cells import CodeCells, GradientCells
from mien.faces import ibug
from mien.faces.aligned import Aligned
from mien.faces.geometry import as_complex, as_points
from mien.faces.quality import light_balance
from mien.linear import Linear

Side = tuple[bool, Floats, float]
"""Whether the chip is mirrored, the landmarks then, and that side's share of the descriptor."""

_FAVOUR = 2.0  # how quickly the half that faces the camera takes over as the head turns
_EVEN = 0.3  # beyond this imbalance of light, the lit half takes over too


def sides(chip: Bytes, landmarks: Floats, fold: bool) -> list[Side]:
    """With `fold`, the face and its mirror image: each supplies one half of the face."""
    if not fold:
        return [(False, landmarks, 1.0)]
    shape = as_complex(landmarks)
    shadow = light_balance(chip)
    share = 0.5 + 0.5 * math.tanh(_FAVOUR * ibug.turn_of(shape) + math.copysign(max(abs(shadow) - _EVEN, 0), shadow))
    return [(False, landmarks, share), (True, as_points(ibug.mirrored(shape, chip.shape[1])), 1 - share)]


@dataclass(frozen=True)
class Level:
    """The patches of one scale. `cell_axes` shorten every cell alike; `reducer` then has a block per patch."""

    canvas: Rigid | Frontal
    counter: CodeCells | GradientCells
    patches: int
    cell_axes: Floats | None = None
    reducer: Linear | None = None

    def describe(self, chip: Bytes, views: list[Side]) -> Floats:
        """One row per patch."""
        total = np.zeros((self.patches * self.counter.cells**2, self.counter.bins), np.float32)
        chip = smooth(chip, self.canvas.zoom)
        for mirror, landmarks, share in views:
            side = np.asarray(cv2.flip(chip, 1), np.uint8) if mirror else chip
            self.counter.add(*self.canvas.draw(side, landmarks), share, total)
        if self.cell_axes is not None:
            total = total @ self.cell_axes
        if self.reducer is None:
            return total.reshape(self.patches, -1)
        rows = self.reducer.apply(total.reshape(1, -1)).reshape(self.patches, -1)
        # At one length, a hidden or odd patch can't drown the others.
        unit: Floats = rows / np.sqrt(np.einsum("ij,ij->i", rows, rows) + 1e-12)[:, None]
        return unit


@dataclass(frozen=True)
class Patches:
    levels: tuple[Level, ...]
    fold: bool

    def describe(self, faces: Aligned) -> Floats:
        rows = []
        for chip, landmarks in zip(faces.images, faces.landmarks, strict=True):
            views = sides(chip, landmarks, self.fold)
            rows.append(np.concatenate([level.describe(chip, views).ravel() for level in self.levels]))
        return np.array(rows)
