"""Changing a gallery's model, and migrating its format."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from portraits import COLLINS, HOPPER, retaken

import mien
from mien.cli import main
from mien.gallery.store import _seal, unseal

STORED = Path(__file__).parents[1] / "stored"
FORMAT_1 = STORED / "0.1.0" / "people.gallery"


def contents(gallery):
    return [(name, template.to_bytes(), source) for name, template, source in gallery.entries()]


@pytest.fixture
def old(tmp_path):
    return Path(shutil.copy(FORMAT_1, tmp_path))


def test_an_upgrade_takes_everyone_or_nobody(location, tmp_path, monkeypatch, capsys):
    with mien.Gallery(FORMAT_1, read_only=True) as old:
        old.export(location)
        (first, second, third), former = dict(old.people()), old.model.fingerprint
    for name, portrait in ((first, HOPPER), (second, COLLINS), ("Gone", COLLINS)):
        (tmp_path / "club" / name).mkdir(parents=True)
        retaken(portrait, 0).save(tmp_path / "club" / name / "0.jpg")
    monkeypatch.setattr("mien.gallery.gallery.FORMER_BUNDLED", former)
    command = ["gallery", "upgrade", str(location), str(tmp_path / "club")]
    with mien.Gallery(location) as replica:
        before = contents(replica)
        assert (main(command), contents(replica)) == (2, before)
        err = capsys.readouterr().err
        assert repr(third) in err and "mien gallery upgrade" in err
        (tmp_path / "club" / third).mkdir()
        (tmp_path / "club" / third / "empty.jpg").touch()
        assert (main(command), contents(replica)) == (2, before)
        shutil.rmtree(tmp_path / "club" / third)
        assert main([*command, "--drop-missing"]) == 0
        assert (replica.notice, replica.people()) == (None, [(first, 1), (second, 1)])
        assert replica.identify(retaken(HOPPER, 1)).name == first


def test_format_1_is_read_unchanged_and_followed_through_its_migration(old):
    with closing(sqlite3.connect(old)) as sql:
        rows = sql.execute("SELECT name, templates.template, source FROM people JOIN templates ON person = id")
        stored = sorted((name, sealed[:-4], source) for name, sealed, source in rows)
    with mien.Gallery(old, read_only=True) as reader:
        assert (sorted(contents(reader)), old.read_bytes()) == (stored, FORMAT_1.read_bytes())
        with pytest.raises(mien.GalleryError, match="read-only"):
            reader.remove("Mixed")
        with mien.Gallery(old) as writer:
            assert sorted(contents(writer)) == stored
            writer.remove("Mixed")
        assert "Mixed" not in reader
    assert b"Mixed" not in old.read_bytes()
    with closing(sqlite3.connect(old)) as sql:
        assert [sql.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_size", "auto_vacuum")] == [1024, 1]


def test_a_migration_that_fails_changes_nothing(old):
    with closing(sqlite3.connect(old)) as sql, sql:
        sql.execute("UPDATE templates SET template = x'00' WHERE rowid = (SELECT max(rowid) FROM templates)")
    before = old.read_bytes()
    with pytest.raises(mien.GalleryError, match="damaged"):
        mien.Gallery(old)
    assert (old.read_bytes() == before, list(old.parent.iterdir())) == (True, [old])


def test_look_alike_names_of_format_1_stay_apart(old, tmp_path):
    names = ["Ann Lee", "Ann  Lee", "Ann\u200b Lee"]
    with closing(sqlite3.connect(old)) as sql, sql:
        for (slot, was), name in zip(sql.execute("SELECT id, name FROM people").fetchall(), names, strict=True):
            sql.create_function("resealed", 1, lambda sealed, was=was, name=name: _seal(unseal(sealed, was), name))
            sql.execute("UPDATE people SET name = ?, template = resealed(template) WHERE id = ?", (name, slot))
            sql.execute("UPDATE templates SET template = resealed(template) WHERE person = ?", (slot,))
    with mien.Gallery(old) as gallery, mien.Gallery(tmp_path / "new.db", gallery.model) as new:
        new.merge(gallery)
        assert [new.show(name).name for name in names] == names
        for number, name in enumerate(names):
            gallery.rename(name, str(number))
        assert list(dict(gallery.people())) == ["0", "1", "2"]


def test_format_2_gives_the_answers_of_the_gallery_that_it_was_made_from(old, tmp_path):
    with (
        mien.Gallery(old) as source,
        mien.Gallery(shutil.copy(STORED / "gallery-2" / "people.gallery", tmp_path / "2")) as kept,
    ):
        assert contents(kept) == contents(source)
        for name, template, _ in source.entries():
            assert kept.identify(template, 0.05) == source.identify(template, 0.05)
            assert kept.show(name) == source.show(name)
