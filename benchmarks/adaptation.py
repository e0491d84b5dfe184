"""Adapt and calibrate on a club's photos, then identify its members' other photos, and strangers, in a gallery.

    python benchmarks/adaptation.py DATA [celeba lfw yaleb orl] [--model BASE.mien] [--cache FOLDER] [--draws 10]

DATA holds celeba/, lfw/, yaleb/ and orl/, and the base must have seen none of the people. Each draw picks other
members. A refusal counts as the base, and a photo with no face found as a miss. True and false accepts are of pairs
of the photos that the change never saw.
"""

import argparse
import pickle
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import mien
from mien._internal.parallel import batches
from mien.images.folders import find_photos
from mien.model.template import Template
from mien.training.adaptation import adapt, recalibrate
from mien.training.faceset import gather, ranks_within
from mien.training.figures import measure
from mien.training.trials import trials_of

COLUMNS = ("members named", "strangers named", "true accepts", "false accepts", "refused", "CPU seconds")
STRANGERS = 600  # photos in each draw


class Club(NamedTuple):
    """Members have `enrolled` photos each in the folder, and from 2 to `new` more."""

    folder: str
    members: int
    enrolled: int
    new: int
    detector: str | None = None
    face: str = "largest"


CLUBS = {
    "celeba": Club("celeba/test", 40, 3, 2),
    "lfw": Club("lfw/images", 40, 4, 6, face="centre"),
    "yaleb": Club("yaleb", 28, 10, 20, detector="none"),
    "orl": Club("orl", 20, 5, 5),
}


def photos_of(data, name):
    """Some photos of up to 400 people who could be members, and one each of up to 800 others."""
    club, rng = CLUBS[name], np.random.default_rng(0)
    folders = sorted(path for path in (data / club.folder).iterdir() if path.is_dir())
    if name == "lfw":
        listed = set((data / "lfw/peopleDevTest.txt").read_text().split())
        folders = [folder for folder in folders if folder.name in listed]
    people = [rng.permutation(sorted(find_photos(folders[row]))) for row in rng.permutation(len(folders))]
    able = [row for row, photos in enumerate(people) if len(photos) >= club.enrolled + 2][:400]
    others = sorted(set(range(len(people))) - set(able))[:800]
    return [photo for row in able for photo in people[row][: club.enrolled + club.new]] + [
        people[row][0] for row in others
    ]


def described(base, name, photos, cache):
    """The faces, and each channel's descriptors, which adapting does not change."""
    path = cache / f"{name}-{base.fingerprint}.pickle"
    if not path.exists():
        faces = gather(base.finder, photos, [photo.parent.name for photo in photos], name=name, face=CLUBS[name].face)
        faces = replace(faces, store=faces.read())
        descriptors = [
            np.concatenate([channel.describe(faces.chips[batch]) for batch in batches(len(faces), 32)])
            for channel in base.embedding.channels
        ]
        path.write_bytes(pickle.dumps((faces, descriptors)))
    return pickle.loads(path.read_bytes())


def draw(club, people, rng):
    """Masks of the photos: the club's folder, its members' new photos, and strangers' photos, spread over people."""
    names, counts = np.unique(people, return_counts=True)
    member = np.isin(people, rng.permutation(names[counts >= club.enrolled + 2])[: club.members])
    ranks = ranks_within(people, rng)
    outside = np.flatnonzero(~member)
    strangers = outside[np.lexsort((rng.random(len(outside)), ranks[outside]))[:STRANGERS]]
    return member & (ranks < club.enrolled), member & (ranks >= club.enrolled), np.isin(range(len(people)), strangers)


def score(model, faces, descriptors, masks):
    folder, new, strangers = (np.flatnonzero(mask[faces.sources]) for mask in masks)
    channels = zip(model.embedding.channels, descriptors, strict=True)
    vectors = np.hstack([channel.encode(each) for channel, each in channels])
    templates = [Template(*row, model.fingerprint) for row in zip(vectors, faces.quality, strict=True)]
    with tempfile.TemporaryDirectory() as temporary, mien.Gallery(Path(temporary) / "club.gallery", model) as gallery:
        for person in np.unique(faces.people[folder]):
            gallery.enroll(str(person), [templates[row] for row in folder[faces.people[folder] == person]])
        named = sum(gallery.identify(templates[row]).name == faces.people[row] for row in new)
        admitted = sum(bool(gallery.identify(templates[row])) for row in strangers)
    unseen = np.concatenate([new, strangers])
    pairs = measure(
        model.decision, trials_of(model.embedding, faces[unseen], np.random.default_rng(0), vectors[unseen])
    )
    return [named / masks[1].sum(), admitted / len(strangers), pairs["true_accepts"], pairs["false_accepts"]]


def run(base, name, photos, cache, draws):
    faces, descriptors = described(base, name, photos, cache)
    people, rows = np.array([photo.parent.name for photo in photos]), {"base": [], "calibrated": [], "adapted": []}
    for seed in range(draws):
        masks = draw(CLUBS[name], people, np.random.default_rng(seed))
        before = score(base, faces, descriptors, masks)
        rows["base"].append([*before, 0, 0])
        for label, change in (("calibrated", recalibrate), ("adapted", adapt)):
            start = time.process_time()
            try:
                model = change(base, faces[masks[0][faces.sources]].distinct())
            except mien.NoGainError:
                model = None
            seconds = time.process_time() - start
            rows[label].append([*(score(model, faces, descriptors, masks) if model else before), not model, seconds])
    for label, figures in rows.items():
        *shares, seconds = np.mean(figures, axis=0)
        gains = np.array(figures)[:, 0] - np.array(rows["base"])[:, 0]
        cells = [f"{share:15.2%}" for share in shares] + [f"{seconds:15.1f}"]
        print(f"{name:7}{label:11}", *cells, f"  {(gains > 0).sum()} up, {(gains < 0).sum()} down", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("collections", nargs="*", default=list(CLUBS))
    parser.add_argument("--model")
    parser.add_argument("--cache", type=Path, help="a folder of your own that keeps the faces between runs")
    parser.add_argument("--draws", type=int, default=10)
    arguments = parser.parse_args()
    print(" " * 18, *(f"{column:>15}" for column in COLUMNS), "  members named, by draw")
    with tempfile.TemporaryDirectory() as temporary, threadpool_limits(1):
        cache = arguments.cache or Path(temporary)
        cache.mkdir(parents=True, exist_ok=True)
        for name in arguments.collections:
            base = mien.load(arguments.model, detector=CLUBS[name].detector)
            run(base, name, photos_of(arguments.data, name), cache, arguments.draws)


if __name__ == "__main__":
    main()
