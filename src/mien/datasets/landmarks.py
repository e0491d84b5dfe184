"""Faces labelled with landmarks: images with `.pts` files, or dlib's XML."""

import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from mien._internal.arrays import Doubles
from mien._internal.files import PathLike
from mien.datasets.folder import require_folder
from mien.datasets.tables import locate
from mien.datasets.text import read_text, read_xml
from mien.errors import DataError
from mien.images import IMAGE_SUFFIXES
from mien.images.folders import walk

_PTS = re.compile(r"n_points:\s*(\d+)\s*\{([^}]*)\}")


@dataclass(frozen=True, eq=False)
class LabelledFace:
    path: Path  # the image, which may show other faces too
    points: Doubles  # (n, 2) as x, y, counted from 0


def read_landmarks(source: PathLike) -> tuple[LabelledFace, ...]:
    """Read an XML file, or a folder's `.pts` files, or failing those its one XML file.

    `ID.pts` labels the image `ID`. `ID_2.pts` does too, unless there is an image `ID_2`.
    """
    source = Path(source)
    faces = _from_xml(source) if source.is_file() else _from_folder(require_folder(source))
    if not faces:
        raise DataError(f"{source}: has no faces with landmarks (.pts files or dlib's XML)")
    for face in faces:
        if len(face.points) != len(faces[0].points):
            raise DataError(
                f"{face.path}: has {len(face.points)} points, but {faces[0].path} has {len(faces[0].points)}"
            )
    return tuple(faces)


def read_pts(path: PathLike) -> Doubles:
    """The points of a `.pts` file, which counts from 1, counted from 0."""
    match = _PTS.search(read_text(Path(path)))
    if not match:
        raise DataError(f"{path}: expected 'n_points: N' and then the points between {{ and }}")
    numbers = match[2].split()
    if len(numbers) != 2 * int(match[1]):
        raise DataError(f"{path}: promises {match[1]} points, but has {len(numbers)} numbers")
    return _points(numbers, str(path)) - 1


def _points(numbers: list[str], where: str) -> Doubles:
    try:
        return np.asarray_chkfinite(numbers, np.float64).reshape(-1, 2)
    except ValueError as error:
        raise DataError(f"{where}: a coordinate is not a finite number ({error})") from error


def _from_folder(folder: Path) -> list[LabelledFace]:
    files = list(walk(folder))
    labels = [file for file in files if file.suffix.lower() == ".pts"]
    if not labels:
        lists = [file for file in files if file.suffix.lower() == ".xml"]
        if len(lists) > 1:
            raise DataError(f"{folder}: has both {lists[0].name} and {lists[1].name}; name the file to use")
        return _from_xml(lists[0]) if lists else []
    images = {(file.parent, file.stem): file for file in files if file.suffix.lower() in IMAGE_SUFFIXES}
    faces = []
    for label in labels:
        shared = re.sub(r"_\d+$", "", label.stem)
        image = images.get((label.parent, label.stem)) or images.get((label.parent, shared))
        if image is None:
            raise DataError(f"{label}: has no image of the same name beside it")
        faces.append(LabelledFace(image, read_pts(label)))
    return faces


def _from_xml(path: Path) -> list[LabelledFace]:
    faces = []
    for image in read_xml(path).iter("image"):
        file = locate(path.parent, image.get("file", ""))
        for box in image.iter("box"):
            parts = sorted(box.iter("part"), key=_part_order)
            if not parts or box.get("ignore") == "1":
                continue
            if not file.is_file():
                raise DataError(f"{path}: lists {file}, which does not exist")
            numbers = [part.get(axis, "") for part in parts for axis in "xy"]
            faces.append(LabelledFace(file, _points(numbers, f"{path}, {file.name}")))
    return faces


def _part_order(part: Element) -> str:
    name = part.get("name", "")
    return name.zfill(9) if name.isdecimal() else name
