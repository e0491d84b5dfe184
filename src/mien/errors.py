"""Errors that users can act on. Each message is one line that names the input and the cause."""


class MienError(ValueError):
    """Base of every error that mien raises for bad input."""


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
