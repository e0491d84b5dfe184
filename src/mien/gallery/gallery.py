"""The people whom a model should know: enrol, identify, verify and remove them."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from sqlite3 import Connection, DatabaseError
from typing import Any, Self, cast

from mien._internal.files import PathLike
from mien._internal.spreadsheet import write_table
from mien.errors import GalleryError, ModelError
from mien.gallery import identification, members
from mien.gallery.codes import Coder
from mien.gallery.database import Database, is_blank
from mien.gallery.entries import Enrolment, Entry, Person, UnknownPersonError, checked_name, digest
from mien.gallery.identification import Identification
from mien.gallery.index import Index
from mien.images import Source
from mien.model.loading import load, make_finder
from mien.model.model import Model
from mien.model.result import Result
from mien.model.template import Template

Faces = Source | Template | Sequence[Source | Template]
"""A photo, clip or template, or a list of them that all show one person."""

_BATCH = 4096


class Gallery:
    """One SQLite file that holds a model and people's templates, but no photos.

    Safe to share between threads. Several processes may each open it, and see each other's changes at once.

    model: the model of a new gallery; by default the bundled one. An existing gallery keeps its own, and refuses
    one of another embedding. create: whether to make the file if there is none. detector: as for `mien.load`.
    """

    def __init__(
        self,
        path: PathLike,
        model: Model | PathLike | None = None,
        *,
        create: bool = True,
        detector: PathLike | None = None,
    ) -> None:
        self.path = Path(path)
        given = None if model is None and not (create and is_blank(self.path)) else _as_model(model, detector)
        self._database = Database(self.path, create=create)
        with ExitStack() as on_failure:
            on_failure.callback(self.close)
            if create and self._database.is_empty():
                self._database.initialise((given or load()).to_bytes())
            self._database.check()
            with self._database.reading() as sql:
                self._revision, self._model = self._stored(sql, None if given else detector)
            if given:
                self._require_embedding(given)
                self._model = dataclasses.replace(self._model, finder=given.finder, face=given.face)
            self._index = Index(Coder.of(self._model.embedding))
            on_failure.pop_all()

    @property
    def model(self) -> Model:
        """The gallery's own model, with its latest calibration."""
        with self._database.reading() as sql:
            if sql.execute("SELECT revision FROM model").fetchone() != (self._revision,):
                self._revision, stored = self._stored(sql, None)
                self._model = dataclasses.replace(stored, finder=self._model.finder, face=self._model.face)
            return self._model

    def enroll(self, name: str, photos: Faces, *, face: str = "only") -> Enrolment:
        """Add a template for each photo or clip: all of them, or none if one fails. Repeats change nothing."""
        name = checked_name(name)
        pairs = zip(self._templates(photos, face), _listed(photos), strict=True)
        return self.add([Entry(name, template, digest(photo)) for template, photo in pairs])[0]

    def add(self, entries: Iterable[Entry]) -> list[Enrolment]:
        """Enrol many `(name, template)` pairs in one transaction."""
        enrolments, remaining = [], iter(entries)
        with self._database.writing() as sql:
            while batch := [Entry(*entry) for entry in islice(remaining, _BATCH)]:
                enrolments += members.add(sql, self._model, self._index, batch)
        return enrolments

    def holds(self, name: str, source: bytes | None) -> bool:
        """Whether the photo with this `digest` is enrolled under `name`."""
        query = "SELECT 1 FROM people JOIN templates ON person = id WHERE name = ? AND source = ?"
        with self._database.reading() as sql:
            return sql.execute(query, (checked_name(name), source)).fetchone() is not None

    def identify(
        self, photos: Faces, far: float | None = None, top: int = 5, *, face: str | None = None
    ) -> Identification:
        """Who this is, if a member. `far` is the share of strangers who may get a name, whatever the gallery's size."""
        model = self.model
        identification.check_options(model, far, top)
        query = model.pool(self._templates(photos, face))
        with self._database.reading() as sql:
            self._index.refresh(sql)
            if not (size := self._index.members):
                return identification.nobody(query, far)
            names, shortlist = members.pooled(sql, self._index.shortlist(query.vector, top))
        return identification.decide(model, query, names, shortlist, size, far, top)

    def verify(
        self, name: str, photos: Faces, far: float | None = None, frr: float | None = None, *, face: str | None = None
    ) -> Result:
        """Whether `photos`, the result's side `a`, show the member `name`."""
        model = self.model
        model.rates(far, frr)
        with self._database.reading() as sql:
            _, enrolled = members.pooled(sql, [self._slot(sql, name)])
        return model.compare(model.pool(self._templates(photos, face)), enrolled[0], far=far, frr=frr)

    def people(self) -> list[Person]:
        """Every member, by name."""
        query = "SELECT name, (SELECT count(*) FROM templates WHERE person = id) FROM people ORDER BY name"
        with self._database.reading() as sql:
            return [Person(*row) for row in sql.execute(query)]

    def remove(self, name: str, *others: str) -> None:
        """Erase these people: all, or none if one is unknown. It rewrites the file, so name many in one call."""
        with self._database.writing() as sql:
            members.delete(sql, self._index, [self._slot(sql, each) for each in (name, *others)])
        try:
            self._database.rewrite()
        except GalleryError as error:
            raise GalleryError(f"{error}; {name} is removed, but traces may stay until the next removal") from error

    def recalibrate(self, model: Model | PathLike) -> None:
        """Take the probabilities and thresholds of another model of the same embedding. Templates stay."""
        content = self._require_embedding(_as_model(model, None)).to_bytes()
        with self._database.writing() as sql:
            sql.execute("UPDATE model SET revision = revision + 1, content = ?", (content,))

    def export(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write a complete copy, which is itself a gallery; or, to a `.csv` file, the list of `people`."""
        path = Path(path)
        if path.exists() and path.samefile(self.path):
            raise GalleryError(f"{path}: is the gallery itself; export to another file")
        if not (overwrite or is_blank(path)):
            raise GalleryError(f"{path}: already exists; choose another name, or overwrite it")
        if path.suffix.lower() == ".csv":
            write_table(path, Person._fields, self.people(), overwrite=overwrite)
        else:
            self._database.copy_to(path)

    def merge(self, other: "Gallery | PathLike") -> list[Enrolment]:
        """Import everyone in another gallery or export of the same embedding: all, or none if that fails."""
        if not isinstance(other, Gallery):
            if Path(other).suffix.lower() == ".csv":
                raise GalleryError(f"{other}: a CSV export lists names but holds no templates, so it can't be imported")
            with Gallery(other, create=False) as opened:
                return self.merge(opened)
        self._require_embedding(other.model)
        return [] if other.path.samefile(self.path) else self.add(other.entries())

    def entries(self) -> Iterator[Entry]:
        """Every template, a person at a time."""
        for name, _ in self.people():
            with self._database.reading() as sql:
                slot = members.slot_of(sql, name)
                entries = [] if slot is None else members.entries_of(sql, slot, name)
            yield from entries

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __contains__(self, name: str) -> bool:
        with self._database.reading() as sql:
            return members.slot_of(sql, checked_name(name)) is not None

    def __repr__(self) -> str:
        return f"<mien.Gallery {self.path}>"

    def _stored(self, sql: Connection, detector: PathLike | None) -> tuple[int, Model]:
        row = sql.execute("SELECT revision, content FROM model").fetchone()
        if row is None or not isinstance(row[1], bytes):
            raise DatabaseError("its model is missing")
        try:
            return row[0], load(row[1], detector=detector)
        except ModelError as error:
            raise GalleryError(f"{self.path}: {error}") from error

    def _require_embedding(self, model: Model) -> Model:
        if model.fingerprint != self._model.fingerprint:
            raise GalleryError(
                f"{self.path}: holds templates of embedding {self._model.fingerprint}, not {model.fingerprint}; "
                "to change the embedding, enrol the photos in a new gallery"
            )
        return model

    def _slot(self, sql: Connection, name: str) -> int:
        if (slot := members.slot_of(sql, checked_name(name))) is None:
            raise UnknownPersonError(f"nobody named {name!r} is enrolled")
        return slot

    def _templates(self, photos: Faces, face: str | None) -> list[Template]:
        if isinstance(photos, list | tuple | Template):
            return self._model.embed_list(_listed(photos), face=face)
        return [self._model.embed(cast(Source, photos), face=face)]


def _as_model(model: Model | PathLike | None, detector: PathLike | None) -> Model:
    if not isinstance(model, Model):
        return load(model, detector=detector)
    return dataclasses.replace(model, finder=make_finder(detector, model.finder.locator)) if detector else model


def _listed(photos: Faces) -> Sequence[Any]:
    return photos if isinstance(photos, list | tuple) else [photos]
