"""What is counted in the cells of a patch. Each `add` puts `weight` times the square-rooted counts in `total`."""

from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Array, Bytes, Floats
from mien._internal.jit import kernel
from mien.descriptors.hashing import Filters, hash_codes
from mien.descriptors.lbp import LBP_BINS, lbp_codes
from mien.faces.histograms import LANES, gradient_integral, pool


@dataclass(frozen=True)
class CodeCells:
    """The codes of learned `filters` or, without them, uniform LBP."""

    cells: int
    cell: int
    filters: Filters | None

    @property
    def bins(self) -> int:
        return LBP_BINS if self.filters is None else 1 << len(self.filters)

    def add(self, picture: Bytes, places: Floats, weight: float, total: Floats) -> None:
        codes = lbp_codes(picture).astype(np.uint16) if self.filters is None else hash_codes(picture, self.filters)
        _count(codes, places, self.cells, self.cell, np.float32(weight / self.cell), total)


@dataclass(frozen=True)
class GradientCells:
    cells: int
    cell: int

    @property
    def bins(self) -> int:
        return LANES

    def add(self, picture: Bytes, places: Floats, weight: float, total: Floats) -> None:
        total += np.float32(weight) * pool(gradient_integral(picture), places, self.cells, self.cell).reshape(
            total.shape
        )


@kernel
def _count(codes: Array, places: Floats, cells: int, cell: int, weight: np.float32, total: Floats) -> None:
    height, width = codes.shape
    bins = total.shape[1]
    counts = np.zeros(cells * bins, np.int32)
    for patch in range(len(places)):
        left = int(np.floor(places[patch, 0] - cells * cell / 2 + 1))
        top = int(np.floor(places[patch, 1] - cells * cell / 2 + 1))
        for j in range(cells):
            for y in range(max(top + j * cell, 0), min(top + (j + 1) * cell, height)):
                row = codes[np.uint64(y)]
                for i in range(cells):
                    for x in range(max(left + i * cell, 0), min(left + (i + 1) * cell, width)):
                        counts[np.uint64(i * bins) + row[np.uint64(x)]] += 1
            for i in range(cells):
                out, tally = total[(patch * cells + j) * cells + i], counts[i * bins :]
                for k in range(bins):
                    out[k] += weight * np.sqrt(np.float32(tally[k]))
                    tally[k] = 0
