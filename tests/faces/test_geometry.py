import numpy as np
import pytest
from portraits import HOPPER, head
from scipy import ndimage

import mien
from mien.faces import ibug
from mien.faces.aligned import CHIP, Aligned, Crop
from mien.faces.geometry import as_complex, as_points, fit_similarity
from mien.faces.regions import REGIONS, region_map
from mien.faces.warp import GRID, bend, resample
from mien.images import load_image


def test_similarity_is_the_least_squares_one():
    source, target = np.random.default_rng(0).normal(size=(2, 9, 2)) @ [1, 1j]
    expected = np.linalg.lstsq(np.column_stack([source, np.ones(9)]), target)[0]
    np.testing.assert_allclose(fit_similarity(source, target), expected)


@pytest.mark.parametrize("a", [0.5, 1.2 + 0.3j, 2.1 - 0.4j, 3j, 5.2])
def test_resampling_shows_the_right_place(a):
    y, x = np.mgrid[:400, :400]
    image = (128 + 60 * np.sin(x / 17) + 60 * np.cos(y / 23)).round().astype(np.uint8)
    b = 190.3 + 150.6j
    z = a * (x[:20, :24] + 1j * y[:20, :24]) + b
    expected = ndimage.map_coordinates(image.astype(float), [z.imag, z.real], order=1)
    np.testing.assert_allclose(resample(image, (a, b), 24, 20), expected, atol=2)


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (40, 50)])
def test_bending_interpolates_places_and_then_pixels(size):
    rng = np.random.default_rng(0)
    image, knots = rng.integers(0, 256, size, np.uint8), rng.uniform(-10, 60, (2, 6, 8)).astype(np.float32)
    x, y = (ndimage.map_coordinates(axis, np.mgrid[: 5 * GRID, : 7 * GRID] / GRID, order=1) for axis in knots)
    expected = ndimage.map_coordinates(image.astype(float), [y, x], order=1, mode="nearest")
    np.testing.assert_allclose(bend(image[None], knots[None])[0], expected, atol=2)


def test_several_pictures_are_bent_as_each_is_alone():
    rng = np.random.default_rng(0)
    images, knots = rng.integers(0, 256, (3, 40, 50), np.uint8), rng.uniform(-9, 60, (3, 2, 5, 11)).astype(np.float32)
    np.testing.assert_array_equal(bend(images, knots), [bend(images[[n]], knots[[n]])[0] for n in range(3)])
    np.testing.assert_array_equal(bend(images, knots[:1]), bend(images, knots[[0, 0, 0]]))
    np.testing.assert_array_equal(bend(images, knots), bend(images, np.asfortranarray(knots, np.float64)))


def test_places_that_are_no_numbers_stay_inside_the_image():
    knots = np.resize(np.float32([np.nan, np.inf, -1e30, 1e30, 3]), (1, 2, 4, 4))
    assert (bend(np.full((1, 9, 9), 7, np.uint8), knots) == 7).all()


def test_landmarks_without_an_inner_face_are_refused():
    model = mien.load()
    landmarks = model.detect(HOPPER)[0].landmarks.copy()
    landmarks[ibug.INNER] = 0
    with pytest.raises(mien.MienError, match="one place"):
        model.embed(HOPPER, landmarks=landmarks)


@pytest.mark.parametrize("factor", [2, 3, 7, 16, 17, 45, 2950])
def test_shrinking_takes_the_means_of_squares(factor):
    across = max(90 // factor, 1)
    image = np.random.default_rng(0).integers(250 if factor > 99 else 0, 256, (factor, across * factor), np.uint8)
    expected = image.reshape(factor, across, factor).mean(axis=(0, 2))
    small = resample(image, (factor, (factor - 1) / 2 * (1 + 1j)), across, 1)
    np.testing.assert_allclose(small[0], expected, atol=1)


def test_shrinking_does_not_alias():
    stripes = np.tile(np.array([0, 255], np.uint8), (200, 100))
    assert np.ptp(resample(stripes, (4, 20 + 20j), 30, 30)) <= 1


@pytest.mark.parametrize("b", [-500 - 500j, 500 + 500j, -500 + 10j])
def test_places_off_the_image_repeat_its_edge(b):
    assert (resample(np.full((30, 40), 7, np.uint8), (3, b), 10, 10) == 7).all()


def test_the_mirror_table_pairs_each_point_with_its_twin():
    mean = as_complex(mien.load().finder.locator.mean)
    assert ibug.MIRROR[ibug.MIRROR].tolist() == list(range(68))
    assert np.abs(-mean.conj()[:, None] - mean).argmin(axis=1).tolist() == ibug.MIRROR.tolist()
    assert mean[0].real < mean[36].real < mean[39].real < 0 < mean[54].real


def test_a_crop_moves_pixels_and_landmarks_together():
    image = np.zeros((1, CHIP.height, CHIP.width), np.uint8)
    image[0, 88:93, 58:63] = 255
    cut = Crop(80, 104, 32, 44).cut(Aligned(image, np.array([[[60, 90]]], np.float32)))
    np.testing.assert_allclose(ndimage.center_of_mass(cut.images[0])[::-1], cut.landmarks[0, 0], atol=0.3)


@pytest.mark.parametrize("points", [68, 5])
def test_regions_lie_on_their_features(points):
    finder, photo = mien.load().finder, load_image(head(HOPPER))
    landmarks = finder.align(photo, finder.one(photo)[0]).landmarks[0]
    labels = region_map(landmarks if points == 68 else as_points(ibug.five_points(as_complex(landmarks))))
    expected = {19: "brows", 24: "brows", 37: "eyes", 46: "eyes", 30: "nose", 48: "mouth", 66: "mouth", 1: "outline"}
    assert {at: REGIONS[labels[*landmarks[at, ::-1].round().astype(int)]] for at in expected} == expected
    assert np.bincount(labels.ravel()).min() > 300
