"""Files that earlier releases wrote must open whole and give the same answers.

Each folder here holds one release's files, the script that made them with that release's code, and `expected.json`
with the answers that it gave. A release that changes a format adds a folder, and these tests pick it up. The faces
are drawn, and their landmarks are given, so nothing here depends on the detector or on the bundled model.
"""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest

import mien
from mien.bulk.embedding import read_templates
from mien.faces.geometry import as_points
from mien.images import load_image
from mien.model.loading import load_landmarks

RELEASES = {
    path.parent: json.loads(path.read_text(encoding="utf-8"))
    for path in sorted(Path(__file__).parent.glob("*/expected.json"))
}


def each(section):
    """Run a test for every file that a release lists in this section."""
    files = [(folder / name, said) for folder, all_ in RELEASES.items() for name, said in all_.get(section, {}).items()]
    return pytest.mark.parametrize(
        ("path", "said"), files, ids=[f"{path.parent.name}/{path.name}" for path, _ in files]
    )


def releases_with(section):
    folders = [folder for folder, expected in RELEASES.items() if section in expected]
    return pytest.mark.parametrize("folder", folders, ids=lambda folder: folder.name)


def template(text):
    return mien.Template.from_bytes(bytes.fromhex(text))


def embed(model, folder, photo, points=68):
    return model.embed(folder / f"{photo}.png", landmarks=RELEASES[folder]["photos"][photo][str(points)])


def assert_answers(result, said):
    assert result.verdict == said["verdict"]
    assert (result.score, result.probability) == pytest.approx((said["score"], said["probability"]), abs=1e-3)


@each("models")
def test_a_model_keeps_its_fingerprints(path, said):
    model = mien.load(path)
    for same in (model, mien.load(model.to_bytes())):
        assert same.info()["fingerprints"] == said["fingerprints"]
    if said["points"] == 68:  # pickling a five-point model fetches its detector
        assert pickle.loads(pickle.dumps(mien.load(path))).info()["fingerprints"] == said["fingerprints"]


@each("models")
def test_template_bytes_give_the_same_answers(path, said):
    model, templates = mien.load(path), {name: template(text) for name, text in said["templates"].items()}
    for a, b, answer in said["pairs"]:
        assert_answers(model.compare(templates[a], templates[b], **said["rates"]), answer)
    assert {name: each.to_bytes().hex() for name, each in templates.items()} == said["templates"]


@each("models")
def test_a_model_makes_the_same_templates(path, said):
    model = mien.load(path)
    for photo in RELEASES[path.parent]["photos"]:
        new, old = embed(model, path.parent, photo, said["points"]), template(said["templates"][photo])
        # Another processor may round a value the other way.
        np.testing.assert_allclose(new.vector.astype(int), old.vector.astype(int), atol=1)
        np.testing.assert_allclose(new.quality, old.quality, atol=0.05)


@each("landmarks")
def test_a_landmarks_file_finds_the_same_points(path, said):
    size, x, y = said["start"]
    grey = load_image(path.parent / f"{said['photo']}.png").grey
    shape, confidence = load_landmarks(path)[0].locate(grey, (complex(size), complex(x, y)))
    np.testing.assert_allclose(as_points(shape), said["points"], atol=0.1)
    assert confidence == pytest.approx(said["confidence"], abs=0.01)


@releases_with("templates")
def test_a_templates_file_gives_the_same_scores(folder):
    said = RELEASES[folder]["templates"]
    paths, templates = read_templates(folder / said["file"])
    assert paths == said["paths"]
    scores = mien.load(folder / said["model"]).judge_all(templates, templates).score
    np.testing.assert_allclose(scores, said["scores"], atol=1e-3)


@pytest.fixture
def opened(folder, tmp_path):
    """A copy of the release's gallery, what it said of it, its probes' templates and the rates that it used."""
    said = RELEASES[folder]["gallery"]
    of_model = RELEASES[folder]["models"][said["model"]]
    with mien.Gallery(shutil.copy(folder / said["file"], tmp_path), create=False) as gallery:
        yield gallery, said, {name: template(text) for name, text in of_model["templates"].items()}, of_model["rates"]


@releases_with("gallery")
def test_a_gallery_gives_the_same_answers(opened):
    gallery, said, probes, rates = opened
    assert dict(gallery.people()) == said["people"]
    assert {name: gallery.identify(probes[name], rates["far"]).name for name in said["named"]} == said["named"]
    for member, probe, answer in said["verified"]:
        assert_answers(gallery.verify(member, probes[probe], **rates), answer)


@releases_with("gallery")
def test_a_member_who_was_marked_as_mixed_works_again(opened):
    gallery, said, _, rates = opened
    photos = [entry.template for entry in gallery.entries() if entry.name == said["mixed"]]
    used = [each.used for each in gallery.show(said["mixed"]).templates]
    assert photos[0].to_bytes().hex() == said["mixed_photo"]
    assert set(used) == {True, False}  # the photos show different people, so some are set aside
    assert [bool(gallery.verify(said["mixed"], photo, **rates)) for photo in photos] == used
    assert template(said["mixed_template"]).mixed


@releases_with("gallery")
def test_a_gallery_still_takes_and_loses_members(folder, opened):
    gallery, said, probes, rates = opened
    name = said["named"]["ada-1"]
    assert gallery.enroll(name, embed(gallery.model, folder, "ada-2")).templates == said["people"][name] + 1
    gallery.remove(said["mixed"])
    gallery.recalibrate(folder / said["model"])
    assert gallery.identify(probes["ada-1"], rates["far"]).name == name
    assert len(gallery.people()) == len(said["people"]) - 1


def test_the_card_gives_the_format_of_the_file():
    old = mien.load(Path(__file__).parent / "0.1.0/joined.mien")
    assert (old.info()["format_version"], mien.load(old.to_bytes()).info()["format_version"]) == (1, 2)
