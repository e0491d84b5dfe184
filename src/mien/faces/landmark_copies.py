"""Varied copies of labelled faces, from which the landmark locator learns."""

from collections.abc import Sequence

import numpy as np

from mien._internal.arrays import Array, Bytes
from mien.faces import degrade, ibug
from mien.faces.geometry import Transform, as_complex, as_points, bounds, fill_box, fit_similarity
from mien.faces.landmarks import nose_offset
from mien.faces.lighting import Lamp
from mien.faces.warp import GRID, bend, resample

Example = tuple[Bytes, Array]
"""A grey image and the complex shape of a face in it."""

FRAME = 176  # pixels on each side of a copy
_WIDTHS = 80, 108  # of the face in it
_SOURCE_WIDTH, _SOURCE_FRAME = 120, 224
_MOST_TURN = 0.55  # as `nose_offset` in face widths; about 70 degrees
# The warp between two shapes is a Gaussian process: its two length scales in face widths with their variances.
_WARP_SCALES, _WARP_NOISE = ((0.5, 1.0), (0.14, 0.05)), 3e-3


def cut_out(example: Example) -> Example:
    """As much of the photo as copies need."""
    image, shape = example
    size, centre = fill_box(*bounds(shape))
    a = size / _SOURCE_WIDTH
    b = centre - a * _SOURCE_FRAME / 2 * (1 + 1j)
    return resample(image, (a, b), _SOURCE_FRAME, _SOURCE_FRAME), ((shape - b) / a).astype(np.complex64)


def mirrored(example: Example) -> Example:
    image, shape = example
    return image[:, ::-1].copy(), ibug.mirrored(shape, image.shape[1])


class Copier:
    """Learns from labelled `shapes` how a shape changes as the head turns, and how else shapes differ."""

    def __init__(self, shapes: Sequence[Array]) -> None:
        centred = [shape - shape.mean() for shape in shapes]
        total = np.sum([shape / np.linalg.norm(shape) for shape in centred], axis=0)
        symmetric = total + ibug.mirrored(total, 1)
        size, centre = fill_box(*bounds(symmetric))
        self.mean: Array = ((symmetric - centre) / size).astype(np.complex64)
        upright = np.array([self._upright(each) for shape in shapes for each in (shape, ibug.mirrored(shape, 1))])
        powers = np.vander([nose_offset(as_points(shape)) for shape in upright], 3)
        self._turning = np.linalg.lstsq(powers, upright)[0]
        self._differences = upright - powers @ self._turning

    def copy(self, example: Example, rng: np.random.Generator, spoiled: float) -> Example:
        """The face with a new shape, at times turned further. With the chance `spoiled`, it is a bad photo too."""
        image, shape = mirrored(example) if rng.random() < 0.5 else example
        upright = self._upright(shape)
        turn = nose_offset(as_points(upright))
        further = rng.uniform(0.04, 0.28) if rng.random() < 0.2 else rng.uniform(-0.04, 0.07)
        turned = np.copysign(min(abs(turn) + further, _MOST_TURN), turn)
        change = np.diff(np.vander([turn, turned], 3), axis=0)[0] @ self._turning
        change += rng.normal(0, 0.35) * self._differences[rng.integers(len(self._differences))]
        frame = rng.uniform(*_WIDTHS) * np.exp(1j * rng.normal(0, 0.08)), FRAME / 2 * (1 + 1j)
        image, shape = _morph(image, shape, frame[0] * (upright + change) + frame[1])
        if rng.random() < spoiled:
            image = spoil(image, shape, rng)
        return image, shape

    def start(self, truth: Array, rng: np.random.Generator) -> Transform:
        """The face's pose, misplaced about as much as detectors misplace it."""
        a, b = fit_similarity(self.mean, truth)
        size, tilt, x, y = rng.normal(0, (0.11, 0.2, 0.07, 0.07))
        return complex(a * np.exp(complex(size, tilt))), b + a * complex(x, y)

    def _upright(self, shape: Array) -> Array:
        a, b = fit_similarity(self.mean, shape)
        return (shape - b) / a


def _morph(image: Bytes, shape: Array, target: Array) -> Example:
    """A copy in which a smooth warp has brought `shape` close to `target`, and where exactly it has brought it."""
    a, b = fit_similarity(target, shape)
    moves, width = (shape - b) / a - target, abs(fill_box(*bounds(target))[0])
    distances = np.abs(target[:, None] - target) / width
    covariance = sum(variance * np.exp(-0.5 * (distances / scale) ** 2) for scale, variance in _WARP_SCALES)
    weights = np.linalg.solve(covariance + _WARP_NOISE * np.eye(len(target)), moves)
    lines = np.arange(0, FRAME + 1, GRID)
    knots = lines + 1j * lines[:, None]
    for scale, variance in _WARP_SCALES:  # a Gaussian is the product of one across and one down
        across, down = np.exp(-0.5 * ((lines[:, None] - as_points(target).T[:, None]) / (scale * width)) ** 2)
        knots = knots + variance * (down * weights) @ across.T
    picture = bend(image[None], as_points(a * knots + b).transpose(2, 0, 1)[None])[0]
    return picture, as_complex(as_points(target + _WARP_NOISE * weights))


def _side_lit(image: Bytes, shape: Array, rng: np.random.Generator) -> Bytes:
    return Lamp.drawn(rng).shine(image, shape, rng)


def _blurred(image: Bytes, shape: Array, rng: np.random.Generator) -> Bytes:
    return degrade.blur(image, rng, 5.0)


def _dark(image: Bytes, shape: Array, rng: np.random.Generator) -> Bytes:
    seen = image * rng.uniform(0.05, 0.35) + rng.uniform(0, 1.5) * rng.standard_normal(image.shape, np.float32)
    dark: Bytes = np.rint(seen).clip(0, 255).astype(np.uint8)
    return dark


def _cropped(image: Bytes, shape: Array, rng: np.random.Generator) -> Bytes:
    """Cropped tight on every side, or cut deep on one."""
    (low, high), (height, width) = bounds(shape), image.shape
    depths = rng.uniform(-0.08, 0.1) + rng.normal((0, -0.1, 0, 0), 0.03)
    if rng.random() < 0.4:
        depths = rng.permutation([rng.uniform(0, 0.3), -1, -1, -1])
    margins = np.array([low.real, low.imag, width - high.real, height - high.imag]) + depths * (high - low).real
    return degrade.crop(image, *np.rint(margins).clip(1, min(height, width) // 2 - 1).astype(int).tolist())


FLAWS = {"covered": degrade.cover, "side-lit": _side_lit, "blurred": _blurred, "dark": _dark, "cropped": _cropped}
_SHARES = 0.35, 0.2, 0.22, 0.06, 0.17


def spoil(image: Bytes, shape: Array, rng: np.random.Generator) -> Bytes:
    """The image with one of the `FLAWS`, or at times two."""
    flaws = list(FLAWS.values())
    for index in sorted(rng.choice(len(flaws), 1 + (rng.random() < 0.3), replace=False, p=_SHARES)):
        image = flaws[index](image, shape, rng)
    return image
