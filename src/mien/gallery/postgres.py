"""The store in a PostgreSQL database, which several processes on several machines can share."""

import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from mien.errors import GalleryError, GalleryUnavailableError
from mien.gallery.store import FORMAT_VERSION, TABLES, WAIT_SECONDS, DamageError, Store, Transaction

_WRITERS_LOCK = int.from_bytes(b"mien", "big")
# So that a server that has vanished is noticed in seconds. The address may set others.
_TIMEOUTS: dict[str, Any] = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
}
_BEGIN_READING = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY"
# At this level each statement sees all earlier commits, and the lock keeps out later ones.
_BEGIN_WRITING = f"""
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL lock_timeout = '{WAIT_SECONDS}s';
    SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off';
    SELECT pg_advisory_xact_lock({_WRITERS_LOCK})
"""
# An @ anywhere but before the host is most likely part of a password, which libpq would take for a host or a database.
_WELL_FORMED = re.compile(r"postgres(ql)?://([^@/]*@)?[^@]*")


class PostgresStore(Store):
    """It connects when first used, and again whenever the connection has been lost."""

    def __init__(self, address: str) -> None:
        self._options = _parsed(address)
        user, host, port, name = (self._options.get(key, "") for key in ("user", "host", "port", "dbname"))
        self.label = f"postgresql://{user and f'{user}@'}{host}{port and f':{port}'}/{name}"
        self._connection: psycopg.Connection[Any] | None = None
        self._closed = False
        self._failure, self._retry_at = "", 0.0

    def reading(self) -> AbstractContextManager[Transaction]:
        return self._transaction(_BEGIN_READING)

    def writing(self) -> AbstractContextManager[Transaction]:
        return self._transaction(_BEGIN_WRITING)

    def version(self, transaction: Transaction) -> int:
        exists = "SELECT 1 FROM pg_tables WHERE tablename = 'mien_format' AND schemaname = ANY (current_schemas(false))"
        if not transaction.cursor.execute(exists).fetchone():
            return 0
        return int(transaction.cursor.execute("SELECT version FROM mien_format").fetchone()[0])

    def create(self, transaction: Transaction) -> None:
        transaction.cursor.execute(f"CREATE TABLE mien_format AS SELECT {FORMAT_VERSION} AS version")
        for table in TABLES:
            transaction.cursor.execute(
                f"CREATE TABLE {table} (id integer PRIMARY KEY, stamp bigint NOT NULL, content bytea NOT NULL); "
                f"ALTER TABLE {table} ALTER content SET STORAGE EXTERNAL"  # templates don't compress
            )

    def close(self) -> None:
        self._closed = True
        if self._connection:
            self._connection.close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Transaction]:
        if self._closed:
            raise GalleryError(f"{self.label}: the gallery is closed")
        try:
            yield Transaction((connection := self._begun(begin)).cursor(), "%s")
            connection.commit()
        except DamageError as error:
            raise error.of(self.label) from error
        except psycopg.OperationalError as error:
            raise self._unavailable(_first_line(error)) from None
        except psycopg.Error as error:
            if self._connection and self._connection.broken:
                raise self._unavailable(_first_line(error)) from None
            raise GalleryError(f"{self.label}: {_first_line(error)}") from None
        finally:
            if self._connection:
                with suppress(psycopg.Error):
                    self._connection.rollback()  # does nothing after a commit

    def _begun(self, begin: str) -> psycopg.Connection[Any]:
        """Nothing has been done yet, so a connection that died while it was idle can be replaced unnoticed."""
        if self._connection:
            try:
                self._connection.execute(begin)
                return self._connection
            except psycopg.Error:
                if not self._connection.closed:
                    raise
                self._connection = None
        self._connection = self._connected()
        self._connection.execute(begin)
        return self._connection

    def _connected(self) -> psycopg.Connection[Any]:
        """After a slow failure it fails at once for as long again, so that queued callers don't each wait in turn."""
        if (started := time.monotonic()) >= self._retry_at:
            try:
                # Without prepared statements it also works through a pooler such as PgBouncer.
                return psycopg.connect(autocommit=True, prepare_threshold=None, **_TIMEOUTS | self._options)
            except psycopg.OperationalError as error:
                self._failure, self._retry_at = _first_line(error), 2 * time.monotonic() - started
        raise self._unavailable(self._failure)

    def _unavailable(self, cause: str) -> GalleryUnavailableError:
        return GalleryUnavailableError(f"{self.label}: the database is unavailable ({cause})")


def _parsed(address: str) -> dict[str, Any]:
    """libpq's complaints quote the address, so they are not passed on."""
    with suppress(psycopg.Error, UnicodeError):
        if _WELL_FORMED.fullmatch(address):
            options: dict[str, Any] = conninfo_to_dict(address)
            if re.fullmatch(r"[\d,]*", options.get("port", "")):
                return options
    raise GalleryError(
        "the gallery's address is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE; "
        "in a password, write @ as %40, / as %2F and % as %25"
    )


def _first_line(error: psycopg.Error) -> str:
    """The later lines may quote a row."""
    return " ".join(str(error).partition("\n")[0].split())
