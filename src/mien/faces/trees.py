"""A soft cascade of boosted trees (Bourdev and Brandt 2005), run on 32 neighbouring windows at once."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien._internal.arrays import Array, Floats, Indices
from mien._internal.jit import kernel
from mien._internal.lanes import converted, filled, load, scratch, store, total, where_less
from mien.faces.channels import CHANNELS, Channels
from mien.faces.geometry import PlaneMap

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

    def scan(self, planes: Channels, a: complex, grid: PlaneMap) -> tuple[Array, Floats]:
        """The poses and features of the windows that pass. A pose is `a`, and the first cell's place on the `grid`."""
        passed, windows = _scan(planes, a, *grid, self.features, self.limits, self.votes, self.floors)
        return passed.reshape(-1, 2), windows.reshape(-1, FEATURES)


@kernel
def _scan(
    planes: Channels,
    a: complex,
    origin: complex,
    across: complex,
    down: complex,
    features: Indices,
    limits: Shorts,
    votes: Shorts,
    floors: Shorts,
) -> tuple[Array, Floats]:
    _, rows, columns = planes.shape
    values = scratch(planes.size + _LANES, np.int16)
    for i in range(0, planes.size - _LANES, _LANES):
        store(values, i, converted(load(planes, i, _LANES), np.int16))
    for i in range(max(planes.size - _LANES, 0), planes.size):
        store(values, i, converted(load(planes, i, 1), np.int16))
    offsets, nodes = scratch(FEATURES, np.int32), scratch(features.size, np.int64)
    for i in range(FEATURES):
        offsets[i] = (i // (WINDOW * WINDOW) * rows + i // WINDOW % WINDOW) * columns + i % WINDOW
    for tree in range(len(features)):
        for node in range(3):
            nodes[3 * tree + node] = offsets[np.uint64(features[tree, node])]

    # Windows are numbered along the rows. Those that would wrap around a row's end are scored too, and ignored.
    end = (rows - WINDOW) * columns + columns - WINDOW + 1
    places, count, scores = scratch(rows * columns, np.int32), 0, scratch(_LANES, np.int16)
    for at in range(0, end, _LANES):
        score = filled(np.int16(0), _LANES)
        for stage in range(len(floors)):
            for step in range(STAGE):
                k = stage * STAGE + step
                root, lower, upper = nodes[np.uint64(3 * k)], nodes[np.uint64(3 * k + 1)], nodes[np.uint64(3 * k + 2)]
                left = where_less(load(values, at + lower, _LANES), limits[k, 1], votes[k, 0], votes[k, 1])
                right = where_less(load(values, at + upper, _LANES), limits[k, 2], votes[k, 2], votes[k, 3])
                score = score + where_less(load(values, at + root, _LANES), limits[k, 0], left, right)
            score = where_less(score, floors[stage], _REJECTED, score)
            if not total(where_less(score, floors[stage], 0, 1)):
                break
        else:
            store(scores, 0, score)
            for lane in range(min(_LANES, end - at)):
                if scores[lane] > _REJECTED and (at + lane) % columns <= columns - WINDOW:
                    places[count] = at + lane
                    count += 1

    poses, windows = scratch(2 * count, np.complex128), scratch(count * FEATURES, np.float32)
    for i in range(count):
        poses[2 * i], poses[2 * i + 1] = a, origin + places[i] % columns * across + places[i] // columns * down
        for start in range(0, FEATURES, WINDOW):
            store(
                windows, i * FEATURES + start, converted(load(values, places[i] + offsets[start], WINDOW), np.float32)
            )
    return poses, windows
