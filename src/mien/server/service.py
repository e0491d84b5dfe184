"""What each endpoint does. All but `health` block, and run on worker threads."""

import base64
import io
from dataclasses import replace

import numpy as np

from mien import __version__
from mien.errors import MienError
from mien.gallery.entries import Enrolment, Entry, checked_name, digest
from mien.gallery.gallery import Gallery
from mien.gallery.identification import Identification
from mien.model.explanation import explain_result
from mien.model.model import Model
from mien.model.reading import has_every_face
from mien.model.result import Result, Side
from mien.model.template import Template
from mien.server import forms, schemas
from mien.server.attempts import Attempts
from mien.server.bodies import MAX_FILES
from mien.server.monitoring import Metrics
from mien.server.problems import NoGalleryError
from mien.server.settings import Settings
from mien.server.uploads import Uploads

Embedded = dict[forms.Upload, Template]


class Service:
    """`latest` is the model as the gallery last gave it. Work that makes no template or verdict needs no newer one."""

    def __init__(self, source: Model | Gallery, settings: Settings, metrics: Metrics) -> None:
        self._settings, self._metrics = settings, metrics
        self._attempts = Attempts(settings.max_failures, settings.failure_window)
        self._gallery = source if isinstance(source, Gallery) else None
        self.latest = source.model if isinstance(source, Gallery) else source

    @property
    def model(self) -> Model:
        """A gallery can be recalibrated while it is served."""
        if self._gallery is not None:
            self.latest = self._gallery.model
        return self.latest

    @property
    def gallery(self) -> Gallery:
        if self._gallery is None:
            raise NoGalleryError("the service has no gallery; start it with --gallery FILE")
        return self._gallery

    def health(self) -> schemas.Health:
        return schemas.Health(
            status="ok",
            version=__version__,
            embedding=self.latest.fingerprint,
            gallery=self._gallery is not None,
            needs_key=self._settings.api_key is not None,
            least_far=self.latest.decision.accept.least_rate,
            max_upload=self._settings.max_upload,
            max_files=MAX_FILES,
        )

    def ready(self) -> schemas.Readiness:
        _ = self.model  # which takes a transaction
        return schemas.Readiness(status="ready")

    def verify(self, form: forms.VerifyForm, files: Uploads) -> schemas.Verification:
        model, face = self.model, form.face or self._settings.face
        model.rates(form.far, form.frr)
        if form.name is not None:
            self._attempts.admit(form.name)
        a, b = (
            {each: files.embed(model, each, face) for each in form.uploads if each.field == field} for field in "ab"
        )

        def compare() -> Result:
            if form.name is not None:
                return self.gallery.verify(form.name, _pooled(model, a), form.far, form.frr)
            return model.compare(_pooled(model, a), _pooled(model, b), far=form.far, frr=form.frr)

        if (result := compare()).score < 0:  # as in `Model.verify`, small faces are sought only now
            for side in (a, b):
                for each, template in side.items():
                    if not (each.box or has_every_face(model, files.source(each), template)):
                        side[each] = files.embed(model, each, face, others=True)
            result = compare()
        if form.name is not None:
            self._attempts.admit(form.name, failed=not result)
        evidence = _evidence(model, result, files, (a, b), face) if form.explain else None
        self._metrics.verdicts.labels(result.verdict).inc()
        return schemas.Verification(**vars(result), explanation=evidence)

    def detect(self, form: forms.PhotoForm, files: Uploads) -> dict[str, object]:
        return {"faces": [face.to_dict() for face in self.latest.detect(files.photo(form.uploads[0]))]}

    def preview(self, form: forms.PhotoForm, files: Uploads) -> schemas.Preview:
        [upload] = form.uploads
        (photo, jpeg), clip = files.preview(upload), files.kind(upload) == "clip"
        left, top, width, height = photo.box_to_original([0, 0, *photo.grey.shape[::-1]])
        boxes = [] if clip else [face.box for face in self.latest.detect(photo)]
        return schemas.Preview(
            picture=_data_url("jpeg", jpeg), size=(left + width, top + height), clip=clip, boxes=boxes
        )

    def embed(self, form: forms.EmbedForm, files: Uploads) -> schemas.Embedded:
        template = self._template(form, files, form.face)
        return schemas.Embedded(
            template=base64.b64encode(template.to_bytes()).decode(),
            embedding=template.embedding,
            face=Side.of(template),
            fault=template.fault,
        )

    def enroll(self, form: forms.EnrollForm, files: Uploads) -> Enrolment:
        gallery, model, entries = self.gallery, self.model, []
        checked_name(form.name)
        for upload in form.uploads:
            # A photo is known again by its bytes, unless the request picks one of its faces.
            whole = files.kind(upload) != "template" and not upload.box
            source = digest(upload.content) if whole else None
            entries.append(Entry(form.name, files.embed(model, upload, form.face), source))
        [enrolment] = gallery.add(entries, force=form.force, labels=[upload.label for upload in form.uploads])
        if enrolment.added:
            self._attempts.forget(form.name)
        return enrolment

    def identify(
        self, form: forms.IdentifyForm, files: Uploads, *, door: bool
    ) -> Identification | schemas.Identifications:
        gallery = self.gallery
        if form.face == "all":
            queries = self.model.embed_all(files.photo(form.uploads[0]))
            answers = gallery.identify_all(queries, form.far, form.top)
        else:
            queries = [self._template(form, files, form.face)]
            answers = [gallery.identify(queries[0], form.far, form.top)]
        for answer in answers:
            self._metrics.searches.labels("named" if answer else "unknown").inc()
        if door:
            answers = [_discreet(answer, query) for answer, query in zip(answers, queries, strict=True)]
        return schemas.Identifications(faces=answers) if form.face == "all" else answers[0]

    def people(self) -> list[schemas.Member]:
        return [schemas.Member(*person) for person in self.gallery.people()]

    def remove(self, name: str) -> schemas.Removal:
        self.gallery.remove(name)
        self._attempts.forget(name)
        return schemas.Removal(removed=checked_name(name))

    def remove_template(self, name: str, id: str) -> schemas.Removal:
        self.gallery.remove_template(name, id)
        return schemas.Removal(removed=id)

    def rename(self, form: forms.RenameForm) -> schemas.Renaming:
        return schemas.Renaming(name=self.gallery.rename(form.name, form.new, merge=form.merge, force=form.force))

    def _template(self, form: forms.Form, files: Uploads, face: str | None) -> Template:
        model = self.model
        return model.pool([files.embed(model, upload, face or self._settings.face) for upload in form.uploads])


