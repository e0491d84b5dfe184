import numpy as np
import pytest
from scipy.spatial.distance import cdist

from mien.metrics.base import Similarity
from mien.metrics.euclidean import Euclidean
from mien.metrics.projections import Normalise

A, B = np.random.default_rng(0).normal(size=(2, 5, 10)).astype(np.float32)
CROSS, OWN = np.random.default_rng(1).normal(size=(2, 10)).astype(np.float32)
SIMILARITY = Similarity(CROSS, OWN, np.array([0, 3, 4]), np.array([True, False, True]))


def test_each_part_is_its_own_sum():
    parts = range(3), range(3, 4), range(4, 10)
    expected = np.array(
        [
            [
                [sum(CROSS[i] * a[i] * b[i] + OWN[i] * (a[i] ** 2 + b[i] ** 2) for i in part) for part in parts]
                for b in B
            ]
            for a in A
        ]
    )
    np.testing.assert_allclose(SIMILARITY.matrix(A, B), expected, atol=1e-5)
    np.testing.assert_allclose(SIMILARITY.pairs(A, B), expected[range(5), range(5)], atol=1e-5)
    np.testing.assert_allclose(SIMILARITY.fused.matrix(A, B)[..., 0], expected[..., 0] + expected[..., 2], atol=1e-5)


def test_pairs_are_exactly_symmetric():
    np.testing.assert_array_equal(SIMILARITY.pairs(A, B), SIMILARITY.pairs(B, A))


@pytest.mark.parametrize("part", [None, 5, 4])
def test_euclidean_is_the_negative_squared_distance(part):
    fitted, step = Euclidean(part).fit(A), part or 10
    expected = [-cdist(A[:, at : at + step], B[:, at : at + step], "sqeuclidean") for at in range(0, 10, step)]
    np.testing.assert_allclose(fitted.metric_.similarity.matrix(A, B), np.dstack(expected), atol=1e-4)
    np.testing.assert_allclose(fitted.score_pairs(A, B), sum(expected).diagonal(), atol=1e-4)


def test_parts_are_normalised_apart_and_zero_stays_zero():
    scaled = Normalise(2.0, (0, 2)).apply(np.array([[3, 4, 0, 0, 0], [0, 1, 2, 1, 2]], np.float32))
    np.testing.assert_allclose(scaled, [[1.2, 1.6, 0, 0, 0], [0, 2, 4 / 3, 2 / 3, 4 / 3]], rtol=1e-6)
