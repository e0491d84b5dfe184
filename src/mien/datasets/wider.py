"""WIDER FACE's lists: a photo's path, its number of faces, and a row for each face."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien._internal.arrays import Bools, Doubles
from mien._internal.files import PathLike
from mien.datasets.tables import locate
from mien.datasets.text import read_text
from mien.errors import DataError

_COLUMNS = "x, y, width, height, blur, expression, illumination, invalid, occlusion, pose"
_INVALID, _OCCLUSION, _POSE = 7, 8, 9
_CLEAR_WIDTH = 32


@dataclass(frozen=True, eq=False)
class BoxedPhoto:
    """Every face in the photo has one of the `boxes`: x, y, width and height, from the hairline to the chin."""

    path: Path
    boxes: Doubles
    typical: Bools  # valid, in a typical pose, and not heavily covered

    @property
    def clear(self) -> Bools:
        return self.typical & (self.boxes[:, 2] >= _CLEAR_WIDTH)


def read_wider(listing: PathLike) -> tuple[BoxedPhoto, ...]:
    """The photos' paths are relative to the list."""
    listing = Path(listing)
    lines = [(number, line.strip()) for number, line in enumerate(read_text(listing).splitlines(), 1) if line.strip()]
    photos, at = [], 0
    while at < len(lines):
        number, name = lines[at]
        try:
            count = int(lines[at + 1][1])
            rows = [line.split() for _, line in lines[at + 2 : at + 2 + count]]
            if len(rows) != count:
                raise ValueError("the list ends early")
            faces = np.asarray_chkfinite(rows, np.float64).reshape(count, 10)
        except (ValueError, IndexError) as error:
            raise DataError(
                f"{listing}, line {number}: expected a photo's path, its number of faces, and for each: {_COLUMNS}"
            ) from error
        at += 2 + count
        if not count and at < len(lines) and lines[at][1].split() == ["0"] * 10:  # the official lists' empty row
            at += 1
        typical = (faces[:, _INVALID] == 0) & (faces[:, _OCCLUSION] < 2) & (faces[:, _POSE] == 0)
        photos.append(BoxedPhoto(locate(listing.parent, name), faces[:, :4], typical))
    if not photos:
        raise DataError(f"{listing}: lists no photos")
    return tuple(photos)
