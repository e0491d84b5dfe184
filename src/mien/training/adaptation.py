"""Fit a trained model to a few new people: its decision alone, or its metrics too."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from mien._internal.arrays import Bools, Floats
from mien._internal.parallel import Progress, batches, silent, threaded
from mien.errors import DataError, MienError, NoGainError
from mien.model.decision import Decision
from mien.model.embedding import Embedding
from mien.model.model import Model
from mien.model.template import Vectors
from mien.training.blending import blend, can_blend, encoded, folded, projected
from mien.training.card import describe_data, with_data
from mien.training.comparison import Comparison, HeldOut, hold_out_photos
from mien.training.faceset import FaceSet, sample_rows
from mien.training.figures import Figures, measure, supported
from mien.training.refit import refit
from mien.training.trials import MOST_FACES, Trials, choose_faces, encode_all, trials_of

LEAST_PEOPLE = 6
MOST_PHOTOS = 10_000  # a larger folder is sampled
_MOST_OF_ONE = 64  # photos of one person that are learned from
_TRIED, _TRIED_OF_ONE = 3000, 24  # photos that are scored, in all and of one person
_TRYING = "trying the change on held-out photos"


@dataclass(frozen=True, eq=False)
class _Candidate:
    """`mends` tells that the base's thresholds accept too many strangers, in the folder or in one of the others."""

    embedding: Embedding
    decision: Decision
    comparison: Comparison
    figures: dict[str, Figures]
    mends: bool


class _Bench:
    """Tries embeddings on the same folds of a folder. It holds the `tried` rows of the folder's `faces`."""

    def __init__(self, base: Model, faces: FaceSet, others: Sequence[FaceSet], seed: int, far: float | None) -> None:
        repeated = (np.unique(faces.people, return_counts=True)[1] > 1).sum()
        if repeated < LEAST_PEOPLE:
            raise DataError(
                f"{faces.name}: holding people out needs at least {LEAST_PEOPLE} with two or more different photos "
                f"each, and there are {repeated}"
            )
        rng = np.random.default_rng(seed)
        self.base, self.seed, self.far = base, seed, far
        self.faces = faces[sample_rows(faces.people, MOST_PHOTOS, _MOST_OF_ONE, rng)]
        self.tried = sample_rows(self.faces.people, _TRIED, _TRIED_OF_ONE, rng)
        self.folds: list[Bools] = hold_out_photos(self.faces, rng)
        self.sets = [self.faces, *others]
        self.others = [choose_faces(_unseen(other, faces), MOST_FACES, rng) for other in others]

    def held_out(self, without: Callable[[int], Vectors]) -> HeldOut:
        """`without` gives the vectors of the `tried` rows, from a model that has not learned from that fold."""
        folds, rng = [held[self.tried] for held in self.folds], np.random.default_rng(self.seed)
        return HeldOut.of(self.base.embedding, self.faces[self.tried], folds, without, rng)

    def candidate(self, embedding: Embedding, before: HeldOut, after: HeldOut) -> _Candidate:
        rng, members = np.random.default_rng(self.seed), len(set(self.faces.people))
        others: dict[str, Trials] = {other.name: trials_of(embedding, other, rng) for other in self.others}
        old = self.base.decision
        new = refit(old, embedding.similarity.counted, after.trials, [*others.values()], seed=self.seed)
        rates = np.maximum(supported(old, self.far), supported(new, self.far)).tolist()
        comparison = Comparison(before.figures(old, members, *rates), after.figures(new, members, *rates))
        figures = {name: measure(new, trials, self.far) for name, trials in others.items()}
        figures = {self.faces.name: {"people": members} | comparison.after} | figures
        elsewhere = (measure(old, trials, *rates).get("false_accepts", 0) > rates[0] for trials in others.values())
        return _Candidate(embedding, new, comparison, figures, comparison.was_unsafe or any(elsewhere))

    def refusal(self, comparison: Comparison, reason: str) -> NoGainError:
        error = NoGainError(f"{self.faces.name}: made no model, because on held-out photos {reason}")
        error.before, error.after = comparison.before, comparison.after
        return error

    def model(self, kind: str, chosen: _Candidate) -> Model:
        base, blended = self.base, chosen.embedding is not self.base.embedding
        change = {"kind": kind, "from": base.fingerprint, "seed": self.seed, "settings": {"blended": blended}}
        card = with_data(base.card, calibration=[*base.card["data"]["calibration"], *map(describe_data, self.sets)])
        card["changes"] = [*card.get("changes", ()), change | asdict(chosen.comparison)]
        origin = {"people_seen_by": "the decision", "scored_by": "this embedding"}
        card["figures"] = {name: figures | origin for name, figures in chosen.figures.items()}
        if blended:
            card["figures"][self.faces.name] |= {
                "people_seen_by": "the decision, and for members the metric",
                "scored_by": "fold models, whose metrics learned without one or both photos of each pair",
            }
        calibrated_on = np.concatenate([base.calibrated_on, *(each.hashes for each in self.sets)])
        model = replace(base, decision=chosen.decision, card=card, calibrated_on=calibrated_on)
        if not blended:
            return model
        card = with_data(card, embedding=[*card["data"]["embedding"], describe_data(self.faces)])
        trained_on = np.concatenate([self.faces.hashes, base.trained_on])
        return replace(model, embedding=chosen.embedding, card=card, trained_on=trained_on)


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
    bench = _Bench(base, faces, others, seed, far)
    progress(_TRYING, 0, 1)
    vectors = encode_all(base.embedding, bench.faces[bench.tried])
    held_out = bench.held_out(lambda _: vectors)
    candidate = bench.candidate(base.embedding, held_out, held_out)
    progress(_TRYING, 1, 1)
    if fault := candidate.comparison.fault(may_trade=candidate.mends):
        raise bench.refusal(candidate.comparison, fault)
    return bench.model("calibrate", candidate)


