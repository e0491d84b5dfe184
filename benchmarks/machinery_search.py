"""The gallery's codes beside FAISS and one matrix product: `python benchmarks/machinery_search.py DATA`.

Each finds a shortlist in memory, on one thread. A search is a hit if its shortlist holds the exact best member. Members
and queries are as in `benchmarks/gallery.py`'s crowd: a few hundred real ones among made-up ones.
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import faiss
import numpy as np
from gallery import Faces, made_up

import mien
from mien._internal.parallel import batches, single_threaded
from mien.gallery.codes import Coder
from mien.gallery.entries import Person
from mien.gallery.identification import SHORTLIST
from mien.gallery.index import Index

FACTORIES = "SQ8", "PQ{width}x4fs", "PQ{half}x4fs", "PQ{half}x4fs,Refine(SQ8)", "IVF256,PQ{width}x4fs"
PROBES = 64, 160
REFINED = 12  # as many times the shortlist as the gallery estimates again


def crowd(model, data, size):
    """The members, in parts, and the queries: half by members and half by strangers."""
    with tempfile.TemporaryDirectory() as cache:
        faces = Faces(data, model, Path(cache), None)
        people = [photos for photos in faces.of("celeba/test", most=2, limit=320) if all(photos)]
        real = mien.Templates.of([photos[0] for photos in faces.of("celeba/train", most=1, limit=500) if photos[0]])
    members = mien.Templates.of([photos[0] for photos in people[::2]])
    parts = [made_up(model, real, part.stop - part.start, part.start) for part in batches(size - len(members), 50_000)]
    return [*parts, members], [photos[1] for photos in people]


def plain_vectors(model, parts, queries):
    """The fewest columns whose inner product ranks single photos as the model does, padded to a multiple of 8.

    Each column's spread is shared evenly between members and queries, which suits FAISS's quantisers. The member's own
    term goes last, and is spread over the padding so that no column dwarfs the rest.
    """
    size = int(model.embedding.similarity.counts.sum())
    spare = 32 - size % 8
    sample = model.index_vectors(parts[0])
    asked = model.query_vectors(queries)[:, :size]
    balance = np.sqrt(sample[:, :size].std(axis=0) / asked.std(axis=0))
    own, spread = sample[:, -1], np.median(sample[:, :size].std(axis=0) / balance)
    rows, start = np.empty((sum(map(len, parts)), size + spare), np.float32), 0
    for part in parts:
        vectors, place = model.index_vectors(part), slice(start, start := start + len(part))
        rows[place, :size] = vectors[:, :size] / balance
        rows[place, size:] = (vectors[:, -1:] - own.mean()) * (spread / own.std())
    weight = np.full((len(asked), spare), own.std() / spread / spare)
    return rows, np.hstack([asked * balance, weight]).astype(np.float32)


def race(name, search, best, memory):
    times, hits = [], []
    search(0)
    for query, wanted in enumerate(best):
        start = time.process_time()
        found = search(query)
        times.append(time.process_time() - start)
        hits.append(wanted in found)
    print(f"| {name} | {1000 * statistics.median(times):.1f} | {np.mean(hits):.1%} | {memory / 1e6:,.0f} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="default")
    parser.add_argument("--size", type=int, default=1_000_000)
    parser.add_argument("--factories", nargs="*", default=FACTORIES, help="FAISS's descriptions of indexes")
    arguments = parser.parse_args()
    faiss.omp_set_num_threads(1)
    model = mien.load(arguments.model)
    parts, queries = crowd(model, arguments.data, arguments.size)
    rows, asked = plain_vectors(model, parts, queries)
    best = np.concatenate([(asked[part] @ rows.T).argmax(axis=1) for part in batches(len(asked), 64)])
    print(f"{len(rows):,} members, {len(queries)} searches\n| Method | ms | Hits | MB |\n|---|---|---|---|")

    index = Index(Coder.of(model.embedding))
    while parts:
        for slot, vector in enumerate(parts.pop(0).vectors, index.members):
            index.put(slot, Person("", 1), vector)
        index.shortlist(vector, 1)  # codes what was put
    race("mien's codes", lambda query: index.shortlist(queries[query].vector, SHORTLIST), best, index._codes.nbytes)
    race("One matrix product", lambda query: [(rows @ asked[query]).argmax()], best[:30], rows.nbytes)
    width = rows.shape[1]
    for factory in (each.format(width=width, half=width // 2) for each in arguments.factories):
        peer = faiss.index_factory(width, factory, faiss.METRIC_INNER_PRODUCT)
        peer.train(rows[:20_000])
        peer.add(rows)
        if "Refine" in factory:
            peer.k_factor = REFINED
        memory = len(faiss.serialize_index(peer))
        for probes in PROBES if factory.startswith("IVF") else [0]:
            if probes:
                peer.nprobe = probes
            name = f"FAISS {factory}" + (f", {probes} probes" if probes else "")
            race(name, lambda query, peer=peer: peer.search(asked[query, None], SHORTLIST)[1], best, memory)


if __name__ == "__main__":
    with single_threaded():
        main()
