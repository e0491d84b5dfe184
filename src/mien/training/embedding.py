"""Learn a recipe's channels."""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce

import numpy as np

from mien._internal.arrays import Array, Bools, Floats, Indices
from mien._internal.parallel import Progress, batches, silent, threaded
from mien.descriptors.base import Descriptor
from mien.descriptors.estimator import describe_all
from mien.faces.aligned import Aligned
from mien.faces.finder import FaceFinder
from mien.metrics.base import Metric
from mien.metrics.ddml_training import learn_ddml
from mien.metrics.scatter import Scatter
from mien.model.embedding import Channel, Embedding
from mien.model.recipes import WHITENED, ChannelRecipe, Recipe
from mien.training.faceset import FaceSet, sample_rows
from mien.training.nuisance import Nuisance, learn_nuisance

_UNLABELLED_FACES, _SCALING_FACES = 4000, 512
# To learn which directions tell people apart, patches need at least this many people, and use at most this many faces.
_DISCRIMINANT_PEOPLE, _DISCRIMINANT_FACES = 1000, 20_000
_STREAMED = 5000  # faces that are described at a time; more than this many are never held at once


def train_embeddings(
    recipe: Recipe,
    faces: FaceSet,
    folds: Sequence[Bools] = (),
    finder: FaceFinder | None = None,
    seed: int = 0,
    progress: Progress = silent,
) -> list[Embedding]:
    """The embedding of all `faces`, then a fold model for each of `folds`, whose metrics learn without its people.

    `finder` locates the landmarks again on faces that are painted with the recipe's conditions.
    """
    learned: list[list[Channel]] = []
    steps = len(recipe.channels) * (2 + len(folds))
    for spec in recipe.channels:
        done = len(learned) * (2 + len(folds))
        progress("learning the embedding", done, steps)
        descriptor = _descriptor(spec, faces, folds, seed)
        describe, nuisance = partial(_described, spec, descriptor), None
        if finder and recipe.conditions:
            nuisance = learn_nuisance(faces, recipe.conditions, describe, finder, np.random.default_rng(seed))
        channels: list[Channel] = []
        for metric, sample in _metrics(spec, describe, faces, [np.zeros(len(faces), bool), *folds], nuisance, seed):
            channels.append(scaled_channel(spec, descriptor, metric, sample))
            progress("learning the embedding", done + 1 + len(channels), steps)
        learned.append(channels)
    return [Embedding(channels) for channels in zip(*learned, strict=True)]


def reserved_rows(people: Array, folds: Sequence[Bools]) -> Bools | None:
    """The rows that are in no fold, if they are of enough people for a descriptor to learn who is who from."""
    reserved = ~np.any([np.zeros(len(people), bool), *folds], axis=0)
    repeated = np.unique(people[reserved], return_counts=True)[1] > 1
    return reserved if repeated.sum() >= _DISCRIMINANT_PEOPLE else None


def _descriptor(spec: ChannelRecipe, faces: FaceSet, folds: Sequence[Bools], seed: int) -> Descriptor:
    """All fold models share it, so it learns to tell people apart only from those who are in no fold."""
    trainer, most = spec.descriptor.build(seed), _STREAMED
    if (
        "discriminant" in trainer.get_params()
        and folds
        and (reserved := reserved_rows(faces.people, folds)) is not None
    ):
        trainer, faces, most = trainer.set_params(discriminant=True), faces[reserved], _DISCRIMINANT_FACES
    faces = faces[sample_rows(faces.people, most, most, np.random.default_rng(seed))]
    descriptor: Descriptor = trainer.fit(spec.crop.cut(faces.read()), faces.people).descriptor_
    return descriptor


def _described(spec: ChannelRecipe, descriptor: Descriptor, faces: FaceSet) -> Floats:
    return describe_all(descriptor, spec.crop.cut(faces.read()))


def _metrics(
    spec: ChannelRecipe,
    describe: Callable[[FaceSet], Floats],
    faces: FaceSet,
    folds: Sequence[Bools],
    nuisance: Nuisance | None,
    seed: int,
) -> Iterator[tuple[Metric, Floats]]:
    """A metric without each fold, and descriptors that it learned from.

    A large set is streamed into its covariances, where the metric can learn from those alone.
    """
    streamed = len(faces) > _STREAMED and hasattr(spec.metric.build(seed), "fit_scatter")
    rows = np.sort(np.random.default_rng(seed).permutation(len(faces))[: _STREAMED if streamed else None])
    described, whole = describe(faces[rows]), _scatter(describe, faces) if streamed else None
    for held in folds:
        trainer, sample = spec.metric.build(seed), described[~held[rows]] if held.any() else described
        extra = nuisance.without(faces.people[held]) if nuisance else {}
        if whole is None:
            trainer.fit(sample, faces.people[~held], **extra)
        else:
            trainer.fit_scatter(whole - _scatter(describe, faces[held]) if held.any() else whole, sample, **extra)
        yield trainer.metric_, sample


def _scatter(describe: Callable[[FaceSet], Floats], faces: FaceSet) -> Scatter:
    _, labels, counts = np.unique(faces.people, return_inverse=True, return_counts=True)
    batch_of = ((counts.cumsum() - 1) // _STREAMED)[labels]
    parts = (faces[batch_of == batch] for batch in np.unique(batch_of))
    return reduce(operator.add, (Scatter.of(describe(part), part.people) for part in parts))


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
    faces, which that of the whole score is not. So fold models that learned from fewer people score on one scale.
    """
    vectors = metric.project(described[:: max(len(described) // _SCALING_FACES, 1)])
    centred = vectors - vectors.mean(axis=0)
    spread = np.std((centred * metric.similarity.fused.cross) @ centred.T)
    # New faces reach further than training faces do, most of all after whitening.
    step = 1.5 * float(np.abs(vectors).max()) / 127
    return Channel(spec.name, spec.crop, descriptor, metric, step, spec.weight / max(float(spread), 1e-6))
