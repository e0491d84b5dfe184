import cv2
import numpy as np
import pytest
from portraits import HOPPER, head

from mien.descriptors.baselines.gradients import OrientedGradients


@pytest.mark.skipif(not hasattr(cv2, "HOGDescriptor"), reason="OpenCV 5 has no HOG to compare with")
@pytest.mark.parametrize(("cell", "bins"), [(8, 18), (6, 9), (3, 4)])
def test_hog_agrees_with_opencv_4(cell, bins):
    image = np.array(head(HOPPER, 96).convert("L"))[:, :72].copy()
    theirs = cv2.HOGDescriptor((72, 96), (2 * cell,) * 2, (cell,) * 2, (cell,) * 2, bins, _signedGradient=True)
    ours = OrientedGradients(cell, bins).features(image, np.empty((0, 2)))
    assert ours**2 == pytest.approx(theirs.compute(image), abs=1e-5)
