"""A model before and after a change, used as a gallery would use it, on photos that the change has not learned from.

Each fold holds out a quarter of the people, as strangers, and a quarter of the other people's sessions, as new photos
of members. The photos that remain are learned from and enrolled, as the whole folder will be.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Array, Bools, Floats, Indices
from mien.errors import DataError
from mien.model.decision import Decision, usable
from mien.model.embedding import Embedding
from mien.model.scoring import all_similarities
from mien.model.search import contenders, default_far, levels
from mien.model.template import Vectors
from mien.training.faceset import FaceSet, ranks_within
from mien.training.figures import Figures, measure
from mien.training.trials import Side, Trials, trials_between

_FOLDS = 4
_NEAREST = 5  # members who are judged for each photo
_COUNTS = ("people", "same_pairs", "different_pairs")
_TOLERANCE = 2.0  # times a target rate; a few people can't show one more closely
_LEAST_GAIN = 0.005  # in a rate of success, or in log loss; less is not worth a new model
_SUCCESSES = {"members_named": "members named", "true_accepts": "true accepts"}
_ERRORS = {"strangers_named": ("strangers named", "search_far"), "false_accepts": ("false accepts", "far")}


def hold_out_photos(faces: FaceSet, rng: np.random.Generator) -> list[Bools]:
    """Folds as masks of rows. Everyone is a stranger in one, and keeps a session to enrol in the others."""
    _, people = np.unique(faces.people, return_inverse=True)
    _, firsts, sessions = np.unique(faces.sessions, return_index=True, return_inverse=True)
    counts = np.bincount(people[firsts])
    as_stranger = np.argsort(np.lexsort((rng.random(len(counts)), counts == 1)))[people] % _FOLDS
    turns = ranks_within(people[firsts], rng)[sessions] + rng.integers(_FOLDS, size=len(counts))[people]
    return [(as_stranger == fold) | (counts[people] > 1) & (turns % _FOLDS == fold) for fold in range(_FOLDS)]


@dataclass(frozen=True, eq=False)
class Searches:
    """A row for each held-out photo, and a column for each of its nearest members."""

    similarities: Floats
    quality: Floats
    member_quality: Floats
    right: Bools
    stranger: Bools

    def figures(self, decision: Decision, members: int) -> Figures:
        """At the default thresholds of a gallery of that many `members`."""
        far, quality = default_far(members), np.broadcast_to(self.quality[:, None], self.member_quality.shape)
        judged = decision.judge(self.similarities, quality, self.member_quality)
        passes = judged.accepted(levels(decision.accept, far / members))
        best = np.arange(len(passes)), judged.score.argmax(axis=1)
        close = contenders(judged.score, passes, judged.score[best][:, None])
        named = passes[best] & (close.sum(axis=1) == 1)
        shares = {"members_named": (named & self.right[best])[~self.stranger], "strangers_named": named[self.stranger]}
        return {"search_far": far} | {name: float(f"{hits.mean():.4g}") for name, hits in shares.items()}


@dataclass(frozen=True, eq=False)
class HeldOut:
    """Each fold's held-out photos: in `trials` against all photos and enrolled members, and in `searches`."""

    trials: Trials
    searches: Searches

    @classmethod
    def of(
        cls,
        embedding: Embedding,
        faces: FaceSet,
        folds: Sequence[Bools],
        without: Callable[[int], Vectors],
        rng: np.random.Generator,
    ) -> "HeldOut":
        """`without` gives the vectors of all `faces`, from a model that has not learned from that fold."""
        nearest = min(_NEAREST, *(len(set(faces.people[~held])) for held in folds))
        trials, searches = [], []
        for fold, held in enumerate(folds):
            everyone = Side.with_pools(embedding, faces, without(fold), _enrolments(faces, ~held))
            new = everyone[np.flatnonzero(held)]
            trials.append(trials_between(embedding, everyone, new, rng))

            enrolled, names = everyone.faces[len(faces) :], everyone.people[len(faces) :]
            similarities = all_similarities(embedding, new.faces, enrolled)
            near = np.argsort(-similarities[..., embedding.similarity.counted].sum(axis=2), axis=1)[:, :nearest]
            evidence = np.take_along_axis(similarities, near[..., None], 1), new.faces.quality, enrolled.quality[near]
            searches.append((*evidence, names[near] == new.people[:, None], ~np.isin(new.people, names)))
        return cls(Trials.join(trials), Searches(*map(np.concatenate, zip(*searches, strict=True))))

    def figures(self, decision: Decision, members: int, far: float, frr: float) -> Figures:
        """The equal error rate is of usable pairs: the others score 0 whatever the model."""
        pairs, ranked = (
            measure(decision, each, far, frr) for each in (self.trials, self.trials.only(self.trials.usable))
        )
        if "eer" not in ranked or self.searches.stranger.all():
            raise DataError("too few photos to hold some out: more people need photos from two or more sessions")
        rates = {name: value for name, value in pairs.items() if name not in _COUNTS}
        return rates | {"eer": ranked["eer"]} | self.searches.figures(decision, members)


def _enrolments(faces: FaceSet, rows: Bools) -> list[Indices]:
    """Each person's photos among the `rows`, without the poor ones if there are good ones."""
    good = usable(faces.quality)
    owned: list[Array] = [rows & (faces.people == person) for person in np.unique(faces.people[rows])]
    return [np.flatnonzero(own & good if (own & good).any() else own) for own in owned]


@dataclass(frozen=True)
class Comparison:
    """Both sides have the same photos and the same target rates."""

    before: Figures
    after: Figures

    @property
    def was_unsafe(self) -> bool:
        """Whether the old model accepted more strangers than a target allows, and the new one accepts fewer."""
        old, new = self.before, self.after
        return any(old[error] > max(old[target], new[error]) for error, (_, target) in _ERRORS.items())

    def fault(self, *, may_trade: bool = False) -> str | None:
        """Why the change is not worth having, if it isn't. With `may_trade`, keeping to a target may cost accuracy."""
        old, new = self.before, self.after

        def change(name: str) -> str:
            return f"from {old[name]:.2%} to {new[name]:.2%}"

        for error, (label, target) in (_ERRORS | {"false_rejects": ("false rejects", "frr")}).items():
            if new[error] > max(_TOLERANCE * new[target], old[error]):
                return f"{label} rose {change(error)}, against a target of {new[target]:.2%}"
        for success, label in _SUCCESSES.items():
            if new[success] < old[success] and not may_trade:
                return f"{label} fell {change(success)}"
        if new["eer"] > old["eer"] and not may_trade:
            return f"the equal error rate rose {change('eer')}"
        if new["log_loss"] > old["log_loss"]:
            return f"the probabilities got worse (log loss from {old['log_loss']:.3g} to {new['log_loss']:.3g})"
        gains = [old["log_loss"] - new["log_loss"], *(new[success] - old[success] for success in _SUCCESSES)]
        safer = new["false_accepts"] < old["false_accepts"]
        if max(gains) < _LEAST_GAIN and not ((may_trade or self.was_unsafe) and safer):
            return "it did no better"
        return None
