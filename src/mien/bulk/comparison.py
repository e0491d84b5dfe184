"""Decisions in bulk, from a table of pairs to a table of verdicts."""

import os
from collections import Counter
from collections.abc import Iterator
from functools import cache

from mien._internal.files import PathLike, check_output
from mien._internal.spreadsheet import table_kind, write_table
from mien.bulk.workers import LOCAL, Outcome, Run, chunks, embed_each
from mien.datasets.tables import Pair, Pairs, read_pairs
from mien.model.model import Model
from mien.model.result import Result
from mien.model.template import Template

_FORMER_COLUMNS = ("a", "b", "verdict", "probability", "uncertainty", "score", "error")
COLUMNS = (*_FORMER_COLUMNS, "faces_a", "faces_b", "reason")
_BATCH = 1024
_VERDICTS = table_kind("a table from `mien compare`", COLUMNS, _FORMER_COLUMNS)


def compare_table(
    model: Model,
    table: PathLike,
    output: PathLike,
    run: Run = LOCAL,
    *,
    far: float | None = None,
    frr: float | None = None,
    overwrite: bool = False,
) -> dict[str, int]:
    """Write a row for each row of `table`. Returns how many are `same`, `different`, `unsure` and `failed`."""
    check_output(output, _VERDICTS, overwrite=overwrite, inputs=[table])
    pairs = read_pairs(table)
    counts = Counter(dict.fromkeys(("same", "different", "unsure", "failed"), 0))

    def row(pair: Pair, result: Result | str) -> tuple[object, ...]:
        counts["failed" if isinstance(result, str) else result.verdict] += 1
        if isinstance(result, str):
            return pair.a, pair.b, None, None, None, None, result, None, None, None
        figures = result.probability, result.uncertainty, result.score
        return pair.a, pair.b, result.verdict, *figures, None, result.a.faces, result.b.faces, result.reason

    rows = map(row, pairs, compare_each(model, pairs, run, far=far, frr=frr))
    write_table(output, COLUMNS, rows, kind=_VERDICTS, overwrite=overwrite)
    return dict(counts)


def compare_each(
    model: Model, pairs: Pairs, run: Run = LOCAL, *, far: float | None = None, frr: float | None = None
) -> Iterator[Result | str]:
    """Each pair's result, or why it has none. Each file is embedded, and its failure reported, once."""
    model.rates(far, frr)
    identity = cache(_identity)
    files = {identity(path): path for pair in pairs for path in pair.paths or ()}
    outcomes: dict[str, Outcome] = {}
    for outcome, file in zip(embed_each(model, files.values(), run, others=True), files, strict=True):
        if isinstance(outcome, str):
            run.on_error(outcome)
        outcomes[file] = outcome
        run.progress("Embedding", len(outcomes), len(files))
    for batch in chunks(pairs, _BATCH):
        sides = [
            [outcomes[identity(path)] for path in pair.paths] if pair.paths else [pair.error] * 2 for pair in batch
        ]
        good = [(a, b) for a, b in sides if isinstance(a, Template) and isinstance(b, Template)]
        results = iter(model.compare_pairs(good, far=far, frr=frr))
        for pair, both in zip(batch, sides, strict=True):
            if pair.error:
                run.on_error(pair.error)
            yield "; ".join(dict.fromkeys(side for side in both if isinstance(side, str))) or next(results)


def _identity(path: str) -> str:
    """The same for all spellings of a file's path."""
    return os.path.realpath(path) if os.path.exists(path) else path  # noqa: PTH110 (Path.exists can raise)
