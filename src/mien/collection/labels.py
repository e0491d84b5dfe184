"""Check people's labels against their templates: photos under the wrong name, and one person under two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mien._internal.arrays import Doubles, Indices
from mien.collection.neighbours import as_pairs, judge_rows, mutual_scores, nearest
from mien.model.decision import DEFAULT_FAR
from mien.model.model import Model
from mien.model.template import Template, Templates

MISFILED_SHARE = 0.05
"""The prior probability that a photo is under the wrong name. Half of such photos are taken to be of outsiders."""

LEAST_PROBABILITY = 0.15
"""A photo is listed from this probability up, since a missed one costs more than a needless look."""

FALSE_PAIRS = 0.02
"""Over the number of people, the false-accept rate at which one is pointed to. Chosen on LFW View 1."""

_POOLED = 16  # faces that stand for a person
_NEIGHBOURS = 5


@dataclass(frozen=True)
class Doubt:
    """A photo that is misfiled with this `probability`, and the person whom it shows instead, if any passes."""

    photo: int
    face: Template
    likely: int | None
    probability: float


def check_labels(
    model: Model, photos: Sequence[Sequence[Template]], people: Indices, originals: Indices, jobs: int | None
) -> tuple[list[Doubt], list[tuple[int, int]]]:
    """The misfiled photos and the pairs of people who are one, surest first.

    Each of `photos` is a list of faces, any of which may be its person's. `people` are numbered from 0 without gaps.
    `originals` has the photo that each is a copy of, since a copy is no evidence for it.
    """
    folders = [rows.tolist() for rows in np.split(np.argsort(people, kind="stable"), np.bincount(people).cumsum()[:-1])]
    faces, own, pools = [each[0] for each in photos], np.zeros(len(photos)), []
    samples = {}
    for person, rows in enumerate(folders):
        # The first pass finds each photo's face, and the photos that fit. The second judges against those alone.
        core = rows
        for _ in range(2):
            chosen, own[rows] = _fits(model, photos, rows, _distinct(core, originals, faces), originals)
            for row, face in zip(rows, chosen, strict=True):
                faces[row] = face
            fitting = [row for row in sorted(rows, key=lambda row: -own[row]) if own[row] > 0]
            core = fitting if len(_distinct(fitting, originals, faces)) > 1 else rows
        samples[person] = core
        pools.append(_pool(model, list(_distinct(core, originals, faces).values())))
    stack = Templates.of(pools)
    aliases = _same_people(model, Templates.of(faces), stack, samples, jobs)
    return _doubts(model, faces, own, people, stack, aliases, jobs), aliases


def _distinct(rows: Sequence[int], originals: Indices, faces: Sequence[Template]) -> dict[int, Template]:
    """The faces of the first few different photos, by their originals."""
    return dict(list({int(originals[row]): faces[row] for row in rows}.items())[:_POOLED])


def _pool(model: Model, faces: Sequence[Template]) -> Template:
    return replace(model.pool(faces), mixed=False)


def _fits(
    model: Model,
    photos: Sequence[Sequence[Template]],
    rows: Sequence[int],
    core: dict[int, Template],
    originals: Indices,
) -> tuple[list[Template], Doubles]:
    """Each photo's best face and its log odds, against the `core` without that photo. NaN if no other is left."""
    whole = _pool(model, list(core.values()))
    chosen, scores = [], np.full(len(rows), np.nan)
    for number, row in enumerate(rows):
        rest = [face for original, face in core.items() if original != originals[row]]
        if not rest:
            chosen.append(photos[row][0])
            continue
        pooled = whole if len(rest) == len(core) else _pool(model, rest)
        odds = model.judge(Templates.of(photos[row]), Templates.of([pooled])).mean
        # Without a match the first face stays the photo's subject.
        chosen.append(photos[row][int(odds.argmax()) if odds.max() > 0 else 0])
        scores[number] = odds.max()
    return chosen, scores


def _level(model: Model, people: int) -> float:
    """The score that points to one of so many people. It asks less than a verdict does, since a user checks."""
    accept = model.decision.accept
    return max(float(accept.at(max(min(FALSE_PAIRS / people, DEFAULT_FAR), accept.least_rate)).max()), 0.0)


def _same_people(
    model: Model, faces: Templates, pools: Templates, samples: dict[int, list[int]], jobs: int | None
) -> list[tuple[int, int]]:
    pairs = as_pairs(np.arange(len(pools)), nearest(model, pools, pools, _NEIGHBOURS + 1, jobs))
    pairs = np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)
    pooled = judge_rows(model, pools, pools, pairs, jobs).score
    pairs = pairs[pooled > 0]
    scores = (pooled[pooled > 0] + mutual_scores(model, faces, pools, samples, pairs, jobs)) / 2
    passed = np.flatnonzero(scores > _level(model, len(pools)))
    return [(a, b) for a, b in pairs[passed[np.argsort(-scores[passed], kind="stable")]].tolist()]


def _doubts(
    model: Model,
    faces: Sequence[Template],
    own: Doubles,
    people: Indices,
    pools: Templates,
    aliases: Sequence[tuple[int, int]],
    jobs: int | None,
) -> list[Doubt]:
    """Bayes' rule. With likelihood ratios L against a stranger, a prior e and P people, the odds of a wrong name are

    e / (1 - e) * (1 + sum of the other people's L / P) / 2 / the named person's L.
    """
    stack = Templates.of(faces)
    others = nearest(model, stack, pools, _NEIGHBOURS, jobs)
    judged = judge_rows(model, stack, pools, as_pairs(np.arange(len(faces)), others), jobs)
    named = people[:, None] * len(pools) + others
    alike = [a * len(pools) + b for pair in aliases for a, b in (pair, pair[::-1])]
    itself = (others == people[:, None]) | np.isin(named, alike)
    scores = np.where(itself, -np.inf, judged.mean.reshape(others.shape))
    passed = (judged.score > _level(model, len(pools))).reshape(others.shape) & ~itself
    elsewhere = np.logaddexp(0, np.logaddexp.reduce(scores, axis=1) - math.log(len(pools)))
    odds = math.log(MISFILED_SHARE / (1 - MISFILED_SHARE) / 2) + elsewhere - own
    doubts = []
    listed = odds > math.log(LEAST_PROBABILITY / (1 - LEAST_PROBABILITY))
    for row in sorted(np.flatnonzero(listed).tolist(), key=lambda row: -odds[row]):
        best = scores[row].argmax()
        likely = int(others[row, best]) if passed[row, best] else None
        doubts.append(Doubt(row, faces[row], likely, 1 / (1 + math.exp(-odds[row]))))
    return doubts
