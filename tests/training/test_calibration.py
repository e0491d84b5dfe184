import numpy as np
import pytest
from scipy import stats

from mien.faces.quality import SINGLENESS, TURN, WIDTH
from mien.model.decision import Inputs
from mien.training.misfiled import without_misfiled
from mien.training.thresholds import with_thresholds
from mien.training.trials import Trials, join_without_repeats


class Identity:
    """A posterior whose log odds are the similarity."""

    def latent(self, X):
        return X[:, 0], np.zeros(len(X))


def made_up(people, pairs, scores, singleness=1):
    quality = np.ones((len(people), 6), np.float32)
    quality[:, WIDTH], quality[:, TURN], quality[:, SINGLENESS] = 100, 0, singleness
    return Trials(scores[:, None], pairs, np.ones(len(pairs), np.int64), np.ones(len(pairs)), quality, people)


def exponential(people, shift=0, misfiled=0, each=2):
    """`each` photos of each person. The first `misfiled` impostor pairs score as one person does."""
    names = np.arange(each * people) // each
    pairs = np.column_stack(np.triu_indices(len(names), 1))
    same = names[pairs[:, 0]] == names[pairs[:, 1]]
    scores = np.random.default_rng(people).exponential(size=len(pairs)) + shift + 20 * same
    scores[np.flatnonzero(~same)[:misfiled]] += 20
    return made_up(names, pairs, scores)


def accept(*collections, margin=1.0):
    return with_thresholds(Inputs((SINGLENESS,), ()), Identity(), collections, margin).accept


@pytest.mark.parametrize("rate", [1e-2, 1e-3, 1e-4, 1e-5, 2e-6])
def test_levels_are_the_quantiles_even_with_a_few_misfiled_pairs(rate):
    assert accept(exponential(900, misfiled=3)).at(rate)[0] == pytest.approx(stats.expon.isf(rate), rel=0.12)


def test_the_worst_collection_sets_the_levels_even_beyond_its_own_pairs():
    large, small = exponential(600), exponential(80, shift=2)
    for rate in (1e-2, 1e-5):
        assert 2 < accept(large, small).at(rate)[0] - accept(large).at(rate)[0] < 3  # its bound is looser, too
    assert accept(large, margin=10).at(1e-3) == pytest.approx(accept(large).at(1e-3) + np.log(10))


def test_no_rate_is_promised_that_the_pairs_cannot_show():
    assert accept(exponential(20)).least_rate == 0.003  # of 760 impostor pairs, 1.6 are 0.21%


def test_each_verdict_rests_on_the_collection_with_most_pairs_of_its_kind():
    one_photo_each, few_people = exponential(200, each=1), exponential(10, each=7)
    decision = with_thresholds(Inputs((SINGLENESS,), ()), Identity(), [one_photo_each, few_people])
    assert (decision.accept.least_rate, decision.reject.least_rate) == (1e-4, 0.01)


def test_the_pairs_of_two_people_count_once():
    def group(people):
        pairs = np.column_stack(np.triu_indices(len(people), 1))
        return made_up(np.array(list(people)), pairs, np.zeros(len(pairs)))

    joined = join_without_repeats([group("aab"), group("bcaa")])
    assert sorted(map("".join, joined.people[joined.pairs])) == ["aa", "ab", "ab", "bc", "ca", "ca"]


def test_a_stray_photo_and_an_alias_are_left_out_and_little_else():
    """Each person has four photos and two pools. Row 0 shows somebody else, and people 1 and 2 are one."""
    rng, people = np.random.default_rng(0), np.repeat(np.arange(500), 6)
    truth = np.where(people == 2, 1, people)
    truth[0] = -1
    pairs = np.column_stack(np.triu_indices(len(people), 1))
    pairs = pairs[(np.ptp(people[pairs], axis=1) <= 1) | (rng.random(len(pairs)) < 0.01)]
    alike = np.equal(*truth[pairs].T)
    scores = np.where(alike, rng.normal(8, 1, len(pairs)) + (people[pairs[:, 1]] == 2), rng.normal(size=len(pairs)))
    trials = made_up(people, pairs, np.where(pairs[:, 0] == 0, -1, scores), np.tile([1, 1, 1, 1, 0.5, 0.5], 500))
    kept = without_misfiled(trials, np.ones(1, bool))
    assert (kept.same == np.equal(*truth[kept.pairs].T)).all()
    assert len(kept.pairs) > len(pairs) - 60
