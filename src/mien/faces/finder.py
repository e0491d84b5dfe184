"""From a photo to its faces: detect, choose one, locate its landmarks, align it."""

import cmath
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
from mien.faces.cascade import Cascade
from mien.faces.detection import RIVAL, Detection, Detector, distinct, middle, search
from mien.faces.geometry import Transform, as_complex, as_points, bounds, fill_box, fit_similarity
from mien.faces.landmarks import LandmarkLocator
from mien.faces.pyramid import Pyramid
from mien.faces.warp import resample
from mien.images import Photo

Hint = Mapping[str, ArrayLike]

CHOICES = ("largest", "centre", "only")
_FITTING = 0.5  # the confidence from which landmarks are more likely on a face than not
_FILLING = 0.7  # a face fills the photo from this share of its short side
_BEYOND_DOUBT = 1.5  # log-odds above the detector's `sure`, from which a face needs no support from its landmarks
_SURE = 0.98  # below this the landmarks are fitted again, from where they ended
_MOST_TRAVEL = 0.35  # face widths; landmarks that end further from their start have left the face


@dataclass(frozen=True, eq=False)
class Face:
    """In pixels of the photo, after any EXIF orientation. `box` is x, y, width and height, from the brows to the chin.

    `confidence` is how well the landmarks fit. `rotation` is how far clockwise from upright the face lies in the
    photo: 0, 90, 180 or 270 degrees.
    """

    box: tuple[float, float, float, float]
    landmarks: Floats
    confidence: float
    rotation: int = 0

    @property
    def size(self) -> float:
        return (self.box[2] + self.box[3]) / 2

    @property
    def centre(self) -> complex:
        return complex(self.box[0] + self.box[2] / 2, self.box[1] + self.box[3] / 2)

    def to_dict(self) -> dict[str, object]:
        """For JSON, to a hundredth of a pixel."""
        box, landmarks = (np.array(pixels, float).round(2).tolist() for pixels in (self.box, self.landmarks))
        confidence = round(float(self.confidence), 4)
        return {"box": box, "landmarks": landmarks, "confidence": confidence, "rotation": self.rotation}


@dataclass(frozen=True, eq=False)
class _Fit:
    shape: Array
    pose: Transform
    confidence: float


@dataclass(frozen=True)
class FaceFinder:
    """Without a `detector` the whole photo is the face's box. Without a `locator`, YuNet's points are used.

    `examiner` says whether there is a face in a box.
    """

    detector: Detector | None
    locator: LandmarkLocator | None
    examiner: Cascade | None = None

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
            fits.sort(key=lambda fit: abs(fit.pose[1] - middle(photo.grey)))
        return [self._face(photo, fit) for fit in fits if abs(fit.pose[0]) >= RIVAL * abs(fits[0].pose[0])]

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
        fit = self._fit(photo.grey, Detection(pose, 1.0))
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
        fits, scores = [], []
        for found in search(self.detector, grey, choice):
            fit = self._fit(grey, found)
            close_up = self.detector is self.examiner and found.width >= _FILLING * min(grey.shape)
            if not close_up or self._borne_out(found, fit):
                fits.append(fit)
                scores.append(found.score)
        if len(fits) > 1:  # landmarks from two starts may have met on one face
            fits = [fits[index] for index in distinct(np.array([fit.pose for fit in fits]), np.array(scores))]
        return sorted(fits, key=lambda fit: -abs(fit.pose[0]))

    def _fit(self, grey: Bytes, found: Detection) -> _Fit:
        """The landmarks of a face. If they don't settle on it, it keeps the mean shape and gets no confidence."""
        if self.locator is None:
            assert found.points is not None
            return _Fit(found.points, found.pose, found.score)
        shape, confidence = self.locator.locate(grey, found.pose)
        if 0.005 < confidence < _SURE:
            again = self.locator.locate(grey, self.locator.pose(shape))
            shape, confidence = again if again[1] > confidence else (shape, confidence)
        pose, (a, b) = self.locator.pose(shape), found.pose
        if confidence < _FITTING and abs(pose[1] - b) + abs(pose[0] - a) / 2 > _MOST_TRAVEL * abs(a):
            return _Fit(a * self._mean + b, found.pose, 0.0)
        return _Fit(shape, pose, confidence)

    def _fit_box(self, grey: Bytes, low: complex, high: complex) -> _Fit | None:
        if self.locator is None or self.examiner is None:
            raise MienError("a five-point model can't start from a box; use the yunet detector, or give eyes")
        found = self.examiner.in_box(Pyramid(grey), fill_box(low, high))
        if found is None:
            return None
        fit = self._fit(grey, found)
        return fit if self._borne_out(found, fit) else None

    def _borne_out(self, found: Detection, fit: _Fit) -> bool:
        """The check sees no outline of a face that fills its photo or box, so the landmarks must settle any doubt."""
        assert self.examiner is not None
        return found.score >= self.examiner.sure + _BEYOND_DOUBT or fit.confidence >= _FITTING

    def _judged(self, grey: Bytes, shape: Array) -> _Fit:
        confidence = self.locator.confidence(grey, shape) if self.locator else 1.0
        return _Fit(shape, fit_similarity(self._mean, shape), confidence)

    def _face(self, photo: Photo, fit: _Fit) -> Face:
        corner = abs(fit.pose[0]) * (0.5 + 0.5j)
        low, high = bounds(fit.shape) if self.locator else (fit.pose[1] - corner, fit.pose[1] + corner)
        x, y, width, height = photo.box_to_original([low.real, low.imag, (high - low).real, (high - low).imag]).tolist()
        landmarks = photo.to_original(as_points(fit.shape)).astype(np.float32)
        rotation = 90 * (round(cmath.phase(fit.pose[0]) / (math.pi / 2)) % 4)
        return Face((x, y, width, height), landmarks, fit.confidence, rotation)


def check_choice(choice: str) -> str:
    if choice not in CHOICES:
        raise MienError(f"face must be {', '.join(CHOICES[:-1])} or {CHOICES[-1]}, not {choice!r}")
    return choice


def _numbers(photo: Photo, name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    try:
        numbers = np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise MienError(f"{photo.name}: {name} must be numbers") from error
    if numbers.shape != shape or not (np.abs(numbers) < 10 * photo.scale * max(photo.grey.shape)).all():
        raise MienError(f"{photo.name}: {name} must be pixel positions near the photo, of shape {shape}")
    return numbers
