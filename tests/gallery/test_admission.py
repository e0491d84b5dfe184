import json
from pathlib import Path

import pytest
from members import again, real, strangers
from portraits import COLLINS, FACELESS, HOPPER, retaken

import mien
from mien.cli import main


def takes(template, count, start=0):
    return [again(template, seed) for seed in range(start, start + count)]


@pytest.fixture(scope="module")
def other():
    return mien.load().embed(retaken(COLLINS, 0))


def causes(enrolment):
    return [(each.photo, each.cause, each.member) for each in enrolment.refused]


def test_a_strangers_photo_is_refused_wherever_it_stands(gallery, other):
    for place in range(4):
        photos = takes(real(), 3)
        photos.insert(place, other)
        enrolment = gallery.enroll("Grace", photos)
        assert (enrolment.added, causes(enrolment)) == (3, [(f"photo {place + 1} of 4", "someone_else", None)])
        assert "--force" in enrolment.warning
        assert (bool(gallery.verify("Grace", real())), bool(gallery.verify("Grace", other))) == (True, False)
        gallery.remove("Grace")


def test_many_photos_of_a_stranger_do_not_take_over_a_name(gallery, other):
    gallery.enroll("Grace", real())
    assert gallery.enroll("Grace", takes(other, 5)).added == 0
    assert gallery.enroll("Grace", other, force=True).added == 1
    assert gallery.identify(again(real())).name == "Grace"


def test_a_member_is_not_enrolled_under_a_second_name(gallery, other):
    gallery.enroll("Grace", real())
    assert causes(gallery.enroll("Amazing", takes(real(), 1))) == [("photo 1 of 1", "another_member", "Grace")]
    assert causes(gallery.enroll("Eileen", [again(real()), other])) == [("photo 1 of 2", "another_member", "Grace")]
    assert [gallery.identify(again(each, 5)).name for each in (real(), other)] == ["Grace", "Eileen"]
    assert gallery.people() == [("Eileen", 1), ("Grace", 1)]


def test_an_import_protects_the_members(gallery, other, tmp_path):
    gallery.enroll("Grace", real())
    twin = strangers(1)[0]
    with mien.Gallery(tmp_path / "theirs.db") as theirs:
        theirs.add([("Grace", other), ("Amazing", again(real())), ("Ann", twin), ("Bea", again(twin))], force=True)
        outcome = {each.name: [refusal.cause for refusal in each.refused] for each in gallery.merge(theirs)}
    assert outcome == {"Amazing": ["another_member"], "Ann": [], "Bea": [], "Grace": ["someone_else"]}
    assert gallery.identify(again(real(), 3)).name == "Grace"


def test_the_commands_report_refusals(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert (main(["enroll", "g.db", "--name", "Grace", str(FACELESS[0])]), list(tmp_path.iterdir())) == (2, [])
    Path("club/Grace").mkdir(parents=True)
    for take, portrait in enumerate([COLLINS, HOPPER, HOPPER]):
        retaken(portrait, take).save(f"club/Grace/{take}.jpg")
    capsys.readouterr()
    assert main(["enroll", "g.db", "club", "--json"]) == 2
    out, err = capsys.readouterr()
    [refusal] = json.loads(out)["refused"]
    assert Path(refusal["photo"]) == Path("club/Grace/0.jpg")
    assert refusal["photo"] in err and "--force" in err
    assert main(["enroll", "g.db", "club", "--force"]) == 0
    capsys.readouterr()
    assert main(["gallery", "show", "g.db", "Grace"]) == 0
    worst = min(json.loads(capsys.readouterr().out)["templates"], key=lambda each: each["fit"]["score"])
    assert main(["gallery", "remove", "g.db", "Grace", "--template", worst["id"]]) == 0
    assert main(["gallery", "rename", "g.db", "Grace", "G"]) == 0
    assert main(["gallery", "verify", "g.db", "G", "club/Grace/0.jpg"]) in (1, 3)
