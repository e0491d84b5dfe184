"""An evaluation as one HTML page that needs no other file and fetches nothing."""

import base64
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from mien._internal.arrays import Doubles
from mien.errors import ImageError
from mien.evaluation.measures import GroupRates, Reliability, ScoreCounts
from mien.evaluation.reports import plots
from mien.images import Source, load_colour
from mien.video import is_video, sample_frames

_THUMBNAIL = (240, 240)


@dataclass(frozen=True, eq=False)
class Mistake:
    """A pair to show as two photos. Clips are shown by their middle frame."""

    a: Source
    b: Source
    same: bool  # the truth
    score: float
    captions: tuple[str, str] = ("", "")


@dataclass(frozen=True, eq=False, kw_only=True)
class ReportData:
    """What the page shows. All text is plain text, and a part that isn't given is left out."""

    title: str
    figures: Mapping[str, str]  # label to formatted value, as in {"Accuracy": "93.1% ± 0.4"}; the first 4 are large
    counts: ScoreCounts  # gives the ROC, the DET curve and the histograms
    verdicts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # the leading table, by row and column
    notes: Sequence[str] = ()  # sentences on the data, the model and what the figures mean
    threshold: float | None = None  # marked on the histograms; the one that `groups` were counted at
    reliability: Reliability | None = None
    cmc: Doubles | None = None  # from `measures.cmc`
    groups: Sequence[GroupRates] = ()
    mistakes: Sequence[Mistake] = ()  # worst first; their photos are embedded in the page
    omitted: Sequence[str] = ()  # a line for each photo that gave no face or was left out


def render(data: ReportData) -> str:
    environment = Environment(
        loader=PackageLoader("mien.evaluation.reports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters.update(svg=_svg, thumbnail=_thumbnail, percent=_percent)
    return environment.get_template("report.html").render(data=data, charts=_charts(data))


def _charts(data: ReportData) -> dict[str, Figure]:
    roc = data.counts.roc()
    charts = {
        "roc": plots.roc_plot(roc),
        "det": plots.det_plot(roc),
        "scores": plots.score_plot(data.counts, data.threshold),
    }
    if data.reliability is not None:
        charts["reliability"] = plots.reliability_plot(data.reliability)
    if data.cmc is not None:
        charts["cmc"] = plots.cmc_plot(data.cmc)
    return charts


def _percent(rate: float) -> str:
    return np.format_float_positional(100 * rate, precision=3 if rate >= 0.1 else 2, fractional=False, trim="-") + "%"


def _svg(figure: Figure) -> str:
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", metadata={"Date": None})
    return _data_address("image/svg+xml", stream)


def _thumbnail(source: Source) -> str | None:
    """None for a photo that can no longer be read, which is no reason to lose the report."""
    try:
        if is_video(source):
            source = next(sample_frames(source, 1)).grey  # type: ignore[arg-type]
        image = load_colour(source, max_side=2 * max(_THUMBNAIL))
    except ImageError:
        return None
    image.thumbnail(_THUMBNAIL)
    stream = io.BytesIO()
    image.save(stream, "JPEG", quality=85)
    return _data_address("image/jpeg", stream)


def _data_address(kind: str, stream: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"
