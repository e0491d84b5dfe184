"""Identification in bulk."""

from collections.abc import Iterator, Sequence

from mien._internal.files import PathLike
from mien.bulk.workers import LOCAL, Run, embed_each
from mien.gallery.gallery import Gallery
from mien.gallery.identification import Identification, check_options


def identify_each(
    gallery: Gallery,
    paths: Sequence[PathLike],
    run: Run = LOCAL,
    *,
    far: float | None = None,
    top: int = 5,
    face: str | None = None,
) -> Iterator[Identification | str]:
    """Who is in each file, or why it has no answer."""
    check_options(gallery.model, far, top)
    for done, outcome in enumerate(embed_each(gallery.model, paths, run, face), 1):
        if isinstance(outcome, str):
            run.on_error(outcome)
        yield outcome if isinstance(outcome, str) else gallery.identify(outcome, far, top)
        run.progress("Identifying", done, len(paths))
