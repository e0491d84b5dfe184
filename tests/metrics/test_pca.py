import numpy as np
import pytest

from mien.errors import DataError
from mien.metrics import pca
from mien.metrics.pca import principal_axes


@pytest.mark.parametrize("shape", [(300, 40), (40, 300), (50, 50), (1010, 1030), (1030, 1010)])
def test_axes_equal_the_singular_vectors(shape, monkeypatch):
    monkeypatch.setattr(pca, "_BLOCK", 7 * min(shape))
    X = (np.random.default_rng(0).normal(size=shape) / np.arange(1, shape[1] + 1) + 5).astype(np.float32)
    before = X.copy()
    mean, axes, variances = principal_axes(X, 10, 0)
    _, singular, expected = np.linalg.svd(X - X.mean(axis=0, dtype=float), full_matrices=False)
    np.testing.assert_array_equal(X, before)
    np.testing.assert_allclose(mean, X.mean(axis=0), rtol=1e-5)
    np.testing.assert_allclose(variances, singular[:10] ** 2 / (len(X) - 1), rtol=1e-3)
    np.testing.assert_allclose(np.abs(expected[:10] @ axes), np.eye(10), atol=2e-3)
    assert axes.dtype == variances.dtype == np.float32


@pytest.mark.parametrize("shape", [(200, 30), (30, 200), (1100, 1200)])
def test_components_stop_at_the_rank(shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(shape[0], 4)) @ rng.normal(size=(4, shape[1]))
    assert principal_axes(X, 20, 0)[1].shape == (shape[1], 4)


@pytest.mark.parametrize("X", [np.ones((1, 4)), np.ones((5, 4)), np.full((5, 4), np.nan)])
def test_vectors_without_axes_are_refused(X):
    with pytest.raises(DataError):
        principal_axes(X, 2, 0)
