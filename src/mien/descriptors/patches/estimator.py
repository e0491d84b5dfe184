"""Learn a patch descriptor."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg

from mien._internal.arrays import Array, Floats
from mien._internal.linear import Linear
from mien._internal.parallel import threaded
from mien.descriptors.estimator import DescriptorEstimator, describe_all
from mien.descriptors.patches.anchors import anchor_weights
from mien.descriptors.patches.canvases import CANVASES, Frontal, Rigid
from mien.descriptors.patches.cells import CodeCells, GradientCells
from mien.descriptors.patches.descriptor import Level, Patches, sides, smooth
from mien.descriptors.patches.scales import adaptive_scales
from mien.descriptors.slbfle.estimator import SLBFLE
from mien.errors import DataError
from mien.faces import ibug
from mien.faces.aligned import CHIP, Aligned
from mien.faces.geometry import as_complex, as_points
from mien.metrics.pca import principal_axes
from mien.metrics.scatter import Scatter

_FACES_FOR_CELLS, _FACES_FOR_PATCHES = 300, 4000
_SHRINKAGE = 1.0  # of a patch's covariance within people, in its mean variances; chosen on held-out CelebA people


class LandmarkPatches(DescriptorEstimator):
    """Histograms in `cells` x `cells` cells of `cell` pixels around each anchor, on faces in the `CHIP` frame.

    feature: `codes` (SLBFLE's filters: `bits` of them, of `radius`), `lbp` or `gradient`.
    scales: the eye distance in pixels at each level of the pyramid, in the order in which anchors get them.
    adaptive: give each anchor only as many scales as AdaBoost finds it worth. Needs `y`, else all get all.
    anchors: `face`, `dense` and `outline` cover one half of the face and go with `fold`; `all` is the 68 landmarks.
    fold: add the mirror image's histograms, favouring the half that faces the camera.
    canvas: `rigid` or `frontal`.
    pyramid: blur the smaller levels first, as a Gaussian pyramid does.
    black: read log(grey + black) in place of the grey levels.
    cell_size, patch_size: shorten each cell, and then each patch, to this many principal components.
    discriminant: shorten patches to the directions that best tell the people in `y` apart. Needs a thousand or so.
    """

    def __init__(
        self,
        feature: str = "codes",
        *,
        scales: tuple[float, ...] = (48,),
        adaptive: bool = False,
        anchors: str = "face",
        fold: bool = True,
        canvas: str = "rigid",
        pyramid: bool = True,
        black: int | None = None,
        cells: int = 4,
        cell: int = 10,
        bits: int = 8,
        radius: int = 3,
        cell_size: int | None = None,
        patch_size: int | None = None,
        discriminant: bool = False,
        random_state: int = 0,
    ) -> None:
        self.feature = feature
        self.scales = scales
        self.adaptive = adaptive
        self.anchors = anchors
        self.fold = fold
        self.canvas = canvas
        self.pyramid = pyramid
        self.black = black
        self.cells = cells
        self.cell = cell
        self.bits = bits
        self.radius = radius
        self.cell_size = cell_size
        self.patch_size = patch_size
        self.discriminant = discriminant
        self.random_state = random_state

    def learn(self, faces: Aligned, people: Array | None) -> Patches:
        if self.canvas not in CANVASES or self.feature not in ("codes", "lbp", "gradient"):
            raise DataError(f"unknown canvas {self.canvas!r} or feature {self.feature!r}")
        anchors = anchor_weights(self.anchors, faces.landmarks.shape[1])
        mean = as_complex(faces.landmarks.mean(axis=0))
        mean = (mean + ibug.mirrored(mean, faces.images.shape[2])) / 2
        self.scales_ = np.full(len(anchors), len(self.scales))
        if self.adaptive and people is not None:
            places = anchors @ as_points(mean)
            self.scales_ = adaptive_scales(faces, people, places, len(self.scales), self.random_state)
        order = np.random.default_rng(self.random_state).permutation(len(faces))
        few = faces[order[:_FACES_FOR_CELLS]]
        if not self.discriminant or people is None:
            faces, people = faces[order[:_FACES_FOR_PATCHES]], None
        levels = [
            self._level(few, faces, people, anchors[self.scales_ > depth], mean, scale / CHIP.eye_distance)
            for depth, scale in enumerate(self.scales)
        ]
        return Patches(tuple(levels), self.fold, self.black)

    def _level(
        self, few: Aligned, faces: Aligned, people: Array | None, anchors: Floats, mean: Array, zoom: float
    ) -> Level:
        canvas = CANVASES[self.canvas].around(anchors, mean, zoom, self.cells * self.cell / 2)
        blur = 0.5 * math.sqrt(zoom**-2 - 1) if self.pyramid and zoom <= 0.85 else 0.0  # leaves half a pixel of it
        level = Level(blur, canvas, self._counter(few, canvas, blur), len(anchors))
        if self.cell_size:
            cells = describe_all(Patches((level,), self.fold, self.black), few)
            level = replace(level, cell_axes=principal_axes(cells.reshape(-1, level.counter.bins), self.cell_size)[1])
        if self.patch_size:
            patches = describe_all(Patches((level,), self.fold, self.black), faces).reshape(
                len(faces), len(anchors), -1
            )
            reduce = partial(_patch_axes, people=people, size=self.patch_size)
            centres, axes = zip(*threaded(reduce, patches.swapaxes(0, 1)), strict=True)
            size = min(block.shape[1] for block in axes)
            level = replace(
                level,
                reducer=Linear.quantise(np.array([block[:, :size] for block in axes]), np.array(centres)),
            )
        return level

    def _counter(self, faces: Aligned, canvas: Rigid | Frontal, blur: float) -> CodeCells | GradientCells:
        if self.feature == "gradient":
            return GradientCells(self.cells, self.cell)
        if self.feature == "lbp":
            return CodeCells(self.cells, self.cell, None)
        views = (sides(*face, False, self.black) for face in zip(faces.images, faces.landmarks, strict=True))
        pictures = np.concatenate([canvas.draw(smooth(chips, blur), landmarks)[0] for chips, landmarks, _ in views])
        learner = SLBFLE(
            self.radius, bits=self.bits, atoms=4 * self.bits, samples=50_000, random_state=self.random_state
        )
        return CodeCells(self.cells, self.cell, learner.fit(pictures).filters_)


def _patch_axes(rows: Floats, people: Array | None, size: int) -> tuple[Floats, Floats]:
    """The mean and the leading axes of one patch: Fisher's discriminants given `people`, else principal components."""
    if people is None:
        return principal_axes(rows, size)[:2]
    scatter = Scatter.of(np.ascontiguousarray(rows), people)
    axes = linalg.eigh(scatter.between(), scatter.within(_SHRINKAGE))[1]
    return scatter.mean, axes[:, ::-1][:, :size]


class JoinedPatches(DescriptorEstimator):
    """Several folded `LandmarkPatches` end to end, so that one metric learns what they share.

    Each of `parts` holds the parameters of one.
    """

    def __init__(
        self,
        parts: Sequence[Mapping[str, Any]],
        *,
        black: int | None = None,
        discriminant: bool = False,
        random_state: int = 0,
    ) -> None:
        self.parts = parts
        self.discriminant = discriminant
        self.black = black
        self.random_state = random_state

    def learn(self, faces: Aligned, people: Array | None) -> Patches:
        shared: dict[str, Any] = {
            "fold": True,
            "pyramid": False,
            "black": self.black,
            "discriminant": self.discriminant,
            "random_state": self.random_state,
        }
        parts = (LandmarkPatches(**part, **shared).learn(faces, people) for part in self.parts)
        return Patches(tuple(level for part in parts for level in part.levels), True, self.black)
