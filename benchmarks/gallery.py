"""Measure the gallery: `python benchmarks/gallery.py LFW_FOLDER MODEL`.

MODEL must not have seen the test people of LFW View 1. `--size 1000000 --kills 100` is the full run, which
takes several minutes and 3 GB of disk.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.connection import wait
from pathlib import Path

import numpy as np
import psutil
from threadpoolctl import threadpool_limits

import mien
from mien._internal.parallel import batches
from mien.bulk.workers import embed_each
from mien.datasets.lfw import read_lfw
from mien.gallery.entries import Entry
from mien.gallery.identification import SEARCH_FAR
from mien.training.faceset import ranks_within

QUERIES = 1000
SETTINGS = [(size, each, far) for each, far in ((1, None), (1, 0.02), (3, None)) for size in (100, 1000)]
PROBES_EACH = 3  # so that the few people with hundreds of photos don't decide the figures


def embed_test_people(root, model):
    """Their names, and a template or None for each photo."""
    lfw = read_lfw(root, view=1)
    rows = lfw.folds[1].photos
    outcomes = embed_each(model, [lfw.paths[row] for row in rows], face="centre")
    return np.array(lfw.people)[rows], [None if isinstance(each, str) else each for each in outcomes]


def open_set(folder, model, people, templates, draws):
    """Members enrol up to `each` photos, and search with later ones. A photo with no face found is a miss."""
    print("members  photos each    far  strangers named  members named rightly  wrongly  rank 1  (searches)")
    found = np.array([template is not None for template in templates])
    for size, each, far in SETTINGS:
        named, right, wrong, first = [], [], [], []
        for draw in range(draws):
            rng = np.random.default_rng(draw)
            ranks = ranks_within(people, rng)
            # People with a photo to spare come first, so that there are enough searches by members.
            able = rng.permutation(np.flatnonzero((ranks == 0) & found))
            enrolled = able[np.argsort(~np.isin(people[able], people[ranks == each]), kind="stable")[:size]]
            member = np.isin(people, people[enrolled])
            strangers = rng.permutation(np.flatnonzero(~member & found & (ranks < PROBES_EACH)))[:QUERIES]
            with mien.Gallery(folder / "open-set.db", model) as gallery:
                gallery.add(
                    Entry(str(people[row]), templates[row]) for row in np.flatnonzero(member & found & (ranks < each))
                )
                named += [bool(gallery.identify(templates[row], far)) for row in strangers]
                for row in np.flatnonzero(member & (ranks >= each) & (ranks < each + PROBES_EACH)):
                    answer = gallery.identify(templates[row], far) if found[row] else None
                    right.append(bool(answer) and answer.name == people[row])
                    wrong.append(bool(answer) and answer.name != people[row])
                    first.append(answer is not None and answer.candidates[0].name == people[row])
            gallery.path.unlink()
        shares = "{:15.2%}  {:21.1%}  {:7.2%}  {:6.1%}".format(*map(np.mean, (named, right, wrong, first)))
        print(f"{size:7,}  {each:11}  {far or SEARCH_FAR:5}  {shares}  ({len(named):,}, {len(right):,})")


def drawn(model, count, seed):
    """One photo each of people from the metric's own model.

    In its axes, the variances between and within people are uncorrelated and sum to one, and each part of a vector
    is brought to one length.
    """
    rng = np.random.default_rng(seed)
    parts = []
    for channel in model.embedding.channels:
        similarity = channel.metric.similarity
        sizes = np.diff([*similarity.starts, len(similarity.cross)])
        for size in sizes:
            part = rng.standard_normal((count, size), np.float32)
            parts.append(part * (sizes[0] ** 0.5 / channel.step / np.linalg.norm(part, axis=1, keepdims=True)))
    return np.rint(np.hstack(parts)).clip(-127, 127).astype(np.int8)


def search(folder, model, people, templates, size):
    """Real queries among drawn members. Half the queries' people are enrolled; the rest are the hard case."""
    rows = np.array([row for row, each in enumerate(templates) if each is not None])
    ranks = ranks_within(people[rows], np.random.default_rng(0))
    mated = rows[ranks == 1][: QUERIES // 2]
    is_member = np.isin(people[rows], people[mated])
    real = mien.Templates.of([templates[row] for row in rows[is_member & (ranks == 0)]])
    queries = mien.Templates.of([templates[row] for row in [*mated, *rows[~is_member & (ranks == 0)][: len(mated)]]])
    best, hits = np.full(len(queries), -np.inf), np.zeros(len(queries), int)
    with mien.Gallery(folder / "large.db", model) as gallery:
        for part in batches(size, 20_000):
            vectors = drawn(model, part.stop - part.start, part.start)
            if not part.start:
                vectors[: len(real)] = real.vectors
            gallery.add(
                Entry(f"{part.start + row:07}", mien.Template(vector, real.quality[row % len(real)], real.embedding))
                for row, vector in enumerate(vectors)
            )
            exact = model.embedding.similarity.fused.matrix(queries.vectors.astype("f4"), vectors.astype("f4"))[..., 0]
            hits = np.where(exact.max(axis=1) > best, part.start + exact.argmax(axis=1), hits)
            best = np.maximum(best, exact.max(axis=1))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
        answers, figures = fresh.submit(time_searches, gallery.path, queries).result()
    kept = [f"{hit:07}" in [each.name for each in answer.candidates] for hit, answer in zip(hits, answers, strict=True)]
    figures |= {
        "exact top hit found, members": f"{np.mean(kept[: len(mated)]):.1%} of {len(mated)}",
        "exact top hit found, strangers": f"{np.mean(kept[len(mated) :]):.1%} of {len(queries) - len(mated)}",
        "members given a name": f"{np.mean([bool(each) for each in answers[: len(mated)]]):.1%}",
        "file": f"{gallery.path.stat().st_size / 1e6:,.0f} MB",
    }
    print(f"\n{size:,} members, one thread")
    print("\n".join(f"  {name:32}{value}" for name, value in figures.items()))


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), 1000 * (time.perf_counter() - start)


