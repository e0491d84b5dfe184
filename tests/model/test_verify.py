import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter
from portraits import COLLINS, FACELESS, HOPPER, YUNET, filmed, head, retaken, scene

import mien
from mien.faces.quality import TURN
from mien.faces.regions import REGIONS
from mien.model.decision import Judgements, Thresholds


@pytest.fixture(scope="module")
def model():
    return mien.load()


@pytest.fixture(scope="module")
def takes(model):
    return [model.embed(retaken(path, take)) for path in (HOPPER, COLLINS) for take in range(3)]


def test_only_same_is_true():
    itself, other = mien.verify(HOPPER, HOPPER), mien.verify(HOPPER, COLLINS, frr=0.05)
    assert (itself.verdict, other.verdict) == ("same", "different")
    assert other.probability < 0.5 < itself.probability
    assert [bool(each) for each in (itself, other, replace(itself, verdict="unsure"))] == [True, False, False]
    assert json.loads(json.dumps(other.to_dict()))["prior"] == 0.5


def test_every_kind_of_source_gives_one_template(model):
    with Image.open(COLLINS) as image:
        sources = COLLINS, str(COLLINS), COLLINS.read_bytes(), image, np.asarray(image), [COLLINS]
        assert len({model.embed(source).to_bytes() for source in sources}) == 1


def test_swapping_changes_nothing(model, takes):
    for a in takes:
        for b in takes:
            forth, back = model.compare(a, b), model.compare(b, a)
            assert forth == replace(back, a=back.b, b=back.a)


def test_all_against_all_agrees_with_pair_by_pair(model, takes):
    scores = model.judge_all(mien.Templates.of(takes), mien.Templates.of(takes)).score
    np.testing.assert_allclose(scores, [[model.compare(a, b).score for b in takes] for a in takes], atol=1e-2)
    np.testing.assert_array_equal(scores > 0, np.kron(np.eye(2), np.ones((3, 3))))


def test_real_people_are_told_apart_by_either_detector(model, data):
    yunet = mien.load(detector=data(YUNET))
    people = [sorted(folder.iterdir()) for folder in sorted(data("orl").iterdir()) if folder.is_dir()][:10]
    first, second = [model.embed(photos[0]) for photos in people], [yunet.embed(photos[2]) for photos in people]
    same = np.array([[bool(model.compare(a, b)) for b in second] for a in first])
    assert same.trace() >= 6
    assert same.sum() - same.trace() <= 1


def test_a_template_is_small_and_survives_as_bytes(model, takes):
    content = takes[0].to_bytes()
    assert len(content) == model.info()["template_bytes"] <= 1024
    assert model.compare(mien.Template.from_bytes(content), takes[1]).score == model.compare(*takes[:2]).score
    for damaged in (b"", content[:20], content[:-1], content + b"0", b"\xff" * len(content), bytes(8) + content[8:]):
        with pytest.raises(mien.ModelError):
            model.compare(mien.Template.from_bytes(damaged), takes[0])
    with pytest.raises(mien.MienError, match="call verify"):
        model.compare(HOPPER, COLLINS)


@pytest.mark.parametrize("reason", ["small", "blurred", "turned"])
def test_poor_faces_are_unsure_and_say_why(model, takes, reason):
    turned = replace(takes[1], quality=np.where(np.arange(len(takes[1].quality)) == TURN, 0.9, takes[1].quality))
    photos = {"small": head(HOPPER, 60), "blurred": head(HOPPER).filter(ImageFilter.GaussianBlur(5))}
    poor = model.embed(photos[reason]) if reason in photos else turned
    for other in (takes[0], takes[3]):
        result = model.compare(other, poor)
        assert (result.verdict, "second" in result.reason, reason in result.reason) == ("unsure", True, True)


def test_eyes_on_blank_parts_of_two_photos_are_no_match(model, tmp_path):
    a, b = (model.embed(scene((path, 200, 0, 0)), eyes=[(430, 120), (470, 120)]) for path in (HOPPER, COLLINS))
    np.testing.assert_array_equal(a.vector, b.vector)
    assert model.compare(a, b).verdict == "unsure"
    with mien.Gallery(tmp_path / "club.db") as gallery:
        gallery.enroll("Grace", a)
        assert not gallery.identify(b)
    assert model.verify(head(HOPPER, 60), head(HOPPER, 60))


def test_thresholds_interpolate_in_the_log_of_the_rate():
    table = Thresholds(np.array([1e-4, 1e-3, 1e-1]), np.array([[np.nan, 6, 2], [9, 8, 4]]))
    assert table.least_rate == 1e-3
    np.testing.assert_allclose(table.at(1e-2), [4, 6])
    assert np.isinf(table.at(5e-4)).all()


