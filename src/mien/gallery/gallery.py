"""The people whom a model should know: enrol, identify, verify and remove them."""

import dataclasses
import logging
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, Literal, Self, cast

from mien._internal.files import PathLike
from mien._internal.parallel import batches
from mien._internal.spreadsheet import write_table
from mien.errors import GalleryError, MienError
from mien.gallery import consistency, identification, upgrade
from mien.gallery.admission import INSIST, Admission
from mien.gallery.database import Database
from mien.gallery.entries import Enrolment, Entry, Person, UnknownTemplateError, checked_name, checked_text, digest
from mien.gallery.export import export
from mien.gallery.identification import JUDGED, SHORTLIST, Identification
from mien.gallery.inspection import MemberDetails, inspect
from mien.gallery.location import file_of
from mien.gallery.members import BATCH
from mien.gallery.records import Member, Stored
from mien.gallery.sqlite import is_blank
from mien.gallery.store import MODEL
from mien.gallery.upgrade import Upgrade
from mien.images import Source
from mien.model.detectors import make_finder
from mien.model.inputs import Input
from mien.model.loading import load
from mien.model.matcher import FORMER_BUNDLED
from mien.model.model import Model
from mien.model.result import Result
from mien.model.template import Template, Templates
from mien.names import name_key

Faces = Source | Template | Sequence[Source | Template]
"""A photo, clip or template, or a list of them that all show one person."""

_SEARCHES_AT_ONCE = 12


