"""A trained model: find a face, make its template, compare two."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Bytes, Floats
from mien._internal.files import PathLike
from mien.errors import MienError, ModelError
from mien.faces.finder import Face, FaceFinder
from mien.images import Photo, load_image, read_if_open
from mien.model import reading, scoring, storage
from mien.model.decision import DEFAULT_FAR, DEFAULT_FRR, Decision, Judgements, usable
from mien.model.embedding import Embedding, distinct_rows
from mien.model.others import reconsidered
from mien.model.reading import Input, Photos
from mien.model.result import Result, Side, Verdict
from mien.model.template import Template, Templates, Vectors

FORMER_BUNDLED = "6cbd4beb041fc5ce"
"""The fingerprint of the embedding that mien 0.1 bundled."""

_MIXED_SHARE = 0.25  # of a pool's photos; someone with a smaller share barely moves its template
_MIXED_FRR = 0.05  # a doubt about a pool costs less than a wrong `different`, so it needs less evidence
_VERDICTS: dict[int, Verdict] = {1: "same", -1: "different", 0: "unsure"}


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Safe to share between threads, and to send to other processes.

    `trained_on` holds the hashes of the photos that shaped its embedding, and `calibrated_on` those of the photos that
    shaped only its decision. `face` chooses among several faces in a photo.
    """

    finder: FaceFinder
    embedding: Embedding
    decision: Decision
    card: dict[str, Any]
    trained_on: Bytes
    calibrated_on: Bytes
    face: str = "largest"

    def __repr__(self) -> str:
        return f"<mien.Model {self.card['recipe']} {self.fingerprint}>"

    @cached_property
    def fingerprint(self) -> str:
        """Of all that shapes a template. Recalibrating keeps it."""
        return storage.fingerprint((self.finder.locator, self.embedding))

    @property
    def seen(self) -> Bytes:
        """The hashes of all the photos that it learned from."""
        return np.concatenate([self.trained_on, self.calibrated_on])

    def info(self) -> dict[str, Any]:
        """The model card."""
        return self.card | {
            "format_version": storage.FORMAT_VERSION,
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
        crop: Bytes = self.finder.align(photo, reading.choose(self, photo, face, {})[0]).images[0]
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
        return reading.embed(self, photos, face, hint, name, others)

    def embed_all(self, image: Input, name: str | None = None) -> list[Template]:
        """A template for every face in a photo, largest first. One that can get no verdict has a `fault`."""
        return reading.embed_all(self, image, name)

    def embed_list(
        self, photos: Sequence[Input | Template], *, face: str | None = None, name: str | None = None
    ) -> list[Template]:
        """A template for each photo or clip of one person. Templates pass through."""
        return [self.embed(each, face=face, name=label) for each, label in reading.labelled(photos, name)]

    def embed_batch(
        self, photos: Iterable[Photos], *, face: str | None = None, jobs: int | None = None
    ) -> list[Template | MienError]:
        """For each photo its template, or the error that `embed` would raise. It uses `jobs` threads, or all cores."""
        return reading.embed_batch(self, photos, face, jobs)

    def template_of(self, photo: Photo, face: Face, faces: int = 1) -> Template:
        return reading.templates_of(self, [(photo, face)], faces)[0]

    def pool(self, templates: Sequence[Template]) -> Template:
        """One template from several of one person. Poor faces are left out, if there are good ones."""
        stack = self.check(Templates.of(templates))
        if len(templates) == 1:
            return templates[0]
        good = usable(stack.quality) & ~stack.mixed
        stack = stack.take(good) if good.any() else stack
        vector, quality = self.embedding.pool(stack.vectors, stack.quality)
        mixed = any(each.mixed for each in templates) or self._disagree(stack, vector)
        others = tuple(other for each in templates for other in each.others)
        return Template(vector, quality, self.fingerprint, None, max(each.faces for each in templates), mixed, others)

    def _disagree(self, stack: Templates, pooled: Vectors) -> bool:
        """Whether many photos speak against the most typical one. A pool of two people would pass for either."""
        stack = stack.take(distinct_rows(stack.vectors))
        typical = np.linalg.norm(stack.vectors.astype(np.float32) - pooled, axis=1).argmin(keepdims=True)
        verdicts = self.decision.verdicts(self.judge(stack, stack.take(typical)), frr=_MIXED_FRR)
        return bool(len(stack) > 1 and (verdicts < 0).mean() >= _MIXED_SHARE)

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
        return reading.verify(self, a, b, far, frr, face, names)[0]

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
        far, frr = self.rates(far, frr)
        if not pairs:
            return []
        if not all(isinstance(side, Template) for pair in pairs for side in pair):
            raise MienError("compare takes templates from embed; to compare photos, call verify")
        first, second = (Templates.of(side) for side in zip(*pairs, strict=True))
        # A photo shows the same person as itself, however poor it is.
        judged, copies = self.judge(first, second), first.copies(second)
        judged = replace(judged, usable=judged.usable | copies)
        verdicts = np.where(copies, 1, self.decision.verdicts(judged, far, frr))
        columns = verdicts, judged.probability, judged.uncertainty, judged.score, judged.deviation
        results = [
            Result(
                _VERDICTS[verdict],
                probability,
                uncertainty,
                score,
                None if verdict else self._doubt(a, b, score, deviation, far, frr),
                far,
                frr,
                Side.of(a),
                Side.of(b),
            )
            for (a, b), verdict, probability, uncertainty, score, deviation in zip(
                pairs, *(column.tolist() for column in columns), strict=True
            )
        ]
        return [reconsidered(self, result, *pair) for result, pair in zip(results, pairs, strict=True)]

    def judge(self, a: Templates, b: Templates) -> Judgements:
        """Each row of `a` against the same row of `b`, or against its only row."""
        x, y = self._unpack(a), self._unpack(b)
        judged = self.decision.judge(scoring.pair_similarities(self.embedding, x, y), x.quality, y.quality)
        return replace(judged, usable=judged.usable & ~(a.mixed | b.mixed))

    def judge_all(self, a: Templates, b: Templates) -> Judgements:
        """Each row of `a` against every row of `b`, as arrays of `(len(a), len(b))`."""
        x, y = self._unpack(a), self._unpack(b)
        judged = self.decision.judge(scoring.all_similarities(self.embedding, x, y), x.quality[:, None], y.quality)
        return replace(judged, usable=judged.usable & ~(a.mixed[:, None] | b.mixed))

    def index_vectors(self, templates: Templates | Sequence[Template]) -> Floats:
        """A row for each template, for a vector database. Its inner product with a query's is their similarity.

        The similarity only ranks. For a verdict, `compare` the best few, which allows for quality and conditions.
        """
        return scoring.index_vectors(self.embedding, self._unpack(templates))

    def query_vectors(self, templates: Templates | Sequence[Template]) -> Floats:
        """A row for each template, to search among `index_vectors` with. A pooled query counts as one photo."""
        return scoring.query_vectors(self.embedding, self._unpack(templates))

    def _unpack(self, templates: Templates | Sequence[Template]) -> scoring.Unpacked:
        stack = self.check(templates if isinstance(templates, Templates) else Templates.of(templates))
        return scoring.unpack(self.embedding, stack.vectors, stack.quality)

    def rates(self, far: float | None, frr: float | None) -> tuple[float, float]:
        """The defaults in place of None, or an error for a rate that the calibration does not support."""
        return self.decision.accept.checked("far", far, DEFAULT_FAR), self.decision.reject.checked(
            "frr", frr, DEFAULT_FRR
        )

    def check(self, templates: Templates) -> Templates:
        if (templates.embedding, templates.vectors.shape[1]) != (self.fingerprint, self.embedding.bounds[-1]):
            problem = f"the template is of embedding {templates.embedding}, not {self.fingerprint}"
            if templates.embedding == FORMER_BUNDLED:
                problem += ": it was made by the model of mien 0.1, and only that model's file can compare it"
            raise ModelError(f"{problem}; embed the photo again")
        return templates

    def to_bytes(self) -> bytes:
        sections = {"locator": self.finder.locator, "embedding": self.embedding, "decision": self.decision}
        photos = {"trained_on": self.trained_on, "calibrated_on": self.calibrated_on}
        return storage.dump("model", sections | {"card": self.card} | photos)

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Write the model file. It replaces another model, or with `overwrite` any file."""
        storage.write(path, self.to_bytes(), overwrite=overwrite)

    def _doubt(self, a: Template, b: Template, score: float, deviation: float, far: float, frr: float) -> str:
        for side, template in (("first", a), ("second", b)):
            if problem := template.fault:
                return f"the {side} face {problem}"
        name, rate, table = ("far", far, self.decision.accept) if score > 0 else ("frr", frr, self.decision.reject)
        if rate < table.least_rate:
            return f"the model's calibration is too small for {name} {rate:g}; it supports {table.least_rate:g}"
        if deviation > self.decision.usual_deviation:
            return "these photos are unlike those that the model was calibrated on"
        if score > 0:
            return f"the faces are alike, but not enough for a false-accept rate of {100 * far:g}%"
        return f"the faces differ, but not enough for a false-reject rate of {100 * frr:g}%"
