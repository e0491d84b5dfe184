"""`mien evaluate` and its subcommands."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from mien.cli import options
from mien.cli.output import FAILED, note, show, show_json
from mien.cli.progress import progress_bar
from mien.errors import MienError

if TYPE_CHECKING:
    from mien.evaluation.bench import Bench
    from mien.evaluation.method import Subject
    from mien.evaluation.outcome import Evaluation

app = Typer(help="Measure a model or a recipe, on your own photos or on a benchmark.", rich_markup_mode=None)

Root = Annotated[Path, Argument(metavar="ROOT", help="The collection's folder.")]
Recipe = Annotated[str | None, Option(metavar="NAME", help="Train this recipe without the people it is tested on.")]
Given = Annotated[str | None, Option("--model", metavar="FILE", help="Test this model as it is.")]
Protocol = Annotated[
    str | None,
    Option(metavar="unsupervised|restricted|unrestricted", help="Learn from no labels, listed pairs, or names."),
]
TrainOn = Annotated[Path | None, Option(metavar="FOLDER", help="Train the recipe on these people instead.")]
Report = Annotated[Path | None, Option(metavar="OUT.html", help="Write a page with charts and the worst errors.")]
Scores = Annotated[Path | None, Option(metavar="OUT.csv", help="Write every pair's score.")]
CacheFolder = Annotated[
    Path | None, Option("--cache", metavar="DIR", help="Keep work here, to resume or share it. It holds faces.")
]
Seed = Annotated[int, Option("--seed", min=0, metavar="N", help="Seeds all training.")]


@app.command()
def folder(
    root: Annotated[Path, Argument(metavar="FOLDER", help="Photos, laid out as FOLDER/person/photo.jpg.")],
    model: options.Model = None,
    recipe: Recipe = None,
    folds: Annotated[int, Option(min=2, metavar="N", help="Folds of people, for a recipe.")] = 5,
    groups: Annotated[Path | None, Option(metavar="CSV", help="Columns person,group: gives rates per group.")] = None,
    face: options.Face = "largest",
    protocol: Annotated[str | None, Option(hidden=True)] = None,
    train_on: TrainOn = None,
    calibrate_on: options.CalibrateOn = None,
    calibrate_on_crops: options.CalibrateOnCrops = None,
    report: Report = None,
    scores: Scores = None,
    cache: CacheFolder = None,
    seed: Seed = 0,
    detector: options.Detector = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Every pair of your own photos, with the bundled model, a given one, or a cross-validated recipe."""
    given = locals()
    from mien.datasets.folder import read_people
    from mien.datasets.tables import read_groups
    from mien.evaluation.folder import evaluate_folder
    from mien.evaluation.outcome import check_exportable

    table = read_groups(groups) if groups else None
    if scores:
        check_exportable(scores, math.comb(len(read_people(root).paths), 2))
    _run(partial(evaluate_folder, root, groups=table, face=face, folds=folds), (None, "unrestricted"), **given)


