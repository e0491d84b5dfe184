"""Cut sighted faces out of their photos and clips, reading each file once."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from PIL import Image

from mien._internal.parallel import threaded
from mien.bulk.sightings import Sighting
from mien.bulk.workers import Run
from mien.errors import ImageError
from mien.faces.finder import Face
from mien.images import MAX_SIDE
from mien.images.loading import load_scaled_colour
from mien.model.model import Model
from mien.model.result import Box
from mien.video import is_video, sample_frames
from mien.video.frames import frames_at

_THUMBNAIL = 200  # pixels; a crop this small needs no finer photo than faces are sought in
_MARGIN = 0.4  # of the face's size, on each side: enough for the head, and seldom for a neighbour's face


@dataclass(frozen=True)
class Picture:
    """A whole photo, or a clip's middle frame."""

    path: str
    box: None = None
    time: None = None


Shown = TypeVar("Shown", bound=Sighting | Picture)


def crop_each(
    sightings: Iterable[Shown], side: int, run: Run, model: Model | None = None
) -> Iterator[tuple[Shown, bytes]]:
    """Each face as a JPEG at most `side` pixels wide, or its whole picture if it has no box.

    Given a `model`, the other faces that it finds in the picture are painted over.
    A file that can no longer be read is reported to `run`, and its faces are left out.
    """
    by_file: dict[str, list[Shown]] = {}
    for each in dict.fromkeys(sightings):
        by_file.setdefault(each.path, []).append(each)
    for done, outcome in enumerate(threaded(partial(_crop_file, side, model), by_file.values(), run.jobs), 1):
        if isinstance(outcome, str):
            run.on_error(outcome)
        else:
            yield from outcome
        run.progress("Cutting out faces", done, len(by_file))


def _crop_file(side: int, model: Model | None, faces: list[Shown]) -> list[tuple[Shown, bytes]] | str:
    crops: list[tuple[Shown, bytes]] = []
    try:
        for time, picture, scale in pictures_of(faces, MAX_SIDE if side <= _THUMBNAIL else 2 * MAX_SIDE):
            found = model.detect(picture) if model else []
            crops += [(each, _cut(picture, scale, each.box, side, found)) for each in faces if each.time == time]
    except ImageError as error:
        return str(error)
    return crops


def pictures_of(faces: list[Shown], max_side: int) -> Iterator[tuple[float | None, Image.Image, float]]:
    """The pictures that hold one file's `faces`: the time of each, and the original's pixels in one of its pixels."""
    path = faces[0].path
    if not is_video(path):
        yield None, *load_scaled_colour(path, max_side=max_side)
    elif times := {each.time for each in faces if each.time is not None}:
        yield from ((time, Image.fromarray(frame.grey), frame.scale) for time, frame in frames_at(path, times))
    else:
        yield from ((None, Image.fromarray(frame.grey), frame.scale) for frame in sample_frames(path, 1))


def _cut(picture: Image.Image, scale: float, box: Box | None, side: int, found: Sequence[Face]) -> bytes:
    if box:
        x, y, width, height = (pixels / scale for pixels in box)
        reach, across, down = max(width, height) * (0.5 + _MARGIN), x + width / 2, y + height / 2
        left, top = max(across - reach, 0), max(down - reach, 0)
        right, bottom = min(across + reach, picture.width), min(down + reach, picture.height)
        if min(right - left, bottom - top) < 1:
            raise ImageError("a face lies outside its photo, which has changed since it was embedded")
        picture = picture.crop((left, top, right, bottom))
        own = _corners((x, y, width, height), left, top)
        face = picture.crop(own)
        for other in found:
            if abs(other.centre.real - across) > width / 2 or abs(other.centre.imag - down) > height / 2:
                picture.paste("grey", _corners(other.box, left, top))
        picture.paste(face, own)
    small, stream = picture.copy(), io.BytesIO()
    small.thumbnail((side, side))
    small.save(stream, "JPEG", quality=90)
    return stream.getvalue()


def _corners(box: Box, left: float, top: float) -> tuple[int, int, int, int]:
    """Where `box` lies in a crop that starts at `left` and `top`."""
    x, y, width, height = box
    return round(x - left), round(y - top), round(x + width - left), round(y + height - top)
