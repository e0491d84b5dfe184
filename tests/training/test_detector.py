import numpy as np
import pytest
from PIL import Image
from portraits import COLLINS, FACELESS, HOPPER, YUNET, head, retaken
from sklearn.tree import DecisionTreeClassifier

import mien
from mien.faces.pyramid import Pyramid
from mien.model.detectors import load_cascade
from mien.training.detector_boosting import boost
from mien.training.detector_perceptron import PerceptronTrainer
from mien.training.detector_scenes import Scene, varied_scene


def test_the_first_tree_splits_where_scikit_learn_does():
    rng = np.random.default_rng(0)
    faces, others = rng.integers(0, 128, (2, 2000, 256), dtype=np.int8)
    faces[:, 17], others[:, 17] = rng.integers(70, 128, 2000), rng.integers(0, 80, 2000)
    trees = boost(faces, others, 1, 0.99, rng)
    stump = DecisionTreeClassifier(max_depth=1).fit(np.vstack([faces, others]), np.arange(4000) < 2000).tree_
    assert trees.features[0, 0] == stump.feature[0] == 17
    assert abs(trees.limits[0, 0] - stump.threshold[0]) <= 10  # anywhere in the overlap


def test_a_perceptron_learns_a_class_that_no_line_parts_and_its_pose():
    rng = np.random.default_rng(0)
    points = rng.integers(0, 128, (8000, 32), dtype=np.int8)
    is_face = (points[:, 0] < 64) ^ (points[:, 1] < 64)
    poses = (points[:, 2:6] - np.float32(64)) / 640
    trainer = PerceptronTrainer(points, 32, 0.0, rng)
    for _ in range(2):
        perceptron = trainer.fit(
            points[:6000][is_face[:6000]], poses[:6000][is_face[:6000]], points[:6000][~is_face[:6000]], 1000
        )
    outputs = perceptron.apply(points[6000:])
    assert np.mean((outputs[:, 0] > 0) == is_face[6000:]) > 0.93
    assert np.abs(outputs[:, 1:] - poses[6000:])[is_face[6000:]].mean() < 0.015


def test_faces_keep_their_labels_when_a_scene_is_varied():
    grey = np.zeros((300, 400), np.uint8)
    grey[140:161, 170:191], grey[140:161, 170:191][:10] = 128, 255  # brighter above
    scene, seen = Scene(grey, np.array([[21, 180 + 150j]]), np.ones(1, bool)), 0
    for seed in range(20):
        varied = varied_scene(scene, np.random.default_rng(seed), whole=True)
        [(a, b)] = varied.poses
        above, below, outside = (Pyramid(varied.grey).view((0.5, b + a * y * 1j), 4).mean() for y in (-0.3, 0.3, 0.9))
        seen += above > below > outside
        assert list(varied.faceless(np.array([[a, b], [-a, b], [a, b + a], [3 * a, b]]))) == [False, True, True, True]
    assert seen == 20


@pytest.fixture
def listing(tmp_path):
    rows = []
    for take in range(8):
        picture = Image.open(FACELESS[take % len(FACELESS)]).convert("L").resize((200, 160))
        picture.paste(retaken((HOPPER, COLLINS)[take % 2], take).resize((120, 120)), (10 * take, 20))
        picture.save(tmp_path / f"{take}.png")
        rows += [f"{take}.png", "1", f"{10 * take + 34} 42 52 68 0 0 0 0 0 0"]
    (tmp_path / "list.txt").write_text("\n".join(rows))
    return tmp_path / "list.txt"


def test_a_trained_detector_is_saved_and_can_be_chosen(data, listing, tmp_path):
    (tmp_path / "1.png").write_bytes(b"junk")
    notes, output = [], tmp_path / "mine.mien"
    output.write_text("another kind of file")
    card = mien.train_detector(
        listing, output, labeller=data(YUNET), effort=0.01, terms="Mine.", overwrite=True, notify=notes.append
    )
    assert (card["scenes"]["photos"], card["terms"], len(notes)) == (7, ["Mine."], 1)
    assert load_cascade(output)[1] == card
    assert mien.load(detector=output).detect(head(HOPPER))[0].centre == pytest.approx(120 + 128j, abs=25)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"output": "mine.bin"}, "end in .mien"), ({"effort": 0}, "effort"), ({"portraits": "missing"}, "no such folder")],
)
def test_a_bad_request_is_refused_before_any_work(listing, monkeypatch, change, message):
    monkeypatch.chdir(listing.parent)
    with pytest.raises(mien.MienError, match=message):
        mien.train_detector(listing, **{"output": "mine.mien"} | change)
