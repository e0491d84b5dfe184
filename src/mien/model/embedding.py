"""From aligned faces to 8-bit vectors, through one or more channels, and the similarities between them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mien._internal.arrays import Array, Floats, Indices
from mien.descriptors.base import Descriptor
from mien.faces.aligned import Aligned, Crop
from mien.faces.quality import SINGLENESS
from mien.metrics.base import Metric, Population, Similarity
from mien.model.template import Vectors


@dataclass(frozen=True)
class Channel:
    """One descriptor with its metric. Projected vectors are stored in units of `step`.

    `weight` scales the counted parts of its similarity, so that those of all channels can be summed.
    """

    name: str
    crop: Crop
    descriptor: Descriptor
    metric: Metric
    step: float
    weight: float

    @property
    def scales(self) -> Floats:
        """What each dimension's terms are multiplied by, for stored vectors."""
        return (self.step**2 * np.where(self.metric.similarity.counts, self.weight, 1)).astype(np.float32)

    def describe(self, chips: Aligned) -> Floats:
        return self.descriptor.describe(self.crop.cut(chips))

    def encode(self, descriptors: Floats) -> Vectors:
        return _rounded(self.metric.project(descriptors) / np.float32(self.step))


@dataclass(frozen=True)
class Embedding:
    channels: tuple[Channel, ...]

    def encode(self, chips: Aligned) -> Vectors:
        return np.concatenate([channel.encode(channel.describe(chips)) for channel in self.channels], axis=1)

    @cached_property
    def bounds(self) -> list[int]:
        """Where each channel starts in a vector, and where the last one ends."""
        return [0, *np.cumsum([len(channel.metric.similarity.cross) for channel in self.channels]).tolist()]

    @cached_property
    def similarity(self) -> Similarity:
        """For stored vectors, cast to float32."""
        parts = [(channel.metric.similarity, channel.scales) for channel in self.channels]
        return Similarity(
            np.concatenate([part.cross * scale for part, scale in parts]),
            np.concatenate([part.own * scale for part, scale in parts]),
            np.concatenate([part.starts + start for (part, _), start in zip(parts, self.bounds, strict=False)]),
            np.concatenate([part.counted for part, _ in parts]),
        )

    @property
    def population(self) -> Population | None:
        """That of its metric, if it has but one."""
        return self.channels[0].metric.population if len(self.channels) == 1 else None

    def pool(self, vectors: Vectors, quality: Floats) -> tuple[Vectors, Floats]:
        """One vector and one row of quality for several photos of a person. Order and repeats don't matter.

        The vector is their mean. Without an exact likelihood ratio to score that by, it gets the length of a photo's.
        """
        order = distinct_rows(vectors)
        vectors, quality = vectors[order], quality[order]
        counts = 1 / quality[:, SINGLENESS]
        shares = counts / counts.sum()
        pooled = []
        for part in np.split(vectors.astype(np.float32), self.bounds[1:-1], axis=1):
            mean = shares @ part
            if self.population is None:
                mean = mean * (shares @ np.linalg.norm(part, axis=1)) / max(float(np.linalg.norm(mean)), 1e-6)
            pooled.append(mean)
        mean_quality = shares @ quality
        mean_quality[SINGLENESS] = 1 / counts.sum()
        return _rounded(np.concatenate(pooled)), mean_quality


def distinct_rows(vectors: Vectors) -> Indices:
    """One row for each different vector, in an order that does not depend on theirs."""
    rows = {vector.tobytes(): row for row, vector in enumerate(vectors)}
    return np.array([rows[content] for content in sorted(rows)])


def _rounded(values: Array) -> Vectors:
    rounded: Vectors = np.rint(values).clip(-127, 127).astype(np.int8)
    return rounded
