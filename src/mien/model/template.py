"""Templates: what is kept of a face."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from mien.arrays import Array, Bools, Floats
from mien.errors import ModelError
from mien.faces.finder import Face
from mien.faces.quality import FIT, SINGLENESS, TRAITS, WIDTH
from mien.model.decision import fault

Vectors = NDArray[np.int8]

_FINGERPRINT_BYTES = 8
_HEADER = _FINGERPRINT_BYTES + 4 * TRAITS


@dataclass(frozen=True, eq=False)
class Template:
    """One face, from one photo or pooled from several. Only a model with the same `embedding` can compare it.

    `face` and `faces` tell which face was used and how many were found. `to_bytes` leaves these two out.
    """

    vector: Vectors
    traits: Floats
    embedding: str
    face: Face | None = None
    faces: int = 1

    @property
    def photos(self) -> int:
        return round(1 / float(self.traits[SINGLENESS]))

    @property
    def mixed(self) -> bool:
        """Whether the pooled photos seem to show several people, which makes every comparison `unsure`."""
        return bool(self.traits[WIDTH] < 0)

    def marked(self, *, mixed: bool) -> "Template":
        traits = self.traits.copy()
        traits[WIDTH] = abs(traits[WIDTH]) * (-1 if mixed else 1)
        return replace(self, traits=traits)

    @property
    def fault(self) -> str | None:
        """Why it can get no verdict, to follow "the face"."""
        return fault(self.traits)

    @staticmethod
    def size(dimensions: int) -> int:
        """The length of `to_bytes`."""
        return _HEADER + dimensions

    def to_bytes(self) -> bytes:
        return bytes.fromhex(self.embedding) + self.traits.astype("<f4").tobytes() + self.vector.tobytes()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Template":
        return Templates.from_bytes([content])[0]


@dataclass(frozen=True, eq=False)
class Templates:
    """Many templates, one to a row."""

    vectors: Vectors
    traits: Floats
    embedding: str

    @classmethod
    def of(cls, templates: Sequence[Template]) -> "Templates":
        if len({(template.embedding, len(template.vector)) for template in templates}) != 1:
            raise ModelError("the templates come from different embeddings" if templates else "there are no templates")
        vectors, traits = (
            np.array([each.vector for each in templates]),
            np.array([each.traits for each in templates]),
        )
        return cls(vectors, traits, templates[0].embedding)

    @classmethod
    def from_bytes(cls, contents: Sequence[bytes]) -> "Templates":
        if (
            len({(content[:_FINGERPRINT_BYTES], len(content)) for content in contents}) != 1
            or len(contents[0]) <= _HEADER
        ):
            raise ModelError("these bytes are not templates of one embedding")
        rows = np.frombuffer(b"".join(contents), np.int8).reshape(len(contents), -1)
        traits = rows[:, _FINGERPRINT_BYTES:_HEADER].copy().view("<f4")
        if not (np.isfinite(traits).all() and (traits[:, SINGLENESS] > 0).all()):
            raise ModelError("these bytes are not a template, or a damaged one")
        return cls(rows[:, _HEADER:].copy(), traits, contents[0][:_FINGERPRINT_BYTES].hex())

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, row: int) -> Template:
        return Template(self.vectors[row], self.traits[row], self.embedding)

    def copies(self, other: "Templates") -> Bools:
        """Whether each row is the very same picture of a face as that row of `other`, or as its only row.

        Eyes or landmarks on blank parts of two photos give equal vectors too, so the landmarks must fit.
        """
        equal: Bools = (self.vectors == other.vectors).all(axis=1)
        return equal & (np.minimum(self.traits, other.traits)[:, [FIT, WIDTH]] >= 0).all(axis=1)

    def take(self, rows: slice | Array) -> "Templates":
        return Templates(self.vectors[rows], self.traits[rows], self.embedding)
