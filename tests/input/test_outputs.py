import os
import signal
import subprocess
import sys

import pytest

from mien._internal.files import Kind, check_output, starts_with, writing
from mien._internal.spreadsheet import write_table
from mien.errors import MienError

NOTE = Kind("a note", starts_with(b"note"))


@pytest.fixture(params=["linked", "copied"])
def path(request, tmp_path, monkeypatch):
    if request.param == "copied":
        monkeypatch.setattr("mien._internal.files.sys", type("sys", (), {"platform": "darwin"}))
    mask = os.umask(0o022)
    yield tmp_path / "out"
    os.umask(mask)


def write(path, kind=NOTE, **options):
    with writing(path, kind, **options) as stream:
        stream.write(b"note 2")


@pytest.mark.parametrize(("old", "overwrite"), [(b"", False), (b"note 1", False), (b"a letter", True)])
def test_what_may_be_replaced_becomes_private(path, old, overwrite):
    path.write_bytes(old)
    write(path, overwrite=overwrite)
    assert (path.read_bytes(), path.stat().st_mode & 0o777, [*path.parent.iterdir()]) == (b"note 2", 0o600, [path])


def test_a_public_kind_keeps_the_mode_that_the_user_chose(path):
    public = Kind("a note", NOTE.recognises, private=False)
    write(path, public)
    assert path.stat().st_mode & 0o777 == 0o644
    path.chmod(0o640)
    write(path, public)
    assert path.stat().st_mode & 0o777 == 0o640


def test_another_file_is_kept_even_if_it_appears_during_the_job(path):
    with pytest.raises(MienError, match=r"is not a note.*--overwrite"), writing(path, NOTE):
        path.write_bytes(b"a letter")
    assert (path.read_bytes(), [*path.parent.iterdir()]) == (b"a letter", [path])


def test_inputs_and_pipes_are_never_replaced(tmp_path):
    (tmp_path / "in").write_bytes(b"note")
    (tmp_path / "link").symlink_to("in")
    with pytest.raises(MienError, match="also an input"):
        check_output(tmp_path / "link", NOTE, overwrite=True, inputs=[None, "gone", tmp_path / "in"])
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(MienError, match="pipe"):
        write(tmp_path / "pipe", overwrite=True)


def test_a_table_with_a_column_of_the_users_is_theirs(path):
    for _ in range(2):
        write_table(path, ["a", "b"], [[1, 2]])
    path.write_bytes(path.read_bytes().replace(b"a,b", b"a,b,checked"))
    with pytest.raises(MienError, match="already exists"):
        write_table(path, ["a", "b"], [])


def test_a_killed_writer_leaves_only_the_old_file(tmp_path):
    (tmp_path / "out").write_bytes(b"note 1")
    code = """if True:
        import os, signal
        from mien._internal.files import *
        with writing("out", Kind("a note", starts_with(b"note"))) as stream:
            stream.write(bytes(10**6))
            os.kill(os.getpid(), signal.SIGKILL)"""
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=False).returncode == -signal.SIGKILL
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"note 1"]
