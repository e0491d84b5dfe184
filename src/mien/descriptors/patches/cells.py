"""What is counted in the cells of a patch.

Each `add` takes one or two pictures, the places of the patches in each, and a weight for each. It adds the weighted
square roots of the counts to `total`, which is `(patches, cells, bins)`. Given `axes`, it adds their coordinates
along those instead.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien._internal.arrays import Array, Bytes, Floats
from mien._internal.jit import kernel
from mien._internal.lanes import filled, load, lowest_bit, nonzero, scratch, store
from mien.descriptors.hashing import Filters, Hasher
from mien.descriptors.lbp import LBP_BINS, lbp_codes
from mien.faces.histograms import LANES, NOISE, add_pooled, gradient_integral

_AXES, _BINS = 32, 64  # that the kernel takes at once
_NO_AXES = np.empty((0, 0), np.float32)


@dataclass(frozen=True)
class CodeCells:
    """The codes of learned `filters` or, without them, uniform LBP."""

    cells: int
    cell: int
    filters: Filters | None

    @property
    def bins(self) -> int:
        return LBP_BINS if self.filters is None else 1 << len(self.filters)

    @cached_property
    def _hasher(self) -> Hasher | None:
        return None if self.filters is None else Hasher.of(self.filters)

    def add(self, pictures: Bytes, places: Floats, weights: Floats, axes: Floats | None, total: Floats) -> None:
        codes = self._hasher.codes(pictures) if self._hasher else np.array([*map(lbp_codes, pictures)], np.uint16)
        axes = _NO_AXES if axes is None else np.ascontiguousarray(axes, np.float32)
        room = self.bins + -self.bins % _BINS
        counts = np.zeros(2 * self.cells**2 * room, np.int16 if 2 * self.cell**2 < 2**15 else np.int32)
        _count(codes, places, weights, self.cells, self.cell, counts, axes, total)


@dataclass(frozen=True)
class GradientCells:
    cells: int
    cell: int

    @property
    def bins(self) -> int:
        return LANES

    def add(self, pictures: Bytes, places: Floats, weights: Floats, axes: Floats | None, total: Floats) -> None:
        sums = total if axes is None else np.zeros((*total.shape[:2], LANES), np.float32)
        rows, cell = sums.reshape(len(sums), -1), float(self.cell)
        for index, weight in enumerate(weights.tolist()):
            add_pooled(gradient_integral(pictures[index]), places[index], self.cells, cell, NOISE, weight, rows)
        if axes is not None:
            total += sums @ axes


@kernel
def _count(
    codes: Array, places: Floats, weights: Floats, cells: int, cell: int, counts: Array, axes: Floats, total: Floats
) -> None:
    """A cell holds few of the possible codes, and only those are visited. `counts` has room for two patches."""
    count, height, width = codes.shape
    side, size, room = cells * cell, axes.shape[1], len(counts) // (2 * cells * cells)
    second, most = cells * cells * room, cell * cell + 1  # where the second picture's counts and roots begin
    starts = scratch(side, np.int32)
    roots, sums = scratch(2 * most, np.float32), scratch(_AXES, np.float32)
    padded = scratch(axes.size + _AXES, np.float32)
    for k in range(axes.size):
        store(padded, k, load(axes, k, 1))
    for k in range(most):
        roots[k], roots[most + k] = weights[0] / cell * np.sqrt(k), weights[count - 1] / cell * np.sqrt(k)
    for k in range(side):
        starts[k] = k // cell * room
    for patch in range(len(total)):
        for index in range(count):
            left = math.floor(places[index, patch, 0] - side / 2 + 1)
            top = math.floor(places[index, patch, 1] - side / 2 + 1)
            for y in range(max(top, 0), min(top + side, height)):
                first = index * second + cells * starts[y - top]
                for x in range(max(left, 0), min(left + side, width)):
                    counts[np.uint64(first + starts[np.uint64(x - left)] + codes[index, y, np.uint64(x)])] += 1
        for j in range(cells * cells):
            for start in range(0, max(size, 1), _AXES):
                a = b = filled(np.float32(0), _AXES)
                for low in range(0, room, _BINS):
                    at = j * room + low
                    present = nonzero(load(counts, at, _BINS) + load(counts, second + at, _BINS))
                    while present:
                        k = lowest_bit(present)
                        present &= present - 1
                        root = roots[np.uint32(counts[np.uint64(at + k)])]
                        root += roots[np.uint64(most + counts[np.uint64(second + at + k)])]
                        if size:
                            a, b = b, a + load(padded, (low + k) * size + start, _AXES) * root
                        else:
                            total[patch, j, low + k] += root
                store(sums, 0, a + b)
                for k in range(min(_AXES, size - start)):
                    total[patch, j, np.uint64(start + k)] += sums[k]
        for k in range(len(counts)):
            counts[k] = 0