def time_searches(path, queries):
    with threadpool_limits(1):
        gallery, opening = timed(mien.Gallery, path)
        first = timed(gallery.identify, queries[0])[1]
        answers, times = zip(*(timed(gallery.identify, query, None, 20) for query in queries), strict=True)
        memory = psutil.Process().memory_info().rss
        enrolling = timed(gallery.enroll, "one more", queries[0])[1]
        following = timed(gallery.identify, queries[0])[1]
        removing = timed(gallery.remove, "one more")[1]
    return answers, {
        "open, and search once": f"{opening + first:,.0f} ms",
        "search, median": f"{statistics.median(times):.1f} ms",
        "enrol one more, then search": f"{enrolling:.1f} ms, {following:.1f} ms",
        "remove one": f"{removing:,.0f} ms",
        "memory of the process": f"{memory / 1e6:,.0f} MB",
    }


def enrol_until_killed(path, templates, prefix, pipe):
    gallery = mien.Gallery(path)
    for row in range(len(templates)):
        pipe.send(gallery.enroll(f"{prefix}-{row}", templates[row]).name)


def kills(folder, model, templates, count):
    """Kill two writers at a time, then look for each entry that they had acknowledged."""
    path, rng, acknowledged, journals = folder / "killed.db", np.random.default_rng(0), {}, 0
    templates = mien.Templates.of([each for each in templates if each is not None])
    mien.Gallery(path, model).close()
    context = multiprocessing.get_context("fork")
    for turn in range(0, count, 2):
        pipes = [context.Pipe(duplex=False) for _ in range(2)]
        writers = [
            context.Process(target=enrol_until_killed, args=(path, templates, turn + index, sender))
            for index, (_, sender) in enumerate(pipes)
        ]
        for writer in writers:
            writer.start()
        wait([receiver for receiver, _ in pipes], 60)
        for writer, (receiver, _) in zip(writers, pipes, strict=True):
            time.sleep(rng.uniform(0, 0.2))
            writer.kill()
            writer.join()
            journals += Path(f"{path}-journal").exists()
            while receiver.poll():
                name = receiver.recv()
                acknowledged[name] = templates[int(name.split("-")[1])].to_bytes()
        mien.Gallery(path, create=False).close()  # opening checks the whole file's structure
    with mien.Gallery(path) as gallery:
        stored = {entry.name: entry.template.to_bytes() for entry in gallery.entries()}
        indexed = gallery.identify(templates[0]).members
    lost = sum(stored.get(name) != content for name, content in acknowledged.items())
    print(f"\n{count} kills, {journals} with a journal present: {lost} of {len(acknowledged):,} entries lost;", end=" ")
    print(f"{len(stored):,} stored, {indexed:,} in the index")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw")
    parser.add_argument("model")
    parser.add_argument("--draws", type=int, default=3, help="random choices of members; 0 skips the open-set figures")
    parser.add_argument("--size", type=int, default=50_000, help="members of the large gallery; 0 skips it")
    parser.add_argument("--kills", type=int, default=10, help="an even number; 0 skips them")
    arguments = parser.parse_args()
    model = mien.load(arguments.model)
    people, templates = embed_test_people(arguments.lfw, model)
    with tempfile.TemporaryDirectory() as name:
        if arguments.draws:
            open_set(Path(name), model, people, templates, arguments.draws)
        if arguments.size:
            search(Path(name), model, people, templates, arguments.size)
        if arguments.kills:
            kills(Path(name), model, templates, arguments.kills)


if __name__ == "__main__":
    main()
