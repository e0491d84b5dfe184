import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import mien
from mien.training.comparison import Comparison
from mien.training.refit import moved, regress


def test_the_regression_matches_scikit_learn():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 4)), rng.uniform(0.2, 2, 300)
    y = X @ [2, -1, 0, 0.5] + rng.logistic(size=300) > 0
    mode, root = regress(X, y, weights, np.zeros(4), np.full(4, 0.5))
    oracle = LogisticRegression(C=0.25, fit_intercept=False, tol=1e-10).fit(X, y, weights)
    np.testing.assert_allclose(mode, oracle.coef_[0], atol=1e-4)
    curvature = (X.T * weights * oracle.predict_proba(X).prod(axis=1)) @ X + 4 * np.eye(4)
    np.testing.assert_allclose(root.T @ root, np.linalg.inv(curvature), atol=1e-5)


def test_a_moved_posterior_follows_its_formula():
    rng, old = np.random.default_rng(0), mien.load().decision.posterior
    x = rng.normal(size=(50, len(old.centre)))
    X, size = old.centre + x * old.spread, x.shape[1] + 2
    coefficients, root = np.r_[0.6, rng.normal(size=size - 1)], rng.normal(size=(size, size))
    mean, variance = old.latent(X)
    features = np.column_stack([mean, x, np.ones(50)])
    expected = features @ coefficients, 0.36 * variance + ((features @ root.T) ** 2).sum(axis=1)
    np.testing.assert_allclose(moved(old, coefficients, root).latent(X), expected, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("before", "after", "fault"),
    [
        ({}, {"eer": 0.08}, "equal error rate rose"),
        ({}, {"false_accepts": 0.01}, "false accepts rose"),
        ({}, {"true_accepts": 0.7}, "true accepts fell"),
        ({}, {"log_loss": 0.3}, "no better"),
        ({"false_accepts": 0.02}, {"true_accepts": 0.7}, None),  # the price of keeping to the target
        ({}, {}, None),
    ],
)
def test_what_counts_as_worse(before, after, fault):
    usual = {"far": 0.001, "eer": 0.05, "false_accepts": 0.0005, "true_accepts": 0.8, "log_loss": 0.2}
    found = Comparison(usual | before, usual | {"log_loss": 0.1} | after).fault
    assert fault in found if fault else found is None
