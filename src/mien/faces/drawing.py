"""Mark found faces on their photo."""

from collections.abc import Iterable

from PIL import Image, ImageDraw, ImageFont

from mien.faces.finder import Face

_BOX, _POINT = "#00e0a0", "#ffe000"


def draw_faces(picture: Image.Image, faces: Iterable[Face]) -> Image.Image:
    """A copy of the upright, full-size `picture` with each face's box, landmarks and confidence."""
    marked = picture.convert("RGB")
    pen = ImageDraw.Draw(marked)
    for face in faces:
        x, y, width, height = face.box
        line = max(round(face.size / 100), 1)
        pen.rectangle((x, y, x + width, y + height), outline=_BOX, width=line)
        for point in face.landmarks.tolist():
            pen.circle(point, line, _POINT)
        font = ImageFont.load_default(max(face.size / 8, 10))
        pen.text((x, y - line), f"{face.confidence:.2f}", _BOX, font, "ld", stroke_width=line, stroke_fill="black")
    return marked
