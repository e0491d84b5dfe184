import subprocess
import sys

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit
from scipy.stats import norm

from mien.errors import DataError
from mien.gp.kernels import Basis, Mixture
from mien.gp.posterior import probability


@pytest.mark.parametrize(("rows", "inputs"), [(1, 1), (127, 2), (300, 10), (129, 70)])
def test_kernel_matches_the_papers_formula(rows, inputs):
    rng = np.random.default_rng(rows)
    w = rng.uniform(0.5, 2, 3)
    sigma, mu = rng.uniform(0, 0.5, (3, inputs)) / inputs**0.5, rng.normal(size=(3, inputs)) / inputs
    X, Z = rng.normal(size=(rows, inputs)), rng.normal(size=(9, inputs))
    X[1::7] *= 30
    t = (Z[:, None] - X)[:, :, None]
    expected = (np.exp(-2 * np.pi**2 * sigma**2 * t**2) * np.cos(2 * np.pi * mu * t)).prod(axis=-1) @ w
    values = Basis(Mixture(w, 2 * np.pi * sigma, 2 * np.pi * mu), Z).values(X)
    np.testing.assert_allclose(values, np.vstack([expected, X.T, np.ones(rows)]), rtol=0, atol=1e-12)


def test_kernel_is_zero_at_any_great_distance():
    basis = Basis(Mixture(np.ones(1), np.ones((1, 1)), np.ones((1, 1))), np.zeros((1, 1)))
    assert not basis.component(0, np.logspace(1, 300, 50)[:, None]).any()


@pytest.mark.parametrize("deviation", [0.01, 0.5, 1.99, 2.01, 7, 100])
def test_probability_matches_quadrature(deviation):
    means = [-30, -6, -0.3, 0, 2, 15]
    edges = [-12, -1, -0.3, 0, 0.3, 1, 12]
    expected = [
        quad(lambda t, m=m: expit(m + deviation * t) * norm.pdf(t), -13, 13, points=edges, epsabs=1e-11)[0]
        for m in means
    ]
    np.testing.assert_allclose(probability(means, deviation**2), expected, rtol=0, atol=1e-9)


def test_probability_at_the_edges():
    means = np.array([[-1e4, -20, 0], [1, 20, 1e4]])
    np.testing.assert_allclose(probability(means, 0), expit(means), rtol=1e-12)
    assert probability(0, 9) == 0.5
    assert np.isnan(probability([np.nan, 1], [1, np.nan])).all()
    with pytest.raises(DataError, match="negative"):
        probability(0, -1)


def test_predictor_imports_no_training_library():
    code = "import sys, mien.gp.posterior; print({'sklearn', 'scipy.linalg'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
