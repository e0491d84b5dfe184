import numpy as np
import pytest
from scipy.linalg import block_diag

from mien._internal.linear import Linear


@pytest.mark.parametrize(
    ("blocks", "inputs", "outputs"), [(1, 1, 1), (1, 37, 4), (3, 16, 7), (2, 130, 9), (1, 9000, 5)]
)
def test_is_the_dense_map_within_rounding(blocks, inputs, outputs):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=(blocks, inputs, outputs)) * rng.uniform(0.01, 100, outputs)
    centre, offset = rng.normal(5, 1, blocks * inputs), rng.normal(size=(blocks, outputs))
    x = rng.normal(5, 1, (6, blocks * inputs)).astype(np.float32)
    linear = Linear.quantise(weights, centre, offset)
    rounded = linear.weights.transpose(0, 2, 1) * linear.scales[:, None].astype(float)
    assert (np.abs(rounded - weights) <= np.abs(weights).max(axis=1, keepdims=True) / 253).all()
    expected = (x - centre) @ block_diag(*rounded) + offset.ravel()
    half_a_step = np.abs(x).max() / 2**16
    assert (np.abs(linear.apply(x) - expected) <= 2 * half_a_step * np.abs(rounded).sum(axis=1).ravel()).all()


@pytest.mark.parametrize("inputs", [31, 8192, 300_000])
@pytest.mark.parametrize("value", [-3e9, 1e-9, 0])
def test_the_largest_sums_do_not_overflow(inputs, value):
    linear = Linear.quantise(np.ones((inputs, 1)), np.zeros(inputs))
    assert linear.apply(np.full((1, inputs), value))[0, 0] == pytest.approx(inputs * value, rel=1e-5)


def test_an_output_without_weights_is_its_offset():
    linear = Linear.quantise(np.zeros((4, 2)), np.ones(4), 3.0)
    assert linear.apply(np.ones((1, 4), np.float32)).tolist() == [[3, 3]]


@pytest.mark.parametrize("inputs", [5, 32, 63, 200])
def test_a_row_gives_the_same_bits_alone_and_among_others(inputs):
    rng = np.random.default_rng(0)
    linear = Linear.quantise(rng.normal(size=(2, inputs, 6)), np.zeros(2 * inputs))
    x = rng.normal(size=(19, 2 * inputs))
    np.testing.assert_array_equal(linear.apply(x), [linear.apply(row[None])[0] for row in x])
