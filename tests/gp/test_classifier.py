import numpy as np
import pytest
from sklearn import gaussian_process
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct
from sklearn.utils.estimator_checks import check_estimator

from mien.errors import DataError, MienError
from mien.gp import search
from mien.gp.classifier import KERNELS, GaussianProcessClassifier
from mien.gp.posterior import probability


def truth(X):
    return 2 * X[:, 0] + 2 * np.sin(2 * X[:, 1])


def draw(n, seed=0, latent=truth):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, latent(X) + rng.logistic(size=n) > 0


@pytest.mark.parametrize("ard", [True, False])
@pytest.mark.parametrize("linear", [True, False])
def test_squared_exponential_matches_scikit_learn(ard, linear):
    (X, y), new = draw(120), 2 * draw(40, 1)[0]
    ours = GaussianProcessClassifier("squared-exponential", ard=ard, linear=linear, standardise=False)
    prior = ours.fit(X, y).prior_
    kernel = prior.mixture.variance * RBF(1 / prior.mixture.scales[0])
    if linear:
        kernel += prior.slope * DotProduct(0, "fixed") + prior.offset
    theirs = gaussian_process.GaussianProcessClassifier(kernel, optimizer=None).fit(X, y)
    np.testing.assert_allclose(ours.posterior_.latent(new), theirs.latent_mean_and_variance(new), atol=1e-5)
    assert ours.log_marginal_likelihood_ == pytest.approx(theirs.log_marginal_likelihood_value_, abs=1e-6)
    np.testing.assert_allclose(ours.predict_proba(new), theirs.predict_proba(new), atol=1e-3)


def test_search_finds_scikit_learns_optimum():
    X, y = draw(150)
    ours = GaussianProcessClassifier("squared-exponential", ard=False, linear=False, standardise=False)
    theirs = gaussian_process.GaussianProcessClassifier(ConstantKernel(1, search.WEIGHTS) * RBF())
    best = theirs.fit(X, y).log_marginal_likelihood_value_
    assert ours.fit(X, y).log_marginal_likelihood_ == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("kernel", KERNELS)
def test_sparse_with_every_row_inducing_is_exact(kernel):
    (X, y), new = draw(80), 3 * draw(40, 1)[0]
    weights = np.linspace(0.2, 2, 80)
    exact, sparse = (
        GaussianProcessClassifier(kernel, inducing=m, optimise=False).fit(X, y, weights) for m in (None, 80)
    )
    np.testing.assert_allclose(sparse.posterior_.latent(new), exact.posterior_.latent(new), atol=1e-3)
    assert sparse.log_marginal_likelihood_ == pytest.approx(exact.log_marginal_likelihood_, abs=1e-4)


@pytest.mark.parametrize("inducing", [None, 10])
def test_a_weight_counts_as_repeats(inducing):
    X, y = draw(90)
    counts = np.arange(90) % 3
    model = GaussianProcessClassifier("squared-exponential", inducing=inducing, optimise=False)
    weighted = model.fit(X, y, counts).posterior_.latent(X)
    repeated = model.fit(X.repeat(counts, axis=0), y.repeat(counts)).posterior_.latent(X)
    np.testing.assert_allclose(weighted, repeated, atol=1e-6)


@pytest.fixture(scope="module", params=KERNELS)
def fitted(request):
    return GaussianProcessClassifier(request.param, inducing=32, subsample=800).fit(*draw(3000))


def test_probabilities_are_near_the_true_ones(fitted):
    X = draw(2000, 1)[0]
    assert np.abs(fitted.predict_proba(X)[:, 1] - probability(truth(X), 0)).mean() < 0.03


