"""Train the `cascade` detector on photos whose faces are boxed, and on portraits."""

import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from mien._internal.files import PathLike
from mien._internal.parallel import Progress, silent, single_threaded, threaded
from mien.datasets.folder import require_folder
from mien.datasets.wider import read_wider
from mien.errors import DataError, ImageError, MienError
from mien.images.folders import find_photos
from mien.model.detectors import load_yunet, save_cascade
from mien.training.card import Card, with_terms
from mien.training.checks import Terms, check_request, listed
from mien.training.detector_labels import read_portrait, read_scene
from mien.training.detector_profiles import LEAST_TURN, towards_profile
from mien.training.detector_stages import Examples, fit_cascade, shares_of
from mien.training.sources import Notify, collection_name, warn

Item = TypeVar("Item")
Read = TypeVar("Read")

_HELD_OUT = 7  # one scene in so many sets the thresholds, and teaches nothing
MAX_SCENES, MAX_PORTRAITS = 20_000, 250_000  # each takes up to 8 GB
_LEAST_EFFORT, _MOST_EFFORT = 0.001, 4.0
_SHARES = 0.2, 0.6, 0.2  # of the examples: faces in scenes, which are few but the most varied; portraits; made profiles


def train_detector(
    scenes: PathLike,
    output: PathLike,
    *,
    portraits: PathLike | Sequence[PathLike] = (),
    labeller: PathLike = "yunet",
    effort: float = 1.0,
    terms: Terms = (),
    seed: int = 0,
    jobs: int | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    notify: Notify = warn,
) -> Card:
    """Learn from `scenes`, a list in WIDER FACE's format, and folders of `portraits`. Returns the saved file's card.

    `labeller` is YuNet, which boxes the portraits and gives every face's tilt. `effort` scales time and memory.
    """
    check_request(output, seed, overwrite=overwrite, kind="detector", inputs=[scenes])
    if Path(output).suffix.lower() != ".mien":
        raise MienError(f"{output}: a detector's file name must end in .mien")
    if not _LEAST_EFFORT <= effort <= _MOST_EFFORT:
        raise MienError(f"effort must be from {_LEAST_EFFORT:g} to {_MOST_EFFORT:g}, not {effort}")
    boxed = read_wider(scenes)
    folders = [
        require_folder(each) for each in ([portraits] if isinstance(portraits, str | os.PathLike) else portraits)
    ]
    paths = list(find_photos(folders))
    if len(boxed) > MAX_SCENES or len(paths) > MAX_PORTRAITS:
        raise DataError(f"{scenes}: the limits are {MAX_SCENES:,} listed photos and {MAX_PORTRAITS:,} portraits")
    yunet = load_yunet(labeller)

    def read(step: str, reader: Callable[..., Read | None], items: Sequence[Item]) -> Iterator[Read]:
        def attempt(index: int) -> Read | ImageError | None:
            try:
                return reader(items[index], yunet, np.random.default_rng([seed, index]))
            except ImageError as error:
                return error

        for done, result in enumerate(threaded(attempt, range(len(items)), jobs), 1):
            if isinstance(result, ImageError):
                notify(f"skipped {result}")
            elif result is not None:
                yield result
            progress(step, done, len(items))

    labelled = list(read("reading scenes", read_scene, boxed))
    if len(labelled) < _HELD_OUT:
        raise DataError(f"{scenes}: needs at least {_HELD_OUT} readable photos, and has {len(labelled)}")
    taught = [each for index, each in enumerate(labelled) if index % _HELD_OUT]
    in_scenes = [face for _, faces in taught for face in faces]
    alone = list(read("reading portraits", read_portrait, paths))
    if not in_scenes and not alone:
        raise DataError(f"{scenes}: has no face to learn from; list larger faces, or add portraits")
    rng, backgrounds = np.random.default_rng(seed), [scene for scene, _ in taught]
    turned = (portrait for portrait in alone if portrait.turn > LEAST_TURN)
    profiles = [towards_profile(each, backgrounds[rng.integers(len(backgrounds))], rng) for each in turned]
    shares = shares_of([in_scenes, alone, profiles], _SHARES)
    examples = Examples(in_scenes + alone + profiles, shares, backgrounds, rng, effort, jobs, progress)
    with single_threaded():
        cascade = fit_cascade(examples, [scene for scene, _ in labelled[::_HELD_OUT]])
    card = {
        "scenes": {"name": collection_name(Path(scenes).parent), "photos": len(labelled), "faces": len(in_scenes)},
        "portraits": {"names": [collection_name(folder) for folder in folders], "faces": len(alone)},
        "labels": "The portraits' boxes and all tilts are model-labelled, by YuNet (Wu, Peng, Yu).",
        "effort": effort,
        "seed": seed,
    }
    card = with_terms(card, listed(terms))
    save_cascade(output, cascade, card, overwrite=overwrite)
    return card
