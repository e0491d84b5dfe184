"""Errors that users can act on. Each message is one line that names the input and the cause."""

import re

BASE64 = re.compile(r"[A-Za-z0-9+/=_\r\n-]{300,}")
"""A run of text that is far likelier to be an encoded photo than a name."""


class MienError(ValueError):
    """Base of every error that mien raises for bad input. No message carries a photo that was given as text."""

    def __init__(self, message: object = "", *details: object) -> None:
        super().__init__(BASE64.sub(lambda run: f"{run[0][:24]}...{run[0].rstrip()[-8:]}", str(message)), *details)


class ImageError(MienError):
    """An image or video can't be read."""


class NoFaceError(MienError):
    """An image shows no face that mien can find."""


class SeveralFacesError(MienError):
    """An image shows several faces where exactly one is needed."""


class ModelError(MienError):
    """A model file or template is damaged, too new, or belongs to another embedding."""


class DataError(MienError):
    """A folder, list or table lacks what the job needs."""


class NoGainError(DataError):
    """Adapting or calibrating did no better on held-out people. `before` and `after` hold the figures."""

    before: dict[str, float]
    after: dict[str, float]


class GalleryError(MienError):
    """A gallery can't be opened or changed."""


class GalleryUnavailableError(GalleryError):
    """A gallery's database is down, out of reach or locked. The same call may succeed later."""
