"""A soft cascade of boosted trees (Bourdev and Brandt 2005), run on 32 neighbouring windows at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien._internal.arrays import Floats, Indices
from mien._internal.jit import kernel
from mien._internal.lanes import filled, floats, load, store, total, where_less
from mien.faces.channels import CHANNELS, Channels

Shorts = NDArray[np.int16]

WINDOW = 8  # cells
FEATURES = CHANNELS * WINDOW * WINDOW
STAGE = 8  # trees
_LANES = 32
_REJECTED = -20_000  # far below any floor, and far enough from the end of 16 bits for one more stage


@dataclass(frozen=True, eq=False)
class Trees:
    """Each tree has a root and two children, which test whether one of a window's `features` is under its `limits`.

    Its four leaves hold `votes`. After each `STAGE` of trees, a window whose votes total less than `floors` is dropped.
    """

    features: Indices
    limits: Shorts
    votes: Shorts
    floors: Shorts

    def scan(self, planes: Channels) -> tuple[Indices, Floats]:
        """The row and column of the first cell of each window that passes, and its features."""
        values = np.zeros(planes.size + _LANES, np.int16)
        values[: planes.size] = planes.reshape(-1)
        return _scan(values, planes.shape[1], planes.shape[2], self.features, self.limits, self.votes, self.floors)


@kernel
def _scan(
    values: Shorts, rows: int, columns: int, features: Indices, limits: Shorts, votes: Shorts, floors: Shorts
) -> tuple[Indices, Floats]:
    offsets = np.empty(FEATURES, np.int32)
    for i in range(FEATURES):
        offsets[i] = (i // (WINDOW * WINDOW) * rows + i // WINDOW % WINDOW) * columns + i % WINDOW
    nodes = np.empty(features.shape, np.int64)
    for tree in range(len(features)):
        for node in range(3):
            nodes[tree, node] = offsets[np.uint64(features[tree, node])]

    # Windows are numbered along the rows. Those that would wrap around a row's end are scored too, and ignored.
    end = (rows - WINDOW) * columns + columns - WINDOW + 1
    places, count, scores = np.empty((rows * columns, 2), np.int64), 0, np.empty(_LANES, np.int16)
    for at in range(0, end, _LANES):
        score = filled(np.int16(0), _LANES)
        for stage in range(len(floors)):
            for step in range(STAGE):
                k = np.uint64(stage * STAGE + step)
                left = where_less(load(values, at + nodes[k, 1], _LANES), limits[k, 1], votes[k, 0], votes[k, 1])
                right = where_less(load(values, at + nodes[k, 2], _LANES), limits[k, 2], votes[k, 2], votes[k, 3])
                score = score + where_less(load(values, at + nodes[k, 0], _LANES), limits[k, 0], left, right)
            score = where_less(score, floors[stage], _REJECTED, score)
            if not total(where_less(score, floors[stage], 0, 1)):
                break
        else:
            store(scores, 0, score)
            for lane in range(min(_LANES, end - at)):
                if scores[lane] > _REJECTED and (at + lane) % columns <= columns - WINDOW:
                    places[count, 0], places[count, 1] = divmod(at + lane, columns)
                    count += 1

    windows = np.empty((count, FEATURES), np.float32)
    for i in range(count):
        at = places[i, 0] * columns + places[i, 1]
        for start in range(0, FEATURES, WINDOW):
            store(windows, i * FEATURES + start, floats(load(values, at + offsets[start], WINDOW)))
    return places[:count], windows
