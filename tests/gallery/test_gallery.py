import csv
import dataclasses
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from members import again, numbered, real, strangers
from portraits import COLLINS, FACELESS, HOPPER, YUNET, filmed, head, retaken, scene

import mien
from mien.cli import main
from mien.faces.finder import FaceFinder
from mien.gallery.entries import UnknownPersonError

NAMES = ["<b>x</b>", "=1+1", "O'Neil", "李雷", 'a,"b"); DROP TABLE people', "007"]


def contents(gallery):
    return [(name, template.to_bytes(), source) for name, template, source in gallery.entries()]


def test_photos_and_clips(gallery):
    assert gallery.identify(HOPPER).reason == "the gallery is empty"
    gallery.enroll("Grace", [head(HOPPER), retaken(HOPPER, 1)])
    assert gallery.identify(filmed([retaken(HOPPER, 0)] * 3)).name == "Grace"
    assert json.loads(json.dumps(gallery.identify(COLLINS).to_dict()))["name"] is None
    assert (bool(gallery.verify("Grace", HOPPER)), bool(gallery.verify("Grace", COLLINS))) == (True, False)
    with pytest.raises(UnknownPersonError, match="Eileen"):
        gallery.verify("Eileen", COLLINS)


def test_a_repeat_or_a_refusal_changes_nothing(gallery):
    assert gallery.enroll("Zoe\u0308", HOPPER).added == 1
    before = contents(gallery)
    assert gallery.enroll(" Zo\u00eb", [HOPPER.read_bytes(), gallery.model.embed(HOPPER)]).added == 0
    two = scene((HOPPER, 300, 0, 0), (COLLINS, 260, 360, 30))
    foreign = dataclasses.replace(real(), embedding="0" * 16)
    for name, photos, error in [
        ("Eileen", two, mien.SeveralFacesError),
        ("Eileen", [COLLINS, FACELESS[0]], mien.NoFaceError),
        ("Eileen", foreign, mien.ModelError),
        ("Eileen", [], mien.MienError),
        *((name, real(), mien.MienError) for name in (" ", "x" * 201, "a\0b", "\udc80", "\u200b\u200d", None)),
    ]:
        with pytest.raises(error):
            gallery.enroll(name, photos)
    assert contents(gallery) == before


def test_an_error_tells_which_photo_of_a_list(gallery):
    with pytest.raises(mien.NoFaceError, match="photo 2 of 2"):
        gallery.enroll("Grace", [real(), np.eye(50)])


def test_a_face_too_poor_to_match_is_flagged(gallery):
    assert "too small" in gallery.enroll("Grace", head(HOPPER, 60)).warning
    assert gallery.enroll("Grace", head(HOPPER)).warning is None


