"""A trained model as users see it: from photos to templates and verdicts, with its card and its file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Bytes
from mien._internal.files import PathLike
from mien.errors import MienError
from mien.faces.finder import Face
from mien.images import load_image, read_if_open
from mien.model import comparison, inputs, reading, storage
from mien.model.inputs import Input, Photos
from mien.model.matcher import Matcher
from mien.model.result import Result
from mien.model.template import Template


@dataclass(frozen=True, eq=False, repr=False)
class Model(Matcher):
    """Safe to share between threads, and to send to other processes.

    `trained_on` holds the hashes of the photos that shaped its embedding, and `calibrated_on` those of the photos that
    shaped only its decision. `face` chooses among several faces in a photo.
    """

    card: dict[str, Any]
    trained_on: Bytes
    calibrated_on: Bytes
    face: str = "largest"
    # Of the file that it was read from. A changed copy gets the default again, as it would be saved in today's format.
    format_version: int = field(default=storage.FORMAT_VERSION, init=False)

    def __repr__(self) -> str:
        return f"<mien.Model {self.card['recipe']} {self.fingerprint}>"

    @property
    def seen(self) -> Bytes:
        """The hashes of all the photos that it learned from."""
        return np.concatenate([self.trained_on, self.calibrated_on])

    def info(self) -> dict[str, Any]:
        """The model card."""
        return self.card | {
            "format_version": self.format_version,
            "fingerprints": {"embedding": self.fingerprint, "decision": storage.fingerprint(self.decision)},
            "template_bytes": Template.size(self.embedding.bounds[-1]),
            "least_far": self.decision.accept.least_rate,
            "least_frr": self.decision.reject.least_rate,
        }

    def detect(self, image: Input, name: str | None = None) -> list[Face]:
        """Every face in a photo, largest first."""
        return self.finder.all(load_image(*read_if_open(image, name)))

    def align(self, image: Input, face: str | Face | None = None, *, name: str | None = None) -> Bytes:
        """The grey crop that the face's template is made from: upright, with the eyes at fixed places."""
        photo = load_image(*read_if_open(image, name))
        crop: Bytes = self.finder.align(photo, reading.choose(self, photo, face or self.face, {})[0]).images[0]
        return crop

    def embed(
        self,
        photos: Photos,
        *,
        face: str | Face | None = None,
        box: ArrayLike | None = None,
        eyes: ArrayLike | None = None,
        landmarks: ArrayLike | None = None,
        name: str | None = None,
        others: bool = False,
    ) -> Template:
        """The template of the face in `photos`. `name` is what errors call them.

        For one photo, a `face` from `detect`, a `box` (x, y, width, height), `eyes` or `landmarks` take the detector's
        place. The template's `others` are the faces at least half as wide; with `others`, all usable ones.
        """
        places = {"box": box, "eyes": eyes, "landmarks": landmarks}
        hint = {kind: place for kind, place in places.items() if place is not None}
        return reading.embed(self, photos, face or self.face, hint, name, others)

    def embed_all(self, image: Input, name: str | None = None) -> list[Template]:
        """A template for every face in a photo, largest first. One that can get no verdict has a `fault`."""
        return reading.embed_all(self, image, name)

    def embed_list(
        self, photos: Sequence[Input | Template], *, face: str | None = None, name: str | None = None
    ) -> list[Template]:
        """A template for each photo or clip of one person. Templates pass through."""
        return [self.embed(each, face=face, name=label) for each, label in inputs.labelled(photos, name)]

    def embed_batch(
        self, photos: Iterable[Photos], *, face: str | None = None, jobs: int | None = None
    ) -> list[Template | MienError]:
        """For each photo its template, or the error that `embed` would raise. It uses `jobs` threads, or all cores."""
        return reading.embed_batch(self, photos, face or self.face, jobs)

    def verify(
        self,
        a: Photos,
        b: Photos,
        *,
        far: float | None = None,
        frr: float | None = None,
        face: str | None = None,
        names: tuple[str | None, str | None] = (None, None),
    ) -> Result:
        """Whether `a` and `b` show one person. `different` holds for every usable face in them."""
        return reading.verify(self, a, b, far, frr, face or self.face, names)[0]

    def compare(self, a: Template, b: Template, *, far: float | None = None, frr: float | None = None) -> Result:
        """`same` keeps false accepts within `far` (0.1%), and `different` keeps false rejects within `frr` (1%)."""
        return self.compare_pairs([(a, b)], far=far, frr=frr)[0]

    def compare_pairs(
        self,
        pairs: Sequence[tuple[Template, Template]],
        *,
        far: float | None = None,
        frr: float | None = None,
    ) -> list[Result]:
        return comparison.compare_pairs(self, pairs, far, frr)

    def to_bytes(self) -> bytes:
        sections = {"locator": self.finder.locator, "embedding": self.embedding, "decision": self.decision}
        photos = {"trained_on": self.trained_on, "calibrated_on": self.calibrated_on}
        return storage.dump("model", sections | {"card": self.card} | photos)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model file. It replaces another model, or with `overwrite` any file."""
        storage.write(path, self.to_bytes(), overwrite=overwrite)
