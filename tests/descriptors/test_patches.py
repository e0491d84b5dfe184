import itertools

import numpy as np
import pytest
from portraits import COLLINS, HOPPER, retaken
from scipy import ndimage
from scipy.interpolate import RBFInterpolator

import mien
from mien.descriptors.lbp import LBP_BINS, lbp_codes
from mien.descriptors.patches import canvases, scales
from mien.descriptors.patches.anchors import anchor_weights
from mien.descriptors.patches.cells import CodeCells
from mien.descriptors.patches.estimator import JoinedPatches, LandmarkPatches
from mien.faces import ibug
from mien.faces.aligned import CHIP, Aligned
from mien.faces.geometry import as_complex, as_points
from mien.images import load_image


@pytest.fixture(scope="module")
def faces():
    finder = mien.load().finder
    photos = [load_image(retaken(path, take)) for path in (HOPPER, COLLINS) for take in range(4)]
    chips = [finder.align(photo, finder.one(photo)[0]) for photo in photos]
    return Aligned(np.concatenate([chip.images for chip in chips]), np.concatenate([chip.landmarks for chip in chips]))


@pytest.mark.parametrize(("weights", "size"), [([0.5], None), ([0.3, 0.7], None), ([0.3, 0.7], 5), ([1], 40)])
def test_cells_count_the_codes_under_them(weights, size):
    rng = np.random.default_rng(0)
    pictures = rng.integers(0, 256, (len(weights), 30, 34), np.uint8)
    places = np.float32([[[16, 14], [10.7, 20.2], [1, 28], [-40, 90]], [[3, 3], [33, 9], [90, 9], [16, 14]]])
    axes = None if size is None else rng.normal(size=(LBP_BINS, size)).astype(np.float32)
    total = np.ones((4, 9, size or LBP_BINS), np.float32)
    CodeCells(3, 5, None).add(pictures, places[: len(weights)], np.float32(weights), axes, total)
    counts = np.zeros((len(weights), 4, 3, 3, LBP_BINS))
    for n, picture in enumerate(pictures):
        for (patch, place), ((y, x), code) in itertools.product(
            enumerate(places[n]), np.ndenumerate(lbp_codes(picture))
        ):
            i, j = np.floor((np.array([x, y]) - place) / 5 + 1.5).astype(int)
            if 0 <= i < 3 and 0 <= j < 3:
                counts[n, patch, j, i, code] += 1
    roots = np.tensordot(weights, np.sqrt(counts / 25), 1).reshape(4, 9, LBP_BINS)
    np.testing.assert_allclose(total, 1 + (roots if axes is None else roots @ axes), atol=1e-5)


@pytest.mark.parametrize("cell", [127, 128, 256, 300])
def test_large_cells_count_every_pixel(cell):
    flat, total = np.zeros((2, 400, 400), np.uint8), np.zeros((1, 1, 3), np.float32)
    axes, halves = np.ones((LBP_BINS, 3)), np.full(2, 0.5, np.float32)
    CodeCells(1, cell, None).add(flat, np.full((2, 1, 2), 200, np.float32), halves, axes, total)
    np.testing.assert_allclose(total, 1, rtol=1e-6)


def test_the_spline_is_scipys():
    rng = np.random.default_rng(0)
    knots, places, moved = rng.uniform(-1, 1, (3, 20, 2))
    knots[:2, 1] = -1, 1
    expected = RBFInterpolator(knots, moved, smoothing=canvases._STIFFNESS)(places)
    np.testing.assert_allclose(canvases._spline(knots @ [1, 1j], places @ [1, 1j]) @ moved, expected, atol=1e-4)