def test_names_stay_text(gallery, tmp_path):
    gallery.add(zip(NAMES, strangers(6), strict=True))
    assert gallery.people() == [(name, 1) for name in sorted(NAMES)]
    gallery.export(tmp_path / "list.csv")
    with (tmp_path / "list.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert {row["name"] for row in csv.DictReader(stream)} == {*NAMES, "'=1+1"} - {"=1+1"}


def test_export_and_import_lose_nothing(gallery, location, other_location, tmp_path):
    gallery.add(zip(NAMES * 2, strangers(12), strict=True), force=True)
    gallery.enroll("Grace", HOPPER)
    gallery.export(tmp_path / "copy.db")
    with mien.Gallery(other_location) as new:
        assert [sum(each.added for each in new.merge(tmp_path / "copy.db")) for _ in range(2)] == [13, 0]
        assert contents(new) == contents(gallery)
        assert new.identify(real()) == gallery.identify(real())
        assert new.show("Grace") == gallery.show("Grace")
    for target, overwrite in ((location, True), (other_location, False)):
        with pytest.raises(mien.GalleryError, match=r"itself|already"):
            gallery.export(target, overwrite=overwrite)
    gallery.remove("Grace")
    gallery.export(other_location, overwrite=True)
    with mien.Gallery(other_location) as new:
        assert contents(new) == contents(gallery)


def test_another_connection_sees_every_change(gallery, location):
    with mien.Gallery(location) as other:
        assert not other.identify(real())
        gallery.enroll("Grace", real())
        assert other.identify(real()).name == "Grace"
        gallery.remove("Grace")
        gallery.enroll("Eileen", COLLINS)
        assert [each.name for each in other.identify(real()).candidates] == ["Eileen"]
        decision = gallery.model.decision
        strict = dataclasses.replace(decision.accept, levels=decision.accept.levels + 100)
        assert other.identify(head(COLLINS))
        gallery.recalibrate(dataclasses.replace(gallery.model, decision=dataclasses.replace(decision, accept=strict)))
        assert not other.identify(head(COLLINS))


def test_a_gallery_keeps_its_own_embedding(tmp_path):
    model = mien.load()
    channels = [dataclasses.replace(channel, step=2 * channel.step) for channel in model.embedding.channels]
    other = dataclasses.replace(model, embedding=dataclasses.replace(model.embedding, channels=tuple(channels)))
    mien.Gallery(tmp_path / "g.db", other).close()
    with mien.Gallery(tmp_path / "g.db") as gallery:
        assert gallery.model.fingerprint == other.fingerprint != model.fingerprint
        for action in (gallery.recalibrate, lambda model: mien.Gallery(gallery.path, model)):
            with pytest.raises(mien.GalleryError, match="embedding"):
                action(model)


def test_a_five_point_gallery_is_managed_without_its_detector(tmp_path, monkeypatch):
    def offline():
        raise mien.ModelError("can't download")

    monkeypatch.setattr("mien.model.detectors._fetch_yunet", offline)
    monkeypatch.chdir(tmp_path)
    model = dataclasses.replace(mien.load(), finder=FaceFinder(None, None))
    model.save("five.mien")
    with mien.Gallery("g.db", model) as gallery:
        gallery.enroll("Grace", dataclasses.replace(real(), embedding=model.fingerprint))
    for line in (
        "list g.db",
        "export g.db a.db",
        "import b.db a.db",
        "recalibrate g.db five.mien",
        "remove g.db Grace",
    ):
        assert main(["gallery", *line.split()]) == 0
    assert main(["info", "five.mien"]) == 0
    with pytest.raises(mien.ModelError, match="download"):
        mien.load("five.mien").detect(HOPPER)


def test_a_five_point_model_takes_yunet_along_to_workers(data, monkeypatch):
    monkeypatch.setattr("mien.model.detectors._fetch_yunet", lambda: str(data(YUNET)))
    model = mien.load(dataclasses.replace(mien.load(), finder=FaceFinder(None, None)).to_bytes())
    sent = pickle.dumps(model)
    monkeypatch.delattr("mien.model.detectors._fetch_yunet")
    assert pickle.loads(sent).detect(HOPPER)[0].box == model.detect(HOPPER)[0].box


def test_names_that_look_alike_are_one_member(gallery):
    for name in ("Ann O'Lee", "Ann  O'Lee", "Ann\xa0O'Lee", "A\u200bnn O'Lee", "Ann O\u2019Lee", "\uff21nn O'Lee"):
        assert gallery.enroll(name, real()).name == "Ann O'Lee"
    assert (gallery.people(), "ann o'lee" in gallery) == ([("Ann O'Lee", 1)], False)


def test_show_rename_and_the_removal_of_one_template(gallery):
    bo = strangers(1)[0]
    gallery.enroll("Ann", [real(), again(real(), 1), again(real(), 2), bo], force=True)
    shown = gallery.show("Ann").templates
    assert [each.fit.verdict == "same" for each in shown] == [True, True, True, False]
    assert all(each.enrolled.startswith("20") and each.used for each in shown)
    gallery.remove_template("Ann", shown[3].id)
    assert not gallery.verify("Ann", bo)
    for ids, message in (([shown[3].id], "no template"), ([each.id for each in shown[:3]], "remove the person")):
        with pytest.raises(mien.MienError, match=message):
            gallery.remove_template("Ann", *ids)
    gallery.enroll("Bea", again(real(), 3), force=True)
    with pytest.raises(mien.MienError, match="--merge"):
        gallery.rename("Bea", "Ann")
    assert (gallery.rename("Bea", "Ann", merge=True), gallery.rename("Ann", "Ann  Lee")) == ("Ann", "Ann Lee")
    assert (gallery.people(), gallery.identify(again(real(), 4)).name) == ([("Ann Lee", 4)], "Ann Lee")


def test_two_people_are_merged_only_by_force(gallery):
    unlike = min(strangers(30), key=lambda each: gallery.model.compare(real(), each).score)
    gallery.add([("Ann", real()), ("Bo", unlike)])
    with pytest.raises(mien.MienError, match=r"different people.*--force"):
        gallery.rename("Bo", "Ann", merge=True)
    assert gallery.people() == [("Ann", 1), ("Bo", 1)]
    gallery.rename("Bo", "Ann", merge=True, force=True)
    assert gallery.people() == [("Ann", 2)]


def test_a_change_that_fails_midway_leaves_nothing(gallery, monkeypatch):
    monkeypatch.setattr("mien.gallery.members.BATCH", 100)
    gallery.enroll("Grace", real())
    with pytest.raises(mien.ModelError):
        gallery.add([*numbered(strangers(300)), ("Bo", dataclasses.replace(real(), embedding="0" * 16))], force=True)
    assert (gallery.people(), gallery.identify(real()).members) == ([("Grace", 1)], 1)


def test_threads_share_a_gallery(gallery):
    def visit(entry):
        gallery.enroll(*entry)
        return gallery.identify(entry[1]).name

    entries = numbered(strangers(24))
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(visit, entries)) == list(dict(entries))
