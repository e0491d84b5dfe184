"""Public-domain portraits that installed packages ship, so that these tests need no download."""

import io
from importlib.resources import files
from pathlib import Path

import av
import numpy as np
from PIL import Image

HOPPER = Path(files("matplotlib") / "mpl-data" / "sample_data" / "grace_hopper.jpg")
COLLINS = Path(files("skimage") / "data" / "astronaut.png")
FACELESS = [COLLINS.with_name(name) for name in ("coffee.png", "brick.png", "rocket.jpg", "page.png", "coins.png")]
YUNET = "models/face_detection_yunet_2023mar.onnx"

_HEADS = {HOPPER: (75, 25, 455, 405), COLLINS: (115, 5, 335, 225)}


def head(path, side=240):
    """A square RGB image with the face in the middle, about 0.42 of its width."""
    with Image.open(path) as image:
        return image.convert("RGB").resize((side, side), Image.Resampling.LANCZOS, _HEADS[path])


def retaken(path, take):
    """Another photo of the same face: tilted and sized by the small number `take`."""
    return head(path, 240 + 9 * take).rotate(2 * take, Image.Resampling.BICUBIC)


def scene(*placed, size=(640, 320)):
    """A grey canvas with each `(portrait, side, left, top)` on it."""
    canvas = Image.new("RGB", size, "grey")
    for path, side, left, top in placed:
        canvas.paste(head(path, side), (left, top))
    return canvas


def filmed(frames):
    """The bytes of an MP4 clip."""
    data = io.BytesIO()
    with av.open(data, "w", format="mp4") as output:
        stream = output.add_stream("mpeg4", 10, width=frames[0].width, height=frames[0].height, bit_rate=8_000_000)
        for frame in frames:
            output.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(frame), "rgb24")))
        output.mux(stream.encode())
    return data.getvalue()
