"""A chart of an experiment's rows."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure

from mien.evaluation.papers.lab import Row
from mien.evaluation.reports.plots import DIFFERENT, INK, SAME, chart

_MEASURES = ("accuracy", "standard_error")


def draw(rows: Mapping[str, Row], axis: str | None) -> Figure:
    """Accuracy, with its standard error: along `axis` if there is one, else a dot for each row."""
    series = list(dict.fromkeys(row.get("series") for row in rows.values()))
    names = list(dict.fromkeys(row.get("name", label) for label, row in rows.items()))
    figure, axes = chart(axis, "Accuracy, %") if axis else chart("Accuracy, %", "")
    for name, colour in zip(series, (SAME, DIFFERENT, INK), strict=False):
        chosen = {label: row for label, row in rows.items() if row.get("series") == name}
        accuracy, error = (100 * np.array([row.get(key) or 0 for row in chosen.values()]) for key in _MEASURES)
        if axis:
            axes.errorbar([row["x"] for row in chosen.values()], accuracy, error, fmt="o-", color=colour, label=name)
        else:
            places = [names.index(row.get("name", label)) for label, row in chosen.items()]
            axes.errorbar(accuracy, places, xerr=error, fmt="o", color=colour, label=name)
    if not axis:
        axes.set_yticks(range(len(names)), names)
        axes.set_ylim(len(names) - 0.5, -0.5)
        figure.set_size_inches(6, 1.2 + 0.25 * len(names))
    elif max(xs := [row["x"] for row in rows.values()]) > 20 * min(xs):
        axes.set_xscale("log")
    if any(series):
        figure.legend(frameon=False, fontsize=8.5, labelcolor=INK, ncols=3, loc="outside upper center")
    return figure
