import numpy as np
import pytest
from scipy import ndimage

from mien.faces.channels import channels
from mien.faces.geometry import PlaneMap
from mien.faces.trees import STAGE, WINDOW, Trees


def plain_channels(picture, margin, overall):
    tones = np.sqrt(np.pad(picture, margin + 1, "edge") + 2.0)
    gradient = tones[1:-1, 2:] - tones[1:-1, :-2] + 1j * (tones[2:, 1:-1] - tones[:-2, 1:-1])
    # By the law of sines, a vector's share in one of the two directions that enclose it.
    off = np.abs(np.angle(gradient * np.exp(-1j * np.pi / 4 * np.arange(8))[:, None, None]))
    shares = np.abs(gradient) * np.sin(np.maximum(np.pi / 4 - off, 0)) / np.sin(np.pi / 4)
    taper = np.array([1, 1, 3, 3, 3, 3, 1, 1]) / 16
    patches = np.lib.stride_tricks.sliding_window_view([*shares, tones[1:-1, 1:-1]], (8, 8), (1, 2))[:, ::4, ::4]
    *ways, brightness = patches @ taper @ taper
    strength = sum(ways)
    scale = (1 - overall) * ndimage.uniform_filter(strength, 3, mode="nearest") + overall * strength.mean() + 0.03
    contrast = (brightness - ndimage.uniform_filter(brightness, 3, mode="nearest")) / scale
    return np.clip([*(100 * np.sqrt(ways / scale)), 80 * strength**0.25, 64 + 48 * contrast], 0, 127)


@pytest.mark.parametrize(
    ("shape", "margin", "overall"), [((56, 56), 0, 0.5), ((37, 83), 12, 0), ((1, 1), 12, 0), ((70, 9), 0, 1)]
)
def test_channels_agree_with_their_definition(shape, margin, overall):
    noise = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    pictures = np.stack([noise[0], ndimage.gaussian_filter(noise[1], 2)])
    for picture, planes in zip(pictures, channels(pictures, margin, overall), strict=True):
        assert planes + 0.5 == pytest.approx(plain_channels(picture, margin, overall), abs=0.55)


@pytest.mark.parametrize("shape", [(8, 8), (7, 40), (40, 7), (13, 9), (21, 50)])
def test_the_scan_passes_the_windows_that_each_tree_in_turn_would(shape):
    rng, count = np.random.default_rng(1), 3 * STAGE
    planes = rng.integers(0, 128, (10, *shape), np.int8)
    limits, votes = rng.integers(30, 100, (count, 3), np.int16), rng.integers(-99, 99, (count, 4), np.int16)
    trees = Trees(rng.integers(0, 640, (count, 3)), limits, votes, np.array([-150, -100, -50], np.int16))
    expected = {}
    for row, column in np.ndindex(*np.maximum(np.array(shape) - WINDOW + 1, 0)):
        window = planes[:, row : row + WINDOW, column : column + WINDOW].ravel()
        root, left, right = (window[trees.features] >= limits).T
        totals = votes[np.arange(count), np.where(root, 2 + right, left)].cumsum()
        if (totals[STAGE - 1 :: STAGE] >= trees.floors).all():
            expected[5j, complex(column, row)] = window.tolist()
    poses, windows = trees.scan(planes, 5j, PlaneMap(0j, 1 + 0j, 1j))
    assert dict(zip(map(tuple, poses.tolist()), windows.tolist(), strict=True)) == expected
    assert expected or min(shape) < 20
