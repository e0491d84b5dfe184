import io
import json
from dataclasses import replace

import numpy as np
import pytest
from portraits import COLLINS, FACELESS, HOPPER, filmed, head, retaken, scene

import mien


@pytest.fixture(scope="module")
def model():
    return mien.load()


def group(side):
    """Hopper is the larger. Collins is a rival at a `side` of 280, and too small to be one at 150."""
    return scene((HOPPER, 400, 0, 0), (COLLINS, side, 410, 50), size=(700, 400))


@pytest.mark.parametrize("side", [280, 150])
def test_someone_who_is_not_the_largest_face_is_not_different(model, side):
    assert model.verify(COLLINS, head(HOPPER, 400), frr=0.05).verdict == "different"
    for photos in (group(side), [group(side), retaken(HOPPER, 1)], filmed([group(side)] * 2)):
        result = model.verify(COLLINS, photos, frr=0.05)
        assert (result.verdict, "another face in the second image" in result.reason) == ("unsure", True)
        assert result.may_match.probability > 0.9
    result = model.verify(group(side), COLLINS, frr=0.05)
    assert (result.a.faces, result.a.box[0] < 400 < result.may_match.a[0]) == (2, True)
    assert json.loads(json.dumps(result.to_dict()))["may_match"]["a"] == list(result.may_match.a)
    assert mien.explain(model, group(side), COLLINS, frr=0.05).result == result
    assert model.verify(group(side), HOPPER)


def test_an_unsure_verdict_points_to_a_likely_face_too(model):
    reject = replace(model.decision.reject, levels=model.decision.reject.levels + 100)
    hesitant = replace(model, decision=replace(model.decision, reject=reject))
    assert hesitant.verify(COLLINS, group(150)).may_match.b[0] > 400
    twice = hesitant.verify(scene((HOPPER, 300, 0, 0), (HOPPER, 240, 350, 30)), COLLINS)
    assert (twice.verdict, twice.may_match) == ("unsure", None)


def test_different_stands_if_it_holds_for_every_face(model):
    twice = scene((HOPPER, 300, 0, 0), (HOPPER, 240, 350, 30))
    assert model.verify(twice, COLLINS, frr=0.05).verdict == "different"


def test_templates_remember_rivals_but_a_chosen_face_has_none(model):
    collins, photo = model.embed(COLLINS), group(280)
    assert model.compare(model.embed(photo), collins, frr=0.05).verdict == "unsure"
    assert model.compare(model.embed(photo, face=model.detect(photo)[0]), collins, frr=0.05).verdict == "different"


def test_embed_all_agrees_with_each_face(model):
    photo = group(150)
    templates, faces = model.embed_all(photo), model.detect(photo)
    assert [each.to_bytes() for each in templates] == [model.embed(photo, face=face).to_bytes() for face in faces]
    assert [bool(model.compare(each, model.embed(COLLINS))) for each in templates] == [False, True]
    assert model.embed_all(FACELESS[0]) == []
    with pytest.raises(mien.MienError, match="face=face"):
        model.embed(faces[0])
    with pytest.raises(mien.MienError, match="one photo"):
        model.embed([photo], face=faces[0])


def test_align_gives_the_crop_of_the_chosen_face(model):
    photo = group(280)
    crops = model.align(photo), model.align(photo, model.detect(photo)[1])
    assert [(crop.dtype, crop.ndim) for crop in crops] == [(np.uint8, 2)] * 2
    assert all(model.verify(crop, person) for crop, person in zip(crops, (HOPPER, COLLINS), strict=True))


def test_open_files_and_folders_are_read(model, tmp_path):
    with HOPPER.open("rb") as file:
        assert model.embed(file).to_bytes() == model.embed(HOPPER).to_bytes()
        assert len(model.detect(file)) == 1
        assert model.verify([file], io.BytesIO(COLLINS.read_bytes()), frr=0.05).verdict == "different"
    with pytest.raises(mien.ImageError, match=r"grace_hopper.*closed"):
        model.embed(file)
    with HOPPER.open() as text, pytest.raises(mien.ImageError, match="'rb'"):
        model.embed(text)
    with pytest.raises(mien.DataError, match="holds no photos"):
        model.embed(tmp_path)
    for take in range(2):
        retaken(HOPPER, take).save(tmp_path / f"{take}.png")
    assert model.embed(tmp_path).to_bytes() == model.embed(sorted(tmp_path.iterdir())).to_bytes()


def test_a_batch_gives_each_photo_its_template_or_error(model):
    good, faceless, missing = model.embed_batch([HOPPER, np.eye(50), "missing.jpg"], jobs=2)
    assert good.to_bytes() == model.embed(HOPPER).to_bytes()
    assert (type(faceless), str(faceless)) == (mien.NoFaceError, "photo 2: no face found")
    assert (type(missing), "missing.jpg" in str(missing)) == (mien.ImageError, True)


def test_unlit_frames_are_left_out_of_a_list(model):
    frames = [np.asarray(retaken(HOPPER, take)) for take in range(2)]
    unlit = [np.zeros((240, 240), np.uint8), np.random.default_rng(0).integers(0, 3, (240, 240), np.uint8)]
    assert model.embed([*unlit, *frames]).to_bytes() == model.embed(frames).to_bytes()
    with pytest.raises(mien.ImageError, match="photo 1 of 2"):
        model.embed(unlit)
    with pytest.raises(mien.ImageError, match="photo 3 of 3"):
        model.embed([*frames, np.full((50, 50), np.nan)])
