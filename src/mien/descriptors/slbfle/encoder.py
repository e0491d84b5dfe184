"""Describe a face by hashing its pixels and looking their codes up."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product

import numpy as np

from mien._internal.arrays import Array, Bytes, Floats
from mien._internal.jit import kernel
from mien.descriptors.hashing import Codes, Filters, Hasher
from mien.errors import DataError, ModelError
from mien.faces.aligned import Aligned


def regions(shape: tuple[int, ...], blocks: int, margin: int) -> list[tuple[slice, slice]]:
    """The blocks of an image row by row, each with `margin` pixels around it, in the image padded by that."""
    edges = [np.arange(blocks + 1) * size // blocks for size in shape]
    rows, columns = ([slice(a, b + 2 * margin) for a, b in pairwise(side)] for side in edges)
    return list(product(rows, columns))


@dataclass(frozen=True)
class Encoder:
    """Code c adds `weights[r, c]` to the bins `bins[r, c]` of its block's histogram.

    The first axis r of those and of `filters` has one entry, or one for each block in the local form.
    """

    filters: Filters
    bins: Array
    weights: Bytes
    atoms: int
    blocks: int

    def __post_init__(self) -> None:
        """The kernel checks no index, so tables from a damaged file must stop here."""
        tables, bits = self.filters.shape[:2]
        fits = self.bins.shape == self.weights.shape and self.bins.shape[:-1] == (tables, 1 << bits)
        inside = self.bins.dtype == np.uint16 and self.bins.max(initial=0) < self.atoms
        if not (fits and inside and self.blocks > 0 and tables in (1, self.blocks**2)):
            raise ModelError("the SLBFLE tables don't match their filters, atoms and blocks")

    def describe(self, faces: Aligned) -> Floats:
        if min(faces.images.shape[1:]) < self.blocks:
            raise DataError(f"images of shape {faces.images.shape[1:]} can't be cut {self.blocks} ways")
        histograms = np.zeros((len(faces), self.blocks**2, self.atoms), np.float32)
        for image, histogram in zip(faces.images, histograms, strict=True):
            _pool(self.codes(image), self.bins, self.weights, self.blocks, histogram)
        return histograms.reshape(len(faces), self.blocks**2 * self.atoms)

    @cached_property
    def _hashers(self) -> list[Hasher]:
        return [Hasher.of(filters) for filters in self.filters]

    def codes(self, image: Bytes) -> Codes:
        if len(self.filters) == 1:
            whole: Codes = self._hashers[0].codes(image[None])[0]
            return whole
        radius = self.filters.shape[-1] // 2
        padded, codes = np.pad(image, radius, mode="edge"), np.empty(image.shape, np.uint16)
        inner, outer = regions(image.shape, self.blocks, 0), regions(image.shape, self.blocks, radius)
        for block, around, hasher in zip(inner, outer, self._hashers, strict=True):
            codes[block] = hasher.codes(padded[around][None])[0, radius:-radius, radius:-radius]
        return codes


@kernel
def _pool(codes: Codes, bins: Array, weights: Bytes, blocks: int, histograms: Floats) -> None:
    """Each block's histogram, as the square roots of its shares."""
    height, width = codes.shape
    for block, histogram in enumerate(histograms):
        row, column = divmod(block, blocks)
        table = block % len(bins)
        for y in range(row * height // blocks, (row + 1) * height // blocks):
            for x in range(column * width // blocks, (column + 1) * width // blocks):
                code = codes[y, x]
                for vote in range(bins.shape[2]):
                    histogram[bins[table, code, vote]] += np.float32(weights[table, code, vote])
        total = np.float32(1e-6)
        for i in range(len(histogram)):
            total += histogram[i]
        for i in range(len(histogram)):
            histogram[i] = np.sqrt(histogram[i] / total)
