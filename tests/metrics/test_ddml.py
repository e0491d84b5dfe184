import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from mien.errors import DataError
from mien.metrics.ddml import Network
from mien.metrics.ddml_training import DDML, pair_loss
from mien.metrics.pairs import draw_pairs
from mien.metrics.projections import Affine
from mien.metrics.whitened import WhitenedPCA


def population(seed):
    """Identity lies in 6 of 24 dimensions, and the rest is noise."""
    rng = np.random.default_rng(seed)
    people = np.arange(600) // 4
    X = rng.normal(size=(600, 24))
    X[:, :6] = rng.normal(size=(150, 6))[people] + 0.2 * X[:, :6]
    return X.astype(np.float32), people


def test_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    network = Network(tuple(Affine(rng.normal(size=(4, 4)), rng.normal(size=4)) for _ in range(2)))
    arguments = rng.normal(size=(2, 9, 4)), rng.random(9) < 0.5, 5.0
    loss, gradients = pair_loss(network, *arguments)
    arrays = [array for layer in network.layers for array in (layer.weights, layer.bias)]
    for array, gradient in zip(arrays, gradients, strict=True):
        for index in np.ndindex(array.shape):
            array[index] += 1e-7
            assert (pair_loss(network, *arguments)[0] - loss) / 1e-7 == pytest.approx(gradient[index], abs=1e-4)
            array[index] -= 1e-7


@pytest.mark.parametrize("ddml", [DDML(), DDML(shrinkage=1, epochs=60)], ids=["default", "network alone"])
def test_it_beats_whitening_on_new_people(ddml):
    (X, people), (test, strangers) = population(0), population(1)
    pairs, same = draw_pairs(strangers, np.random.default_rng(0))
    plain, learned = (
        roc_auc_score(same, clone(metric).fit(X, people).score_pairs(*test[pairs.T]))
        for metric in (WhitenedPCA(), ddml)
    )
    assert learned > plain + 0.05


def test_drawn_pairs_are_labelled_rightly_and_capped():
    people = np.random.default_rng(0).permutation(np.repeat(list("abcd"), [1, 2, 3, 90]))
    pairs, same = draw_pairs(people, np.random.default_rng(0))
    np.testing.assert_array_equal(people[pairs[:, 0]] == people[pairs[:, 1]], same)
    assert (pairs[:, 0] != pairs[:, 1]).all()
    assert same.sum() == (~same).sum() == 1 + 3 + 20


def test_listed_pairs_give_the_same_metric_as_drawn_ones():
    X, people = population(0)
    pairs, same = draw_pairs(people, np.random.default_rng(0))
    projected = DDML().fit(X, pairs=pairs, same=same).transform(X)
    np.testing.assert_array_equal(projected, DDML().fit(X, people).transform(X))
    assert projected.dtype == np.float32


@pytest.mark.parametrize(
    "labels",
    [
        {},
        {"y": np.arange(600)},
        {"pairs": [[0, 1], [2, 3]], "same": [True, True]},
        {"pairs": [[0, 1], [2, 600]], "same": [True, False]},
        {"pairs": [[0, 1], [2, 3]], "same": [1, -1]},
    ],
)
def test_unusable_labels_are_refused(labels):
    with pytest.raises(DataError):
        DDML().fit(population(0)[0], **labels)
