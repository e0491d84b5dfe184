import numpy as np
import pytest
from scipy.optimize import brentq
from sklearn import metrics
from sklearn.calibration import calibration_curve

from mien.errors import DataError
from mien.evaluation.measures import (
    GroupTally,
    Reliability,
    ScoreCounts,
    ScoreTally,
    cmc,
    fold_accuracy,
    ranks,
)


def sample(seed, size=3000, share=0.3):
    rng = np.random.default_rng(seed)
    same = rng.random(size) < share
    return rng.normal(2.0 * same - 1), same


@pytest.mark.parametrize("decimals", [0, 1, 9])
def test_agrees_with_scikit_learn(decimals):
    scores, same = sample(decimals)
    scores = scores.round(decimals)
    counts = ScoreCounts.of(scores, same)
    false, true, thresholds = metrics.roc_curve(same, scores, drop_intermediate=False)
    roc = counts.roc()
    np.testing.assert_allclose([roc.false_accepts, roc.true_accepts, roc.thresholds], [false, true, thresholds])
    assert counts.auc() == pytest.approx(metrics.roc_auc_score(same, scores))
    assert counts.eer() == pytest.approx(brentq(lambda x: 1 - x - np.interp(x, false, true), 0, 1))
    assert counts.true_accepts(0.01) == true[false <= 0.01].max()
    assert counts.accuracy(0) == pytest.approx(metrics.accuracy_score(same, scores >= 0))
    assert counts.accuracy(0, balanced=True) == pytest.approx(metrics.balanced_accuracy_score(same, scores >= 0))
    best = max(np.mean((scores >= threshold) == same) for threshold in thresholds)
    assert counts.accuracy(counts.best_threshold()) == pytest.approx(best)


def test_shuffled_labels_score_chance():
    scores, same = sample(0, 6000, 0.5)
    same = np.random.default_rng(1).permutation(same)
    counts, result = ScoreCounts.of(scores, same), fold_accuracy(scores, same, np.arange(6000) % 10)
    assert [result.mean, counts.auc(), counts.eer()] == pytest.approx([0.5] * 3, abs=0.025)
    assert 0.002 < result.standard_error < 0.015


def test_threshold_comes_from_the_other_folds():
    result = fold_accuracy([0, 1, 10, 11], [0, 1, 0, 1], [0, 0, 1, 1])
    assert (result.folds, result.thresholds) == ((0.5, 0.5), (10.5, 0.5))


def test_no_face_is_an_error():
    counts = ScoreCounts.of([1, 1, 1, np.nan, 0, 0, 0, np.nan], [1, 1, 1, 1, 0, 0, 0, 0])
    assert (counts.accuracy(0.5), counts.eer(), counts.auc()) == (0.75, 0.25, 9 / 16)
    assert counts.true_accepts(0.001) == 0.75
    with pytest.raises(DataError, match="one person"):
        ScoreCounts.of([np.nan, 0], [1, 0]).auc()


def test_ranks():
    rng = np.random.default_rng(0)
    scores, people = rng.random((200, 8)), rng.integers(8, size=200)
    expected = [metrics.top_k_accuracy_score(people, scores, k=k) for k in (1, 2, 3)]
    np.testing.assert_allclose(cmc(ranks(scores, people, np.arange(8)), 3), expected)
    scores = [[9, 5, 8], [1, 1, 1], [np.nan] * 3, [1, 2, 3], [np.nan, 1, 2]]
    assert ranks(scores, list("qqqzp"), list("pqp")).tolist() == [2, 2, np.inf, np.inf, 1]


def test_calibration_is_measured_at_even_odds():
    scores, same = sample(0, 200_000, 0.05)
    honest = 1 / (1 + np.exp(-2 * scores))
    assert Reliability.of(honest, same).error() < 0.01 < 0.1 < Reliability.of(honest**3, same).error()
    even = np.concatenate([np.flatnonzero(same)[:5000], np.flatnonzero(~same)[:5000]])
    stated, observed, _ = Reliability.of(honest[even], same[even]).bins()
    np.testing.assert_allclose([observed, stated], calibration_curve(same[even], honest[even], n_bins=10))


def test_merged_tallies_match_the_exact_measures():
    scores, same = sample(0, 40_000)
    scores[::97] = np.nan
    stated, index = 1 / (1 + np.exp(-scores)), np.arange(len(scores))
    tallies = [ScoreTally(worst=3), ScoreTally(worst=3)]
    for i, block in enumerate(np.array_split(index, 7)):
        tallies[i % 2].add(scores[block], same[block], block, -1 - block, stated[block])
    tally, exact = tallies[0].merge(tallies[1]), ScoreCounts.of(scores, same)
    counts = tally.counts()
    assert (counts.same_pairs, counts.different_unscored) == (exact.same_pairs, exact.different_unscored)
    assert [counts.auc(), counts.eer()] == pytest.approx([exact.auc(), exact.eer()], abs=1e-4)
    assert counts.accuracy(-0.5) == exact.accuracy(-0.5)
    assert tally.reliability.error() == pytest.approx(Reliability.of(stated, same).error())
    assert [pair.a for pair in tally.worst(same=True)] == list(index[same][np.argsort(scores[same])[:3]])
    assert [pair.a for pair in tally.worst(same=False)] == list(index[~same][np.argsort(-scores[~same])[:3]])


@pytest.mark.parametrize("seed", range(3))
def test_the_worst_pairs_show_each_photo_once(seed):
    rng, (a, b) = np.random.default_rng(seed), np.triu_indices(400, 1)
    scores = rng.normal(size=len(a)) + 10 * (a == 0) + 8 * (a == 1)  # two photos that look like everyone
    expected, shown = [], set()
    for row in np.argsort(-scores):
        if len(expected) < 12 and shown.isdisjoint((a[row], b[row])):
            expected.append({a[row], b[row]})
            shown |= {a[row], b[row]}
    tally = ScoreTally()
    tally.add(scores, False, a, b)
    tally.add(scores, False, b, a)
    assert [{pair.a, pair.b} for pair in tally.worst(same=False)] == expected


def test_group_intervals_cover_the_truth_when_people_differ():
    rng = np.random.default_rng(0)
    a, b = np.repeat(np.arange(40), 5)[np.array(np.triu_indices(200, 1))]
    covered = []
    for _ in range(150):
        effect = rng.normal(size=40)
        # Both kinds of score are standard normal overall, so each error rate is P(Z > 1).
        shared = np.where(a == b, 0.5**0.5 * effect[a], 0.5 * (effect[a] + effect[b]))
        tally = GroupTally(["all"] * 40)
        tally.add(shared + rng.normal(0, 0.5**0.5, len(a)) + 2 * (a == b), 1.0, a, b)
        (group,) = tally.rates()
        covered.append([rate.low < 0.1587 < rate.high for rate in (group.false_rejects, group.false_accepts)])
    assert (np.mean(covered, axis=0) > 0.88).all() and (np.mean(covered, axis=0) < 1).all()


def test_groups_count_only_their_own_pairs():
    tally = GroupTally(["x", "x", "y", None])
    tally.add([np.nan, 1, 1, 0, np.nan, 1, 1], 0.5, [0, 1, 0, 0, 0, 0, 3], [0, 1, 1, 1, 1, 2, 3])
    x, y = tally.rates()
    assert (x.false_rejects.value, x.false_accepts.value, x.false_accepts.pairs) == (0.5, 0.5, 2)
    assert y.false_rejects is y.false_accepts is None
