import csv
import dataclasses
import json
import pickle
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pytest
from members import again, numbered, real, strangers
from portraits import COLLINS, FACELESS, HOPPER, YUNET, filmed, head, retaken, scene

import mien
from mien.cli import main
from mien.faces.finder import FaceFinder
from mien.gallery.codes import BLOCK, EMPTY
from mien.gallery.entries import UnknownPersonError

NAMES = ["<b>x</b>", "=1+1", "O'Neil", "李雷", 'a,"b"); DROP TABLE people', "007"]


@pytest.fixture
def gallery(tmp_path):
    with mien.Gallery(tmp_path / "club ?#%.db") as opened:
        yield opened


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


def test_a_repeat_or_a_refusal_changes_no_byte(gallery):
    assert gallery.enroll("Zoe\u0308", HOPPER).added == 1
    before = gallery.path.read_bytes()
    assert gallery.enroll(" Zo\u00eb", [HOPPER.read_bytes(), gallery.model.embed(HOPPER)]).added == 0
    two = scene((HOPPER, 300, 0, 0), (COLLINS, 260, 360, 30))
    foreign = dataclasses.replace(real(), embedding="0" * 16)
    for name, photos, error in [
        ("Eileen", two, mien.SeveralFacesError),
        ("Eileen", [COLLINS, FACELESS[0]], mien.NoFaceError),
        ("Eileen", foreign, mien.ModelError),
        ("Eileen", [], mien.MienError),
        *((name, real(), mien.MienError) for name in (" ", "x" * 201, "a\0b", "\udc80", None)),
    ]:
        with pytest.raises(error):
            gallery.enroll(name, photos)
    assert gallery.path.read_bytes() == before


def test_an_error_tells_which_photo_of_a_list(gallery):
    with pytest.raises(mien.NoFaceError, match="photo 2 of 2"):
        gallery.enroll("Grace", [real(), np.eye(50)])


def test_a_face_too_poor_to_match_is_flagged(gallery):
    assert "too small" in gallery.enroll("Grace", head(HOPPER, 60)).warning
    assert gallery.enroll("Grace", head(HOPPER)).warning is None


def test_photos_of_two_people_get_no_name_and_a_warning(gallery):
    assert gallery.enroll("Grace", HOPPER).warning is None
    found = gallery.identify([HOPPER, COLLINS], far=0.05)
    assert (found.name, "different people" in found.reason) == (None, True)
    assert not gallery.verify("Grace", [HOPPER, COLLINS], far=0.05)
    assert "different people" in gallery.enroll("Grace", COLLINS).warning
    assert gallery.verify("Grace", HOPPER).verdict == "unsure"
    assert "Grace, whose enrolled face is pooled" in gallery.identify(HOPPER).reason


def test_names_stay_text(gallery, tmp_path):
    gallery.add(zip(NAMES, strangers(6), strict=True))
    assert gallery.people() == [(name, 1) for name in sorted(NAMES)]
    gallery.export(tmp_path / "list.csv")
    with (tmp_path / "list.csv").open(encoding="utf-8-sig", newline="") as stream:
        assert {row["name"] for row in csv.DictReader(stream)} == {*NAMES, "'=1+1"} - {"=1+1"}


def test_export_and_import_lose_nothing(gallery, tmp_path):
    gallery.add(zip(NAMES * 2, strangers(12), strict=True))
    gallery.enroll("Grace", HOPPER)
    gallery.export(tmp_path / "copy.db")
    with mien.Gallery(tmp_path / "new.db") as new:
        assert [sum(each.added for each in new.merge(tmp_path / "copy.db")) for _ in range(2)] == [13, 0]
        assert contents(new) == contents(gallery)
        assert new.identify(real()) == gallery.identify(real())
    for target, overwrite in ((gallery.path, True), (tmp_path / "new.db", False)):
        with pytest.raises(mien.GalleryError, match=r"itself|exists"):
            gallery.export(target, overwrite=overwrite)


def test_removal_leaves_no_trace(gallery, tmp_path):
    entries = numbered(strangers(600))
    for start in range(7):
        gallery.add(entries[start::7])
    leaving = entries[::9]
    gallery.add((name, again(template)) for name, template in leaving[:5])
    gallery.enroll(leaving[0][0], HOPPER)
    traces = [trace for entry in gallery.entries() if entry.name in dict(leaving) for trace in _traces(entry)]
    assert all(trace in gallery.path.read_bytes() for trace in traces[:9])
    with pytest.raises(UnknownPersonError):
        gallery.remove(leaving[0][0], "nobody")
    gallery.remove(*dict(leaving))
    assert list(tmp_path.iterdir()) == [gallery.path]
    content = gallery.path.read_bytes()
    assert not [trace for trace in traces if trace in content]
    assert gallery.identify(leaving[9][1]).members == len(entries) - len(leaving)
    with closing(sqlite3.connect(gallery.path)) as sql:
        blocks = np.frombuffer(b"".join(row[0][:-4] for row in sql.execute("SELECT codes FROM blocks")), BLOCK)
    assert not (blocks["signs"].any(axis=1) | blocks["scales"].any(axis=1))[blocks["own"] == EMPTY].any()


def _traces(entry):
    return filter(None, (entry.name.encode(), entry.template.vector[:32].tobytes(), entry.source))


def test_another_connection_sees_every_change(gallery):
    with mien.Gallery(gallery.path) as other:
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


def test_threads_share_a_gallery(gallery):
    def visit(entry):
        gallery.enroll(*entry)
        return gallery.identify(entry[1]).name

    entries = numbered(strangers(24))
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(visit, entries)) == list(dict(entries))