class Gallery:
    """A model and people's templates, but no photos, in one SQLite file or at a `postgresql://` address.

    Safe to share between threads. Several processes may each open it, and see each other's changes at once.

    model: the model of a new gallery; by default the bundled one. An existing gallery keeps its own, and refuses
    one of another embedding. create: whether to make the gallery if there is none; "later" makes it when the first
    photo is offered. detector: as for `mien.load`. read_only: change nothing, not even to migrate an older format.

    `label` is the path, or the address without its password. `path` is None for an address. `notice` is what users
    should be told about the gallery's model, or None; it is also logged.
    """

    def __init__(
        self,
        path: PathLike,
        model: Model | PathLike | None = None,
        *,
        create: bool | Literal["later"] = True,
        detector: PathLike | None = None,
        read_only: bool = False,
    ) -> None:
        given = None if model is None else _as_model(model, detector)
        self._database = Database(path, given, detector, create=bool(create) and not read_only, read_only=read_only)
        self.path, self.label = self._database.path, self._database.label
        try:
            if given:
                self._database.require_embedding(given, self.model)
            if self._database.exists and self.notice:
                logging.getLogger("mien").warning(self.notice)
            if create != "later" and not self._database.exists:
                self._database.create()
        except BaseException:
            self.close()
            raise

    @property
    def model(self) -> Model:
        """The gallery's own model, with its latest calibration."""
        return self._database.model()

    @property
    def notice(self) -> str | None:
        return f"{self.label}: {upgrade.NOTICE}" if self.model.fingerprint == FORMER_BUNDLED else None

    def enroll(self, name: str, photos: Faces, *, face: str = "only", force: bool = False) -> Enrolment:
        """Add a template for each photo or clip, or for none if one can't be read. Repeats change nothing.

        A photo that clearly shows someone else, or another member, is left out and listed in the result's `refused`,
        unless you insist with `force`.
        """
        checked_text(name)
        templates, listed = _templates(self.model, photos, face), _listed(photos)
        entries = [Entry(name, template, digest(photo)) for template, photo in zip(templates, listed, strict=True)]
        labels = [
            os.fsdecode(photo) if isinstance(photo, str | os.PathLike) else f"photo {number} of {len(listed)}"
            for number, photo in enumerate(listed, 1)
        ]
        return self.add(entries, force=force, labels=labels)[0]

    def add(self, entries: Iterable[Entry], *, force: bool = False, labels: Iterable[str] = ()) -> list[Enrolment]:
        """Enrol many `(name, template)` pairs in one transaction, as `enroll` does. `labels` name them in refusals.

        Checking a photo takes a search of the gallery, so `force` is much quicker for a large, trusted list.
        """
        enrolments, remaining = [], _offers(entries, labels)
        with self._database.writing() as members:
            admission = Admission(members, force)
            while batch := list(islice(remaining, BATCH)):
                found = members.find([name for name, _, _ in batch])
                people: dict[Member | str, tuple[str, dict[Stored, str]]] = {}
                for name, stored, label in batch:
                    person = found.get(name) or name_key(name)
                    people.setdefault(person, (name, {}))[1][stored] = label
                for name, offers in people.values():
                    member = found.get(name)
                    enrolments.append(admission.enrol(member.name if member else checked_name(name), member, offers))
        return enrolments

    def holds(self, name: str, source: bytes | None) -> bool:
        """Whether the photo with this `digest` is enrolled under `name`, and not set aside."""
        with self._database.reading() as members:
            member = members.find([checked_text(name)]).get(name)
        return bool(
            member and source and any(each.source == source and not each.set_aside for each in member.templates)
        )

    def identify(
        self, photos: Faces, far: float | None = None, top: int = 5, *, face: str | None = None
    ) -> Identification:
        """Who this is, if a member. `far` is the share of strangers who may get a name, whatever the gallery's size."""
        identification.check_options(model := self.model, far, top)
        return self._searched([model.embed(photos, face=face)], far, top)[0]

    def identify_each(self, faces: Sequence[Template], far: float | None = None, top: int = 5) -> list[Identification]:
        """What `identify` gives for each template, but quicker."""
        identification.check_options(self.model, far, top)
        if not isinstance(faces, list | tuple):
            raise MienError("identify_each takes a list of templates")
        return self._searched(faces, far, top)

    def _searched(self, faces: Sequence[Template], far: float | None, top: int) -> list[Identification]:
        answers = []
        for part in batches(len(faces), _SEARCHES_AT_ONCE):
            queries = faces[part]
            with self._database.reading() as members:
                members.model.check(Templates.of(queries))
                nearest = members.nearest(queries, max(top, JUDGED), max(2 * top, SHORTLIST))
                model, size = members.model, members.index.members
            if nearest:
                answers += identification.decide(model, queries, nearest, size, far, top)
            else:
                answers += [identification.nobody(query, far) for query in queries]
        return answers

    def identify_all(
        self, photo: Input | Sequence[Template], far: float | None = None, top: int = 5
    ) -> list[Identification]:
        """Who each face in one photo is, largest first; or each of its templates. A member is named at most once."""
        identification.check_options(model := self.model, far, top)
        faces = photo if isinstance(photo, list | tuple) else model.embed_all(cast(Input, photo))
        if not all(isinstance(face, Template) for face in faces):
            raise MienError("identify_all takes one photo, or the templates of its faces")
        return identification.named_once(self._searched(faces, far, top))

    def verify(
        self, name: str, photos: Faces, far: float | None = None, frr: float | None = None, *, face: str | None = None
    ) -> Result:
        """Whether `photos`, the result's side `a`, show the member `name`."""
        with self._database.reading() as members:
            model = members.model
            model.rates(far, frr)
            enrolled = members.named(name).pooled
        return model.verify(photos, enrolled, far=far, frr=frr, face=face)

    def people(self) -> list[Person]:
        """Every member, by name."""
        with self._database.reading() as members:
            return sorted(person for _, person in members.index.people())

    def count(self) -> int:
        """The number of members."""
        with self._database.reading() as members:
            return members.index.members

    def show(self, name: str) -> MemberDetails:
        """Each of the member's templates: its id, date, quality and fit with the others."""
        with self._database.reading() as members:
            member = members.named(name)
        return inspect(members.model, member)

    def remove(self, name: str, *others: str) -> None:
        """Erase these people: all, or none if one is unknown."""
        with self._database.writing() as members:
            members.delete(members.each_named([name, *others]))

    def remove_template(self, name: str, id: str, *others: str) -> None:
        """Erase the member's templates with these ids from `show`. At least one must stay."""
        with self._database.writing() as members:
            member, ids = members.named(name), {id, *others}
            if unknown := ids - {each.id for each in member.templates}:
                raise UnknownTemplateError(f"{member.name} has no template {min(unknown)!r}")
            if not (staying := [each for each in member.templates if each.id not in ids]):
                raise MienError(f"{member.name} would have no template left; remove the person instead")
            if all(each.set_aside for each in staying):
                staying = consistency.with_strangers_aside(members.model, staying)
            members.save(Member.of(members.model, member.name, staying, member.slot))

    def rename(self, name: str, new: str, *, merge: bool = False, force: bool = False) -> str:
        """Returns the spelling that is stored. If `new` is another member, `merge` joins the two under that name.

        Two who are clearly different people are joined only with `force`.
        """
        spelling = checked_name(new)
        with self._database.writing() as members:
            member, other = members.named(name), members.find([new]).get(new)
            if other is None or other.slot == member.slot:
                members.save(dataclasses.replace(member, name=spelling))
                return spelling
            if not merge:
                raise MienError(f"{other.name} is a member already; if they are one person, join them with --merge")
            if not force and consistency.differ(members.model, member.pooled, other.pooled):
                raise MienError(f"{member.name} and {other.name} seem to be different people; {INSIST}")
            if refused := Admission(members, force=True).enrol(other.name, other, member.labelled).refused:
                raise MienError(f"{member.name} and {other.name} can't be joined: {refused[0]}")
            members.delete([member])
            return other.name

    def recalibrate(self, model: Model | PathLike) -> None:
        """Take the probabilities and thresholds of another model of the same embedding. Templates stay."""
        model = _as_model(model, None)
        with self._database.writing() as members:
            self._database.require_embedding(model, members.model)
            members.transaction.put("mien_header", {MODEL: model.to_bytes()})

    def upgrade(
        self,
        model: Model,
        entries: Iterable[Entry],
        *,
        drop_missing: bool = False,
        force: bool = False,
        labels: Iterable[str] = (),
    ) -> Upgrade:
        """Take another model, and its `entries` in place of every template: for all members, or for none.

        Entries of people who are not members are ignored. `mien.bulk.enrolment.upgrade_files` makes them from photos.
        """
        offers = list(_offers(entries, labels))
        with self._database.writing() as members:
            staying, missing = upgrade.plan(members, offers)
            if not drop_missing:
                upgrade.require_photos(self.label, missing)
            return Upgrade(upgrade.enrol(self._database.restart(members, model), staying, force), missing)

    def export(self, path: PathLike, *, overwrite: bool = False) -> str:
        """Write a complete copy, which is itself a gallery; or, to a `.csv` file, the list of `people`.

        Returns the copy's `label`.
        """
        file = file_of(path)
        if file and self._is_at(file):
            raise GalleryError(f"{file}: is the gallery itself; export to another file")
        if file and file.suffix.lower() == ".csv":
            write_table(file, Person._fields, self.people(), overwrite=overwrite)
            return str(file)
        if file and not (overwrite or is_blank(file)):
            raise GalleryError(f"{file}: already exists; choose another name, or replace it with --overwrite")
        with self._database.reading() as members:
            return export(members.transaction, path, overwrite=overwrite)

    def merge(self, other: "Gallery | PathLike", *, force: bool = False) -> list[Enrolment]:
        """Import everyone in another gallery or export of the same embedding, in one transaction.

        Templates that clearly don't show their namesake here, or that show another member, are refused as in `enroll`.
        """
        if not isinstance(other, Gallery):
            with open_copy(other) as opened:
                return self.merge(opened, force=force)
        self._database.require_embedding(other.model, self.model)
        if other is self or (other.path and self._is_at(other.path)):
            return []
        if not self._database.exists:  # so that a damaged copy leaves no empty gallery
            deque(other._members(), maxlen=0)
        enrolments, remaining = [], other._members()
        with self._database.writing() as members:
            # The newcomers were members together, so each is compared only with those who were here before.
            admission = Admission(members, force, members.index.occupied())
            while batch := list(islice(remaining, BATCH)):
                enrolments += admission.adopt(batch)
        return enrolments

    def entries(self) -> Iterator[Entry]:
        """Every template, a person at a time."""
        for member in self._members():
            yield from (Entry(member.name, each.template, each.source) for each in member.templates)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __contains__(self, name: str) -> bool:
        with self._database.reading() as members:
            return bool(members.find([checked_text(name)]))

    def __repr__(self) -> str:
        return f"<mien.Gallery {self.label}>"

    def _members(self) -> Iterator[Member]:
        """By name. Others may write between batches."""
        names = [person.name for person in self.people()]
        for part in batches(len(names), BATCH):
            with self._database.reading() as members:
                found = members.find(names[part])
            yield from (member for name, member in found.items() if member.name == name)

    def _is_at(self, path: Path) -> bool:
        return bool(self.path and self.path.exists() and path.exists() and path.samefile(self.path))


