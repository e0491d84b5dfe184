"""The fitted patch descriptor."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mien._internal.arrays import Bytes, Floats
from mien._internal.linear import Linear
from mien.descriptors.patches.canvases import Frontal, Rigid
from mien.descriptors.patches.cells import CodeCells, GradientCells
from mien.faces import ibug
from mien.faces.aligned import Aligned
from mien.faces.geometry import as_complex, as_points
from mien.faces.quality import light_balance
from mien.faces.tone import lifted

Side = tuple[Bytes, Floats, float]
"""A chip or its mirror image, its landmarks, and its share of the descriptor."""

_FAVOUR = 2.0  # how quickly the half that faces the camera takes over as the head turns
_EVEN = 0.3  # beyond this imbalance of light, the lit half takes over too


def sides(chip: Bytes, landmarks: Floats, fold: bool, black: int | None) -> list[Side]:
    """With `fold`, the face and its mirror image: each supplies one half of the face."""
    chip = chip if black is None else lifted(chip, black)
    if not fold:
        return [(chip, landmarks, 1.0)]
    shape = as_complex(landmarks)
    shadow = light_balance(chip)
    share = 0.5 + 0.5 * math.tanh(_FAVOUR * ibug.turn_of(shape) + math.copysign(max(abs(shadow) - _EVEN, 0), shadow))
    mirrored = np.asarray(cv2.flip(chip, 1), np.uint8), as_points(ibug.mirrored(shape, chip.shape[1]))
    return [(chip, landmarks, share), (*mirrored, 1 - share)]


def smooth(chip: Bytes, blur: float) -> Bytes:
    return np.asarray(cv2.GaussianBlur(chip, (0, 0), blur)) if blur else chip


@dataclass(frozen=True)
class Level:
    """The patches of one scale. `cell_axes` shorten every cell alike; `reducer` then has a block per patch."""

    blur: float
    canvas: Rigid | Frontal
    counter: CodeCells | GradientCells
    patches: int
    cell_axes: Floats | None = None
    reducer: Linear | None = None

    def describe(self, faces: list[list[Side]]) -> Floats:
        """One row per face. The reducer's weights are read once for all of them."""
        cells = self.counter.cells**2
        size = self.counter.bins if self.cell_axes is None else self.cell_axes.shape[1]
        rows = np.zeros((len(faces), self.patches, cells, size), np.float32)
        for views, row in zip(faces, rows, strict=True):
            total = row if self.cell_axes is None else np.zeros((self.patches, cells, self.counter.bins), np.float32)
            for chip, landmarks, share in views:
                picture, places = self.canvas.draw(smooth(chip, self.blur), landmarks)
                self.counter.add(picture, places, share, total.reshape(-1, self.counter.bins))
            if self.cell_axes is not None:
                # Patch by patch, the products are too small for BLAS to use threads, which a fork would stop midway.
                np.matmul(total, self.cell_axes, out=row)
        if self.reducer is None:
            return rows.reshape(len(faces), self.patches * cells * size)
        reduced = self.reducer.apply(rows)
        # At one length, a hidden or odd patch can't drown the others.
        patches = reduced.reshape(-1, self.reducer.weights.shape[1])
        patches /= np.sqrt(np.einsum("ij,ij->i", patches, patches) + 1e-12)[:, None]
        return reduced


@dataclass(frozen=True)
class Patches:
    levels: tuple[Level, ...]
    fold: bool
    black: int | None

    def describe(self, faces: Aligned) -> Floats:
        views = [sides(*face, self.fold, self.black) for face in zip(faces.images, faces.landmarks, strict=True)]
        return np.concatenate([level.describe(views) for level in self.levels], axis=1)
