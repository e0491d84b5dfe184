"""Move a Joint Bayesian channel towards the mean and the noise of new photos, with the channel as the prior.

In the space that the channel projects to, its training faces have mean 0, and one person's photos vary by a diagonal
covariance. Both are blended with those of the new photos. The new faces are then mapped, with the least turning, to
where they have the old mean and covariance. So all that follows the projection keeps its meaning: the variances of
people, the measures of a face, and the decision.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mien._internal.arrays import Array, Floats
from mien._internal.linear import Linear
from mien.metrics.appraisal import Appraisal
from mien.metrics.joint_bayesian import BOLDNESS
from mien.metrics.projections import Affine, Normalise
from mien.metrics.scatter import Scatter
from mien.model.embedding import Channel, Embedding
from mien.model.template import Vectors

_RELEASED_BOLDNESS = 2.0  # of the metrics in format 1
_PRIOR_PEOPLE = 4  # what the old mean counts as


def can_blend(channel: Channel) -> bool:
    kinds = [type(step) for step in channel.metric.steps]
    return kinds in ([Linear, Normalise], [Linear, Appraisal]) and bool(channel.metric.similarity.own[0] < 0)


def projected(channel: Channel, descriptors: Floats) -> Floats:
    return channel.metric.steps[0].apply(descriptors)


def noise_of(channel: Channel) -> Floats:
    """The variance of one person's `projected` photos along each direction of identity."""
    similarity = channel.metric.similarity
    size = [*similarity.starts, len(similarity.cross)][1]
    bold = -2 * similarity.own[:size] / similarity.cross[:size]
    variances = bold / (1 - bold) / (BOLDNESS if channel.metric.population else _RELEASED_BOLDNESS)
    noise: Floats = 1 / (1 + variances)
    return noise


def blend(channel: Channel, vectors: Floats, people: Array) -> Affine:
    """The map that follows the projection, given the `projected` photos of new people.

    The mean moves in every part, so that sharing this camera no longer counts as sharing a condition. The old
    covariance counts as one degree of freedom for each direction, plus as many as the new one has. So it always keeps
    half the weight, and with it what it learned of masks and glasses.
    """
    _, labels, counts = np.unique(people, return_inverse=True, return_counts=True)
    mean = 1 / counts[labels] @ vectors / (len(counts) + _PRIOR_PEOPLE)
    deviation = np.sqrt(noise_of(channel))
    size, freedom, weights = len(deviation), len(people) - len(counts), np.eye(vectors.shape[1])
    scatter = Scatter.of(np.divide(vectors[:, :size], deviation), people).deviations
    if np.trace(scatter) > 0:
        # Vectors are scaled to one length afterwards, so only the shape of a covariance matters.
        share = freedom / (2 * freedom + size)
        values, axes = np.linalg.eigh((1 - share) * np.eye(size) + share * scatter * size / np.trace(scatter))
        weights[:size, :size] = (axes / np.sqrt(values)) @ axes.T * deviation / deviation[:, None]
    return Affine(weights.astype(np.float32), (-mean @ weights).astype(np.float32))


def folded(channel: Channel, after: Affine) -> Channel:
    """The channel with a map `after` its projection, as one linear map."""
    first, *rest = channel.metric.steps
    assert isinstance(first, Linear)
    weights = (first.weights[0].T * first.scales[0]) @ after.weights
    joined = Linear.quantise(weights, np.zeros(len(weights)), after.apply(first.bias)[0])
    return replace(channel, metric=replace(channel.metric, steps=(joined, *rest)))


def encoded(embedding: Embedding, projections: Sequence[Floats]) -> Vectors:
    """The stored vectors, given what takes the place of each channel's projection."""
    rest = (replace(each, metric=replace(each.metric, steps=each.metric.steps[1:])) for each in embedding.channels)
    return np.hstack([channel.encode(vectors) for channel, vectors in zip(rest, projections, strict=True)])
