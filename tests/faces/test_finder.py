import io

import cv2
import numpy as np
import pytest
from PIL import Image
from portraits import COLLINS, FACELESS, HOPPER, YUNET, head, scene
from scipy import ndimage

import mien
from mien.faces import ibug
from mien.faces.aligned import CHIP
from mien.faces.geometry import as_complex, as_points
from mien.faces.landmarks import LandmarkLocator
from mien.faces.quality import TURN, WIDTH
from mien.images import load_image
from mien.model.detectors import make_finder


@pytest.fixture
def model(each_detector):
    return mien.load(detector=each_detector)


@pytest.fixture(scope="module")
def reference():
    return mien.load().embed(head(HOPPER))


def apart(face, landmarks):
    """The mean distance between two sets of landmarks, in face widths."""
    return np.linalg.norm(face.landmarks - landmarks, axis=1).mean() / face.size


def test_every_face_is_found_largest_first(model):
    faces = model.detect(scene((COLLINS, 180, 20, 60), (HOPPER, 300, 320, 10)))
    assert [face.centre for face in faces] == pytest.approx([470 + 170j, 110 + 158j], abs=25)
    assert all(face.landmarks.shape == (68, 2) and 0.5 <= face.confidence <= 1 for face in faces)


def test_the_choice_among_faces(model):
    photo = scene((HOPPER, 280, 0, 20), (COLLINS, 200, 280, 60), size=(760, 320))
    largest, central = (model.embed(photo, face=choice) for choice in ("largest", "centre"))
    assert (largest.faces, central.faces) == (2, 2)
    assert largest.face.centre.real < 280 < central.face.centre.real
    with pytest.raises(mien.SeveralFacesError, match="2 faces"):
        model.embed(photo, face="only")
    with pytest.raises(mien.MienError, match="middle"):
        model.embed(photo, face="middle")


@pytest.mark.parametrize("degrees", [-30, 0, 20])
def test_alignment_levels_the_eyes(model, degrees):
    photo = load_image(head(COLLINS).rotate(degrees, Image.Resampling.BICUBIC))
    chip = model.finder.align(photo, model.finder.one(photo)[0])
    left, right = ibug.five_points(as_complex(chip.landmarks[0]))[:2]
    assert right - left == pytest.approx(CHIP.eye_distance, abs=5)
    assert (left + right) / 2 == pytest.approx(complex(*CHIP.between_eyes), abs=4)


@pytest.mark.parametrize("margin", [0, 0.1])
def test_a_face_that_fills_the_frame_is_found(model, reference, margin):
    x, y, width, height = reference.face.box
    left, top = round(x - margin * width), round(y - (margin + 0.1) * height)
    tight = head(HOPPER).crop((left, top, round(x + (1 + margin) * width), round(y + (1 + margin) * height)))
    assert apart(model.embed(tight).face, reference.face.landmarks - [left, top]) < 0.05


