"""Made the files in this folder from drawn faces. It runs only with the code of release 0.1.0 (commit ccfe0f8):

    PYTHONPATH=checkout-of-ccfe0f8/src python make.py

Never run it again to make a test pass: the files stand for those that users keep.
"""

# isort: skip_file
import json
import os
import tempfile
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import mien
from mien.bulk.embedding import embed_files, read_templates
from mien.faces import ibug, landmark_training
from mien.faces.aligned import CHIP, Crop
from mien.faces.finder import FaceFinder
from mien.faces.geometry import as_points
from mien.model.faceset import gather
from mien.model.loading import save_landmarks
from mien.model.recipes import ChannelRecipe, Recipe, Stage
from mien.model.training import train

HERE, SIDE, FAR, FRR = Path(__file__).parent.resolve(), 96, 0.05, 0.05
PROBES = {"ada-1": (1000, 0), "ada-2": (1000, 1), "ben-1": (1001, 0)}  # a person and a take that training never sees
MEMBERS = {"Ada": [(1000, 2), (1000, 3), (1000, 4)], "Bén 李": [(1001, 1)], "Mixed": [(1002 + i, 0) for i in range(4)]}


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


def embed(model, person, take):
    image, shape = drawn(person, take)
    return model.embed(image, landmarks=points(shape, model.finder.locator is None))


def answer(result):
    return {"verdict": result.verdict, "score": result.score, "probability": result.probability}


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
