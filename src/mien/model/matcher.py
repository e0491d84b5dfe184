"""A model's stages at work on faces that are already found: make their templates, pool them and score pairs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mien._internal.arrays import Floats
from mien._internal.parallel import batches
from mien.errors import ModelError
from mien.faces.aligned import Aligned
from mien.faces.finder import Face, FaceFinder
from mien.faces.quality import quality_of
from mien.images import Photo
from mien.model import scoring, storage
from mien.model.decision import DEFAULT_FAR, DEFAULT_FRR, Decision, Judgements, usable
from mien.model.embedding import Embedding, distinct_rows
from mien.model.template import Template, Templates, Vectors

FORMER_BUNDLED = "6cbd4beb041fc5ce"
"""The fingerprint of the embedding that mien 0.1 bundled."""

_MIXED_SHARE = 0.25  # of a pool's photos; someone with a smaller share barely moves its template
_MIXED_FRR = 0.05  # a doubt about a pool costs less than a wrong `different`, so it needs less evidence
_FACES_AT_ONCE = 8


@dataclass(frozen=True, eq=False, repr=False)
class Matcher:
    """The part of a `Model` that reads no input and words no result."""

    finder: FaceFinder
    embedding: Embedding
    decision: Decision

    @cached_property
    def fingerprint(self) -> str:
        """Of all that shapes a template. Recalibrating keeps it."""
        return storage.fingerprint((self.finder.locator, self.embedding))

    def template_of(self, photo: Photo, face: Face, faces: int = 1) -> Template:
        return self.templates_of([(photo, face)], faces)[0]

    def templates_of(self, found: Sequence[tuple[Photo, Face]], faces: int = 1) -> list[Template]:
        """For faces with their photos. This is quicker than one by one, since each weight is read once for several."""
        templates = []
        for part in batches(len(found), _FACES_AT_ONCE):
            chips = Aligned.joined([self.finder.align(photo, face) for photo, face in found[part]])
            vectors = self.embedding.encode(chips)
            for row, (_, face) in enumerate(found[part]):
                quality = quality_of(chips[row : row + 1], face.confidence, face.size)
                templates.append(Template(vectors[row], quality, self.fingerprint, face, faces))
        return templates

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
