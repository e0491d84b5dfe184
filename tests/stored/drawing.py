"""Made-up faces, for the scripts that made the stored files."""

import cv2
import numpy as np

from mien.faces import ibug
from mien.faces.geometry import as_points

SIDE = 96


def ring(centre, width, height, points):
    """Clockwise from the left, as iBUG numbers the eyes and lips."""
    angles = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return centre - width * np.cos(angles) - 1j * height * np.sin(angles)


def drawn(person, take):
    """A cartoon and its 68 landmarks. The person sets its proportions and blotches, and the take its pose and noise."""
    own, chance = np.random.default_rng(person), np.random.default_rng([person, take, 1])
    jaw, eyes, nose, mouth = own.uniform(0.88, 1.12, 4)
    arc, brow = np.linspace(0, np.pi, 17), np.linspace(-0.12, 0.12, 5) - 0.03j * np.sin(np.linspace(0, np.pi, 5))
    parts = [
        -0.5 * jaw * np.cos(arc) + 1j * (0.75 * np.sin(arc) - 0.25),
        *(brow + side * 0.23 * eyes - 0.45j for side in (-1, 1)),
        1j * np.linspace(-0.32, -0.08, 4),
        np.linspace(-0.1, 0.1, 5) * nose,
        *(ring(side * 0.22 * eyes - 0.32j, 0.08, 0.04, 6) for side in (-1, 1)),
        ring(0.18j, 0.19 * mouth, 0.07, 12),
        ring(0.18j, 0.14 * mouth, 0.02, 8),
    ]
    zoom = 62 * np.exp(complex(*chance.normal(0, 0.03, 2)))
    centre = SIDE / 2 + 1j * SIDE / 2 + complex(*chance.normal(0, 1.5, 2))
    skin = 150 + 150 * cv2.GaussianBlur(own.normal(size=(SIDE, SIDE)), (0, 0), 2)
    a = zoom / 62
    b = centre - a * SIDE / 2 * (1 + 1j)
    turn = np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]])
    image = cv2.warpAffine(skin, turn, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT).clip(0, 255).astype(np.uint8)
    for number, part in enumerate(parts):
        line = np.rint(16 * as_points(zoom * part + centre)).astype(np.int32)
        cv2.polylines(image, [line], number > 4, 40, 2, cv2.LINE_AA, 4)
    image = image * chance.uniform(0.8, 1.1) + chance.normal(0, 9, image.shape)
    return image.clip(0, 255).astype(np.uint8), (zoom * np.concatenate(parts) + centre).astype(np.complex64)


def points(shape, five):
    return as_points(ibug.five_points(shape) if five else shape).astype(float).round(2).tolist()


def embed(model, person, take):
    image, shape = drawn(person, take)
    return model.embed(image, landmarks=points(shape, model.finder.locator is None))


def answer(result):
    return {"verdict": result.verdict, "score": result.score, "probability": result.probability}
