"""Run the experiments, and keep each row as soon as it is measured."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from mien._internal.files import Kind, PathLike, check_output, starts_with, writing
from mien.datasets.folder import require_folder
from mien.datasets.text import read_text
from mien.errors import DataError, MienError
from mien.evaluation.bench import Bench
from mien.evaluation.cache import key_of
from mien.evaluation.papers import benchmarks, classifiers, identification, sweeps
from mien.evaluation.papers.charts import draw
from mien.evaluation.papers.lab import PHOTOS, Lab, Row, Steps
from mien.training.sources import Notify, warn

Results = dict[str, dict[str, Row]]

# Each experiment's steps, and the axis of its chart.
EXPERIMENTS: dict[str, tuple[Callable[[Lab], Steps], str | None]] = {
    "lfw": (benchmarks.lfw, None),
    "scales": (sweeps.scales, None),
    "ytf": (benchmarks.ytf, None),
    "identification": (identification.identification, None),
    "ablations": (sweeps.ablations, None),
    "code-length": (sweeps.code_length, "Bits"),
    "dictionary-size": (sweeps.dictionary_size, "Atoms"),
    "blocks": (sweeps.blocks, "Blocks along each side"),
    "cross-dataset": (sweeps.cross_dataset, None),
    "descriptors": (sweeps.descriptors, None),
    "classifiers": (classifiers.classifiers, None),
    "training-size": (classifiers.training_size, "Training pairs"),
}

_RESULTS = Kind("the results of `mien evaluate papers`", lambda path: _earlier(path) is not None, private=False)
_CHART = Kind("a chart from `mien evaluate papers`", starts_with(rb"\x89PNG.*Software\0Matplotlib"), private=False)


def run_experiments(
    data: PathLike,
    output: PathLike,
    bench: Bench | None = None,
    *,
    only: Sequence[str] = (),
    photos: int = PHOTOS,
    notify: Notify = warn,
    overwrite: bool = False,
) -> Results:
    """Write `results.json` and a chart for each experiment into `output`.

    A row that this code and these settings have already measured there is kept. One that fails holds an `error`.
    Sweeps learn from `photos` photos.
    """
    if unknown := [name for name in only if name not in EXPERIMENTS]:
        raise MienError(f"unknown experiment {unknown[0]!r}; choose from {', '.join(EXPERIMENTS)}")
    lab, file = Lab(require_folder(data), bench or Bench(), photos), Path(output) / "results.json"
    file.parent.mkdir(parents=True, exist_ok=True)
    charts = {name: file.with_name(f"papers-{name}.png") for name in only or EXPERIMENTS}
    for path, kind in ((file, _RESULTS), *((chart, _CHART) for chart in charts.values())):
        check_output(path, kind, overwrite=overwrite)
    results = _earlier(file) or {}
    key = key_of("run", lab.data.resolve(), lab.bench.finder_key, lab.bench.seed, photos)
    for name in only or EXPERIMENTS:
        steps, axis = EXPERIMENTS[name]
        planned, rows = dict(steps(lab)), {}
        earlier = {label: row for label, row in results.get(name, {}).items() if label in planned}
        for label, measure in planned.items():
            if earlier.get(label, {}).get("run") == key:
                rows[label] = earlier[label]
                continue
            try:
                rows[label] = measure() | {"run": key}
                notify(f"{name}: {label}: {rows[label]['accuracy']:.2%}")
            except MienError as error:
                rows[label] = {"error": str(error)}
                notify(f"{name}: {label}: not measured: {error}")
            results[name] = earlier | rows
            with writing(file, _RESULTS, overwrite=overwrite) as stream:
                stream.write(json.dumps(results, indent=1).encode())
        if measured := {label: row for label, row in rows.items() if "error" not in row}:
            with writing(charts[name], _CHART, overwrite=overwrite) as stream:
                draw(measured, axis).savefig(stream, format="png", dpi=100)
    return results


def _earlier(file: Path) -> Results | None:
    """The results in `file`, if this command wrote it."""
    if not file.exists():
        return None
    try:
        results: Results = json.loads(read_text(file))
        if all(
            name in EXPERIMENTS and all(row.keys() & {"run", "error"} for row in rows.values())
            for name, rows in results.items()
        ):
            return results
    except (DataError, ValueError, AttributeError):
        pass
    return None
