import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage.filters import gabor
from sklearn.base import clone

from mien.descriptors.baselines.estimators import (
    CSLBP,
    FPLBP,
    HOG,
    LBP,
    LE,
    DenseSIFT,
    Gabor,
    HighDimLBP,
    SparseSIFT,
)
from mien.descriptors.lbp import lbp_codes
from mien.descriptors.slbfle.estimator import SLBFLE
from mien.errors import DataError
from mien.faces import ibug
from mien.faces.aligned import Aligned
from mien.metrics.whitened import WhitenedPCA

IMAGE = np.random.default_rng(0).integers(0, 256, (24, 24), np.uint8)
LANDMARKS = np.random.default_rng(0).uniform(20, 72, (68, 2)).astype(np.float32)
ALL = [
    *(kind() for kind in (LBP, CSLBP, FPLBP, DenseSIFT, SparseSIFT, HOG, Gabor)),
    HighDimLBP(scales=(1, 0.5)),
    LE(words=32, samples=2000),
    SLBFLE(bits=10, atoms=64, samples=20_000),
]


def around(y, x, radius, point):
    angle = point * np.pi / 4
    return y + round(radius * np.sin(angle)), x + round(radius * np.cos(angle))


def middle_cell(estimator):
    return estimator.fit_transform(IMAGE[None]).reshape(9, -1)[4] ** 2 * 64


def count(bit):
    cell = [(y, x) for y in range(8, 16) for x in range(8, 16)]
    return np.bincount([sum(int(bit(y, x, i)) << i for i in range(4)) for y, x in cell], minlength=16)


@pytest.mark.parametrize("estimator", ALL, ids=lambda estimator: type(estimator).__name__)
def test_the_nearest_face_is_usually_the_same_person(data, estimator):
    paths = [data("orl") / f"s{person}" / f"{photo}.pgm" for person in range(1, 11) for photo in range(1, 5)]
    faces = Aligned(np.array([Image.open(path) for path in paths]), np.tile(LANDMARKS, (40, 1, 1)))
    model = clone(estimator).fit(faces)
    rows = model.transform(faces)
    np.testing.assert_array_equal(model.transform(faces[7:8])[0], rows[7])
    vectors = WhitenedPCA(12).fit_transform(rows)
    nearest = np.argmax(vectors @ vectors.T - 2 * np.eye(40), axis=1)
    assert np.mean(nearest // 4 == np.arange(40) // 4) >= 0.75  # chance is 3 in 39


def test_lbp_counts_the_labels_of_each_cell():
    expected = np.bincount(lbp_codes(IMAGE, 2)[8:16, 8:16].ravel(), minlength=59)
    np.testing.assert_allclose(middle_cell(LBP(radius=2, cell=8, mirror=False)), expected, atol=1e-4)


def test_cslbp_equals_a_per_pixel_count():
    expected = count(lambda y, x, i: int(IMAGE[around(y, x, 2, i)]) - int(IMAGE[around(y, x, 2, i + 4)]) > 3)
    np.testing.assert_allclose(middle_cell(CSLBP(radius=2, threshold=3, cell=8, mirror=False)), expected, atol=1e-4)


def test_fplbp_equals_a_per_pixel_count():
    def distance(y, x, i):
        a, b = (IMAGE[v - 1 : v + 2, u - 1 : u + 2] for v, u in (around(y, x, 4, i), around(y, x, 5, i + 1)))
        return np.square(a.astype(int) - b).sum()

    expected = count(lambda y, x, i: distance(y, x, i) > distance(y, x, i + 4))
    np.testing.assert_allclose(middle_cell(FPLBP(inner=4, outer=5, cell=8, mirror=False)), expected, atol=1e-4)


def test_gabor_equals_scikit_images_filtering():
    image = np.random.default_rng(0).integers(0, 256, (48, 48), np.uint8)
    jet = Gabor(wavelengths=(4, 16), step=16, mirror=False).fit_transform(image[None]).reshape(9, 2, 8)[4, 0]
    expected = np.array([np.hypot(*gabor(image - 127.5, 1 / 4, i * np.pi / 8, n_stds=4))[24, 24] for i in range(8)])
    np.testing.assert_allclose(jet**2 / np.sum(jet**2), expected / expected.sum(), atol=2e-3)


@pytest.mark.parametrize("estimator", [SparseSIFT(patches=(16,)), HighDimLBP(scales=(1, 0.5))])
def test_landmark_descriptors_follow_the_landmarks_and_ignore_mirroring(estimator):
    image = ndimage.gaussian_filter(np.random.default_rng(0).integers(0, 256, (160, 160), np.uint8), 1)
    points = LANDMARKS + 30
    flipped = ([159, 0] + [-1, 1] * points)[ibug.MIRROR]
    images = np.array([image, np.roll(image, (4, 6), (0, 1)), image[:, ::-1]])
    rows = clone(estimator).fit_transform(Aligned(images, np.float32([points, np.add(points, [6, 4]), flipped])))
    np.testing.assert_allclose(rows[1:], rows[[0, 0]], atol=1e-5)
    with pytest.raises(DataError, match="68 landmarks"):
        clone(estimator).fit_transform(images)


@pytest.mark.parametrize("estimator", [LBP(cell=0), LBP(cell=25), HOG(cell=13), Gabor(wavelengths=())])
def test_impossible_sizes_are_refused(estimator):
    with pytest.raises(DataError):
        estimator.fit_transform(IMAGE[None])
