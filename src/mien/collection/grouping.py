"""Agglomerative clustering of templates, on the model's log odds that two pooled groups are one person.

Each round shortlists the neighbours of the groups that changed, judges them, and joins the pairs that are each other's
best. So time goes into matrix products, and memory grows only with the number of faces.
"""

import math
import zlib
from collections.abc import Callable

import numpy as np

from mien._internal.arrays import Bools, Doubles, Indices
from mien._internal.parallel import Progress, silent
from mien.collection.neighbours import as_pairs, judge_rows, nearest
from mien.model.decision import usable
from mien.model.model import Model
from mien.model.template import Templates

UNGROUPED = -1
Conflict = Callable[[list[int], list[int]], bool]

_NEIGHBOURS = 6
_POOLED = 8  # faces that stand for a group
_MARGIN = -1.0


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
    groups = _Groups(model, templates, conflict, jobs)
    level = math.log(good.sum()) + _MARGIN
    groups.agglomerate(np.flatnonzero(good), level, progress)
    groups.attach(np.flatnonzero(~good & ~templates.mixed), level)
    for label, rows in enumerate(sorted(groups.members.values(), key=lambda rows: (-len(rows), min(rows)))):
        labels[rows] = label
    return labels


class _Groups:
    """A group is named by one of its rows, and that row of `pools` holds its pooled template."""

    def __init__(self, model: Model, faces: Templates, conflict: Conflict, jobs: int | None) -> None:
        self.model, self.faces, self.conflict, self.jobs = model, faces, conflict, jobs
        self.pools = faces.take(np.arange(len(faces)))
        self.members: dict[int, list[int]] = {}
        # Taking the faces of lowest rank samples a group evenly, whatever the order of the files.
        self.ranks = np.array([zlib.crc32(vector.tobytes()) for vector in faces.vectors])

    def agglomerate(self, rows: Indices, level: float, progress: Progress) -> None:
        self.members = {row: [row] for row in rows.tolist()}
        changed, pairs, scores = rows, np.empty((0, 2), np.int64), np.empty(0)
        while len(changed):
            fresh, odds = self._candidates(changed, level, progress if changed is rows else silent)
            pairs, scores = np.concatenate([pairs, fresh]), np.concatenate([scores, odds])
            order = np.argsort(-scores, kind="stable")
            pairs, scores = pairs[order], scores[order]
            changed, kept = self._join(pairs)
            pairs, scores = pairs[kept], scores[kept]

    def attach(self, rows: Indices, level: float) -> None:
        pairs, scores = self._candidates(rows, level, silent)
        placed = set()
        for row, name in pairs[np.argsort(-scores, kind="stable")].tolist():
            if row not in placed and not self.conflict([row], self.members[name]):
                self.members[name].append(row)
                placed.add(row)

    def _candidates(self, rows: Indices, level: float, progress: Progress) -> tuple[Indices, Doubles]:
        """The pairs of one of `rows` and a group near it that score above `level`, and their scores."""
        names = np.array(list(self.members))
        found = nearest(self.model, self.pools.take(rows), self.pools.take(names), _NEIGHBOURS, self.jobs, progress)
        pairs = as_pairs(rows, names[found])
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        scores = judge_rows(self.model, self.pools, self.pools, pairs, self.jobs).mean
        return pairs[scores > level], scores[scores > level]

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
        pooled = self.model.pool([self.faces[row] for row in sample])
        self.pools.vectors[name], self.pools.quality[name] = pooled.vector, pooled.quality
