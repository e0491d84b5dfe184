"""The gallery's SQLite file: its tables, its transactions, and the refusal of files that aren't sound."""

import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from mien._internal.files import check_writable, replacing
from mien.errors import GalleryError

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"mien", "big")
WAIT_SECONDS = 120
CHECKED_BYTES = 100 * 10**6  # a larger file's structure is checked only as it is read

# `people.id` is the person's slot among the `blocks` of search codes, and `people.template` pools their `templates`.
# `templates.source` is a digest of the photo's file, by which a run that resumes knows the finished ones.
_SCHEMA = (
    "CREATE TABLE model (revision INTEGER NOT NULL, content BLOB NOT NULL)",
    "CREATE TABLE people (id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, template BLOB NOT NULL)",
    "CREATE TABLE templates (person INTEGER NOT NULL, source BLOB, template BLOB NOT NULL)",
    "CREATE INDEX templates_by_person ON templates (person, source)",
    "CREATE TABLE blocks (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL, free INTEGER NOT NULL, codes BLOB)",
    "CREATE INDEX blocks_by_revision ON blocks (revision)",
    "CREATE INDEX blocks_with_room ON blocks (id) WHERE free > 0",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_CAUSES = {
    sqlite3.SQLITE_BUSY: f"another program has kept the gallery locked for {WAIT_SECONDS} seconds",
    sqlite3.SQLITE_CANTOPEN: "can't open the gallery, or write its journal in that folder",
    sqlite3.SQLITE_FULL: "the disk is full",
    sqlite3.SQLITE_IOERR: "the disk is full or failing",
    sqlite3.SQLITE_NOTADB: "not a mien gallery, or damaged",
    sqlite3.SQLITE_READONLY: "the gallery is read-only, or was moved while open",
}


def seal(content: bytes, name: str = "") -> bytes:
    """Add a checksum, since SQLite keeps none. It also binds the content to a person's `name`."""
    return content + zlib.crc32(content, zlib.crc32(name.encode())).to_bytes(4, "little")


def unseal(sealed: object, name: object = "") -> bytes:
    if not (isinstance(sealed, bytes) and isinstance(name, str) and seal(sealed[:-4], name) == sealed):
        raise sqlite3.DatabaseError("a checksum is wrong")
    return sealed[:-4]


def is_blank(path: Path) -> bool:
    return not path.exists() or (path.is_file() and path.stat().st_size == 0)


class Database:
    """One connection, which threads take in turn.

    It keeps SQLite's rollback journal: a write-ahead log would be a second file that outlives removals.
    """

    def __init__(self, path: Path, *, create: bool) -> None:
        self.path = path
        self._lock = threading.RLock()
        if not path.exists():
            if not create:
                raise GalleryError(f"{path}: no such gallery")
            check_writable(path)
            path.touch(0o600)
        if not path.is_file():
            raise GalleryError(f"{path}: is not a file, so not a gallery")
        with self._explained():
            self._connection = sqlite3.connect(
                f"{path.resolve().as_uri()}?mode=rw",
                WAIT_SECONDS,
                isolation_level=None,
                check_same_thread=False,
                uri=True,
            )
            for setting in ("synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON", "trusted_schema = OFF"):
                self._connection.execute(f"PRAGMA {setting}")

    def is_empty(self) -> bool:
        """True until `initialise` has finished once."""
        with self.reading() as sql:
            return bool(sql.execute("PRAGMA page_count").fetchone()[0] == 0)

    def initialise(self, model: bytes) -> None:
        with self.writing() as sql:
            if not sql.execute("SELECT 1 FROM sqlite_master").fetchone():  # another process may have been quicker
                for statement in _SCHEMA:
                    sql.execute(statement)
                sql.execute("INSERT INTO model VALUES (1, ?)", (model,))

    def check(self) -> None:
        with self.reading() as sql:
            if sql.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise GalleryError(f"{self.path}: not a mien gallery")
            if (version := sql.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
                raise GalleryError(f"{self.path}: has format version {version}, which needs a newer mien")
            small = self.path.stat().st_size <= CHECKED_BYTES
            if small and sql.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
                raise sqlite3.DatabaseError("it fails SQLite's integrity check")

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """All that is read in the block comes from one state of the file."""
        with self._lock, self._explained(), self._connection as sql:
            sql.execute("BEGIN")
            yield sql

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """When the block ends its changes are on the disk, or, if it raises, none is."""
        with self._lock, self._explained(), self._connection as sql:
            sql.execute("BEGIN IMMEDIATE")
            yield sql

    def rewrite(self) -> None:
        """`secure_delete` zeroes a deleted row, but not the stale copies that splitting its page once left."""
        with self._lock, self._explained():
            self._connection.execute("VACUUM")

    def copy_to(self, path: Path) -> None:
        with self._lock, self._explained(), replacing(path) as temporary:
            temporary.chmod(0o600)
            with closing(sqlite3.connect(temporary)) as copy:
                self._connection.backup(copy)

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.ProgrammingError as error:
            raise GalleryError(f"{self.path}: {error}") from error
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
            detail = str(error).partition("\n")[0][:80]
            raise GalleryError(f"{self.path}: {cause or f'the gallery is damaged ({detail})'}") from error
