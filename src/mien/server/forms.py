"""What each request holds, whether it came as a form or as JSON. OpenAPI's description is made from these."""

import binascii
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, PlainValidator, WithJsonSchema, model_validator

from mien.model.result import Box
from mien.server.bodies import MAX_FILES, File

_DATA_URI = re.compile(r"data:[ -~]{0,200}?;base64,", re.IGNORECASE)
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_MAX_LABEL = 80
_MAX_TEXT = 2000  # the gallery has its own, lower limit for names


@dataclass(frozen=True, eq=False)
class Upload:
    """A photo, clip or template: number `index` in its `field`. `label` is what messages call it."""

    field: str
    index: int
    label: str
    content: bytes
    box: Box | None


def _file(value: object) -> File:
    if isinstance(value, File):
        return value
    try:
        if isinstance(value, str):
            start = _DATA_URI.match(value)
            text = value[start.end() if start else 0 :].encode("ascii").translate(_URL_SAFE, b"\r\n=")
            return File(binascii.a2b_base64(text + b"=" * (-len(text) % 4), strict_mode=True))
    except ValueError:
        pass
    raise ValueError("must be an uploaded file, base64 or a data URI, not a path or a URL")


def _listed(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _boxes(value: Any) -> object:
    """A form spells each box as `x,y,width,height`, and JSON as a list of numbers."""
    single = not isinstance(value, list) or (len(value) > 0 and isinstance(value[0], int | float))
    boxes = [value] if single else value
    return [(box.strip("[] ").split(",", 4) if box else None) if isinstance(box, str) else box for box in boxes]


Files = Annotated[
    list[Annotated[File, PlainValidator(_file), WithJsonSchema({"type": "string", "format": "binary"})]],
    BeforeValidator(_listed),
    Field(min_length=1, max_length=MAX_FILES, description="Photos, clips or templates that all show one person."),
]
Boxes = Annotated[
    list[Box | None],
    BeforeValidator(_boxes),
    Field(description="For each photo of the request in turn: the face's x, y, width and height, or nothing."),
]
Name = Annotated[str, Field(max_length=_MAX_TEXT)]
Choice = Literal["largest", "centre", "only"]
Far = Annotated[float | None, Field(description="The false-accept rate to keep to.")]
_FACE = "Which of several faces to use."


class Form(BaseModel, extra="forbid"):
    """A misspelt option is refused, since ignoring it could loosen a threshold."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, fields: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value for name, value in fields.items() if value not in (None, "") or name not in cls.model_fields
        }

    @cached_property
    def uploads(self) -> list[Upload]:
        """Those of every field, in order."""
        places = [
            (field, index, _label(field, index, len(files), file.name), file.content)
            for field in ("a", "b", "photo")
            for files in [getattr(self, field, [])]
            for index, file in enumerate(files)
        ]
        boxes = getattr(self, "box", None) or [None] * len(places)
        if len(boxes) != len(places):
            raise ValueError(f"box: give one for each of the {len(places)} photos; it may be empty or null")
        return [Upload(*place, box) for place, box in zip(places, boxes, strict=True)]

    @model_validator(mode="after")
    def _has_a_box_for_each_photo(self) -> Self:
        _ = self.uploads
        return self


def _label(field: str, index: int, count: int, filename: str) -> str:
    """Such as `a (door.jpg)`."""
    shown = "".join(filter(str.isprintable, filename[-_MAX_LABEL:])) or (count > 1 and f"{index + 1} of {count}")
    return f"{field} ({shown})" if shown else field


class VerifyForm(Form):
    a: Files
    b: Files = []
    name: Name | None = Field(None, description="An enrolled name to check `a` against, in place of `b`.")
    face: Choice | None = Field(None, description=_FACE)
    box: Boxes | None = None
    far: Far = None
    frr: float | None = Field(None, description="The false-reject rate that `different` keeps to.")
    explain: bool = Field(False, description="Add each region's part in the answer. Not with `name` or templates.")

    @model_validator(mode="after")
    def _has_one_other_side(self) -> Self:
        if bool(self.b) == (self.name is not None):
            raise ValueError("send either b or name")
        if self.explain and not self.b:
            raise ValueError("explain needs b, since the gallery keeps no photos")
        return self


class PhotoForm(Form):
    photo: Files = Field(max_length=1, description="One photo.")


class EmbedForm(Form):
    photo: Files
    face: Choice | None = Field(None, description=_FACE)
    box: Boxes | None = None


class EnrollForm(Form):
    name: Name
    photo: Files
    face: Choice = Field("only", description=_FACE)
    box: Boxes | None = None
    force: bool = Field(False, description="Enrol even photos that seem to show someone else.")


class IdentifyForm(Form):
    photo: Files
    face: Literal[Choice, "all"] | None = Field(None, description=f"{_FACE} `all` names every face of one photo.")
    box: Boxes | None = None
    far: Far = None
    top: int = Field(5, description="How many candidates to list.")

    @model_validator(mode="after")
    def _has_one_photo_for_all(self) -> Self:
        if self.face == "all" and (len(self.photo) > 1 or any(self.box or ())):
            raise ValueError("face=all takes one photo, and no box")
        return self


class RenameForm(Form):
    name: Name
    new: Name
    merge: bool = Field(False, description="If `new` is another member, join the two.")
    force: bool = Field(False, description="Join them even if they seem to be two people.")