def test_far_inputs_follow_the_trend_and_are_less_certain(fitted):
    X = np.outer([-3e5, -1e5, 0, 1e5, 2e5], [1, 0, 0])
    mean, variance = fitted.posterior_.latent(X)
    slopes = np.diff(mean[[0, 1, 3, 4]]) / np.diff(X[[0, 1, 3, 4], 0])
    np.testing.assert_allclose(slopes, slopes[0], rtol=1e-6)
    assert 1 < slopes[0] < 3
    assert variance.argmin() == 2
    assert list(fitted.predict(np.outer([-100, -20, -6, 6, 20, 100], [1, 0, 0]))) == [0, 0, 0, 1, 1, 1]


def test_variance_includes_what_the_inducing_points_leave_out():
    model = GaussianProcessClassifier(inducing=8, linear=False, optimise=False).fit(*draw(200))
    mean, variance = model.posterior_.latent(np.full((1, 3), 1e3))
    assert (mean[0], variance[0]) == (0, model.prior_.mixture.variance)


def test_a_row_does_not_depend_on_its_batch_or_layout(fitted):
    X = draw(2100, 2)[0].astype(np.float32)
    together = np.array(fitted.posterior_.latent(np.asfortranarray(X)))
    alone = np.hstack([fitted.posterior_.latent(row[None]) for row in X[::37]])
    np.testing.assert_allclose(alone, together[:, ::37], rtol=0, atol=1e-9)
    np.testing.assert_array_equal(fitted.posterior_.mean(X), together[0])
    assert fitted.posterior_.mean(X[:0]).shape == (0,)


def test_a_seed_fixes_the_fit():
    X, y = draw(600)
    model = GaussianProcessClassifier(inducing=16, subsample=300, max_iter=10)
    np.testing.assert_array_equal(model.fit(X, y).decision_function(X), model.fit(X, y).decision_function(X))


def test_the_mixture_continues_a_wave_beyond_the_data():
    rng = np.random.default_rng(0)
    X, beyond = rng.uniform(-3, 3, (600, 1)), np.linspace(3.5, 6, 100)[:, None]
    y = 3 * np.sin(5 * X[:, 0]) + rng.logistic(size=600) > 0
    model = GaussianProcessClassifier(inducing=24).fit(X, y)
    assert model.score(beyond, np.sin(5 * beyond[:, 0]) > 0) > 0.85


def test_a_rare_class_keeps_its_rate():
    X, y = draw(20_000, latent=lambda X: 2 * X[:, 0] - 7)
    model = GaussianProcessClassifier(inducing=8, subsample=300).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), rel=0.15)


@pytest.mark.parametrize("inducing", [None, 16])
def test_separable_repeated_and_constant_inputs(inducing):
    X = np.tile(draw(40)[0], (2, 1)) * [1e6, 1e-6, 0] + [0, 0, 0.1]
    y = np.where(X[:, 0] > 0, "same", "different")
    assert GaussianProcessClassifier(inducing=inducing).fit(X, y).score(X, y) == 1


def test_follows_scikit_learns_conventions():
    results = check_estimator(GaussianProcessClassifier(max_iter=2), on_skip=None, on_fail=None)
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


@pytest.mark.parametrize("settings", [{"kernel": "rbf"}, {"inducing": 0}, {"components": 1.5}])
def test_bad_settings_are_named(settings):
    with pytest.raises(MienError, match=next(iter(settings))):
        GaussianProcessClassifier(**settings).fit(*draw(20))


def test_bad_data_is_refused(fitted):
    X, y = draw(20)
    for arguments, cause in [
        ((X * np.nan, y), "NaN"),
        ((X, np.ones(20)), "1 class"),
        ((X, y, y * 1.0), "1 class"),
        ((X, y, -np.ones(20)), "sample_weight"),
        (draw(6001), "inducing"),
    ]:
        with pytest.raises(DataError, match=cause):
            GaussianProcessClassifier().fit(*arguments)
    for rows, cause in [(X[:, :2], "shape"), (X[0], "shape"), (X * np.inf, "infinity")]:
        with pytest.raises(DataError, match=cause):
            fitted.posterior_.mean(rows)
