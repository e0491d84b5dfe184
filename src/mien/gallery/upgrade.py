"""Enrol a gallery's members again, with another model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from mien.errors import GalleryError
from mien.gallery.admission import Admission
from mien.gallery.entries import Enrolment
from mien.gallery.members import Members
from mien.gallery.records import Stored

NOTICE = (
    "holds the model that mien used to bundle, which takes strangers in masks or dark glasses for one another; "
    "enrol its members again with `mien gallery upgrade GALLERY FOLDER`"
)

Offers = dict[str, dict[Stored, str]]
_LISTED = 100


class MissingPhotosError(GalleryError):
    """An upgrade would lose the members `names`."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Upgrade:
    """`enrolments` has one for each member who stays. The `removed` ones had no usable photo."""

    enrolments: tuple[Enrolment, ...]
    removed: tuple[str, ...]


def require_photos(label: str, missing: Iterable[str]) -> None:
    if names := tuple(sorted(missing)):
        listed = ", ".join(map(repr, names[:_LISTED])) + (
            f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
        )
        error = MissingPhotosError(
            f"{label}: nothing was changed, because there is no usable photo of {listed}; "
            "add their photos, or remove them with --drop-missing"
        )
        error.names = names
        raise error


def plan(members: Members, offers: Sequence[tuple[str, Stored, str]]) -> tuple[Offers, tuple[str, ...]]:
    """Each member's new templates with their labels, and the members who have none.

    A photo that was enrolled before keeps its date. For a member who works, photos too poor to match count as none.
    """
    found, staying = members.find([name for name, _, _ in offers]), Offers()
    for name, stored, label in offers:
        if (member := found.get(name)) and not stored.template.mixed:
            dates = (each.enrolled for each in member.templates if stored.source and each.source == stored.source)
            staying.setdefault(member.name, {})[replace(stored, enrolled=next(dates, stored.enrolled))] = label
    for member in found.values():
        if not member.pooled.fault and all(each.template.fault for each in staying.get(member.name, ())):
            staying.pop(member.name, None)
    return staying, tuple(sorted(person.name for _, person in members.index.people() if person.name not in staying))


def enrol(fresh: Members, staying: Offers, force: bool) -> tuple[Enrolment, ...]:
    """They were members together, so they are not compared with each other, and each keeps at least one photo."""
    admission = Admission(fresh, force, among=fresh.index.occupied())
    enrolments = tuple(admission.enrol(name, None, offers) for name, offers in staying.items())
    fresh.flush()
    return enrolments
