import itertools

import numpy as np
import pytest
from PIL import Image

from mien.evaluation.bench import Bench
from mien.model.recipes import RECIPES, Calibration, ChannelRecipe, Recipe, Stage

PEOPLE, PHOTOS = 18, 4


@pytest.fixture(scope="session")
def orl(data):
    """Photos by person."""
    folders = sorted(folder for folder in data("orl").iterdir() if folder.is_dir())
    return [sorted(folder.glob("*.pgm")) for folder in folders]


@pytest.fixture(scope="session")
def bench():
    return Bench(jobs=1)


@pytest.fixture(scope="session")
def quick():
    """Two channels that train in a moment."""
    crop = RECIPES["lbp"].channels[0].crop
    channels = tuple(
        ChannelRecipe(name, Stage(name), Stage("WhitenedPCA", {"components": 20, "power": 0}), crop)
        for name in ("LBP", "CSLBP")
    )
    process = Stage("GaussianProcessClassifier", {"kernel": "squared-exponential", "inducing": 8, "max_iter": 2})
    return Recipe("quick", "for tests", channels, Calibration(process))


@pytest.fixture(scope="session")
def lfw(orl, tmp_path_factory):
    """ORL's faces in LFW's layout: three folds of six people. One photo of the first person is blank."""
    root = tmp_path_factory.mktemp("lfw")
    names = [f"Person_{letter}" for letter in "ABCDEFGHIJKLMNOPQR"]
    for name, photos in zip(names, orl, strict=False):
        (root / "images" / name).mkdir(parents=True)
        for number, photo in enumerate(photos[:PHOTOS], 1):
            Image.open(photo).save(root / "images" / name / f"{name}_{number:04}.jpg", quality=95)
    Image.fromarray(np.full((112, 92), 128, np.uint8)).save(root / "images/Person_A/Person_A_0004.jpg")

    def lines(people):
        same = [f"{name}\t{a}\t{b}" for name in people for a, b in ((1, 2), (1, 3), (2, 3), (2, 4), (3, 4))]
        strangers = list(itertools.permutations(people, 2))[: len(same)]
        return same + [f"{a}\t1\t{b}\t2" for a, b in strangers]

    folds = [lines(names[start : start + 6]) for start in (0, 6, 12)]
    (root / "pairs.txt").write_text("\n".join(["3\t30", *itertools.chain(*folds)]))
    (root / "pairsDevTrain.txt").write_text("\n".join(["60", *lines(names[6:])]))
    (root / "pairsDevTest.txt").write_text("\n".join(["30", *folds[0]]))
    return root
