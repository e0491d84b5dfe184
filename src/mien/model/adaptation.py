"""Fit a trained model to a few new people: its decision alone, or its metrics too."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import partial

import numpy as np

from mien.arrays import Bools, Bytes, Floats
from mien.errors import DataError, MienError, NoGainError
from mien.model.blending import Blend, blended, can_blend, folded, projected
from mien.model.card import Card, describe_data, with_data
from mien.model.comparison import Comparison, compare
from mien.model.decision import Decision
from mien.model.embedding import Channel, Embedding
from mien.model.faceset import FaceSet, sample_rows
from mien.model.figures import measure, only
from mien.model.model import Model
from mien.model.refit import refit
from mien.model.template import Vectors
from mien.model.training import hold_out
from mien.model.trials import MOST_FACES, Trials, choose_faces, trials_of
from mien.parallel import Progress, batches, silent, threaded

LEAST_PEOPLE = 6
MOST_PHOTOS = 10_000  # a larger folder is sampled
BLENDS = (Blend(0.5, 0.0), Blend(2.0, 0.0), Blend(3.0, 1.0))
_MOST_OF_ONE, _TRIED_OF_ONE = 64, 24  # photos of one person: learned from, and in trials
_SCORED_FOLDS = 12

Encoded = tuple[Embedding, Vectors]


def recalibrate(
    base: Model,
    faces: FaceSet,
    others: Sequence[FaceSet] = (),
    *,
    seed: int = 0,
    far: float | None = None,
    progress: Progress = silent,
) -> Model:
    """New probabilities and thresholds for the same embedding, or a `NoGainError`."""
    rng = np.random.default_rng(seed)
    faces = _enough(faces, rng)
    progress("scoring pairs", 0, 2)
    trials = trials_of(base.embedding, choose_faces(faces, MOST_FACES, rng), rng)
    extra = _other_trials(base.embedding, faces, others, rng)
    folds = [faces.people[held] for held in hold_out(faces.people, rng)]
    for tilt in (True, False):  # the second keeps the order of all scores
        progress("scoring pairs", 1, 2)
        fit = _fitter(base, extra, seed, tilt)
        comparison = compare(base.decision, trials, trials, fit, folds, far)
        if not comparison.fault:
            break
    card = _change(base, faces, comparison, "calibrate", {"tilt": tilt, "seed": seed})
    return _finished(replace(base, card=card), fit(trials), [faces, *others], {faces.name: trials} | extra, far)


def adapt(
    base: Model,
    faces: FaceSet,
    others: Sequence[FaceSet] = (),
    *,
    seed: int = 0,
    far: float | None = None,
    progress: Progress = silent,
) -> Model:
    """New metrics and a new decision, or a `NoGainError`. The `others` take part only in the thresholds."""
    check_adaptable(base)
    rng, channels = np.random.default_rng(seed), base.embedding.channels
    faces = _enough(faces, rng)
    vectors = _project(base.embedding, faces, progress)
    folds = hold_out(faces.people, rng)
    if len(folds) >= _SCORED_FOLDS:  # few people, so deal until nearly all of them have met
        folds += hold_out(faces.people, rng) + hold_out(faces.people, rng)
    scored = [faces.people[held] for held in folds[:_SCORED_FOLDS]]

    def twin(blend: Blend, held: Bools) -> Encoded:
        metrics = [blended(c, v[~held], faces.people[~held], blend) for c, v in zip(channels, vectors, strict=True)]
        return _encoded([replace(c, metric=m) for c, m in zip(channels, metrics, strict=True)], vectors)

    rest = [replace(c, metric=replace(c.metric, steps=c.metric.steps[1:])) for c in channels]
    unchanged = _encoded(rest, vectors)
    before = _cross_trials(faces, folds, lambda _: unchanged, seed)
    candidates = []
    for done, blend in enumerate(BLENDS):
        progress("trying strengths on held-out people", done, len(BLENDS))
        trials = _cross_trials(faces, folds, partial(twin, blend), seed)
        metrics = [blended(c, v, faces.people, blend) for c, v in zip(channels, vectors, strict=True)]
        embedding = Embedding(tuple(map(folded, channels, metrics)))
        extra = _other_trials(embedding, faces, others, rng)
        fit = _fitter(base, extra, seed)
        comparison = compare(base.decision, before, trials, fit, scored, far)
        candidates.append((comparison, blend, embedding, fit(trials), {faces.name: trials} | extra))
    progress("trying strengths on held-out people", len(BLENDS), len(BLENDS))
    comparison, blend, embedding, decision, collections = min(
        candidates, key=lambda each: (bool(each[0].fault), each[0].after["log_loss"])
    )
    card = _change(base, faces, comparison, "adapt", asdict(blend) | {"seed": seed})
    card = with_data(card, embedding=[*base.card["data"]["embedding"], describe_data(faces)])
    model = replace(base, embedding=embedding, card=card, seen=np.concatenate([faces.hashes, base.seen]))
    return _finished(model, decision, [faces, *others], collections, far)


def check_adaptable(model: Model) -> None:
    if not all(map(can_blend, model.embedding.channels)):
        raise MienError(
            f"the recipe {model.card['recipe']} has no Joint Bayesian metric to adapt; calibrate it, or train it anew"
        )


def learned_from(model: Model) -> Bytes:
    """The hashes of the photos that shaped the embedding. They come first in `seen`."""
    return model.seen[: sum(each["photos"] for each in model.card["data"]["embedding"])]


def _enough(faces: FaceSet, rng: np.random.Generator) -> FaceSet:
    repeated = (np.unique(faces.people, return_counts=True)[1] > 1).sum()
    if repeated < LEAST_PEOPLE:
        raise DataError(
            f"{faces.name}: holding people out needs at least {LEAST_PEOPLE} with two or more different photos each, "
            f"and there are {repeated}"
        )
    return faces[sample_rows(faces.people, MOST_PHOTOS, _MOST_OF_ONE, rng)]


def _project(embedding: Embedding, faces: FaceSet, progress: Progress) -> list[Floats]:
    def project(batch: slice) -> list[Floats]:
        return [projected(channel, channel.describe(faces.chips[batch])) for channel in embedding.channels]

    parts, rows = batches(len(faces), 32), []
    for batch, row in zip(parts, threaded(project, parts), strict=True):
        rows.append(row)
        progress("describing faces", batch.stop, len(faces))
    return [np.concatenate(column) for column in zip(*rows, strict=True)]


def _encoded(channels: Sequence[Channel], vectors: Sequence[Floats]) -> Encoded:
    return Embedding(tuple(channels)), np.hstack([c.encode(v) for c, v in zip(channels, vectors, strict=True)])


def _cross_trials(faces: FaceSet, folds: Sequence[Bools], without: Callable[[Bools], Encoded], seed: int) -> Trials:
    """Each two people meet once, under an embedding made `without` their fold. One seed gives the same pairs."""
    rng, names = np.random.default_rng(seed), np.unique(faces.people)
    tried = sample_rows(faces.people, len(faces), _TRIED_OF_ONE, rng)
    met, groups = np.zeros((len(names), len(names)), bool), []
    for held in folds:
        rows = tried[held[tried]]
        rows = rows[sample_rows(faces.people[rows], MOST_FACES, _TRIED_OF_ONE, rng)]
        present = np.isin(names, faces.people[rows])
        if met[np.ix_(present, present)].all():
            continue
        embedding, vectors = without(held)
        trials = trials_of(embedding, faces[rows], rng, vectors[rows])
        first, second = np.searchsorted(names, trials.people)[trials.pairs].T
        groups.append(only(trials, ~met[first, second]))
        met[np.ix_(present, present)] = True
    return Trials.join(groups)


def _other_trials(
    embedding: Embedding, faces: FaceSet, others: Sequence[FaceSet], rng: np.random.Generator
) -> dict[str, Trials]:
    trials = {}
    for other in others:
        if (unseen := ~np.isin(other.people, faces.people)).sum() < 2:
            raise DataError(f"{other.name}: has the same people as {faces.name}; put all their photos in one folder")
        trials[other.name] = trials_of(embedding, choose_faces(other[unseen], MOST_FACES, rng), rng)
    return trials


def _fitter(base: Model, others: dict[str, Trials], seed: int, tilt: bool = True) -> Callable[[Trials], Decision]:
    counted = base.embedding.similarity.counted
    return lambda trials: refit(base.decision, trials, counted, list(others.values()), seed=seed, tilt=tilt)


def _change(base: Model, faces: FaceSet, comparison: Comparison, kind: str, settings: dict[str, float]) -> Card:
    """The base's card with this change added to it, if it is worth having."""
    if comparison.fault:
        error = NoGainError(f"{faces.name}: made no model, because on held-out people {comparison.fault}")
        error.before, error.after = comparison.before, comparison.after
        raise error
    change = {"kind": kind, "from": base.fingerprint, "settings": settings} | asdict(comparison)
    return base.card | {"changes": [*base.card.get("changes", ()), change]}


def _finished(
    model: Model, decision: Decision, sets: Sequence[FaceSet], collections: dict[str, Trials], far: float | None
) -> Model:
    card = with_data(model.card, calibration=[*model.card["data"]["calibration"], *map(describe_data, sets)])
    card["figures"] = {name: measure(decision, trials, far) for name, trials in collections.items()}
    seen = np.concatenate([model.seen, *(each.hashes for each in sets)])
    return replace(model, decision=decision, card=card, seen=seen)
