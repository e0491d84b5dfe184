"""Train a landmark locator on labelled photos."""

from collections.abc import Iterator, Sequence

from mien._internal.files import PathLike
from mien._internal.parallel import Progress, silent
from mien.datasets.landmarks import LabelledFace, read_landmarks
from mien.errors import DataError, ImageError
from mien.faces import ibug, landmark_training
from mien.faces.geometry import as_complex
from mien.images import load_image
from mien.model.loading import save_landmarks
from mien.training.card import Card, with_terms
from mien.training.checks import Terms, check_request, listed
from mien.training.sources import Notify, collection_name, warn

MAX_FACES = 20_000  # their copies take 5 GB


def train_landmarks(
    source: PathLike,
    output: PathLike,
    *,
    feature: str = "gradient",
    terms: Terms = (),
    seed: int = 0,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    notify: Notify = warn,
) -> Card:
    """Learn the 68 iBUG points from a folder with `.pts` files, or from dlib's XML. Returns the saved file's card.

    `terms` are the photos' terms of use. They pass to every model that is trained with this file.
    """
    check_request(output, seed, overwrite=overwrite, kind="landmarks", inputs=[source])
    faces = read_landmarks(source)
    if len(faces[0].points) != ibug.POINTS:
        raise DataError(f"{source}: its faces have {len(faces[0].points)} points; mien needs the {ibug.POINTS} of iBUG")
    if not landmark_training.LEAST_FACES <= len(faces) <= MAX_FACES:
        raise DataError(
            f"{source}: needs {landmark_training.LEAST_FACES} to {MAX_FACES:,} labelled faces, and has {len(faces):,}"
        )
    skipped: list[LabelledFace] = []
    examples = _examples(faces, skipped, progress, notify)
    locator = landmark_training.train_landmarks(examples, feature=feature, seed=seed, jobs=jobs, progress=progress)
    card = {"name": collection_name(source), "faces": len(faces) - len(skipped), "feature": feature, "seed": seed}
    card = with_terms(card, listed(terms))
    save_landmarks(output, locator, card, overwrite=overwrite)
    return card


def _examples(
    faces: Sequence[LabelledFace], skipped: list[LabelledFace], progress: Progress, notify: Notify
) -> Iterator[landmark_training.Example]:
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
