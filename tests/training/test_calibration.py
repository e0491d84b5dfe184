from dataclasses import replace

import numpy as np

from mien.faces.quality import SINGLENESS, TURN, WIDTH
from mien.model.decision import Inputs
from mien.training.calibration import with_thresholds
from mien.training.trials import Trials


class Identity:
    """A posterior whose log odds are the similarity."""

    def latent(self, X):
        return X[:, 0], np.zeros(len(X))


def gaussian_trials(people, misfiled=0):
    """Two photos of each person. The first `misfiled` pairs of strangers score as one person does."""
    names, quality = np.arange(2 * people) // 2, np.ones((2 * people, 8), np.float32)
    quality[:, WIDTH], quality[:, TURN] = 100, 0
    pairs = np.column_stack(np.triu_indices(len(names), 1))
    same = names[pairs[:, 0]] == names[pairs[:, 1]]
    scores = np.random.default_rng(people).normal(4, 1, len(pairs)) + 20 * same
    scores[np.flatnonzero(~same)[:misfiled]] += 20
    return Trials(scores[:, None], pairs, quality, names)


def level(*collections):
    return with_thresholds(Inputs((SINGLENESS,), ()), Identity(), collections).accept.at(1e-4)[0]


def test_a_few_misfiled_pairs_in_a_stand_in_do_not_raise_the_strictest_levels():
    large, small = gaussian_trials(300), gaussian_trials(80, misfiled=3)
    assert abs(level(large) - (4 + 3.719)) < 0.2  # the Gaussian's quantile
    assert level(large, replace(small, stand_in=True)) < level(large) + 0.5
    assert level(large, small) > 20  # a real collection is believed
