"""Faces as worse cameras would have taken them."""

from dataclasses import replace

import cv2
import numpy as np

from mien._internal.arrays import Array, Bytes
from mien.faces.aligned import CHIP, Aligned
from mien.faces.degrade import blur, crop
from mien.faces.geometry import as_complex
from mien.faces.landmarks import LandmarkLocator
from mien.faces.lighting import Lamp
from mien.faces.quality import WIDTH, quality_of
from mien.training.faceset import FaceSet

STYLES = ("blurred", "cropped", "shadowed", "covered")
"""What a simulated collection's photos can have in common."""

_SETUPS = 5
# Left, top, right and bottom margins of the chip that are lost to a passport crop and to the tightest one.
_LOOSE, _TIGHT = np.array([15, 10, 15, 25]), np.array([42, 58, 42, 50])
_Y, _X = np.mgrid[: CHIP.height, : CHIP.width]
_ACROSS, _DOWN = (_X - CHIP.between_eyes[0]) / CHIP.eye_distance, (_Y - CHIP.eye_row) / CHIP.eye_distance


def degraded(chips: Aligned, style: str, rng: np.random.Generator, setups: int = _SETUPS) -> Aligned:
    """The faces spoilt in one of `STYLES`. They share this many `setups` of lamp or mask."""
    if style == "blurred":
        images = [blur(image, rng, 3.5) for image in chips.images]
    elif style == "cropped":
        images = [crop(image, *_margins(rng.random(), rng)) for image in chips.images]
    elif style == "shadowed":
        lamps = [(Lamp.drawn(rng), _margins(rng.choice([0.0, 1.0]), rng)) for _ in range(setups)]
        images = [
            crop(lamps[at][0].shine(image, as_complex(landmarks), rng), *lamps[at][1])
            for image, landmarks, at in zip(
                chips.images, chips.landmarks, rng.integers(setups, size=len(chips)), strict=True
            )
        ]
    else:
        covers = [_cover(rng) for _ in range(setups)]
        images = [_under(image, *covers[rng.integers(setups)], rng) for image in chips.images]
    return Aligned(np.array(images), chips.landmarks)


def simulate(faces: FaceSet, style: str, locator: LandmarkLocator | None, rng: np.random.Generator) -> FaceSet:
    """A collection whose photos share their faults, which makes strangers look alike."""
    chips = degraded(faces.chips, style, rng)
    quality = []
    for row, (image, landmarks) in enumerate(zip(chips.images, chips.landmarks, strict=True)):
        confidence = locator.confidence(image, as_complex(landmarks)) if locator else 1.0
        quality.append(quality_of(chips[row : row + 1], confidence, faces.quality[row, WIDTH]))
    return replace(faces, name=f"{faces.name}, {style}", chips=chips, quality=np.array(quality))


def _margins(tightness: float, rng: np.random.Generator) -> Array:
    return np.asarray(np.maximum(_LOOSE + tightness * (_TIGHT - _LOOSE) + rng.normal(0, 3, 4), 1), int)


def _ripples(scale: float, rng: np.random.Generator) -> Array:
    noise = cv2.GaussianBlur(rng.standard_normal(_X.shape), (0, 0), scale)
    ripples: Array = noise / noise.std()
    return ripples


def _cover(rng: np.random.Generator) -> tuple[Array, Array, Array]:
    """The gain, offset and margins of a mask over nose and mouth, dark glasses, or a cap."""
    centre, height, shade_ = ((1.2, 0.85, 190), (0.0, 0.33, 25), (-1.0, 0.8, 90))[rng.integers(3)]
    hidden = cv2.GaussianBlur(((_ACROSS / 1.1) ** 4 + ((_DOWN - centre) / height) ** 4 < 1) * 1.0, (0, 0), 1)
    return 1 - hidden, hidden * shade_ * (1 + 0.1 * _ripples(3, rng)), _margins(0, rng)


def _under(image: Bytes, gain: Array, offset: Array, margins: Array, rng: np.random.Generator) -> Bytes:
    seen = image * gain + offset + 0.7 * rng.standard_normal(image.shape, np.float32)
    return crop(np.clip(seen, 0, 255).astype(np.uint8), *margins)
