"""What requests and responses hold. OpenAPI's description is made from these."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from fastapi import UploadFile
from pydantic import BaseModel, Field, model_validator

from mien.model.result import Result

Uploads = Annotated[list[UploadFile], Field(description="Photos or clips that all show one person.")]
Far = Annotated[float | None, Field(description="The false-accept rate to keep to.")]


class _Form(BaseModel, extra="forbid"):
    """A misspelt option is refused, since ignoring it could loosen a threshold."""


class VerifyForm(_Form):
    a: Uploads
    b: Uploads = []
    name: str | None = Field(None, description="An enrolled name to check `a` against, in place of `b`.")
    far: Far = None
    frr: float | None = Field(None, description="The false-reject rate that `different` keeps to.")
    explain: bool = Field(False, description="Add each region's part in the answer. Not with `name`.")

    @model_validator(mode="after")
    def _has_one_other_side(self) -> Self:
        if bool(self.b) == (self.name is not None):
            raise ValueError("send either b or name")
        if self.explain and not self.b:
            raise ValueError("explain needs b, since the gallery keeps no photos")
        return self


class DetectForm(_Form):
    photo: list[UploadFile] = Field(max_length=1, description="One photo.")


class EnrollForm(_Form):
    name: str
    photo: Uploads


class IdentifyForm(_Form):
    photo: Uploads
    far: Far = None
    top: int = Field(5, description="How many candidates to list.")


@dataclass(frozen=True)
class Evidence:
    """`regions` above 0 spoke for the same person, and those below against. `picture` is a PNG, as a data URL."""

    regions: dict[str, float]
    picture: str


@dataclass(frozen=True)
class Verification(Result):
    """`probability` is of the same person, given the `prior`. `reason` says why a verdict is `unsure`."""

    prior: float = 0.5
    explanation: Evidence | None = None


class Face(BaseModel):
    """In pixels of the upright photo. `box` is x, y, width and height."""

    box: tuple[float, float, float, float]
    landmarks: list[tuple[float, float]]
    confidence: float


class Detection(BaseModel):
    faces: list[Face]


class Member(BaseModel):
    name: str
    templates: int


class Removal(BaseModel):
    removed: str


class Health(BaseModel):
    status: Literal["ok"]
    version: str
    embedding: str = Field(description="The fingerprint of the model's embedding.")
    gallery: bool
    least_far: float = Field(description="The strictest `far` that the model supports.")
    max_upload: int = Field(description="In bytes.")


class Problem(BaseModel):
    error: str = Field(description="A stable code, such as `no_face`.")
    detail: str
