"""Decode the frames that a plan chooses, and as few others as the codec allows."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from mien._internal.arrays import Bools, Bytes
from mien._internal.parallel import Progress, silent
from mien.errors import ImageError, MienError
from mien.images import MAX_SIDE, Encoded, Photo, name_of, reduction
from mien.video.containers import OVER_THE_LIMIT, opened, packets
from mien.video.timeline import Timeline, read_timeline

if TYPE_CHECKING:
    from av import VideoFrame, VideoStream
    from av.video.reformatter import VideoReformatter

DECODED_PIXELS = 10**9  # the decoding budget of `sample_frames`: about 500 frames of 1080p
DECODED_FRAMES = 4000

_UNSPECIFIED = 2  # FFmpeg's AVCOL_SPC_UNSPECIFIED
# Codecs that mark the frames on which no other depends. In HEVC that mark holds only within a temporal layer.
_SKIPPABLE = frozenset({"h264", "mpeg1video", "mpeg2video", "mpeg4"})


def sample_frames(source: Encoded, count: int = 16, name: str | None = None) -> Iterator[Photo]:
    """Up to `count` frames spread evenly over the clip's time, in order, leaving out blank and damaged ones.

    Each Photo's original is the frame as a player shows it: upright, with square pixels. Where key
    frames are too far apart for the decoding budget, the samples move closer to them.
    """
    if count < 1:
        raise MienError("count must be at least 1")
    name = name or name_of(source)
    timeline = read_timeline(source, name)
    budget = min(DECODED_FRAMES, DECODED_PIXELS // max(timeline.pixels, 1))
    for _, photo in _photos(source, name, timeline, timeline.within(budget, timeline.spread(count)), MAX_SIDE):
        yield photo


def timed_frames(
    source: Encoded, rate: float = 5.0, name: str | None = None, *, max_side: int = MAX_SIDE
) -> Iterator[tuple[float, Photo]]:
    """The frame on show at each tick of `rate` a second, through the whole clip, with the second at which it appears.

    A frame that lasts for several ticks comes once, and blank and damaged ones are left out. Frames are halved until
    they fit `max_side`.
    """
    for start, _, photo in lasting_frames(source, rate, name, max_side=max_side):
        yield start, photo


def lasting_frames(
    source: Encoded, rate: float, name: str | None = None, *, max_side: int = MAX_SIDE, progress: Progress = silent
) -> Iterator[tuple[float, float, Photo]]:
    """As `timed_frames`, with the seconds at which each frame appears and at which the next tick's frame does."""
    name = name or name_of(source)
    check_rate(rate)
    timeline = read_timeline(source, name)
    keep = timeline.on_show(rate)
    starts = np.sort(timeline.times[keep])
    ends = np.append(starts, timeline.duration)
    for start, photo in _photos(source, name, timeline, keep, max_side):
        yield start, float(ends[np.searchsorted(starts, start, "right")]), photo
        progress("Following faces, in seconds", int(start), int(timeline.duration))


def frames_at(source: Encoded, times: Collection[float], name: str | None = None) -> Iterator[tuple[float, Photo]]:
    """The frames that `timed_frames` gave with these `times`, in the clip's order."""
    name = name or name_of(source)
    timeline = read_timeline(source, name)
    if (keep := timeline.shown & np.isin(timeline.times, list(times))).any():
        yield from _photos(source, name, timeline, keep, MAX_SIDE)


def check_rate(rate: float, name: str = "rate") -> None:
    if not 0 < rate < math.inf:
        raise MienError(f"{name} must be a positive number of frames a second, not {rate}")


def _photos(
    source: Encoded, name: str, timeline: Timeline, keep: Bools, max_side: int
) -> Iterator[tuple[float, Photo]]:
    found = False
    with opened(source, name) as video:
        from av.video.reformatter import VideoReformatter

        scaler = VideoReformatter()  # `frame.reformat` shares one, whose threads a forked process would wait for
        for time, frame in _decode(video, timeline, keep):
            grey, scale = _upright_grey(scaler, frame, float(video.sample_aspect_ratio or 1), max_side)
            if not frame.is_corrupt and grey.min() < grey.max():
                found = True
                yield time, Photo(grey, float(scale), name)
    if not found:
        cause = "blank or damaged" if timeline.pixels else f"damaged, or {OVER_THE_LIMIT}"
        raise ImageError(f"{name}: the video's frames are {cause}")


def _decode(video: VideoStream, timeline: Timeline, keep: Bools) -> Iterator[tuple[float, VideoFrame]]:
    """The frame of each kept packet. Where one gives none, as an interlaced frame's second half doesn't, the next."""
    wanted = np.append(np.sort(timeline.times[keep]), np.inf)
    due = wanted[0]
    for frame in _decode_needed(video, timeline, keep):
        if frame.pts is not None and (time := float(timeline.times[frame.pts])) >= due:
            due = wanted[np.searchsorted(wanted, time, "right")]
            yield time, frame


def _decode_needed(video: VideoStream, timeline: Timeline, keep: Bools) -> Iterator[VideoFrame]:
    """Frames in the order of showing, each with the number of its packet as `pts`."""
    from av import FFmpegError

    needed, codec = timeline.needed(keep), video.codec_context
    run_ends = needed & ~np.append(needed[1:], False)
    skippable = codec.name in _SKIPPABLE
    for index, packet in zip(range(np.flatnonzero(needed)[-1] + 1), packets(video), strict=False):
        if not needed[index]:
            continue
        packet.pts = index
        codec.skip_frame = "NONREF" if skippable and not keep[index] else "DEFAULT"
        frames = []
        with suppress(FFmpegError):  # a damaged packet costs only its own frames
            frames += video.decode(packet)
        if run_ends[index]:
            with suppress(FFmpegError):
                frames += video.decode(None)
            codec.flush_buffers()
        skippable = skippable and not any(frame.interlaced_frame for frame in frames)
        yield from frames


def _upright_grey(scaler: VideoReformatter, frame: VideoFrame, pixel_aspect: float, max_side: int) -> tuple[Bytes, int]:
    width = max(round(frame.width * pixel_aspect), 1)
    scale = reduction(width, frame.height, max_side)
    size = max(round(width / scale), 1), max(round(frame.height / scale), 1)
    frame.colorspace = _UNSPECIFIED  # grey needs only the first plane, and FFmpeg refuses matrices such as ICtCp
    grey = scaler.reformat(frame, *size, "gray", interpolation="AREA", dst_color_range="JPEG", threads=1).to_ndarray()
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        # A stored pixel (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            grey, a, d = grey.T, c, b
        grey = grey[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.array(grey, np.uint8, order="C"), scale
