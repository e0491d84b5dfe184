"""Sample upright grey frames from a clip, in bounded time and memory.

A first pass lists the packets without decoding them, because a clip's stated duration may be wrong
or, from a browser's recorder, absent. A second pass decodes only from the key frame before each
chosen packet up to that packet.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np

from mien._internal.arrays import Bools, Bytes
from mien.errors import ImageError
from mien.images import Encoded, Photo, name_of, open_binary, reduction

if TYPE_CHECKING:
    from av import Packet, VideoFrame, VideoStream
    from av.video.reformatter import VideoReformatter

MAX_BYTES = 4 * 10**9
MAX_FRAMES = 500_000  # over four hours at 30 frames a second
MAX_FRAME_PIXELS = 40_000_000  # 8K
DECODED_PIXELS = 10**9  # the decoding budget of one clip: about 500 frames of 1080p
DECODED_FRAMES = 4000

# How each container starts, and FFmpeg's name for it. Naming the container keeps FFmpeg from reading
# a file as a playlist. HEIC and AVIF photos share MP4's container, and differ in their brands.
_CONTAINERS = [
    (re.compile(start, re.DOTALL), container)
    for start, container in [
        (rb"....(ftyp(?!he[iv][cxms]|m[is]f1|avi[fs]|crx )|moov|mdat|wide|free)", "mov"),
        (rb"\x1a\x45\xdf\xa3", "matroska"),
        (rb"RIFF....AVI ", "avi"),
        (rb"\x30\x26\xb2\x75", "asf"),
        (rb"FLV\x01", "flv"),
        (rb"OggS", "ogg"),
        (rb"\0\0\x01\xba", "mpeg"),
        (rb"G\x40.{186}G.{187}G|....G\x40.{190}G.{191}G", "mpegts"),
    ]
]


def is_video(source: object) -> bool:
    """Whether `source` is the path or bytes of a clip, going by its content. Never raises."""
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        return False
    try:
        return _container_of(source, "") is not None
    except (ImageError, OSError):
        return False


def sample_frames(source: Encoded, count: int = 16, name: str | None = None) -> Iterator[Photo]:
    """Up to `count` frames spread evenly over the clip, in order, leaving out blank and damaged ones.

    Each Photo's original is the frame as a player shows it: upright, with square pixels. Where key
    frames are too far apart for the decoding budget, the samples move closer to them.
    """
    if count < 1:
        raise ValueError("count must be at least 1")
    name = name or name_of(source)
    with _opened(source, name) as video:
        pixels = max(video.width * video.height, 1)
        if pixels > MAX_FRAME_PIXELS:
            raise ImageError(f"{name}: frames are over the limit of {MAX_FRAME_PIXELS // 10**6} megapixels")
        keys, shown = _list_packets(video, name)
    decode, keep = _plan(keys, shown, count, min(DECODED_FRAMES, DECODED_PIXELS // pixels))
    found = False
    with _opened(source, name) as video:
        from av.video.reformatter import VideoReformatter

        scaler = VideoReformatter()  # `frame.reformat` shares one, whose threads a forked process would wait for
        for frame in _decode(video, decode, keep):
            grey, scale = _upright_grey(scaler, frame, float(video.sample_aspect_ratio or 1))
            if not frame.is_corrupt and grey.min() < grey.max():
                found = True
                yield Photo(grey, float(scale), name)
    if not found:
        raise ImageError(f"{name}: the video's frames are blank or damaged")


def _container_of(source: Encoded, name: str) -> str | None:
    with open_binary(source, name) as stream:
        start = stream.read(400)
    return next((container for pattern, container in _CONTAINERS if pattern.match(start)), None)


@contextmanager
def _opened(source: Encoded, name: str) -> Iterator[VideoStream]:
    kind = _container_of(source, name)
    if kind is None:
        raise ImageError(f"{name}: not a video (MP4, MOV, WebM, MKV, AVI, WMV, FLV, Ogg or MPEG)")
    try:
        import av
    except ImportError as error:
        raise ImageError(f"{name}: reading video needs PyAV: pip install 'mien[video]'") from error
    limit = {"max_pixels": str(MAX_FRAME_PIXELS)}
    with open_binary(source, name) as stream:
        if stream.seek(0, os.SEEK_END) > MAX_BYTES:
            raise ImageError(f"{name}: the video is over the limit of {MAX_BYTES // 10**9} GB")
        stream.seek(0)
        try:
            # With no protocol allowed, FFmpeg can open nothing that the file refers to.
            options = {"protocol_whitelist": "none", **limit}
            with av.open(stream, "r", format=kind, options=options) as container:
                covers = av.stream.Disposition.attached_pic
                videos = [v for v in container.streams.video if v.codec_context and not v.disposition & covers]
                if not videos:
                    raise ImageError(f"{name}: the file has no video track that can be decoded")
                videos[0].codec_context.options = limit
                videos[0].codec_context.thread_count = 1  # callers work on several clips at once
                yield videos[0]
        # PyAV raises IndexError when damage makes a new track appear midway.
        except (av.FFmpegError, OSError, UnicodeError, IndexError) as error:
            cause = getattr(error, "strerror", None) or error
            raise ImageError(f"{name}: the video is damaged or truncated ({cause})") from error


def _packets(video: VideoStream) -> Iterator[Packet[VideoStream]]:
    return (packet for packet in video.container.demux(video) if packet.size)  # type: ignore[attr-defined]


def _list_packets(video: VideoStream, name: str) -> tuple[Bools, Bools]:
    """For each packet: is it a key frame, and is it shown (a trimmed clip hides some)?"""
    keys, shown = [], []
    for packet in _packets(video):
        keys.append(packet.is_keyframe)
        shown.append(not packet.is_discard)
        if len(keys) > MAX_FRAMES:
            raise ImageError(f"{name}: the video is over the limit of {MAX_FRAMES:,} frames")
    if not any(shown):
        raise ImageError(f"{name}: the video is damaged or truncated (it has no frames)")
    return np.array(keys), np.array(shown)


def _plan(keys: Bools, shown: Bools, count: int, budget: int) -> tuple[Bools, Bools]:
    """Which packets to decode, about `budget` at most, and which of those to keep."""
    candidates = np.flatnonzero(shown)
    count = min(count, len(candidates))
    targets = candidates[((np.arange(count) + 0.5) * len(candidates) / count).astype(int)]
    starts = np.maximum.accumulate(np.where(keys, np.arange(len(keys)), 0))[targets]
    runs = {start: targets[starts == start] - start for start in np.unique(starts)}
    shrink = min(1.0, budget / sum(offsets[-1] + 1 for offsets in runs.values()))
    decode, keep = np.zeros((2, len(keys)), bool)
    for start, offsets in runs.items():
        chosen = start + (offsets * shrink).astype(int)
        decode[start : chosen[-1] + 1] = True
        keep[chosen] = True
    return decode, keep


def _decode(video: VideoStream, decode: Bools, keep: Bools) -> Iterator[VideoFrame]:
    from av import InvalidDataError

    owed = 0  # a decoder hands frames back a few packets late
    run_ends = decode & ~np.append(decode[1:], False)
    for index, packet in zip(range(np.flatnonzero(decode)[-1] + 1), _packets(video), strict=False):
        if not decode[index]:
            continue
        try:
            frames = video.decode(packet)
            owed += int(keep[index])
        except InvalidDataError:
            frames = []
        if run_ends[index]:
            frames += video.decode(None)
            video.codec_context.flush_buffers()
        if owed:
            yield from frames[-owed:]
            owed = 0 if run_ends[index] else max(owed - len(frames), 0)


def _upright_grey(scaler: VideoReformatter, frame: VideoFrame, pixel_aspect: float) -> tuple[Bytes, int]:
    width = max(round(frame.width * pixel_aspect), 1)
    scale = reduction(width, frame.height)
    size = max(round(width / scale), 1), max(round(frame.height / scale), 1)
    grey = scaler.reformat(frame, *size, "gray", interpolation="AREA", dst_color_range="JPEG", threads=1).to_ndarray()
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        # A stored pixel (x, y) is shown at (a x + c y, b x + d y).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        if abs(b) > abs(a):
            grey, a, d = grey.T, c, b
        grey = grey[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.array(grey, np.uint8, order="C"), scale
