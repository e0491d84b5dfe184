"""Read a request's uploads, within the memory that their headers call for."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from PIL import Image

from mien.errors import ImageError, MienError
from mien.faces.quality import SINGLENESS
from mien.images import MAX_PIXELS, MAX_SIDE, Photo, decoding_bytes, load_colour, load_image
from mien.images.formats import is_photo
from mien.model.inputs import FINER_SIDE, MAX_POOLED, Decoded
from mien.model.model import Model
from mien.model.template import Template, Templates
from mien.server.forms import Upload
from mien.server.memory import Memory, return_free_memory
from mien.server.problems import TooLargeError, blaming
from mien.server.settings import MEGABYTE, Settings
from mien.video import is_video, sample_frames
from mien.video.containers import frame_needs, frames_within

PREVIEW_SIDE = 1280
_WAIT = 10  # seconds, for memory
_SLOW = 200 * MEGABYTE  # a request that decodes more than this in all is slow
_LARGEST_DECODINGS = 8  # in one request
_SEARCH = 10  # bytes for each pixel that faces are sought in
_HD, _4K = 1920 * 1080, 4096 * 2304  # a browser's recording may grow to the first, whatever size it starts at
_MAX_TEMPLATE = 10_000  # bytes
_MAX_QUALITY = 1e6

Kind = Literal["photo", "clip", "template"]


@dataclass(frozen=True)
class _Needs:
    """The bytes at the `peak` of decoding one upload, and the pixels of a clip's frames.

    finer: the peak if a small face has it read again at twice the size, or 0 if that won't happen.
    """

    kind: Kind
    peak: int = 0
    frame: int = 0
    finer: int = 0


class Uploads:
    """The uploads of one request. Making this reads only their headers, and refuses those that are too large.

    previewing: whether `preview` will be called.
    """

    def __init__(
        self, uploads: Sequence[Upload], model: Model, memory: Memory, settings: Settings, *, previewing: bool = False
    ) -> None:
        self._model, self._memory, self._previewing = model, memory, previewing
        self._needs: dict[Upload, _Needs] = {}
        self._photos: dict[Upload, Photo] = {}
        # Each photo is kept in grey until the request ends.
        kept = MAX_SIDE**2 * sum(is_photo(each.content) for each in uploads)
        total = self._most = 0
        for upload in uploads:
            with blaming(upload):
                needs = self._survey(upload)
                if kept + needs.finer > settings.max_decoded:
                    needs = replace(needs, finer=0)
                self._needs[upload] = needs
                self._most, total = max(self._most, kept + max(needs.peak, needs.finer)), total + needs.peak
                if self._most > settings.max_decoded or total > _LARGEST_DECODINGS * settings.max_decoded:
                    raise TooLargeError(_too_large(upload, self._most, settings.max_decoded))
        self.slow = total > _SLOW or any(needs.kind == "clip" for needs in self._needs.values())

    @contextmanager
    def decoded(self) -> Iterator[None]:
        """The other methods work within this block."""
        if not self._most:
            yield
            return
        later = [each.peak if each.kind == "clip" or self._previewing else each.finer for each in self._needs.values()]
        frame = max(needs.frame for needs in self._needs.values())
        ceiling = max(self._most, (_SEARCH + len(self._needs)) * MAX_SIDE**2)
        with self._memory.reserved(ceiling, _WAIT) as lower, frames_within(frame):
            if self.slow:
                return_free_memory()
            try:
                for upload in (each for each, needs in self._needs.items() if needs.kind == "photo"):
                    with blaming(upload):
                        photo = load_image(upload.content, upload.label)
                    source = upload.content if self._needs[upload].finer else photo
                    self._photos[upload] = Decoded(**vars(photo), source=source)
                sizes = [photo.grey.size for photo in self._photos.values()]
                lower(sum(sizes) + max([_SEARCH * size for size in sizes] + later))
                yield
            finally:
                self._photos.clear()

    def kind(self, upload: Upload) -> Kind:
        return self._needs[upload].kind

    def source(self, upload: Upload) -> Photo | bytes | Template:
        """What the model takes: a decoded photo, a clip's bytes, or a template."""
        if self.kind(upload) == "template":
            return Template.from_bytes(upload.content)
        return self._photos.get(upload) or upload.content

    def photo(self, upload: Upload) -> Photo:
        with blaming(upload):
            if upload not in self._photos:
                raise ImageError(f"{upload.label}: is a {self.kind(upload)}, not an image")
        return self._photos[upload]

    def embed(self, model: Model, upload: Upload, face: str, *, others: bool = False) -> Template:
        with blaming(upload):
            if upload.box and self.kind(upload) != "photo":
                raise MienError(f"{upload.label}: a box goes with a photo, not with a {self.kind(upload)}")
            return model.embed(self.source(upload), face=face, box=upload.box, name=upload.label, others=others)

    def preview(self, upload: Upload) -> tuple[Photo, bytes]:
        """The photo, or the middle frame of a clip, and a small upright JPEG of it."""
        with blaming(upload):
            if self.kind(upload) == "clip":
                [photo] = sample_frames(upload.content, 1, upload.label)
                picture = Image.fromarray(photo.grey)
                picture.thumbnail((PREVIEW_SIDE, PREVIEW_SIDE))
            else:
                photo, picture = self.photo(upload), load_colour(upload.content, upload.label, max_side=PREVIEW_SIDE)
        picture.save(stream := io.BytesIO(), "JPEG", quality=85)
        return photo, stream.getvalue()

    def _survey(self, upload: Upload) -> _Needs:
        content, label = upload.content, upload.label
        if is_video(content):
            with self._memory.reserved(_SLOW // 2, _WAIT), frames_within(_4K):  # FFmpeg may decode a frame to learn it
                pixels, held = frame_needs(content, label)
            if not pixels:
                raise ImageError(f"{label}: the video's frames are damaged, or larger than 4K")
            return _Needs("clip", max(pixels, _HD) * held + _SEARCH * _HD, max(pixels, _HD))
        if not is_photo(content) and Template.size(0) < len(content) <= _MAX_TEMPLATE:
            _check_template(self._model, upload)
            return _Needs("template")
        # Pillow may fill a GIF's whole canvas as it reads the header.
        with self._memory.reserved(MAX_PIXELS * content.startswith(b"GIF8"), _WAIT):
            peak = decoding_bytes(content, label)
            if self._previewing:
                colour = decoding_bytes(content, label, colour=True, max_side=PREVIEW_SIDE)
                return _Needs("photo", max(peak, colour))
            finer = decoding_bytes(content, label, max_side=FINER_SIDE)
        return _Needs("photo", peak, finer=finer if finer > peak else 0)


def _check_template(model: Model, upload: Upload) -> None:
    if not upload.content.startswith(bytes.fromhex(model.fingerprint)):
        raise ImageError(f"{upload.label}: not an image, a clip, or a template of embedding {model.fingerprint}")
    template = Template.from_bytes(upload.content)
    model.check(Templates.of([template]))
    if np.abs(template.quality).max() > _MAX_QUALITY or not 0.999 / MAX_POOLED <= template.quality[SINGLENESS] <= 1:
        raise MienError(f"{upload.label}: the template is damaged")


def _too_large(upload: Upload, most: int, limit: int) -> str:
    if most <= limit:
        return f"{upload.label}: with the files before it, this is too many pixels for one request"
    sizes = f"{most / MEGABYTE:,.0f} MB, over the limit of {limit / MEGABYTE:g} MB"
    return f"{upload.label}: has too many pixels: decoding would take {sizes}; send a smaller copy, or a JPEG"
