"""The bundled model on photos painted here, by other means than training's."""

import cv2
import numpy as np
import pytest

import mien
from mien.images import load_image


def masked(grey, points):
    return cv2.fillPoly(grey.copy(), [points[[*range(1, 16), 28]].round().astype(np.int32)], 215)


def in_glasses(grey, points):
    eyes, painted = points[36:48].reshape(2, 6, 2).mean(axis=1), grey.copy()
    for eye in eyes.round().astype(int):
        cv2.circle(painted, eye.tolist(), round(0.4 * np.ptp(eyes[:, 0])), 20, 2, cv2.LINE_AA)
    return painted


def overexposed(grey, points):
    return cv2.add(grey, grey)


def pixelated(grey, points):
    return cv2.resize(
        cv2.resize(grey, (32, 38), interpolation=cv2.INTER_AREA), grey.shape[::-1], None, 0, 0, cv2.INTER_NEAREST
    )


def checkered(grey, points):
    return (grey * (1 - 0.25 * ((np.indices(grey.shape) // 5).sum(axis=0) % 2))).astype(np.uint8)


@pytest.fixture(scope="module")
def people(data):
    """The model, and for each of 80 people the template of one photo, and the pixels and landmarks of another."""
    model, found = mien.load(face="centre"), []
    for folder in sorted(data("celeba/test").iterdir())[:80]:
        paths = sorted(folder.iterdir())[:2]
        first, second = model.embed_batch(paths, jobs=1)
        if isinstance(first, mien.Template) and isinstance(second, mien.Template):
            found.append((first, load_image(paths[1]).grey, second.face.landmarks))
    return model, found


@pytest.mark.parametrize("paint", [masked, in_glasses, overexposed, pixelated, checkered])
def test_a_condition_makes_neither_impostors_the_same_nor_one_person_different(people, paint):
    model, found = people
    painted = model.embed_batch([paint(grey, points) for _, grey, points in found], jobs=1)
    pairs = [(clean, each) for (clean, *_), each in zip(found, painted, strict=True) if isinstance(each, mien.Template)]
    assert len(pairs) > 40
    spoilt = mien.Templates.of([each for _, each in pairs])
    verdicts = model.decision.verdicts(model.judge_all(spoilt, spoilt))[np.triu_indices(len(spoilt), 1)]
    assert np.mean(verdicts > 0) <= 0.003
    assert np.mean([result.verdict == "different" for result in model.compare_pairs(pairs)]) <= 0.04
