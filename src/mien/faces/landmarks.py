"""The landmark locator: the Supervised Descent Method (Xiong and De la Torre 2013).

Each step looks at the face in the frame of the current estimate and regresses a correction from
local histograms. Shapes are complex vectors. In the mean shape, the face's box is 1 wide and centred on 0.
"""

import math
from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Array, Bytes, Floats, Indices
from mien._internal.linear import Linear
from mien.faces.geometry import Transform, as_complex, as_points, fit_similarity
from mien.faces.histograms import gradient_integral, lbp_integral, pool
from mien.faces.tone import lifted
from mien.faces.warp import resample

INTEGRALS = {"gradient": gradient_integral, "lbp": lbp_integral}
_BLACK = 8


@dataclass(frozen=True)
class View:
    """What a step sees: the face `resolution` pixels wide, in `cells` x `cells` cells around `points`."""

    feature: str
    resolution: int
    cells: int
    cell: float
    points: Indices

    def observe(self, image: Bytes, shape: Array, pose: Transform) -> Floats:
        side = round(1.12 * self.resolution + self.cells * self.cell)
        a = pose[0] / self.resolution
        b = pose[1] - a * (side - 1) / 2 * (1 + 1j)
        integral = INTEGRALS[self.feature](lifted(resample(image, (a, b), side, side), _BLACK))
        return pool(integral, as_points((shape[self.points] - b) / a), self.cells, self.cell).reshape(1, -1)


@dataclass(frozen=True)
class Step:
    """The `regressor` gives the weights of a few `modes`, the ways in which this step moves a shape."""

    view: View
    regressor: Linear
    modes: Floats

    def corrections(self, features: Floats) -> Array:
        """One complex row for each row of `features`, in face widths."""
        return (self.regressor.apply(features) @ self.modes).view(np.complex64)


@dataclass(frozen=True)
class LandmarkLocator:
    """Safe to share between threads. `judge` gives, from its view, the log-odds that the shape sits on a face."""

    mean: Floats
    steps: tuple[Step, ...]
    judge_view: View
    judge: Linear

    def locate(self, image: Bytes, start: Transform) -> tuple[Array, float]:
        """The shape reached from the mean shape placed at `start`, and the confidence in it, from 0 to 1."""
        mean = as_complex(self.mean)
        shape = descend(self.steps, mean, image, start[0] * mean + start[1])
        return shape, self.confidence(image, shape)

    def confidence(self, image: Bytes, shape: Array) -> float:
        features = self.judge_view.observe(image, shape, self.pose(shape))
        return 0.5 + 0.5 * math.tanh(self.judge.apply(features)[0, 0] / 2)

    def pose(self, shape: Array) -> Transform:
        return fit_similarity(as_complex(self.mean), shape)


def descend(steps: tuple[Step, ...], mean: Array, image: Bytes, shape: Array) -> Array:
    for step in steps:
        pose = fit_similarity(mean, shape)
        shape = shape + pose[0] * step.corrections(step.view.observe(image, shape, pose))[0]
    return shape
