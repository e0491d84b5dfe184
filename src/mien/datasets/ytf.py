"""YouTube Faces (Wolf, Hassner and Maoz): its videos' frames, pairs and splits."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mien._internal.arrays import Bools, Doubles, Indices
from mien._internal.files import PathLike
from mien.datasets.folder import require_folder
from mien.datasets.text import first_existing, parse_lines
from mien.errors import DataError
from mien.images.folders import find_photos

_FRAME_FOLDERS = ("frame_images_DB", "aligned_images_DB", "frames")


@dataclass(frozen=True, eq=False)
class Video:
    name: str  # as in splits.txt: "Person/3"
    person: str  # spelt as in LFW
    frames: tuple[Path, ...]
    boxes: Doubles | None  # (frames, 4) as x, y, width, height; None for crops around the face


@dataclass(frozen=True, eq=False)
class Ytf:
    videos: tuple[Video, ...]
    pairs: Indices  # (n, 2), into `videos`
    same: Bools
    folds: Indices  # each pair's split, from 0
    listed_pairs: int  # more than n when videos are missing; then figures don't compare with published ones


def read_ytf(root: PathLike, max_frames: int | None = 16) -> Ytf:
    """Read the pairs of `splits.txt` whose videos are present, with up to `max_frames` spread over each."""
    root = require_folder(root)
    folder = first_existing(root / name for name in _FRAME_FOLDERS)
    if folder is None:
        raise DataError(f"{root}: has none of the folders {', '.join(_FRAME_FOLDERS)}")
    rows = parse_lines(root / "splits.txt", _split, "split, pair, first video, second video, 0 or 1")
    listed = [row for row in rows if row]
    wanted = defaultdict(list)
    for name in sorted({name for _, a, b, _ in listed for name in (a, b)}):
        wanted[name.split("/")[0]].append(name)
    found = {}
    for person, names in wanted.items():
        labels = folder / f"{person}.labeled_faces.txt"
        boxes = {}
        if labels.exists() and folder.name != "aligned_images_DB":  # the boxes refer to whole frames
            boxes = dict(parse_lines(labels, _box, "file, 0, centre x, centre y, width, height"))
        for name in names:
            if video := _read_video(folder, name, boxes, max_frames):
                found[name] = video
    present = [row for row in listed if row[1] in found and row[2] in found]
    if not present:
        raise DataError(f"{folder}: holds both videos of no pair in splits.txt")
    splits, first, second, same = zip(*present, strict=True)
    used, pairs = np.unique(first + second, return_inverse=True)
    videos = tuple(found[name] for name in used)
    return Ytf(videos, pairs.reshape(2, -1).T.copy(), np.array(same), np.array(splits) - 1, len(listed))


def _read_video(folder: Path, name: str, boxes: dict[str, list[float]], limit: int | None) -> Video | None:
    frames = list(find_photos(folder / name)) if (folder / name).is_dir() else []
    frames = [frame for frame in frames if not boxes or f"{name}/{frame.name}" in boxes]
    if not frames:
        return None
    frames.sort(key=lambda frame: [int(number) for number in re.findall(r"\d+", frame.stem)])
    if limit and len(frames) > limit:
        frames = [frames[int((i + 0.5) * len(frames) / limit)] for i in range(limit)]
    chosen = np.array([boxes[f"{name}/{frame.name}"] for frame in frames]) if boxes else None
    return Video(name, name.split("/")[0], tuple(frames), chosen)


def _split(line: str) -> tuple[int, str, str, bool] | None:
    if line.lower().startswith("split"):
        return None
    split, _, a, b, same = (field.strip() for field in line.split(",")[:5])
    return int(split), a, b, bool(int(same))


def _box(line: str) -> tuple[str, list[float]]:
    file, _, *numbers = line.split(",")
    x, y, width, height = map(float, numbers[:4])
    return file.replace("\\", "/"), [x - width / 2, y - height / 2, width, height]
