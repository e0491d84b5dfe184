"""From what callers pass, be it a photo, clip, open file, folder or list, to templates."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from mien._internal.parallel import batches, threaded
from mien.errors import DataError, MienError, ModelError, NoFaceError, SeveralFacesError
from mien.faces.aligned import CHIP, Aligned
from mien.faces.finder import Face, Hint, check_choice
from mien.faces.quality import quality_of
from mien.images import MAX_SIDE, BlankImageError, Photo, Source, load_image, name_of, read_if_open
from mien.images.folders import find_photos
from mien.model.clips import embed_clip
from mien.model.others import smaller_faces
from mien.model.reprints import is_reprint
from mien.model.result import Result
from mien.model.template import Template
from mien.video import is_video

if TYPE_CHECKING:
    from mien.model.model import Model

Input = Source | IO[bytes] | Photo
Photos = Input | Template | Sequence[Input | Template]
"""One photo or clip, or a list or folder of them that all show one person. Templates pass through."""

MAX_POOLED = 1000
_FACES_AT_ONCE = 8
_FULL_DETAIL = 2 * CHIP.eye_distance  # pixels across a face in its aligned crop
FINER_SIDE = 2 * MAX_SIDE


@dataclass(frozen=True, eq=False)
class Decoded(Photo):
    """A photo that is used several times, with the `source` from which a small face can still be read finer."""

    source: Any = None

    @classmethod
    def of(cls, source: Any, name: str | None) -> Photo:
        return source if isinstance(source, Photo) else cls(**vars(load_image(source, name)), source=source)


def embed(
    model: Model, photos: Photos, face: str | Face | None, hint: Hint, name: str | None, others: bool
) -> Template:
    source, name = gathered(photos, name)
    if isinstance(source, Template):
        return source
    if not (isinstance(source, list) or is_video(source)):
        return _embed_photo(model, source, name, face, hint, others)
    if hint or isinstance(face, Face):
        raise MienError("a Face, box, eyes or landmarks go with one photo, not with a list or a clip")
    if isinstance(source, list):
        return model.pool(_embed_frames_and_files(model, source, face, name, others))
    return embed_clip(model, source, face or model.face, name, others)


def embed_batch(
    model: Model, photos: Iterable[Photos], face: str | None, jobs: int | None
) -> list[Template | MienError]:
    choice = check_choice(face or model.face)

    def attempt(numbered: tuple[int, Photos]) -> Template | MienError:
        number, photo = numbered
        try:
            return model.embed(photo, face=choice, name=unless_named(photo, f"photo {number}"))
        except ModelError:  # no fault of this photo's
            raise
        except MienError as error:
            return type(error)(str(error))  # without the traceback, which would keep the pixels

    if isinstance(photos, str | bytes | os.PathLike):
        raise MienError("embed_batch takes a list of photos; for a folder, see mien.embed_files")
    return list(threaded(attempt, enumerate(photos, 1), jobs))


def verify(
    model: Model,
    a: Photos,
    b: Photos,
    far: float | None,
    frr: float | None,
    face: str | None,
    names: tuple[str | None, str | None],
) -> tuple[Result, list[Template]]:
    """The result, and the two templates. Small faces are slow to find, so they are sought only before `different`."""
    model.rates(far, frr)
    sides = prepared(a, b, names)
    templates = [model.embed(side, face=face, name=name) for side, name in sides]
    result = model.compare(*templates, far=far, frr=frr)
    if result.verdict == "different":
        templates = [
            template if has_every_face(model, side, template) else model.embed(side, face=face, name=name, others=True)
            for (side, name), template in zip(sides, templates, strict=True)
        ]
        result = model.compare(*templates, far=far, frr=frr)
    return result, templates


def has_every_face(model: Model, source: object, template: Template) -> bool:
    """Whether `source` is a decoded photo of one face, so that embedding it with `others` would add nothing."""
    return isinstance(source, Photo) and template.face is not None and not smaller_faces(model, source, [template.face])


def prepared(a: Photos, b: Photos, names: tuple[str | None, str | None]) -> list[tuple[Any, str | None]]:
    """Each side of a comparison in a form that can be read again, and its name. A single photo is decoded."""
    sides = []
    for photos, given, place in zip((a, b), names, ("the first image", "the second image"), strict=True):
        side, name = gathered(photos, given or unless_named(photos, place))
        if isinstance(side, list):
            side = [_rereadable(each) for each in side]
        elif not (isinstance(side, Template) or is_video(side)):
            side = Decoded.of(side, name)
        sides.append((side, name))
    return sides


def _rereadable(source: Any) -> Any:
    return source if hasattr(source, "seekable") and source.seekable() else read_if_open(source)[0]


def gathered(photos: Photos, name: str | None = None) -> tuple[Any, str | None]:
    """`photos` as one source or a list, with open files read and folders listed, and the name for errors."""
    if isinstance(photos, Face):
        raise MienError("a Face holds no pixels; call embed(photo, face=face)")
    if isinstance(photos, list | tuple):
        return [file for each in photos for file in (_photos_in(each) or [each])], name
    if files := _photos_in(photos):
        return files, name
    return read_if_open(photos, name)


def _photos_in(source: object) -> list[Path]:
    """Those of a folder, and none for anything else."""
    if not (isinstance(source, str | os.PathLike) and os.path.isdir(source)):  # noqa: PTH112 (Path.is_dir can raise)
        return []
    if not (found := list(find_photos(source))):
        raise DataError(f"{source}: holds no photos")
    return found


def labelled(photos: Sequence[Any], name: str | None) -> Iterable[tuple[Any, str | None]]:
    """Each photo of one person, with what errors call it."""
    if not 0 < len(photos) <= MAX_POOLED:
        raise MienError(f"a list must hold 1 to {MAX_POOLED} photos, not {len(photos)}")
    for number, photo in enumerate(photos, 1):
        yield photo, unless_named(photo, f"{name or 'the list'}, photo {number} of {len(photos)}")


def unless_named(source: object, place: str) -> str | None:
    """Errors call a file by its path, and anything else by its `place` in the call."""
    path = getattr(source, "filename", None) or getattr(source, "name", None)
    return None if isinstance(source, str | os.PathLike) or (path and isinstance(path, str)) else place


def _embed_frames_and_files(
    model: Model, photos: Sequence[Any], face: str | None, name: str | None, others: bool
) -> list[Template]:
    """A frame in memory may lack a face, as a clip's may. A file was chosen on purpose, so it must have one."""
    templates, errors = [], []
    for photo, label in labelled(photos, name):
        try:
            templates.append(embed(model, photo, face, {}, label, others))
        except (NoFaceError, BlankImageError) as error:
            if not isinstance(photo, np.ndarray | Image.Image):
                raise
            errors.append(error.with_traceback(None))
    if not templates:
        raise errors[0]
    return templates


