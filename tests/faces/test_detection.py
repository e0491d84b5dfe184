import pickle

import cv2
import numpy as np
import pytest
from portraits import COLLINS, HOPPER, YUNET, head

import mien
from mien.faces.check import corrected, corrections
from mien.faces.detection import suppress, upright_copy
from mien.faces.pyramid import Pyramid
from mien.model import detectors, storage


@pytest.mark.parametrize("seed", range(5))
def test_suppression_agrees_with_opencv(seed):
    rng = np.random.default_rng(seed)
    sides, corners, scores = rng.uniform(20, 80, 60), rng.uniform(0, 150, (60, 2)), rng.uniform(0.1, 1, 60)
    poses = np.column_stack([sides, (corners + sides[:, None] / 2) @ [1, 1j]])
    expected = cv2.dnn.NMSBoxes(np.column_stack([corners, sides, sides]).tolist(), scores.tolist(), 0, 0.4)
    assert suppress(poses, scores, 0.4).tolist() == list(expected)


def test_a_box_inside_another_is_the_same_face():
    poses = np.array([[100, 0], [30, 20 + 20j], [90, 85]])
    assert suppress(poses, np.array([3, 2, 1]), 0.5, nested=True).tolist() == [0, 2]


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("reduction", [1, 1.7, 5.3])
def test_a_spot_in_a_turned_copy_maps_back_to_the_photo(turns, reduction):
    y, x = np.mgrid[:203, :321]
    pyramid = Pyramid((255 * np.exp(-((x - 231) ** 2 + (y - 60) ** 2) / 300)).astype(np.uint8))
    picture, to_photo = upright_copy(pyramid, reduction, turns)
    y, x = np.indices(picture.shape)
    assert to_photo(np.average(x + 1j * y, weights=picture)) == pytest.approx(231 + 60j, abs=0.2)
    a = reduction * 1j**turns
    view, (y, x) = pyramid.view((a, 231 + 60j - a * (50 + 50j)), 101), np.indices((101, 101))
    assert np.average(x + 1j * y, weights=view) == pytest.approx(50 + 50j, abs=0.2)


def test_corrections_lead_to_the_truth():
    poses, truth = np.random.default_rng(0).normal(50, 20, (2, 9, 4)).view(complex)
    outputs = np.column_stack([np.zeros(9, np.float32), corrections(poses, truth)])
    assert corrected(poses, outputs) == pytest.approx(truth, rel=1e-5)


def test_a_detector_file_finds_what_the_bundled_one_does(tmp_path):
    detectors.save_cascade(tmp_path / "copy.mien", *detectors.load_cascade())
    copied = pickle.loads(pickle.dumps(mien.load(detector=tmp_path / "copy.mien")))
    assert copied.detect(COLLINS)[0].box == mien.load().detect(COLLINS)[0].box
    assert detectors.BUNDLED.stat().st_size < 2_000_000


def test_other_files_are_not_taken_for_a_detector(tmp_path):
    storage.write(tmp_path / "hollow.mien", storage.dump("detector", {}))
    storage.write(tmp_path / "landmarks.mien", storage.dump("landmarks", {}))
    for name, cause in (("hollow", "damaged"), ("landmarks", "not a detector file"), ("missing", "no such")):
        with pytest.raises(mien.ModelError, match=f"{name}.mien.*{cause}"):
            mien.load(detector=tmp_path / f"{name}.mien")


def test_yunet_is_fetched_at_one_revision_and_checked(data, tmp_path, monkeypatch):
    (tmp_path / "other.onnx").write_bytes(data(YUNET).read_bytes() + b"\0")
    files, revisions = [tmp_path / "other.onnx", data(YUNET)], []

    def download(*_, revision):
        revisions.append(revision)
        return str(files.pop())

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, revision: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert len(mien.load(detector="yunet").detect(head(HOPPER))) == 1
    with pytest.raises(mien.ModelError, match=r"other\.onnx.*SHA-256"):
        mien.load(detector="yunet")
    assert [len(bytes.fromhex(revision)) for revision in revisions] == [20, 20]
