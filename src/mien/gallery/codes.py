"""Short codes for templates, and the scan that estimates a million similarities from them.

The fused similarity of a query q and a member y is  sum_i (cross_i q_i) y_i + sum_i own_i y_i^2,  plus a term in q
alone. A code keeps the second sum, and approximates y in groups of 64 dimensions as a scale times 64 signs. Groups
that weigh more get further words, each for what the earlier ones left over. With the query rounded to four bits, a
word's share of the sum is four bit counts (as in RaBitQ: Gao and Long 2024). The scan reads only the first
words, and its best are estimated again from all of them, with the query unrounded. Nothing is learned from the members,
so a code never changes when others join or leave.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import int64
from numba.extending import intrinsic

from mien._internal.arrays import Array, Bools, Floats, Indices
from mien._internal.jit import kernel
from mien._internal.lanes import prefetch
from mien.metrics.base import Similarity
from mien.model.embedding import Embedding
from mien.model.template import Vectors

WORDS = 16
SCANNED_WORDS = 8  # with more, the rounding of the query outweighs what they add
SLOTS = 256
BLOCK = np.dtype([("signs", "<u8", (WORDS, SLOTS)), ("scales", "u1", (WORDS, SLOTS)), ("own", "<f4", (SLOTS,))])
"""The codes of `SLOTS` members, a word at a time so that the scan vectorises. An empty slot's `own` is `EMPTY`."""

EMPTY = np.float32(-1e30)
_GROUP = 64
_LEFT_OVER = 1 - 2 / math.pi  # the share of a Gaussian's variance that its sign does not explain
_SCALE_UNIT = 0.25
_QUERY_BITS = 4
_RUN = 64  # the slots whose scales fill a line of the cache, and whose signs fill eight
_AHEAD = 4  # slots, whose codes are fetched while one is looked up
_SIGNS_OF_BYTES = 2 * np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0).astype(np.float32) - 1


def empty_blocks(count: int) -> Array:
    blocks = np.zeros(count, BLOCK)
    blocks["own"] = EMPTY
    return blocks


