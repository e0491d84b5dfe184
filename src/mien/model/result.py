"""The answer to one comparison."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from mien.model.template import Template

Verdict = Literal["same", "different", "unsure"]
Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Side:
    """What was compared on one side: the face's box if it came from one photo, and how many faces were there."""

    box: Box | None
    faces: int
    photos: int

    @classmethod
    def of(cls, template: Template) -> "Side":
        return cls(template.face.box if template.face else None, template.faces, template.photos)


@dataclass(frozen=True)
class Match:
    """Two faces that may be one person, though the chosen faces are not. A box is None for a pooled face."""

    a: Box | None
    b: Box | None
    probability: float


@dataclass(frozen=True)
class Result:
    """True only if the verdict is `same`.

    probability: of the same person, given even odds beforehand.
    uncertainty: how far that probability moves within one deviation of the Gaussian process, from 0 to 0.5.
    score: the log odds of the same person. reason: why the verdict is `unsure`, else None.
    may_match: the faces that keep the verdict from being `different`, if they are not the chosen ones.
    """

    verdict: Verdict
    probability: float
    uncertainty: float
    score: float
    reason: str | None
    far: float
    frr: float
    a: Side
    b: Side
    may_match: Match | None = None

    def __bool__(self) -> bool:
        return self.verdict == "same"

    def probability_in_words(self) -> str:
        """With its assumption, and never rounded to certainty."""
        shown = min(max(self.probability, 0.0001), 0.9999)
        bound = "over " if shown < self.probability else "under " if shown > self.probability else ""
        return f"{bound}{shown:.4f} of the same person, given even odds beforehand"

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"prior": 0.5}


def box_in_words(box: Box) -> str:
    return "x={:.0f} y={:.0f}, {:.0f}x{:.0f}".format(*box)
