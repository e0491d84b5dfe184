import csv
import re
from dataclasses import replace
from pathlib import Path

import distributed
import numpy as np
import pytest
from portraits import COLLINS, HOPPER, filmed, head, retaken, scene
from sklearn.metrics import adjusted_rand_score

import mien
from mien.collection import neighbours
from mien.collection.grouping import UNGROUPED, group
from mien.faces.quality import WIDTH


@pytest.fixture(scope="module")
def faces(model, studio):
    return [model.embed(photo) for person in studio for photo in person[:5]]


def people(rows):
    groups = {}
    for row in rows:
        groups.setdefault(row["person"], []).append(Path(row["path"]).stem[-3:])
    return {person: sorted(names) for person, names in groups.items()}


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns, path.stat().st_mode) for path in folder.iterdir()}


def test_the_shortlist_is_that_of_a_full_sort(model, faces, monkeypatch):
    monkeypatch.setattr(neighbours, "_ROWS", 7)
    monkeypatch.setattr(neighbours, "_COLUMNS", 11)
    stack = mien.Templates.of(faces)
    similarity = model.query_vectors(stack) @ model.index_vectors(stack).T
    np.testing.assert_array_equal(neighbours.nearest(model, stack, stack, 4, 2), np.argsort(-similarity)[:, :4])
    assert neighbours.nearest(model, stack, stack.take(slice(2)), 4, 1).shape == (60, 2)


def test_people_are_found_without_their_number_in_any_order(model, faces):
    labels = group(model, mien.Templates.of(faces))
    assert adjusted_rand_score(np.arange(60) // 5, labels) > 0.8
    order = np.random.default_rng(0).permutation(60)
    assert adjusted_rand_score(labels[order], group(model, mien.Templates.of(faces).take(order))) == 1


def test_many_copies_of_a_photo_do_not_part_it_from_its_person(model):
    takes = [model.embed(retaken(HOPPER, take)) for take in range(2)]
    assert group(model, mien.Templates.of(takes * 40 + [model.embed(COLLINS)])).tolist() == [0] * 80 + [1]


def test_a_poor_face_joins_a_group_but_starts_none(model):
    def poor(template):
        return replace(template, quality=np.where(np.arange(len(template.quality)) == WIDTH, 31, template.quality))

    hopper, collins = ([model.embed(retaken(path, take)) for take in range(2)] for path in (HOPPER, COLLINS))
    labels = group(model, mien.Templates.of([hopper[0], poor(hopper[1]), *map(poor, collins)]))
    assert labels.tolist() == [0, 0, UNGROUPED, UNGROUPED]


def test_two_faces_in_one_photo_are_two_people(run):
    scene((HOPPER, 300, 0, 0), (HOPPER, 260, 350, 30)).save("twins.jpg")
    assert sorted(row["person"] for row in run("cluster twins.jpg")[1]) == [1, 2]


def test_an_album_is_sorted_and_left_as_it_was(run, album):
    before = contents(album)
    status, rows = run("cluster album album/grace0.jpg -o people.csv --report people.html --links people")
    expected = {1: ["ce0", "ce1", "ce2", "oth"], 2: ["en0", "en1", "oth"], None: ["fee"]}
    assert (status, people(rows), contents(album)) == (0, expected, before)
    with Path("people.csv").open(encoding="utf-8-sig") as stream:
        assert [row["person"] for row in csv.DictReader(stream)] == [str(row["person"] or "") for row in rows]
    page = Path("people.html").read_text()
    assert (page.count("data:image/jpeg"), "<i>" in page, "&lt;i&gt;" in page) == (7, False, True)
    assert not re.search(r"(src|href)=\"(?!data:)", page)
    assert [Path(name).stat().st_mode & 0o77 for name in ("people.csv", "people.html", "people")] == [0, 0, 0]
    assert Path("people/person-2/.with-others/both.jpg").resolve() == album / "both.jpg"
    assert run("enroll g.db people")[0] == 0
    assert run("gallery list g.db")[1] == [{"name": "person-1", "templates": 4}, {"name": "person-2", "templates": 3}]


def test_a_crop_for_enrolment_hides_a_close_neighbour(run, model):
    selfie = head(HOPPER, 480)
    selfie.paste(head(COLLINS, 260).crop((70, 45, 190, 205)), (345, 160))
    selfie.save("selfie.jpg")
    run("cluster selfie.jpg --links people")
    crops = sorted(Path("people").glob("*/*.jpg"))
    assert [len(model.detect(crop)) for crop in crops] == [1, 1]
    assert run("enroll g.db people")[0] == 0
    assert {run(f"identify g.db {path}")[1][0]["name"] for path in (HOPPER, COLLINS)} == {"person-1", "person-2"}


def test_outputs_replace_nothing_else(run, album):
    Path("notes.html").write_text("mine")
    for rest in ("--report notes.html", "-o album/grace0.jpg", "--links album", "-o a --report a", "--face left"):
        assert run(f"cluster album {rest}") == (2, None)
    assert [run("cluster album/both.jpg --report people.html")[0] for _ in range(2)] == [0, 0]
    assert (Path("notes.html").read_text(), len(list(album.iterdir()))) == ("mine", 7)


def test_a_bad_file_costs_only_its_row(run, album):
    (album / "empty.jpg").touch()
    status, rows = run("cluster album")
    assert (status, len(rows), "empty.jpg" in rows[-1]["error"]) == (2, 9, True)
    assert run("cluster album/coffee.png --report none.html")[1][0]["person"] is None
    Path("bad.npz").write_text("no")
    assert run("cluster bad.npz") == (2, None)


def test_embedded_files_give_the_same_answers_from_anywhere(run, album, monkeypatch):
    (album / "clip.mp4").write_bytes(filmed([head(COLLINS)] * 5))
    assert run("embed album --face all -o faces.npz")[1]["embedded"] == 8
    for command in ("cluster", f"find {COLLINS}"):
        direct, stored = run(f"{command} album")[1], run(f"{command} faces.npz")[1]
        assert [row | {"box": 0} for row in direct] == [row | {"box": 0} for row in stored]
    monkeypatch.chdir(album)
    assert run("cluster ../faces.npz --report ../people.html")[0] == 0
    assert Path("../people.html").read_text().count("data:image/jpeg") == 8


def test_a_file_with_one_face_a_photo_says_so(run, album, caplog):
    run("embed album -o faces.npz")
    mien.cluster("faces.npz")
    assert "--face all" in caplog.text


def test_find_lists_a_person_best_first(run, album):
    status, rows = run(f"find {COLLINS} album -o found.csv")
    assert (status, sorted(Path(row["path"]).stem[-3:] for row in rows)) == (0, ["en0", "en1", "oth"])
    assert {row["verdict"] for row in rows} == {"same"}
    assert [row["score"] for row in rows] == sorted((row["score"] for row in rows), reverse=True)
    assert next(row["box"][0] for row in rows if "both" in row["path"]) > 350
    assert len(run(f"find {COLLINS} album --all")[1]) == 7
    assert run("find album/coffee.png album") == (2, None)
    with pytest.raises(mien.MienError, match="too small"):
        mien.find(head(HOPPER, 64), album)


def test_a_dask_cluster_gives_the_local_answers(run, album):
    (album / "clip.mp4").write_bytes(filmed([head(COLLINS)] * 5))
    Path("people").mkdir()
    Path("people/all").symlink_to(album)
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None, "processes": False}
    with distributed.LocalCluster(1, **options) as local:
        for line in ("cluster album", "audit people"):
            assert run(f"{line} --scheduler {local.scheduler_address}") == run(line)
