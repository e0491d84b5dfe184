import numpy as np
import pytest

from mien.gp.exact import Exact
from mien.gp.laplace import Sample
from mien.gp.search import Space
from mien.gp.sparse import Sparse


def problem(periodic=True, ard=True, linear=True):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 3))
    y = X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(size=60) > 0
    space = Space(np.array([1.0, 0.7, 1.6]), 2 if periodic else 1, ard, periodic, linear)
    theta = rng.normal(0, 0.6, len(space.bounds().lb))
    return Sample(X, y.astype(float), rng.uniform(0.3, 3, 60)), space, theta


FORMS = {
    "exact": Exact,
    "sparse": lambda prior, sample, guess=None: Sparse(prior, sample, sample.X[:12] + 0.1, guess),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("periodic", [True, False])
@pytest.mark.parametrize("ard", [True, False])
@pytest.mark.parametrize("linear", [True, False])
def test_gradient_matches_finite_differences(form, periodic, ard, linear):
    sample, space, theta = problem(periodic, ard, linear)

    def fit(theta):
        return FORMS[form](space.prior(theta), sample)

    steps = 1e-4 * np.eye(len(theta))
    expected = [(fit(theta + h).log_evidence - fit(theta - h).log_evidence) / 2e-4 for h in steps]
    np.testing.assert_allclose(space.derivatives(fit(theta).gradient()), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("badness", [0.1, 5, 1000])
def test_mode_does_not_depend_on_the_guess(form, badness):
    sample, space, theta = problem()
    cold = FORMS[form](space.prior(theta), sample)
    guess = cold.f + badness * np.random.default_rng(1).normal(size=60)
    warm = FORMS[form](space.prior(theta), sample, guess)
    np.testing.assert_allclose(warm.f, cold.f, atol=1e-6)
    assert warm.log_evidence == pytest.approx(cold.log_evidence, abs=1e-6)