@pytest.mark.parametrize("portrait", [HOPPER, COLLINS])
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_sideways_photo_is_recognised(model, portrait, degrees):
    upright = scene((portrait, 240, 70, 30), size=(400, 300))
    photo = upright.rotate(-degrees, expand=True)
    expected, turned = model.embed(upright), model.embed(photo)
    assert (expected.face.rotation, turned.face.rotation, turned.face.to_dict()["rotation"]) == (0, degrees, degrees)
    centre = 199.5 + 149.5j if degrees == 180 else 149.5 + 199.5j
    landmarks = (as_complex(expected.face.landmarks) - (199.5 + 149.5j)) * 1j ** (degrees // 90) + centre
    assert apart(turned.face, as_points(landmarks)) < 0.02
    assert turned.quality[[WIDTH, TURN]] == pytest.approx(expected.quality[[WIDTH, TURN]], rel=0.05, abs=0.05)
    assert model.compare(turned, expected).verdict == "same"
    assert apart(model.embed(photo, box=turned.face.box).face, turned.face.landmarks) < 0.02


def test_a_very_dark_photo_is_recognised(reference):
    model = mien.load()
    assert model.compare(model.embed(np.asarray(head(HOPPER)) // 10), reference).verdict == "same"


def test_a_masked_face_and_one_at_the_edge_are_found():
    reference = mien.load().embed(head(COLLINS))
    grey, (x, _, width, _) = np.array(head(COLLINS).convert("L")), reference.face.box
    masked = cv2.fillPoly(grey.copy(), [reference.face.landmarks[[*range(2, 15), 29]].astype(np.int32)], 220)
    for image in (masked, grey[:, round(x + width / 5) :]):
        [face] = mien.load().detect(image)
        assert face.size == pytest.approx(reference.face.size, rel=0.25)


@pytest.mark.parametrize("portrait", [HOPPER, COLLINS])
def test_a_close_up_cut_inside_the_face_is_found(portrait):
    x, y, width, height = mien.load().detect(head(portrait))[0].box
    close_up = head(portrait).crop((x + 0.08 * width, y + 0.08 * height, x + 0.92 * width, y + 0.92 * height))
    assert [face.size for face in mien.load().detect(close_up)] == pytest.approx([(width + height) / 2], rel=0.25)


def test_thirty_faces_in_twelve_megapixels_are_each_found_once():
    sides = np.linspace(200, 560, 30).astype(int).tolist()
    placed = [((HOPPER, COLLINS)[i % 2], side, 660 * (i % 6), 600 * (i // 6)) for i, side in enumerate(sides)]
    faces = mien.load().detect(scene(*placed, size=(4000, 3000)))
    assert sorted(int(face.centre.real // 660 + 6 * (face.centre.imag // 600)) for face in faces) == list(range(30))


def test_gravel_is_no_face_at_any_orientation(data):
    grey = load_image(data("faceless/gravel.jpg")).grey
    assert not any(mien.load().detect(np.rot90(side, turns)) for side in (grey, grey.T) for turns in range(4))


def test_a_face_whose_landmarks_fit_poorly_is_reported_and_gets_no_verdict(model, reference, monkeypatch):
    monkeypatch.setattr(LandmarkLocator, "locate", lambda self, _, start: (as_complex(self.mean) * start[0], 0.001))
    template = model.embed(head(COLLINS))
    assert (template.face.centre, template.face.confidence) == (pytest.approx(120 + 128j, abs=20), 0)
    assert model.compare(template, reference).verdict == "unsure"


@pytest.mark.parametrize(("orientation", "stored"), [(3, "ROTATE_180"), (5, "TRANSPOSE"), (6, "ROTATE_90")])
def test_boxes_are_in_the_upright_frame(orientation, stored):
    upright, file, exif = scene((HOPPER, 240, 350, 30)), io.BytesIO(), Image.Exif()
    exif[0x0112] = orientation
    upright.transpose(Image.Transpose[stored]).save(file, "PNG", exif=exif)
    assert mien.load().embed(file.getvalue()).face.box == mien.load().embed(upright).face.box


def test_fifty_megapixels(model, reference):
    canvas, file = Image.new("L", (8660, 5774), 128), io.BytesIO()
    canvas.paste(head(HOPPER).convert("L").resize((2400, 2400)), (5000, 1000))
    canvas.save(file, "JPEG")
    template = model.embed(file.getvalue())
    assert apart(template.face, 10 * reference.face.landmarks + [5004.5, 1004.5]) < 0.03
    assert model.compare(template, reference)


@pytest.mark.parametrize("detector", ["cascade", "none", "yunet"])
def test_what_has_no_face_gets_no_verdict(data, detector):
    model = mien.load(detector=data(YUNET) if detector == "yunet" else detector)
    rng = np.random.default_rng(0)
    noises = [ndimage.gaussian_filter(rng.normal(size=(160, 160)), blur) for blur in (0, 0, 1, 2, 4, 8, 16)]
    images = [(noise - noise.min()) / np.ptp(noise) for noise in noises]
    images += [rng.integers(0, 256, shape, np.uint8) for shape in ((2, 2), (1, 500), (3000, 3), (19, 19))]
    for image in (*images, *FACELESS, Image.linear_gradient("L"), np.eye(99), np.full((99, 99), 200, np.uint8)):
        with pytest.raises(mien.MienError, match=r"no face found|blank"):
            model.verify(image, image)


def test_without_a_detector_the_photo_is_the_box(data):
    model, photos = mien.load(detector="none"), sorted(data("yaleb").glob("*/*A+000E+00*"))[:4]
    for photo in photos:
        [face] = model.detect(photo)
        # The crops are aligned by the eyes. The chin, and so the box's centre, lies beyond them.
        assert ibug.five_points(as_complex(face.landmarks))[:2] == pytest.approx([35 + 46j, 131 + 46j], abs=8)
    assert len(photos) == 4


def test_hints_lead_to_the_detected_face(reference):
    model, face = mien.load(), reference.face
    eyes = as_points(ibug.five_points(as_complex(face.landmarks))[:2])
    photo = scene((HOPPER, 240, 0, 0), (COLLINS, 320, 300, 0))
    for hint in ({"box": face.box}, {"box": (40, 30, 160, 170)}, {"eyes": eyes}, {"eyes": eyes[::-1]}):
        assert apart(model.embed(photo, **hint).face, face.landmarks) < 0.03
    assert model.compare(model.embed(photo, landmarks=face.landmarks), reference)


@pytest.mark.parametrize(
    "hint",
    [
        {"box": (1, 2, 3)},
        {"box": (50, 50, -20, 40)},
        {"box": (0, 0, np.nan, 9)},
        {"box": (900, 900, 80, 80)},
        {"box": "face"},
        {"eyes": [(9, 9), (9, 9)]},
        {"eyes": [(9, 9), (1e9, 9)]},
        {"landmarks": np.ones((68, 2))},
        {"landmarks": np.ones((5, 2))},
        {"box": (70, 70, 100, 100), "eyes": [(99, 99), (140, 99)]},
    ],
)
def test_bad_hints_are_refused(hint):
    with pytest.raises(mien.MienError, match=next(iter(hint))):
        mien.load().embed(head(HOPPER), **hint)


def test_hints_do_not_make_a_face_of_a_wall(reference):
    for hint in ({"eyes": [(200, 200), (250, 200)]}, {"landmarks": reference.face.landmarks}):
        result = mien.load().compare(reference, mien.load().embed(FACELESS[1], **hint))
        assert (result.verdict, "second face" in result.reason) == ("unsure", True)
    with pytest.raises(mien.NoFaceError, match="brick"):
        mien.load().embed(FACELESS[1], box=(100, 100, 200, 200))


def test_five_points_come_from_yunet_alone(data, reference):
    face, _ = make_finder(data(YUNET), None).one(load_image(head(HOPPER)))
    assert apart(face, as_points(ibug.five_points(as_complex(reference.face.landmarks)))) < 0.06
    with pytest.raises(mien.MienError, match="five-point"):
        make_finder("cascade", None)


def test_a_bad_detector_is_named_and_never_replaced(tmp_path):
    (tmp_path / "junk.onnx").write_bytes(b"junk")
    (tmp_path / "empty.onnx").touch()
    for detector in ("dlib", "missing.onnx", tmp_path / "junk.onnx", tmp_path / "empty.onnx"):
        with pytest.raises(mien.MienError, match=str(detector)):
            mien.load(detector=detector).embed(head(HOPPER))
