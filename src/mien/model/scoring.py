"""From stored vectors to what the decision sees: similarities that allow for pooled photos, and each face's quality."""

from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Array, Floats
from mien.faces.quality import SINGLENESS
from mien.metrics.likelihood import Terms, ratio_terms
from mien.model.embedding import Embedding
from mien.model.template import Vectors

_NOISE_LEVELS = 40  # a pool's noise is rounded up to this many steps, so that pools can be scored in groups


@dataclass(frozen=True, eq=False)
class Unpacked:
    """Faces that are ready to be compared. `quality` ends with the measures that the metric keeps in its vectors.

    `noise` is the share of one photo's noise that each vector keeps. `discount` is taken off each face's similarity in
    identity, because that means less for a face with many look-alikes.
    """

    vectors: Floats
    quality: Floats
    noise: Floats
    discount: Floats

    def __getitem__(self, rows: slice | Array) -> "Unpacked":
        return Unpacked(self.vectors[rows], self.quality[rows], self.noise[rows], self.discount[rows])


def unpack(embedding: Embedding, vectors: Vectors, quality: Floats) -> Unpacked:
    values, noise, channel = vectors.astype(np.float32), np.ones(len(vectors), np.float32), embedding.channels[0]
    if (population := embedding.population) is None:
        return Unpacked(values, quality, noise, 0 * noise)
    size, step = len(population.variances), np.float32(channel.step)
    if (pooled := quality[:, SINGLENESS] < 1).any():
        # Each photo's vector has a mean square of 1, so the shortfall of their mean tells how much they differ. Photos
        # that hardly differ, such as a clip's frames, keep the noise of one photo, however many they are.
        spread = size - np.square(values[pooled, :size] * step).sum(axis=1)
        kept = np.clip(1 - spread / population.spread, quality[pooled, SINGLENESS], 1)
        noise[pooled] = np.ceil(kept * _NOISE_LEVELS - 1e-3).clip(1, _NOISE_LEVELS - 1) / _NOISE_LEVELS
    measures = values[:, values.shape[1] - len(population.discounts) :] * step
    quality = np.hstack([quality, measures])
    quality[:, SINGLENESS] = noise
    return Unpacked(values, quality, noise, (measures * population.discounts).sum(axis=1) * np.float32(channel.weight))


def pair_similarities(embedding: Embedding, a: Unpacked, b: Unpacked) -> Floats:
    """`(pairs, parts)` for rows of `a` and `b` taken in step, or for one row against many. Exactly symmetric."""
    similarities = embedding.similarity.pairs(a.vectors, b.vectors)
    if (pooled := np.minimum(a.noise, b.noise) < 1).any():
        cross, own_a, own_b, constant = _terms(embedding, *(v[pooled] for v in np.broadcast_arrays(a.noise, b.noise)))
        x, y = (each[pooled, : cross.shape[1]] for each in np.broadcast_arrays(a.vectors, b.vectors))
        similarities[pooled, 0] = (cross * (x * y) + (own_a * (x * x) + own_b * (y * y))).sum(axis=1) + constant
    similarities[:, 0] -= a.discount + b.discount
    return similarities


def all_similarities(embedding: Embedding, a: Unpacked, b: Unpacked) -> Floats:
    """`(len(a), len(b), parts)` for every row of `a` with every row of `b`."""
    similarities = embedding.similarity.matrix(a.vectors, b.vectors)
    similarities[..., 0] -= a.discount[:, None] + b.discount
    if min(a.noise.min(initial=1), b.noise.min(initial=1)) < 1:
        queries = query_vectors(embedding, a)
        for noise in np.unique(a.noise):
            rows = a.noise == noise
            similarities[rows, :, 0] = queries[rows] @ index_vectors(embedding, b, float(noise)).T
    return similarities


def query_vectors(embedding: Embedding, faces: Unpacked) -> Floats:
    """Each identity vector, its squares, its discount, and 1."""
    identity = faces.vectors[:, embedding.similarity.counts]
    return np.column_stack([identity, identity**2, faces.discount, np.ones_like(faces.discount)])


def index_vectors(embedding: Embedding, faces: Unpacked, query_noise: float = 1.0) -> Floats:
    """Their inner product with `query_vectors` is the similarity in identity, to queries with that much noise."""
    identity = faces.vectors[:, embedding.similarity.counts]
    levels, rows = np.unique(faces.noise, return_inverse=True)
    cross, own_query, own, constant = (
        each[rows] for each in _terms(embedding, np.full_like(levels, query_noise), levels)
    )
    rest = (own * identity**2).sum(axis=1) + constant - faces.discount
    return np.column_stack([cross * identity, own_query, -np.ones_like(rest), rest])


def _terms(embedding: Embedding, noise_a: Array, noise_b: Array) -> Terms:
    """A row for each pair of noises, in the units of stored vectors."""
    if embedding.population is None:
        similarity = embedding.similarity
        cross, own = (
            np.tile(each[similarity.counts], (len(noise_a), 1)) for each in (similarity.cross, similarity.own)
        )
        return Terms(cross, own, own, np.zeros(len(noise_a), np.float32))
    channel = embedding.channels[0]
    cross, own_a, own_b, constant = ratio_terms(embedding.population.variances, noise_a, noise_b)
    scale = channel.scales[0]
    return Terms(scale * cross, scale * own_a, scale * own_b, np.float32(channel.weight) * constant)
