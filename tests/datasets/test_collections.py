import bz2

import numpy as np
import pytest

from mien.datasets.feret import image_source, read_feret
from mien.datasets.folder import read_people
from mien.datasets.landmarks import read_landmarks
from mien.datasets.lfw import read_lfw
from mien.datasets.pasc import read_pasc
from mien.datasets.ytf import read_ytf
from mien.errors import DataError, ImageError
from mien.images.folders import find_photos


def make(root, *empty, texts=None):
    for name, text in {**dict.fromkeys(empty, ""), **(texts or {})}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


def test_people_skip_junk_and_survive_loops(tmp_path):
    junk = ["p/.DS_Store", "p/._1.jpg", "p/Thumbs.db", "__MACOSX/p/1.jpg", "p/notes.txt", "../other/1.jpg"]
    root = make(tmp_path / "r", "p/b/2.MOV", "p/1.JPG", "e\u0301/1.heic", "cover.png", *junk)
    (root / "p/loop").symlink_to(root)
    (root / "p/up").symlink_to(tmp_path)
    found = read_people(root)
    assert found.people == ("é", "p", "p")
    assert [path.name for path in found.paths] == ["1.heic", "1.JPG", "2.MOV"]
    assert found.unassigned == (root / "cover.png",)
    assert list(find_photos([root / "gone.jpg", root / "p/Thumbs.db"])) == [root / "gone.jpg"]


def test_multi_pie_names(tmp_path):
    make(tmp_path, "session01/001_01_01_051_07.png", "session02/001_02_01_051_07.png", "002_01_01_051_07.png")
    assert read_people(tmp_path).people == ("002", "001", "001")


def test_unusable_folders(tmp_path):
    with pytest.raises(DataError, match="no such folder"):
        read_people(tmp_path / "gone")
    with pytest.raises(DataError, match="no photos"):
        read_people(tmp_path)
    with pytest.raises(DataError, match="folder for each person"):
        read_people(make(tmp_path, "1.jpg"))


@pytest.mark.parametrize(("view", "sizes"), [(1, [2200, 1000]), (2, [600] * 10)])
def test_lfw(view, sizes, data):
    lfw = read_lfw(data("lfw"), view)
    assert [len(fold.pairs) for fold in lfw.folds] == sizes
    assert sorted(np.concatenate([fold.photos for fold in lfw.folds])) == list(range(13233))
    assert all(fold.same.mean() == 0.5 and np.isin(fold.pairs, fold.photos).all() for fold in lfw.folds)


def test_lfw_archive_layout(tmp_path):
    photos = ["lfw/P/P_0001.jpg", "lfw/P/P_0002.jpg", "lfw/Q/Q_0001.jpg"]
    make(tmp_path, *photos, texts={"pairs.txt": "1\t1\nP\t1\t2\nQ\t1\tP\t2\n"})
    for root in (tmp_path, tmp_path / "lfw"):
        (fold,) = read_lfw(root).folds
        assert fold.pairs.tolist() == [[0, 1], [2, 1]] and fold.same.tolist() == [True, False]
    (tmp_path / photos[0]).unlink()
    with pytest.raises(DataError, match="P_0001"):
        read_lfw(tmp_path)


def test_ytf_extract(data):
    ytf = read_ytf(data("ytf"))
    assert (len(ytf.pairs), ytf.same.sum(), ytf.listed_pairs, ytf.folds.min()) == (1426, 1150, 5000, 0)
    people = np.array([video.person for video in ytf.videos])[ytf.pairs]
    assert ((people[:, 0] == people[:, 1]) == ytf.same).all()


def test_ytf_official_layout(tmp_path):
    frames = ["P/3/3.1000.jpg", "P/3/3.999.jpg", "P/4/4.1.jpg"]
    labels = "".join(frame.replace("/", "\\") + f",0,{100 + i},60,20,40,0.0,1\n" for i, frame in enumerate(frames))
    make(tmp_path / "frame_images_DB", *frames, texts={"P.labeled_faces.txt": labels})
    make(tmp_path, texts={"splits.txt": "split number, ...\n1, 1, P/3, P/4, 1\n1, 2, P/3, Q/0, 0\n"})
    video = read_ytf(tmp_path).videos[0]
    assert [frame.name for frame in video.frames] == ["3.999.jpg", "3.1000.jpg"]
    assert video.boxes.tolist() == [[91, 40, 20, 40], [90, 40, 20, 40]]
    (tmp_path / "frame_images_DB").rename(tmp_path / "aligned_images_DB")
    video = read_ytf(tmp_path, max_frames=1).videos[0]
    assert video.boxes is None and len(video.frames) == 1


