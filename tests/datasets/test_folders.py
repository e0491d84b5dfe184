import pytest

from mien.datasets.folder import read_people


def people(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    found = read_people(root)
    return [(person, path.name) for person, path in zip(found.people, found.paths, strict=True)]


@pytest.mark.parametrize(
    "folder",
    [
        *("#recycle", "#snapshot", "@Recycle", "@Recently-Snapshot", "@eaDir", "@sharebin", "~snapshot", ".Trash-1000"),
        *("$RECYCLE.BIN", "RECYCLER", "System Volume Information", "@GMT-2024.01.02-03.04.05", "Network Trash Folder"),
    ],
)
def test_bins_and_snapshots_are_nobody(folder, tmp_path, caplog):
    found = people(tmp_path, f"{folder}/Bo/1.jpg", f"@ann/{folder}/2.jpg", "@ann/3.jpg", "#7/4.jpg")
    assert (found, caplog.messages) == ([("#7", "4.jpg"), ("@ann", "3.jpg")], [])


def test_nobody_vanishes(tmp_path, caplog):
    found = people(tmp_path, "Ann/1.CR2", "Ann/1.CR2.xmp", "Ann/1.JPG", "Bo/1.dng", "Cy/1.jxl", "Di/scan.pdf")
    assert found == [("Ann", "1.JPG"), ("Bo", "1.dng"), ("Cy", "1.jxl")]
    assert caplog.messages == [f"{tmp_path}: left out 1 folder(s) with no photo or clip: Di"]


def test_a_whole_multi_pie_tree(tmp_path):
    names = "multiview/002/01/05_1/002_01_01_051_07.png", "highres/001/001_01.jpg", "poster.jpg"
    assert [person for person, _ in people(tmp_path, *(f"session01/{name}" for name in names))] == ["001", "002"]
    assert [path.name for path in read_people(tmp_path).unassigned] == ["poster.jpg"]


def test_numbered_photos_of_named_people_are_not_multi_pie(tmp_path):
    assert people(tmp_path, "Ann/001_01.jpg", "Bo/001_02.jpg") == [("Ann", "001_01.jpg"), ("Bo", "001_02.jpg")]
