import re
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import PureWindowsPath

import numpy as np
import pytest
from members import again, numbered, real, strangers

import mien
from mien.gallery.codes import BLOCK, EMPTY
from mien.gallery.members import Members
from mien.gallery.sqlite import uri_of
from mien.gallery.store import Transaction

WRITER = """
import itertools, sys, mien
gallery, template = mien.Gallery(sys.argv[1]), mien.Template.from_bytes(bytes.fromhex(sys.argv[2]))
if len(sys.argv) > 4:
    import resource
    resource.setrlimit(resource.RLIMIT_FSIZE, (gallery.path.stat().st_size + int(sys.argv[4]),) * 2)
for number in itertools.count():
    try:
        print(gallery.enroll(f"{sys.argv[3]}-{number}", template, force=True).name, flush=True)
    except mien.GalleryError as error:
        sys.exit(str(error))
"""


def writer(path, *arguments):
    command = [sys.executable, "-c", WRITER, str(path), real().to_bytes().hex(), *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def check_holds(path, names):
    with mien.Gallery(path, create=False) as gallery:
        stored = {entry.name: entry.template.to_bytes() for entry in gallery.entries()}
        assert gallery.identify(real()).members == len(stored)
    assert names
    assert {stored.get(name) for name in names} == {real().to_bytes()}


def test_two_writers_killed_midway_lose_nothing(tmp_path):
    path, acknowledged = tmp_path / "g.db", []
    for turn in range(2):  # in the first, both also race to make the file
        writers = [writer(path, f"{turn}{side}") for side in "ab"]
        try:
            acknowledged += [writers[0].stdout.readline().strip()]
            time.sleep(0.3)
            assert [process.poll() for process in writers] == [None, None]
        finally:
            for process in writers:
                process.kill()
                acknowledged += [line.strip() for line in process.stdout if line.endswith("\n")]
                process.communicate()
        check_holds(path, acknowledged)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_disk_that_takes_no_more_loses_nothing(tmp_path):
    out, err = writer(tmp_path / "g.db", "a", 100_000).communicate()
    assert "the disk is full" in err
    check_holds(tmp_path / "g.db", out.split())


def test_a_first_import_that_is_stopped_leaves_no_gallery(location, other_location, monkeypatch):
    def interrupt(members):
        raise KeyboardInterrupt

    with mien.Gallery(other_location) as source, mien.Gallery(location, create="later") as gallery:
        source.enroll("Grace", real())
        with monkeypatch.context() as patched:
            patched.setattr(Members, "flush", interrupt)
            with pytest.raises(KeyboardInterrupt):
                gallery.merge(source)
        with pytest.raises(mien.GalleryError, match="no such gallery"):
            mien.Gallery(location, create=False)
        assert gallery.count() == 0
        gallery.merge(source)
        assert gallery.identify(real()).name == "Grace"
    check_holds(location, ["Grace"])


def test_reading_never_makes_a_gallery(tmp_path):
    with pytest.raises(mien.GalleryError, match="no such gallery"):
        mien.Gallery(tmp_path / "typo.db", create=False)
    with pytest.raises(mien.ModelError):
        mien.Gallery(tmp_path / "new.db", tmp_path / "typo.mien")
    assert not list(tmp_path.iterdir())


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    with mien.Gallery(tmp_path_factory.mktemp("sound") / "g.db") as gallery:
        gallery.add([("Grace", real()), *numbered(strangers(50))])
    return gallery.path.read_bytes()


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: b"name,templates\n" * 99, "not a mien gallery"),
        (lambda content: content[:68] + bytes(4) + content[72:], "not a mien gallery"),
        (lambda content: content[:60] + (99).to_bytes(4) + content[64:], "newer mien"),
        (lambda content: content[:-9000], "damaged"),
        (lambda content: content[: 10**6] + b"noise" + content[10**6 + 5 :], "damaged"),
        (lambda content: content.replace(real().vector[:16].tobytes(), bytes(16)), "damaged"),
        (lambda content: content.replace(b"Grace", b"Grade"), "damaged"),
    ],
)
def test_unsound_files_are_refused_and_left_alone(tmp_path, sound, spoil, message):
    (path := tmp_path / "g.db").write_bytes(content := spoil(sound))
    with pytest.raises(mien.GalleryError, match=message), mien.Gallery(path) as gallery:
        gallery.identify(real())
    assert (path.read_bytes() == content, list(tmp_path.iterdir())) == (True, [path])


def test_enrolling_one_more_rewrites_one_block_of_the_index(tmp_path):
    with mien.Gallery(tmp_path / "g.db") as gallery, closing(sqlite3.connect(gallery.path)) as sql:
        gallery.add(numbered(strangers(1000)), force=True)
        before = set(sql.execute("SELECT * FROM mien_blocks"))
        gallery.enroll("Grace", real())
        assert (len(before), len(set(sql.execute("SELECT * FROM mien_blocks")) - before)) == (4, 1)


def test_removal_leaves_no_trace(tmp_path):
    """The tree is split and rebalanced many times before all but one member leave."""
    entries, path = numbered(strangers(600)), tmp_path / "g.db"
    with mien.Gallery(path) as gallery:
        for start in range(7):
            gallery.add(entries[start::7], force=True)
            gallery.add([(name, again(template, start)) for name, template in entries[start::31]], force=True)
        (staying, face), *leaving = entries
        traces = [entry.template.vector[:24].tobytes() for entry in gallery.entries() if entry.name != staying][::8]
        assert any(trace in path.read_bytes() for trace in traces)
        for start in range(3):
            gallery.remove(*dict(leaving[start::3]))
        assert gallery.identify(face).name == staying
    content = path.read_bytes()
    assert (list(tmp_path.iterdir()), set(re.findall(rb"member \d{5}", content))) == ([path], {staying.encode()})
    assert not [trace for trace in traces if trace in content]
    with closing(sqlite3.connect(path)) as sql:
        assert sql.execute("PRAGMA freelist_count").fetchone() == (0,)
        rows = [row[0] for row in sql.execute("SELECT content FROM mien_blocks")]
    blocks = np.concatenate([np.frombuffer(row, BLOCK, 1) for row in rows])
    assert np.count_nonzero(blocks["signs"].any(axis=1) | blocks["scales"].any(axis=1) | (blocks["own"] != EMPTY)) == 1


def test_an_export_has_no_name_until_it_is_complete(tmp_path, monkeypatch):
    seen, put = set(), Transaction.put
    with mien.Gallery(tmp_path / "g.db") as gallery:
        gallery.enroll("Grace", real())
        monkeypatch.setattr(Transaction, "put", lambda *given: (put(*given), seen.update(tmp_path.iterdir())))
        gallery.export(tmp_path / "copy.db")
    assert seen == {gallery.path} or sys.platform == "win32"
    check_holds(tmp_path / "copy.db", ["Grace"])


def test_opening_deletes_a_killed_writers_journal(tmp_path, sound):
    (path := tmp_path / "g.db").write_bytes(sound)
    (tmp_path / "g.db-journal").write_bytes(bytes(512) + b"Grace")
    mien.Gallery(path).close()
    assert list(tmp_path.iterdir()) == [path]


def test_a_windows_share_has_no_host_in_its_uri():
    assert uri_of(PureWindowsPath(r"\\server\share\g.db")) == "file:////server/share/g.db?mode=rw"
    assert uri_of(PureWindowsPath(r"C:\a b\g.db")) == "file:///C:/a%20b/g.db?mode=rw"
