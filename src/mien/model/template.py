"""Templates: what is kept of a face."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mien._internal.arrays import Array, Bools, Floats
from mien.errors import MienError, ModelError
from mien.faces.finder import Face
from mien.faces.quality import FIT, MEASURES, SINGLENESS, WIDTH
from mien.model.decision import fault

Vectors = NDArray[np.int8]

_FINGERPRINT_BYTES = 8
_HEADER = _FINGERPRINT_BYTES + 4 * MEASURES


@dataclass(frozen=True, eq=False)
class Template:
    """One face, from one photo or pooled from several. Only a model with the same `embedding` can compare it.

    `face` and `faces` tell which face was used and how many were found. `others` are the usable faces that
    were seen beside it, for which `different` must hold too. `to_bytes` leaves these three out.
    `mixed` tells that the pooled photos seem to show several people, which makes every comparison `unsure`.
    """

    vector: Vectors
    quality: Floats
    embedding: str
    face: Face | None = None
    faces: int = 1
    mixed: bool = False
    others: tuple["Template", ...] = ()

    @property
    def photos(self) -> int:
        return round(1 / float(self.quality[SINGLENESS]))

    @property
    def stored_quality(self) -> Floats:
        """The quality as files hold it: the width is negative if the template is `mixed`."""
        stored = self.quality.astype("<f4")
        stored[WIDTH] *= -1 if self.mixed else 1
        return stored

    @property
    def fault(self) -> str | None:
        """Why it can get no verdict, to follow "the face"."""
        return "is pooled from photos that seem to show different people" if self.mixed else fault(self.quality)

    @staticmethod
    def size(dimensions: int) -> int:
        """The length of `to_bytes`."""
        return _HEADER + dimensions

    def to_bytes(self) -> bytes:
        return bytes.fromhex(self.embedding) + self.stored_quality.tobytes() + self.vector.tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Template":
        return Templates.from_bytes([content])[0]


@dataclass(frozen=True, eq=False)
class Templates:
    """Many templates, one to a row."""

    vectors: Vectors
    quality: Floats
    embedding: str
    mixed: Bools

    @classmethod
    def from_stored(cls, vectors: Vectors, stored_quality: Floats, embedding: str) -> "Templates":
        quality = stored_quality.copy()
        quality[:, WIDTH] = np.abs(quality[:, WIDTH])
        return cls(vectors, quality, embedding, stored_quality[:, WIDTH] < 0)

    @classmethod
    def of(cls, templates: Sequence[Template]) -> "Templates":
        if not isinstance(templates, Collection) or not all(isinstance(each, Template) for each in templates):
            raise MienError("this takes a list of templates, each from embed")
        if not len(templates):
            raise ModelError("there are no templates")
        if len({(template.embedding, len(template.vector)) for template in templates}) > 1:
            raise ModelError("the templates come from different embeddings; embed their photos again with one model")
        vectors, quality = (
            np.array([each.vector for each in templates]),
            np.array([each.quality for each in templates]),
        )
        return cls(vectors, quality, templates[0].embedding, np.array([each.mixed for each in templates]))

    @classmethod
    def from_bytes(cls, contents: Sequence[bytes]) -> "Templates":
        if (
            len({(content[:_FINGERPRINT_BYTES], len(content)) for content in contents}) != 1
            or len(contents[0]) <= _HEADER
        ):
            raise ModelError("these bytes are not templates of one embedding")
        rows = np.frombuffer(b"".join(contents), np.int8).reshape(len(contents), -1)
        quality = rows[:, _FINGERPRINT_BYTES:_HEADER].copy().view("<f4")
        if not (np.isfinite(quality).all() and (quality[:, SINGLENESS] > 0).all()):
            raise ModelError("these bytes are not a template, or a damaged one")
        return cls.from_stored(rows[:, _HEADER:].copy(), quality, contents[0][:_FINGERPRINT_BYTES].hex())

    @classmethod
    def joined(cls, parts: Sequence["Templates"]) -> "Templates":
        """`parts` are of one embedding."""
        vectors, quality, mixed = zip(*((each.vectors, each.quality, each.mixed) for each in parts), strict=True)
        return cls(np.concatenate(vectors), np.concatenate(quality), parts[0].embedding, np.concatenate(mixed))

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, row: int) -> Template:
        return Template(self.vectors[row], self.quality[row], self.embedding, mixed=bool(self.mixed[row]))

    def copies(self, other: "Templates") -> Bools:
        """Whether each row is the very same picture of a face as that row of `other`, or as its only row.

        Eyes or landmarks on blank parts of two photos give equal vectors too, so the landmarks must fit.
        """
        equal: Bools = (self.vectors == other.vectors).all(axis=1)
        return equal & (np.minimum(self.quality, other.quality)[:, FIT] >= 0) & ~(self.mixed | other.mixed)

    def take(self, rows: slice | Array) -> "Templates":
        return Templates(self.vectors[rows], self.quality[rows], self.embedding, self.mixed[rows])
