"""Which parts of two faces spoke for a match, and which against."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from PIL import Image

from mien._internal.arrays import Floats
from mien.errors import NoFaceError
from mien.faces.aligned import CHIP, Aligned
from mien.faces.regions import REGIONS, region_map
from mien.images import BlankImageError, load_image, read_if_open
from mien.model import reading
from mien.model.explanation_picture import draw_explanation
from mien.model.model import Model
from mien.model.reading import Photos
from mien.model.result import Result
from mien.model.template import Template
from mien.video import is_video, sample_frames

_BLUR, _FEATHER = CHIP.eye_distance / 8, CHIP.eye_distance / 32
_MOST_SOURCES = 16  # of a long list, to choose the representative face from


@dataclass(frozen=True, eq=False)
class Explanation:
    """`regions` tells how much similarity is lost when each region is blurred out, averaged over the two `faces`.

    Positive values spoke for the same person, and negative ones against. The unit is the model's own similarity:
    compare the values with each other, not with the score. For a list or a clip they describe its most typical face.
    """

    result: Result
    regions: dict[str, float]
    faces: tuple[Aligned, Aligned]

    def picture(self) -> Image.Image:
        """Both aligned faces, tinted by region, beside a chart of `regions`."""
        return draw_explanation(self.result, self.regions, self.faces)


def explain(
    model: Model,
    a: Photos,
    b: Photos,
    *,
    far: float | None = None,
    frr: float | None = None,
    face: str | None = None,
    names: tuple[str | None, str | None] = (None, None),
) -> Explanation:
    """`model.verify(a, b)`, with the part that each region played. `names` are what errors call the two sides."""
    (a, first_name), (b, second_name) = reading.gathered(a, names[0]), reading.gathered(b, names[1])
    result, templates = reading.verify(model, a, b, far, frr, face, (first_name, second_name))
    first, second = (
        _typical(model, photos, template, face or model.face)
        for photos, template in zip((a, b), templates, strict=True)
    )
    x, y = (_encode(model, _blurred_in_turn(chip)) for chip in (first, second))
    similarity = model.embedding.similarity.fused
    moved = (similarity.pairs(x, y[:1]) + similarity.pairs(y, x[:1]))[:, 0] / 2
    return Explanation(result, dict(zip(REGIONS, (moved[0] - moved[1:]).tolist(), strict=True)), (first, second))


def _encode(model: Model, chips: Aligned) -> Floats:
    return model.embedding.encode(chips).astype(np.float32)


def _blurred_in_turn(chip: Aligned) -> Aligned:
    """The chip as it is, then with each region blurred."""
    sharp = chip.images[0].astype(np.float32)
    change = cv2.GaussianBlur(sharp, (0, 0), _BLUR) - sharp
    labels = region_map(chip.landmarks[0])
    masks = (cv2.GaussianBlur((labels == label).astype(np.float32), (0, 0), _FEATHER) for label in range(len(REGIONS)))
    images = np.rint([sharp, *(sharp + mask * change for mask in masks)]).astype(np.uint8)
    return Aligned(images, np.repeat(chip.landmarks, len(images), axis=0))


def _typical(model: Model, photos: Photos, template: Template, choice: str) -> Aligned:
    """The face in `photos` that is nearest to their `template`."""
    listed = [read_if_open(each)[0] for each in (photos if isinstance(photos, list | tuple) else [photos])]
    if template.face and len(listed) == 1:
        return model.finder.align(load_image(listed[0]), template.face)
    chips = [chip for source in listed[:: -(-len(listed) // _MOST_SOURCES)] for chip in _chips(model, source, choice)]
    return min(chips, key=lambda chip: float(np.linalg.norm(_encode(model, chip) - template.vector)))


def _chips(model: Model, source: Any, choice: str) -> Iterator[Aligned]:
    if not is_video(source):
        with suppress(NoFaceError, BlankImageError):  # a frame that the template left out
            photo = load_image(source)
            yield model.finder.align(photo, model.finder.one(photo, choice)[0])
        return
    for frame in sample_frames(source):
        with suppress(NoFaceError):
            yield from (model.finder.align(frame, face) for face in model.finder.rivals(frame, choice))
