"""The store in one SQLite file, laid out so that what is deleted leaves no trace.

`secure_delete` zeroes a deleted row, but not the stale copies that rebalancing a b-tree leaves in its pages. So no
personal data is ever in a b-tree page: each row starts with a page of padding, which pushes all its content into
overflow pages (SQLite's "Database File Format", section 1.6), and no column is indexed but the row's number.
`auto_vacuum` leaves no free pages, in which a transaction that was rolled back could have left its data.
The journal is a rollback journal, because a write-ahead log would be a second file that outlives removals.
"""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path, PurePath
from typing import IO

from mien._internal.files import check_writable, create_private
from mien.errors import GalleryError, GalleryUnavailableError
from mien.gallery.store import FORMAT_VERSION, TABLES, WAIT_SECONDS, DamageError, Store, Transaction

APPLICATION_ID = int.from_bytes(b"mien", "big")
CHECKED_BYTES = 100 * 10**6  # a larger file's structure is checked only as it is read
PAGE_BYTES = 1024

_LAYOUT = {"page_size": PAGE_BYTES, "auto_vacuum": 1}
_SETTINGS = {
    "synchronous": "EXTRA",
    "fullfsync": "ON",
    "secure_delete": "ON",
    "trusted_schema": "OFF",
    "temp_store": "MEMORY",  # nothing goes to the system's folder for temporary files
}
_COLUMNS = f"id INTEGER PRIMARY KEY, stamp INTEGER, padding BLOB DEFAULT (zeroblob({PAGE_BYTES})), content BLOB"
_CAUSES = {
    sqlite3.SQLITE_BUSY: f"another program has kept the gallery locked for {WAIT_SECONDS} seconds",
    sqlite3.SQLITE_CANTOPEN: "can't open the gallery, or write its journal in that folder",
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_NOTADB: "not a mien gallery, or damaged",
    sqlite3.SQLITE_READONLY: "the gallery is read-only, or was moved while open",
}


def is_blank(path: Path) -> bool:
    return not path.exists() or (path.is_file() and path.stat().st_size == 0)


def is_writable(path: Path) -> bool:
    """Its folder must take the journal."""
    return os.access(path, os.W_OK) and os.access(path.resolve().parent, os.W_OK)


def uri_of(path: PurePath) -> str:
    """SQLite refuses a host in the address, so a Windows share's server goes in the path."""
    uri = path.as_uri()
    return f"{uri if uri.startswith('file:///') else uri.replace('file:', 'file://', 1)}?mode=rw"


class SQLiteStore(Store):
    """Without a `path`, it is in memory."""

    def __init__(self, label: str, path: Path | None = None) -> None:
        self.label, self._path = label, path
        with self._explained():
            target = uri_of(path.resolve()) if path else ":memory:"
            self._sql = sqlite3.connect(target, WAIT_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
            self._set(_SETTINGS)

    @classmethod
    def open(cls, path: Path, *, create: bool) -> "SQLiteStore":
        if not path.exists():
            if not create:
                raise GalleryError(f"{path}: no such gallery")
            check_writable(path)
            with suppress(FileExistsError):  # another process was quicker
                create_private(path.resolve())
        if not path.is_file():
            raise GalleryError(f"{path}: is not a file, so not a gallery")
        store = cls(str(path), path)
        try:
            with store.reading():
                if path.stat().st_size <= CHECKED_BYTES and store._pragma("integrity_check(1)") != "ok":
                    raise DamageError("it fails SQLite's integrity check")
        except GalleryError:
            store.close()
            raise
        return store

    @classmethod
    @contextmanager
    def into(cls, stream: IO[bytes], path: Path) -> Iterator["SQLiteStore"]:
        """An empty store whose file is copied to `stream` after the block. A kill leaves no copy beside `path`.

        SQLite can only open a file by its name, so the file loses its name while it is still empty.
        """
        descriptor, name = tempfile.mkstemp(dir=path.parent)
        with ExitStack() as stack:
            stack.callback(Path(name).unlink, missing_ok=True)
            scratch = stack.enter_context(os.fdopen(descriptor, "rb"))
            store = stack.enter_context(closing(cls(str(path), Path(name))))
            with store._explained():
                store._set({"journal_mode": "OFF", "synchronous": "OFF"})
            with suppress(PermissionError):  # Windows keeps the name of an open file
                Path(name).unlink()
            yield store
            shutil.copyfileobj(scratch, stream)

    def reading(self) -> AbstractContextManager[Transaction]:
        return self._transaction("BEGIN")

    def writing(self) -> AbstractContextManager[Transaction]:
        with self._explained():
            if not self._pragma("page_count"):
                self._set(_LAYOUT)
        return self._transaction("BEGIN IMMEDIATE")

    def version(self, transaction: Transaction) -> int:
        if self._pragma("application_id") == APPLICATION_ID:
            return int(self._pragma("user_version"))
        if self._pragma("application_id") or self._sql.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise GalleryError(f"{self.label}: not a mien gallery")
        return 0

    def create(self, transaction: Transaction) -> None:
        for table in TABLES:
            self._sql.execute(f"CREATE TABLE {table} ({_COLUMNS})")
        self._set({"application_id": APPLICATION_ID, "user_version": FORMAT_VERSION})

    def tidy(self) -> None:
        if not (self._path and is_writable(self._path)):
            return
        with self._explained():
            if any(self._pragma(name) != value for name, value in _LAYOUT.items()):  # once, after a migration
                self._set(_LAYOUT)
                self._sql.execute("VACUUM")
            # SQLite ignores the journal of a writer that was killed before it changed the file. A write deletes it.
            if Path(f"{self._path.resolve()}-journal").exists():
                self._set({"busy_timeout": 0})
                with suppress(GalleryUnavailableError), self.writing():  # busy: the journal is a live writer's
                    self._set({"user_version": self._pragma("user_version")})
                self._set({"busy_timeout": 1000 * WAIT_SECONDS})

    def close(self) -> None:
        self._sql.close()

    def _pragma(self, name: str) -> int | str:
        value: int | str = self._sql.execute(f"PRAGMA {name}").fetchone()[0]
        return value

    def _set(self, settings: Mapping[str, object]) -> None:
        for name, value in settings.items():
            self._sql.execute(f"PRAGMA {name} = {value}")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        with self._explained(), self._sql, closing(self._sql.execute(begin)) as cursor:
            yield Transaction(cursor, "?")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except DamageError as error:
            raise error.of(self.label) from error
        except sqlite3.ProgrammingError as error:
            raise GalleryError(f"{self.label}: {error}") from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code not in _CAUSES:
                raise DamageError(str(error).partition("\n")[0][:80]).of(self.label) from error
            kind = GalleryUnavailableError if code == sqlite3.SQLITE_BUSY else GalleryError
            raise kind(f"{self.label}: {_CAUSES[code]}") from error
