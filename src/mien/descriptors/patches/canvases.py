"""One level of the Gaussian pyramid, cut down to the part that its patches cover."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mien.arrays import Array, Bytes, Floats
from mien.faces.geometry import as_points

_GRID = 4  # the spline is evaluated at every fourth pixel, and interpolated
_STIFFNESS = 0.3
_STEADY_POINTS = 60  # the inner lips fold the spline when the mouth closes


@dataclass(frozen=True)
class Rigid:
    """The face as it is, enlarged by `zoom`. Patches move with the landmarks."""

    zoom: float
    corner: Floats
    width: int
    height: int
    anchors: Floats

    @classmethod
    def around(cls, anchors: Floats, mean: Array, zoom: float, reach: float) -> "Rigid":
        """Room for patches that `reach` this far from anchors, which stray from their place on the `mean` shape."""
        corner, width, height = _frame(anchors @ as_points(mean) * zoom, reach + 6 * zoom + 2)
        return cls(zoom, corner, width, height, anchors)

    def draw(self, chip: Bytes, landmarks: Floats) -> tuple[Bytes, Floats]:
        """The picture of a chip that is `smooth` enough, and the anchors in it."""
        matrix = np.array([[self.zoom, 0, -self.corner[0]], [0, self.zoom, -self.corner[1]]])
        size = self.width, self.height
        picture = cv2.warpAffine(chip, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        return np.asarray(picture), self.anchors @ landmarks * np.float32(self.zoom) - self.corner


@dataclass(frozen=True)
class Frontal:
    """The face bent onto the mean shape by a thin-plate spline, which undoes most of a turn or a smile."""

    zoom: float
    spline: Floats
    places: Floats

    @classmethod
    def around(cls, anchors: Floats, mean: Array, zoom: float, reach: float) -> "Frontal":
        places = anchors @ as_points(mean) * zoom
        corner, width, height = _frame(places, reach + 2)
        y, x = np.mgrid[0:height:_GRID, 0:width:_GRID] + (_GRID - 1) / 2
        spline = _spline(mean[:_STEADY_POINTS], (x + corner[0] + 1j * (y + corner[1])).ravel() / zoom)
        return cls(zoom, spline.reshape(*x.shape, -1), (places - corner).astype(np.float32))

    def draw(self, chip: Bytes, landmarks: Floats) -> tuple[Bytes, Floats]:
        rows, columns, points = self.spline.shape
        coarse = (self.spline.reshape(-1, points) @ landmarks[:points]).reshape(rows, columns, 2)
        sources = cv2.resize(coarse, None, fx=_GRID, fy=_GRID)
        picture = cv2.remap(chip, sources, _NO_MAP, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return np.asarray(picture), self.places


_NO_MAP = np.empty(0, np.float32)
CANVASES: dict[str, type[Rigid] | type[Frontal]] = {"rigid": Rigid, "frontal": Frontal}


def _frame(places: Array, margin: float) -> tuple[Floats, int, int]:
    corner = np.floor(places.min(axis=0) - margin)
    width, height = np.ceil(places.max(axis=0) + margin - corner)
    return corner.astype(np.float32), int(width), int(height)


def smooth(chip: Bytes, zoom: float) -> Bytes:
    """Blur so that the level keeps half a pixel of blur at its own size."""
    return chip if zoom > 0.85 else np.asarray(cv2.GaussianBlur(chip, (0, 0), 0.5 * math.sqrt(zoom**-2 - 1)))


def _spline(knots: Array, places: Array) -> Floats:
    """The linear map from where the knots have gone to where the places go (Bookstein 1989)."""
    centre, unit = knots.mean(), np.ptp(knots.imag) / 2
    knots, places = (knots - centre) / unit, (places - centre) / unit

    def basis(z: Array) -> Array:
        r = np.abs(z[:, None] - knots).astype(np.float64)
        return np.column_stack([r * r * np.log(r + 1e-9), np.ones(len(z)), z.real, z.imag])

    count, top = len(knots), basis(knots)
    system = np.vstack([top + _STIFFNESS * np.eye(*top.shape), np.pad(top[:, count:].T, ((0, 0), (0, 3)))])
    return (basis(places) @ np.linalg.inv(system)[:, :count]).astype(np.float32)
