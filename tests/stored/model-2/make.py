"""Made the files in this folder, of format 2, from drawn faces: `PYTHONPATH=.. python make.py`.

Never run it again to make a test pass: the files stand for those that users keep.
"""

import json
from dataclasses import replace
from pathlib import Path

from drawing import answer, drawn, embed, points
from PIL import Image

from mien.faces import landmark_training
from mien.model.detectors import make_finder
from mien.model.loading import save_landmarks
from mien.model.recipes import RECIPES, ChannelRecipe, Stage
from mien.training.faceset import gather
from mien.training.pipeline import train

HERE, RATES = Path(__file__).parent, {"far": 0.05, "frr": 0.05}
PROBES = {"ada-1": (1000, 0), "ada-2": (1000, 1), "ben-1": (1001, 0)}


def locator():
    first = landmark_training.SCHEDULE[0]
    windows = (replace(first.windows[0], cells=2, cell=7.0),) * 2
    landmark_training.SCHEDULE = (replace(first, windows=windows, turns=(0.0,), modes=8),)
    return landmark_training.train_landmarks([drawn(person, 9) for person in range(30)], jobs=1)


def recipe():
    parts = [{"cells": 2, "cell_size": 6, "patch_size": 6, "bits": 4, "canvas": "frontal"}]
    metric = Stage("JointBayesian", {"components": 40, "size": 24, "conditions": 4, "sketch": 4})
    channel, default = ChannelRecipe("joined", Stage("JoinedPatches", {"parts": parts}), metric), RECIPES["default"]
    process = default.calibration.process.but(inducing=8, max_iter=5, subsample=500)
    return replace(default, channels=(channel,), calibration=replace(default.calibration, process=process))


def main():
    found, takes = locator(), [(person, take) for person in range(120) for take in range(4)]
    save_landmarks(HERE / "landmarks.mien", found, {"name": "drawn faces"})
    shape, confidence = found.locate(drawn(*PROBES["ada-1"])[0], (60 + 0j, 48 + 48j))
    located = {"photo": "ada-1", "start": [60, 48, 48], "points": points(shape, False), "confidence": confidence}

    finder, (images, shapes) = make_finder("none", found), zip(*(drawn(*take) for take in takes), strict=True)
    hints = [{"landmarks": points(shape, False)} for shape in shapes]
    model = train(recipe(), finder, gather(finder, images, [str(each) for each, _ in takes], name="drawn", hints=hints))
    model.save(HERE / "joined.mien")
    templates = {name: embed(model, *take) for name, take in PROBES.items()}
    templates["ada-pooled"] = model.pool([embed(model, 1000, take) for take in (2, 3, 4)])
    pairs = [("ada-1", "ada-2"), ("ada-1", "ben-1"), ("ada-pooled", "ada-1"), ("ada-pooled", "ben-1")]
    said = {
        "fingerprints": model.info()["fingerprints"],
        "points": 68,
        "rates": RATES,
        "templates": {name: template.to_bytes().hex() for name, template in templates.items()},
        "pairs": [[a, b, answer(model.compare(templates[a], templates[b], **RATES))] for a, b in pairs],
    }
    for name, take in PROBES.items():
        Image.fromarray(drawn(*take)[0]).save(HERE / f"{name}.png")
    photos = {name: {"68": points(drawn(*take)[1], False)} for name, take in PROBES.items()}
    expected = {"photos": photos, "models": {"joined.mien": said}, "landmarks": {"landmarks.mien": located}}
    (HERE / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
