"""Train a whole model from labelled faces."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np

from mien._internal.arrays import Array, Bools
from mien._internal.parallel import Progress, silent
from mien.errors import DataError
from mien.faces.finder import FaceFinder
from mien.model.embedding import Embedding
from mien.model.model import Model
from mien.model.recipes import Recipe
from mien.training.calibration import Weight, calibrate
from mien.training.card import describe_data, new_card
from mien.training.embedding import train_embeddings
from mien.training.faceset import FaceSet, sample_rows
from mien.training.figures import measure
from mien.training.simulation import STYLES, simulate
from mien.training.trials import MOST_FACES, Trials, alike_conditions, choose_faces, first_meetings, trials_of

LEAST_PEOPLE = 4
_MOST_OF_ONE = 64  # photos of one person
_FOLDS = 4
_TEACHING_PEOPLE, _TEACHING_PHOTOS = 30, 1000  # another collection of this size can spare half for the metric
_SIMULATED_FACES = 300  # in each fold and style
_LESSONS = ("shadowed", "covered")  # simulations too crude to set thresholds by
_CROWD = 100  # people; a collection of fewer is likely from one studio
# A shared lamp makes strangers far more alike than simulated shadows do, so those strangers count several times over.
_WEIGHTS = {
    "own": Weight(8.0),
    "alike": Weight(1.0),
    "crowd": Weight(3.0),
    "studio": Weight(1.0),
    "blurred": Weight(0.5),
    "cropped": Weight(0.5),
    "shadowed": Weight(1.0, 7.0),
    "covered": Weight(0.12),
}


@dataclass(frozen=True, eq=False)
class Trained:
    """An embedding, and trials on people that it, or a twin of it, has not seen. Each has a name and a weight.

    `teachers` are the parts of other collections that the embedding learned from, and `others` are the rest.
    """

    embedding: Embedding
    teachers: list[FaceSet]
    others: list[FaceSet]
    collections: dict[str, tuple[Trials, Weight]]
    lessons: dict[str, tuple[Trials, Weight]]


def train(
    recipe: Recipe,
    finder: FaceFinder,
    faces: FaceSet,
    others: Sequence[FaceSet] = (),
    *,
    seed: int = 0,
    far: float | None = None,
    progress: Progress = silent,
) -> Model:
    """Learn everything from `faces`. The card's figures are at `far`.

    The `others` take part in calibration. A large one also shows the metric what its camera does to a face.
    """
    faces = checked(faces)
    trained = cross_fit(recipe, finder, faces, others, seed=seed, progress=progress)
    progress("calibrating", 0, 1)
    collections, lessons = list(trained.collections.values()), list(trained.lessons.values())
    decision = calibrate(recipe, collections, trained.embedding.similarity.counted, seed, lessons)
    progress("calibrating", 1, 1)
    learned = [faces, *trained.teachers]
    card = new_card(
        asdict(recipe), seed, [*map(describe_data, learned)], [*map(describe_data, (faces, *trained.others))]
    )
    measured = trained.collections | trained.lessons
    card["figures"] = {name: measure(decision, trials, far) for name, (trials, _) in measured.items()}
    trained_on = np.concatenate([each.hashes for each in learned])
    calibrated_on = np.concatenate([trained_on[:0], *(each.hashes for each in trained.others)])
    return Model(finder, trained.embedding, decision, card, trained_on, calibrated_on)


def checked(faces: FaceSet) -> FaceSet:
    """`faces` without duplicates, or an error that says what they lack."""
    distinct = faces.distinct()
    counts = np.unique(distinct.people, return_counts=True)[1]
    if (counts > 1).sum() < LEAST_PEOPLE:
        dropped = [f"{len(faces) - len(distinct)} duplicates"] * (len(distinct) < len(faces))
        dropped += [f"{len(faces.failures)} photos with no usable face"] * bool(faces.failures)
        left_out = f", leaving out {' and '.join(dropped)}" if dropped else ""
        raise DataError(
            f"{faces.name}: needs at least {LEAST_PEOPLE} people with two or more different photos each, and has "
            f"{(counts > 1).sum()} (of {len(counts)} people{left_out})"
        )
    return distinct


def cross_fit(
    recipe: Recipe,
    finder: FaceFinder,
    faces: FaceSet,
    others: Sequence[FaceSet] = (),
    *,
    seed: int = 0,
    progress: Progress = silent,
) -> Trained:
    """Scores of the people that a metric was fitted to are far too clean, so each fold gets a twin without them."""
    rng = np.random.default_rng(seed)
    rows = sample_rows(faces.people, recipe.most_photos, _MOST_OF_ONE, rng)
    faces = faces if len(rows) == len(faces) else faces[rows]
    folds = hold_out(faces.people, rng)
    teachers, samples, others = _share_out(others, rng) if recipe.robust else ([], [], list(others))
    embedding, *twins = train_embeddings(
        recipe,
        faces.chips,
        faces.people,
        [np.ones(len(faces), bool), *(~held for held in folds)],
        seed,
        progress,
        samples,
    )
    groups: dict[tuple[str, str], list[Trials]] = {}

    def add(kind: str, scorer: Embedding, chosen: FaceSet) -> None:
        groups.setdefault((kind, chosen.name), []).append(trials_of(scorer, chosen, rng))

    overlapping = [other for other in others if np.isin(other.people, faces.people).any()]
    for done, (twin, held) in enumerate(zip(twins, folds, strict=True)):
        progress("scoring held-out people", done, len(folds))
        chosen = choose_faces(faces[held], MOST_FACES, rng)
        add("own", twin, chosen)
        for style in STYLES if recipe.robust else ():
            add(
                style,
                twin,
                simulate(choose_faces(chosen, _SIMULATED_FACES, rng), style, finder.locator, rng),
            )
        for other in overlapping:
            if (unseen := ~np.isin(other.people, faces.people[~held])).any():
                add("other", twin, choose_faces(other[unseen], MOST_FACES, rng))
    for other in others:
        if other not in overlapping:
            add("other", embedding, choose_faces(other, MOST_FACES, rng))
    progress("scoring held-out people", len(folds), len(folds))
    trained = Trained(embedding, teachers, others, {}, {})
    for (kind, name), group in groups.items():
        trials = first_meetings(group)
        weight = _WEIGHTS.get(kind) or _WEIGHTS["crowd" if len(set(trials.people)) >= _CROWD else "studio"]
        (trained.lessons if kind in _LESSONS else trained.collections)[name] = trials, weight
    alike = alike_conditions(trained.collections[faces.name][0], embedding.similarity.counted)
    if alike is not None:
        trained.collections[f"{faces.name}, alike conditions"] = alike, _WEIGHTS["alike"]
    return trained


def _share_out(
    others: Sequence[FaceSet], rng: np.random.Generator
) -> tuple[list[FaceSet], list[FaceSet], list[FaceSet]]:
    """The halves that teach the metric, a sample of each, and what is left of each collection.

    Someone who is in two collections stays in both.
    """
    halves, samples, rests = [], [], []
    for other in others:
        elsewhere = [person for each in others if each is not other for person in set(each.people)]
        own = ~np.isin(other.people, elsewhere)
        people, taught = np.unique(other.people[own]), np.zeros(len(other), bool)
        if len(people) >= _TEACHING_PEOPLE and own.sum() >= _TEACHING_PHOTOS:
            taught = np.isin(other.people, rng.permutation(people)[::2])
            halves.append(other[taught])
            samples.append(choose_faces(halves[-1], MOST_FACES, rng))
        rests.append(other[~taught])
    return halves, samples, rests


def hold_out(people: Array, rng: np.random.Generator) -> list[Bools]:
    """Folds of people, as masks of rows. Few people are dealt out several times, so that most of them meet."""
    _, labels, counts = np.unique(people, return_inverse=True, return_counts=True)
    folds = min(_FOLDS if len(counts) > 100 else 3, (counts > 1).sum() // 2)
    masks = []
    for _ in range(1 if len(counts) > 100 else 4):
        order = np.lexsort((rng.random(len(counts)), counts == 1))
        masks += [np.isin(labels, order[fold::folds]) for fold in range(folds)]
    return masks
