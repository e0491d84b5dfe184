"""`mien verify`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mien.cli import options
from mien.cli.output import show, show_json
from mien.errors import DataError

if TYPE_CHECKING:
    from mien.model.model import Model
    from mien.model.result import Result

STATUS = {"same": 0, "different": 1, "unsure": 3}


def verify(
    a: Annotated[str, typer.Argument(metavar="A", help="A photo, a clip, or a folder of photos of one person.")],
    b: Annotated[str, typer.Argument(metavar="B", help="The same, for the other side.")],
    also_a: Annotated[
        list[str] | None, typer.Option("--also-a", "-a", metavar="PATH", help="More of the person in A. Repeatable.")
    ] = None,
    also_b: Annotated[
        list[str] | None, typer.Option("--also-b", "-b", metavar="PATH", help="More of the person in B. Repeatable.")
    ] = None,
    far: options.Far = None,
    frr: options.Frr = None,
    explain: Annotated[
        Path | None, typer.Option(metavar="OUT.png", help="Draw how much each region spoke for or against.")
    ] = None,
    model: options.Model = None,
    detector: options.Detector = None,
    face: options.Face = "largest",
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Decide whether A and B show the same person.

    Exits with 0 for same, 1 for different, 3 for unsure and 2 for any error.
    """
    from mien._internal.parallel import single_threaded
    from mien.model.loading import load

    sides = photos_in([a, *(also_a or [])]), photos_in([b, *(also_b or [])])
    chosen = load(model, detector=detector, face=face)
    extra = {}
    if explain is None:
        chosen.rates(far, frr)
        with single_threaded() if jobs else nullcontext():
            first, second = (_embedded(chosen, side, jobs) for side in sides)
            result = chosen.verify(first, second, far=far, frr=frr)
    else:
        from mien.cli.pictures import check_explanation, save_explanation
        from mien.model import explanation

        check_explanation(explain, [*sides[0], *sides[1]], overwrite=overwrite)
        with single_threaded() if jobs else nullcontext():
            explained = explanation.explain(chosen, *sides, far=far, frr=frr)
        save_explanation(explained.picture(), explain, overwrite=overwrite)
        result, extra = explained.result, {"regions": explained.regions}
    if json:
        show_json(result.to_dict() | extra)
    else:
        show(*in_words(result))
    raise typer.Exit(STATUS[result.verdict])


def photos_in(paths: Iterable[str | Path]) -> list[Path]:
    from mien.images.folders import find_photos

    photos: list[Path] = []
    for path in paths:
        if not (found := list(find_photos(path))):
            raise DataError(f"{path}: holds no photos")
        photos += found
    return photos


def _embedded(model: Model, photos: list[Path], jobs: int | None) -> list[Any]:
    """The templates of several photos, made on `jobs` threads. One photo, or too many, are left to `verify`."""
    from mien._internal.parallel import threaded
    from mien.model.inputs import MAX_POOLED

    return list(threaded(partial(model.embed, others=True), photos, jobs)) if 1 < len(photos) <= MAX_POOLED else photos


def in_words(result: Result) -> Iterator[str]:
    from mien.model.result import box_in_words

    yield {
        "same": f"same (at a false-accept rate of {100 * result.far:g}%)",
        "different": f"different (at a false-reject rate of {100 * result.frr:g}%)",
        "unsure": f"unsure: {result.reason}",
    }[result.verdict]
    yield f"  probability  {result.probability_in_words()}"
    yield f"  uncertainty  {result.uncertainty:.4f}"
    yield f"  score        {result.score:+.2f}"
    if result.may_match:
        yield f"  the other face has a probability of {min(result.may_match.probability, 0.9999):.4f}"
    for name, side in (("A", result.a), ("B", result.b)):
        if side.photos > 1:
            yield f"  {name}: pooled {side.photos} photos"
        if side.faces > 1:
            place = f"the one at {box_in_words(side.box)}" if side.box else "one of them"
            yield f"  {name}: {side.faces} faces; used {place}"
