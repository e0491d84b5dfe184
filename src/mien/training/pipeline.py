"""Train a whole model from labelled faces. `train` is the whole run, from top to bottom."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from mien._internal.arrays import Bools
from mien._internal.parallel import Progress, limited, silent
from mien.errors import DataError
from mien.faces.finder import FaceFinder
from mien.model.decision import fault, usable
from mien.model.embedding import Embedding
from mien.model.model import Model
from mien.model.recipes import Recipe
from mien.training.calibration import Collection, calibrate
from mien.training.card import describe_data, new_card
from mien.training.embedding import reserved_rows, train_embeddings
from mien.training.faceset import FaceSet, sample_rows
from mien.training.figures import measure
from mien.training.folds import hold_out
from mien.training.misfiled import without_misfiled
from mien.training.shared_conditions import BURST, ONE_SIDED, SHARED, condition_trials
from mien.training.trials import MOST_FACES, Trials, choose_faces, join_without_repeats, trials_of

LEAST_PEOPLE = 4
_MOST_OF_ONE = 64  # photos of one person


def train(
    recipe: Recipe,
    finder: FaceFinder,
    faces: FaceSet,
    others: Sequence[FaceSet] = (),
    *,
    seed: int = 0,
    far: float | None = None,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Model:
    """Learn everything from `faces`. The `others` take part only in calibration. The card's figures are at `far`."""
    rng = np.random.default_rng(seed)
    with limited(jobs):
        everyone = checked(faces)
        _require_usable(everyone)
        faces = everyone[sample_rows(everyone.people, recipe.most_photos, _MOST_OF_ONE, rng)]

        # Scores of the people that a metric was fitted to are far too clean, so each fold gets a model without them.
        folds = hold_out(faces.people, rng)
        embedding, *fold_models = train_embeddings(recipe, faces, folds, finder, seed, progress)
        held_out = list(zip(fold_models, folds, strict=True))
        collections = training_trials(recipe, finder, faces, held_out, rng, progress)
        for other in others:
            trials = other_trials(other, faces, embedding, held_out, rng)
            collections.append(Collection(other.name, trials, recipe.calibration.other))

        progress("calibrating", 0, 1)
        decision = calibrate(recipe.calibration, collections, seed)
        figures = {each.name: measure(decision, each.trials, far) for each in collections}
        progress("calibrating", 1, 1)

    card = new_card(asdict(recipe), seed, [describe_data(everyone)], [*map(describe_data, (everyone, *others))])
    sources = _figure_sources(faces, folds, others)
    card["figures"] = {name: measured | sources.get(name, sources[faces.name]) for name, measured in figures.items()}
    calibrated_on = np.concatenate([everyone.hashes[:0], *(other.hashes for other in others)])
    return Model(finder, embedding, decision, card, everyone.hashes, calibrated_on)


def _figure_sources(faces: FaceSet, folds: Sequence[Bools], others: Sequence[FaceSet]) -> dict[str, dict[str, str]]:
    """For each folder, which stages learned from the people behind its figures, and what scored them."""
    cross_fitted = {
        "people_seen_by": "the descriptor and the decision"
        if reserved_rows(faces.people, folds) is None
        else "the decision",
        "scored_by": "fold models, whose metrics learned without these people",
    }
    unseen = {"people_seen_by": "the decision", "scored_by": "this embedding"}
    return {each.name: cross_fitted if _share_people(each, faces) else unseen for each in (faces, *others)}


def _share_people(a: FaceSet, b: FaceSet) -> bool:
    return bool(np.isin(a.people, b.people).any())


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


def _require_usable(faces: FaceSet) -> None:
    """Calibration leaves out the faces that can get no verdict, so refuse before training if too few others remain."""
    good = usable(faces.quality)
    if (np.unique(faces.people[good], return_counts=True)[1] > 1).sum() < 2:
        [(cause, _)] = Counter(map(fault, faces.quality[~good])).most_common(1)
        raise DataError(
            f"{faces.name}: only {good.sum():,} of {len(faces):,} faces are good enough for a verdict, which leaves "
            f"too few pairs to calibrate on; most often, the face {cause}"
        )


def training_trials(
    recipe: Recipe,
    finder: FaceFinder,
    faces: FaceSet,
    held_out: Sequence[tuple[Embedding, Bools]],
    rng: np.random.Generator,
    progress: Progress = silent,
) -> list[Collection]:
    """Each fold's people as its fold model scores them: as they are, then in the recipe's conditions."""
    clean, simulated, settings = [], [], recipe.calibration
    for done, (fold_model, held) in enumerate(held_out):
        progress("scoring held-out people", done, len(held_out))
        chosen = choose_faces(faces[held], MOST_FACES, rng)
        clean.append(trials_of(fold_model, chosen, rng))
        if recipe.conditions:
            simulated.append(condition_trials(fold_model, chosen, recipe.conditions, finder, rng))
    progress("scoring held-out people", len(held_out), len(held_out))
    shares = {SHARED: settings.shared, ONE_SIDED: settings.one_sided, BURST: settings.burst} if simulated else {}
    own = without_misfiled(join_without_repeats(clean), held_out[0][0].similarity.counted)
    return [Collection(faces.name, own, settings.own)] + [
        Collection(f"{faces.name}, {kind}", Trials.join([fold[kind] for fold in simulated]), share, real=False)
        for kind, share in shares.items()
    ]


def other_trials(
    other: FaceSet,
    faces: FaceSet,
    embedding: Embedding,
    held_out: Sequence[tuple[Embedding, Bools]],
    rng: np.random.Generator,
) -> Trials:
    """Another collection's pairs.

    If some of its people are also among the training `faces`, each fold model scores the people it did not learn from.
    """
    if not _share_people(other, faces):
        return trials_of(embedding, choose_faces(other, MOST_FACES, rng), rng)
    unseen = ((fold_model, other[~np.isin(other.people, faces.people[~held])]) for fold_model, held in held_out)
    groups = [trials_of(scorer, choose_faces(each, MOST_FACES, rng), rng) for scorer, each in unseen if len(each)]
    if not groups:
        raise DataError(f"{other.name}: the model learned from all its people; use other people's photos")
    return join_without_repeats(groups)
