"""What each endpoint does. All but `health` block, and run on worker threads."""

import base64
import io

from fastapi import UploadFile

from mien import __version__
from mien.gallery.entries import Enrolment, Entry, checked_name, digest
from mien.gallery.gallery import Gallery
from mien.gallery.identification import Identification
from mien.model.explanation import explain
from mien.model.model import Model, Photos
from mien.model.template import Template
from mien.server import schemas
from mien.server.problems import NoGalleryError
from mien.server.settings import Settings
from mien.server.uploads import contents


class Service:
    def __init__(self, source: Model | Gallery, settings: Settings) -> None:
        self._face, self._max_upload = settings.face, settings.max_upload
        self._gallery = source if isinstance(source, Gallery) else None
        self._latest = source.model if isinstance(source, Gallery) else source

    @property
    def model(self) -> Model:
        """A gallery can be recalibrated while it is served."""
        if self._gallery is not None:
            self._latest = self._gallery.model
        return self._latest

    @property
    def gallery(self) -> Gallery:
        if self._gallery is None:
            raise NoGalleryError("the service has no gallery; start it with --gallery FILE")
        return self._gallery

    def health(self) -> schemas.Health:
        return schemas.Health(
            status="ok",
            version=__version__,
            embedding=self._latest.fingerprint,
            gallery=self._gallery is not None,
            least_far=self._latest.decision.accept.least_rate,
            max_upload=self._max_upload,
        )

    def verify(self, form: schemas.VerifyForm) -> schemas.Verification:
        model = self.model
        model.rates(form.far, form.frr)
        if form.explain:
            return self._explained(model, form)
        if form.name is not None:
            result = self.gallery.verify(form.name, self._embed(model, "a", form.a), form.far, form.frr)
        else:
            a, b = model.pool(self._embed(model, "a", form.a)), model.pool(self._embed(model, "b", form.b))
            result = model.compare(a, b, far=form.far, frr=form.frr)
        return schemas.Verification(**vars(result))

    def detect(self, form: schemas.DetectForm) -> schemas.Detection:
        [(label, photo)] = contents("photo", form.photo)
        return schemas.Detection.model_validate({"faces": [face.to_dict() for face in self.model.detect(photo, label)]})

    def enroll(self, form: schemas.EnrollForm) -> Enrolment:
        gallery, model, name = self.gallery, self.model, checked_name(form.name)
        entries = [
            Entry(name, model.embed(photo, face="only", name=label), digest(photo))
            for label, photo in contents("photo", form.photo)
        ]
        return gallery.add(entries)[0]

    def identify(self, form: schemas.IdentifyForm) -> Identification:
        return self.gallery.identify(self._embed(self.model, "photo", form.photo), form.far, form.top)

    def people(self) -> list[schemas.Member]:
        return [schemas.Member(name=name, templates=count) for name, count in self.gallery.people()]

    def remove(self, name: str) -> schemas.Removal:
        self.gallery.remove(name)
        return schemas.Removal(removed=checked_name(name))

    def _embed(self, model: Model, field: str, files: list[UploadFile]) -> list[Template]:
        """One at a time, so that an error names its file."""
        return [model.embed(photo, face=self._face, name=label) for label, photo in contents(field, files)]

    def _explained(self, model: Model, form: schemas.VerifyForm) -> schemas.Verification:
        (first, a), (second, b) = _side("a", form.a), _side("b", form.b)
        explanation = explain(model, a, b, far=form.far, frr=form.frr, face=self._face, names=(first, second))
        png = io.BytesIO()
        explanation.picture().save(png, "PNG", compress_level=1)
        picture = f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
        return schemas.Verification(
            **vars(explanation.result), explanation=schemas.Evidence(explanation.regions, picture)
        )


def _side(field: str, files: list[UploadFile]) -> tuple[str, Photos]:
    """What errors call one side, and its photos. The model numbers the photos of a list."""
    named = contents(field, files)
    return named[0] if len(named) == 1 else (field, [photo for _, photo in named])
