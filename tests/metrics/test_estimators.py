import numpy as np
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from mien.errors import DataError
from mien.metrics.ddml_training import DDML
from mien.metrics.euclidean import Euclidean
from mien.metrics.joint_bayesian import JointBayesian
from mien.metrics.whitened import WhitenedPCA

ESTIMATORS = [WhitenedPCA(), DDML(), Euclidean(), JointBayesian()]


@parametrize_with_checks(ESTIMATORS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_is_not_finite_is_refused(estimator, value):
    X = np.random.default_rng(0).normal(size=(12, 4))
    fitted, spoilt = estimator.fit(X, np.arange(12) // 3), np.where(X.max() == X, value, X)
    for call in (fitted.transform, lambda rows: fitted.score_pairs(X, rows)):
        with pytest.raises(DataError, match=r"NaN|infinity"):
            call(spoilt)
