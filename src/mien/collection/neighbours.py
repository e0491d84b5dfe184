"""Shortlist each template's most similar ones by matrix products, so that only those need to be judged."""

from collections.abc import Mapping, Sequence

import numpy as np

from mien._internal.arrays import Doubles, Floats, Indices
from mien._internal.jit import kernel
from mien._internal.parallel import Progress, batches, silent, threaded
from mien.model.decision import Judgements
from mien.model.model import Model
from mien.model.template import Templates

_ROWS, _COLUMNS = 1024, 2048  # of one product
_PAIRS_AT_ONCE = 2048
_SAMPLED = 4


def nearest(
    model: Model, queries: Templates, among: Templates, count: int, jobs: int | None, progress: Progress = silent
) -> Indices:
    """For each query, the rows of the `count` most similar templates, or of all if there are fewer."""
    count = min(count, len(among))
    index = [model.index_vectors(among.take(part)) for part in batches(len(among), _COLUMNS)]
    # A column that is the same in every row changes no ranking. Among single photos, half of them are.
    varies = np.logical_or.reduce([(block != index[0][0]).any(axis=0) for block in index])
    for number, block in enumerate(index):
        index[number] = np.ascontiguousarray(block[:, varies])

    def search(part: slice) -> Indices:
        vectors = np.ascontiguousarray(model.query_vectors(queries.take(part))[:, varies])
        rows, best = np.zeros((len(vectors), count), np.int64), np.full((len(vectors), count), -np.inf, np.float32)
        for number, block in enumerate(index):
            _keep_best(vectors @ block.T, number * _COLUMNS, best, rows)
        return rows

    found = [np.empty((0, count), np.int64)]
    for rows in threaded(search, parts := batches(len(queries), _ROWS), jobs):
        found.append(rows)
        progress("Comparing faces", parts[len(found) - 2].stop, len(queries))
    return np.concatenate(found)


@kernel
def _keep_best(scores: Floats, offset: int, best: Floats, rows: Indices) -> None:
    """Update each query's `best` scores, which fall from left to right, and their `rows`."""
    last = best.shape[1] - 1
    for query in range(len(scores)):
        least = best[query, last]
        for column in range(scores.shape[1]):
            score = scores[query, column]
            if score > least:
                place = last
                while place > 0 and best[query, place - 1] < score:
                    best[query, place], rows[query, place] = best[query, place - 1], rows[query, place - 1]
                    place -= 1
                best[query, place], rows[query, place] = score, offset + column
                least = best[query, last]


def judge_rows(model: Model, a: Templates, b: Templates, pairs: Indices, jobs: int | None) -> Judgements:
    """Each pair's row of `a` against its row of `b`, in bounded memory."""

    def judge(part: slice) -> Judgements:
        return model.judge(a.take(pairs[part, 0]), b.take(pairs[part, 1]))

    parts = [Judgements(np.zeros(0), np.zeros(0), np.zeros(0, bool), np.zeros(0, bool))]
    parts += threaded(judge, batches(len(pairs), _PAIRS_AT_ONCE), jobs)
    names = "mean", "deviation", "pooled", "usable"
    return Judgements(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def mutual_scores(
    model: Model,
    faces: Templates,
    pools: Templates,
    samples: Mapping[int, Sequence[int]],
    pairs: Indices,
    jobs: int | None,
) -> Doubles:
    """For each pair of `pools`, the mean log odds of either one's sampled `faces` against the other pool.

    Models are calibrated on a face against a pool. Two large pools lie beyond that, where scores rise no further.
    """
    trials = [
        (number, face, other)
        for number, pair in enumerate(pairs.tolist())
        for own, other in (pair, pair[::-1])
        for face in samples[own][:_SAMPLED]
    ]
    table = np.array(trials, np.int64).reshape(-1, 3)
    scores = judge_rows(model, faces, pools, table[:, 1:], jobs).mean
    means: Doubles = np.bincount(table[:, 0], scores) / np.bincount(table[:, 0])
    return means


def as_pairs(rows: Indices, neighbours: Indices) -> Indices:
    """`(pairs, 2)`: each of `rows` with each of its `neighbours`."""
    return np.column_stack([np.repeat(rows, neighbours.shape[1]), neighbours.ravel()])
