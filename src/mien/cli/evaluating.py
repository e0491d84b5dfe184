"""What the subcommands of `mien evaluate` share: their options, the system that these name, and the output."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Concatenate

from typer import Option

from mien.cli import options
from mien.cli.output import note, show, show_json
from mien.cli.progress import progress_bar
from mien.errors import MienError

if TYPE_CHECKING:
    from mien._internal.parallel import Progress
    from mien.evaluation.bench import Bench
    from mien.evaluation.method import System
    from mien.evaluation.outcome import Evaluation

Recipe = Annotated[str | None, Option(metavar="NAME", help="Train this recipe without the people it is tested on.")]
Given = Annotated[
    str | None, Option("--model", metavar="FILE", help="Test this model as it is. `default` is the bundled one.")
]
Protocol = Annotated[
    str | None,
    Option(
        metavar="unsupervised|restricted|unrestricted",
        help="Learn from no labels, listed pairs, or names (a folder has only these).",
    ),
]
TrainOn = Annotated[Path | None, Option(metavar="FOLDER", help="Train the recipe on these people instead.")]
Report = Annotated[Path | None, Option(metavar="OUT.html", help="Write a page with charts and the worst errors.")]
Scores = Annotated[Path | None, Option(metavar="OUT.csv", help="Write every pair's score.")]
CacheFolder = Annotated[
    Path | None, Option("--cache", metavar="DIR", help="Keep work here, to resume or share it. It holds faces.")
]
Seed = Annotated[int, Option("--seed", min=0, metavar="N", help="Seeds all training.")]

_NAMED = 10  # photos named on the terminal, for each list


@dataclass(frozen=True, kw_only=True)
class Job:
    """Each field is an option of every command that is decorated `with_job`."""

    model: Given = None
    recipe: Recipe = None
    protocol: Protocol = None
    train_on: TrainOn = None
    calibrate_on: options.CalibrateOn = None
    calibrate_on_crops: options.CalibrateOnCrops = None
    report: Report = None
    scores: Scores = None
    overwrite: options.Overwrite = False
    cache: CacheFolder = None
    seed: Seed = 0
    detector: options.Detector = None
    jobs: options.Jobs = None
    json: options.Json = False

    def run(
        self,
        evaluate: Callable[[Path, "System", "Bench"], "Evaluation"],
        root: Path,
        usual_recipe: str | None,
        usual_protocol: str,
        *,
        face: str = "centre",
        inputs: Sequence[Path | None] = (),
    ) -> None:
        """The usual recipe and protocol apply when none is named. With no recipe, the bundled model is tested."""
        from mien.datasets.folder import require_folder

        require_folder(root)
        self._check_outputs(inputs)
        with progress_bar() as progress:
            evaluation = evaluate(root, *self._system(usual_recipe, usual_protocol, face, progress))
        if self.json:
            show_json(evaluation.figures)
        else:
            _show_summary(evaluation)
            _name_photos("failed", evaluation.figures["failures"])
        _name_photos("left out", evaluation.figures["left_out"])
        if self.report:
            evaluation.write_report(self.report, overwrite=self.overwrite)
        if self.scores:
            evaluation.write_scores(self.scores, overwrite=self.overwrite)

    def _check_outputs(self, inputs: Sequence[Path | None]) -> None:
        from mien._internal.files import check_output
        from mien.evaluation.outcome import REPORT, SCORES

        for path, kind, suffixes in ((self.report, REPORT, (".html", ".htm")), (self.scores, SCORES, (".csv",))):
            if path:
                if path.suffix.lower() not in suffixes:
                    raise MienError(f"{path}: the name must end in {suffixes[0]}")
                check_output(path, kind, overwrite=self.overwrite, inputs=inputs)

    def _system(
        self, usual_recipe: str | None, usual_protocol: str, face: str, progress: "Progress"
    ) -> tuple["System", "Bench"]:
        from mien.evaluation.bench import Bench, finder_for
        from mien.evaluation.cache import Cache
        from mien.evaluation.method import Method, check_protocol
        from mien.model.loading import load
        from mien.model.recipes import find_recipe

        folders = [(folder, False) for folder in self.calibrate_on or ()]
        folders += [(folder, True) for folder in self.calibrate_on_crops or ()]
        retrained = bool(self.recipe or self.protocol or self.train_on or folders)
        if self.model and retrained:
            raise MienError("--model is tested as it is, so it takes no recipe, protocol or folders to train on")
        if self.model is not None or not (retrained or usual_recipe):
            model = load(self.model, detector=self.detector, face=face)
            return model, Bench(model.finder, Cache(self.cache), self.seed, self.jobs, progress)
        check_protocol(protocol := self.protocol or usual_protocol, calibrated=bool(folders))
        recipe = find_recipe(self.recipe or usual_recipe or "default")
        bench = Bench(finder_for(recipe, self.detector), Cache(self.cache), self.seed, self.jobs, progress)
        others = [bench.folder(folder, face, crops=crops) for folder, crops in folders]
        return Method(recipe, protocol, bench.folder(self.train_on, face) if self.train_on else None, others), bench


def with_job(command: Callable[Concatenate[Job, ...], None]) -> Callable[..., None]:
    """Add the fields of `Job` to a command's options, and hand them to it as its first argument.

    Typer reads options from a signature, and has no way to share a group of them.
    """
    shared = inspect.signature(Job).parameters
    _, *own = inspect.signature(command).parameters.values()
    parameters = [*own, *shared.values()]

    @wraps(command)
    def run(**given: Any) -> None:
        job = Job(**{name: given.pop(name) for name in shared})
        command(job, **given)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _show_summary(evaluation: "Evaluation") -> None:
    verdicts = {
        kind: ", ".join(f"{share} {outcome}" for outcome, share in shares.items())
        for kind, shares in evaluation.verdicts().items()
    }
    lines = verdicts | evaluation.summary()
    width = max(map(len, lines))
    show(*(f"{label:{width}}  {value}" for label, value in lines.items()), *evaluation.group_lines())
    for line in evaluation.figures["notes"]:
        note(line)


def _name_photos(fate: str, lines: Sequence[str]) -> None:
    for line in lines[:_NAMED]:
        note(f"{fate}: {line}")
    if len(lines) > _NAMED:
        note(f"{fate}: {len(lines) - _NAMED:,} more, which --json and --report list")