def embed_all(model: Model, image: Input, name: str | None) -> list[Template]:
    source, name = read_if_open(image, name)
    if is_video(source):
        raise MienError(f"{name or name_of(source)}: is a clip; mien.track gives each appearance in it")
    photo = load_image(source, name)
    faces = model.finder.all(photo)
    return [replace(each, faces=len(faces)) for each in _templates(model, source, photo, faces)]


def choose(model: Model, photo: Photo, face: str | Face | None, hint: Hint) -> list[Face]:
    """The face that the caller means, and then its rivals."""
    if isinstance(face, Face):
        if hint:
            raise MienError("give only one of a Face, box, eyes and landmarks")
        model.finder.given(photo, {"landmarks": face.landmarks})  # refuses landmarks that can't be this photo's
        return [face]
    if hint:
        return [model.finder.given(photo, hint)]
    chosen, *rivals = model.finder.rivals(photo, choice := face or model.face)
    if choice == "only" and not all(is_reprint(model, photo, chosen, each) for each in rivals):
        raise SeveralFacesError(f"{photo.name}: {1 + len(rivals)} faces found; crop the photo to one")
    return [chosen] if choice == "only" else [chosen, *rivals]


def _embed_photo(
    model: Model, source: Any, name: str | None, face: str | Face | None, hint: Hint, others: bool
) -> Template:
    photo = load_image(source, name)
    faces = choose(model, photo, face, hint)
    rivals = len(faces)
    if others and not hint and not isinstance(face, Face):
        faces += smaller_faces(model, photo, faces)
    chosen, *rest = _templates(model, source, photo, faces)
    count = rivals + sum(not each.fault for each in rest[rivals - 1 :])
    return replace(chosen, faces=count, others=tuple(each for each in rest if not each.fault))


def _templates(model: Model, source: Any, photo: Photo, faces: Sequence[Face]) -> list[Template]:
    return templates_of(model, list(zip(detailed(source, photo, faces), faces, strict=True)))


def templates_of(model: Model, found: Sequence[tuple[Photo, Face]], faces: int = 1) -> list[Template]:
    """For faces with their photos. This is quicker than one by one, since each weight is read once for several."""
    templates = []
    for part in batches(len(found), _FACES_AT_ONCE):
        chips = Aligned.joined([model.finder.align(photo, face) for photo, face in found[part]])
        vectors = model.embedding.encode(chips)
        for row, (_, face) in enumerate(found[part]):
            quality = quality_of(chips[row : row + 1], face.confidence, face.size)
            templates.append(Template(vectors[row], quality, model.fingerprint, face, faces))
    return templates


def detailed(source: Any, photo: Photo, faces: Sequence[Face]) -> list[Photo]:
    """A large photo is searched at a reduced size. For each face that this leaves short of pixels, a finer reading."""
    coarse = [photo.scale > 1 and face.size < _FULL_DETAIL * photo.scale for face in faces]
    source = source.source if isinstance(source, Decoded) else source
    finer = load_image(source, photo.name, max_side=FINER_SIDE) if any(coarse) else photo
    return [finer if short else photo for short in coarse]
