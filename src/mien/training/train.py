"""Train a model on a folder of photos."""

from dataclasses import replace

from mien._internal.files import PathLike
from mien._internal.parallel import Progress, silent
from mien.errors import MienError
from mien.model.detectors import make_finder
from mien.model.loading import load, load_landmarks
from mien.model.model import Model
from mien.model.recipes import Recipe, find_recipe
from mien.training import pipeline
from mien.training.adaptation import adapt, check_adaptable
from mien.training.card import with_data, with_terms
from mien.training.checks import Terms, check_reach, check_request, deliver, listed
from mien.training.fitting import changed
from mien.training.sources import Folders, Notify, Reader, warn


def train(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    recipe: str | Recipe | None = None,
    base: PathLike | None = None,
    landmarks: PathLike | None = None,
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
    """Learn a model from `folder/person/photo`, and save it if given an `output`.

    With a `base`, a model file or `default`, adapt that model instead. This raises `NoGainError` if the result
    does no better on held-out people.

    The folders in `calibrate_on` take part in calibration, as do the tight crops in `calibrate_on_crops`.
    `far` is a false-accept rate that the photos must support. `terms` are the photos' terms of use, for the card.
    """
    check_request(output, seed, far, overwrite=overwrite, inputs=[landmarks])
    if base is not None:
        if recipe is not None or landmarks is not None:
            raise MienError("an adapted model keeps its base's recipe and landmarks, so it takes neither option")
        start = load(base, detector=detector, face=face)
        check_adaptable(start)
        reader = Reader(start.finder, face, jobs, progress, notify)
        sets = reader.read(folder, calibrate_on, calibrate_on_crops)
        return deliver(
            changed(adapt, start, sets, reader, terms, seed, far), folder, output, far, notify, overwrite=overwrite
        )
    plan = find_recipe(recipe or "default")
    if plan.five_point and landmarks is not None:
        raise MienError(f"the recipe {plan.name} is aligned by YuNet's points, so it takes no landmarks file")
    locator, source = (None, {}) if plan.five_point else load_landmarks(landmarks)
    finder = make_finder(detector, locator)
    faces, *others = Reader(finder, face, jobs, progress, notify).read(folder, calibrate_on, calibrate_on_crops)
    check_reach([faces, *others], far)
    model = pipeline.train(plan, finder, faces, others, seed=seed, far=far, jobs=jobs, progress=progress)
    card = with_terms(with_data(model.card, landmarks=source or None), source.get("terms", ()), listed(terms))
    return deliver(replace(model, card=card, face=face), folder, output, far, notify, overwrite=overwrite)
