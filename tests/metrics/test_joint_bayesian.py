import numpy as np
import pytest
from scipy import linalg
from scipy.stats import multivariate_normal
from sklearn.metrics import roc_auc_score

from mien.errors import DataError
from mien.metrics.joint_bayesian import JointBayesian
from mien.metrics.likelihood import ratio_terms
from mien.metrics.scatter import Scatter


def population(rng, people, photos, between, within):
    labels = np.repeat(np.arange(people), photos)
    means = rng.multivariate_normal(np.full(len(within), 3), between, people)
    return (means[labels] + rng.multivariate_normal(np.zeros(len(within)), within, len(labels))).astype("f4"), labels


def covariances(rng, size):
    roots = rng.normal(size=(2, size, 2 * size))
    return roots @ roots.transpose(0, 2, 1) / (2 * size)


def test_the_terms_give_the_gaussian_log_likelihood_ratio_of_all_the_photos():
    rng = np.random.default_rng(0)
    between, within = covariances(rng, 6)
    variances, directions = linalg.eigh(between, within)
    directions /= np.sqrt(1 + variances)

    def likelihood(photos):
        count = len(photos)
        covariance = np.kron(np.ones((count, count)), between) + np.kron(np.eye(count), within)
        return multivariate_normal(cov=covariance).logpdf(photos.ravel())

    gaps = []
    for counts in ((1, 1), (1, 1), (3, 1), (1, 7), (4, 2)):
        first, second = (rng.normal(size=(count, 6)) for count in counts)
        a, b = first.mean(axis=0) @ directions, second.mean(axis=0) @ directions
        cross, own_a, own_b, constant = ratio_terms(variances, *(1 / np.array(counts)))
        exact = likelihood(np.vstack([first, second])) - likelihood(first) - likelihood(second)
        gaps.append(exact - (cross @ (a * b) + own_a @ a**2 + own_b @ b**2 + constant))
    assert np.ptp(gaps) < 1e-3


def test_scatter_recovers_the_covariances_from_batches_with_uneven_numbers_of_photos():
    rng = np.random.default_rng(1)
    between, within = covariances(rng, 4)
    x, people = population(rng, 12_000, rng.integers(1, 5, 12_000), between, within)
    scatter = Scatter.of(x[people < 5000], people[people < 5000]) + Scatter.of(
        x[people >= 5000], people[people >= 5000]
    )
    np.testing.assert_allclose(scatter.mean, 3, atol=0.06)
    np.testing.assert_allclose(scatter.within(), within, atol=0.06)
    np.testing.assert_allclose(scatter.between(), between + within * scatter.noise / scatter.weight, atol=0.06)


def test_it_tells_new_people_apart_despite_loud_noise():
    rng = np.random.default_rng(2)
    shape = np.diag(np.r_[np.ones(10), np.full(10, 0.01)]), np.diag(np.r_[np.full(10, 0.1), np.full(10, 3)])
    fitted = JointBayesian(20, size=10, conditions=4).fit(*population(rng, 200, 4, *shape))
    x, _ = population(rng, 300, 2, *shape)
    a, b, same = np.tile(x[::2], (2, 1)), np.vstack([x[1::2], np.roll(x[1::2], 1, axis=0)]), np.repeat([1, 0], 300)
    assert roc_auc_score(same, fitted.score_pairs(a, b)) > 0.98 > roc_auc_score(same, -np.linalg.norm(a - b, axis=1))
    assert fitted.metric_.similarity.counted.tolist() == [True, False, False]


def test_nuisance_is_ignored():
    rng = np.random.default_rng(3)
    x, people = population(rng, 100, 3, np.eye(8), 0.1 * np.eye(8))
    nuisance = np.outer(rng.normal(0, 10, 50), np.eye(8)[0])

    def moved(**extra):
        fitted = JointBayesian(8, size=7).fit(x, people, **extra)
        return np.linalg.norm(fitted.transform(x + np.eye(8)[0]) - fitted.transform(x))

    assert moved(nuisance=nuisance) < 0.3 * moved()


@pytest.mark.parametrize(("rows", "people"), [("0123", "aaaa"), ("0123", "abcd"), ("0011", "aabb")])
def test_data_without_both_kinds_of_variation_is_refused(rows, people):
    with pytest.raises(DataError):
        JointBayesian().fit(np.eye(4)[list(map(int, rows))], np.array(list(people)))
