import numpy as np
from sklearn.decomposition import PCA
from sklearn.metrics.pairwise import cosine_similarity

from mien.metrics.whitened import WhitenedPCA

X = np.random.default_rng(0).normal(3, np.linspace(1, 5, 90), (60, 90))


def test_scores_equal_the_cosine_after_scikit_learns_whitening():
    expected = cosine_similarity(PCA(12, whiten=True, svd_solver="full").fit(X[:40]).transform(X[40:]))
    scores = WhitenedPCA(12, power=1).fit(X[:40]).score_pairs(X[40:-1], X[41:])
    np.testing.assert_allclose(scores, np.diag(expected, 1), atol=1e-4)


def test_the_sample_caps_the_components():
    assert WhitenedPCA(500, samples=10).fit(X).transform(X).shape == (60, 9)
