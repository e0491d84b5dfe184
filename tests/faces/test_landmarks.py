import numpy as np
import pytest
from portraits import YUNET

import mien
from mien.datasets.landmarks import read_landmarks
from mien.faces import landmark_training
from mien.faces.geometry import as_complex, bounds, fill_box
from mien.faces.landmark_training import landmark_error, train_landmarks
from mien.images import load_image


def examples(faces):
    photos = [load_image(face.path) for face in faces]
    return [
        (photo.grey, as_complex(photo.from_original(face.points))) for photo, face in zip(photos, faces, strict=True)
    ]


def test_conjugate_gradient_reaches_the_direct_solution():
    rng = np.random.default_rng(0)
    x = (rng.normal(1, 1, (600, 30)) * np.geomspace(0.05, 1, 30)).astype(np.float32)
    y = (x @ rng.normal(size=(30, 5)) + rng.normal(3, 0.1, (600, 5))).astype(np.float32)
    penalty = 0.02 * (landmark_training._MOST_STARTS / 600) ** 0.5 / 10
    centred = x - x.mean(axis=0, dtype=float)
    weights = np.linalg.solve(centred.T @ centred + 600 * penalty * np.eye(30), centred.T @ y)
    fitted, modes = landmark_training._ridge(x.copy(), y, 0.02)
    np.testing.assert_allclose(fitted.apply(x) @ modes, centred @ weights + y.mean(axis=0), atol=0.06)


@pytest.mark.parametrize("feature", ["gradient", "lbp"])
def test_a_few_faces_teach_the_locator_something_of_new_ones(data, monkeypatch, feature):
    monkeypatch.setattr(landmark_training, "SCHEDULE", landmark_training.SCHEDULE[:1] * 2)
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
