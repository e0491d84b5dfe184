"""Adaptive scales (Zhou and Cao, section 1.2): more pyramid levels where the face says more about identity."""

import numpy as np
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from mien._internal.arrays import Array, Floats, Indices
from mien.descriptors.lbp import LBP_BINS
from mien.descriptors.patches.cells import CodeCells
from mien.faces.aligned import Aligned
from mien.metrics.pairs import draw_pairs

FEATURES = 200
_PAIRS = 2000
_STRIDE, _SIDE = 5, 16  # candidate places lie this far apart, and each is a square of this side


def adaptive_scales(faces: Aligned, people: Array, anchors: Floats, most: int, seed: int) -> Indices:
    """For each of `anchors`, given as x, y in the faces' frame, a number of scales from 1 to `most`.

    AdaBoost picks located stumps on the distance between a pair's LBP histograms. Each anchor takes the
    error of the nearest one, and the anchors are cut by that error into classes of equal size.
    """
    rng = np.random.default_rng(seed)
    pairs, same = draw_pairs(people, rng)
    chosen = rng.permutation(len(pairs))[:_PAIRS]
    pairs, same = pairs[chosen], same[chosen]
    (left, top), (right, bottom) = anchors.min(axis=0), anchors.max(axis=0) + _STRIDE
    places = np.mgrid[left:right:_STRIDE, top:bottom:_STRIDE].reshape(2, -1).T.astype(np.float32, order="C")
    distances = np.array([_distances(faces[pair], places) for pair in pairs])
    stump = DecisionTreeClassifier(max_depth=1, max_features="sqrt")
    boosted = AdaBoostClassifier(stump, n_estimators=FEATURES, random_state=seed).fit(distances, same)
    picked = np.array([max(tree.tree_.feature[0], 0) for tree in boosted.estimators_])
    # A stump's weighted error depends on its round, so each feature is judged alone.
    errors = np.array([np.mean((column < np.median(column)) != same) for column in distances.T[picked]])
    nearest = np.linalg.norm(anchors[:, None] - places[picked], axis=2).argmin(axis=1)
    ranks = np.argsort(np.argsort(errors[nearest], kind="stable"))
    return most - ranks * most // len(anchors)


def _distances(pair: Aligned, places: Floats) -> Floats:
    difference = np.zeros((len(places), 1, LBP_BINS), np.float32)
    CodeCells(1, _SIDE, None).add(
        pair.images, np.array([places, places]), np.array([1, -1], np.float32), None, difference
    )
    lengths: Floats = np.linalg.norm(difference[:, 0], axis=1)
    return lengths
