"""The unsupervised and restricted protocols: each channel's scores on its own, then their fusion."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mien._internal.arrays import Bools, Doubles, Floats, Indices
from mien._internal.parallel import batches, threaded
from mien.descriptors.base import Descriptor
from mien.evaluation.bench import Bench, faces_key
from mien.evaluation.cache import Entry, key_of
from mien.evaluation.method import Method
from mien.evaluation.protocols.pair_list import PairList
from mien.faces.aligned import Aligned
from mien.model.embedding import Channel
from mien.model.recipes import WHITENED, ChannelRecipe
from mien.model.storage import fingerprint
from mien.training.embedding import paired_channel, unlabelled_descriptor, whitened_channel

_REMEMBERED_BYTES = 1_200_000_000


def fused_scores(bench: Bench, listed: PairList, method: Method) -> Doubles:
    """Of the tested pairs. Restricted weights, like thresholds, come from the other folds' held-out scores."""
    scores = np.column_stack([_channel_scores(bench, listed, method, spec) for spec in method.recipe.channels])
    scores, same, scorable = scores[listed.tested], listed.same[listed.tested], listed.scorable[listed.tested]
    fused: Doubles = scores @ [spec.weight for spec in method.recipe.channels]
    if method.protocol == "restricted" and scores.shape[1] > 1:
        for part in np.unique(listed.parts[scorable]):
            here, rest = scorable & (listed.parts == part), scorable & (listed.parts != part)
            fusion = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))
            fused[here] = fusion.fit(scores[rest], same[rest]).decision_function(scores[here])
    return fused


def project(channel: Channel, chips: Aligned, members: list[Indices], jobs: int | None = None) -> Floats:
    """A vector for each list of rows, from the mean of their descriptors."""

    def mean(batch: slice) -> Floats:
        sizes = np.array([len(rows) for rows in members[batch]])
        described = channel.describe(chips[np.concatenate(members[batch])])
        if sizes.max() > 1:
            described = np.array([rows.mean(axis=0) for rows in np.split(described, sizes.cumsum()[:-1])])
        return channel.metric.project(described)

    return np.concatenate(list(threaded(mean, batches(len(members), max(128 // max(map(len, members)), 1)), jobs)))


def _channel_scores(bench: Bench, listed: PairList, method: Method, spec: ChannelRecipe) -> Doubles:
    """In units of the channel's own deviation. Recipes with a channel in common share its cached scores."""
    spec = replace(spec, weight=1.0, metric=spec.metric if spec.metric.trainer == WHITENED.trainer else WHITENED)
    elsewhere = method.elsewhere(listed.faces_of(np.any(listed.held, axis=0)))
    settings = listed.key, bench.seed, replace(spec, name=""), elsewhere and faces_key(elsewhere)
    memory = _Memory()

    def compute(fold: int, pairs: Bools) -> Entry:
        free = listed.training(fold)
        chips = listed.faces.chips[listed.middles[free & (listed.sizes > 0)]]
        descriptor = unlabelled_descriptor(spec, elsewhere.chips if elsewhere else chips, bench.seed)
        channel = whitened_channel(spec, chips, bench.seed, memory.of(descriptor))
        entry = _scored(bench, listed, channel, pairs)
        if method.protocol == "unsupervised":
            return entry
        bench.cache.put(key_of("unsupervised", *settings, fold), entry)
        known = listed.scorable & free[listed.pairs].all(axis=1)
        rows = listed.middles[listed.pairs[known]]
        channel = paired_channel(spec, channel, listed.faces.chips, rows, listed.same[known], bench.seed)
        return _scored(bench, listed, channel, pairs)

    scores = np.full(len(listed.pairs), np.nan)
    for fold in range(len(listed.held)):
        bench.progress(f"folds of {spec.name}", fold, len(listed.held))
        if (pairs := listed.scorable & (listed.folds == fold)).any():
            entry = bench.cache.get(key_of(method.protocol, *settings, fold), partial(compute, fold, pairs))
            scores[pairs] = entry["scores"]
    return scores


def _scored(bench: Bench, listed: PairList, channel: Channel, pairs: Bools) -> Entry:
    items, places = np.unique(listed.pairs[pairs], return_inverse=True)
    vectors = project(channel, listed.faces.chips, [listed.members[item] for item in items], bench.jobs)
    a, b = vectors[places.reshape(-1, 2).T]
    return {"scores": channel.weight * channel.metric.similarity.fused.pairs(a, b)[:, 0]}


@dataclass
class _Memory:
    """A descriptor that describes each face once. One that learns nothing keeps its rows from fold to fold."""

    descriptor: Descriptor = field(init=False)
    key: str = ""
    rows: dict[str, Floats] = field(default_factory=dict)

    def of(self, descriptor: Descriptor) -> Descriptor:
        if (key := fingerprint(descriptor)) != self.key:
            self.descriptor, self.key, self.rows = descriptor, key, {}
        return self

    def describe(self, faces: Aligned) -> Floats:
        keys = [key_of("face", *face) for face in zip(faces.images, faces.landmarks, strict=True)]
        new = [row for row, key in enumerate(keys) if key not in self.rows]
        described = self.descriptor.describe(faces[np.array(new)]) if new else np.empty((0, 0), np.float32)
        fresh = {keys[row]: vector for row, vector in zip(new, described, strict=True)}
        if new and (len(self.rows) + len(new)) * described[0].nbytes <= _REMEMBERED_BYTES:
            self.rows |= fresh
        return np.array([fresh[key] if key in fresh else self.rows[key] for key in keys])