def adapt(
    base: Model,
    faces: FaceSet,
    others: Sequence[FaceSet] = (),
    *,
    seed: int = 0,
    far: float | None = None,
    progress: Progress = silent,
) -> Model:
    """New metrics and a new decision; if that loses anything, a new decision alone; or else a `NoGainError`.

    The `others` take part only in the thresholds.
    """
    check_adaptable(base)
    bench, channels = _Bench(base, faces, others, seed, far), base.embedding.channels
    projections, people = _project(base.embedding, bench.faces, progress), bench.faces.people

    def without(fold: int) -> Vectors:
        kept = ~bench.folds[fold]
        moved = [
            blend(c, v[kept], people[kept]).apply(v[bench.tried]) for c, v in zip(channels, projections, strict=True)
        ]
        return encoded(base.embedding, moved)

    progress(_TRYING, 0, 1)
    unchanged = encoded(base.embedding, [vectors[bench.tried] for vectors in projections])
    before = bench.held_out(lambda _: unchanged)
    embedding = Embedding(tuple(folded(c, blend(c, v, people)) for c, v in zip(channels, projections, strict=True)))
    blended = bench.candidate(embedding, before, bench.held_out(without))
    chosen = bench.candidate(base.embedding, before, before) if blended.comparison.fault() else blended
    progress(_TRYING, 1, 1)
    if not chosen.comparison.fault():
        return bench.model("adapt", chosen)
    reason = str(blended.comparison.fault())
    if chosen.mends and not chosen.comparison.fault(may_trade=True):
        reason += (
            ". The base accepts too many strangers on these photos: mend that with `mien calibrate`, "
            "then adapt the model that it writes"
        )
    raise bench.refusal(blended.comparison, reason)


def check_adaptable(model: Model) -> None:
    if not all(map(can_blend, model.embedding.channels)):
        raise MienError(
            f"the recipe {model.card['recipe']} has no Joint Bayesian metric to adapt; calibrate it, or train it anew"
        )


def _unseen(other: FaceSet, faces: FaceSet) -> FaceSet:
    if (unseen := ~np.isin(other.people, faces.people)).sum() < 2:
        raise DataError(f"{other.name}: has the same people as {faces.name}; put all their photos in one folder")
    return other[unseen]


def _project(embedding: Embedding, faces: FaceSet, progress: Progress) -> list[Floats]:
    def project(batch: slice) -> list[Floats]:
        return [projected(channel, channel.describe(faces[batch].read())) for channel in embedding.channels]

    parts, rows = batches(len(faces), 32), []
    for batch, row in zip(parts, threaded(project, parts), strict=True):
        rows.append(row)
        progress("describing faces", batch.stop, len(faces))
    return [np.concatenate(column) for column in zip(*rows, strict=True)]
