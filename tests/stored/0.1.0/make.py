"""Made the files in this folder from drawn faces. It runs only with the code of release 0.1.0 (commit ccfe0f8):

    PYTHONPATH=checkout-of-ccfe0f8/src:.. python make.py

Never run it again to make a test pass: the files stand for those that users keep.
"""

# isort: skip_file
import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

from drawing import answer, drawn, embed, points
from PIL import Image

import mien
from mien.bulk.embedding import embed_files, read_templates
from mien.faces import landmark_training
from mien.faces.aligned import CHIP, Crop
from mien.faces.finder import FaceFinder
from mien.model.faceset import gather
from mien.model.loading import save_landmarks
from mien.model.recipes import ChannelRecipe, Recipe, Stage
from mien.model.training import train

HERE, FAR, FRR = Path(__file__).parent.resolve(), 0.05, 0.05
PROBES = {"ada-1": (1000, 0), "ada-2": (1000, 1), "ben-1": (1001, 0)}  # a person and a take that training never sees
MEMBERS = {"Ada": [(1000, 2), (1000, 3), (1000, 4)], "Bén 李": [(1001, 1)], "Mixed": [(1002 + i, 0) for i in range(4)]}


def locator(feature):
    few = landmark_training._FEW
    landmark_training.SCHEDULE = (28, 2, 8.0, few, 0.01), (48, 2 if feature == "gradient" else 1, 6.0, few, 0.02)
    landmark_training._JUDGE, landmark_training._MODES = (48, 2, 6.0, few), 8
    return landmark_training.train_landmarks([drawn(person, 9) for person in range(30)], feature=feature, jobs=1)


def recipes():
    """Between them they hold every class that a model file can store."""
    small = {"cells": 2, "cell_size": 6, "patch_size": 6, "bits": 4}
    parts = [
        small | {"scales": (34, 24), "adaptive": True, "canvas": "frontal"},
        small | {"feature": "gradient"},
        small | {"anchors": "outline", "scales": (24,)},
    ]
    joined = Stage("JoinedPatches", {"parts": parts, "black": 2})
    bayesian = Stage("JointBayesian", {"components": 40, "size": 24, "conditions": 4})
    mixture = Stage("GaussianProcessClassifier", {"inducing": 8, "max_iter": 5, "subsample": 500})
    plain, crop = mixture.but(kernel="squared-exponential"), Crop(32, 40, 16, 14)
    whitened, ddml = Stage("WhitenedPCA", {"components": 3}), Stage("DDML", {"components": 8})
    codes = Stage("SLBFLE", {"radius": 2, "bits": 4, "atoms": 8, "blocks": 2, "samples": 4000, "max_iter": 2})
    patterns = Stage("LandmarkPatches", {"feature": "lbp", "anchors": "outline", "cells": 1, "scales": (24,)})
    baselines = [
        *(ChannelRecipe(name, Stage(name), whitened, crop) for name in ("LBP", "CSLBP", "FPLBP", "HOG", "DenseSIFT")),
        ChannelRecipe("Gabor", Stage("Gabor", {"wavelengths": (4,)}), whitened, crop),
        ChannelRecipe("LE", Stage("LE", {"words": 8, "samples": 2000}), whitened, crop),
        ChannelRecipe("SparseSIFT", Stage("SparseSIFT", {"patches": (16,)}), whitened, CHIP),
        ChannelRecipe("HighDimLBP", Stage("HighDimLBP", {"scales": (0.5,)}), whitened.but(components=2), CHIP),
    ]
    slbfle = ChannelRecipe("global", codes, whitened, crop), ChannelRecipe("local", codes.but(local=True), ddml, crop)
    five = ChannelRecipe("patches", Stage("LandmarkPatches", small), bayesian)
    return [
        Recipe("joined", "", (ChannelRecipe("joined", joined, bayesian),), mixture, robust=True),
        Recipe("five-point", "", (five,), mixture, five_point=True),
        Recipe("amlbp-gp", "", (ChannelRecipe("amlbp", patterns, Stage("Euclidean", {"part": 59})),), mixture),
        Recipe("slbfle", "", slbfle, plain),
        Recipe("baselines", "", tuple(baselines), plain),
    ]


