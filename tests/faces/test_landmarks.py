from dataclasses import replace

import numpy as np
import pytest
from portraits import YUNET
from scipy.ndimage import map_coordinates
from sklearn.linear_model import Ridge

import mien
from mien.datasets.landmarks import read_landmarks
from mien.faces import ibug, landmark_training, landmarks
from mien.faces.geometry import as_complex, bounds, fill_box
from mien.faces.histograms import gradient_integral, pool
from mien.faces.landmark_copies import Copier, cut_out
from mien.faces.landmark_judge import Scene
from mien.faces.landmark_training import landmark_error, train_landmarks
from mien.faces.landmarks import Stage, Windows
from mien.images import load_image
from mien.model.storage import fingerprint


def examples(faces):
    photos = [load_image(face.path) for face in faces]
    return [
        (photo.grey, as_complex(photo.from_original(face.points))) for photo, face in zip(photos, faces, strict=True)
    ]


@pytest.fixture
def short_schedule(monkeypatch):
    first = landmark_training.SCHEDULE[0]
    windows = (replace(first.windows[0], cells=2, cell=7.0),) * 2
    monkeypatch.setattr(landmark_training, "SCHEDULE", (replace(first, windows=windows, turns=(0.0,)),))
    monkeypatch.setattr(landmark_training, "_COPIES", 12)


def test_conjugate_gradient_reaches_the_direct_solution_in_each_range():
    rng = np.random.default_rng(0)
    x = (rng.normal(1, 1, (600, 30)) * np.geomspace(0.05, 1, 30)).astype(np.float32)
    ranges = np.arange(600) % 2
    y = (x @ rng.normal(size=(30, 5)) + rng.normal(3, 0.1, (600, 5)) + ranges[:, None] * x[:, -5:]).astype(np.float32)
    regressors, modes = landmark_training._ridge(x, y, ranges, 2, 5, 1)
    for index, fitted in enumerate(regressors):
        weights = np.where(ranges == index, 1, landmark_training._BORROWED)
        direct = Ridge(landmark_training._PENALTY * weights.sum() ** 0.5).fit(x, y, weights)
        np.testing.assert_allclose(fitted.apply(x) @ modes, direct.predict(x), atol=0.1)


def test_a_stage_reads_histograms_and_then_the_shape():
    rng = np.random.default_rng(0)
    mean, places = rng.uniform(0, 40, (2, 68, 2)).astype(np.float32)
    stage, windows = Stage("gradient", 24, 40, mean, ()), Windows(np.array([3, 60, 7]), 3, 4.0)
    integral = gradient_integral(rng.integers(0, 256, (40, 40), np.uint8))
    histograms = pool(integral, places[windows.points], 3, 4.0, landmarks._NOISE)
    expected = np.r_[histograms.ravel(), (places - mean).ravel() * landmarks._SHAPE_GAIN / 24]
    np.testing.assert_allclose(stage.read(windows, integral, places)[0], expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_the_labels_of_a_copy_follow_its_picture(data, seed):
    faces = [cut_out(face) for face in examples(read_landmarks(data("300w/test"))[::50])]
    copier, shape = Copier([shape for _, shape in faces]), faces[seed][1]
    # In a copy of a ramp, each pixel tells the row that it came from.
    ramp = np.repeat(np.arange(224, dtype=np.uint8)[:, None], 224, axis=1)
    copy, moved = copier.copy((ramp, shape), np.random.default_rng(seed), 0)
    rows = map_coordinates(copy.astype(float), [moved.imag, moved.real], order=1)
    assert min(np.abs(rows - each.imag).mean() for each in (shape, shape[ibug.MIRROR])) < 0.4


def test_training_gives_the_same_locator_on_any_number_of_threads(data, short_schedule, monkeypatch):
    monkeypatch.setattr(landmark_training, "_BATCH", 16)
    faces = examples(read_landmarks(data("300w/test"))[::50])
    boxes = [(image, *bounds(shape)) for image, shape in faces[:3]]
    scenes = [
        Scene(image, np.array([[low.real, low.imag, (high - low).real, (high - low).imag]]), np.array([True]))
        for image, low, high in boxes
    ]
    one, three = (fingerprint(train_landmarks(faces, scenes=scenes, jobs=jobs)) for jobs in (1, 3))
    assert one == three


@pytest.mark.parametrize("feature", ["gradient", "lbp"])
def test_a_few_faces_teach_the_locator_something_of_new_ones(data, short_schedule, feature):
    faces = examples(read_landmarks(data("300w/test"))[::18])
    locator = train_landmarks(faces[::2], feature=feature, jobs=1)
    before, after, confidence = [], [], []
    for image, truth in faces[1::2]:
        a, b = fill_box(*bounds(truth))
        b += a * (0.06 + 0.04j)
        shape, sure = locator.locate(image, (a, b))
        before.append(landmark_error(a * as_complex(locator.mean) + b, truth))
        after.append(landmark_error(shape, truth))
        confidence.append(sure - locator.locate(image, (-a, b))[1])
    assert np.mean(after) < 0.7 * np.mean(before)
    assert np.mean(confidence) > 0.3


def test_training_refuses_what_it_cannot_learn_from():
    face = np.zeros((50, 50), np.uint8), np.random.default_rng(0).uniform(5, 45, (68, 2)) @ [1, 1j]
    with pytest.raises(mien.DataError, match="at least 10"):
        train_landmarks([face] * 3)
    with pytest.raises(mien.DataError, match="68"):
        train_landmarks([(face[0], face[1][:5])] * 12)
    with pytest.raises(mien.DataError, match="sift"):
        train_landmarks([face] * 12, feature="sift")


@pytest.mark.parametrize("yunet", [False, True])
def test_the_bundled_locator_lands_near_the_labels(data, yunet):
    model = mien.load(detector=data(YUNET) if yunet else "cascade")
    errors = []
    for face in read_landmarks(data("300w/test"))[::28]:
        shapes = [as_complex(found.landmarks) for found in model.detect(face.path)]
        errors.append(min((landmark_error(shape, as_complex(face.points)) for shape in shapes), default=1))
    assert np.median(errors) < 0.045
    assert np.mean(np.array(errors) < 0.1) >= 0.9
