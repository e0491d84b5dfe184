import io
import sys
from fractions import Fraction

import av
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from mien.errors import ImageError
from mien.video import is_video, sample_frames, timed_frames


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
    monkeypatch.setattr("mien.video.frames.DECODED_FRAMES", 20)
    found = numbers(sample_frames(clip(gap=500), 4))
    assert len(found) == 4 and found.max() < 22


@pytest.mark.parametrize("limit", ["containers.MAX_BYTES", "timeline.MAX_FRAMES", "containers.MAX_FRAME_PIXELS"])
def test_limits(limit, monkeypatch):
    monkeypatch.setattr(f"mien.video.{limit}", 3000 if "PIXELS" in limit else 10)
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


def timed_clip(stamps, container="mp4"):
    data = io.BytesIO()
    with av.open(data, "w", format=container) as output:
        stream = output.add_stream("libx264", 50, width=64, height=48, options={"crf": "5"})
        for index, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(np.dstack([picture(index)] * 3), "rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 50)
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return data.getvalue()


@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_a_variable_rate_is_sampled_by_time(container):
    stamps = [*range(0, 140, 7), *range(140, 200)]  # the first 20 frames take 70% of the time
    assert (numbers(sample_frames(timed_clip(stamps, container))) < 19.5).sum() == 11


@pytest.mark.parametrize("rate", [0.7, 5, 25, 100])
@pytest.mark.parametrize(
    ("container", "codec"),
    [("mp4", "libx264"), ("mpegts", "libx264"), ("webm", "libvpx"), ("avi", "mpeg4"), ("mpeg", "mpeg2video")],
)
def test_timed_frames_are_those_of_a_full_decoding(container, codec, rate):
    data = clip(container, codec, prepare=lambda stream: setattr(stream.codec_context, "max_b_frames", 2))
    with av.open(io.BytesIO(data)) as opened:
        every = [frame.reformat(format="gray", dst_color_range="JPEG").to_ndarray() for frame in opened.decode(video=0)]
    expected = sorted({int(tick * 25 / rate + 0.01) for tick in range(int(np.ceil(96 / 25 * rate)))})
    times, photos = zip(*timed_frames(data, rate), strict=True)
    np.testing.assert_allclose(times, np.array(expected) / 25, atol=1e-3)
    assert all(np.array_equal(photo.grey, every[index]) for photo, index in zip(photos, expected, strict=True))


def test_timed_frames_shrink_on_request():
    time, photo = next(timed_frames(clip(), max_side=40))
    assert (time, photo.grey.shape, photo.scale) == (0, (24, 32), 2)


@pytest.mark.parametrize("cut", [188 * 7, 188 * 30, 5000])
def test_a_stream_that_starts_midway(cut):
    found = numbers(sample_frames(clip("mpegts")[cut:], 8))
    assert len(found) == 8 and found[-1] > 85 and (np.diff(found) > 5).all()


def test_recordings_joined_end_to_end_keep_their_order():
    times, photos = zip(*timed_frames(clip("mpegts", frames=50) * 2, 2.5), strict=True)
    np.testing.assert_allclose(times, np.arange(10) * 0.4, atol=1e-3)
    np.testing.assert_allclose(numbers(photos), [0, 10, 20, 30, 40] * 2, atol=0.9)


@pytest.mark.parametrize("matrix", [8, 10, 14], ids=["YCgCo", "BT.2020-CL", "ICtCp"])
def test_unusual_colour_matrices(matrix):
    data = clip(frames=3, prepare=lambda stream: setattr(stream.codec_context, "colorspace", matrix))
    np.testing.assert_allclose(numbers(sample_frames(data)), range(3), atol=0.9)


def test_a_cut_mp4_gives_frames_only_if_its_index_came_first():
    data = clip(movflags="frag_keyframe+empty_moov")
    assert len(list(sample_frames(data[: data.rindex(b"mdat") + 30]))) == 16
    data = clip()
    with pytest.raises(ImageError, match="lacks its index"):
        list(sample_frames(data[: data.index(b"moov") - 100]))


def test_a_flat_photo_is_not_taken_for_a_transport_stream():
    assert not is_video(b"P5 100 100 255\n" + b"G" * 10000)