@dataclass(frozen=True, eq=False)
class Coder:
    """`dimensions` has a row for each group, padded where `real` is false. Word w describes group `groups[w]`.

    `steps` undoes the channels' different roundings, so that the dimensions of a group can share a scale.
    A pool that is a plain mean is shorter than a photo, and would seem near to every query. It is coded at `length`.
    """

    similarity: Similarity
    steps: Floats
    dimensions: Indices
    real: Bools
    groups: tuple[int, ...]
    length: float | None

    @classmethod
    def of(cls, embedding: Embedding) -> "Coder":
        """Give each word in turn to the group that adds most to the error of the estimate."""
        steps = np.repeat([channel.step for channel in embedding.channels], np.diff(embedding.bounds))
        steps /= steps.max()
        weights = (embedding.similarity.fused.cross / steps**2) ** 2
        order = np.argsort(-weights, kind="stable")
        dimensions = np.pad(order, (0, -len(order) % _GROUP), constant_values=-1).reshape(-1, _GROUP)
        errors = [math.fsum(weights[row[row >= 0]]) for row in dimensions]
        groups = []
        for _ in range(WORDS):
            groups.append(errors.index(max(errors)))
            errors[groups[-1]] *= _LEFT_OVER
        population, fused = embedding.population, embedding.similarity.fused
        length = len(population.variances) ** 0.5 / embedding.channels[0].step if population else None
        return cls(fused, steps.astype(np.float32), dimensions, dimensions >= 0, tuple(groups), length)

    def encode(self, vectors: Vectors) -> tuple[Array, Array, Floats]:
        """The signs and scales, each `(len(vectors), WORDS)`, and the own terms."""
        values = self._scaled(vectors)
        left = (values * self.steps)[:, self.dimensions] * self.real
        signs, scales = np.empty((len(vectors), WORDS), "<u8"), np.empty((len(vectors), WORDS), np.uint8)
        for word, group in enumerate(self.groups):
            part, real = left[:, group], self.real[group]
            signs[:, word] = _packed(part > 0)
            scales[:, word] = np.rint(np.abs(part).sum(axis=1) / (real.sum() * _SCALE_UNIT)).clip(0, 255)
            part -= np.where(part > 0, _SCALE_UNIT, -_SCALE_UNIT) * scales[:, word, None] * real
        own = (np.square(values) * self.similarity.own).sum(axis=1)
        return signs, scales, own

    def estimate(self, query: Vectors, blocks: Array) -> Floats:
        """The similarity of `query` to each slot, less the term that is the same for all."""
        weighted = self._weighted(query)[:SCANNED_WORDS]
        # Levels 0 to 15 stand for the odd multiples of `unit` from -15 to 15: the sum of +-1, +-2, +-4 and +-8.
        most = 2**_QUERY_BITS - 1
        unit = np.abs(weighted).max(axis=1) / most + np.float32(1e-20)
        levels = np.rint((weighted / unit[:, None] + most) / 2).astype(np.uint8)
        planes = _packed(levels[:, None, :] >> np.arange(_QUERY_BITS)[:, None] & 1)
        scores = np.empty((len(blocks), SLOTS), np.float32)
        words = blocks.view(np.uint64).reshape(len(blocks), BLOCK.itemsize // 8)
        _scan(words, words.view(np.uint8), words.view(np.float32), planes, unit * np.float32(_SCALE_UNIT), scores)
        return scores.ravel()

    def refine(self, query: Vectors, blocks: Array, slots: Indices) -> Floats:
        """A closer `estimate` for a few slots."""
        tables = self._weighted(query).reshape(WORDS, 8, 8) @ _SIGNS_OF_BYTES * np.float32(_SCALE_UNIT)
        scores: Floats = blocks["own"][np.divmod(slots, SLOTS)]
        _look_up(blocks.view(np.uint8).reshape(len(blocks), BLOCK.itemsize), tables, slots, scores)
        return scores

    def _scaled(self, vectors: Vectors) -> Floats:
        values = vectors.astype(np.float32)
        if self.length:
            values *= self.length / np.linalg.norm(values * (self.similarity.cross > 0), axis=-1, keepdims=True).clip(1)
        return values

    def _weighted(self, query: Vectors) -> Floats:
        """What each word's signs are multiplied by."""
        weighted: Floats = (self._scaled(query) * self.similarity.cross / self.steps)[self.dimensions] * self.real
        return weighted[list(self.groups)]


def _packed(bits: Array) -> Array:
    return np.ascontiguousarray(np.packbits(bits, axis=-1)).view("<u8")[..., 0].copy()


@intrinsic  # type: ignore[untyped-decorator]
def _ones(context: Any, word: Any) -> Any:
    """The processor's count of set bits."""
    return int64(word), lambda context, builder, signature, values: builder.ctpop(values[0])


@kernel
def _scan(words: Array, octets: Array, floats: Floats, planes: Array, units: Floats, scores: Floats) -> None:
    """`words`, `octets` and `floats` are three views of the same blocks."""
    for block in range(len(scores)):
        total = scores[block]
        for place in range(SLOTS):
            total[place] = floats[block, 9 * WORDS * SLOTS // 4 + place]
        for word in range(len(planes)):
            signs, scales = words[block, word * SLOTS :], octets[block, (8 * WORDS + word) * SLOTS :]
            a, b, c, d, unit = planes[word, 0], planes[word, 1], planes[word, 2], planes[word, 3], units[word]
            following = (block + 1) * octets.shape[1]
            for start in range(0, SLOTS, _RUN):
                # The processor's own prefetching stops at each gap, so ask for the same part of the next block.
                prefetch(octets, following + 8 * (word * SLOTS + start), 8)
                prefetch(octets, following + (8 * WORDS + word) * SLOTS + start, 1)
                prefetch(octets, following + (9 * WORDS + word // 2) * SLOTS + start, 1)
                for place in range(_RUN):
                    slot = np.uint64(start + place)
                    x = signs[slot]
                    against = _ones(x ^ a) + 2 * _ones(x ^ b) + 4 * _ones(x ^ c) + 8 * _ones(x ^ d)
                    total[slot] += unit * np.float32(np.int32(15 * _GROUP - 2 * against) * np.int32(scales[slot]))


@kernel
def _look_up(octets: Array, tables: Floats, slots: Indices, scores: Floats) -> None:
    """Add each slot's cross term to its score. `tables` has each byte's share of it, by word, place and value."""
    for row in range(len(slots)):
        block, slot = octets[slots[row] // SLOTS], slots[row] % SLOTS
        next_block, next_slot = divmod(slots[min(row + _AHEAD, len(slots) - 1)], SLOTS)
        for word in range(WORDS):
            prefetch(octets, next_block * octets.shape[1] + 8 * (word * SLOTS + next_slot), 1)
            prefetch(octets, next_block * octets.shape[1] + (8 * WORDS + word) * SLOTS + next_slot, 1)
            total = np.float32(0)
            for place in range(8):
                total += tables[word, place, block[8 * (word * SLOTS + slot) + place]]
            scores[row] += total * block[(8 * WORDS + word) * SLOTS + slot]
