"""Find the faces in what callers pass, and make their templates."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from mien._internal.parallel import threaded
from mien.errors import MienError, ModelError, NoFaceError, SeveralFacesError
from mien.faces.finder import Face, Hint, check_choice
from mien.images import BlankImageError, Photo, load_image, name_of, read_if_open
from mien.model.clips import embed_clip
from mien.model.comparison import compare_pairs
from mien.model.inputs import Input, Photos, detailed, gathered, labelled, prepared, unless_named
from mien.model.matcher import Matcher
from mien.model.others import smaller_faces
from mien.model.reprints import is_reprint
from mien.model.result import Result
from mien.model.template import Template
from mien.video import is_video


def embed(matcher: Matcher, photos: Photos, face: str | Face, hint: Hint, name: str | None, others: bool) -> Template:
    source, name = gathered(photos, name)
    if isinstance(source, Template):
        return source
    if not (isinstance(source, list) or is_video(source)):
        return _embed_photo(matcher, source, name, face, hint, others)
    if hint or isinstance(face, Face):
        raise MienError("a Face, box, eyes or landmarks go with one photo, not with a list or a clip")
    if isinstance(source, list):
        return matcher.pool(_embed_frames_and_files(matcher, source, face, name, others))
    return embed_clip(matcher, source, face, name, others)


def embed_batch(matcher: Matcher, photos: Iterable[Photos], face: str, jobs: int | None) -> list[Template | MienError]:
    check_choice(face)

    def attempt(numbered: tuple[int, Photos]) -> Template | MienError:
        number, photo = numbered
        try:
            return embed(matcher, photo, face, {}, unless_named(photo, f"photo {number}"), others=False)
        except ModelError:  # no fault of this photo's
            raise
        except MienError as error:
            return type(error)(str(error))  # without the traceback, which would keep the pixels

    if isinstance(photos, str | bytes | os.PathLike):
        raise MienError("embed_batch takes a list of photos; for a folder, see mien.bulk.embedding.embed_files")
    return list(threaded(attempt, enumerate(photos, 1), jobs))


def verify(
    matcher: Matcher,
    a: Photos,
    b: Photos,
    far: float | None,
    frr: float | None,
    face: str,
    names: tuple[str | None, str | None],
) -> tuple[Result, list[Template]]:
    """The result, and the two templates. Small faces are slow to find, so they are sought only if these two differ."""
    matcher.rates(far, frr)
    sides = prepared(a, b, names)
    templates = [embed(matcher, side, face, {}, name, others=False) for side, name in sides]
    [result] = compare_pairs(matcher, [(templates[0], templates[1])], far, frr)
    if result.score < 0:
        templates = [
            template if has_every_face(matcher, side, template) else embed(matcher, side, face, {}, name, others=True)
            for (side, name), template in zip(sides, templates, strict=True)
        ]
        [result] = compare_pairs(matcher, [(templates[0], templates[1])], far, frr)
    return result, templates


def has_every_face(matcher: Matcher, source: object, template: Template) -> bool:
    """Whether `source` is a decoded photo of one face, so that embedding it with `others` would add nothing."""
    return (
        isinstance(source, Photo) and template.face is not None and not smaller_faces(matcher, source, [template.face])
    )


def _embed_frames_and_files(
    matcher: Matcher, photos: Sequence[Any], face: str, name: str | None, others: bool
) -> list[Template]:
    """A frame in memory may lack a face, as a clip's may. A file was chosen on purpose, so it must have one."""
    templates, errors = [], []
    for photo, label in labelled(photos, name):
        try:
            templates.append(embed(matcher, photo, face, {}, label, others))
        except (NoFaceError, BlankImageError) as error:
            if not isinstance(photo, np.ndarray | Image.Image):
                raise
            errors.append(error.with_traceback(None))
    if not templates:
        raise errors[0]
    return templates


def embed_all(matcher: Matcher, image: Input, name: str | None) -> list[Template]:
    source, name = read_if_open(image, name)
    if is_video(source):
        raise MienError(f"{name or name_of(source)}: is a clip; mien.track gives each appearance in it")
    photo = load_image(source, name)
    faces = matcher.finder.all(photo)
    return [replace(each, faces=len(faces)) for each in _templates(matcher, source, photo, faces)]


def choose(matcher: Matcher, photo: Photo, face: str | Face, hint: Hint) -> list[Face]:
    """The face that the caller means, and then its rivals."""
    if isinstance(face, Face):
        if hint:
            raise MienError("give only one of a Face, box, eyes and landmarks")
        matcher.finder.given(photo, {"landmarks": face.landmarks})  # refuses landmarks that can't be this photo's
        return [face]
    if hint:
        return [matcher.finder.given(photo, hint)]
    chosen, *rivals = matcher.finder.rivals(photo, face)
    if face == "only" and not all(is_reprint(matcher, photo, chosen, each) for each in rivals):
        raise SeveralFacesError(f"{photo.name}: {1 + len(rivals)} faces found; crop the photo to one")
    return [chosen] if face == "only" else [chosen, *rivals]


def _embed_photo(
    matcher: Matcher, source: Any, name: str | None, face: str | Face, hint: Hint, others: bool
) -> Template:
    photo = load_image(source, name)
    faces = choose(matcher, photo, face, hint)
    rivals = len(faces)
    if others and not hint and not isinstance(face, Face):
        faces += smaller_faces(matcher, photo, faces)
    chosen, *rest = _templates(matcher, source, photo, faces)
    count = rivals + sum(not each.fault for each in rest[rivals - 1 :])
    return replace(chosen, faces=count, others=tuple(each for each in rest if not each.fault))


def _templates(matcher: Matcher, source: Any, photo: Photo, faces: Sequence[Face]) -> list[Template]:
    return matcher.templates_of(list(zip(detailed(source, photo, faces), faces, strict=True)))
