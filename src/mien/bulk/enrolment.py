"""Enrolment in bulk. It commits as it goes, and skips the photos that are already in."""

import logging
import time
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from mien.bulk.workers import LOCAL, Run, embed_each
from mien.datasets.folder import Collection
from mien.errors import GalleryError, MienError
from mien.gallery.entries import Entry, digest
from mien.gallery.gallery import Gallery

_COMMIT_SECONDS = 0.5


@dataclass
class Tally:
    """Numbers of photos. `skipped` ones were enrolled already."""

    added: int = 0
    skipped: int = 0
    failed: int = 0


def enroll_files(gallery: Gallery, photos: Collection, run: Run = LOCAL, *, face: str = "only") -> Tally:
    """Enrol the photos that `read_people` found. Progress counts only the photos that are settled on the disk."""
    tally, warnings = Tally(), {}
    waiting: deque[tuple[str, bytes | None]] = deque()

    def fail(message: str) -> None:
        tally.failed += 1
        run.on_error(message)

    def report() -> None:
        run.progress(
            "Enrolling", tally.added + tally.skipped + tally.failed, len(photos.paths) + len(photos.unassigned)
        )

    def unfinished() -> Iterator[Path]:
        for name, path in zip(photos.people, photos.paths, strict=True):
            try:
                finished = gallery.holds(name, source := digest(path))
            except GalleryError:
                raise
            except MienError as error:
                fail(str(error))
                continue
            if finished:
                tally.skipped += 1
                report()
            else:
                waiting.append((name, source))
                yield path

    def commit(entries: Sequence[Entry]) -> None:
        try:
            enrolments = gallery.add(entries) if entries else []
        except GalleryError:
            raise
        except MienError as error:  # one person is at the limit; keep the rest
            if len(entries) == 1:
                fail(str(error))
            else:
                for entry in entries:
                    commit([entry])
            return
        added = sum(enrolment.added for enrolment in enrolments)
        tally.added += added
        tally.skipped += len(entries) - added
        warnings.update({enrolment.name: enrolment.warning for enrolment in enrolments})

    for path in photos.unassigned:
        fail(f"{path}: lies in nobody's folder")
    batch: list[Entry] = []
    committed = time.monotonic()
    for outcome in embed_each(gallery.model, unfinished(), run, face):
        name, source = waiting.popleft()
        if isinstance(outcome, str):
            fail(outcome)
        else:
            batch.append(Entry(name, outcome, source))
        if time.monotonic() - committed > _COMMIT_SECONDS:
            commit(batch)
            report()
            batch, committed = [], time.monotonic()
    commit(batch)
    report()
    for warning in filter(None, warnings.values()):
        logging.getLogger("mien").warning(warning)
    return tally