def _pooled(model: Model, side: Embedded) -> Template:
    return model.pool(list(side.values()))


def _evidence(
    model: Model, result: Result, files: Uploads, sides: tuple[Embedded, Embedded], face: str
) -> schemas.Evidence:
    typical, strays = [], {}
    for field, side in zip("ab", sides, strict=True):
        if any(files.kind(upload) == "template" for upload in side):
            raise MienError("explain needs photos, not templates")
        pooled = _pooled(model, side)
        fits = model.compare_pairs([(each, pooled) for each in side.values()] if len(side) > 1 else [])
        strays[field] = [index for index, fit in enumerate(fits) if fit.score < 0]
        centre = pooled.vector.astype(np.float32)
        upload = min(side, key=lambda each: float(np.linalg.norm(side[each].vector - centre)))
        typical.append((files.source(upload), side[upload]))
    explanation = explain_result(model, result, typical, face)
    explanation.picture(palette=True).save(png := io.BytesIO(), "PNG", compress_level=1)
    return schemas.Evidence(explanation.regions, _data_url("png", png.getvalue()), strays)


def _discreet(answer: Identification, query: Template) -> Identification:
    """With no name in it but that of the person found. Candidates would let a door's key list the members."""
    if answer:
        return replace(answer, candidates=tuple(each for each in answer.candidates if each.name == answer.name))
    return replace(answer, candidates=(), reason=f"the face {query.fault or 'was not recognised'}", advice=None)


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
