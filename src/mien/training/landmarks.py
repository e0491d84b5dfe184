"""Train a landmark locator on labelled photos."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mien._internal.files import PathLike
from mien._internal.parallel import Progress, silent
from mien.datasets.landmarks import LabelledFace, read_landmarks
from mien.datasets.wider import read_wider
from mien.errors import DataError, ImageError
from mien.faces import ibug, landmark_training
from mien.faces.geometry import as_complex
from mien.faces.landmark_copies import Example
from mien.faces.landmark_judge import Scene
from mien.faces.warp import resample
from mien.images import load_image
from mien.model.loading import save_landmarks
from mien.training.card import Card, with_terms
from mien.training.checks import Terms, check_request, listed
from mien.training.sources import Notify, collection_name, warn

MAX_FACES = 20_000  # they take 1 GB
MAX_SCENES = 2_000  # of a longer list, this many are read, evenly spread
_SCENE_SIDE = 720  # pixels; larger scenes are shrunk, which bounds memory


def train_landmarks(
    source: PathLike,
    output: PathLike,
    *,
    scenes: PathLike | None = None,
    feature: str = "gradient",
    terms: Terms = (),
    seed: int = 0,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    notify: Notify = warn,
) -> Card:
    """Learn the 68 iBUG points from a folder with `.pts` files, or from dlib's XML. Returns the saved file's card.

    `scenes` is a list of photos and their faces' boxes in WIDER FACE's format. It teaches what is not a face.
    `terms` are the photos' terms of use. They pass to every model that is trained with this file.
    """
    check_request(output, seed, overwrite=overwrite, kind="landmarks", inputs=[source, scenes])
    faces = read_landmarks(source)
    if len(faces[0].points) != ibug.POINTS:
        raise DataError(f"{source}: its faces have {len(faces[0].points)} points; mien needs the {ibug.POINTS} of iBUG")
    if not landmark_training.LEAST_FACES <= len(faces) <= MAX_FACES:
        raise DataError(
            f"{source}: needs {landmark_training.LEAST_FACES} to {MAX_FACES:,} labelled faces, and has {len(faces):,}"
        )
    backgrounds = [] if scenes is None else _scenes(scenes, progress, notify)
    skipped: list[LabelledFace] = []
    examples = _examples(faces, skipped, progress, notify)
    locator = landmark_training.train_landmarks(
        examples, scenes=backgrounds, feature=feature, seed=seed, jobs=jobs, progress=progress
    )
    card = {"name": collection_name(source), "faces": len(faces) - len(skipped), "feature": feature, "seed": seed}
    if scenes is not None:
        card["scenes"] = len(backgrounds)
    card = with_terms(card, listed(terms))
    save_landmarks(output, locator, card, overwrite=overwrite)
    return card


def _examples(
    faces: Sequence[LabelledFace], skipped: list[LabelledFace], progress: Progress, notify: Notify
) -> Iterator[Example]:
    """One photo at a time, so that large ones don't fill the memory."""
    for done, face in enumerate(faces, 1):
        try:
            photo = load_image(face.path)
        except ImageError as error:
            skipped.append(face)
            notify(f"skipped {error}")
        else:
            yield photo.grey, as_complex(photo.from_original(face.points))
        progress("reading labelled faces", done, len(faces))


def _scenes(listing: PathLike, progress: Progress, notify: Notify) -> list[Scene]:
    photos, scenes = read_wider(listing), []
    photos = photos[:: math.ceil(len(photos) / MAX_SCENES)]
    for done, boxed in enumerate(photos, 1):
        try:
            photo = load_image(boxed.path)
        except ImageError as error:
            notify(f"skipped {error}")
        else:
            shrink = max(max(photo.grey.shape) / _SCENE_SIDE, 1)
            height, width = (max(round(side / shrink), 1) for side in photo.grey.shape)
            boxes = np.array([photo.box_from_original(box) for box in boxed.boxes]).reshape(-1, 4) / shrink
            scenes.append(Scene(resample(photo.grey, (shrink, 0), width, height), boxes, boxed.clear))
        progress("reading scenes", done, len(photos))
    if not scenes:
        raise DataError(f"{listing}: none of its photos can be read")
    return scenes
