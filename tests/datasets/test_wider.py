import pytest

import mien
from mien.datasets.wider import read_wider


def test_photos_with_and_without_faces(tmp_path):
    rows = ["a b/1.jpg", "3", "1 2 32 40 0 0 0 0 1 0 ", "1 2 31 40 0 0 0 0 0 0", "1 2 90 90 0 0 0 0 0 1"]
    rows += ["2.jpg", "0", "0 0 0 0 0 0 0 0 0 0", "", "3.jpg", "0"]
    (tmp_path / "list.txt").write_bytes("\r\n".join(rows).encode("utf-8-sig"))
    first, *others = read_wider(tmp_path / "list.txt")
    assert (first.path, first.boxes[0].tolist()) == (tmp_path / "a b" / "1.jpg", [1, 2, 32, 40])
    assert (first.typical.tolist(), first.clear.tolist()) == ([True, True, False], [True, False, False])
    assert [(photo.path.name, len(photo.boxes)) for photo in others] == [("2.jpg", 0), ("3.jpg", 0)]


@pytest.mark.parametrize("text", ["", "1.jpg", "1.jpg\n-1", "1.jpg\n2\n" + "1 " * 10, "1.jpg\n1\n" + "nan " * 10])
def test_a_bad_list_is_named(tmp_path, text):
    (tmp_path / "list.txt").write_text(text)
    with pytest.raises(mien.DataError, match=r"list\.txt"):
        read_wider(tmp_path / "list.txt")
