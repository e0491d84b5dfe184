import cv2
import numpy as np
import pytest
from portraits import COLLINS, HOPPER, head

from mien.faces.haar import read_haar
from mien.images import load_image


@pytest.mark.parametrize("name", ["frontalface_alt2", "profileface"])
@pytest.mark.parametrize(("side", "least", "most"), [(61, 20, 42), (150, 20, 150), (230, 40, 200)])
def test_it_finds_what_opencv_finds(name, side, least, most):
    opencv = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_{name}.xml")
    for source in (HOPPER, COLLINS, head(HOPPER), head(COLLINS)):
        grey = cv2.resize(load_image(source).grey, (side, side + 9), interpolation=cv2.INTER_AREA)
        boxes, hits = opencv.detectMultiScale2(grey, 1.15, 1, 0, (least, least), (most, most))
        expected = sorted(zip(np.reshape(boxes, (-1, 4)).tolist(), np.ravel(hits).tolist(), strict=True))
        assert sorted(read_haar(name).search(grey, least, most, 1)) == expected
    assert expected or name == "profileface"


@pytest.mark.parametrize("size", [(1, 1), (19, 300), (20, 20), (21, 20), (300, 23)])
def test_noise_of_any_size_has_no_face(size):
    grey = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    assert read_haar("frontalface_alt2").search(grey, 20, 300, 1) == []
