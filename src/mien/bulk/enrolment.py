"""Enrolment in bulk. It commits as it goes, and skips the photos that are already in."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mien.bulk.workers import LOCAL, Run, embed_each
from mien.datasets.folder import Collection
from mien.errors import GalleryError, MienError
from mien.gallery.entries import Enrolment, Entry, Refusal, checked_name, digest
from mien.gallery.gallery import Gallery
from mien.gallery.upgrade import require_photos
from mien.model.model import Model
from mien.names import name_key

_COMMIT_SECONDS = 0.5


@dataclass
class Tally:
    """Numbers of photos. `skipped` ones were enrolled already. The `failed` ones include those that were `refused`."""

    added: int = 0
    skipped: int = 0
    failed: int = 0
    refused: list[Refusal] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def fail(self, message: str, run: Run) -> None:
        self.failed += 1
        run.on_error(message)

    def record(self, enrolments: Iterable[Enrolment], run: Run) -> None:
        """Count these, and tell the user what they should know."""
        for enrolment in enrolments:
            self.added += enrolment.added
            self.refused += enrolment.refused
            for refusal in enrolment.refused:
                self.fail(str(refusal), run)
            if enrolment.caution:
                self.warnings.append(enrolment.caution)
                logging.getLogger("mien").warning(enrolment.caution)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def enroll_files(
    gallery: Gallery, photos: Collection, run: Run = LOCAL, *, face: str = "only", force: bool = False
) -> Tally:
    """Enrol the photos that `read_people` found. Progress counts only the photos that are settled on the disk.

    A person's photos are committed together, so that each is judged with all the others.
    """
    tally, batch, committed = Tally(), list[tuple[Entry, str]](), time.monotonic()

    def commit() -> None:
        if batch:
            enrolments = gallery.add([entry for entry, _ in batch], force=force, labels=[label for _, label in batch])
            tally.record(enrolments, run)
            tally.skipped += len(batch) - sum(each.added + len(each.refused) for each in enrolments)
            batch.clear()
        report()

    def report() -> None:
        done = tally.added + tally.skipped + tally.failed
        run.progress("Enrolling", done, len(photos.paths) + len(photos.unassigned))

    def is_new(name: str, source: bytes | None) -> bool:
        if finished := gallery.holds(name, source):
            tally.skipped += 1
            report()
        elif name not in gallery:
            checked_name(name)
        return not finished

    for entry, label in _embedded(gallery.model, photos, run, face, tally, is_new):
        if batch and batch[-1][0].name != entry.name and time.monotonic() - committed > _COMMIT_SECONDS:
            commit()
            committed = time.monotonic()
        batch.append((entry, label))
    commit()
    return tally


def upgrade_files(
    gallery: Gallery,
    photos: Collection,
    model: Model,
    run: Run = LOCAL,
    *,
    face: str = "only",
    drop_missing: bool = False,
    force: bool = False,
) -> tuple[Tally, tuple[str, ...]]:
    """Enrol every member again from `photos`, with `model`: all, or none. Also returns those who were dropped.

    Photos of people who are not members are `skipped`, so that nobody who was removed comes back.
    """
    members = [person.name for person in gallery.people()]
    keys, pictured = set(map(name_key, members)), set(map(name_key, set(photos.people)))
    if not (drop_missing and keys & pictured):  # before the long work. No member at all suggests the wrong folder.
        require_photos(gallery.label, (name for name in members if name_key(name) not in pictured))
    tally, offers = Tally(), []

    def is_member(name: str, source: bytes | None) -> bool:
        tally.skipped += name_key(name) not in keys
        return name_key(name) in keys

    for offer in _embedded(model, photos, run, face, tally, is_member):
        offers.append(offer)
        run.progress(
            "Embedding", len(offers) + tally.skipped + tally.failed, len(photos.paths) + len(photos.unassigned)
        )
    entries, labels = [entry for entry, _ in offers], [label for _, label in offers]
    outcome = gallery.upgrade(model, entries, drop_missing=drop_missing and bool(entries), force=force, labels=labels)
    tally.record(outcome.enrolments, run)
    return tally, outcome.removed


def _embedded(
    model: Model, photos: Collection, run: Run, face: str, tally: Tally, wanted: Callable[[str, bytes | None], bool]
) -> Iterator[tuple[Entry, str]]:
    """The entry and path of each photo that is `wanted`, given its name and digest, a person at a time."""
    waiting: deque[tuple[str, bytes | None, Path]] = deque()

    def paths() -> Iterator[Path]:
        for name, path in sorted(zip(photos.people, photos.paths, strict=True), key=lambda pair: name_key(pair[0])):
            try:
                if not wanted(name, source := digest(path)):
                    continue
            except GalleryError:
                raise
            except MienError as error:
                tally.fail(str(error), run)
                continue
            waiting.append((name, source, path))
            yield path

    for path in photos.unassigned:
        tally.fail(f"{path}: lies in nobody's folder", run)
    for outcome in embed_each(model, paths(), run, face):
        name, source, path = waiting.popleft()
        if isinstance(outcome, str):
            tally.fail(outcome, run)
        else:
            yield Entry(name, outcome, source), str(path)