def open_copy(location: PathLike) -> Gallery:
    """A gallery or an export to import from. It is left as it is."""
    if (path := file_of(location)) and path.suffix.lower() == ".csv":
        raise GalleryError(f"{path}: a CSV export lists names but holds no templates, so it can't be imported")
    return Gallery(location, read_only=True)


def _as_model(model: Model | PathLike, detector: PathLike | None) -> Model:
    if not isinstance(model, Model):
        return load(model, detector=detector)
    return dataclasses.replace(model, finder=make_finder(detector, model.finder.locator)) if detector else model


def _offers(entries: Iterable[Entry], labels: Iterable[str]) -> Iterator[tuple[str, Stored, str]]:
    now = int(time.time())
    for number, (entry, label) in enumerate(zip(entries, chain(labels, repeat("")), strict=False), 1):
        name, template, source = Entry(*entry)
        yield checked_text(name), Stored(template, source, now), label or f"entry {number}"


def _templates(model: Model, photos: Faces, face: str | None) -> list[Template]:
    if isinstance(photos, list | tuple | Template):
        return model.embed_list(_listed(photos), face=face)
    return [model.embed(cast(Source, photos), face=face)]


def _listed(photos: Faces) -> Sequence[Any]:
    return photos if isinstance(photos, list | tuple) else [photos]
