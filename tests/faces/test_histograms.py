import itertools

import numpy as np
import pytest

from mien.faces.histograms import gradient_integral, lbp_integral, pool

IMAGE = np.random.default_rng(0).integers(0, 256, (26, 31), np.uint8)
PIXELS = list(itertools.product(range(1, 25), range(1, 30)))


def gradient_votes(image):
    """Write each gradient as a positive sum of the two nearest of eight unit vectors."""
    directions = np.array([1, -1, 1j, -1j, 1 + 1j, -1 + 1j, 1 - 1j, -1 - 1j])
    directions /= np.abs(directions)
    votes = np.zeros((*image.shape, 8))
    for y, x in PIXELS:
        gradient = complex(image[y, x + 1] - image[y, x - 1], image[y + 1, x] - image[y - 1, x])
        nearest = np.argsort(-(directions.conj() * gradient).real)[:2]
        basis = [directions[nearest].real, directions[nearest].imag]
        votes[y, x, nearest] = np.linalg.solve(basis, [gradient.real, gradient.imag])
    return votes


def pattern_votes(image):
    votes = np.zeros((*image.shape, 16))
    for y, x in PIXELS:
        around = image[y, x - 1], image[y, x + 1], image[y - 1, x], image[y + 1, x]
        votes[y, x, sum(2**bit for bit, shade in enumerate(around) if shade >= image[y, x])] = 16
    return votes


def pooled(votes, point, cells, cell):
    """Each pixel votes in a cell by the share of its area that lies inside."""

    def shares(middle, size):
        edges = middle + (np.arange(cells + 1)[:, None] - cells / 2) * cell
        return np.diff(np.clip(edges - np.arange(size) + 0.5, 0, 1), axis=0)

    planes = votes.reshape(*votes.shape[:2], -1, 8)
    counts = np.einsum("jy,ix,yxpl->pjil", shares(point[1], len(votes)), shares(point[0], votes.shape[1]), planes)
    return counts.ravel() / (counts.sum() + 0.25 * (cells * cell) ** 2)


@pytest.mark.parametrize(("integral", "votes"), [(gradient_integral, gradient_votes), (lbp_integral, pattern_votes)])
@pytest.mark.parametrize(("cells", "cell"), [(3, 3.5), (4, 4.0)])
def test_histograms_match_a_sum_over_pixels(integral, votes, cells, cell):
    points = np.array([[15, 12], [10.3, 14.8], [1.5, 2.2], [29.9, 24], [-50, 400]], np.float32)
    every = votes(IMAGE.astype(int))
    expected = [pooled(every, point, cells, cell) for point in points]
    np.testing.assert_allclose(pool(integral(IMAGE), points, cells, cell) ** 2, expected, atol=5e-5)
