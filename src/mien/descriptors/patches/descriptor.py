"""The fitted patch descriptor."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from mien._internal.arrays import Bytes, Floats
from mien._internal.jit import kernel
from mien._internal.linear import Linear
from mien.descriptors.patches.canvases import Frontal, Rigid
from mien.descriptors.patches.cells import CodeCells, GradientCells
from mien.faces import ibug
from mien.faces.aligned import Aligned
from mien.faces.geometry import as_complex, as_points
from mien.faces.quality import light_balance
from mien.faces.tone import lifted

_FAVOUR = 2.0  # how quickly the half that faces the camera takes over as the head turns
_EVEN = 0.3  # beyond this imbalance of light, the lit half takes over too


class Sides(NamedTuple):
    """A chip and perhaps its mirror image, with their landmarks and their shares of the descriptor."""

    chips: Bytes
    landmarks: Floats
    shares: Floats


def sides(chip: Bytes, landmarks: Floats, fold: bool, black: int | None) -> Sides:
    """With `fold`, the face and its mirror image: each supplies one half of the face."""
    chip = chip if black is None else lifted(chip, black)
    if not fold:
        return Sides(chip[None], landmarks[None], np.ones(1, np.float32))
    shape = as_complex(landmarks)
    shadow = light_balance(chip)
    share = 0.5 + 0.5 * math.tanh(_FAVOUR * ibug.turn_of(shape) + math.copysign(max(abs(shadow) - _EVEN, 0), shadow))
    shapes = as_points(np.array([shape, ibug.mirrored(shape, chip.shape[1])]))
    return Sides(np.array([chip, cv2.flip(chip, 1)]), shapes, np.array([share, 1 - share], np.float32))


def smooth(chips: Bytes, blur: float) -> Bytes:
    return np.array([cv2.GaussianBlur(chip, (0, 0), blur) for chip in chips]) if blur else chips


@dataclass(frozen=True)
class Level:
    """The patches of one scale. `cell_axes` shorten every cell alike; `reducer` then has a block per patch."""

    blur: float
    canvas: Rigid | Frontal
    counter: CodeCells | GradientCells
    patches: int
    cell_axes: Floats | None = None
    reducer: Linear | None = None

    def describe(self, faces: list[Sides]) -> Floats:
        """One row per face. The reducer's weights are read once for all of them."""
        cells = self.counter.cells**2
        size = self.counter.bins if self.cell_axes is None else self.cell_axes.shape[1]
        rows = np.zeros((len(faces), self.patches, cells, size), np.float32)
        for index, (chips, landmarks, shares) in enumerate(faces):
            pictures, places = self.canvas.draw(smooth(chips, self.blur), landmarks)
            self.counter.add(pictures, places, shares, self.cell_axes, rows[index])
        if self.reducer is None:
            return rows.reshape(len(faces), self.patches * cells * size)
        reduced = self.reducer.apply(rows)
        # At one length, a hidden or odd patch can't drown the others.
        _to_unit_length(reduced.reshape(-1, self.reducer.weights.shape[1]))
        return reduced


@kernel
def _to_unit_length(rows: Floats) -> None:
    for row in range(len(rows)):
        power = np.float32(1e-12)
        for i in range(rows.shape[1]):
            power += rows[row, i] * rows[row, i]
        for i in range(rows.shape[1]):
            rows[row, i] /= np.sqrt(power)


@dataclass(frozen=True)
class Patches:
    levels: tuple[Level, ...]
    fold: bool
    black: int | None

    def describe(self, faces: Aligned) -> Floats:
        views = [sides(*face, self.fold, self.black) for face in zip(faces.images, faces.landmarks, strict=True)]
        return np.concatenate([level.describe(views) for level in self.levels], axis=1)
