"""Tell a clip by its content, and open it within limits."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import IO, TYPE_CHECKING

from mien.errors import ImageError
from mien.images import Encoded, open_binary
from mien.images.formats import is_photo

if TYPE_CHECKING:
    from av import Packet, VideoStream

MAX_BYTES = 4 * 10**9
MAX_FRAME_PIXELS = 40_000_000  # 8K
OVER_THE_LIMIT = f"over the limit of {MAX_FRAME_PIXELS // 10**6} megapixels"

_FRAME_PIXELS = ContextVar("frame_pixels", default=MAX_FRAME_PIXELS)
_FRAMES_HELD = 20  # H.264 and HEVC may refer to 16, and a few more are being decoded or converted
_START_BYTES = 6 * 204
_BOXES_SEARCHED = 100

# How each container starts, and FFmpeg's name for it. Naming the container keeps FFmpeg from reading
# a file as a playlist.
_CONTAINERS = [
    (re.compile(start, re.DOTALL), container)
    for start, container in [
        (rb"....(ftyp|moov|mdat|wide|free)", "mov"),
        (rb"\x1a\x45\xdf\xa3", "matroska"),
        (rb"RIFF....AVI ", "avi"),
        (rb"\x30\x26\xb2\x75", "asf"),
        (rb"FLV\x01", "flv"),
        (rb"OggS", "ogg"),
        (rb"\0\0\x01\xba", "mpeg"),
        # A recording may start anywhere, but each packet of 188, 192 or 204 bytes starts with "G".
        (rb".{,187}(G.{187}){5}|.{,191}(G.{191}){5}|.{,203}(G.{203}){5}", "mpegts"),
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


def _container_of(source: Encoded, name: str) -> str | None:
    with open_binary(source, name) as stream:
        start = stream.read(_START_BYTES)
    if is_photo(start):  # HEIC and AVIF share MP4's container
        return None
    return next((container for pattern, container in _CONTAINERS if pattern.match(start)), None)


@contextmanager
def frames_within(pixels: int) -> Iterator[None]:
    """In this block and thread, FFmpeg decodes no frame much over `pixels`, whatever size a clip has declared."""
    token = _FRAME_PIXELS.set(min(pixels, MAX_FRAME_PIXELS))
    try:
        yield
    finally:
        _FRAME_PIXELS.reset(token)


def frame_needs(source: Encoded, name: str) -> tuple[int, int]:
    """The pixels in a frame as the clip declares them, and the bytes that a decoder may hold for each."""
    with opened(source, name) as video:
        bits = video.format.padded_bits_per_pixel if video.format else 64
        return video.width * video.height, _FRAMES_HELD * bits // 8


@contextmanager
def opened(source: Encoded, name: str) -> Iterator[VideoStream]:
    """Yield the clip's first video track. FFmpeg's failure in the block becomes an ImageError."""
    kind = _container_of(source, name)
    if kind is None:
        raise ImageError(f"{name}: not a video (MP4, MOV, WebM, MKV, AVI, WMV, FLV, Ogg or MPEG)")
    try:
        import av
    except ImportError as error:
        raise ImageError(f"{name}: reading video needs PyAV: pip install 'mien[video]'") from error
    # FFmpeg's own limit is a little higher, because it counts padding, and reports only "invalid argument".
    limit = {"max_pixels": str(_FRAME_PIXELS.get() * 5 // 4)}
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
                video = videos[0]
                if video.width * video.height > MAX_FRAME_PIXELS:
                    raise ImageError(f"{name}: frames of {video.width} x {video.height} are {OVER_THE_LIMIT}")
                video.codec_context.options = limit
                video.codec_context.thread_count = 1  # callers work on several clips at once
                yield video
        # PyAV raises IndexError when damage makes a new track appear midway.
        except (av.FFmpegError, OSError, UnicodeError, IndexError) as error:
            cause = getattr(error, "strerror", None) or error
            if kind == "mov" and not _has_index(stream):
                cause = "it lacks its index, without which no frame can be read; was the recording cut short?"
            raise ImageError(f"{name}: the video is damaged or truncated ({cause})") from error


def packets(video: VideoStream) -> Iterator[Packet[VideoStream]]:
    """The track's packets, up to the place where the file was cut, if it was."""
    import av

    with suppress(av.EOFError, av.InvalidDataError):
        yield from (packet for packet in video.container.demux(video) if packet.size)  # type: ignore[attr-defined]


def _has_index(stream: IO[bytes]) -> bool:
    """Whether one of an MP4's top-level boxes is `moov`. Recorders write it last."""
    position, end = 0, stream.seek(0, os.SEEK_END)
    for _ in range(_BOXES_SEARCHED):
        stream.seek(min(position, end))
        header = stream.read(16)
        if header[4:8] == b"moov":
            return True
        size = int.from_bytes(header[:4])
        position += int.from_bytes(header[8:]) if size == 1 else size
    return False
