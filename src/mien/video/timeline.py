"""When each packet of a clip is shown, and which packets a choice of frames needs.

The packets are listed without being decoded, because a clip's stated duration and rate may be wrong or, from a
browser's recorder, absent.
"""

from array import array
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from mien._internal.arrays import Bools, Doubles, Indices
from mien.errors import ImageError
from mien.images import Encoded
from mien.video.containers import opened, packets

MAX_FRAMES = 500_000  # over four hours at 30 frames a second

_USUAL_STEP = 1 / 25  # seconds, for a clip that states no times
_CLOCK_JUMP = 10  # seconds; as in FFmpeg, a longer step in an MPEG stream is a reset of its clock, not a pause
_MOST_REORDERED = 16  # places by which a frame may be stored ahead of its turn
_ROUNDING = 1e-3  # seconds; Matroska rounds times to this


@dataclass(frozen=True, eq=False)
class Timeline:
    """Each array has an entry for each packet, in the order of decoding."""

    times: Doubles  # seconds from the first frame shown
    keys: Bools  # decoding can start here
    shown: Bools  # a trimmed clip hides some packets, and one that was cut starts with some that can't be decoded
    duration: float
    pixels: int  # in a frame; 0 if unknown

    def on_show(self, rate: float, phase: float = 0.0) -> Bools:
        """The packets that are on show at the times `(phase + k) / rate`."""
        order = np.flatnonzero(self.shown)[np.argsort(self.times[self.shown], kind="stable")]
        ticks_before = np.ceil((np.append(self.times[order], self.duration) - _ROUNDING) * rate - phase)
        keep = np.zeros_like(self.shown)
        keep[order[np.diff(ticks_before) > 0]] = True
        keep[order[0]] |= not keep.any()
        return keep

    def spread(self, count: int) -> Bools:
        """The packets in the middle of `count` equal spans of time, or all if there are no more than that."""
        return self.shown if self.shown.sum() <= count else self.on_show(count / self.duration, 0.5)

    def within(self, budget: int, keep: Bools) -> Bools:
        """`keep`, moved towards the key frames as far as it takes to decode about `budget` packets at most."""
        shrink = budget / self.needed(keep).sum()
        if shrink >= 1:
            return keep
        chosen, starts = np.flatnonzero(keep), self._starts[keep]
        moved = np.zeros_like(keep)
        moved[starts + ((chosen - starts) * shrink).astype(int)] = True
        return moved

    def needed(self, keep: Bools) -> Bools:
        """The packets from each kept one's key frame to the one after it, which may be its interlaced second half."""
        chosen = np.flatnonzero(keep)
        stops = chosen + 1 + ~np.append(self.keys, True)[chosen + 1]
        size = len(keep) + 1
        open_runs = np.cumsum(np.bincount(self._starts[keep], minlength=size) - np.bincount(stops, minlength=size))
        return open_runs[:-1] > 0

    @cached_property
    def _starts(self) -> Indices:
        """Where decoding starts for each packet. One that is shown before its key frame needs the group before."""
        latest = np.maximum.accumulate(np.where(self.keys, np.arange(len(self.keys)), 0))
        return np.where(self.times < self.times[latest], latest[np.maximum(latest - 1, 0)], latest)


def read_timeline(source: Encoded, name: str) -> Timeline:
    rows = array("d")
    with opened(source, name) as video:
        for count, packet in enumerate(packets(video)):
            if count == MAX_FRAMES:
                raise ImageError(f"{name}: the video is over the limit of {MAX_FRAMES:,} frames")
            stamp = next((stamp for stamp in (packet.pts, packet.dts) if stamp is not None), np.nan)
            rows.extend((stamp, packet.duration or 0, packet.is_keyframe, packet.is_discard))
        unit, pixels = float(video.time_base or 0), video.width * video.height
        clock_resets = video.container.format.name in ("mpeg", "mpegts")
    stamps, lengths, keys, hidden = np.reshape(rows, (-1, 4)).T
    shown = hidden == 0
    if not shown.any():
        raise ImageError(f"{name}: the video is damaged or truncated (it has no frames)")
    times, step = _steady(stamps * unit, clock_resets)
    first = int(keys.argmax())
    decodable = shown & (np.arange(len(times)) >= first) & (times >= times[first])
    shown = decodable if decodable.any() else shown
    times -= times[shown].min()
    last = np.flatnonzero(shown)[times[shown].argmax()]
    return Timeline(times, keys > 0, shown, float(times[last] + max(lengths[last] * unit, step)), pixels)


def _steady(times: Doubles, clock_resets: bool) -> tuple[Doubles, float]:
    """`times` with missing ones filled in and resets of the clock taken out, and the usual step between frames."""
    known = np.flatnonzero(np.isfinite(times))
    steps = np.diff(np.unique(times[known]))
    if not len(steps):
        return np.arange(len(times), dtype=np.float64) * _USUAL_STEP, _USUAL_STEP
    step = float(np.median(steps))
    times = np.interp(np.arange(len(times)), known, times[known])
    if clock_resets:
        jumps = np.diff(times, prepend=times[0])
        resets = (jumps > _CLOCK_JUMP) | (jumps < -_MOST_REORDERED * step)
        parts = np.split(times, np.flatnonzero(resets))
        for before, part in pairwise(parts):
            part += before.max() + step - part.min()  # each is a view of `times`
    return times, step
