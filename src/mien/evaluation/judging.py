"""A model's answers on many pairs, a block at a time."""

from typing import NamedTuple

import numpy as np

from mien._internal.arrays import Array, Doubles, Indices
from mien._internal.parallel import batches
from mien.model.decision import Judgements
from mien.model.model import Model
from mien.model.template import Templates
from mien.training.faceset import FaceSet
from mien.training.trials import encode_all

ROWS = 128
_MOST_VALUES = 2_000_000  # similarities, or vectors' values, in one call


class Answers(NamedTuple):
    """`verdict` is 1 for same, -1 for different and 0 for unsure."""

    score: Doubles
    probability: Doubles
    verdict: Array

    @classmethod
    def of(cls, model: Model, judged: Judgements) -> "Answers":
        return cls(judged.score, judged.probability, model.decision.verdicts(judged))

    def at(self, place: Array) -> "Answers":
        return Answers(*(column[place] for column in self))


def templates_of(model: Model, faces: FaceSet, jobs: int | None = None) -> Templates:
    return Templates(
        encode_all(model.embedding, faces, jobs), faces.quality, model.fingerprint, np.zeros(len(faces), bool)
    )


def answer_pairs(model: Model, templates: Templates, pairs: Indices) -> Answers:
    steps = batches(len(pairs), ROWS) or [slice(0, 0)]
    sides = ([templates.take(rows) for rows in pairs[step].T] for step in steps)
    return _joined([Answers.of(model, model.judge(a, b)) for a, b in sides], axis=0)


def answer_all(model: Model, a: Templates, b: Templates) -> Answers:
    """`(len(a), len(b))`. Memory is bounded if `a` has at most `ROWS` rows."""
    parts = len(model.embedding.similarity.starts)
    width = max(_MOST_VALUES // max(len(a) * parts, b.vectors.shape[1]), ROWS)
    return _joined([Answers.of(model, model.judge_all(a, b.take(tile))) for tile in batches(len(b), width)], axis=1)


def answer_later(model: Model, templates: Templates, rows: slice) -> tuple[Answers, Indices, Indices]:
    """`rows` against all from the first of them on, with the row and column numbers to broadcast against."""
    answers = answer_all(model, templates.take(rows), templates.take(slice(rows.start, None)))
    return answers, np.arange(rows.start, rows.stop)[:, None], np.arange(rows.start, len(templates))


def _joined(parts: list[Answers], axis: int) -> Answers:
    return Answers(*(np.concatenate(column, axis=axis) for column in zip(*parts, strict=True)))
