"""Groups of faces as one HTML page that needs no other file and fetches nothing."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined

from mien._internal.files import Kind, PathLike, check_output, starts_with, writing
from mien.bulk.sightings import Sighting
from mien.bulk.workers import Run
from mien.collection.contents import Contents
from mien.collection.crops import Picture, crop_each

if TYPE_CHECKING:
    from mien.collection.auditing import Audit

MOST_PICTURES = 5000
"""In one page, of about 5 KB each. Later faces are listed by their paths alone."""

_SIDE = 128
_OF_A_PERSON, _AS_EXAMPLES = 24, 4


def _kind(command: str) -> Kind:
    mark = f'.*<meta name="generator" content="mien {command}">'
    return Kind(f"a report from `mien {command}`", starts_with(mark.encode()))


KINDS = {command: _kind(command) for command in ("cluster", "audit")}


@dataclass(frozen=True)
class _Strip:
    """A row of faces. Beyond the first `most`, they are only listed."""

    label: str
    faces: Sequence[Sighting | Picture]
    most: int = _OF_A_PERSON


@dataclass(frozen=True)
class _Section:
    """Each of `cards` is a title and its strips. `lines` are plain text."""

    title: str
    about: str
    cards: Sequence[tuple[str, Sequence[_Strip]]] = ()
    lines: Sequence[str] = ()


def write_groups(
    path: PathLike, groups: Mapping[int | None, Sequence[Sighting]], contents: Contents, run: Run, overwrite: bool
) -> None:
    people = {person: faces for person, faces in groups.items() if person and len(faces) > 1}
    once = [faces[0] for person, faces in groups.items() if person and len(faces) == 1]
    poor = groups.get(None, [])
    figures = {"People seen more than once": len(people), "Seen once": len(once), "Faces": len(contents.sightings)}
    cards = [(f"Person {person}: {len(faces):,} faces", [_Strip("", faces)]) for person, faces in people.items()]
    sections = [
        _Section("People", "Grouped by likeness. Check a group before you name it.", cards),
        _Section("Seen once", "These match nobody else.", [("", [_Strip("", once, 200)])] if once else []),
        _Section("Too poor to place", "Small, blurred or turned.", [("", [_Strip("", poor, 100)])] if poor else []),
        _Section("Without a face", "", lines=contents.faceless),
        _Section("Could not be read", "", lines=list(contents.failed.values())),
    ]
    _write(path, "cluster", "People in the collection", figures, sections, run, overwrite)


def write_audit(path: PathLike, audit: Audit, run: Run, overwrite: bool) -> None:
    def examples(*names: str | None) -> list[_Strip]:
        return [_Strip(name, audit.people[name][:_AS_EXAMPLES]) for name in names if name]

    misfiled = [
        (
            f"Filed under {each.person}, but " + (f"likely {each.likely}" if each.likely else "unlike their photos"),
            [_Strip("This photo", [each.face]), *examples(each.person, each.likely)],
        )
        for each in audit.misfiled
    ]
    aliases = [(f"{a} and {b}", examples(a, b)) for a, b in audit.same_person]
    copies = [("", [_Strip("", [Picture(path) for path in paths])]) for paths in audit.duplicates]
    figures = {
        "Misfiled photos": len(misfiled),
        "People under two names": len(aliases),
        "Sets of duplicates": len(copies),
    }
    sections = [
        _Section("Misfiled photos", "The surest come first.", misfiled),
        _Section("One person under two names", "The surest come first.", aliases),
        _Section("Duplicates", "One picture, copied, resized or saved again.", copies),
        _Section("Not checked", "", lines=[f"{path}: {reason}" for path, reason in audit.unchecked.items()]),
        _Section("Could not be read", "", lines=list(audit.failed.values())),
    ]
    _write(path, "audit", "Audit of the labels", figures, sections, run, overwrite)


def _write(
    path: PathLike,
    command: str,
    title: str,
    figures: Mapping[str, int],
    sections: Sequence[_Section],
    run: Run,
    overwrite: bool,
) -> None:
    check_output(path, KINDS[command], overwrite=overwrite)
    strips = [strip for section in sections for _, strips in section.cards for strip in strips]
    shown = [face for strip in strips for face in strip.faces[: strip.most]][:MOST_PICTURES]
    pictures = {face: base64.b64encode(jpeg).decode() for face, jpeg in crop_each(shown, _SIDE, run)}
    environment = Environment(
        loader=PackageLoader("mien.collection"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = environment.get_template("report.html")
    with writing(path, KINDS[command], overwrite=overwrite) as stream:
        for text in page.generate(command=command, title=title, figures=figures, sections=sections, pictures=pictures):
            stream.write(text.encode(errors="backslashreplace"))