def test_feret_real_lists(data, tmp_path):
    with pytest.raises(DataError, match=r"lacks \d+ of the"):
        read_feret(data("feret"))
    stems = [line.split()[0] for line in (data("feret") / "coords.3368").read_text().splitlines()]
    feret = read_feret(make(tmp_path, *(f"cd1/{stem}.tif.bz2" for stem in stems)), data("feret"))
    sizes = {name: len(probes) for name, probes in feret.probes.items()}
    assert len(feret.gallery) == 1196 and sizes == {"fb": 1195, "fc": 194, "dup1": 722, "dup2": 234}
    assert (feret.eyes[:, 0, 0] < feret.eyes[:, 1, 0]).all()
    assert {feret.people[i] for i in feret.probes["fb"]} <= {feret.people[i] for i in feret.gallery}


def test_feret_compressed_images(tmp_path):
    path = tmp_path / "1.ppm.bz2"
    path.write_bytes(bz2.compress(b"pixels"))
    assert image_source(path) == b"pixels"
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(ImageError, match="truncated"):
        image_source(path)


def test_pasc(tmp_path):
    def sigset(*entries):
        entry = '<biometric-signature name="{}"><presentation file-name="{}"/></biometric-signature>'
        body = "".join(entry.format(*fields) for fields in entries)
        return f'<biometric-signature-set xmlns="urn:sigset">{body}</biometric-signature-set>'

    texts = {
        "still_query.xml": sigset(("s1", "elsewhere/1.jpg"), ("s2", "2.jpg")),
        "still_target.xml": sigset(("s2", "2.jpg")),
        "eyes.csv": "file,left_x,left_y,right_x,right_y\n1.jpg,30,11,10,12\n2.jpg,,,,\n",
    }
    pasc = read_pasc(make(tmp_path, "images/1.JPG", "images/2.jpg", texts=texts))
    assert (pasc.people, pasc.query.tolist(), pasc.target.tolist()) == (("s1", "s2"), [0, 1], [1])
    assert pasc.eyes[0].tolist() == [[10, 12], [30, 11]] and np.isnan(pasc.eyes[1]).all()
    (tmp_path / "images/2.jpg").unlink()
    with pytest.raises(DataError, match=r"no files that match 2\.jpg"):
        read_pasc(tmp_path)


def test_pts_files(tmp_path):
    pts = "version: 1\r\nn_points:  2\r\n{\r\n1 2\r\n3.5 4\r\n}"
    make(tmp_path, "x.jpg", "x_2.png", texts={"x_1.pts": pts, "x_2.pts": pts})
    faces = read_landmarks(tmp_path)
    assert [face.path.name for face in faces] == ["x.jpg", "x_2.png"]
    assert faces[0].points.tolist() == [[0, 1], [2.5, 3]]
    for wrong, cause in [("nan", "finite"), ("3,5", "finite"), ("", "promises 2")]:
        with pytest.raises(DataError, match=cause):
            read_landmarks(make(tmp_path, texts={"x_1.pts": pts.replace("3.5", wrong)}))


def test_dlib_xml(tmp_path):
    parts = "<part name='10' x='3' y='4'/><part name='9' x='1' y='2'/>"
    boxes = f"<box>{parts}</box><box ignore='1'>{parts}</box>"
    xml = f"<dataset><images><image file='i/x.jpg'>{boxes}</image></images></dataset>"
    (face,) = read_landmarks(make(tmp_path, "i/x.jpg", texts={"faces.xml": xml}))
    assert face.path == tmp_path / "i/x.jpg" and face.points.tolist() == [[1, 2], [3, 4]]
