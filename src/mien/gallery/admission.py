"""Enrolment that protects the member: a photo that is clearly someone else's, or another member's, is not stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import cast

from mien._internal.arrays import Bools
from mien.gallery import consistency, identification
from mien.gallery.entries import Cause, Enrolment, Refusal
from mien.gallery.members import Members
from mien.gallery.records import Member, Stored, pool
from mien.model.decision import DEFAULT_FAR
from mien.model.inputs import MAX_POOLED
from mien.model.search import MARGIN, default_far
from mien.model.template import Template, Templates

MISTAKEN_FAR = DEFAULT_FAR
"""The share of people who may be refused because they are taken for another member."""

INSIST = "to insist, use --force (force=True in Python)"

_SHORTLIST = 8  # a member who is clearly the same person stands far out, even by the codes
_REASONS: dict[Cause, str] = {
    "someone_else": "seems to show someone other than {name}, so it was not enrolled; {insist}",
    "another_member": "seems to show the member {member}, so it was not enrolled as {name}; {insist}",
    "several_people": "is pooled from photos that seem to show different people, so it was not enrolled; {insist}",
    "too_many": "was not enrolled, because {name} has {limit:,} templates, the most that a person can have",
}
_Refused = dict[Stored, tuple[Cause, str | None]]


@dataclass(frozen=True)
class Admission:
    """force: store every photo unchecked. among: the slots of the members to compare with, if not all."""

    members: Members
    force: bool = False
    among: Bools | None = None

    def enrol(self, name: str, member: Member | None, offers: Mapping[Stored, str]) -> Enrolment:
        """Add `offers`, each with what messages call it, to `member` or to a new one called `name`."""
        model, old = self.members.model, list(member.templates if member else ())
        for each in offers:
            model.check(Templates.of([each.template]))
        if self.force:  # insisting on a photo that was set aside takes it back
            marks = set().union(*(each.marks for each in offers if not each.set_aside))
            old = [replace(each, set_aside=False) if each.set_aside and each.marks & marks else each for each in old]
        new = _unseen(old, list(offers))
        refused: _Refused = dict.fromkeys(new[MAX_POOLED - len(old) :], ("too_many", None))
        lookalike = None
        if not self.force:
            judged = [each for each in new if each not in refused and not each.set_aside]
            lookalike = self._screen(name, [each for each in old if not each.set_aside], judged, refused)
        kept = old + [each for each in new if each not in refused]
        if not all(each.set_aside for each in kept) and (not member or tuple(kept) != member.templates):
            self.members.save(member := Member.of(model, name, kept, member.slot if member else None))
        refusals = [_refusal(offers[each], name, *refused[each]) for each in new if each in refused]
        count = len(member.templates) if member else 0
        return _enrolment(name, count - len(old), count, refusals, _caution(member, lookalike) if member else None)

    def adopt(self, newcomers: Sequence[Member]) -> list[Enrolment]:
        """Enrol another gallery's members. One who has no namesake and matches nobody here is taken as they are."""
        enrolments = []
        namesakes = self.members.find([each.name for each in newcomers], self.among)
        for newcomer in newcomers:
            name, count = newcomer.name, len(newcomer.templates)
            if namesake := namesakes.get(name):
                [member] = self.members.at([cast(int, namesake.slot)])  # a look-alike name may just have added to them
                enrolments.append(self.enrol(member.name, member, newcomer.labelled))
                continue
            other, clear = (None, False) if self.force else self._match(name, newcomer.pooled, None)
            if clear:
                refusals = [_refusal(label, name, "another_member", other) for label in newcomer.labelled.values()]
                enrolments.append(_enrolment(name, 0, 0, refusals, None))
            else:
                self.members.save(replace(newcomer, slot=None))
                enrolments.append(_enrolment(name, count, count, [], _caution(newcomer, other)))
        return enrolments

    def _screen(self, name: str, known: list[Stored], offered: list[Stored], refused: _Refused) -> str | None:
        """Add to `refused`. Returns another member whom a new one resembles, but not enough to be refused."""
        model = self.members.model
        refused |= {each: ("several_people", None) for each in offered if each.template.mixed}
        while offered := [each for each in offered if each not in refused]:
            strangers = consistency.strangers(model, known, offered)
            joining = [each for each in offered if each not in strangers]
            if consistency.displaces(model, known, joining):
                joining, strangers = [], offered
            own = pool(model, known) if known else None
            other, clear = self._match(name, pool(model, joining), own) if joining else (None, False)
            taken = dict.fromkeys(joining if clear else (), other)
            if not clear and len(joining) > 1:
                taken = self._taken(name, joining, own)
            if not taken:
                others = self._taken(name, strangers, own)
                for each in strangers:
                    refused[each] = ("another_member", others[each]) if each in others else ("someone_else", None)
                return other
            # Without the other member's photos, those that didn't fit with them may turn out to be the right ones.
            refused |= {each: ("another_member", other) for each, other in taken.items()}
        return None

    def _taken(self, name: str, photos: Sequence[Stored], own: Template | None) -> dict[Stored, str | None]:
        """The photos that clearly show another member, each with that member's name."""
        matches = {each: self._match(name, each.template, own) for each in photos}
        return {each: other for each, (other, clear) in matches.items() if clear}

    def _match(self, name: str, query: Template, own: Template | None) -> tuple[str | None, bool]:
        """The other member whom a search would find instead of `own`, and whether it is clear enough to refuse."""
        if not (searched := self.members.nearest([query], 2, _SHORTLIST, self.among)):
            return None, False
        [nearest] = searched
        if not (rows := [row for row, other in enumerate(nearest.names) if other != name]):
            return None, False
        model, size, asked = self.members.model, self.members.index.members, Templates.of([query])
        other = nearest.templates[rows[0]]
        rivals = Templates.of([other, own] if own else [other])
        judged = model.judge(rivals, asked)
        if own and not own.fault and judged.score[0] - judged.score[1] < MARGIN:
            return None, False
        found, clear = (
            bool((identification.passing(model, judged, size, far) | rivals.copies(asked))[0])
            for far in (default_far(size), MISTAKEN_FAR)
        )
        return nearest.names[rows[0]] if found else None, clear


def _unseen(old: Sequence[Stored], offers: Sequence[Stored]) -> list[Stored]:
    seen, new = set().union(*(each.marks for each in old)), []
    for each in offers:
        if seen.isdisjoint(marks := each.marks):
            seen |= marks
            new.append(each)
    return new


def _refusal(photo: str, name: str, cause: Cause, member: str | None) -> Refusal:
    reason = _REASONS[cause].format(name=name, member=member, insist=INSIST, limit=MAX_POOLED)
    return Refusal(photo, name, cause, reason, member)


def _enrolment(name: str, added: int, count: int, refusals: Sequence[Refusal], caution: str | None) -> Enrolment:
    warning = "\n".join(filter(None, [*map(str, refusals), caution]))
    return Enrolment(name, added, count, warning or None, tuple(refusals))


def _caution(member: Member, lookalike: str | None) -> str | None:
    if fault := member.pooled.fault:
        return f"{member.name} can't be recognised until a better photo is enrolled: the face {fault}"
    return lookalike and (
        f"{member.name} looks much like {lookalike}; "
        "if they are one person, join them with `mien gallery rename --merge`"
    )
