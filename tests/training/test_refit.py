from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import mien
from mien.faces.quality import MEASURES, TURN, WIDTH
from mien.gp.kernels import Basis, Mixture
from mien.gp.posterior import Posterior
from mien.model.decision import Decision, Inputs, Thresholds
from mien.training.comparison import Comparison
from mien.training.refit import exceeded, refit, rescaled, rescaling
from mien.training.thresholds import RATES
from mien.training.trials import Trials

ONE = np.ones(1, bool)
APART = 7.0  # one person's scores lie this many deviations above strangers'


@pytest.fixture(scope="module")
def plain():
    """A decision whose log odds are its one input, with exact thresholds for strangers whose scores are N(0, 1)."""
    mixture = Mixture(np.zeros(1), np.ones((1, 1)), np.zeros((1, 1)))
    basis, none = Basis(mixture, np.zeros((1, 1))), np.zeros((1, 3))
    posterior = Posterior(np.zeros(1), np.ones(1), basis, np.array([0.0, 1.0, 0.0]), none, none)
    levels = np.tile(stats.norm.isf(RATES), (2, 1))
    return Decision(Inputs((), ()), posterior, Thresholds(RATES, levels), Thresholds(RATES, levels - APART), 1.0)


def club(people, shift, seed=0):
    """All pairs of five photos of each person, on a camera that adds `shift` to every score."""
    labels = np.repeat(np.arange(people), 5)
    pairs = np.column_stack(np.triu_indices(len(labels), 1))
    scores = np.random.default_rng(seed).normal(shift + APART * (labels[pairs[:, 0]] == labels[pairs[:, 1]]))
    quality = np.ones((len(labels), MEASURES), np.float32)
    quality[:, [WIDTH, TURN]] = 100, 0
    ones = np.ones(len(pairs), np.int64)
    return Trials(scores[:, None].astype(np.float32), pairs, ones, 1.0 * ones, quality, labels)


def score_needed(decision, rate):
    offset, one = decision.posterior.mean(np.array([[0.0], [1.0]]))
    return (decision.accept.at(rate)[0] - offset) / (one - offset)


@pytest.mark.parametrize("shift", [-2.0, 0.0, 2.0])
def test_twenty_people_shift_the_whole_tail(plain, shift):
    new = refit(plain, ONE, club(20, shift))
    assert new.accept.least_rate == plain.accept.least_rate
    for rate in (1e-3, 1e-6):
        assert -0.1 < score_needed(new, rate) - (stats.norm.isf(rate) + shift) < 0.6


def test_thresholds_hold_on_the_worst_camera(plain):
    new = refit(plain, ONE, club(20, -2.0), [club(20, 1.0, seed=1)])
    assert score_needed(new, 1e-3) == pytest.approx(stats.norm.isf(1e-3) + 1, abs=0.3)


def test_the_slope_restores_a_similarity_that_the_process_ignores(plain):
    """The base's log odds can be this flat where all pairs share a camera."""
    flat = replace(plain, posterior=replace(plain.posterior, weights=np.array([0, 1e-3, 0])))
    new, others = refit(flat, ONE, club(20, 0.0)), club(20, 0.0, seed=1)
    low, high = new.judge(*others.evidence(np.array([5, 0]))).probability
    assert low < 0.1 < 0.9 < high


def test_more_people_extend_a_short_tail(plain):
    short = replace(plain, accept=Thresholds(RATES, np.where(RATES < 0.01, np.nan, plain.accept.levels)))
    new = refit(short, ONE, club(40, 0.0))
    assert new.accept.least_rate <= 1e-3
    assert score_needed(new, 1e-3) == pytest.approx(stats.norm.isf(1e-3), abs=0.3)
    assert (np.diff(new.accept.levels[:, RATES >= 1e-3]) <= 0).all()


def test_the_bound_allows_for_people_whose_pairs_rise_together():
    """Each person adds their own effect to all their pairs, so 30 people are far fewer than 435 independent cases."""
    rng, pairs, covered = np.random.default_rng(0), np.column_stack(np.triu_indices(30, 1)), []
    for _ in range(60):
        scores = rng.normal(size=30)[pairs].sum(axis=1) + rng.normal(size=len(pairs))
        level, bound = exceeded(scores, np.ones(len(pairs)), pairs, 0.1, rng)
        assert level == pytest.approx(np.quantile(scores, 0.9), abs=0.2)
        covered.append(bound > 3**0.5 * stats.norm.isf(0.1))
    assert 0.65 < np.mean(covered) < 0.95


def test_with_many_people_the_rescaling_matches_scikit_learn():
    rng, same = np.random.default_rng(0), np.arange(600) < 200
    X, counts = rng.normal([2, 1] * same[:, None]), rng.integers(1, 4, 600)
    weights = counts / np.where(same, counts[same].sum(), counts[~same].sum())
    oracle = LogisticRegression(C=1e9, tol=1e-10).fit(X, same, weights)
    assert rescaling(*X.T, same, counts, 1e5) == pytest.approx(
        np.insert(oracle.coef_[0], 1, oracle.intercept_), abs=0.01
    )
    assert rescaling(*X.T, same, counts, 1e-6) == pytest.approx([1, 0, 0], abs=0.01)
    assert rescaling(X[:, 0], -X[:, 1], same, counts, 1e5)[2] == 0


def test_a_rescaled_posterior_follows_its_formula():
    old = mien.load().decision.posterior
    slopes, *standard = np.random.default_rng(0).normal(size=(51, len(old.centre)))
    X = old.centre + standard * old.spread
    mean, variance = old.latent(X)
    expected = 0.6 * mean + 2 + standard @ slopes, 0.36 * variance
    np.testing.assert_allclose(rescaled(old, 0.6, 2, slopes).latent(X), expected, rtol=1e-5, atol=1e-6)


USUAL = {
    **{"far": 0.001, "frr": 0.01, "search_far": 0.01, "eer": 0.05, "log_loss": 0.2},
    **{"false_accepts": 0.0005, "false_rejects": 0.005, "strangers_named": 0.005},
    **{"true_accepts": 0.8, "members_named": 0.7},
}


@pytest.mark.parametrize(
    ("before", "after", "fault"),
    [
        ({}, {"eer": 0.051}, "equal error rate rose"),
        ({}, {"false_accepts": 0.01}, "false accepts rose"),
        ({}, {"false_rejects": 0.05}, "false rejects rose"),
        ({}, {"strangers_named": 0.03}, "strangers named rose"),
        ({}, {"true_accepts": 0.79}, "true accepts fell"),
        ({}, {"members_named": 0.69}, "members named fell"),
        ({}, {"log_loss": 0.3}, "probabilities got worse"),
        ({}, {"log_loss": 0.199}, "no better"),
        ({}, {"log_loss": 0.2, "members_named": 0.75}, None),
        ({"false_accepts": 0.02}, {"log_loss": 0.2}, None),
        ({}, {}, None),
    ],
)
def test_what_counts_as_worse(before, after, fault):
    found = Comparison(USUAL | before, USUAL | {"log_loss": 0.1} | after).fault()
    assert fault in found if fault else found is None


def test_only_calibrating_may_pay_for_its_target_with_true_accepts():
    comparison = Comparison(USUAL | {"false_accepts": 0.02}, USUAL | {"true_accepts": 0.3})
    assert comparison.was_unsafe
    assert comparison.fault(may_trade=True) is None
    assert comparison.fault() == "true accepts fell from 80.00% to 30.00%"
