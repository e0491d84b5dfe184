"""Train the detector's trees: Real AdaBoost (Schapire and Singer 1999) on histograms of quantised features."""

import numpy as np

from mien._internal.arrays import Array, Bools, Doubles, Indices
from mien._internal.jit import kernel
from mien.faces.channels import LEVELS, Channels
from mien.faces.trees import STAGE, Trees

_SHRINKAGE = 0.5
_UNIT = 64  # votes are whole numbers, in this many parts of one log-odds
_FEATURES_TRIED = 256  # by each tree
_STAGE_LOSS = 0.004  # the share of the faces that would pass which one stage may drop early


def boost(faces: Channels, others: Channels, stages: int, recall: float, rng: np.random.Generator) -> Trees:
    """Trees that pass about the share `recall` of the windows on `faces`."""
    columns = np.ascontiguousarray(np.concatenate([faces, others]).T)
    is_face = np.arange(columns.shape[1]) < len(faces)
    scores, grown, trace = np.zeros(len(is_face)), [], []
    for count in range(1, stages * STAGE + 1):
        # Logistic weights (Collins, Schapire and Singer 2002), so that a few hopeless faces don't take over.
        weights = 1 / (1 + np.exp(np.where(is_face, scores, -scores) / _UNIT))
        tried = rng.choice(len(columns), _FEATURES_TRIED, replace=False)
        features, limits, votes, leaves = _grow(columns, tried, is_face, weights)
        grown.append((features, limits, votes))
        scores += votes[leaves]
        if count % STAGE == 0:
            trace.append(scores[is_face])
    # Direct backward pruning (Zhang and Viola 2007): earlier floors spare the faces that pass the last.
    last = np.quantile(trace[-1], 1 - recall)
    floors = np.quantile(np.array(trace)[:, trace[-1] >= last], _STAGE_LOSS, axis=1)
    features, limits, votes = map(np.array, zip(*grown, strict=True))
    return Trees(features, limits.astype(np.int16), votes, np.floor(floors).astype(np.int16))


def _grow(columns: Channels, tried: Indices, is_face: Bools, weights: Doubles) -> tuple[Array, Array, Array, Array]:
    """One tree's features, limits and votes, and the leaf of each window."""
    labels = is_face.astype(np.uint8)
    [root] = _best_splits(_histograms(columns, tried, labels, weights, 2), tried)
    right = columns[root[0]] >= root[1]
    children = _best_splits(_histograms(columns, tried, labels + 2 * right.astype(np.uint8), weights, 4), tried)
    passed = [columns[feature] >= limit for feature, limit in children]
    leaves = np.where(right, 2 + passed[1], passed[0])
    masses = np.bincount(2 * leaves + labels, weights, 8).reshape(4, 2) + 1e-4 * weights.sum()
    votes = np.rint(_UNIT * _SHRINKAGE * np.log(masses[:, 1] / masses[:, 0])).astype(np.int16)
    features, limits = np.transpose([root, *children])
    return features, limits, votes, leaves


def _best_splits(histograms: Doubles, tried: Indices) -> list[tuple[int, int]]:
    """For each node, the feature and limit that leave the classes least mixed."""
    below = histograms.cumsum(axis=2)
    above = below[..., -1:] - below
    mixed = np.sqrt(below[:, ::2] * below[:, 1::2]) + np.sqrt(above[:, ::2] * above[:, 1::2])
    best = (divmod(int(mixed[:, node].argmin()), LEVELS) for node in range(mixed.shape[1]))
    return [(int(tried[index]), level + 1) for index, level in best]


@kernel
def _histograms(columns: Channels, tried: Indices, groups: Array, weights: Doubles, count: int) -> Doubles:
    """The weight at each level of each feature, in each of `count` groups of windows."""
    histograms = np.zeros((len(tried), count, LEVELS))
    for index in range(len(tried)):
        column, histogram = columns[tried[index]], histograms[index]
        for i in range(len(column)):
            histogram[groups[i], np.uint8(column[i])] += weights[i]
    return histograms