@pytest.mark.parametrize("canvas", ["rigid", "frontal"])
@pytest.mark.parametrize("zoom", [0.5, 1.0, 1.4])
def test_a_patch_stays_on_its_landmark(faces, canvas, zoom):
    mean = as_complex(faces.landmarks[0])
    moved = as_points(mean * (1.02 + 0.02j) + 1 - 3j)
    y, x = np.mgrid[: CHIP.height, : CHIP.width]
    spot = (255 * np.exp(-((x - moved[30, 0]) ** 2 + (y - moved[30, 1]) ** 2) / 18)).astype(np.uint8)
    around = canvases.CANVASES[canvas].around(anchor_weights("all", 68), mean, zoom, 10)
    [picture], [places] = around.draw(spot[None], moved[None])
    np.testing.assert_allclose(ndimage.center_of_mass(picture)[::-1], places[30], atol=0.2)


@pytest.mark.parametrize("name", ["face", "outline"])
@pytest.mark.parametrize("points", [68, 5])
def test_anchors_move_with_the_face(name, points):
    np.testing.assert_allclose(anchor_weights(name, points).sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize(("feature", "canvas"), [("lbp", "frontal"), ("gradient", "rigid"), ("codes", "rigid")])
def test_a_face_and_its_mirror_image_have_one_descriptor(faces, feature, canvas):
    fitted = LandmarkPatches(feature, canvas=canvas, bits=4, radius=2, cell_size=6).fit(faces)
    mirrored = Aligned(
        faces.images[..., ::-1].copy(), as_points(ibug.mirrored(as_complex(faces.landmarks), CHIP.width))
    )
    rows = fitted.transform(faces)
    assert np.linalg.norm(fitted.transform(mirrored) - rows) < 0.02 * np.linalg.norm(rows[0] - rows[4])
    assert np.linalg.norm(rows[0] - rows[1]) < np.linalg.norm(rows[0] - rows[4])
    np.testing.assert_array_equal(fitted.transform(faces[5:6]), rows[5:6])


def test_joined_patches_are_their_parts_end_to_end(faces):
    parts = {"feature": "lbp", "scales": (24,)}, {"feature": "gradient", "anchors": "outline"}
    expected = [LandmarkPatches(**part, pyramid=False, black=4).fit_transform(faces) for part in parts]
    np.testing.assert_array_equal(JoinedPatches(parts, black=4).fit_transform(faces), np.hstack(expected))


def test_reduced_patches_have_unit_length(faces):
    five = Aligned(faces.images, np.array([as_points(ibug.five_points(as_complex(each))) for each in faces.landmarks]))
    rows = LandmarkPatches("gradient", scales=(48, 24), patch_size=4).fit_transform(five)
    np.testing.assert_allclose(np.linalg.norm(rows.reshape(8, 2 * len(anchor_weights("face", 5)), 4), axis=2), 1, 1e-4)


def test_more_scales_go_where_people_differ(monkeypatch):
    monkeypatch.setattr(scales, "FEATURES", 40)
    rng = np.random.default_rng(0)
    people = np.repeat(np.arange(12), 5)
    images = rng.integers(0, 256, (60, 40, 120), np.uint8)
    own = rng.integers(0, 256, (12, 40, 50), np.uint8)[people]
    images[..., :50] = np.where(rng.random(own.shape) < 0.6, own, images[..., :50])
    anchors = np.array([[x, y] for x in (12, 30, 85, 105) for y in (12, 26)], np.float32)
    counts = scales.adaptive_scales(Aligned(images, np.empty((60, 0, 2), np.float32)), people, anchors, 4, 0)
    assert (sorted(counts[:4]), sorted(counts[4:])) == ([3, 3, 4, 4], [1, 1, 2, 2])


def test_adaptive_scales_save_over_a_third_of_the_dimensions(faces):
    def size(adaptive):
        trainer = LandmarkPatches("lbp", scales=(68, 48, 34, 24), adaptive=adaptive, anchors="all", fold=False)
        return trainer.fit(faces, np.repeat([0, 1], 4)).transform(faces[:1]).size

    assert size(False) == 68 * 4 * 16 * LBP_BINS
    assert size(True) <= 0.65 * size(False)


@pytest.mark.parametrize("option", ["feature", "canvas", "anchors"])
def test_unknown_options_are_named(faces, option):
    with pytest.raises(mien.DataError, match="oval"):
        LandmarkPatches(**{option: "oval"}).fit(faces)
