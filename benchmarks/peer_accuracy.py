"""A peer's accuracy, by mien's rules. A photo with no face found counts as a miss.

python benchmarks/peer_accuracy.py LFW_FOLDER {dlib,lbph}       # View 2
python benchmarks/peer_accuracy.py CELEBA_TEST dlib --people    # all pairs, and a gallery of 100
"""

import argparse
from pathlib import Path

import numpy as np
from peers import Dlib, Lbph
from scipy.spatial.distance import cdist, pdist

from mien._internal.parallel import single_threaded
from mien.datasets.lfw import read_lfw
from mien.evaluation.measures import fold_accuracy
from mien.images.folders import find_photos

PEERS = {"dlib": Dlib, "lbph": Lbph}


def on_lfw(peer, folder, count):
    lfw = read_lfw(folder)
    folds, scores = lfw.folds[:count], []
    for fold in folds:
        vectors = {photo: peer.embed(lfw.paths[photo].read_bytes()) for photo in np.unique(fold.pairs)}
        for a, b in ((vectors[a], vectors[b]) for a, b in fold.pairs):
            scores.append(np.nan if a is None or b is None else peer.similarity(a, b))
    same = np.concatenate([fold.same for fold in folds])
    numbers = np.repeat(np.arange(len(folds)), [len(fold.same) for fold in folds])
    accuracy = np.mean(fold_accuracy(np.array(scores), same, numbers).folds)
    print(f"accuracy {accuracy:.2%} on {len(scores)} pairs; pairs with no face: {np.isnan(scores).mean():.2%}")


def on_people(peer, folder):
    """Photos and members are drawn as in `benchmarks/gallery.py`. Thresholds are set on the very strangers scored."""
    rng, missing = np.random.default_rng(0), np.full(128, np.nan)
    people = [sorted(find_photos(path)) for path in sorted(folder.iterdir()) if path.is_dir()]
    people = [[peer.embed(photos[row].read_bytes()) for row in rng.permutation(len(photos))] for photos in people]
    vectors = np.array([[missing if each is None else each for each in photos] for photos in people])
    photos = vectors.reshape(-1, len(missing))
    distances, same = pdist(photos), pdist(np.arange(len(photos))[:, None] // vectors.shape[1]) == 0
    accepted = distances[same] < np.nanquantile(distances[~same], 0.001)
    print(f"no face in {np.isnan(photos[:, 0]).mean():.2%} of {len(photos):,} photos")
    print(f"true accepts at 0.1% false accepts: {accepted.mean():.1%} of {len(accepted):,} pairs")
    print(f"the same, of pairs with both faces found: {accepted[np.isfinite(distances[same])].mean():.1%}")
    right = np.concatenate([named(vectors[np.random.default_rng(draw).permutation(len(vectors))]) for draw in range(3)])
    print(f"named among 100 with three photos, at 1% of strangers: {right.mean():.1%} of {len(right)}")


def named(people):
    """Whether each later photo of the first 100 people is nearest to the mean of their first three, and near enough."""
    members = np.ma.masked_invalid(people[:100, :3]).mean(axis=1).filled(np.inf)
    later, strangers = (each.reshape(-1, people.shape[2]) for each in (people[:100, 3:], people[100:]))
    limit = np.quantile(cdist(strangers[np.isfinite(strangers[:, 0])][:2000], members).min(axis=1), 0.01)
    distances = cdist(later, members)
    return (distances.argmin(axis=1) == np.arange(100).repeat(len(later) // 100)) & (distances.min(axis=1) < limit)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("--folds", type=int, default=10, help="the first so many; dlib takes over a minute on each")
    parser.add_argument("--people", action="store_true", help="the folder has one of five photos for each person")
    arguments = parser.parse_args()
    if arguments.people and arguments.peer != "dlib":
        parser.error("--people compares Euclidean distances, so it is for dlib")
    peer = PEERS[arguments.peer]()
    with single_threaded():
        if arguments.people:
            on_people(peer, arguments.folder)
        else:
            on_lfw(peer, arguments.folder, arguments.folds)


if __name__ == "__main__":
    main()
