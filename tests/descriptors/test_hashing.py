import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from scipy import ndimage

from mien.descriptors.hashing import Hasher, integer_filters
from mien.errors import DataError


def hash_codes(image, filters):
    return Hasher.of(filters).codes(image[None])[0]


def plain_codes(image, filters):
    responses = [ndimage.correlate(image.astype(np.int64), f, mode="nearest") for f in filters]
    return sum((response >= 0) << k for k, response in enumerate(responses))


@pytest.mark.parametrize("seed", range(20))
def test_codes_equal_wide_integer_correlation(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([3, 5, 7, 9])
    filters = integer_filters(rng.normal(size=(rng.integers(1, 17), size, size)))
    image = rng.integers(0, 256, rng.integers(1, 140, 2), np.uint8)
    np.testing.assert_array_equal(hash_codes(image, filters), plain_codes(image, filters))


def test_the_strongest_response_does_not_wrap():
    filters = integer_filters(np.random.default_rng(0).normal(size=(1, 7, 7)))
    brightest = np.where(filters[0] > 0, 255, 0).astype(np.uint8)
    assert hash_codes(brightest, filters)[3, 3] == 1
    assert hash_codes(255 - brightest, filters)[3, 3] == 0


def test_the_largest_weights_count_in_full():
    filters = np.zeros((2, 3, 3), np.int16)
    filters[0, 0, :2], filters[1, 1:, 2] = (128, -128), (-128, 128)
    images = np.random.default_rng(0).integers(250, 256, (3, 20, 70), np.uint8)
    np.testing.assert_array_equal(Hasher.of(filters).codes(images), [plain_codes(image, filters) for image in images])


def test_rounding_keeps_direction_and_zero_sum():
    real = np.random.default_rng(0).normal(size=(16, 9, 9))
    real -= real.mean(axis=(1, 2), keepdims=True)
    filters = integer_filters(real)
    assert not filters.sum(axis=(1, 2)).any()
    assert min(np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(real, filters, strict=True)) > 0.99
    assert (hash_codes(np.full((5, 5), 201, np.uint8), filters) == 0xFFFF).all()


def test_bad_input_is_refused():
    image, filters = np.zeros((8, 8), np.uint8), integer_filters(np.eye(3)[None])
    with pytest.raises(DataError, match="overflow"):
        hash_codes(image, 2 * filters)
    with pytest.raises(DataError, match="up to 16"):
        hash_codes(image, filters.repeat(17, axis=0))
    with pytest.raises(DataError, match="uint8"):
        hash_codes(image / 255, filters)
    with pytest.raises(DataError, match="flat"):
        integer_filters(np.ones((1, 3, 3)))


HASH = """
import pickle, sys
hasher, images = pickle.load(sys.stdin.buffer)
pickle.dump(hasher.codes(images), sys.stdout.buffer)
"""


@pytest.mark.parametrize("features", ["", "+avx2"])
def test_narrower_processors_give_the_same_codes(features):
    if features and not get_host_cpu_features().get("avx2"):
        pytest.skip("needs AVX2")
    rng = np.random.default_rng(0)
    filters, images = integer_filters(rng.normal(size=(11, 7, 7))), rng.integers(0, 256, (1, 30, 90), np.uint8)
    narrow = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    work = pickle.dumps((Hasher.of(filters), images))
    child = subprocess.run([sys.executable, "-c", HASH], input=work, env=narrow, stdout=subprocess.PIPE, check=True)
    np.testing.assert_array_equal(pickle.loads(child.stdout)[0], plain_codes(images[0], filters))