def test_stricter_rates_only_take_verdicts_away(model):
    scores, decision = np.linspace(-30, 30, 601), model.decision
    judged = Judgements(scores, np.full(601, 0.5), np.zeros(601, bool), np.ones(601, bool))
    least = decision.accept.least_rate, decision.reject.least_rate
    strict, usual, loose = (decision.verdicts(judged, *rates) for rates in (least, (0.001, 0.01), (0.05, 0.05)))
    assert (np.diff(usual) >= 0).all()
    assert (np.abs(strict) <= np.abs(usual)).all()
    assert (np.abs(usual) <= np.abs(loose)).all()
    assert (loose * scores >= 0).all()
    assert (strict == 0).sum() > (loose == 0).sum()


@pytest.mark.parametrize("name", ["far", "frr"])
@pytest.mark.parametrize("rate", [0, -1, 1e-12, 1, 5, float("nan")])
def test_unsupported_rates_are_refused(model, takes, name, rate):
    with pytest.raises(mien.MienError, match=name):
        model.compare(*takes[:2], **{name: rate})


def test_a_list_ignores_order_repeats_and_poor_photos(model, takes):
    photos = [retaken(HOPPER, take) for take in range(3)]
    pooled = model.embed(photos)
    assert model.embed([head(HOPPER, 60), *photos[::-1], photos[0]]).to_bytes() == pooled.to_bytes()
    result = model.compare(pooled, model.embed(HOPPER))
    assert (result.verdict, result.a.photos, result.b.photos) == ("same", 3, 1)
    assert model.compare(pooled, takes[3], frr=0.05).verdict == "different"


def test_a_list_of_two_people_gets_no_verdict(model, takes):
    for listed in (takes[::3], takes[1:5], [*takes[:3], takes[3]], [takes[0]] * 9 + [takes[3]]):
        mixed = mien.Template.from_bytes(model.pool(listed).to_bytes())
        for other in (takes[0], takes[3], mixed):
            result = model.compare(other, mixed, far=0.05)
            assert (result.verdict, "different people" in result.reason) == ("unsure", True)
    assert model.verify([HOPPER, COLLINS], [COLLINS, HOPPER]).verdict == "unsure"
    assert model.pool([mixed, takes[1]]).mixed


def test_a_list_names_its_bad_photo(model):
    with pytest.raises(mien.NoFaceError, match="coffee"):
        model.embed([HOPPER, FACELESS[0]])
    with pytest.raises(mien.NoFaceError, match="photo 2 of 2"):
        model.embed([HOPPER, FACELESS[0].read_bytes()])
    with pytest.raises(mien.MienError, match="1 to 1000"):
        model.embed([])


def test_errors_tell_which_side_has_no_face(model):
    with pytest.raises(mien.NoFaceError, match="second"):
        model.verify(head(HOPPER), np.eye(50))


def test_a_clip_follows_one_of_two_people(model):
    # Collins is the larger in two frames of six, and the two change sides.
    frames = [scene((HOPPER, 280 + 4 * n, 10, 10), (COLLINS, 220, 380, 40)) for n in range(4)]
    frames += [scene((COLLINS, 300, 10, 10), (HOPPER, 230 + 4 * n, 380, 40)) for n in range(2)]
    clip = filmed(frames)
    template = model.embed(clip)
    assert (template.faces, template.photos) == (2, 6)
    hopper, collins = (model.compare(template, model.embed(each), frr=0.05) for each in (HOPPER, COLLINS))
    assert (hopper.verdict, collins.verdict) == ("same", "unsure")
    assert collins.probability < 0.5 < collins.may_match.probability
    with pytest.raises(mien.SeveralFacesError):
        model.embed(clip, face="only")
    with pytest.raises(mien.NoFaceError, match="hall"):
        model.embed(filmed([Image.linear_gradient("L").convert("RGB")] * 2), name="hall")


def test_an_explanation_has_the_verdict_and_leans_its_way(model):
    for other, sign in ((retaken(HOPPER, 2), 1), (head(COLLINS), -1)):
        explained = mien.explain(model, HOPPER, other)
        assert explained.result == model.verify(HOPPER, other)
        assert tuple(explained.regions) == REGIONS
        assert sign * sum(explained.regions.values()) > 0
        assert sum(explained.regions.values()) == pytest.approx(explained.result.score)
        assert mien.explain(model, other, HOPPER).regions == explained.regions


def test_a_swapped_region_stops_speaking_for(model):
    a, b = (
        model.finder.align(photo, model.finder.one(photo)[0])
        for photo in map(mien.images.load_image, (HOPPER, COLLINS))
    )
    forged = a.images[0].copy()
    forged[116:144, 52:108] = b.images[0][116:144, 52:108]
    before, after = (mien.explain(model, a.images[0], image).regions for image in (a.images[0], forged))
    assert min(REGIONS, key=lambda name: after[name] / before[name]) == "mouth"
    assert before["mouth"] > 0


def test_lists_and_clips_are_explained_by_a_typical_face(model):
    clip = filmed([scene((HOPPER, 280 + 4 * n, 10, 10), (COLLINS, 220, 380, 40)) for n in range(2)])
    explained = mien.explain(model, clip, [retaken(HOPPER, take) for take in range(2)])
    assert model.verify(*(face.images[0] for face in explained.faces))
    red, _, blue = np.asarray(explained.picture(), float).mean(axis=(0, 1))
    assert blue > red
