"""From a photo to its faces: detect, locate landmarks, reject false hits, choose one, align it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from mien._internal.arrays import Array, Bytes, Floats
from mien.errors import MienError, NoFaceError, SeveralFacesError
from mien.faces import ibug
from mien.faces.aligned import CHIP, Aligned
from mien.faces.detection import Detector, Proposal
from mien.faces.geometry import Transform, as_complex, as_points, bounds, fill_box, fit_similarity
from mien.faces.landmarks import LandmarkLocator
from mien.faces.scrutiny import holds_up
from mien.faces.warp import resample
from mien.images import Photo

Hint = Mapping[str, ArrayLike]

CHOICES = ("largest", "centre", "only")
LEAST_CONFIDENCE = 0.5
_SURE = 0.98  # below this the landmarks are fitted again, from where they ended
# Below this confidence a fit is scrutinised, and may have this spread. A box or weak hit has less evidence.
_DETECTED, _BOXED = (0.99, 0.04), (0.999, 0.03)
_RIVAL = 0.5  # a face counts as a rival from this share of the chosen one's width
_MOST_TILT = math.radians(50)
# Boxes come loose or tight. These starts, as size and drop, span from a whole head to eyes and mouth only.
_BOX_STARTS = ((0.9, 0.1), (0.75, 0.12), (1.15, 0.12), (1.0, 0.0), (0.55, 0.05))


@dataclass(frozen=True, eq=False)
class Face:
    """In pixels of the upright photo. `box` is x, y, width and height, from the brows to the chin."""

    box: tuple[float, float, float, float]
    landmarks: Floats
    confidence: float

    @property
    def size(self) -> float:
        return (self.box[2] + self.box[3]) / 2

    @property
    def centre(self) -> complex:
        return complex(self.box[0] + self.box[2] / 2, self.box[1] + self.box[3] / 2)

    def to_dict(self) -> dict[str, object]:
        """For JSON, to a hundredth of a pixel."""
        box, landmarks = (np.array(pixels, float).round(2).tolist() for pixels in (self.box, self.landmarks))
        return {"box": box, "landmarks": landmarks, "confidence": round(float(self.confidence), 4)}


@dataclass(frozen=True, eq=False)
class _Fit:
    shape: Array
    pose: Transform
    confidence: float

    def covers(self, point: complex) -> bool:
        return abs(point - self.pose[1]) < 0.5 * abs(self.pose[0])


@dataclass(frozen=True)
class FaceFinder:
    """Without a `detector` the whole photo is the face's box. Without a `locator`, YuNet's points are used."""

    detector: Detector | None
    locator: LandmarkLocator | None

    def all(self, photo: Photo) -> list[Face]:
        """Every face, largest first."""
        return [self._face(photo, fit) for fit in self._search(photo.grey, None)]

    def one(self, photo: Photo, choice: str = "largest") -> tuple[Face, int]:
        """The chosen face, and how many faces, itself included, are at least half as wide."""
        faces = self.rivals(photo, choice)
        if choice == "only" and len(faces) > 1:
            raise SeveralFacesError(f"{photo.name}: {len(faces)} faces found; crop the photo to one")
        return faces[0], len(faces)

    def rivals(self, photo: Photo, choice: str) -> list[Face]:
        """The chosen face, then the others that are at least half as wide."""
        fits = self._search(photo.grey, check_choice(choice))
        if not fits:
            raise NoFaceError(f"{photo.name}: no face found")
        if choice == "centre":
            fits.sort(key=lambda fit: abs(fit.pose[1] - _middle(photo.grey)))
        return [self._face(photo, fit) for fit in fits if abs(fit.pose[0]) >= _RIVAL * abs(fits[0].pose[0])]

    def given(self, photo: Photo, hint: Hint) -> Face:
        """The face at a `box`, `eyes` or `landmarks` found elsewhere."""
        if len(hint) != 1:
            raise MienError("give only one of box, eyes and landmarks")
        [(kind, place)] = hint.items()
        return {"box": self._in_box, "eyes": self._at_eyes, "landmarks": self._at_landmarks}[kind](photo, place)

    def _in_box(self, photo: Photo, box: ArrayLike) -> Face:
        """The face in a box (x, y, width, height) found elsewhere."""
        x, y, width, height = photo.box_from_original(_numbers(photo, "box", box, (4,)))
        if min(width, height) < 1:
            raise MienError(f"{photo.name}: the box needs a positive width and height")
        fit = self._fit_box(photo.grey, complex(x, y), complex(x + width, y + height))
        if fit is None:
            raise NoFaceError(f"{photo.name}: no face found in the given box")
        return self._face(photo, fit)

    def _at_eyes(self, photo: Photo, eyes: ArrayLike) -> Face:
        """The face with these two eye centres, in either order."""
        points = np.sort(as_complex(photo.from_original(_numbers(photo, "eyes", eyes, (2, 2)))))
        if abs(points[1] - points[0]) < 1:
            raise MienError(f"{photo.name}: the two eyes are at the same place")
        pose = fit_similarity(ibug.five_points(self._mean)[:2], points)
        guess = _Fit(pose[0] * self._mean + pose[1], pose, 1.0)
        if self.locator is None:
            return self._face(photo, guess)
        fit = self._fit(photo.grey, Proposal(pose, 1.0))
        strayed = np.abs(ibug.five_points(fit.shape)[:2] - points).max() > 0.2 * abs(points[1] - points[0])
        return self._face(photo, self._judged(photo.grey, guess.shape) if strayed else fit)

    def _at_landmarks(self, photo: Photo, landmarks: ArrayLike) -> Face:
        """The face with these landmarks: 68 iBUG points, or five for a model without a locator."""
        shape = as_complex(photo.from_original(_numbers(photo, "landmarks", landmarks, (len(self._mean), 2))))
        if min(abs(fit_similarity(self._mean[part], shape[part])[0]) for part in (slice(None), self._steady)) < 1:
            raise MienError(f"{photo.name}: the landmarks are all at one place")
        return self._face(photo, self._judged(photo.grey, shape))

    def align(self, photo: Photo, face: Face) -> Aligned:
        """The face in the `CHIP` frame."""
        shape = as_complex(photo.from_original(face.landmarks))
        a, b = fit_similarity(self._reference[self._steady], shape[self._steady])
        chip = resample(photo.grey, (a, b), CHIP.width, CHIP.height)
        return Aligned(chip[None], as_points((shape - b) / a)[None])

    @property
    def _steady(self) -> slice | Array:
        return ibug.INNER if self.locator else slice(None)

    @cached_property
    def _mean(self) -> Array:
        return as_complex(self.locator.mean) if self.locator else ibug.FIVE_POINT_LAYOUT

    @cached_property
    def _reference(self) -> Array:
        eyes = complex(*CHIP.between_eyes) + CHIP.eye_distance * np.array([-0.5, 0.5])
        a, b = fit_similarity(ibug.five_points(self._mean)[:2], eyes)
        reference: Array = a * self._mean + b
        return reference

    def _search(self, grey: Bytes, choice: str | None) -> list[_Fit]:
        """Faces, largest first. Given a `choice`, skip what can't change it."""
        if self.detector is None:
            whole = self._fit_box(grey, 0, complex(grey.shape[1], grey.shape[0]))
            return [whole] if whole else []
        fits: list[_Fit] = []
        for sweep in self.detector.sweeps(grey):
            wanted = [fit for fit in fits if choice != "centre" or fit.covers(_middle(grey))]
            narrowest = _RIVAL * max(abs(fit.pose[0]) for fit in wanted) if choice and wanted else 0.0
            if sweep.largest < narrowest or (narrowest and sweep.retry and choice != "only"):
                continue
            for proposal in sweep.run(narrowest):
                if not any(fit.covers(proposal.pose[1]) for fit in fits):
                    new = self._fit(grey, proposal)
                    needed = max(proposal.needs, LEAST_CONFIDENCE)
                    fresh = new.confidence >= needed and not any(fit.covers(new.pose[1]) for fit in fits)
                    if fresh and self._genuine(grey, new, *(_BOXED if proposal.needs else _DETECTED)):
                        fits.append(new)
        return sorted(fits, key=lambda fit: -abs(fit.pose[0]))

    def _fit(self, grey: Bytes, proposal: Proposal) -> _Fit:
        if self.locator is None:
            assert proposal.points is not None
            fit = _Fit(proposal.points, proposal.pose, proposal.score)
        else:
            shape, confidence = self.locator.locate(grey, proposal.pose)
            if 0.005 < confidence < _SURE:
                again = self.locator.locate(grey, self.locator.pose(shape))
                shape, confidence = again if again[1] > confidence else (shape, confidence)
            fit = _Fit(shape, self.locator.pose(shape), confidence)
        upright = abs(np.angle(fit.pose[0])) < _MOST_TILT
        return fit if upright else _Fit(fit.shape, fit.pose, 0.0)

    def _fit_box(self, grey: Bytes, low: complex, high: complex) -> _Fit | None:
        if self.locator is None:
            raise MienError("a five-point model can't start from a box; use the yunet detector, or give eyes")
        a, b = fill_box(low, high)
        fits: list[_Fit] = []
        for size, drop in _BOX_STARTS:
            fits.append(self._fit(grey, Proposal((a * size, b + 1j * a * drop), 1.0)))
            if fits[-1].confidence >= _SURE:
                break
        best = max(fits, key=lambda fit: fit.confidence)
        return best if best.confidence >= LEAST_CONFIDENCE and self._genuine(grey, best, *_BOXED) else None

    def _genuine(self, grey: Bytes, fit: _Fit, certain: float, spread: float) -> bool:
        if self.locator is None or fit.confidence >= certain:
            return True
        return holds_up(self.locator, grey, fit.shape, fit.confidence, spread)

    def _judged(self, grey: Bytes, shape: Array) -> _Fit:
        confidence = self.locator.confidence(grey, shape) if self.locator else 1.0
        return _Fit(shape, fit_similarity(self._mean, shape), confidence)

    def _face(self, photo: Photo, fit: _Fit) -> Face:
        corner = abs(fit.pose[0]) * (0.5 + 0.5j)
        low, high = bounds(fit.shape) if self.locator else (fit.pose[1] - corner, fit.pose[1] + corner)
        x, y, width, height = photo.box_to_original([low.real, low.imag, (high - low).real, (high - low).imag]).tolist()
        return Face((x, y, width, height), photo.to_original(as_points(fit.shape)).astype(np.float32), fit.confidence)


def check_choice(choice: str) -> str:
    if choice not in CHOICES:
        raise MienError(f"face must be {', '.join(CHOICES[:-1])} or {CHOICES[-1]}, not {choice!r}")
    return choice


def _middle(grey: Bytes) -> complex:
    return complex(grey.shape[1], grey.shape[0]) / 2


def _numbers(photo: Photo, name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise MienError(f"{photo.name}: {name} must be numbers") from error
    if numbers.shape != shape or not (np.abs(numbers) < 10 * photo.scale * max(photo.grey.shape)).all():
        raise MienError(f"{photo.name}: {name} must be pixel positions near the photo, of shape {shape}")
    return numbers
