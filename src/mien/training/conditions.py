"""Conditions that two photos can share without showing one person: things worn, light, and flaws of print and camera.

A condition takes an aligned chip, its complex landmarks and a `setup`, and returns the chip in that condition. Calls
whose setups have one seed get the same mask, lamp or camera. Grain that differs from photo to photo comes from `rng`.
"""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.random import Generator

from mien._internal.arrays import Array, Bytes
from mien.faces import degrade, ibug
from mien.faces.aligned import CHIP
from mien.faces.geometry import Transform, as_points, fit_similarity
from mien.faces.lighting import Lamp

Condition = Callable[[Bytes, Array, Generator, Generator], Array]

CONDITIONS: dict[str, Condition] = {}

_PLACES = np.arange(CHIP.width) + 1j * np.arange(CHIP.height)[:, None]
_SIZE = CHIP.width, CHIP.height


def _condition(paint: Condition) -> Condition:
    CONDITIONS[paint.__name__] = paint
    return paint


def painted(name: str, image: Bytes, shape: Array, setup: int, rng: Generator) -> Bytes:
    """The chip in the condition `name`. `setup` is the seed of what photos in this condition have in common."""
    seen = CONDITIONS[name](image, shape, np.random.default_rng(setup), rng)
    return np.rint(seen).clip(0, 255).astype(np.uint8)


