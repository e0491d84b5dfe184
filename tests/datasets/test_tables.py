import csv

import numpy as np
import pytest

from mien._internal.spreadsheet import write_table
from mien.datasets.tables import read_groups, read_pairs
from mien.errors import DataError


@pytest.fixture
def table(tmp_path):
    def write(content):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "t.csv"

    return write


@pytest.mark.parametrize(
    "content",
    [
        'a,b\nx/é.jpg,"李, 2.jpg"\n',
        "\ufeffA;B\r\n;\r\nx\\é.jpg;李, 2.jpg\r\n\r\n",
        "sep=;\nPairs, May\n\n b ;note;a;\n李, 2.jpg;hi; x/é.jpg ;\n",
        "a\tb\rx/é.jpg\t李, 2.jpg".encode("utf-16"),
        '"a", "b"\nx/e\u0301.jpg, "李, 2.jpg"\n',
    ],
)
def test_spreadsheet_forms_agree(content, table, tmp_path):
    (tmp_path / "x").mkdir()
    (tmp_path / "x/é.jpg").touch()
    (pair,) = read_pairs(table(content))
    assert pair.paths[0].samefile(tmp_path / "x/é.jpg") and pair.paths[1] == tmp_path / "李, 2.jpg"


def test_bad_rows_keep_their_place_and_text(table):
    short, long, good = read_pairs(table("a,b\n1.jpg\n1,2.jpg,3.jpg\nx\\1.jpg,2.jpg\n"))
    assert short.paths is None and "line 2: column b is empty" in short.error
    assert long.paths is None and "line 3: more cells" in long.error
    assert (good.a, good.error) == ("x\\1.jpg", None)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("1.jpg,2.jpg\n", "header row"),
        ("a,b\n", "no rows"),
        ("a,b,a\n1,2,3", "two columns"),
        ('a,b\n"1,2\n3,4\n', "line 2: a quotation mark"),
        ("a,b\né,2".encode("cp1252"), "line 2: not UTF-8"),
    ],
)
def test_bad_tables(content, cause, table):
    with pytest.raises(DataError, match=cause):
        read_pairs(table(content))


def test_groups(table):
    assert read_groups(table("Group;Person\nday ;Rene\u0301\nday;René")) == {"René": "day"}
    with pytest.raises(DataError, match="line 3"):
        read_groups(table("person,group\np,day\np,night"))


def test_text_stays_text_and_numbers_stay_numbers(tmp_path):
    row = ["=1+1", "-1+1", " @x", "李雷, O'Neil", -2, np.float32(-0.5), "-1e-3", None, np.nan]
    write_table(tmp_path / "o.csv", ["h"], iter([row]))
    with (tmp_path / "o.csv").open(encoding="utf-8-sig", newline="") as stream:
        header, written = csv.reader(stream)
    assert header == ["h"]
    assert written == ["'=1+1", "'-1+1", "' @x", "李雷, O'Neil", "-2", "-0.5", "-1e-3", "", ""]


def test_failed_write_keeps_the_old_table(table):
    path = table("old")
    with pytest.raises(ZeroDivisionError):
        write_table(path, ["h"], ([1 / n] for n in (1, 0)), overwrite=True)
    assert path.read_text() == "old" and list(path.parent.iterdir()) == [path]
