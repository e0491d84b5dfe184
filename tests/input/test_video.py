import io
import sys
from fractions import Fraction

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from mien import video
from mien.errors import ImageError
from mien.video import is_video, sample_frames


def picture(index):
    """Black with a white top left corner, and a lower half whose shade tells the frame's number."""
    grey = np.zeros((48, 64), np.uint8)
    grey[:16, :16] = 255
    grey[24:] = 20 + 2 * index
    return grey


def clip(container="mp4", codec="libx264", frames=96, gap=12, prepare=None, draw=picture, **options):
    data = io.BytesIO()
    with av.open(data, "w", format=container, options=options) as output:
        stream = output.add_stream(codec, 25, width=64, height=48, bit_rate=2_000_000)
        stream.codec_context.gop_size = gap
        if prepare:
            prepare(stream)
        for index in range(frames):
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.dstack([draw(index)] * 3), "rgb24")))
        output.mux(stream.encode())
    return data.getvalue()


def numbers(photos):
    return np.array([(photo.grey[32:].mean() - 20) / 2 for photo in photos])


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("mp4", "libx264", {}),
        ("mov", "libx264", {"gap": 500}),
        ("webm", "libvpx", {"live": "1"}),  # no duration and no index, as browsers record
        ("avi", "mpeg4", {}),
        ("mpegts", "libx264", {}),
        ("mpeg", "mpeg2video", {}),
        ("flv", "flv", {}),
        ("asf", "wmv2", {}),
    ],
)
def test_frames_are_spread_evenly(container, codec, options, tmp_path):
    path = tmp_path / "李雷: clip.jpg"
    path.write_bytes(clip(container, codec, **options))
    assert is_video(path) and is_video(path.read_bytes())
    np.testing.assert_allclose(numbers(sample_frames(path, 4)), [12, 36, 60, 84], atol=4)
    assert len(list(sample_frames(path))) == 16


def test_short_clip_gives_each_frame_once():
    np.testing.assert_allclose(numbers(sample_frames(clip(frames=5))), range(5), atol=0.9)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation(turns, mirror):
    data = clip(frames=1, prepare=lambda stream: stream.set_display_rotation(90 * turns, hflip=mirror))
    (photo,) = sample_frames(data)
    expected = np.rot90(picture(0), turns)[:, :: -1 if mirror else 1]
    assert photo.grey.flags.c_contiguous and photo.grey.flags.writeable
    assert np.abs(photo.grey.astype(int) - expected).mean() < 3


def test_wide_pixels_become_square():
    data = clip(frames=1, prepare=lambda s: setattr(s.codec_context, "sample_aspect_ratio", Fraction(3, 2)))
    assert next(sample_frames(data)).grey.shape == (48, 96)


def test_decoding_keeps_to_its_budget(monkeypatch):
    monkeypatch.setattr(video, "DECODED_FRAMES", 20)
    found = numbers(sample_frames(clip(gap=500), 4))
    assert len(found) == 4 and found.max() < 22


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_FRAMES", "MAX_FRAME_PIXELS"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(video, limit, 10)
    with pytest.raises(ImageError, match="over the limit"):
        list(sample_frames(clip()))


def test_photos_are_not_videos():
    image, heic, avif = Image.fromarray(picture(0)), io.BytesIO(), io.BytesIO()
    pillow_heif.from_pillow(image).save(heic)
    image.save(avif, "AVIF")
    assert not any(map(is_video, [heic.getvalue(), avif.getvalue(), image, picture(0), b"", "missing.mp4"]))


def test_playlist_is_not_followed(tmp_path):
    (tmp_path / "real.mp4").write_bytes(clip())
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(ImageError, match="not a video"):
        list(sample_frames(tmp_path / "list.mp4"))


def test_truncated_and_blank_clips():
    with pytest.raises(ImageError, match=r"^door: .*truncated"):
        list(sample_frames(clip()[:900], name="door"))
    with pytest.raises(ImageError, match="blank"):
        list(sample_frames(clip(draw=lambda _: np.zeros((48, 64), np.uint8))))


def test_missing_extra_says_what_to_install(monkeypatch):
    data = clip(frames=1)
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(ImageError, match=r"mien\[video\]"):
        list(sample_frames(data))