@_condition
def mask(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    if len(shape) != ibug.POINTS:
        a, b = _eye_frame(shape)
        return degrade.paint(image, setup, [a * (degrade.oval(2.1, setup.uniform(1.3, 1.7), 3) + 1.15j) + b])
    edge = setup.integers(1, 4)
    return degrade.paint(image, setup, [np.append(shape[edge : 17 - edge], shape[setup.integers(28, 31)])])


@_condition
def glasses(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    lenses, bars = _spectacles(shape, setup)
    shade = setup.uniform(0, 60) if setup.random() < 0.8 else setup.uniform(60, 255)
    lines = [np.append(lens, lens[0]) for lens in lenses] + bars[: setup.choice([0, 1, 3, 3])]
    return _drawn(image, lines, shade, setup.integers(1, 5))


@_condition
def sunglasses(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    lenses, bars = _spectacles(shape, setup)
    opacity = min(setup.uniform(0.6, 1.4), 1)
    framed = _drawn(image, bars, setup.uniform(0, 60), setup.integers(1, 4))
    return opacity * degrade.paint(framed, setup, lenses, lightest=70) + (1 - opacity) * framed


@_condition
def hat(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    a, b = _eye_frame(shape)
    outline = degrade.oval(setup.uniform(2.4, 3.2), 2, setup.uniform(2, 5)) - 1j * setup.uniform(1.1, 1.7)
    return degrade.paint(image, setup, [a * outline + b])


@_condition
def hood(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    a, b = _eye_frame(shape)
    opening = degrade.oval(setup.uniform(1.6, 2.1), setup.uniform(2.1, 2.9), setup.uniform(2, 3)) + 0.45j
    return degrade.paint(image, setup, [a * np.r_[opening, opening[0], 9 * opening[0], 9 * opening[::-1]] + b])


@_condition
def hand(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    """Or any other thing in front of a part of the face."""
    a, b = _eye_frame(shape)
    (tilt, side), (width, height) = np.exp(2j * np.pi * setup.random(2)), setup.uniform(0.5, 1.7, 2)
    outline = degrade.oval(width, height, setup.uniform(1.5, 6)) * setup.uniform(0.85, 1.15, 24)
    return degrade.paint(image, setup, [a * (tilt * outline + 0.5j + side * setup.uniform(0.2, 0.9)) + b])


@_condition
def face_paint(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    strokes = [shape[setup.choice(len(shape), (3, 2))].mean(axis=1) for _ in range(setup.integers(2, 7))]
    return _drawn(image, strokes, setup.choice([20, 235]), setup.integers(1, 6))


@_condition
def lamp(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    lit = Lamp.drawn(setup).shine(image, shape, rng)
    return cropped(lit, shape, setup, rng) if setup.random() < 0.5 else lit


@_condition
def blinds(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    shade: Array = 1 - setup.uniform(0.15, 0.4) * (1 + np.tanh(3 * _wave(setup.uniform(14, 60), setup)))
    return image * shade


@_condition
def overexposed(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    return image * setup.uniform(1.5, 3)


@_condition
def dark(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    return image * setup.uniform(0.04, 0.2) + setup.uniform(0, 2) * rng.standard_normal(image.shape)


@_condition
def blurred(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    return cv2.GaussianBlur(image, (0, 0), setup.uniform(1, 3))


@_condition
def shaken(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    reach = setup.uniform(2, 6) * np.exp(2j * np.pi * setup.random())
    trail = _drawn(np.zeros((15, 15), np.uint8), [7 + 7j + reach * np.array([-1, 1])], 255, 1)
    return cv2.filter2D(image, -1, trail / trail.sum())


@_condition
def pixelated(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    return cv2.resize(_shrunk(image, setup.uniform(2.5, 6)), _SIZE, interpolation=cv2.INTER_NEAREST_EXACT)


@_condition
def compressed(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    small = _shrunk(image, setup.uniform(1, 2.5))
    _, jpeg = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, int(setup.integers(5, 30))])
    return cv2.resize(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)), _SIZE)


@_condition
def grainy(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    """A sensor's noise, part of which is the same in every photo."""
    fixed, fresh = setup.uniform(2, 14, 2)
    grain = fixed * setup.standard_normal(image.shape) + fresh * rng.standard_normal(image.shape)
    seen: Array = image + grain
    return seen


@_condition
def rippled(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    """The pattern of a screen or a print that was photographed."""
    ripples: Array = sum(_wave(setup.uniform(3, 14), setup) for _ in range(setup.integers(1, 3)))  # type: ignore[assignment]
    return image + setup.uniform(3, 20) * ripples


@_condition
def stamped(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    """Lettering or the security lines of an identity card."""
    curves = []
    for _ in range(setup.integers(4, 30)):
        steps = np.exp(1j * (setup.uniform(0, 7) + setup.uniform(0.05, 1) * setup.standard_normal(30).cumsum()))
        curves.append(setup.choice(_PLACES.ravel()) + 4 * steps.cumsum())
    opacity = setup.uniform(0.2, 0.7)
    return opacity * _drawn(image, curves, setup.choice([0, 255]), setup.integers(1, 3)) + (1 - opacity) * image


@_condition
def photocopied(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    step = 255 / setup.integers(3, 10)
    return np.rint(cv2.equalizeHist(image) / step) * step


@_condition
def stretched(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    """Saved or shown with the wrong aspect ratio."""
    zoom = np.exp(setup.choice([-1, 1]) * setup.uniform(0.05, 0.15) * np.array([1, -1]))
    matrix = np.column_stack([np.diag(zoom), (1 - zoom) * as_points(shape).mean(axis=0)])
    return cv2.warpAffine(image, matrix, _SIZE, borderMode=cv2.BORDER_REPLICATE)


@_condition
def cropped(image: Bytes, shape: Array, setup: Generator, rng: Generator) -> Array:
    """From a passport's crop to one that is cut inside the face's outline."""
    loose, tight = np.array([15, 10, 15, 25]), np.array([42, 58, 42, 50])
    margins = loose + min(setup.uniform(0, 1.5), 1) * (tight - loose) + rng.normal(0, 2, 4)
    return degrade.crop(image, *np.maximum(margins, 1).astype(int))


def _eye_frame(shape: Array) -> Transform:
    """The transform from a frame in which the eyes lie at -0.5 and 0.5."""
    return fit_similarity(np.array([-0.5, 0.5]), ibug.five_points(shape)[:2])


def _spectacles(shape: Array, setup: Generator) -> tuple[list[Array], list[Array]]:
    """The outlines of two lenses, and the lines of the bridge and the arms."""
    a, b = _eye_frame(shape)
    width, drop = setup.uniform(0.55, 0.98), 1j * setup.uniform(-0.03, 0.08)
    lens = degrade.oval(width, width * min(setup.uniform(0.5, 1.2), 1), max(setup.uniform(0, 7), 2)) + drop
    bars = [np.array([-1, 1]) * (1 - width) / 2, *(side * np.array([(1 + width) / 2, 1.15]) for side in (-1, 1))]
    return [a * (lens + side) + b for side in (-0.5, 0.5)], [a * (bar - 0.05j) + b for bar in bars]


def _drawn(image: Bytes, lines: list[Array], shade: float, thickness: int | np.integer) -> Bytes:
    corners = [np.rint(16 * as_points(line)).astype(np.int32) for line in lines]
    return np.asarray(cv2.polylines(image.copy(), corners, False, (float(shade),), int(thickness), cv2.LINE_AA, 4))


def _shrunk(image: Bytes, factor: float) -> Bytes:
    return np.asarray(cv2.resize(image, None, fx=1 / factor, fy=1 / factor, interpolation=cv2.INTER_AREA))


def _wave(length: float, setup: Generator) -> Array:
    """A sine across the chip, along the rows or columns as often as not."""
    angle = setup.choice([0, np.pi / 2, *setup.uniform(0, np.pi, 2)])
    wave: Array = np.sin(((_PLACES * np.exp(1j * angle)).real / length + setup.random()).astype(np.float32) * 2 * np.pi)
    return wave
