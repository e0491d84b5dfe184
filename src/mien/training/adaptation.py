"""Fit a trained model to a few new people: its decision alone, or its metrics too."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial

import numpy as np

from mien._internal.arrays import Bools, Floats
from mien._internal.parallel import Progress, batches, silent, threaded
from mien.errors import DataError, MienError, NoGainError
from mien.model.decision import Decision
from mien.model.embedding import Channel, Embedding
from mien.model.model import Model
from mien.model.template import Vectors
from mien.training.blending import Blend, blended, can_blend, folded, projected
from mien.training.card import describe_data, with_data
from mien.training.comparison import Comparison, compare
from mien.training.faceset import FaceSet, sample_rows
from mien.training.figures import measure
from mien.training.folds import hold_out
from mien.training.refit import refit
from mien.training.trials import MOST_FACES, Trials, choose_faces, first_meetings, trials_of

LEAST_PEOPLE = 6
MOST_PHOTOS = 10_000  # a larger folder is sampled
# The strengths that are tried: the freedom of the decision, and for adapting the blend of the metrics.
FREEDOMS = (0.0, 0.3, 4.0)
STRENGTHS = ((0.3, Blend(0.5, 0.0)), (0.3, Blend(2.0, 0.0)), (4.0, Blend(3.0, 1.0)))
_MOST_OF_ONE, _TRIED_OF_ONE = 64, 24  # photos of one person: learned from, and in trials
_SCORED_FOLDS = 12
_FEW_ERRORS = 0.1  # below this log loss, a free decision would only fit the odd hard photo
_TRYING = "trying strengths on held-out people"

Encoded = tuple[Embedding, Vectors]


@dataclass(frozen=True, eq=False)
class _Candidate:
    """`collections` are trials for the `embedding`. The first is of the user's people, held out."""

    settings: dict[str, float]
    embedding: Embedding
    collections: dict[str, Trials]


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
    progress("scoring pairs", 0, 1)
    trials = trials_of(base.embedding, faces[sample_rows(faces.people, MOST_FACES, _TRIED_OF_ONE, rng)], rng)
    collections = {faces.name: trials} | _other_trials(base.embedding, faces, others, rng)
    candidates = [_Candidate({"freedom": freedom}, base.embedding, collections) for freedom in FREEDOMS]
    folds = hold_out(faces.people, rng)
    return _best(base, "calibrate", candidates, trials, [faces, *others], folds, seed, far, progress)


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

    def twin(blend: Blend, held: Bools) -> Encoded:
        metrics = [blended(c, v[~held], faces.people[~held], blend) for c, v in zip(channels, vectors, strict=True)]
        return _encoded([replace(c, metric=m) for c, m in zip(channels, metrics, strict=True)], vectors)

    rest = [replace(c, metric=replace(c.metric, steps=c.metric.steps[1:])) for c in channels]
    unchanged = _encoded(rest, vectors)
    before = _cross_trials(faces, folds, lambda _: unchanged, seed)
    candidates = []
    for done, (freedom, blend) in enumerate(STRENGTHS):
        progress("blending the metrics", done, len(STRENGTHS))
        metrics = [blended(c, v, faces.people, blend) for c, v in zip(channels, vectors, strict=True)]
        embedding = Embedding(tuple(map(folded, channels, metrics)))
        own = {faces.name: _cross_trials(faces, folds, partial(twin, blend), seed)}
        collections = own | _other_trials(embedding, faces, others, rng)
        candidates.append(_Candidate({"freedom": freedom} | asdict(blend), embedding, collections))
    model = _best(base, "adapt", candidates, before, [faces, *others], folds, seed, far, progress)
    card = with_data(model.card, embedding=[*base.card["data"]["embedding"], describe_data(faces)])
    return replace(model, card=card, trained_on=np.concatenate([faces.hashes, model.trained_on]))


def check_adaptable(model: Model) -> None:
    if not all(map(can_blend, model.embedding.channels)):
        raise MienError(
            f"the recipe {model.card['recipe']} has no Joint Bayesian metric to adapt; calibrate it, or train it anew"
        )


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
    rng, groups = np.random.default_rng(seed), []
    tried = sample_rows(faces.people, len(faces), _TRIED_OF_ONE, rng)
    for held in folds:
        rows = tried[held[tried]]
        rows = rows[sample_rows(faces.people[rows], MOST_FACES, _TRIED_OF_ONE, rng)]
        embedding, vectors = without(held)
        groups.append(trials_of(embedding, faces[rows], rng, vectors[rows]))
    return first_meetings(groups)


def _other_trials(
    embedding: Embedding, faces: FaceSet, others: Sequence[FaceSet], rng: np.random.Generator
) -> dict[str, Trials]:
    trials = {}
    for other in others:
        if (unseen := ~np.isin(other.people, faces.people)).sum() < 2:
            raise DataError(f"{other.name}: has the same people as {faces.name}; put all their photos in one folder")
        trials[other.name] = trials_of(embedding, choose_faces(other[unseen], MOST_FACES, rng), rng)
    return trials


def _best(
    base: Model,
    kind: str,
    candidates: Sequence[_Candidate],
    before: Trials,
    sets: Sequence[FaceSet],
    folds: Sequence[Bools],
    seed: int,
    far: float | None,
    progress: Progress,
) -> Model:
    """The model of the faultless candidate whose probabilities are best on the `folds` of the first set."""
    people = [sets[0].people[held] for held in folds[:_SCORED_FOLDS]]
    tried: list[tuple[Comparison, _Candidate, Decision]] = []
    for done, candidate in enumerate(candidates):
        progress(_TRYING, done, len(candidates))
        own, *others = candidate.collections.values()
        freedom = candidate.settings["freedom"]
        if freedom > 1 and any(not mild.fault and mild.after["log_loss"] < _FEW_ERRORS for mild, _, _ in tried):
            break
        fit = partial(refit, base.decision, others=others, seed=seed, freedom=freedom)
        tried.append((compare(base.decision, before, own, fit, people, far), candidate, fit(own)))
    progress(_TRYING, len(candidates), len(candidates))
    comparison, best, decision = min(tried, key=lambda each: (bool(each[0].fault), each[0].after["log_loss"]))
    if comparison.fault:
        error = NoGainError(f"{sets[0].name}: made no model, because on held-out people {comparison.fault}")
        error.before, error.after = comparison.before, comparison.after
        raise error
    change = {"kind": kind, "from": base.fingerprint, "seed": seed, "settings": best.settings} | asdict(comparison)
    card = with_data(base.card, calibration=[*base.card["data"]["calibration"], *map(describe_data, sets)])
    card["changes"] = [*card.get("changes", ()), change]
    card["figures"] = {name: measure(decision, trials, far) for name, trials in best.collections.items()}
    calibrated_on = np.concatenate([base.calibrated_on, *(each.hashes for each in sets)])
    return replace(base, embedding=best.embedding, decision=decision, card=card, calibrated_on=calibrated_on)
