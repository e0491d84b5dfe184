"""Every query against every target, or all pairs of one set, in bounded memory."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import numpy as np

from mien._internal.arrays import Array, Bools, Doubles, Indices
from mien._internal.parallel import batches, threaded
from mien.evaluation import measures
from mien.evaluation.bench import Bench, rows_of
from mien.evaluation.figures import (
    NO_FACE,
    Figures,
    count_verdicts,
    curve_figures,
    rank_figures,
    verdict_figures,
    verdict_shares,
)
from mien.evaluation.judging import ROWS, Answers, answer_all, templates_of
from mien.evaluation.measures import GroupTally, ScoreTally
from mien.evaluation.outcome import Evaluation, Scored
from mien.model.model import Model
from mien.training.faceset import FaceSet

Scorer = Callable[[Indices, Indices], Doubles | Answers]
"""From two lists of photo numbers to a matrix, with NaN where a photo has no face."""

_CALIBRATED = "Balanced accuracy is at probability 0.5, and weighs the two kinds of pair alike."
_UNCALIBRATED = "Balanced accuracy is where the two kinds of error are equal."
_GROUPS = "For groups, a false reject is one person not called the same. A false accept is two people called so."


@dataclass(frozen=True, eq=False)
class Grid:
    """With no `targets`, each pair of `queries` once; `gallery`, the photos that ranks are among, must end them."""

    scorer: Scorer
    queries: Indices
    gallery: Indices
    targets: Indices | None = None


def model_scorer(bench: Bench, model: Model, faces: FaceSet, photos: int) -> Scorer:
    bench.progress("making templates", 0, 0)
    templates, rows = templates_of(model, faces, bench.jobs), rows_of(faces, photos)

    def score(a: Indices, b: Indices) -> Answers:
        answers = answer_all(model, templates.take(rows[a]), templates.take(rows[b]))
        for column, nothing in zip(answers, (np.nan, np.nan, 0), strict=True):
            column[rows[a] < 0] = column[:, rows[b] < 0] = nothing
        return answers

    return score


class PairCounter:
    """Counts the pairs of some grids. Two photos of one session are no pair."""

    def __init__(
        self, people: Sequence[str], sessions: Indices | None = None, groups: Mapping[str, str] | None = None
    ) -> None:
        names, self._people = np.unique(people, return_inverse=True)
        self._sessions = np.arange(len(people)) if sessions is None else sessions
        self._group_of = [(groups or {}).get(name) for name in names.tolist()]
        self._grids: list[Grid] = []
        self._total = self._empty()
        self.ranks = np.full(len(people), np.nan)  # of the photos whose person is in their gallery

    def add(self, bench: Bench, grid: Grid) -> None:
        self._grids.append(grid)
        steps = batches(len(grid.queries), ROWS)
        for done, counted in enumerate(threaded(partial(self._count, grid), steps, bench.jobs), 1):
            self._total.merge(counted)
            bench.progress("comparing", done, len(steps))

    def evaluation(self, paths: Sequence[Path], figures: Figures, notes: Sequence[str] = ()) -> Evaluation:
        tally, groups = self._total.scores, self._total.groups.rates()
        counts, ranked = tally.counts(), self.ranks[~np.isnan(self.ranks)]
        curve, calibrated = curve_figures(counts), tally.reliability is not None
        cmc = measures.cmc(ranked) if len(ranked) else None
        more: Figures = {"accuracy": 1 - curve["eer"], "standard_error": None, "balanced": True}
        if calibrated:
            [everyone] = self._total.everyone.rates()
            widths = [rate.high - rate.low for rate in (everyone.false_rejects, everyone.false_accepts) if rate]
            more |= {"accuracy": counts.accuracy(0, balanced=True), "standard_error": math.hypot(*widths) / 4 / 1.96}
            more |= verdict_figures(self._total.verdicts, tally.reliability, counts)
            more |= verdict_shares(self._total.verdicts, counts.different_pairs, counts.same_pairs)
        if cmc is not None:
            more |= {**rank_figures(cmc), "ranked": len(ranked)}
        if groups:
            more["groups"] = [asdict(group) for group in groups]
        notes = [*notes, _CALIBRATED if calibrated else _UNCALIBRATED, NO_FACE, *[_GROUPS] * bool(groups)]
        return Evaluation(
            figures=figures | more | curve | {"notes": notes},
            paths=paths,
            tally=tally,
            counts=counts,
            scores=self._scores,
            threshold=0.0 if calibrated and not groups else None,
            cmc=cmc,
            groups=groups,
        )

    def _scores(self) -> Iterator[Scored]:
        for grid in self._grids:
            for rows in batches(len(grid.queries), ROWS):
                yield self._flat(*self._block(grid, rows))

    def _block(self, grid: Grid, rows: slice) -> tuple[Indices, Indices, Bools, Doubles | Answers]:
        a, b = grid.queries[rows], grid.queries[rows.start :] if grid.targets is None else grid.targets
        kept = self._sessions[a, None] != self._sessions[b]
        return a, b, np.triu(kept) if grid.targets is None else kept, grid.scorer(a, b)

    def _flat(self, a: Indices, b: Indices, kept: Bools, scored: Doubles | Answers) -> Scored:
        first, second = (side[kept] for side in np.broadcast_arrays(a[:, None], b))
        same = self._people[first] == self._people[second]
        return first, second, same, scored.at(kept) if isinstance(scored, Answers) else scored[kept]

    def _count(self, grid: Grid, rows: slice) -> "_Counted":
        a, b, kept, scored = self._block(grid, rows)
        self._rank(a, b, kept & np.isin(b, grid.gallery), scored.score if isinstance(scored, Answers) else scored)
        (a, b, same, scored), counted = self._flat(a, b, kept, scored), self._empty()
        if not isinstance(scored, Answers):
            counted.scores.add(scored, same, a, b)
            return counted
        found, people = ~np.isnan(scored.score), (self._people[a], self._people[b])
        counted.scores.add(scored.score, same, a, b, scored.probability)
        counted.verdicts += count_verdicts(scored.verdict[found], same[found])
        counted.everyone.add(scored.score, 0, *people)
        if any(self._group_of):
            counted.groups.add(np.where(found, scored.verdict, np.nan), 1, *people)
        return counted

    def _rank(self, a: Indices, b: Indices, usable: Bools, scores: Doubles) -> None:
        rows = (usable & (self._people[a, None] == self._people[b])).any(axis=1)
        if rows.any():
            columns = usable[rows].any(axis=0)
            scores = np.where(usable[rows][:, columns], scores[rows][:, columns], np.nan)
            self.ranks[a[rows]] = measures.ranks(scores, self._people[a[rows]], self._people[b[columns]])

    def _empty(self) -> "_Counted":
        everyone = GroupTally(["everyone"] * len(self._group_of))
        return _Counted(ScoreTally(), np.zeros((2, 3), np.int64), everyone, GroupTally(self._group_of))


@dataclass
class _Counted:
    scores: ScoreTally
    verdicts: Array
    everyone: GroupTally
    groups: GroupTally

    def merge(self, other: "_Counted") -> None:
        self.scores.merge(other.scores)
        self.verdicts += other.verdicts
        self.everyone.merge(other.everyone)
        self.groups.merge(other.groups)
