"""Read the detector's training photos. YuNet supplies what their labels lack: tilts, points and portraits' boxes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from mien.datasets.wider import BoxedPhoto
from mien.faces import ibug
from mien.faces.detection import Detection, middle
from mien.faces.pyramid import Pyramid
from mien.faces.yunet import YuNet, pose_in_box
from mien.images import load_image
from mien.training.detector_scenes import Portrait, Scene

_SCENE_SIDE, _PORTRAIT_SIDE = 736, 96  # of YuNet's input
_UNLABELLED = 0.88  # the score from which YuNet is believed against the labels
_LEAST_WIDTH = 20  # pixels; a narrower face is neither an example nor a mistake


def read_scene(photo: BoxedPhoto, labeller: YuNet, rng: np.random.Generator) -> tuple[Scene, list[Portrait]]:
    """The photo with every face marked, and its typical faces cut out."""
    loaded = load_image(photo.path)
    pyramid = Pyramid(loaded.grey)
    unmatched = labeller.look(pyramid, _SCENE_SIDE)
    poses, level, portraits = [], [], []
    for box, typical in zip(photo.boxes, photo.typical, strict=True):
        x, y, width, height = loaded.box_from_original(box).tolist()
        centre, size = complex(x + (width - 1) / 2, y + (height - 1) / 2), (max(width, 1), max(height, 1))
        match = _at(pose_in_box(centre, *size, 0)[1], sum(size) / 2, unmatched)
        pose = pose_in_box(centre, *size, float(np.angle(match.pose[0])) if match else 0)
        unmatched = [each for each in unmatched if each is not match]
        poses.append(pose)
        level.append(bool(typical and match))
        if (typical or match) and abs(pose[0]) >= _LEAST_WIDTH:
            points = match.points if match and match.points is not None else pose[0] * ibug.FIVE_POINT_LAYOUT + pose[1]
            portraits.append(Portrait.cut(loaded.grey, pose, points, rng))
    # What YuNet finds beyond the labels may be a face that they missed, and must not be taught as a mistake.
    poses += [each.pose for each in unmatched if each.score >= _UNLABELLED]
    level += [False] * (len(poses) - len(level))
    marked = np.array(poses, complex).reshape(-1, 2)
    zoom = min(_SCENE_SIDE / max(loaded.grey.shape), 1)
    return Scene(pyramid.reduced(1 / zoom)[0], marked * zoom, np.array(level, bool)), portraits


def read_portrait(path: Path, labeller: YuNet, rng: np.random.Generator) -> Portrait | None:
    """The face nearest the middle of a portrait, if YuNet finds one."""
    grey = load_image(path).grey
    found = labeller.look(Pyramid(grey), _PORTRAIT_SIDE)
    face = min(found, key=lambda each: abs(each.pose[1] - middle(grey)), default=None)
    if face is None or face.points is None or face.width < _LEAST_WIDTH:
        return None
    return Portrait.cut(grey, face.pose, face.points, rng)


def _at(centre: complex, size: float, found: Sequence[Detection]) -> Detection | None:
    near = (each for each in found if abs(each.pose[1] - centre) < 0.3 * size and 0.5 < each.width / size < 1.5)
    return max(near, key=lambda each: each.score, default=None)
