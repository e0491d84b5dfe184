"""One level of the pyramid, cut down to the part that its patches cover."""

from dataclasses import dataclass

import numpy as np

from mien._internal.arrays import Array, Bytes, Floats
from mien.faces.geometry import as_points
from mien.faces.warp import GRID, bend

_STIFFNESS = 0.03
_STEADY_POINTS = 60  # the inner lips fold the spline when the mouth closes


@dataclass(frozen=True)
class Rigid:
    """The face as it is, enlarged by `zoom`. Patches move with the landmarks."""

    zoom: float
    knots: Floats
    anchors: Floats

    @classmethod
    def around(cls, anchors: Floats, mean: Array, zoom: float, reach: float) -> "Rigid":
        """Room for patches that `reach` this far from anchors, which stray from their place on the `mean` shape."""
        return cls(zoom, _grid(anchors @ as_points(mean) * zoom, reach + 6 * zoom + 2) / np.float32(zoom), anchors)

    def draw(self, chips: Bytes, landmarks: Floats) -> tuple[Bytes, Floats]:
        """The picture of each chip, and the anchors in it."""
        places = (self.anchors @ landmarks - self.knots[:, 0, 0]) * np.float32(self.zoom)
        return bend(chips, self.knots[None]), places


@dataclass(frozen=True)
class Frontal:
    """The face bent onto the mean shape by a thin-plate spline, which undoes most of a turn or a smile."""

    spline: Floats
    places: Floats

    @classmethod
    def around(cls, anchors: Floats, mean: Array, zoom: float, reach: float) -> "Frontal":
        places = anchors @ as_points(mean) * zoom
        x, y = grid = _grid(places, reach + 2)
        spline = _spline(mean[:_STEADY_POINTS], (x + 1j * y).ravel() / zoom)
        return cls(np.ascontiguousarray(spline.T).reshape(-1, *x.shape), (places - grid[:, 0, 0]).astype(np.float32))

    def draw(self, chips: Bytes, landmarks: Floats) -> tuple[Bytes, Floats]:
        points, rows, columns = self.spline.shape
        knots = landmarks[:, :points].transpose(0, 2, 1) @ self.spline.reshape(points, -1)
        return bend(chips, knots.reshape(-1, 2, rows, columns)), self.places[None].repeat(len(chips), 0)


CANVASES: dict[str, type[Rigid] | type[Frontal]] = {"rigid": Rigid, "frontal": Frontal}


def _grid(places: Array, margin: float) -> Floats:
    """x and y of knots that reach `margin` beyond the `places`."""
    (left, top), (right, bottom) = np.floor(places.min(axis=0) - margin), places.max(axis=0) + margin + GRID
    return np.array(np.meshgrid(np.arange(left, right, GRID), np.arange(top, bottom, GRID)), np.float32)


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
