"""Learn a recipe's channels."""

import inspect
from collections.abc import Sequence

import numpy as np

from mien._internal.arrays import Array, Bools, Floats, Indices
from mien._internal.parallel import Progress, batches, silent, threaded
from mien.descriptors.base import Descriptor
from mien.descriptors.estimator import describe_all
from mien.faces.aligned import Aligned
from mien.metrics.base import Metric
from mien.metrics.ddml_training import learn_ddml
from mien.model.embedding import Channel, Embedding
from mien.model.recipes import WHITENED, ChannelRecipe, Recipe
from mien.training.faceset import FaceSet
from mien.training.nuisance import Nuisances

_UNLABELLED_FACES, _SCALING_FACES = 4000, 512


def train_embeddings(
    recipe: Recipe,
    chips: Aligned,
    people: Array,
    subsets: Sequence[Bools],
    seed: int = 0,
    progress: Progress = silent,
    teachers: Sequence[FaceSet] = (),
) -> list[Embedding]:
    """One embedding for each subset of the faces. They share their descriptors, and differ in their metrics.

    `teachers` show how one person's photos differ under other cameras.
    """
    sources = Nuisances(chips, people, teachers, np.random.default_rng(seed), made_up=recipe.robust)
    steps = len(recipe.channels) * (1 + len(subsets))
    learned: list[list[Channel]] = []
    for spec in recipe.channels:
        progress("learning the embedding", len(learned) * (1 + len(subsets)), steps)
        faces = spec.crop.cut(chips)
        descriptor = spec.descriptor.build(seed).fit(faces, people).descriptor_
        described = describe_all(descriptor, faces)
        nuisances = sources.under(descriptor, spec.crop, described)
        channels = []
        for subset in subsets:
            trainer, rows = spec.metric.build(seed), slice(None) if subset.all() else subset
            extra = {}
            if nuisances and "nuisance" in inspect.signature(trainer.fit).parameters:
                extra["nuisance"] = np.concatenate([nuisance.without(people[~subset]) for nuisance in nuisances])
            seen = described[rows]
            channels.append(scaled_channel(spec, descriptor, trainer.fit(seen, people[rows], **extra).metric_, seen))
            progress("learning the embedding", len(learned) * (1 + len(subsets)) + 1 + len(channels), steps)
        learned.append(channels)
    return [Embedding(channels) for channels in zip(*learned, strict=True)]


def unlabelled_descriptor(spec: ChannelRecipe, chips: Aligned, seed: int = 0) -> Descriptor:
    descriptor: Descriptor = spec.descriptor.build(seed).fit(_unlabelled(spec, chips, seed)).descriptor_
    return descriptor


def _unlabelled(spec: ChannelRecipe, chips: Aligned, seed: int) -> Aligned:
    return spec.crop.cut(chips[np.random.default_rng(seed).permutation(len(chips))[:_UNLABELLED_FACES]])


def whitened_channel(
    spec: ChannelRecipe, chips: Aligned, seed: int = 0, descriptor: Descriptor | None = None
) -> Channel:
    """The channel learned without any label: its `descriptor`, unless that is given, whitened PCA and the cosine."""
    descriptor = descriptor or unlabelled_descriptor(spec, chips, seed)
    described = describe_all(descriptor, _unlabelled(spec, chips, seed))
    stage = spec.metric if spec.metric.trainer == WHITENED.trainer else WHITENED
    return scaled_channel(spec, descriptor, stage.build(seed).fit(described).metric_, described)


def paired_channel(
    spec: ChannelRecipe, whitened: Channel, chips: Aligned, pairs: Indices, same: Bools, seed: int = 0
) -> Channel:
    """A `whitened_channel` with DDML on top, learned from `pairs` of rows of `chips` alone."""
    rows, places = np.unique(pairs, return_inverse=True)
    project = lambda batch: whitened.metric.project(whitened.describe(chips[rows[batch]]))  # noqa: E731
    vectors = np.concatenate(list(threaded(project, batches(len(rows), 128))))
    top = learn_ddml(vectors, places.reshape(pairs.shape), same, seed=seed)
    metric = Metric(whitened.metric.steps + top.steps, top.similarity)
    return scaled_channel(
        spec, whitened.descriptor, metric, whitened.describe(chips[rows[:: max(len(rows) // _SCALING_FACES, 1)]])
    )


def scaled_channel(spec: ChannelRecipe, descriptor: Descriptor, metric: Metric, described: Floats) -> Channel:
    """Choose the channel's step and weight from a sample of the descriptors that the metric learned from.

    The weight comes from the cross term alone, each face against itself included. Its spread is much the same for new
    faces, which that of the whole score is not. So twins that learned from fewer people score on one scale.
    """
    vectors = metric.project(described[:: max(len(described) // _SCALING_FACES, 1)])
    centred = vectors - vectors.mean(axis=0)
    spread = np.std((centred * metric.similarity.fused.cross) @ centred.T)
    # New faces reach further than training faces do, most of all after whitening.
    step = 1.5 * float(np.abs(vectors).max()) / 127
    return Channel(spec.name, spec.crop, descriptor, metric, step, spec.weight / max(float(spread), 1e-6))
