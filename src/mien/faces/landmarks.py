"""The landmark locator: the Supervised Descent Method (Xiong and De la Torre 2013).

Each step looks at the face in the frame of a recent estimate and regresses a correction from
local histograms. Shapes are complex vectors. In the mean shape, the face's box is 1 wide and centred on 0.
"""

import math
from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien._internal.arrays import Array, Bytes, Doubles, Floats, Indices
from mien._internal.jit import exact_kernel
from mien._internal.lanes import scratch
from mien._internal.linear import Linear
from mien.faces.geometry import Transform, as_complex, as_points, fit_similarity
from mien.faces.histograms import LANES, add_pooled, gradient_integral, lbp_integral, pool
from mien.faces.ibug import NOSE_TIP
from mien.faces.perceptron import Perceptron
from mien.faces.tone import lifted
from mien.faces.warp import resample

INTEGRALS = {"gradient": gradient_integral, "lbp": lbp_integral}
_BLACK = 8
_NOISE = 12.0  # the gradient, in lifted grey levels, at which a patch counts half
_SHAPE_GAIN = 6.0  # brings offsets in face widths to about the spread of the histograms


def _centred(pose: Transform, resolution: int, side: int) -> Transform:
    """From a square picture of `side` pixels, with the face `resolution` pixels wide in its middle, to the image."""
    a = pose[0] / resolution
    return a, pose[1] - a * (side - 1) / 2 * (1 + 1j)


def _integral(feature: str, image: Bytes, frame: Transform, side: int) -> Floats:
    return INTEGRALS[feature](lifted(resample(image, frame, side, side), _BLACK))


@dataclass(frozen=True)
class View:
    """The face `resolution` pixels wide, in `cells` x `cells` cells around `points`."""

    feature: str
    resolution: int
    cells: int
    cell: float
    points: Indices

    def observe(self, image: Bytes, shape: Array, pose: Transform) -> Floats:
        side = round(1.12 * self.resolution + self.cells * self.cell)
        a, b = _centred(pose, self.resolution, side)
        integral = _integral(self.feature, image, (a, b), side)
        return pool(integral, as_points((shape[self.points] - b) / a), self.cells, self.cell).reshape(1, -1)


@dataclass(frozen=True)
class Step:
    """A step with a view to itself, as older files hold them. `modes` are in face widths."""

    view: View
    regressor: Linear
    modes: Floats

    def descend(self, image: Bytes, shape: Array, pose: Transform) -> Array:
        correction = (self.regressor.apply(self.view.observe(image, shape, pose)) @ self.modes).view(np.complex64)
        moved: Array = shape + pose[0] * correction[0]
        return moved


@dataclass(frozen=True)
class Windows:
    """`cells` x `cells` cells of `cell` pixels around some of a shape's `points`."""

    points: Indices
    cells: int
    cell: float


@dataclass(frozen=True)
class StageStep:
    """A regressor gives the weights of a few `modes`, the ways in which this step moves a shape, in pixels.

    There is one regressor for each range of the head's turn, and `turns` are the limits between the ranges,
    in pixels too.
    """

    windows: Windows
    turns: tuple[float, ...]
    regressors: tuple[Linear, ...]
    modes: Floats

    def move(self, features: Floats, places: Floats) -> None:
        regressor = self.regressors[bisect(self.turns, nose_offset(places)) if self.turns else 0]
        _add_modes(places, regressor.apply(features), self.modes)


@dataclass(frozen=True)
class Stage:
    """Steps that share one picture of `side` pixels, since making it costs more than several steps do.

    All that moves the shape is computed exactly or in double precision, so that processors agree: see `exact_kernel`.
    """

    feature: str
    resolution: int
    side: int
    mean: Floats  # the mean shape in that picture
    steps: tuple[StageStep, ...]

    def frame(self, pose: Transform) -> Transform:
        return _centred(pose, self.resolution, self.side)

    def integral(self, image: Bytes, frame: Transform) -> Floats:
        return _integral(self.feature, image, frame, self.side)

    def read(self, windows: Windows, integral: Floats, places: Floats) -> Floats:
        """The histograms, and then the shape itself, from which a step learns what shapes are likely."""
        width = len(integral) * windows.cells**2 * LANES
        features = np.zeros((1, len(windows.points) * width + places.size), np.float32)
        add_pooled(integral, places.take(windows.points, 0), windows.cells, windows.cell, _NOISE, 1.0, features)
        _end_with_offsets(features, places, self.mean, _SHAPE_GAIN / self.resolution)
        return features

    def descend(self, image: Bytes, shape: Array, pose: Transform) -> Array:
        a, b = frame = self.frame(pose)
        integral, places = self.integral(image, frame), as_points((shape - np.complex128(b)) / a)
        for step in self.steps:
            step.move(self.read(step.windows, integral, places), places)
        moved: Array = np.complex128(a) * as_complex(places) + b
        return moved


@dataclass(frozen=True)
class Judge:
    """A `Perceptron`, under the names that landmarks files give it. A face may look like one in several ways."""

    units: Linear
    weights: Floats
    bias: float

    @cached_property
    def _perceptron(self) -> Perceptron:
        return Perceptron(self.units, self.weights, self.bias)

    def apply(self, features: Floats) -> Doubles:
        return self._perceptron.apply(features)


@dataclass(frozen=True)
class LandmarkLocator:
    """Safe to share between threads. `judge` gives, from its view, the log-odds that the shape sits on a face."""

    mean: Floats
    steps: tuple[Stage | Step, ...]
    judge_view: View
    judge: Judge | Linear

    def locate(self, image: Bytes, start: Transform) -> tuple[Array, float]:
        """The shape reached from the mean shape placed at `start`, and the confidence in it, from 0 to 1."""
        shape = descend(self.steps, as_complex(self.mean), image, start)
        shape = shape.astype(np.complex64)
        return shape, self.confidence(image, shape)

    def confidence(self, image: Bytes, shape: Array) -> float:
        features = self.judge_view.observe(image, shape, self.pose(shape))
        return 0.5 + 0.5 * math.tanh(self.judge.apply(features)[0, 0] / 2)

    def pose(self, shape: Array) -> Transform:
        return fit_similarity(as_complex(self.mean), shape)


def descend(steps: Sequence[Stage | Step], mean: Array, image: Bytes, start: Transform) -> Array:
    # The steps of older files keep the single precision with which their templates were made.
    precise = mean.astype(np.complex128) if steps and isinstance(steps[0], Stage) else mean
    shape: Array = start[0] * precise + start[1]
    for step in steps:
        shape = step.descend(image, shape, fit_similarity(mean, shape))
    return shape


def nose_offset(places: Floats) -> float:
    """How far the nose is to the right of the middle of the cheeks, which measures the turn of an upright head."""
    return places.item(NOSE_TIP, 0) - (places.item(2, 0) + places.item(14, 0)) / 2


@exact_kernel
def _add_modes(places: Floats, weights: Floats, modes: Floats) -> None:
    moves = scratch(places.size, np.float64)
    for mode in range(len(modes)):
        weight = np.float64(weights[0, mode])
        for i in range(len(moves)):
            moves[i] += weight * modes[mode, i]
    for i in range(len(moves)):
        places[i >> 1, i & 1] += moves[i]


@exact_kernel
def _end_with_offsets(features: Floats, places: Floats, mean: Floats, gain: float) -> None:
    start = features.shape[1] - places.size
    for i in range(len(places)):
        for axis in range(2):
            features[0, start + 2 * i + axis] = (places[i, axis] - mean[i, axis]) * gain
