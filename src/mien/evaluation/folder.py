"""All pairs of the photos in a folder of people."""

from collections.abc import Mapping

import numpy as np

from mien._internal.arrays import Array, Bools, Indices
from mien._internal.files import PathLike
from mien.datasets.folder import read_people
from mien.errors import DataError, MienError
from mien.evaluation.bench import Bench, rows_of
from mien.evaluation.figures import face_figures
from mien.evaluation.method import Method, System, bench_for, describe
from mien.evaluation.omissions import Omissions
from mien.evaluation.outcome import Evaluation
from mien.evaluation.protocols.grid import Grid, PairCounter, model_scorer
from mien.faces.finder import check_choice
from mien.model.loading import load
from mien.model.model import Model
from mien.training.faceset import FaceSet
from mien.training.pipeline import LEAST_PEOPLE
from mien.training.sources import collection_name

MAX_PHOTOS = 50_000  # over a billion pairs


def evaluate_folder(
    root: PathLike,
    system: System | None = None,
    bench: Bench | None = None,
    *,
    groups: Mapping[str, str] | None = None,
    face: str = "largest",
    folds: int = 5,
) -> Evaluation:
    """Test a model, by default the bundled one, or cross-validate a method in `folds` that share no person.

    `groups` gives some people's groups. Ranks are among each person's first photo.
    """
    system = system or load()
    if isinstance(system, Method) and system.protocol != "unrestricted":
        raise MienError(f"a folder lists no pairs, so its protocol is unrestricted, not {system.protocol}")
    if folds < 2:
        raise MienError(f"folds must be at least 2, not {folds}")
    bench, photos, name = bench_for(system, bench), read_people(root), collection_name(root)
    people = np.array(photos.people)
    if len(people) > MAX_PHOTOS:
        raise DataError(f"{root}: {len(people):,} photos are over the limit of {MAX_PHOTOS:,}")
    _require_pairs(root, people, np.arange(len(people)))
    if groups and groups.keys().isdisjoint(photos.people):
        raise DataError(f"{root}: has none of the people in the table of groups, such as {next(iter(groups))!r}")
    found = bench.find(name, photos.paths, photos.people, check_choice(face))
    omissions = Omissions()
    distinct = omissions.distinct(found, photos.paths)
    seen = omissions.seen(system, distinct, photos.paths)
    faces = distinct[~seen] if seen.any() else distinct
    omissions.add(
        "Photos in nobody's folder, left out", [f"{path}: lies in no person's folder" for path in photos.unassigned]
    )
    _require_pairs(root, faces.people, faces.sessions)
    rows, sessions = rows_of(faces, len(people)), np.arange(len(people))
    sessions[faces.sources] = faces.sessions
    kept = (rows >= 0) | (rows_of(found, len(people)) < 0)

    counter = PairCounter(photos.people, sessions, groups)
    crossed = isinstance(system, Method) and system.train_on is None
    for held in _deal(root, people, faces, folds, bench.seed) if crossed else [np.ones(len(people), bool)]:
        tested, rest = faces[held[faces.sources]], faces[~held[faces.sources]]
        model = system if isinstance(system, Model) else system.trained(bench, rest, tested)
        gallery = tested.sources[np.unique(tested.people, return_index=True)[1]]
        order = np.concatenate([np.setdiff1d(np.flatnonzero(held & kept), gallery), gallery])
        counter.add(bench, Grid(model_scorer(bench, model, tested, len(people)), order, gallery))

    strays = {
        "People in no group": len(set(photos.people) - groups.keys()) if groups else 0,
        "People in the table of groups who have no folder": len(groups.keys() - set(photos.people)) if groups else 0,
    }
    notes = omissions.notes + [f"{label}: {count:,}." for label, count in strays.items() if count]
    if len(set(faces.sessions)) < len(faces):
        notes.append("Two photos in one subfolder of a person are one session, and are not compared.")
    figures = describe(system) | face_figures(found, len(people), omissions)
    figures |= {"people": len(set(photos.people)), "duplicates": len(found) - len(distinct)}
    return counter.evaluation(photos.paths, figures, notes)


def _repeated(people: Array, sessions: Indices) -> Array:
    """The people with photos from two or more sessions."""
    names, counts = np.unique(people[np.unique(sessions, return_index=True)[1]], return_counts=True)
    repeated: Array = names[counts > 1]
    return repeated


def _require_pairs(root: PathLike, people: Array, sessions: Indices) -> None:
    if len(set(people)) < 2:
        raise DataError(f"{root}: needs faces of at least two people, and has {len(set(people))}")
    if not len(_repeated(people, sessions)):
        raise DataError(f"{root}: needs two different photos of at least one person, each with a face")


def _deal(root: PathLike, people: Array, faces: FaceSet, folds: int, seed: int) -> list[Bools]:
    """Masks of photos. Each fold has two people with pairs of their own, and leaves enough of them to train on."""
    repeated, rng = _repeated(faces.people, faces.sessions), np.random.default_rng(seed)
    folds = min(folds, len(repeated) // 2)
    if folds < 2 or len(repeated) * (folds - 1) // folds < LEAST_PEOPLE:
        raise DataError(
            f"{root}: cross-validation needs {LEAST_PEOPLE} people to train on and 2 to test in each fold, all with "
            f"two or more photos; it has {len(repeated)} such people"
        )
    order = np.concatenate([rng.permutation(repeated), rng.permutation(np.setdiff1d(people, repeated))])
    return [np.isin(people, order[fold::folds]) for fold in range(folds)]