def make_model(recipe, finder):
    takes = [
        (person, take) for person in range(120 if recipe.robust else 102) for take in range(4 if recipe.robust else 2)
    ]
    images, shapes = zip(*(drawn(*take) for take in takes), strict=True)
    hints = [{"landmarks": points(shape, recipe.five_point)} for shape in shapes]
    faces = gather(finder, images, [str(person) for person, _ in takes], name="drawn", hints=hints, jobs=1)
    model = train(recipe, finder, faces)
    model.save(HERE / f"{recipe.name}.mien")
    templates = {name: embed(model, *take) for name, take in PROBES.items()}
    templates["ada-pooled"] = model.pool([embed(model, *take) for take in MEMBERS["Ada"]])
    pairs = [("ada-1", "ada-2"), ("ada-1", "ben-1"), ("ada-pooled", "ada-1"), ("ada-pooled", "ben-1")]
    far, frr = max(FAR, model.info()["least_far"]), max(FRR, model.info()["least_frr"])
    return model, {
        "fingerprints": model.info()["fingerprints"],
        "points": 5 if recipe.five_point else 68,
        "rates": {"far": far, "frr": frr},
        "templates": {name: template.to_bytes().hex() for name, template in templates.items()},
        "pairs": [[a, b, answer(model.compare(templates[a], templates[b], far=far, frr=frr))] for a, b in pairs],
    }


def make_gallery(model):
    (HERE / "people.gallery").unlink(missing_ok=True)
    with mien.Gallery(HERE / "people.gallery", model) as gallery:
        warned = [
            gallery.enroll(name, [embed(model, *take) for take in takes]).warning for name, takes in MEMBERS.items()
        ]
        assert [bool(warning) for warning in warned] == [False, False, True] and "different people" in warned[2]
        probes = {name: embed(model, *take) for name, take in PROBES.items()}
        return {
            "file": "people.gallery",
            "model": "joined.mien",
            "people": dict(gallery.people()),
            "mixed": "Mixed",
            "mixed_photo": embed(model, *MEMBERS["Mixed"][0]).to_bytes().hex(),
            "mixed_template": model.pool([embed(model, *take) for take in MEMBERS["Mixed"]]).to_bytes().hex(),
            "named": {name: gallery.identify(probe, FAR).name for name, probe in probes.items()},
            "verified": [
                [member, name, answer(gallery.verify(member, probe, FAR, FRR))]
                for member in list(MEMBERS)[:2]
                for name, probe in probes.items()
            ],
        }


def make_templates_file(model):
    os.chdir(HERE)
    with tempfile.TemporaryDirectory() as folder:
        embed_files(model, [f"{name}.png" for name in PROBES], Path(folder) / "t.npz")
        (HERE / "templates.npz").write_bytes((Path(folder) / "t.npz").read_bytes())
    paths, templates = read_templates("templates.npz")
    scores = model.judge_all(templates, templates).score.tolist()
    return {"file": "templates.npz", "model": "joined.mien", "paths": paths, "scores": scores}


def make_landmarks(name, found):
    save_landmarks(HERE / name, found, {"name": "drawn faces"})
    shape, confidence = found.locate(drawn(*PROBES["ada-1"])[0], (60 + 0j, 48 + 48j))
    return {"photo": "ada-1", "start": [60, 48, 48], "points": points(shape, False), "confidence": confidence}


def main():
    expected = {"photos": {}, "models": {}}
    for name, take in PROBES.items():
        image, shape = drawn(*take)
        Image.fromarray(image).save(HERE / f"{name}.png")
        expected["photos"][name] = {"68": points(shape, False), "5": points(shape, True)}
    locators = {feature: locator(feature) for feature in ("gradient", "lbp")}
    expected["landmarks"] = {
        f"landmarks-{feature}.mien": make_landmarks(f"landmarks-{feature}.mien", found)
        for feature, found in locators.items()
    }
    for recipe in recipes():
        finder = FaceFinder(None, None if recipe.five_point else locators["gradient"])
        model, expected["models"][f"{recipe.name}.mien"] = make_model(recipe, finder)
        if recipe.name == "joined":
            expected["gallery"] = make_gallery(model)
            expected["templates"] = make_templates_file(replace(model, finder=finder))
    (HERE / "expected.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
