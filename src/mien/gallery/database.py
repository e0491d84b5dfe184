"""An open gallery's store, with its model and its index kept in step with what other processes write."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from mien._internal.files import PathLike, check_writable
from mien.errors import GalleryError, ModelError
from mien.gallery import format1
from mien.gallery.codes import Coder
from mien.gallery.index import Index
from mien.gallery.location import file_of, known_version, open_store
from mien.gallery.members import Members
from mien.gallery.sqlite import SQLiteStore, is_writable
from mien.gallery.store import LAST_CHANGE, MODEL, Store, Transaction
from mien.model.loading import load
from mien.model.model import Model


class Database:
    """Threads take turns. See `Gallery` for the arguments; `given` is its model, loaded.

    A gallery that doesn't exist yet, or one of format 1 that can't be migrated, is read from a copy in memory.
    """

    def __init__(
        self, location: PathLike, given: Model | None, detector: PathLike | None, *, create: bool, read_only: bool
    ) -> None:
        self.path, self._location = file_of(location), location
        self._given, self._detector, self._read_only = given, detector, read_only
        self._lock = threading.RLock()
        self._active: Members | None = None
        self._store: Store | None = None
        self._copy: SQLiteStore | None = None
        self._copied_at: int | None = None
        self._current: tuple[int | None, Model, Index] | None = None
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            if self.path and create and not self.path.exists():
                check_writable(self.path)
                self.label, version = str(self.path), 0
            else:
                self._store = open_store(location, create=False)
                self.label, version = self._store.label, self._attach(self._store)
            self.exists = version > 0
            if not self.exists:
                if not create:
                    raise GalleryError(f"{self.label}: no such gallery")
                self._given = given or load(detector=detector)
            else:
                self.model()
            on_failure.pop_all()

    def model(self) -> Model:
        """The latest. It doesn't load the index."""
        with self._lock:
            if self._active:
                return self._active.model
            if not self.exists and self._given:
                return self._given
            with self._readable().reading() as transaction:
                return self._in_step(transaction, transaction.stamps("mien_header"))[0]

    @contextmanager
    def reading(self) -> Iterator[Members]:
        with self._lock:
            if self._active:  # called by an iterator that a write is consuming
                yield self._active
                return
            with self._readable().reading() as transaction:
                yield self._members(transaction)

    @contextmanager
    def writing(self) -> Iterator[Members]:
        """A new gallery is made in the transaction of its first change, so that a failure or a kill leaves none."""
        with self._lock:
            if self._read_only or self._copied_at is not None:
                raise GalleryError(f"{self.label}: the gallery is read-only")
            store = self._store = self._store or open_store(self._location, create=True)
            with store.writing() as transaction:
                new = None if self.exists else self._given
                if new:
                    _initialise(store, transaction, new)
                self._active = self._members(transaction)
                try:
                    if new:  # another process may have made it meanwhile
                        self.require_embedding(new, self._active.model)
                    yield self._active
                    self._active.flush()
                finally:
                    self._active = None
            self.exists, self._copy = True, None

    def create(self) -> None:
        with self.writing():
            pass

    def restart(self, members: Members, model: Model) -> Members:
        """Within `writing`, erase everyone and take another model. Flush the members that it returns."""
        self._given = model
        return _started(members.transaction, model, model.to_bytes())

    def require_embedding(self, model: Model, own: Model) -> None:
        if model.fingerprint != own.fingerprint:
            raise GalleryError(
                f"{self.label}: holds templates of embedding {own.fingerprint}, not {model.fingerprint}; "
                "to change the embedding, enrol the photos again with `mien gallery upgrade`"
            )

    def close(self) -> None:
        with self._lock:
            for store in filter(None, (self._store, self._copy)):
                store.close()

    def _attach(self, store: Store) -> int:
        """Make an existing gallery readable. Returns the format version that it had."""
        with store.reading() as transaction:
            version = known_version(store, transaction)
            if version == 1 and (self._read_only or not (self.path and is_writable(self.path))):
                self._copy_format1(store, transaction)
                return version
        if version == 1:
            with store.writing() as transaction:
                if known_version(store, transaction) == 1:  # another process may have been quicker
                    _convert(transaction, store, transaction)
                    format1.drop(transaction)
        self._copy, self._copied_at = None, None
        if version and not self._read_only:
            store.tidy()
        return version

    def _copy_format1(self, store: Store, source: Transaction) -> None:
        copy = SQLiteStore(store.label)
        with copy.writing() as target:
            _convert(source, copy, target)
        self._copy, self._copied_at = copy, format1.changes(source)

    def _readable(self) -> Store:
        if not self.exists and self._given:
            if not self._copy:
                self._copy = SQLiteStore(self.label)
                with self._copy.writing() as transaction:
                    _initialise(self._copy, transaction, self._given)
            return self._copy
        assert self._store
        if self._copied_at is not None:
            with self._store.reading() as transaction:
                outdated = format1.changes(transaction) != self._copied_at
            if outdated:
                self._attach(self._store)
        return self._copy or self._store

    def _members(self, transaction: Transaction) -> Members:
        model, index = self._in_step(transaction, header := transaction.stamps("mien_header"))
        index.refresh(transaction, header.get(LAST_CHANGE))
        return Members(transaction, model, index)

    def _in_step(self, transaction: Transaction, header: dict[int, int]) -> tuple[Model, Index]:
        if not self._current or self._current[0] != header.get(MODEL):
            model = _loaded(transaction.get("mien_header", [MODEL])[0], self.label, self._detector)
            if (given := self._given) and given.fingerprint == model.fingerprint:
                model = replace(model, finder=given.finder, face=given.face)
            self._current = header[MODEL], model, Index(Coder.of(model.embedding))
        return self._current[1:]


def _loaded(content: bytes, label: str, detector: PathLike | None = None) -> Model:
    try:
        return load(content, detector=detector)
    except ModelError as error:
        raise GalleryError(f"{label}: {error}") from error


def _initialise(store: Store, transaction: Transaction, model: Model) -> None:
    if not known_version(store, transaction):
        store.create(transaction)
        transaction.reset(model.to_bytes())


def _started(transaction: Transaction, model: Model, content: bytes) -> Members:
    transaction.reset(content)
    return Members(transaction, model, Index(Coder.of(model.embedding)))


def _convert(source: Transaction, store: Store, target: Transaction) -> None:
    model = _loaded(content := format1.model_bytes(source), store.label)
    store.create(target)
    members = _started(target, model, content)
    for member in format1.members(source, model):
        members.save(member)
    members.flush()
