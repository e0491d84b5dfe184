"""The report's charts. Each function returns a Figure, and none touches matplotlib's global state."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from scipy.special import ndtri

from mien._internal.arrays import Doubles
from mien.evaluation.measures import Reliability, Roc, ScoreCounts

SAME, DIFFERENT, INK, FAINT = "#1f6fb2", "#d9731a", "#48525e", "#e3e7ec"
_PERCENT = FuncFormatter(lambda value, _: f"{np.format_float_positional(100 * value, 6, trim='-')}%")


def roc_plot(roc: Roc) -> Figure:
    figure, axes = chart("False accepts", "True accepts")
    false, true = _thinned(roc)
    left = min(max(false[false > 0].min(), 1e-6), 0.01)
    axes.plot(np.maximum(false, left / 10), true, color=SAME, linewidth=2)
    axes.set(xscale="log", xlim=(left, 1), ylim=(0, 1.02))
    axes.minorticks_off()
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.yaxis.set_major_formatter(_PERCENT)
    return figure


def det_plot(roc: Roc) -> Figure:
    """Both error rates on normal-deviate axes, where two Gaussian classes give a straight line."""
    figure, axes = chart("False accepts", "False rejects")
    false, true = _thinned(roc)
    rates = np.array([0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8])
    ticks, labels = ndtri(rates), [_PERCENT(rate) for rate in rates]
    x, y = ndtri(np.clip([false, 1 - true], 1e-9, 1 - 1e-9))
    y = np.maximum(y, ticks[0])  # a curve with no false rejects runs along the floor
    axes.plot(ticks, ticks, color=INK, linewidth=0.8, linestyle=":")
    axes.plot(x, y, color=SAME, linewidth=2)
    axes.set_xticks(ticks, labels)
    axes.set_yticks(ticks, labels)
    axes.set(xlim=(ticks[0] - 0.05, ticks[-1]), ylim=(ticks[0] - 0.05, ticks[-1]))
    return figure


def cmc_plot(rates: Doubles) -> Figure:
    figure, axes = chart("Rank", "Found within that rank")
    axes.plot(np.arange(1, len(rates) + 1), rates, color=SAME, linewidth=2, marker="o", markersize=3.5)
    axes.set_ylim(max(rates[0] - 0.1, 0), 1.005)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.yaxis.set_major_formatter(_PERCENT)
    return figure


def score_plot(counts: ScoreCounts, threshold: float | None = None) -> Figure:
    figure, axes = chart("Score", "Share of pairs of that kind")
    kinds = [(counts.different, DIFFERENT, "Different people"), (counts.same, SAME, "Same person")]
    # A few far-out scores, such as a duplicate photo's, go in the end bins.
    ends = [np.quantile(counts.levels, [0.001, 0.999], weights=n, method="inverted_cdf") for n, _, _ in kinds]
    scores = counts.levels.clip(np.min(ends), np.max(ends))
    for number, colour, label in kinds:
        shares, edges = np.histogram(scores, 50, weights=number / number.sum())
        axes.stairs(shares, edges, fill=True, color=colour, alpha=0.6, label=label)
    if threshold is not None and np.isfinite(threshold):
        axes.axvline(threshold, color=INK, linewidth=1, linestyle="--", label="Threshold")
    axes.yaxis.set_major_formatter(_PERCENT)
    axes.legend(frameon=False, fontsize=8.5, labelcolor=INK, ncols=3, loc="lower center", bbox_to_anchor=(0.45, 1))
    return figure


def reliability_plot(reliability: Reliability) -> Figure:
    figure, axes = chart("Stated probability", "Share that were the same person")
    stated, observed, weight = reliability.bins()
    axes.plot([0, 1], [0, 1], color=INK, linewidth=0.8, linestyle=":")
    axes.plot(stated, observed, color=SAME, linewidth=1.2)
    axes.scatter(stated, observed, 10 + 300 * weight, color=SAME, clip_on=False, zorder=3)
    axes.xaxis.set_major_formatter(_PERCENT)
    axes.yaxis.set_major_formatter(_PERCENT)
    return figure


def chart(x: str, y: str) -> tuple[Figure, Axes]:
    figure = Figure((4.6, 3.4), layout="constrained")
    axes = figure.add_subplot()
    axes.set_xlabel(x, color=INK)
    axes.set_ylabel(y, color=INK)
    axes.grid(color=FAINT)
    axes.set_axisbelow(True)
    axes.tick_params(colors=INK, length=0, pad=6, labelsize=8.5)
    for spine in axes.spines.values():
        spine.set_visible(False)
    return figure, axes


def _thinned(roc: Roc) -> tuple[Doubles, Doubles]:
    """At most a few thousand of the curve's points, evenly spread on normal-deviate axes."""
    along = ndtri(np.clip([roc.false_accepts, roc.true_accepts], 1e-9, 1 - 1e-9)).sum(axis=0)
    steps = np.flatnonzero(np.diff(np.floor(along * 100)))
    keep = np.unique(np.concatenate([[0, len(along) - 1], steps, steps + 1]))
    return roc.false_accepts[keep], roc.true_accepts[keep]
