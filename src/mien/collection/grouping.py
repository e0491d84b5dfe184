"""Agglomerative clustering of templates, on the model's log odds that two groups are one person.

Each round shortlists the neighbours of the groups that changed, judges them, and joins the pairs that are each other's
best. So time goes into matrix products, and memory grows only with the number of faces.

A join must overcome the prior odds against it, which grow with the number of faces. In a second pass they grow only
with the number that are still alone: by Good and Turing's rule, their share is the chance of meeting someone new.
"""

import math
import zlib
from collections.abc import Callable

import numpy as np

from mien._internal.arrays import Bools, Doubles, Indices
from mien._internal.parallel import Progress, silent
from mien.collection.neighbours import as_pairs, judge_rows, mutual_scores, nearest
from mien.model.decision import DEFAULT_FAR, usable
from mien.model.model import Model
from mien.model.template import Templates

UNGROUPED = -1
Conflict = Callable[[list[int], list[int]], bool]

_NEIGHBOURS = 6
_POOLED = 8  # faces that stand for a group
_ODDS_PER_FACE = 0.25  # against a join; chosen on the training people of LFW View 1
_LEAST_NEW = 0.05  # the share of faces that is always taken to be of new people


def group(
    model: Model,
    templates: Templates,
    conflict: Conflict = lambda a, b: False,
    jobs: int | None = None,
    progress: Progress = silent,
) -> Indices:
    """Each template's group, from 0 for the largest. Groups in `conflict` are never joined.

    A poor face may join a group but can't start one, since poor faces resemble each other. Otherwise it is `UNGROUPED`.
    """
    good = usable(templates.quality) & ~templates.mixed
    labels = np.full(len(templates), UNGROUPED)
    if not good.any():
        return labels
    groups = _Groups(model, templates, np.flatnonzero(good), conflict, jobs)
    groups.agglomerate(len(templates), progress)
    crowd = sum(len(rows) == 1 for rows in groups.members.values()) + _LEAST_NEW * len(templates)
    groups.agglomerate(crowd, progress)
    groups.attach(np.flatnonzero(~good & ~templates.mixed))
    for label, rows in enumerate(sorted(groups.members.values(), key=lambda rows: (-len(rows), min(rows)))):
        labels[rows] = label
    return labels


class _Groups:
    """A group is named by one of its rows, and that row of `pools` holds its pooled template."""

    def __init__(self, model: Model, faces: Templates, rows: Indices, conflict: Conflict, jobs: int | None) -> None:
        self.model, self.faces, self.conflict, self.jobs = model, faces, conflict, jobs
        self.pools = faces.take(np.arange(len(faces)))
        self.members: dict[int, list[int]] = {row: [row] for row in rows.tolist()}
        self.samples: dict[int, list[int]] = {}  # the faces in each pool
        self.grown = np.zeros(len(faces), bool)
        # However few the faces are, a join needs as much as `same` does.
        accept = model.decision.accept
        self.least = float(accept.at(max(DEFAULT_FAR, accept.least_rate))[0])
        # A hash of each face. Taking the lowest samples a group evenly, whatever the order of the files.
        self.ranks = np.array([zlib.crc32(vector.tobytes()) for vector in faces.vectors])

    def agglomerate(self, crowd: float, progress: Progress) -> None:
        """Join groups until no pair overcomes the odds in a `crowd` of that many faces."""
        rows = np.array(list(self.members))
        changed, pairs, scores = rows, np.empty((0, 2), np.int64), np.empty(0)
        while len(changed):
            fresh, odds = self._candidates(changed, crowd, progress if changed is rows else silent)
            pairs, scores = np.concatenate([pairs, fresh]), np.concatenate([scores, odds])
            order = np.argsort(-scores, kind="stable")
            pairs, scores = pairs[order], scores[order]
            changed, kept = self._join(pairs)
            pairs, scores = pairs[kept], scores[kept]

    def attach(self, rows: Indices) -> None:
        pairs, scores = self._candidates(rows, len(self.faces), silent)
        placed = set()
        for row, name in pairs[np.argsort(-scores, kind="stable")].tolist():
            if row not in placed and not self.conflict([row], self.members[name]):
                self.members[name].append(row)
                placed.add(row)

    def _candidates(self, rows: Indices, crowd: float, progress: Progress) -> tuple[Indices, Doubles]:
        """The pairs of one of `rows` and a group near it that are likelier one person than two, and their log odds."""
        names = np.array(list(self.members))
        found = nearest(self.model, self.pools.take(rows), self.pools.take(names), _NEIGHBOURS, self.jobs, progress)
        pairs = as_pairs(rows, names[found])
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        scores = judge_rows(self.model, self.pools, self.pools, pairs, self.jobs).mean
        close = self.grown[pairs].all(axis=1) & (scores > 0)
        scores[close] = mutual_scores(self.model, self.faces, self.pools, self.samples, pairs[close], self.jobs)
        scores[self.ranks[pairs[:, 0]] == self.ranks[pairs[:, 1]]] = np.inf  # a photo shows the same person as itself
        prior = max(math.log(_ODDS_PER_FACE * crowd), self.least)
        return pairs[scores > prior], (scores - prior)[scores > prior]

    def _join(self, pairs: Indices) -> tuple[Indices, Bools]:
        """Join each group to its best partner, given `pairs` from the best down, unless that one waits for a third.

        Returns the groups that changed, and which pairs are of two that did not.
        """
        joined: dict[int, int] = {}
        met: set[int] = set()
        kept = np.ones(len(pairs), bool)
        for number, (a, b) in enumerate(pairs.tolist()):
            if a in met and b in met:
                continue
            a, b = (b, a) if b in met else (a, b)
            if a not in met or a in joined:
                home = joined.get(a, a)
                if self.conflict(self.members[home], self.members[b]):
                    kept[number] = False
                    continue
                joined[a] = joined[b] = home
                self.members[home] += self.members.pop(b)
            met.update((a, b))
        changed = np.unique(list(joined.values())).astype(np.int64)
        for name in changed.tolist():
            self._pool(name)
        return changed, kept & ~np.isin(pairs, list(joined)).any(axis=1)

    def _pool(self, name: int) -> None:
        rows = np.array(self.members[name])
        sample = rows[np.unique(self.ranks[rows], return_index=True)[1][:_POOLED]]
        pooled = self.model.embedding.pool(self.faces.vectors[sample], self.faces.quality[sample])
        self.pools.vectors[name], self.pools.quality[name] = pooled
        self.samples[name], self.grown[name] = sample.tolist(), True
