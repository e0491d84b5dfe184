"""Fit an existing model to a folder of photos."""

from collections.abc import Callable
from dataclasses import replace

from mien._internal.files import PathLike
from mien._internal.parallel import Progress, limited, silent
from mien.errors import DataError
from mien.model.loading import load
from mien.model.model import Model
from mien.training.adaptation import recalibrate
from mien.training.card import with_terms
from mien.training.checks import Terms, check_request, deliver, listed
from mien.training.duplicates import among
from mien.training.faceset import FaceSet
from mien.training.pipeline import checked
from mien.training.sources import Folders, Notify, Reader, warn


def calibrate(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    model: PathLike | None = None,
    calibrate_on: Folders = (),
    calibrate_on_crops: Folders = (),
    far: float | None = None,
    terms: Terms = (),
    seed: int = 0,
    detector: PathLike | None = None,
    face: str = "largest",
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    notify: Notify = warn,
) -> Model:
    """Refit the probabilities and thresholds of a model file, or of the bundled model. Its templates stay valid.

    Raises `NoGainError` if that does no better on held-out photos. See `train` for the options.
    """
    check_request(output, seed, far, overwrite=overwrite)
    base = load(model, detector=detector, face=face)
    reader = Reader(base.finder, face, jobs, progress, notify)
    sets = reader.read(folder, calibrate_on, calibrate_on_crops)
    return deliver(
        changed(recalibrate, base, sets, reader, terms, seed, far), folder, output, far, notify, overwrite=overwrite
    )


def changed(
    change: Callable[..., Model],
    base: Model,
    sets: list[FaceSet],
    reader: Reader,
    terms: Terms,
    seed: int,
    far: float | None,
) -> Model:
    """Apply `adapt` or `recalibrate`, with the photos that are new to the base's embedding."""
    sets = [_unlearned(faces, base, reader.notify) for faces in sets]
    with limited(reader.jobs):
        model = change(base, sets[0], sets[1:], seed=seed, far=far, progress=reader.progress)
    if change is not recalibrate and model.embedding is base.embedding:
        reader.notify("new metrics did no better, so only probabilities and thresholds changed: templates stay valid")
    return replace(model, card=with_terms(model.card, listed(terms)))


def _unlearned(faces: FaceSet, base: Model, notify: Notify) -> FaceSet:
    """Scores of the photos that an embedding learned from are far too clean to set thresholds by."""
    learned = among(faces.hashes, base.trained_on)
    if learned.all():
        raise DataError(f"{faces.name}: the model learned from all of these photos; use other people's")
    if learned.any():
        notify(f"{faces.name}: skipped {learned.sum():,} photos that the model learned from")
        faces = checked(faces[~learned])
    if count := among(faces.hashes, base.calibrated_on).sum():
        notify(f"{faces.name}: the model was calibrated on {count:,} of these photos, so the gain may be understated")
    return faces
