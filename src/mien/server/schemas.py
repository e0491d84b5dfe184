"""What responses hold. OpenAPI's description is made from these."""

from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from mien.gallery.identification import Identification
from mien.model.result import Box, Result, Side


@dataclass(frozen=True)
class Evidence:
    """`regions` are log odds that add up to the score. `picture` is a PNG, as a data URL.

    strays: for `a` and `b`, the indices of files that show someone other than the rest, and barely moved the answer.
    """

    regions: dict[str, float]
    picture: str
    strays: dict[str, list[int]]


@dataclass(frozen=True)
class Verification(Result):
    """`probability` is of the same person, given the `prior`. `reason` says why a verdict is `unsure`."""

    prior: float = 0.5
    explanation: Evidence | None = None


class Face(BaseModel, extra="allow"):
    """In pixels of the upright photo. `box` is x, y, width and height."""

    box: Box
    landmarks: list[tuple[float, float]]
    confidence: float
    rotation: int


class Detection(BaseModel):
    faces: list[Face]


class Preview(BaseModel):
    picture: str = Field(description="A small upright JPEG, as a data URL. For a clip, its middle frame in grey.")
    size: tuple[float, float] = Field(description="The width and height that it covers, in the boxes' pixels.")
    clip: bool
    boxes: list[Box] = Field(description="Of every face in a photo, largest first.")


class Embedded(BaseModel):
    template: str = Field(description="Base64. Send it wherever a photo goes.")
    embedding: str = Field(description="The fingerprint of the model's embedding.")
    face: Side
    fault: str | None = Field(description="Why the face can get no verdict.")


class Identifications(BaseModel):
    faces: list[Identification]


@dataclass(frozen=True)
class Member:
    name: str
    templates: int


class Removal(BaseModel):
    removed: str


class Renaming(BaseModel):
    name: str


class Health(BaseModel):
    status: Literal["ok"]
    version: str
    embedding: str = Field(description="The fingerprint of the model's embedding.")
    gallery: bool
    needs_key: bool
    least_far: float = Field(description="The strictest `far` that the model supports.")
    max_upload: int = Field(description="In bytes.")
    max_files: int


class Readiness(BaseModel):
    status: Literal["ready"]


class Culprit(BaseModel):
    field: str
    index: int = Field(description="Among that field's files, from 0.")
    cause: str


class Problem(BaseModel):
    error: str = Field(description="A stable code, such as `no_face`.")
    detail: str
    file: Culprit | None = Field(None, description="The upload that is at fault, if one is.")
