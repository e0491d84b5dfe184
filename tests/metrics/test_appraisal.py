import numpy as np
from scipy.special import logsumexp

from mien._internal.linear import Linear
from mien.metrics.appraisal import Appraisal


def test_parts_are_scaled_and_the_measures_follow_their_definitions():
    rng = np.random.default_rng(0)
    cohort = Linear.quantise(rng.normal(0, 5, (40, 9)), np.zeros(40))
    own, centre, spread = (rng.uniform(0.5, 2, size).astype(np.float32) for size in (40, 3, 3))
    vectors = (rng.normal(size=(5, 100)) * rng.uniform(0.1, 10, (5, 1))).astype(np.float32)
    parts = np.split(vectors, [40, 47], axis=1)
    scaled = [part / np.sqrt(np.mean(part**2, axis=1, keepdims=True)) for part in parts]
    squares = scaled[0] ** 2 @ own
    measures = logsumexp(cohort.apply(scaled[0]), axis=1) + squares, -squares, np.log(np.mean(parts[1] ** 2, axis=1))
    expected = np.hstack([*scaled, (np.column_stack(measures) - centre) / spread])
    np.testing.assert_allclose(Appraisal((0, 40, 47), cohort, own, centre, spread).apply(vectors), expected, atol=5e-3)
