"""Made-up templates, for tests of the gallery that need many people and no photos."""

from functools import cache

import numpy as np
from portraits import HOPPER, head

import mien


@cache
def real():
    return mien.load().embed(head(HOPPER))


def strangers(count, seed=0):
    """Random vectors with the spread that the bundled model gives, and the quality of a good photo."""
    embedding = mien.load().embedding
    steps = np.repeat([channel.step for channel in embedding.channels], np.diff(embedding.bounds))
    vectors = np.random.default_rng(seed).normal(size=(count, len(steps)))
    for part in np.split(vectors, embedding.similarity.starts[1:], axis=1):
        part /= np.sqrt(np.square(part).mean(axis=1, keepdims=True))
    vectors[:, -len(embedding.population.discounts) :] = 0  # the measures of an average face
    vectors /= steps
    return [like_real(vector) for vector in vectors]


def again(template, seed=0):
    """Another photo of the same person."""
    return like_real(0.95 * template.vector + 0.3 * strangers(1, 10_000 + seed)[0].vector)


def like_real(vector):
    return mien.Template(np.rint(vector).clip(-127, 127).astype(np.int8), real().quality, real().embedding)


def numbered(templates):
    return [(f"member {index:05}", template) for index, template in enumerate(templates)]
