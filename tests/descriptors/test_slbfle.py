from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage, optimize
from sklearn.base import clone
from sklearn.linear_model import Lasso

from mien.descriptors.slbfle.dictionary import update_dictionary
from mien.descriptors.slbfle.differences import as_filters, sample_differences
from mien.descriptors.slbfle.estimator import SLBFLE
from mien.descriptors.slbfle.lasso import Coefficients, centred_bits
from mien.descriptors.slbfle.learning import Settings, learn_codes
from mien.descriptors.slbfle.objective import Objective, Terms
from mien.descriptors.slbfle.stiefel import Quadratic, curvilinear_search
from mien.descriptors.slbfle.tables import vote_table
from mien.errors import DataError, ModelError

GAMMA = 0.4
WEIGHTS = Terms(1, 0.3, 0.5, 0.2)
SMALL = SLBFLE(2, bits=7, atoms=20, blocks=3, samples=4000, max_iter=6, mirror=False)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def images(rng):
    smooth = ndimage.gaussian_filter(rng.normal(size=(6, 23, 19)), (0, 1, 1))
    return np.clip(128 + 300 * smooth, 0, 255).astype(np.uint8)


def unit_rows(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def dense(coefficients, count):
    A = np.zeros((len(coefficients.values), count))
    np.add.at(A, (np.arange(len(A))[:, None], coefficients.atoms), coefficients.values)
    return A


def lasso(dictionary, target):
    solver = Lasso(GAMMA / 2 / len(target), fit_intercept=False, tol=1e-12, max_iter=100_000)
    return solver.fit(dictionary.T, target).coef_


def test_sparse_codes_equal_scikit_learns_from_a_cold_or_warm_start(rng):
    coefficients, codes = Coefficients.zeros(10), rng.choice(512, 25)
    for _ in range(2):
        dictionary = unit_rows(rng.normal(size=(40, 10)))
        coefficients.solve(codes, dictionary, GAMMA)
        expected = [lasso(dictionary, target) for target in centred_bits(codes, 10)]
        np.testing.assert_allclose(dense(coefficients, 40)[codes], expected, atol=1e-3)


@pytest.mark.parametrize("gamma", [0.01, GAMMA])
def test_sparse_codes_are_optimal_with_repeated_and_dependent_atoms(rng, gamma):
    dictionary = unit_rows(rng.choice([-1.0, 1.0], (30, 8))).repeat(2, axis=0)
    coefficients, codes = Coefficients.zeros(8), np.arange(128)
    coefficients.solve(codes, dictionary, gamma)
    A = dense(coefficients, 60)
    slopes = 2 * (centred_bits(codes, 8) - A @ dictionary) @ dictionary.T
    assert np.abs(slopes).max() <= gamma + 1e-4
    np.testing.assert_allclose(slopes[A != 0], gamma * np.sign(A[A != 0]), atol=1e-4)


def test_the_dictionary_step_reaches_the_constrained_optimum(rng):
    start, coefficients, codes = unit_rows(rng.normal(size=(6, 5))), Coefficients.zeros(5), np.arange(16)
    coefficients.solve(codes, start, GAMMA)
    A, shares = dense(coefficients, 6), rng.dirichlet(np.ones(16))

    def error(D):
        return shares @ np.square(centred_bits(codes, 5) - A @ D.reshape(6, 5)).sum(axis=1)

    inside = {"type": "ineq", "fun": lambda D: 1 - np.square(D.reshape(6, 5)).sum(axis=1)}
    best = optimize.minimize(error, start.ravel(), constraints=inside, tol=1e-10).fun
    found = update_dictionary(start, coefficients, codes, shares)
    assert error(found) == pytest.approx(best, abs=1e-5)
    assert np.linalg.norm(found, axis=1).max() <= 1 + 1e-12


def test_curvilinear_search_finds_the_smallest_eigenvectors(rng):
    f = Quadratic(np.diag(np.arange(1.0, 9)), np.zeros((8, 3)))
    W = curvilinear_search(f, np.linalg.qr(rng.normal(size=(8, 3)))[0], 200)
    assert f.value(W) == pytest.approx(1 + 2 + 3)


def test_each_update_lowers_its_objective_as_written_per_vector(rng):
    X = rng.normal(0.1, np.linspace(0.3, 0.7, 8), (500, 8)).astype(np.float32)
    objective, coefficients = Objective(X, WEIGHTS), Coefficients.zeros(6)
    W, D = np.eye(8, 6), unit_rows(rng.normal(size=(12, 6)))

    def per_vector(B):
        codes, A = (B > 0) @ (1 << np.arange(6)), dense(coefficients, 12)
        return np.vstack([A, -A[::-1]])[codes]

    def plain(W, B, code):
        """`code` is B in the true objective and X W in the relaxed one."""
        A, Y = per_vector(B), X @ W
        return Terms(
            (np.square(code - A @ D).sum() + GAMMA * np.abs(A).sum()) / len(X),
            np.square(B - Y).sum() / len(X),
            np.square(code.mean(axis=0)).sum(),
            -Y.var(axis=0).sum(),
        )

    for _ in range(4):
        tally, B = objective.tally(W), (X @ W >= 0) - 0.5
        before = plain(W, B, B).reconstruction
        coefficients.solve(tally.codes, D, GAMMA)
        between = plain(W, B, B).reconstruction
        D = update_dictionary(D, coefficients, tally.codes, tally.shares)
        assert plain(W, B, B).reconstruction < between < before

        rebuilt = coefficients.reconstruct(tally.codes, D)
        penalties = GAMMA * np.abs(coefficients.values[tally.codes]).sum(axis=1)
        np.testing.assert_allclose(objective.terms(W, tally, rebuilt, penalties), plain(W, B, B), rtol=1e-4)

        f, nudge = objective.relaxed(tally, rebuilt), 1e-4 * rng.normal(size=W.shape)
        V = curvilinear_search(f, W)
        old, new, up, down = (np.dot(WEIGHTS, plain(U, B, X @ U)) for U in (W, V, W + nudge, W - nudge))
        assert new < old
        assert new - old == pytest.approx(f.value(V) - f.value(W), abs=1e-5)
        assert (up - down) / 2 == pytest.approx(np.vdot(f.gradient(W), nudge), abs=1e-8)
        np.testing.assert_allclose(V.T @ V, np.eye(6), atol=1e-10)
        W = V


def test_filters_respond_as_the_projected_differences(rng):
    patch, projection = rng.integers(0, 256, (1, 5, 5), np.uint8), rng.normal(size=(24, 3))
    expected = (as_filters(projection) * patch).sum(axis=(1, 2))
    np.testing.assert_allclose(sample_differences(patch, 2, 1, rng)[0] @ projection, expected)


@pytest.mark.parametrize("joint", [True, False])
def test_the_table_holds_each_codes_votes(images, rng, joint):
    settings = Settings(bits=6, atoms=10, gamma=GAMMA, joint=joint)
    learned = learn_codes(sample_differences(images, 2, 3000, rng), settings, rng)
    np.testing.assert_allclose(learned.W.T @ learned.W, np.eye(6), atol=1e-10)
    assert learned.history[-1, 0] < learned.history[0, 0]
    table, targets = dense(Coefficients(*vote_table(learned)), 10), centred_bits(np.arange(64), 6)
    if joint:
        expected = np.maximum([lasso(learned.dictionary, target) for target in targets], 0)
        np.testing.assert_allclose(table / 255, expected / expected.max(), atol=1 / 255)
    else:
        distances = np.linalg.norm(targets[:, None] - learned.dictionary, axis=2)
        np.testing.assert_allclose((table * distances).sum(axis=1), distances.min(axis=1))


@pytest.mark.parametrize("variant", [{}, {"local": True}, {"joint": False}, {"local": True, "joint": False}])
def test_the_fast_encoder_equals_a_per_pixel_one(images, variant):
    model = clone(SMALL).set_params(**variant).fit(images)
    encoder, image = model.descriptor_, images[0]
    assert len(np.unique(encoder.filters, axis=0)) == (9 if model.local else 1)
    padded, histograms = np.pad(image, 2, mode="edge").astype(int), np.zeros((9, 20))
    for y, x in np.ndindex(image.shape):
        block = 3 * np.digitize(y, [7, 15]) + np.digitize(x, [6, 12])
        table = block if model.local else 0
        differences = padded[y : y + 5, x : x + 5] - int(image[y, x])
        code = sum(1 << k for k, w in enumerate(encoder.filters[table]) if np.vdot(w, differences) >= 0)
        np.add.at(histograms[block], encoder.bins[table, code], encoder.weights[table, code])
    expected = np.sqrt(histograms / histograms.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(model.transform(images)[0], expected.ravel(), atol=1e-5)


@pytest.mark.parametrize("name", ["lambda1", "lambda2", "lambda3"])
def test_each_term_steers_the_filters(images, name):
    off, on = (clone(SMALL).set_params(**{name: weight}).fit(images) for weight in (0, 20))
    assert not np.array_equal(off.filters_, on.filters_)


def test_learning_is_seeded_and_stops_once_w_settles(images):
    first, second = (clone(SMALL).set_params(tol=10).fit(images) for _ in range(2))
    np.testing.assert_array_equal(first.transform(images), second.transform(images))
    assert len(first.history_) == 3
    assert len(clone(SMALL).set_params(tol=0).fit(images).history_) == 6


@pytest.mark.parametrize(
    "wrong",
    [{"bits": 17}, {"radius": 1, "bits": 9}, {"radius": 0}, {"gamma": 0}, {"blocks": 20}, {"lambda1": -1}],
)
def test_impossible_settings_are_refused(images, wrong):
    with pytest.raises(DataError):
        clone(SMALL).set_params(**wrong).fit(images)


def test_flat_images_are_refused(images):
    with pytest.raises(DataError, match="span only 0"):
        clone(SMALL).fit(0 * images)


@pytest.mark.parametrize("damage", [{"atoms": 3}, {"bins": np.zeros((1, 64, 6), np.uint16)}, {"blocks": 0}])
def test_tables_that_would_be_indexed_out_of_bounds_are_refused(images, damage):
    with pytest.raises(ModelError):
        replace(clone(SMALL).fit(images).descriptor_, **damage)
