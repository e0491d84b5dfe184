import numpy as np
import pytest
from portraits import HOPPER, head

import mien
from mien.faces.lighting import Lamp
from mien.faces.tone import lifted
from mien.images import load_image

POINTS = np.array([56 + 80j, 103 + 80j, 79.5 + 107j, 59 + 131j, 100 + 131j])


def lit(azimuth, elevation=0.0):
    grey = np.full((192, 160), 200, np.uint8)
    return Lamp(azimuth, elevation, 0.05, 1.0).shine(grey, POINTS, np.random.default_rng(0)).astype(int)


def test_a_lamp_lights_the_side_that_faces_it():
    right, above = lit(1.2), lit(0.2, 1.1)
    assert right[110, 125] > 150 > 20 > right[110, 35]
    assert above[40, 80] > 2 * above[160, 80]
    assert np.abs(right - lit(-1.2)[:, ::-1]).mean() < 1.5


def test_the_nose_casts_a_shadow_on_a_cheek_that_faces_the_lamp():
    assert lit(1.0)[107, 62] < 20 < 60 < lit(1.0)[55, 62]


def test_lifting_is_the_logarithm():
    greys = np.arange(256, dtype=np.uint8)[None]
    expected = np.log((greys + 8.0) / 8) / np.log(263 / 8) * 255
    np.testing.assert_allclose(lifted(greys, 8), expected, atol=0.5)


@pytest.mark.parametrize("exposure", [0.1, 0.3])
def test_an_underexposed_photo_is_recognised(exposure):
    grey = load_image(head(HOPPER)).grey
    assert mien.verify(HOPPER, np.rint(grey * exposure).astype(np.uint8)).verdict == "same"
