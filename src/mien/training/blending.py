"""Blend a Joint Bayesian channel with the statistics of new people.

In the space that the channel projects to, the covariances within and between its training people are diagonal,
1 - r and r. The new people's are added to them, and the directions are solved for again. Templates keep their size.
"""

from dataclasses import dataclass, replace

import numpy as np

from mien._internal.arrays import Array, Floats
from mien._internal.linear import Linear
from mien.metrics.appraisal import Appraisal
from mien.metrics.base import Metric
from mien.metrics.joint_bayesian import BOLDNESS, people_axes
from mien.metrics.likelihood import ratio_terms
from mien.metrics.projections import Normalise
from mien.metrics.scatter import Scatter
from mien.model.embedding import Channel

_RELEASED_BOLDNESS = 2.0  # of the metrics in format 1
_FULL_TRUST = 100  # differences between one person's photos; fewer give a covariance that counts for less


@dataclass(frozen=True)
class Blend:
    """The weights of the new people's covariances, against 1 for the old."""

    within: float
    between: float


def can_blend(channel: Channel) -> bool:
    kinds = [type(step) for step in channel.metric.steps]
    return kinds in ([Linear, Normalise], [Linear, Appraisal]) and bool(channel.metric.similarity.own[0] < 0)


def projected(channel: Channel, descriptors: Floats) -> Floats:
    return channel.metric.steps[0].apply(descriptors)


def blended(channel: Channel, vectors: Floats, people: Array, blend: Blend) -> Metric:
    """A metric that takes `projected` vectors. The parts that tell of conditions pass through it unchanged."""
    similarity = channel.metric.similarity
    size = [*similarity.starts, len(similarity.cross)][1]
    population, last = channel.metric.population, channel.metric.steps[1]
    boldness = BOLDNESS if population else _RELEASED_BOLDNESS
    bold = -2 * similarity.own[:size] / similarity.cross[:size]
    r = bold / (bold + boldness * (1 - bold))
    scatter = Scatter.of(vectors[:, :size], people)
    trust = min((scatter.photos - scatter.people) / _FULL_TRUST, 1.0)
    within = np.diag(1 - r) + trust * blend.within * scatter.within()
    directions, variances = people_axes(within, np.diag(r) + trust * blend.between * scatter.between(), size)
    weights, centre = np.eye(vectors.shape[1], dtype=np.float32), np.zeros(vectors.shape[1], np.float32)
    weights[:size, :size], centre[:size] = directions, scatter.mean
    cross, own, _, _ = ratio_terms(boldness * variances)
    if isinstance(last, Appraisal):
        cohort = np.linalg.solve(directions, last.cohort.weights[0].T * last.cohort.scales[0])
        last = replace(last, cohort=Linear.quantise(cohort, np.zeros(size), last.cohort.bias[0]))
    return Metric(
        (Linear.quantise(weights, centre), last),
        replace(similarity, cross=np.append(cross, similarity.cross[size:]), own=np.append(own, similarity.own[size:])),
        population and replace(population, variances=boldness * variances),
    )


def folded(channel: Channel, metric: Metric) -> Channel:
    """The channel followed by a `blended` metric, with one linear map in place of two."""
    first, second = channel.metric.steps[0], metric.steps[0]
    assert isinstance(first, Linear)
    assert isinstance(second, Linear)
    inner, outer = (step.weights[0].T * step.scales[0] for step in (first, second))
    joined = Linear.quantise(inner @ outer, np.zeros(len(inner)), second.apply(first.bias)[0])
    return replace(channel, metric=replace(metric, steps=(joined, *metric.steps[1:])))
