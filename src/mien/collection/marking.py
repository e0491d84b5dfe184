"""Copies of a photo, or of a clip's frames, with each face marked."""

from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from mien.bulk.sightings import Sighting
from mien.collection.crops import pictures_of
from mien.faces.drawing import draw_faces
from mien.images import MAX_SIDE

_NAMED, _UNNAMED = "#00e0a0", "#ffb000"
_LONGEST = 40  # letters of a name


def marked(names: Mapping[Sighting, str | None]) -> Iterator[tuple[str, Image.Image]]:
    """For the faces of one file, each marked picture with a stem for its name. A clip gives a frame for each face."""
    faces = list(names)
    typeface = str(files("matplotlib") / "mpl-data" / "fonts" / "ttf" / "DejaVuSans.ttf")  # Pillow's has only Latin
    for time, original, scale in pictures_of(faces, 2 * MAX_SIDE):
        pen = ImageDraw.Draw(picture := original.convert("RGB"))
        for face in (face for face in faces if face.time == time):
            x, y, width, height = (pixels / scale for pixels in face.box) if face.box else (0, 0, *picture.size)
            colour, line = _NAMED if names[face] else _UNNAMED, max(round(width / 80), 1)
            font = ImageFont.truetype(typeface, max(width / (4 if face.box else 20), 12))
            corner = x, min(y + height + line, picture.height - 1.3 * font.size)
            pen.rectangle((x, y, x + width, y + height), outline=colour, width=line)
            pen.text(corner, (names[face] or "?")[:_LONGEST], colour, font, stroke_width=2, stroke_fill="black")
        yield stem_of(faces[0].path, time), picture


def with_landmarks(appearances: list[Sighting]) -> Iterator[tuple[str, Image.Image]]:
    """The frame with each appearance's clearest face, marked as `detect` marks a photo, with a stem for its name."""
    for time, frame, scale in pictures_of(appearances, MAX_SIDE):
        faces = [each.template.face for each in appearances if each.time == time and each.template.face]
        full_size = frame.resize((round(frame.width * scale), round(frame.height * scale)))
        yield stem_of(appearances[0].path, time), draw_faces(full_size, faces)


def stem_of(path: str, time: float | None = None) -> str:
    return Path(path).stem[:50] + ("" if time is None else f"-{time:.1f}s")
