"""Does the false-accept rate hold on a collection that calibration has not seen? `python benchmarks/transfer.py DATA`

It trains the default recipe on LFW View 1's training people, and calibrates it without each other collection in turn.
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import numpy as np

from mien.datasets.lfw import read_lfw
from mien.evaluation.bench import Bench
from mien.evaluation.cache import Cache
from mien.model.calibration import calibrate
from mien.model.card import describe_data, new_card
from mien.model.figures import measure
from mien.model.model import Model
from mien.model.recipes import RECIPES
from mien.model.training import checked, cross_fit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, help="as for mien evaluate")
    parser.add_argument("--save", type=Path, help="write the model that is calibrated on them all")
    arguments = parser.parse_args()
    data, bench, recipe = arguments.data, Bench(cache=Cache(arguments.cache)), RECIPES["default"]
    lfw = read_lfw(data / "lfw", view=1)
    faces = bench.find("LFW", lfw.paths, lfw.people, "centre")
    faces = checked(faces[np.isin(faces.sources, lfw.folds[0].photos)])
    others = [bench.folder(data / "orl"), bench.folder(data / "ytf/frames"), bench.folder(data / "yaleb", crops=True)]
    trained = cross_fit(recipe, bench.finder, faces, [other.distinct() for other in others])

    def decision_without(name):
        kept = [collection for key, collection in trained.collections.items() if key != name]
        return calibrate(recipe, kept, trained.embedding.similarity.counted, 0, list(trained.lessons.values()))

    whole = decision_without(None)
    print("| Collection | No face | False accepts | True accepts | Left out: false accepts | True accepts |")
    print("|---|---|---|---|---|---|")
    for other in others:
        trials = trained.collections[other.name][0]
        figures = [measure(decision, trials) for decision in (whole, decision_without(other.name))]
        rates = " | ".join(f"{each['false_accepts']:.3%} | {each['true_accepts']:.1%}" for each in figures)
        print(f"| {other.name} | {len(other.failures) / (len(other) + len(other.failures)):.1%} | {rates} |")
    if arguments.save:
        card = new_card(asdict(recipe), 0, describe_data(faces), [describe_data(each) for each in (faces, *others)])
        Model(bench.finder, trained.embedding, whole, card, faces.hashes).save(arguments.save)


if __name__ == "__main__":
    main()
