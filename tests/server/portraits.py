"""Public-domain portraits that matplotlib and scikit-image ship, as the bytes of files."""

import io
from functools import cache
from importlib.util import find_spec
from pathlib import Path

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


def twins():
    both = Image.new("RGB", (1024, 600))
    for left in (0, 512):
        both.paste(picture("hopper"), (left, 0))
    return encoded(both)


def files(**fields):
    """For httpx: each field is the bytes of a file, or a list of them."""
    return [
        (field, (f"{field}{index}.jpg", content))
        for field, contents in fields.items()
        for index, content in enumerate(contents if isinstance(contents, list) else [contents])
    ]