@app.command()
def lfw(
    root: Root,
    recipe: Recipe = None,
    protocol: Protocol = None,
    view: Annotated[int, Option(min=1, max=2, metavar="1|2", help="1 is for tuning, 2 for reporting.")] = 2,
    model: Given = None,
    train_on: TrainOn = None,
    calibrate_on: options.CalibrateOn = None,
    calibrate_on_crops: options.CalibrateOnCrops = None,
    report: Report = None,
    scores: Scores = None,
    cache: CacheFolder = None,
    seed: Seed = 0,
    detector: options.Detector = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Labeled Faces in the Wild. By default the recipe `default`, unrestricted, retrained for each fold."""
    given = locals()
    from mien.evaluation.lfw import evaluate_lfw

    _run(partial(evaluate_lfw, root, view=view), ("default", "unrestricted"), **given)


@app.command()
def ytf(
    root: Root,
    recipe: Recipe = None,
    protocol: Protocol = None,
    frames: Annotated[int, Option(min=1, metavar="N", help="The most frames taken from a video.")] = 16,
    model: Given = None,
    train_on: TrainOn = None,
    calibrate_on: options.CalibrateOn = None,
    calibrate_on_crops: options.CalibrateOnCrops = None,
    report: Report = None,
    scores: Scores = None,
    cache: CacheFolder = None,
    seed: Seed = 0,
    detector: options.Detector = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """YouTube Faces, in ten splits. By default the recipe `slbfle`, restricted."""
    given = locals()
    from mien.evaluation.ytf import evaluate_ytf

    _run(partial(evaluate_ytf, root, frames=frames), ("slbfle", "restricted"), **given)


@app.command()
def feret(
    root: Root,
    recipe: Recipe = None,
    protocol: Protocol = None,
    lists: Annotated[Path | None, Option(metavar="DIR", help="CSU's lists and eyes. [default: under ROOT]")] = None,
    model: Given = None,
    train_on: TrainOn = None,
    calibrate_on: options.CalibrateOn = None,
    calibrate_on_crops: options.CalibrateOnCrops = None,
    report: Report = None,
    scores: Scores = None,
    cache: CacheFolder = None,
    seed: Seed = 0,
    detector: options.Detector = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """FERET's four probe sets against its gallery. By default the recipe `slbfle`, unsupervised."""
    given = locals()
    from mien.evaluation.search import evaluate_feret

    _run(partial(evaluate_feret, root, lists=lists), ("slbfle", "unsupervised"), **given)


@app.command()
def pasc(
    root: Root,
    recipe: Recipe = None,
    protocol: Protocol = None,
    query: Annotated[Path | None, Option(metavar="XML", help="[default: *query*.xml under ROOT]")] = None,
    target: Annotated[Path | None, Option(metavar="XML", help="[default: *target*.xml under ROOT]")] = None,
    eyes: Annotated[Path | None, Option(metavar="CSV", help="Columns file,left_x,left_y,right_x,right_y.")] = None,
    model: Given = None,
    train_on: TrainOn = None,
    calibrate_on: options.CalibrateOn = None,
    calibrate_on_crops: options.CalibrateOnCrops = None,
    report: Report = None,
    scores: Scores = None,
    cache: CacheFolder = None,
    seed: Seed = 0,
    detector: options.Detector = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """PaSC's query set against its target set. By default the recipe `slbfle`, unsupervised."""
    given = locals()
    from mien.evaluation.search import evaluate_pasc

    _run(partial(evaluate_pasc, root, query=query, target=target, eyes=eyes), ("slbfle", "unsupervised"), **given)


@app.command()
def papers(
    data: Annotated[Path, Argument(metavar="DATA", help="A folder that holds lfw, orl, yaleb and ytf.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="For results.json and the plots.")],
    only: Annotated[list[str] | None, Option(metavar="NAME", help="Run only this experiment. Repeatable.")] = None,
    photos: Annotated[int, Option(min=100, metavar="N", help="How many photos the sweeps learn from.")] = 2000,
    cache: CacheFolder = None,
    seed: Seed = 0,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Rerun the experiments of both papers. Run it again to carry on where it stopped."""
    from mien.evaluation.bench import Bench
    from mien.evaluation.cache import Cache
    from mien.evaluation.papers.run import run_experiments

    with progress_bar() as progress:
        bench = Bench(cache=Cache(cache), seed=seed, jobs=jobs, progress=progress)
        results = run_experiments(data, output, bench, only=only or (), photos=photos, notify=note)
    if json:
        show_json(results)
    else:
        show(f"wrote {output / 'results.json'}: {', '.join(results)}")
    if any("error" in row for name in only or results for row in results[name].values()):
        raise Exit(FAILED)


def _run(
    evaluate: Callable[[Subject, Bench], Evaluation],
    usual: tuple[str | None, str],
    *,
    root: Path,
    report: Path | None,
    scores: Path | None,
    json: bool,
    **chosen: Any,
) -> None:
    """`usual` is the recipe and protocol that apply when none is named. With no recipe, a model is tested."""
    from mien.datasets.folder import require_folder

    require_folder(root)
    _check_outputs(report, scores, chosen.get("groups"), chosen.get("eyes"))
    with progress_bar() as progress:
        evaluation = evaluate(*_prepare(usual, progress, **chosen))
    if json:
        show_json(evaluation.figures)
    else:
        lines = evaluation.summary()
        width = max(map(len, lines))
        show(*(f"{label:{width}}  {value}" for label, value in lines.items()), *evaluation.group_lines())
        for line in (*evaluation.figures["failures"][:10], *evaluation.figures["notes"]):
            note(line)
    if report:
        evaluation.write_report(report)
    if scores:
        evaluation.write_scores(scores)


def _prepare(
    usual: tuple[str | None, str],
    progress: Callable[[str, int, int], None],
    *,
    recipe: str | None,
    model: str | None,
    train_on: Path | None,
    calibrate_on: list[str] | None,
    calibrate_on_crops: list[str] | None,
    cache: Path | None,
    seed: int,
    detector: str | None,
    jobs: int | None,
    protocol: str | None = None,
    face: str = "centre",
    **_: Any,
) -> tuple[Subject, Bench]:
    from mien.evaluation.bench import Bench, finder_for
    from mien.evaluation.cache import Cache
    from mien.evaluation.method import Method, check_protocol
    from mien.model.loading import load
    from mien.model.recipes import find_recipe

    folders = [(folder, False) for folder in calibrate_on or ()] + [(each, True) for each in calibrate_on_crops or ()]
    retrained = bool(recipe or protocol or train_on or folders)
    if model and retrained:
        raise MienError("--model is tested as it is, so it takes no recipe, protocol or folders to train on")
    if model or not (retrained or usual[0]):
        loaded = load(model, detector=detector, face=face)
        return loaded, Bench(loaded.finder, Cache(cache), seed, jobs, progress)
    check_protocol(protocol := protocol or usual[1], calibrated=bool(folders))
    found = find_recipe(recipe or usual[0] or "default")
    bench = Bench(finder_for(found, detector), Cache(cache), seed, jobs, progress)
    others = [bench.folder(folder, face, crops=crops) for folder, crops in folders]
    return Method(found, protocol, bench.folder(train_on, face) if train_on else None, others), bench


def _check_outputs(report: Path | None, scores: Path | None, *inputs: Path | None) -> None:
    from mien._internal.files import check_writable

    for path, suffixes in ((report, (".html", ".htm")), (scores, (".csv",))):
        if path:
            check_writable(path)
            if path.suffix.lower() not in suffixes:
                raise MienError(f"{path}: the name must end in {suffixes[0]}")
            if any(given and given.resolve() == path.resolve() for given in inputs):
                raise MienError(f"{path}: is an input; give the output another name")
