"""What `gallery show` says of a member's templates."""

from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from typing import Any

from mien.faces.quality import SHARPNESS, TURN, WIDTH
from mien.gallery.records import Member, Stored, pool
from mien.model.model import Model
from mien.model.result import Result, Verdict

_FOLDS = 20


@dataclass(frozen=True)
class Quality:
    """The face's `width` in pixels, its `sharpness` and its `turn`. `fault` says why it is too poor for a verdict."""

    width: float
    sharpness: float
    turn: float
    fault: str | None


@dataclass(frozen=True)
class Fit:
    """As in `Result`, for one template against the pool of the member's others."""

    verdict: Verdict
    probability: float
    score: float


@dataclass(frozen=True)
class TemplateDetails:
    """enrolled: the time in ISO 8601, or None if the gallery had format 1 then.

    fit: None if there is no other template.
    used: whether it is part of the member's pool. It isn't if it is poor while others are good, or was set aside.
    """

    id: str
    enrolled: str | None
    used: bool
    quality: Quality
    fit: Fit | None


@dataclass(frozen=True)
class MemberDetails:
    """`templates` are in the order of their enrolment."""

    name: str
    templates: tuple[TemplateDetails, ...]

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name, "templates": [asdict(each) for each in self.templates]}


def inspect(model: Model, member: Member) -> MemberDetails:
    """Each template is left out of the pool that it is compared with. Of many, a twentieth are left out at a time."""
    fits: dict[Stored, Result] = {}
    for fold in filter(None, (member.templates[start::_FOLDS] for start in range(_FOLDS))):
        if others := [each for each in member.templates if not each.set_aside and each not in fold]:
            pooled = pool(model, others)
            fits |= zip(fold, model.compare_pairs([(each.template, pooled) for each in fold]), strict=True)
    return MemberDetails(member.name, tuple(_details(each, member, fits.get(each)) for each in member.templates))


def _details(stored: Stored, member: Member, fit: Result | None) -> TemplateDetails:
    template = stored.template
    width, sharpness, turn = (round(float(template.quality[measure]), 3) for measure in (WIDTH, SHARPNESS, TURN))
    return TemplateDetails(
        stored.id,
        datetime.fromtimestamp(stored.enrolled, UTC).isoformat() if stored.enrolled else None,
        not stored.set_aside and (not template.fault or bool(member.pooled.fault)),
        Quality(width, sharpness, turn, template.fault),
        None if fit is None else Fit(fit.verdict, fit.probability, fit.score),
    )
