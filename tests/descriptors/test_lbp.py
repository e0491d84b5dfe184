import numpy as np
import pytest

from mien.descriptors.lbp import LBP_BINS, lbp_codes

RING = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]


@pytest.mark.parametrize(("shape", "radius"), [((31, 70), 1), ((20, 9), 2), ((2, 1), 3)])
def test_labels_equal_a_per_pixel_count(shape, radius):
    uniform = [p for p in range(256) if sum(f"{p:08b}"[i] != f"{p:08b}"[i - 1] for i in range(8)) <= 2]
    assert len(uniform) == LBP_BINS - 1
    image = np.random.default_rng(0).integers(0, 6, shape, np.uint8) * 51
    padded = np.pad(image, radius, mode="edge")
    for (y, x), label in np.ndenumerate(lbp_codes(image, radius)):
        ring = [padded[y + radius * (1 + dy), x + radius * (1 + dx)] for dy, dx in RING]
        pattern = sum(1 << bit for bit, value in enumerate(ring) if value >= image[y, x])
        assert label == (uniform.index(pattern) if pattern in uniform else LBP_BINS - 1)
