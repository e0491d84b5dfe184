import csv
import tracemalloc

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
    assert pair.paths == (str(tmp_path / "x/é.jpg"), str(tmp_path / "李, 2.jpg"))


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
        (b"PK\3\4\x14\0\xe9", "save the table as CSV"),
        ("a,b\n1,2".encode("utf-16")[:-1], "cut short"),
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


def test_windows_1252_matters_only_in_the_columns_that_are_used(table):
    good, bad = read_pairs(table("a;b;café\r\n1.jpg;2.jpg;née “X”\r\né.jpg;2.jpg;\r\n".encode("cp1252")))
    assert (good.b, good.error, bad.paths) == ("2.jpg", None, None)
    assert "line 3: column a is not UTF-8" in bad.error


def test_a_no_break_space_is_a_space(table, tmp_path):
    assert read_groups(table("person,group\nAnn\xa0Lee\xa0,day\n")) == {"Ann Lee": "day"}
    (tmp_path / "a b.jpg").touch()
    (pair,) = read_pairs(table("a,b\na\xa0b.jpg,a b.jpg"))
    assert pair.paths[0] == pair.paths[1]


@pytest.mark.parametrize("path", [r"C:\Users\ann\1.jpg", "d:/1.jpg", r"\\nas\photos\1.jpg"])
def test_a_windows_drive_is_named_as_the_cause(table, path):
    (pair,) = read_pairs(table(f"a,b\n1.jpg,{path}"))
    assert pair.error.startswith(f"{path}: is a Windows path")


def test_a_long_table_takes_less_memory_than_its_file(table):
    path = table("a,b\n" + "".join(f"photos/{row % 97}/1.jpg,photos/{row % 89}/2.jpg\n" for row in range(20_000)))
    tracemalloc.start()
    count, peak = len(read_pairs(path)), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 20_000 and peak < path.stat().st_size / 2
