"""`mien evaluate` and its subcommands."""

import math
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from mien.cli import options
from mien.cli.evaluating import CacheFolder, Job, Seed, with_job
from mien.cli.output import FAILED, note, show, show_json
from mien.cli.progress import progress_bar

app = Typer(help="Measure a model or a recipe, on your own photos or on a benchmark.", rich_markup_mode=None)

Root = Annotated[Path, Argument(metavar="ROOT", help="The collection's folder.")]


@app.command()
@with_job
def folder(
    job: Job,
    root: Annotated[Path, Argument(metavar="FOLDER", help="Photos, laid out as FOLDER/person/photo.jpg.")],
    folds: Annotated[int, Option(min=2, metavar="N", help="Folds of people, for a recipe.")] = 5,
    groups: Annotated[Path | None, Option(metavar="CSV", help="Columns person,group: gives rates per group.")] = None,
    face: options.Face = "largest",
) -> None:
    """Every pair of your own photos, with the bundled model, a given one, or a cross-validated recipe."""
    from mien.datasets.folder import read_people
    from mien.datasets.tables import read_groups
    from mien.evaluation.folder import evaluate_folder
    from mien.evaluation.outcome import check_exportable

    table = read_groups(groups) if groups else None
    if job.scores:
        check_exportable(job.scores, math.comb(len(read_people(root).paths), 2))
    evaluate = partial(evaluate_folder, groups=table, face=face, folds=folds)
    job.run(evaluate, root, None, "unrestricted", face=face, inputs=[groups])


@app.command()
@with_job
def lfw(
    job: Job,
    root: Root,
    view: Annotated[int, Option(min=1, max=2, metavar="1|2", help="1 is for tuning, 2 for reporting.")] = 2,
) -> None:
    """Labeled Faces in the Wild. By default the recipe `default`, unrestricted, retrained for each fold."""
    from mien.evaluation.lfw import evaluate_lfw

    job.run(partial(evaluate_lfw, view=view), root, "default", "unrestricted")


@app.command()
@with_job
def ytf(
    job: Job,
    root: Root,
    frames: Annotated[int, Option(min=1, metavar="N", help="The most frames taken from a video.")] = 16,
) -> None:
    """YouTube Faces, in ten splits. By default the recipe `slbfle`, restricted."""
    from mien.evaluation.ytf import evaluate_ytf

    job.run(partial(evaluate_ytf, frames=frames), root, "slbfle", "restricted")


@app.command()
@with_job
def feret(
    job: Job,
    root: Root,
    lists: Annotated[Path | None, Option(metavar="DIR", help="CSU's lists and eyes. [default: under ROOT]")] = None,
) -> None:
    """FERET's four probe sets against its gallery. By default the recipe `slbfle`, unsupervised."""
    from mien.evaluation.search import evaluate_feret

    job.run(partial(evaluate_feret, lists=lists), root, "slbfle", "unsupervised")


@app.command()
@with_job
def pasc(
    job: Job,
    root: Root,
    query: Annotated[Path | None, Option(metavar="XML", help="[default: *query*.xml under ROOT]")] = None,
    target: Annotated[
        Path | None, Option(metavar="XML", help="[default: *target*.xml under ROOT, else the query]")
    ] = None,
    eyes: Annotated[Path | None, Option(metavar="CSV", help="Columns file,left_x,left_y,right_x,right_y.")] = None,
) -> None:
    """PaSC's query set against its target set. By default the recipe `slbfle`, unsupervised."""
    from mien.evaluation.search import evaluate_pasc

    evaluate = partial(evaluate_pasc, query=query, target=target, eyes=eyes)
    job.run(evaluate, root, "slbfle", "unsupervised", inputs=[eyes])


@app.command()
def papers(
    data: Annotated[Path, Argument(metavar="DATA", help="A folder that holds lfw, orl, yaleb and ytf.")],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="For results.json and the plots.")],
    only: Annotated[list[str] | None, Option(metavar="NAME", help="Run only this experiment. Repeatable.")] = None,
    photos: Annotated[int, Option(min=100, metavar="N", help="How many photos the sweeps learn from.")] = 2000,
    cache: CacheFolder = None,
    seed: Seed = 0,
    jobs: options.Jobs = None,
    overwrite: options.Overwrite = False,
    json: options.Json = False,
) -> None:
    """Rerun the experiments of both papers. Run it again to carry on where it stopped."""
    from mien.evaluation.bench import Bench
    from mien.evaluation.cache import Cache
    from mien.evaluation.papers.run import run_experiments

    with progress_bar() as progress:
        bench = Bench(cache=Cache(cache), seed=seed, jobs=jobs, progress=progress)
        results = run_experiments(data, output, bench, only=only or (), photos=photos, notify=note, overwrite=overwrite)
    if json:
        show_json(results)
    else:
        show(f"wrote {output / 'results.json'}: {', '.join(results)}")
    if any("error" in row for name in only or results for row in results[name].values()):
        raise Exit(FAILED)
