from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from portraits import COLLINS, HOPPER, filmed, head, retaken, scene

import mien


@pytest.fixture
def gallery(run):
    with mien.Gallery("g.db") as opened:
        opened.enroll("Grace", retaken(HOPPER, 1))
        opened.enroll("Eileen", retaken(COLLINS, 1))
        yield opened


def test_a_member_is_named_once_in_a_photo(gallery):
    photo = scene((HOPPER, 300, 0, 0), (HOPPER, 160, 310, 0), (COLLINS, 160, 480, 0))
    answers = gallery.identify_all(photo)
    assert sorted(str(each.name) for each in answers) == ["Eileen", "Grace", "None"]
    best, second = sorted(answers[:2], key=lambda each: -each.candidates[0].score)
    assert (best.name, second.reason) == ("Grace", "another face in view matches Grace better")
    assert gallery.identify_all(gallery.model.embed_all(photo)) == answers
    with pytest.raises(mien.MienError, match="one photo"):
        gallery.identify_all([photo])


def test_a_member_is_named_once_at_a_time_in_a_clip(gallery, run):
    twice = scene((HOPPER, 280, 0, 0), (HOPPER, 240, 350, 30))
    Path("door.mp4").write_bytes(filmed([twice] * 10 + [scene()] * 30 + [scene((HOPPER, 260, 0, 0))] * 10))
    rows = run("identify g.db door.mp4 --face all")[1]
    assert sorted((row["start"], str(row["name"])) for row in rows) == [(0, "Grace"), (0, "None"), (4, "Grace")]


def test_one_answer_tells_of_the_other_faces(gallery, run, studio):
    scene((HOPPER, 300, 0, 0), (COLLINS, 260, 350, 30)).save("both.jpg")
    [row] = run("identify g.db both.jpg")[1]
    assert (row["name"], "2 faces; --face all" in row["note"]) == ("Grace", True)
    Path("six.mp4").write_bytes(filmed([person[0] for person in studio[:6] for _ in range(5)]))
    [row] = run("identify g.db six.mp4")[1]
    assert ("several people" in row["reason"], "--face all" in row["advice"]) == (True, True)


def test_a_claim_is_not_denied_to_a_small_face(gallery):
    photo = scene((HOPPER, 400, 0, 0), (COLLINS, 150, 410, 50), size=(640, 400))
    assert gallery.verify("Eileen", photo, frr=0.05).verdict == "unsure"


def test_a_small_face_in_a_large_photo_keeps_its_detail(model):
    large = Image.new("RGB", (2600, 400), "grey")
    large.paste(small := head(HOPPER, 240), (1001, 81))
    alone, [within] = model.embed(small), model.embed_all(large)
    reduced = model.template_of(mien.images.load_image(large), within.face)
    errors = [np.linalg.norm(each.vector.astype(float) - alone.vector) for each in (within, reduced)]
    assert errors[0] < errors[1]


def test_the_table_never_replaces_the_gallery(gallery, run):
    assert run(f"identify g.db {HOPPER} -o g.db --overwrite") == (2, None)
    assert gallery.count() == 2


@pytest.mark.parametrize("command", ["identify g.db", "cluster", f"find {HOPPER}"])
def test_a_mistyped_path_leaves_the_last_table(gallery, run, command):
    assert run(f"{command} {HOPPER} -o out.csv")[0] == 0
    before = Path("out.csv").read_bytes()
    assert (run(f"{command} typo -o out.csv")[0], Path("out.csv").read_bytes()) == (2, before)
