"""Public-domain portraits that matplotlib and scikit-image ship, as the bytes of files."""

import io
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import av
from PIL import Image

_FILES = {
    "hopper": ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg"),
    "collins": ("skimage", "data/astronaut.png"),
    "coffee": ("skimage", "data/coffee.png"),
}


def encoded(image, kind="JPEG", **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def picture(who):
    package, file = _FILES[who]
    return Image.open(Path(find_spec(package).origin).parent / file).convert("RGB")


@cache
def photo(who, turn=0):
    """Each `turn`, in degrees, gives another file of the same person."""
    return encoded(picture(who).rotate(turn, Image.Resampling.BICUBIC), quality=90)


@cache
def couple():
    """Hopper, whose face is the larger, and to her right Collins."""
    both = Image.new("RGB", (1024, 600))
    both.paste(picture("hopper").rotate(-3), (0, 0))
    both.paste(picture("collins").crop((60, 0, 400, 400)).resize((512, 600)).rotate(3), (512, 0))
    return encoded(both, quality=90)


def clip(who, size=(512, 600)):
    content = io.BytesIO()
    with av.open(content, "w", format="mp4") as container:
        stream = container.add_stream("mpeg4", 5, width=size[0], height=size[1], bit_rate=2_000_000)
        for turn in range(3):
            container.mux(stream.encode(av.VideoFrame.from_image(picture(who).rotate(turn))))
        container.mux(stream.encode())
    return content.getvalue()


def files(**fields):
    """For httpx: each field is the bytes of a file, or a list of them."""
    return [
        (field, (f"{field}{index}.jpg", content))
        for field, contents in fields.items()
        for index, content in enumerate(contents if isinstance(contents, list) else [contents])
    ]
